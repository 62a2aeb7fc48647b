//! Holds a new build to limits. A gate never passes when there was nothing to judge.

use std::fmt;
use std::str::FromStr;

use callgrind_fmt::{Aggregate, EventError, Limit, LimitError, LookupError, Presence, Side, Value};

use crate::comparison::{Comparison, default_event};
use crate::delta::SIDES;
use crate::judge::{CostKind, Judge, Judged, Method};

/// A limit on one event. It parses from `EVENT=LIMIT`.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// The event. Without one, it is the event that the comparison shows.
    pub event: Option<String>,
    /// How much the total, or a function's inclusive cost, may grow.
    pub limit: Limit,
}

/// Why a rule cannot be read or applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RuleError {
    /// The text does not start with an event.
    #[error("write EVENT=LIMIT, such as Ir=2%")]
    NoEvent,
    /// The limit is malformed.
    #[error(transparent)]
    Limit(#[from] LimitError),
    /// No profile has the event.
    #[error(transparent)]
    Event(#[from] EventError),
    /// The name does not pick out one function.
    #[error(transparent)]
    Function(#[from] LookupError),
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        match text.split_once('=') {
            Some((event, limit)) if !event.trim().is_empty() => {
                Ok(Self { event: Some(event.trim().to_owned()), limit: limit.parse()? })
            }
            _ => Err(RuleError::NoEvent),
        }
    }
}

/// How a cost stands to its limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It grew by no more than the limit.
    Within,
    /// It seems to have grown by more, but the excess is within the noise between runs.
    WithinNoise,
    /// It grew by more.
    Above,
}

/// A rule that could be applied.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Check {
    /// The full name of the guarded function. Without one, the total is guarded.
    pub function: Option<String>,
    /// The index of the event among those of the diff.
    pub event: usize,
    /// The limit.
    pub limit: Limit,
    /// The cost that it applies to.
    pub cost: Judged,
    /// The result.
    pub standing: Standing,
}

/// Something that a gate needs and that was not measured.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gap {
    /// The file of this name is cut off, or does not add up to its own totals.
    Damaged(String),
    /// A profile of this side has no cost in any event.
    NothingCollected(Side),
    /// A profile of this side lacks the limited event.
    EventMissing(Side, String),
    /// The limited event has a total of 0 in a new profile, and not in the old ones.
    EventEmpty(String),
    /// The guarded function is in no new profile.
    FunctionGone(String),
    /// The limited minimum, maximum or ratio has no value on one side.
    NoValue(String),
    /// The new build did not run the benchmark.
    BenchmarkMissing,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(&str::to_owned))
    }
}

impl Gap {
    /// A clause that says what is missing. Names and paths go through `quote`.
    pub fn describe(&self, quote: &dyn Fn(&str) -> String) -> String {
        let profile = |side| if side == Side::Old { "the old profile" } else { "the new profile" };
        match self {
            Self::Damaged(file) => format!("the profile in {} is cut off or damaged", quote(file)),
            Self::NothingCollected(side) => format!("{} holds no cost at all", profile(*side)),
            Self::EventMissing(side, event) => {
                format!("{} lacks the event {}", profile(*side), quote(event))
            }
            Self::EventEmpty(event) => format!("the new profile has no {} at all", quote(event)),
            Self::FunctionGone(function) => {
                format!("the guarded function {} is not in the new profile", quote(function))
            }
            Self::NoValue(event) => {
                format!("the limited {} has no value on one side", quote(event))
            }
            Self::BenchmarkMissing => "the benchmark is missing from the new run".to_owned(),
        }
    }
}

/// What a set of rules found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Gate {
    /// The rules that could be applied.
    pub checks: Vec<Check>,
    /// What kept the others from being applied, or makes their results worthless.
    pub gaps: Vec<Gap>,
}

impl Gate {
    /// Whether everything was measured and is within its limit.
    pub fn passes(&self) -> bool {
        self.gaps.is_empty() && self.checks.iter().all(|check| check.standing != Standing::Above)
    }

