//! Holds a new build to limits. A gate never passes when there was nothing to judge.

mod gap;
mod guard;
mod limit;

use std::str::FromStr;

use callgrind_fmt::{Aggregate, Diff, EventError, LookupError, Overflow, Side, Value};

pub use self::gap::Gap;
use self::guard::{Bounds, Guarded};
pub use self::limit::{Limit, LimitError};
use crate::comparison::{Comparison, default_event};
use crate::delta::{BySide, Delta, SIDES};
use crate::judge::{CostKind, Judge, Judged};
use crate::noise::Series;
use crate::ranks::median;

/// A build is seldom ten times as fast as the one before, and a program that dies early often is.
const DEFAULT_FALL_LIMIT: Limit = Limit::percent(90.0);

/// A limit on one event. It parses from `EVENT=LIMIT`.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// The event. Without one, it is the event that the comparison shows.
    pub event: Option<String>,
    /// How much the total, or a function's inclusive cost, may grow.
    pub limit: Limit,
    /// Whether the limit's function must be named whole. Otherwise a part of a name will do where
    /// no function has that name.
    pub is_whole_name: bool,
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
    /// A cost is too large.
    #[error(transparent)]
    Overflow(#[from] Overflow),
}

impl RuleError {
    /// Whether the profiles merely lack the event or the function, as some of a suite may.
    pub fn is_not_applicable(&self) -> bool {
        matches!(self, Self::Event(_) | Self::Function(LookupError::NotFound(_)))
    }
}

