//! The findings that a new build has and an old one had not, or had with less cost.

use std::cmp::Reverse;

use callgrind_fmt::{Name, stable_name};
use indexmap::IndexMap;
use serde::Serialize;
use symbols::Symbolizer;

use crate::code::{HotLoop, Program};
use crate::view::{View, sum};
use crate::{Evidence, Finding, Findings, Inputs, Kind, find, with_view};

/// A finding has grown if its cost has risen by this share.
const MIN_GROWTH: f64 = 0.2;

/// A finding of the new build that is new, or has grown.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Growth {
    /// The finding. Its cost is that of all the lines of its function that have the same summary.
    #[serde(flatten)]
    pub finding: Finding,
    /// Its cost in the old build, which is 0 if it did not stand out there. There is none if the
    /// finding is in machine code, and the old binary is not at hand.
    pub old_cost: Option<i64>,
}

impl Growth {
    /// How much cost it has gained, at most.
    pub fn amount(&self) -> i64 {
        self.finding.cost.saturating_sub(self.old_cost.unwrap_or(0))
    }
}

/// Compares the findings of two builds. The one that has grown most comes first.
pub fn growth(old: &Inputs<'_>, new: &Inputs<'_>) -> Vec<Growth> {
    let after = find(new);
    if after.list.is_empty() {
        return Vec::new();
    }
    with_view(old, |view| {
        let before = Findings::of(view);
        let old_findings = by_function(&before);
        let mut grown = Vec::new();
        for (key, finding) in by_function(&after) {
            let old_cost = old_findings.get(&key).map_or(0, |it| it.cost);
            let is_known = finding.evidence[0] != Evidence::MachineCode || has_code(view, &key.0);
            let mut growth = Growth { finding, old_cost: is_known.then_some(old_cost) };
            // Cost that has only moved to another function leaves the total of its kind as it was.
            let of_kind = total(&after, key.1).saturating_sub(total(&before, key.1));
            if growth.amount() as f64 > old_cost as f64 * MIN_GROWTH
                && of_kind > growth.amount() / 2
            {
                if key.1 == Kind::ScalarLoop && old_cost == 0 && ran_vectors(view, &key.0) {
                    growth.finding.summary = "this loop is no longer vectorised".to_owned();
                }
                grown.push(growth);
            }
        }
        grown.sort_by_key(|growth| Reverse(growth.amount()));
        grown
    })
}

/// Lines move between builds, so a finding is known by its function, its kind and its summary.
fn by_function(findings: &Findings) -> IndexMap<(Name, Kind, &str), Finding> {
    let mut found = IndexMap::<_, Finding>::new();
    // A comparison tells changes of inlining by itself.
    for finding in findings.list.iter().filter(|it| it.kind != Kind::NotInlined) {
        let key = (stable(&finding.place.function), finding.kind, &*finding.summary);
        let add = |first: &mut Finding| first.cost = sum([first.cost, finding.cost]);
        found.entry(key).and_modify(add).or_insert_with(|| finding.clone());
    }
    found
}

fn stable(function: &str) -> Name {
    stable_name(&function.into()).into_owned()
}

fn total(findings: &Findings, kind: Kind) -> i64 {
    findings.totals.iter().find(|total| total.kind == kind).map_or(0, |total| total.cost)
}

/// Whether the binaries in which `function` ran are at hand. A new function needs none.
fn has_code(view: &View<'_>, function: &Name) -> bool {
    let mut copies = view.symbols.routines().filter(|(_, it)| *stable_name(&it.name) == *function);
    copies.all(|(_, copy)| {
        let binary = Symbolizer::for_object(view.inputs.finder, &view.symbols[copy.object]);
        binary.is_some_and(|binary| binary.is_ok())
    })
}

/// Whether most of the cost of the loops in `function` was in loops that use vectors.
fn ran_vectors(view: &View<'_>, function: &Name) -> bool {
    let Some(program) = Program::read(view) else { return false };
    let is_in_function = |hot: &HotLoop<'_>| {
        let mut places = hot.turn.operations.iter().filter_map(|&it| hot.listing.own_place(it));
        places.any(|place| stable(&place.function) == *function)
    };
    let loops = program.listings.iter().flat_map(HotLoop::all).filter(is_in_function);
    let (vector, scalar): (Vec<_>, Vec<_>) = loops.partition(HotLoop::uses_vectors);
    sum(vector.iter().map(|hot| hot.cost)) > sum(scalar.iter().map(|hot| hot.cost))
}
