//! Several benchmarks, each compared with its own baseline.

use callgrind_fmt::{LookupError, Presence};

use crate::comparison::Comparison;
use crate::gate::{Gap, Gate, Rule, RuleError};

/// One benchmark of a suite.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Benchmark<'a> {
    /// What the suite calls it.
    pub name: String,
    /// Which builds ran it.
    pub presence: Presence,
    /// The comparison, if both did.
    pub comparison: Option<Comparison<'a>>,
    /// What the rules found.
    pub gate: Gate,
}

impl<'a> Benchmark<'a> {
    /// A benchmark that both builds ran.
    pub fn compared(name: String, comparison: Comparison<'a>) -> Self {
        let gate = Gate::default();
        Self { name, presence: Presence::Both, comparison: Some(comparison), gate }
    }

    /// A benchmark that has no baseline yet, and so passes every gate.
    pub fn added(name: String) -> Self {
        Self { name, presence: Presence::Added, comparison: None, gate: Gate::default() }
    }

    /// A benchmark that the new build did not run, which fails every gate.
    pub fn missing(name: String) -> Self {
        let mut gate = Gate::default();
        gate.add_gap(Gap::BenchmarkMissing);
        Self { name, presence: Presence::Removed, comparison: None, gate }
    }

    /// Applies a rule to each benchmark that has its event and its function. If none has them, the
    /// rule is probably misspelled, and that is an error.
    pub fn apply_to_all(benchmarks: &mut [Self], rule: &Rule) -> Result<(), RuleError> {
        let mut not_applicable = None;
        let mut was_applied = false;
        for Self { comparison, gate, .. } in benchmarks {
            let Some(comparison) = comparison else { continue };
            match gate.apply(rule, comparison) {
                Ok(()) => was_applied = true,
                Err(
                    error @ (RuleError::Event(_) | RuleError::Function(LookupError::NotFound(_))),
                ) => not_applicable = Some(error),
                Err(error) => return Err(error),
            }
        }
        not_applicable.filter(|_| !was_applied).map_or(Ok(()), Err)
    }
}