    /// Notes a gap, unless it is known already.
    pub fn add_gap(&mut self, gap: Gap) {
        if !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }

    /// Applies one rule. With several runs, only an excess beyond their noise is above the limit.
    pub fn apply(&mut self, rule: &Rule, comparison: &Comparison<'_>) -> Result<(), RuleError> {
        match check(rule, comparison)? {
            Ok(check) => self.checks.push(check),
            Err(gap) => self.add_gap(gap),
        }
        Ok(())
    }
}

fn check(rule: &Rule, comparison: &Comparison<'_>) -> Result<Result<Check, Gap>, RuleError> {
    let diff = comparison.diff();
    let event = match measured_event(rule, comparison)? {
        Ok(event) => event,
        Err(gap) => return Ok(Err(gap)),
    };
    let judge = Judge::new(diff, event);
    let (function, cost) = match &rule.limit.function {
        None => (None, judge.total(diff)),
        Some(query) => {
            let row = diff.find_row(query)?;
            let function = diff.functions()[row].function.name.to_string();
            if diff.functions()[row].presence == Presence::Removed {
                return Ok(Err(Gap::FunctionGone(function)));
            }
            (Some(function), judge.function(diff, row, CostKind::Inclusive))
        }
    };
    let Some((old, new)) = cost.delta.old.zip(cost.delta.new) else {
        return Ok(Err(Gap::NoValue(diff.events()[event].name.clone())));
    };

    let seems_above = rule.limit.is_exceeded(old, new);
    let is_above = match cost.interval.filter(|_| judge.method == Method::Runs) {
        Some(interval) => rule.limit.is_exceeded(old, Value::Ratio(old.as_f64() + interval.low)),
        None => seems_above,
    };
    let standing = match (is_above, seems_above) {
        (true, _) => Standing::Above,
        (false, true) => Standing::WithinNoise,
        (false, false) => Standing::Within,
    };
    Ok(Ok(Check { function, event, limit: rule.limit.clone(), cost, standing }))
}

/// The index in the diff of the event that a rule limits, if every run has measured it.
fn measured_event(
    rule: &Rule,
    comparison: &Comparison<'_>,
) -> Result<Result<usize, Gap>, EventError> {
    let diff = comparison.diff();
    let profiles = |side| diff.runs(side).iter().map(|run| run.profile());
    let is_empty =
        |side| profiles(side).any(|it| it.totals().iter().all(|it| it.unwrap_or(0) == 0));
    if let Some(side) = [Side::New, Side::Old].into_iter().find(|&side| is_empty(side)) {
        return Ok(Err(Gap::NothingCollected(side)));
    }

    // The baseline says what is guarded. If the new profile lacks that, no other event stands in.
    let baseline = diff.runs(Side::Old)[0].profile();
    let usual = &baseline.events()[default_event(baseline)].name;
    let name = match &rule.event {
        Some(name) => name,
        None if comparison.is_event_chosen() => &diff.events()[comparison.event()].name,
        None => usual,
    };
    let event = match diff.events().index_of(name) {
        Ok(event) => event,
        Err(unknown) => {
            let has_it = |side| profiles(side).map(|it| it.events().index_of(name).is_ok());
            if !SIDES.into_iter().flat_map(has_it).any(|has| has) {
                return Err(unknown);
            }
            let side = if has_it(Side::New).all(|has| has) { Side::Old } else { Side::New };
            return Ok(Err(Gap::EventMissing(side, name.clone())));
        }
    };

    let is_zero = |side| {
        diff.runs(side)
            .iter()
            .map(move |run| run.profile().totals().get(run.event(event)) == Some(0))
    };
    let is_sum = diff.events()[event].aggregate == Aggregate::Sum;
    if is_sum && is_zero(Side::New).any(|zero| zero) && !is_zero(Side::Old).any(|zero| zero) {
        return Ok(Err(Gap::EventEmpty(name.clone())));
    }
    Ok(Ok(event))
}
