//! The rules that read machine code.
//!
//! A loop gets one cause at most. Many are true of one loop at once: one that waits for memory is
//! also scalar, and may also carry a sum. Only the one that holds it up is worth acting on.

mod atomic;
mod bounds_check;
mod dependency_chain;
mod division;
mod false_sharing;
mod indirect_call;
mod pointer_chase;
mod result_copy;
mod scalar_loop;
mod spill;
mod stride;
mod unoptimized;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::code::{HotLoop, Listing, Measure, Miss, Program};
use crate::view::{Address, View, sum};
use crate::{Finding, Kind};

/// A division or an atomic operation takes about as long as this many other instructions.
const SLOW_INSTRUCTION: i64 = 40;

type LoopRule = fn(&HotLoop<'_>) -> Option<Finding>;

/// The first of these to find something explains the loop.
const LOOP_RULES: [LoopRule; 9] = [
    pointer_chase::along_links,
    stride::regular,
    stride::across_rows,
    pointer_chase::through_array,
    stride::scattered,
    spill::find,
    bounds_check::against_vectors,
    scalar_loop::find,
    dependency_chain::find,
];

/// Slow instructions explain their loop if they take this share of its time.
const EXPLAINING_SHARE: f64 = 0.3;

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    let Some(program) = Program::read(view) else { return Vec::new() };
    // Whatever else is wrong with code that was not optimised, the compiler may put right.
    let (plain, optimized): (Vec<&Listing<'_>>, Vec<_>) =
        program.listings.iter().partition(|listing| unoptimized::applies_to(listing));
    let mut findings = unoptimized::find(view, &plain, &optimized);

    let loops = Vec::from_iter(optimized.iter().map(|it| Vec::from_iter(HotLoop::all(it))));
    let shared = false_sharing::find(&program, loops.iter().flatten());
    let taken = addresses_of(&shared);
    findings.extend(shared);
    for (listing, loops) in optimized.iter().zip(&loops) {
        let mut found = in_function(&program, listing, loops);
        found.retain(|finding| !finding.instructions.iter().any(|it| taken.contains(it)));
        findings.extend(found);
    }
    let measure = Measure::of(view);
    findings.retain(|finding| explains(measure, finding.kind));
    let mut findings = merge_by_line(findings);
    if measure == Some(Measure::Time) {
        findings.iter_mut().for_each(|finding| explain_skid(view, finding));
    }
    findings
}

/// Tables leave samples where they fell, so they can show a slow instruction's line as cheap.
fn explain_skid(view: &View<'_>, finding: &mut Finding) {
    if !matches!(finding.kind, Kind::Atomic | Kind::Division) {
        return;
    }
    let place = &finding.place;
    let line =
        view.lines.iter().find(|it| (&it.place.file, it.place.line) == (&place.file, place.line));
    if line.map_or(0, |line| line.cost) < finding.cost / 2 {
        finding.reason += "; its samples land on the line that runs next";
    }
}

fn in_function(
    program: &Program<'_>,
    listing: &Listing<'_>,
    loops: &[HotLoop<'_>],
) -> Vec<Finding> {
    let mut findings = division::find(listing, loops);
    findings.extend(atomic::find(program, listing, loops));
    if listing.measure == Measure::Instructions {
        loops.iter().for_each(|hot| charge_whole_loop(hot, &mut findings));
    }
    let slow = addresses_of(&findings);

    let unexplained = loops.iter().filter(|hot| !is_held_up(hot, &slow) && !hot.is_well_known());
    let of_loops =
        Vec::from_iter(unexplained.filter_map(|hot| LOOP_RULES.iter().find_map(|rule| rule(hot))));
    let explained = addresses_of(&of_loops);
    findings.extend(of_loops);

    // The samples on a check in a loop with another cause are mostly those of that cause.
    let checks = bounds_check::find(listing).into_iter();
    findings.extend(checks.filter(|it| !it.instructions.iter().any(|at| explained.contains(at))));
    findings.extend(indirect_call::find(program, listing));
    findings.extend(result_copy::find(listing));
    findings
}

/// Counts do not show how long an instruction takes. So where a slow one runs often enough to
/// outlast the rest of its loop, its finding gets the count of the whole loop.
fn charge_whole_loop(hot: &HotLoop<'_>, slow: &mut [Finding]) {
    let addresses = Vec::from_iter(hot.operations.iter().map(|&it| hot.listing.address(it)));
    let is_inside = |it: &&mut Finding| it.instructions.iter().any(|at| addresses.contains(at));
    let inside = Vec::from_iter(slow.iter_mut().filter(is_inside));
    let count = sum(inside.iter().map(|finding| finding.cost));
    if count.saturating_mul(SLOW_INSTRUCTION) >= hot.cost
        && let Some(first) = inside.into_iter().max_by_key(|finding| finding.cost)
    {
        first.cost += hot.cost - count;
        first.instructions = addresses;
        first.reason += "; counts do not show its time, so the cost is that of its loop";
    }
}

/// Whether a loop mostly waits for slow instructions.
fn is_held_up(hot: &HotLoop<'_>, slow: &FxHashSet<Address>) -> bool {
    let is_slow = |operation: &usize| slow.contains(&hot.listing.address(*operation));
    let waiting = hot.listing.cost(hot.operations.iter().copied().filter(is_slow));
    waiting as f64 >= hot.cost as f64 * EXPLAINING_SHARE
}

fn explains(measure: Option<Measure>, kind: Kind) -> bool {
    match measure {
        Some(Measure::Misses(Miss::Cache)) => {
            matches!(kind, Kind::PointerChase | Kind::Stride | Kind::FalseSharing)
        }
        Some(Measure::Misses(Miss::Branch)) => kind == Kind::IndirectCall,
        _ => true,
    }
}

fn addresses_of(findings: &[Finding]) -> FxHashSet<Address> {
    findings.iter().flat_map(|finding| finding.instructions.iter().copied()).collect()
}

/// Unrolling and inlining make many copies of a line. The costliest speaks for all of one kind.
fn merge_by_line(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.retain(|finding| finding.cost > 0);
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.cost));
    let mut merged = IndexMap::<_, Finding>::new();
    for finding in findings {
        let key = (finding.kind, finding.place.file.clone(), finding.place.line);
        if let Some(first) = merged.get_mut(&key) {
            first.cost = sum([first.cost, finding.cost]);
            first.cost_is_estimate |= finding.cost_is_estimate;
            first.instructions.extend(finding.instructions);
        } else {
            merged.insert(key, finding);
        }
    }
    merged.into_values().collect()
}