impl From<Limit> for Rule {
    fn from(limit: Limit) -> Self {
        Self { event: None, limit, is_whole_name: false }
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        match text.split_once('=') {
            Some((event, limit)) if !event.trim().is_empty() => {
                Ok(Self { event: Some(event.trim().to_owned()), ..limit.parse::<Limit>()?.into() })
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

/// What a set of rules found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gate {
    /// How far the total of a limited event may fall. By default that is 90%.
    pub fall_limit: Limit,
    /// What messages call each run, such as the name of its file.
    pub run_names: BySide<Vec<String>>,
    /// The rules that could be applied.
    pub checks: Vec<Check>,
    /// What kept the others from being applied, or makes their results worthless.
    pub gaps: Vec<Gap>,
}

impl Default for Gate {
    fn default() -> Self {
        let (run_names, checks, gaps) = Default::default();
        Self { fall_limit: DEFAULT_FALL_LIMIT, run_names, checks, gaps }
    }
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
        let Some(event) = self.require(rule.event.as_deref(), comparison)? else { return Ok(()) };
        let check = match &rule.limit.function {
            None => check_total(&rule.limit, comparison.diff(), event),
            Some(query) => {
                let guarded = Guarded::find(comparison.diff(), query, rule.is_whole_name)?;
                check_function(&rule.limit, &guarded, comparison, event)?
            }
        };
        match check {
            Ok(check) => self.checks.push(check),
            Err(gap) => self.add_gap(gap),
        }
        Ok(())
    }

    /// Requires that every run is whole, and has measured `event` or else the usual one. Returns
    /// the index of that event if there is something to compare. [`Gate::apply`] does this first.
    pub fn require(
        &mut self,
        event: Option<&str>,
        comparison: &Comparison<'_>,
    ) -> Result<Option<usize>, EventError> {
        for gap in gap::of_caveats(comparison, &self.run_names) {
            self.add_gap(gap);
        }
        let gap = match measured_event(event, comparison)? {
            Err(gap) => gap,
            Ok(event) => match self.fall(comparison.diff(), event) {
                None => return Ok(Some(event)),
                Some(gap) => gap,
            },
        };
        self.add_gap(gap);
        Ok(None)
    }

    /// The gap if any new run fell too far below all old ones.
    fn fall(&self, diff: &Diff<'_>, event: usize) -> Option<Gap> {
        let least = BySide::from_fn(|side| {
            let runs = diff.runs(side).iter();
            runs.map(|run| run.profile().totals().get(run.event(event)).unwrap_or(0)).min()
        });
        let (old, new) = (least.old?, least.new?);
        let is_sum = diff.events()[event].aggregate == Aggregate::Sum;
        // A fall is held to its limit as a growth of the same amount would be.
        let mirrored = Value::Integer(old.saturating_add(old.saturating_sub(new)));
        if !is_sum || old <= 0 || !self.fall_limit.is_exceeded(Value::Integer(old), mirrored) {
            return None;
        }
        let event = diff.events()[event].name.clone();
        let share = 1.0 - new as f64 / old as f64;
        let limit = self.fall_limit.clone();
        Some(if new == 0 { Gap::EventEmpty(event) } else { Gap::Fall { event, share, limit } })
    }
}

fn check_total(limit: &Limit, diff: &Diff<'_>, event: usize) -> Result<Check, Gap> {
    let judge = Judge::of_totals(diff, event);
    let values = judge.totals(diff);
    let cost = judge.guarded(diff, Delta::new(diff, event, diff.totals()), &values);
    check(limit, diff, event, cost, &values)
}

fn check_function(
    limit: &Limit,
    guarded: &Guarded,
    comparison: &Comparison<'_>,
    event: usize,
) -> Result<Result<Check, Gap>, Overflow> {
    let diff = comparison.diff();
    if guarded.rows.iter().any(|&row| comparison.sight().hides_copies_of(row)) {
        return Ok(Err(Gap::CopiesHidden(guarded.name.clone())));
    }
    if comparison.has_estimated_parts() {
        return Ok(Err(Gap::Estimated(guarded.name.clone())));
    }
    if guarded.is_gone(diff) {
        return Ok(Err(Gap::FunctionGone(guarded.name.clone())));
    }
    let judge = Judge::of_totals(diff, event);
    let check = |delta: Delta, values: &Series| {
        let check = check(limit, diff, event, judge.guarded(diff, delta, values), values)?;
        Ok(Check { function: Some(guarded.name.clone()), ..check })
    };
    if diff.events()[event].aggregate != Aggregate::Sum {
        let mut inclusive = diff.functions()[guarded.rows[0]].inclusive.clone();
        for &row in &guarded.rows[1..] {
            let piece = &diff.functions()[row].inclusive;
            diff.events().combine(&mut inclusive.old, piece.old.iter().copied())?;
            diff.events().combine(&mut inclusive.new, piece.new.iter().copied())?;
        }
        let values = judge.series(diff, guarded.rows[0], CostKind::Inclusive);
        let values = if guarded.rows.len() == 1 { values } else { Series::default() };
        return Ok(check(Delta::new(diff, event, &inclusive), &values));
    }

    let Bounds { least, most } = guarded.cost(diff, event)?;
    if least == most || guarded.is_untouched(diff, event) {
        let is_bound = BySide::from_fn(|side| least[side] != most[side]);
        return Ok(check(Delta { is_bound, ..Delta::of_means(&most) }, &most));
    }
    // The limit is settled if it fails at best or holds at worst.
    let best = BySide { old: most.old.clone(), new: least.new.clone() };
    let worst = BySide { old: least.old, new: most.new };
    let is_above = |check: &Check| check.standing == Standing::Above;
    let [best, worst] = [best, worst].map(|values| check(Delta::of_means(&values), &values));
    Ok(match (best, worst) {
        (Ok(best), _) if is_above(&best) => Ok(best),
        (_, Ok(worst)) if !is_above(&worst) => Ok(worst),
        _ => Err(Gap::OnlyBounds(guarded.name.clone())),
    })
}

/// Holds `cost`, whose value in each run is in `values`, to `limit`.
fn check(
    limit: &Limit,
    diff: &Diff<'_>,
    event: usize,
    cost: Judged,
    values: &Series,
) -> Result<Check, Gap> {
    let Some((old, new)) = cost.delta.old.zip(cost.delta.new) else {
        return Err(Gap::NoValue(diff.events()[event].name.clone()));
    };
    let seems_above = limit.is_exceeded(old, new);
    let is_above = cost.interval.map_or(seems_above, |interval| {
        // A percentage is of the median, which no outlier moves.
        let old = median(&values.old);
        limit.is_exceeded(Value::Ratio(old), Value::Ratio(old + interval.low))
    });
    let standing = match (is_above, seems_above) {
        (true, _) => Standing::Above,
        (false, true) => Standing::WithinNoise,
        (false, false) => Standing::Within,
    };
    Ok(Check { function: None, event, limit: limit.clone(), cost, standing })
}

/// The index in the diff of the event that a rule limits, if every run has it.
fn measured_event(
    event: Option<&str>,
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
    let name = match event {
        Some(name) => name,
        None if comparison.is_event_chosen() => &diff.events()[comparison.event()].name,
        None => &baseline.events()[default_event(baseline)].name,
    };
    diff.events().index_of(name).map(Ok).or_else(|unknown| {
        let has_it = |side| profiles(side).map(|it| it.events().index_of(name).is_ok());
        if !SIDES.into_iter().flat_map(has_it).any(|has| has) {
            return Err(unknown);
        }
        let side = if has_it(Side::New).all(|has| has) { Side::Old } else { Side::New };
        Ok(Err(Gap::EventMissing(side, name.to_owned())))
    })
}
