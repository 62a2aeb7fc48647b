//! What a comparison has found, in the page's terms.

use callgrind_fmt::{Events, Name, Side, Value};
use compare::{CallState, Cause, Comparison, CostKind, Gate, InliningChange, Judged};
use stacks::shorten::shorten_name;

use super::{Baseline, Moves};
use crate::catalog::{Catalog, NAME_WIDTH};
use crate::data::{self, Significant, Verdicts};

/// Describes the comparison, for a page with these `events` whose `catalog` has both builds.
pub(crate) fn describe(
    baseline: &Baseline<'_>,
    events: &Events,
    moves: &Moves,
    catalog: &mut Catalog,
) -> data::Baseline {
    let Baseline { title, comparison, wording, .. } = *baseline;
    let diff = comparison.diff();
    let causes = comparison.causes(&Gate::default()).list;
    let grown = comparison.findings().iter().zip(wording.findings()).map(|(growth, text)| {
        let function = catalog.function_named(&growth.finding.place.function.as_str().into());
        data::Cause { function, text }
    });
    let grown = Vec::from_iter(grown);
    let in_functions = causes.iter().filter_map(|&cause| {
        let function = catalog.function_of_row(cause.function()?.0.row)?;
        Some(data::Cause { function, text: wording.cause(cause) })
    });
    let listed = comparison.listing(CostKind::Inclusive);
    let verdicts = events.iter().map(|event| {
        let event = diff.events().index_of(&event.name).ok()?;
        Some(verdicts(comparison, event, catalog))
    });
    data::Baseline {
        title: title.to_owned(),
        old_runs: diff.runs(Side::Old).len(),
        new_runs: diff.runs(Side::New).len(),
        total: wording.total(),
        method: wording.method(),
        blindness: wording.blindness(),
        causes: grown.into_iter().chain(in_functions).collect(),
        leads_with_inlining: matches!(causes.first(), None | Some(Cause::Inlining(_))),
        changed: listed.functions.iter().filter_map(|it| catalog.function_of_row(it.row)).collect(),
        within_noise: listed.within_noise,
        verdicts: verdicts.collect(),
        inlining: comparison.inlining().iter().map(|it| inlining_change(it, catalog)).collect(),
        without_old_text: moves.without_old_text.clone(),
    }
}

fn verdicts(comparison: &Comparison<'_>, event: usize, catalog: &Catalog) -> Verdicts {
    let of_functions = |kind| {
        let judged = comparison.judge_functions(event, kind)?.into_iter().enumerate();
        let changes = judged
            .filter_map(|(row, cost)| Some((catalog.function_of_row(row)?, significant(&cost)?)));
        Some(changes.collect())
    };
    let own = of_functions(CostKind::SelfCost);
    Verdicts {
        is_exact: own.is_none(),
        whole: significant(&comparison.total(event)),
        own: own.unwrap_or_default(),
        total: of_functions(CostKind::Inclusive).unwrap_or_default(),
    }
}

fn significant(cost: &Judged) -> Option<Significant> {
    if !cost.is_significant {
        return None;
    }
    let [old, new] = [cost.delta.old, cost.delta.new].map(|it| it.map_or(0.0, Value::as_f64));
    let change = new - old;
    let margin = match cost.interval {
        None => 0.0,
        Some(interval) if change > 0.0 => change - interval.low,
        Some(interval) => interval.high - change,
    };
    Some(Significant { is_rise: change > 0.0, margin })
}

fn inlining_change(change: &InliningChange, catalog: &mut Catalog) -> data::InliningChange {
    data::InliningChange {
        caller: shorten_name(&change.caller, NAME_WIDTH),
        callee: shorten_name(&change.callee, NAME_WIDTH),
        function: catalog.function_of_row(change.caller_row()),
        file: catalog.file(&Name::from(change.file.as_str())),
        line: change.line,
        is_inlined: change.new == CallState::Inlined,
        cost: change.cost.and_then(|cost| Some(cost.new?.as_f64() - cost.old?.as_f64())),
        calls: change.calls.map(|calls| [calls.old, calls.new]),
        reason: change.reason.clone(),
        remedy: change.remedy.clone(),
    }
}
