//! Compares a suite one benchmark at a time, and keeps only what the report says of each. Memory
//! therefore follows the largest benchmark.

use anyhow::Context;
use compare::{Comparison, Gap, Gate, Rule, RuleError};
use serde::Serialize;

use super::inputs::Inputs;
use super::{Session, markdown, table};

/// What became of a benchmark.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Compared,
    /// It has no baseline yet, and so passes every gate.
    Added,
    /// The new build did not run it, which fails every gate.
    Missing,
}

/// One benchmark, after its profiles have been dropped.
#[derive(Serialize)]
pub(super) struct Benchmark {
    pub(super) name: String,
    pub(super) status: Status,
    #[serde(flatten)]
    json: Option<serde_json::Value>,
    #[serde(skip)]
    pub(super) markdown: markdown::Entry,
    #[serde(skip)]
    pub(super) table: table::Entry,
    /// By how much of itself the total grew.
    #[serde(skip)]
    pub(super) growth: f64,
    #[serde(skip)]
    pub(super) passes: bool,
    /// What the gate has to say on standard error.
    #[serde(skip)]
    pub(super) verdicts: Vec<String>,
}

/// The JSON of a suite.
#[derive(Serialize)]
pub(super) struct Document<'a> {
    pub(super) benchmarks: &'a [Benchmark],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) passed: Option<bool>,
}

impl Benchmark {
    /// One word for what became of it. Without a gate, one that was compared needs none.
    pub(super) fn result(&self, is_gated: bool) -> &'static str {
        match self.status {
            Status::Added => "new",
            Status::Missing => "missing",
            Status::Compared if !is_gated => "",
            Status::Compared if self.passes => "passed",
            Status::Compared => "failed",
        }
    }
}

/// A rule, and whether some benchmark has its event and its function.
struct Trial {
    rule: Rule,
    was_applied: bool,
    /// Why the last benchmark that lacks them does.
    refusal: Option<RuleError>,
}

impl Trial {
    fn is_misspelled(&self) -> bool {
        !self.was_applied && self.refusal.is_some()
    }
}

/// Compares each benchmark, and applies each rule to those that have its event and its function.
pub(super) fn compare(session: &Session<'_>, inputs: &[Inputs]) -> anyhow::Result<Vec<Benchmark>> {
    let trial = |rule| Trial {
        rule: Rule { is_whole_name: true, ..rule },
        was_applied: false,
        refusal: None,
    };
    let mut trials: Vec<Trial> = session.args.rules().into_iter().map(trial).collect();
    let compare_all = |trials: &mut [Trial]| -> anyhow::Result<Vec<Benchmark>> {
        inputs.iter().map(|inputs| compare_one(session, inputs, trials)).collect()
    };
    let mut benchmarks = compare_all(&mut trials)?;

    // A part of a name will do only if no benchmark has a function of that very name.
    let mut needs_second_pass = false;
    for trial in
        trials.iter_mut().filter(|it| it.is_misspelled() && it.rule.limit.function.is_some())
    {
        trial.rule.is_whole_name = false;
        needs_second_pass = true;
    }
    if needs_second_pass {
        benchmarks = compare_all(&mut trials)?;
    }
    match trials.into_iter().find(Trial::is_misspelled).and_then(|trial| trial.refusal) {
        Some(refusal) => Err(refusal.into()),
        None => Ok(benchmarks),
    }
}

fn compare_one(
    session: &Session<'_>,
    inputs: &Inputs,
    trials: &mut [Trial],
) -> anyhow::Result<Benchmark> {
    let name = inputs.name.clone().unwrap_or_default();
    let mut gate = Gate::default();
    if inputs.runs.old.is_empty() {
        return summarise(session, name, Status::Added, None, &gate);
    }
    if inputs.runs.new.is_empty() {
        gate.add_gap(Gap::BenchmarkMissing);
        return summarise(session, name, Status::Missing, None, &gate);
    }

    let profiles = inputs.read(session.args, session.messages)?;
    let comparison = session.compare(inputs, &profiles).with_context(|| name.clone())?;
    gate = session.open_gate(inputs, &comparison)?;
    for trial in trials {
        match gate.apply(&trial.rule, &comparison) {
            Ok(()) => trial.was_applied = true,
            Err(error) if error.is_not_applicable() => trial.refusal = Some(error),
            Err(error) => return Err(error).context(name),
        }
    }
    summarise(session, name, Status::Compared, Some(&comparison), &gate)
}

fn summarise(
    session: &Session<'_>,
    name: String,
    status: Status,
    comparison: Option<&Comparison<'_>>,
    gate: &Gate,
) -> anyhow::Result<Benchmark> {
    let (args, notation) = (session.args, session.style.notation);
    let json =
        comparison.filter(|_| args.json).map(|it| serde_json::to_value(args.document(it, gate)));
    let total = comparison.map(|comparison| comparison.total(comparison.event()).delta);
    Ok(Benchmark {
        status,
        json: json.transpose()?,
        markdown: markdown::Entry::new(comparison, gate, notation),
        table: comparison.map(|it| table::Entry::new(it, gate, notation)).unwrap_or_default(),
        growth: total.and_then(|total| total.relative_change()).unwrap_or(0.0),
        passes: gate.passes(),
        verdicts: session.verdicts(comparison, gate),
        name,
    })
}
