//! A comparison as a document for other programs.

use std::borrow::Cow;

use callgrind_fmt::{Diff, Inlining, Presence};
use serde::{Serialize, Serializer};

use crate::causes::Cause;
use crate::comparison::{Comparison, FunctionChange, UnsharedEvent};
use crate::delta::{BySide, Delta};
use crate::gate::{Check, Gate, Standing};
use crate::inlining::InliningChange;
use crate::judge::{CostKind, Method, delta_of};
use crate::lines::FileChange;
use crate::noise::Interval;
use views::json::{JsonEvents, JsonValue};

/// The causes after these explain little, and `functions` has them all.
const MAX_CAUSES: usize = 10;

/// All that a comparison found. `docs/json.md` describes the keys.
#[derive(Debug, Serialize)]
pub struct Document<'c> {
    events: JsonEvents<'c>,
    totals: ByEvent<'c>,
    /// Whether the costs of functions and calls are estimates.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    estimated: bool,
    functions: Vec<FunctionJson<'c>>,
    inlining: &'c [InliningChange],
    inlining_unknown: Vec<String>,
    causes: Vec<CauseJson<'c>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    findings: &'c [findings::Growth],
    unshared_events: Vec<UnsharedJson<'c>>,
    event: &'c str,
    method: Method,
    runs: BySide<usize>,
    total_interval: Option<Interval>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'c [FileChange]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gate: Option<GateJson<'c>>,
    #[serde(skip)]
    comparison: &'c Comparison<'c>,
}

#[derive(Debug, Serialize)]
struct FunctionJson<'c> {
    name: Cow<'c, str>,
    file: Cow<'c, str>,
    object: Cow<'c, str>,
    status: &'static str,
    #[serde(rename = "self")]
    self_cost: ByEvent<'c>,
    inclusive: ByEvent<'c>,
    significant: bool,
    self_interval: Option<Interval>,
    inclusive_interval: Option<Interval>,
    inlined: BySide<Option<&'static str>>,
    calls: Option<BySide<i64>>,
}

#[derive(Debug, Serialize)]
struct GateJson<'c> {
    passed: bool,
    checks: Vec<CheckJson<'c>>,
    unmeasured: Vec<String>,
}

#[derive(Debug, Serialize)]
struct CheckJson<'c> {
    event: &'c str,
    function: Option<&'c str>,
    limit: String,
    cost: Delta,
    interval: Option<Interval>,
    passed: bool,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum CauseJson<'c> {
    Inlining { caller: &'c str, callee: &'c str, cost: Option<Delta> },
    Function { name: Cow<'c, str>, cost: Delta },
}

#[derive(Debug, Serialize)]
struct UnsharedJson<'c> {
    name: &'c str,
    old: JsonValue,
    new: JsonValue,
}

/// An object with a [`Delta`] under the name of each event.
#[derive(Debug)]
struct ByEvent<'c>(&'c Diff<'c>, Vec<Delta>);

impl<'c> ByEvent<'c> {
    fn new(diff: &'c Diff<'c>, delta: impl Fn(usize) -> Delta) -> Self {
        Self(diff, (0..diff.events().len()).map(delta).collect())
    }
}

impl Serialize for ByEvent<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(diff, deltas) = self;
        serializer.collect_map(diff.events().iter().map(|event| &event.name).zip(deltas))
    }
}

impl Comparison<'_> {
    /// The document, with the `top` functions whose cost changed most, or all of them for 0.
    pub fn document(&self, ranked_by: CostKind, top: usize) -> Document<'_> {
        let diff = self.diff();
        let functions =
            self.ranked(ranked_by).into_iter().take(if top == 0 { usize::MAX } else { top });
        Document {
            estimated: self.has_estimated_parts(),
            events: JsonEvents(diff.events()),
            totals: ByEvent::new(diff, |event| self.total(event).delta),
            functions: functions.map(|change| self.function_json(change)).collect(),
            inlining: self.inlining(),
            inlining_unknown: self
                .blindness()
                .iter()
                .map(|it| it.describe(&str::to_owned))
                .collect(),
            causes: self.causes_json(&Gate::default()),
            findings: self.findings(),
            unshared_events: self.unshared_events().into_iter().map(unshared_json).collect(),
            event: &diff.events()[self.event()].name,
            method: self.method(),
            runs: BySide::from_fn(|side| diff.runs(side).len()),
            total_interval: self.total(self.event()).interval,
            source: None,
            gate: None,
            comparison: self,
        }
    }

    fn causes_json(&self, gate: &Gate) -> Vec<CauseJson<'_>> {
        let describe = |cause| match (cause, Cause::function(cause)) {
            (Cause::Inlining(InliningChange { caller, callee, cost, .. }), _) => {
                Some(CauseJson::Inlining { caller, callee, cost: *cost })
            }
            (_, function) => function.map(|(change, kind)| CauseJson::Function {
                name: self.function(change).0.name.to_str(),
                cost: change.cost(kind).delta,
            }),
        };
        self.causes(gate).list.into_iter().take(MAX_CAUSES).filter_map(describe).collect()
    }

    fn function_json(&self, change: &FunctionChange) -> FunctionJson<'_> {
        let diff = self.diff();
        let row = &diff.functions()[change.row];
        let inlined = |side| {
            change.inlining[side].map(|inlining| match inlining {
                Inlining::Never => "never",
                Inlining::Partly => "partly",
                Inlining::Always => "always",
            })
        };
        FunctionJson {
            name: row.function.name.to_str(),
            file: row.function.file.to_str(),
            object: row.function.object.to_str(),
            status: match row.presence {
                Presence::Both => "changed",
                Presence::Added => "added",
                Presence::Removed => "removed",
            },
            self_cost: ByEvent::new(diff, |event| {
                delta_of(diff, event, change.row, CostKind::SelfCost)
            }),
            inclusive: ByEvent::new(diff, |event| {
                delta_of(diff, event, change.row, CostKind::Inclusive)
            }),
            // An exact count has changed in whichever event it differs.
            significant: change.is_significant() || self.method() == Method::Exact,
            self_interval: change.self_cost.interval,
            inclusive_interval: change.inclusive.interval,
            inlined: BySide::from_fn(inlined),
            calls: change.calls,
        }
    }
}

impl<'c> Document<'c> {
    /// Adds the lines of a function.
    pub fn with_source(self, files: &'c [FileChange]) -> Self {
        Self { source: Some(files), ..self }
    }

    /// Adds what a gate found in the same comparison.
    pub fn with_gate(self, gate: &'c Gate) -> Self {
        let check_json = |check: &'c Check| CheckJson {
            event: &self.comparison.diff().events()[check.event].name,
            function: check.function.as_deref(),
            limit: check.limit.to_string(),
            cost: check.cost.delta,
            interval: check.cost.interval,
            passed: check.standing != Standing::Above,
        };
        let verdict = GateJson {
            passed: gate.passes(),
            checks: gate.checks.iter().map(check_json).collect(),
            unmeasured: gate.gaps.iter().map(ToString::to_string).collect(),
        };
        Self { gate: Some(verdict), causes: self.comparison.causes_json(gate), ..self }
    }
}

fn unshared_json(event: UnsharedEvent<'_>) -> UnsharedJson<'_> {
    UnsharedJson {
        name: event.name,
        old: JsonValue(event.total.old),
        new: JsonValue(event.total.new),
    }
}
