//! Property accesses and calls that have seen too many shapes or functions to be specialised.

use rustc_hash::FxHashMap;

use super::callers::{Callers, Charges};
use crate::runtimes::known::Task;
use crate::runtimes::run::Run;
use crate::runtimes::tally::{Tally, group};
use crate::{Evidence, Finding, Kind, Place};

const ONE_SHAPE: &str = "give the objects that come here the same properties in the same order, \
    as one constructor does";
const MAP: &str = "if the object serves as a dictionary, use a Map; it has no prototype's keys, and \
    JSON.stringify does not see its entries";
const SWITCH: &str = "choose with a switch, so that each function has a call of its own";

/// A sort of inline cache.
struct Access {
    /// Its name in V8's log.
    cache: &'static str,
    /// The builtins that only a megamorphic one runs.
    generic: Task,
    /// Those that others run too.
    shared: Option<Task>,
    noun: &'static str,
}

const ACCESSES: [Access; 4] = [
    Access { cache: "LoadIC", generic: Task::Load, shared: Some(Task::AnyLoad), noun: "load" },
    Access { cache: "StoreIC", generic: Task::Store, shared: Some(Task::AnyStore), noun: "store" },
    Access { cache: "KeyedLoadIC", generic: Task::KeyedLoad, shared: None, noun: "load" },
    Access { cache: "KeyedStoreIC", generic: Task::KeyedStore, shared: None, noun: "store" },
];

pub(super) fn accesses(run: &Run<'_>, callers: &Callers<'_>) -> Vec<Finding> {
    ACCESSES.iter().flat_map(|access| of_access(run, callers, access)).collect()
}

fn of_access(run: &Run<'_>, callers: &Callers<'_>, access: &Access) -> Vec<Finding> {
    let logged =
        run.samples_of("MegamorphicSites").filter(|it| it.label("cache") == Some(access.cache));
    let logged = group(logged.filter_map(|it| Some((run.line(it.frames().next()?), it))));
    let sites = Vec::from_iter(logged.keys().cloned());
    let mut charges = callers.charge(&callers.in_builtin(access.generic), &sites, false);
    if let Some(shared) = access.shared {
        charges.add(&callers.charge(&callers.in_builtin(shared), &sites, true));
    }

    let describe = |(place, cost): (&Place, i64)| {
        let records = logged.get(place).map_or(&[][..], Vec::as_slice);
        let properties =
            records.iter().filter_map(|it| Some((format!(".{}", it.label("property")?), ())));
        let properties = Vec::from_iter(group(properties).into_keys()).join(", ");
        let (noun, is_keyed) = (access.noun, access.shared.is_none());
        let subject = match (is_keyed, properties.is_empty()) {
            (true, _) => format!("a {noun} with a computed key"),
            (false, true) => format!("a {noun} of a property"),
            (false, false) => format!("the {noun} of {properties}"),
        };
        let (summary, reason, remedy) = match is_keyed {
            true => ("sees too many keys or shapes", "V8 looks up the key anew each time", MAP),
            false => (
                "sees too many shapes of object",
                "V8 keeps four at a site, and past that it looks up the property each time",
                ONE_SHAPE,
            ),
        };
        let mut finding =
            finding(&charges, place, cost, format!("{subject} {summary}"), reason.to_owned());
        finding.evidence.extend(records.first().map(|_| Evidence::Runtime));
        finding.with_remedy(remedy)
    };
    charges.costs.ranked().into_iter().map(describe).collect()
}

/// V8 logs nothing about calls. But one that leads to several functions goes through a builtin.
pub(super) fn calls(run: &Run<'_>, callers: &Callers<'_>) -> Vec<Finding> {
    let mut targets = FxHashMap::<Place, Tally<String>>::default();
    for sample in run.samples() {
        let frames = Vec::from_iter(sample.frames());
        for pair in frames.windows(2).filter(|it| it[1].at.line != 0 && run.is_own_line(it[1])) {
            let callee = run.symbols.host(pair[0].routine);
            if run.symbols[callee].line.is_some() && run.runtime_runs(callee) {
                // The column keeps apart the calls of one line.
                targets
                    .entry(run.place(pair[1]))
                    .or_default()
                    .add(run.brief_name(callee), sample.cost);
            }
        }
    }
    let mut several =
        Vec::from_iter(targets.into_iter().filter(|(_, targets)| has_several(targets)));
    several.sort_by(|a, b| a.0.cmp(&b.0));
    let several = group(several.into_iter().map(|(at, to)| (Place { column: None, ..at }, to)));
    let sites = Vec::from_iter(several.keys().cloned());

    let charges = callers.charge(&callers.in_builtin(Task::Call), &sites, true);
    let describe = |(place, cost): (&Place, i64)| {
        let targets = several.get(place)?.iter().max_by_key(|targets| targets.total())?;
        let reason = format!(
            "V8 inlines a call that has one target, and this one leads to {}",
            targets.list(String::clone)
        );
        let summary = "this call sees too many functions".to_owned();
        Some(finding(&charges, place, cost, summary, reason).with_remedy(SWITCH))
    };
    charges.costs.ranked().into_iter().filter_map(describe).collect()
}

/// A function has no frame while it starts or returns, so a few ticks of its callees seem to come
/// straight from its caller.
fn has_several(targets: &Tally<String>) -> bool {
    const SOLE_SHARE: f64 = 0.85;
    targets
        .ranked()
        .first()
        .is_some_and(|&(_, cost)| (cost as f64) < targets.total() as f64 * SOLE_SHARE)
}

fn finding(
    charges: &Charges,
    place: &Place,
    cost: i64,
    summary: String,
    reason: String,
) -> Finding {
    let finding =
        Finding::new(Kind::Megamorphic, place.clone(), cost, Evidence::Stacks, summary, reason);
    Finding { cost_is_estimate: charges.is_estimate(place), ..finding }
}
