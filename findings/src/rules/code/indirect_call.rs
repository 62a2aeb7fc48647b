//! Calls through a pointer: virtual calls, function pointers, and the callbacks of libraries.

use std::cmp::Reverse;

use machine::{Callee as Target, Control};

use crate::code::{Listing, Miss, Program};
use crate::library::Language;
use crate::view::{Callee, View, sum};
use crate::{Finding, Kind};

/// A function of no more instructions than this, and without a loop, is mostly its own call.
const MAX_SHORT: usize = 32;
/// How many targets are named.
const MAX_NAMED: usize = 3;
/// A target with this share of a call's cost is as good as the only one.
const SOLE_SHARE: f64 = 0.98;

const GROUP: &str = "keep the items of each kind together, and call that kind's function directly \
    in a loop of its own; the items are then done in another order";
const STD_SORT: &str = "sort with std::sort and a lambda; equal items may end up in another order";
const OWN_SORT: &str = "use a sort that is written for this type and compares inline; equal items \
    may end up in another order";

pub(super) fn find(program: &Program<'_>, listing: &Listing<'_>) -> Vec<Finding> {
    let calls = listing.all().filter(|&it| is_indirect(listing, it));
    calls.filter_map(|call| describe(program, listing, call)).collect()
}

fn is_indirect(listing: &Listing<'_>, operation: usize) -> bool {
    let is_call = match listing.operation(operation).instruction.control {
        Control::Call(None) => {
            listing.cost(listing.with_skid([operation])) > 0
                || !targets(listing, operation).is_empty()
        }
        // Without a callee, a jump is more likely a switch than a tail call.
        Control::Jump(None) => !targets(listing, operation).is_empty(),
        _ => false,
    };
    is_call
        && match listing.function.callee_of(operation) {
            Some(Target::StoredAt(slot)) => !listing.symbolizer.binary().is_got_slot(slot),
            target => target == Some(Target::Computed),
        }
}

/// The functions that a call was seen to lead to, the costliest first.
fn targets(listing: &Listing<'_>, call: usize) -> Vec<Callee> {
    let records = listing.executed(call).iter();
    let mut targets = Vec::from_iter(records.flat_map(|it| it.callees.iter().copied()));
    // An interrupt looks like a call from wherever it strikes, and so does Go's preemption.
    let is_preemption = |it: &Callee| listing.view.name(it.routine) == "runtime.asyncPreempt";
    targets.retain(|it| it.inclusive > 0 && !is_kernel(listing.view, it) && !is_preemption(it));
    targets.sort_by_key(|target| Reverse(target.inclusive));
    targets
}

fn is_kernel(view: &View<'_>, callee: &Callee) -> bool {
    view.symbols[view.symbols[callee.routine].object].path.to_str().starts_with("[kernel")
}

fn describe(program: &Program<'_>, listing: &Listing<'_>, call: usize) -> Option<Finding> {
    let (view, targets) = (listing.view, targets(listing, call));
    let is_callback = listing.own_place(call).is_none();
    if listing.is_well_known(call) || (is_callback && !view.is_own(targets.first()?.routine)) {
        return None;
    }
    let mut charged = listing.with_skid([call]);
    charged.insert(call);
    let mut reason = format!("what it calls cannot be inlined; {}", list(view, &targets));
    if listing.misses_often(Miss::Branch, &[call].into()) == Some(true) {
        reason += "; the processor often guesses the wrong one";
    }
    let mut finding = listing.finding(
        Kind::IndirectCall,
        call,
        &charged,
        "this calls through a pointer",
        reason,
    )?;
    for target in &targets {
        add_entry(&mut finding, program, target);
    }

    if is_callback {
        let library = view.brief_name(*listing.main_caller()?.1.path.first()?);
        let library = library.trim_start_matches("__GI_").trim_start_matches('_');
        finding.summary = format!("{library} calls back through a pointer");
        let is_cpp = Language::of(&finding.place.file, &finding.place.function) == Language::Cpp;
        finding.remedy =
            library.contains("qsort").then(|| if is_cpp { STD_SORT } else { OWN_SORT }.to_owned());
        return Some(finding);
    }
    let all = sum(targets.iter().map(|target| target.inclusive));
    finding.remedy =
        targets.first().map(|first| match first.inclusive as f64 >= all as f64 * SOLE_SHARE {
            true => call_directly(listing.language(call)).to_owned(),
            false => GROUP.to_owned(),
        });
    Some(finding)
}

/// Adds what the call costs in its target. That is all of a short function, and the first
/// instruction of another, which gets the samples of a wrong guess.
fn add_entry(finding: &mut Finding, program: &Program<'_>, target: &Callee) {
    let Some(callee) = program.listing_of(target.routine) else { return };
    let is_short = callee.all().len() <= MAX_SHORT && callee.function.loops.is_empty();
    let entry = if is_short { callee.all() } else { 0..1 };
    let calls =
        program.view.functions.iter().flat_map(|it| &it.instructions).flat_map(|it| &it.callees);
    let from_anywhere = sum(calls.filter(|it| it.routine == target.routine).map(|it| it.inclusive));
    let share = target.inclusive as f64 / from_anywhere.max(1) as f64;
    let cost = callee.cost(entry.clone());
    finding.cost = sum([finding.cost, (cost as f64 * share) as i64]);
    finding.cost_is_estimate |= share < 1.0 && cost > 0;
    finding.instructions.extend(entry.map(|operation| callee.address(operation)));
}

fn list(view: &View<'_>, targets: &[Callee]) -> String {
    let all = sum(targets.iter().map(|target| target.inclusive)) as f64;
    let with_share = |target: &Callee| {
        format!(
            "{} ({:.0}%)",
            view.brief_name(target.routine),
            target.inclusive as f64 / all * 100.0
        )
    };
    let named = Vec::from_iter(targets.iter().take(MAX_NAMED).map(with_share)).join(", ");
    match targets {
        [] => "the profile does not show its targets".to_owned(),
        [only] => format!("it was only seen to call {}", view.brief_name(only.routine)),
        _ if targets.len() <= MAX_NAMED => format!("it calls {named}"),
        _ => format!("it calls {named} and {} more", targets.len() - MAX_NAMED),
    }
}

fn call_directly(language: Language) -> &'static str {
    match language {
        Language::Rust => "call it directly, or through a generic parameter in place of dyn or fn",
        Language::Cpp => {
            "call it directly, through a template parameter or a pointer to a final class"
        }
        _ => "call it directly",
    }
}
