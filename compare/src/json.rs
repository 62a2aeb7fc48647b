//! A comparison as a document for other programs.

use std::borrow::Cow;

use callgrind_fmt::{Diff, Inlining, Pair, Presence};
use serde::{Serialize, Serializer};

use crate::comparison::{Comparison, FunctionChange};
use crate::delta::{BySide, Delta};
use crate::gate::{Check, Gate, Standing};
use crate::inlining::InliningChange;
use crate::judge::{CostKind, Method};
use crate::lines::FileChange;
use crate::noise::Interval;
use crate::suite::Benchmark;
use views::json::JsonEvents;

/// All that a comparison found. `docs/diff.md` describes the keys.
#[derive(Debug, Serialize)]
pub struct Document<'c> {
    events: JsonEvents<'c>,
    totals: ByEvent<'c>,
    functions: Vec<FunctionJson<'c>>,
    inlining: &'c [InliningChange],
    event: &'c str,
    method: Method,
    runs: BySide<usize>,
    total_interval: Option<Interval>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'c [FileChange]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gate: Option<GateJson<'c>>,
    #[serde(skip)]
    diff: &'c Diff<'c>,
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

/// An object with the [`Delta`] of each event under its name.
#[derive(Debug)]
struct ByEvent<'c>(&'c Diff<'c>, &'c Pair);

impl Serialize for ByEvent<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(diff, pair) = self;
        let events = diff.events().iter().enumerate();
        serializer.collect_map(events.map(|(index, it)| (&it.name, Delta::new(diff, index, pair))))
    }
}

impl Comparison<'_> {
    /// The document, with the `top` functions whose cost changed most, or all of them for 0.
    pub fn document(&self, ranked_by: CostKind, top: usize) -> Document<'_> {
        let diff = self.diff();
        let functions =
            self.ranked(ranked_by).into_iter().take(if top == 0 { usize::MAX } else { top });
        Document {
            events: JsonEvents(diff.events()),
            totals: ByEvent(diff, diff.totals()),
            functions: functions.map(|change| self.function_json(change)).collect(),
            inlining: self.inlining(),
            event: &diff.events()[self.event()].name,
            method: self.method(),
            runs: BySide::from_fn(|side| diff.runs(side).len()),
            total_interval: self.total(self.event()).interval,
            source: None,
            gate: None,
            diff,
        }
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
            self_cost: ByEvent(diff, &row.self_cost),
            inclusive: ByEvent(diff, &row.inclusive),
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
            event: &self.diff.events()[check.event].name,
            function: check.function.as_deref(),
            limit: check.limit.to_string(),
            cost: check.cost.delta,
            interval: check.cost.interval,
            passed: check.standing != Standing::Above,
        };
        let gate = GateJson {
            passed: gate.passes(),
            checks: gate.checks.iter().map(check_json).collect(),
            unmeasured: gate.gaps.iter().map(ToString::to_string).collect(),
        };
        Self { gate: Some(gate), ..self }
    }
}

/// All that the comparisons of a suite found.
#[derive(Debug, Serialize)]
pub struct SuiteDocument<'c> {
    benchmarks: Vec<BenchmarkJson<'c>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    passed: Option<bool>,
}

#[derive(Debug, Serialize)]
struct BenchmarkJson<'c> {
    name: &'c str,
    status: &'static str,
    #[serde(flatten)]
    document: Option<Document<'c>>,
}

impl<'c> SuiteDocument<'c> {
    /// See [`Comparison::document`]. The verdicts are included if the suite `is_gated`.
    pub fn new(
        benchmarks: &'c [Benchmark<'_>],
        ranked_by: CostKind,
        top: usize,
        is_gated: bool,
    ) -> Self {
        let describe = |benchmark: &'c Benchmark<'_>| BenchmarkJson {
            name: &benchmark.name,
            status: match benchmark.presence {
                Presence::Both => "compared",
                Presence::Added => "added",
                Presence::Removed => "missing",
            },
            document: benchmark.comparison.as_ref().map(|comparison| {
                let document = comparison.document(ranked_by, top);
                if is_gated { document.with_gate(&benchmark.gate) } else { document }
            }),
        };
        let passed = is_gated.then(|| benchmarks.iter().all(|benchmark| benchmark.gate.passes()));
        Self { benchmarks: benchmarks.iter().map(describe).collect(), passed }
    }
}
