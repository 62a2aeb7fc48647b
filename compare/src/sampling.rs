//! Works out how much cost one sample stands for, which decides how noisy a cost is.

use callgrind_fmt::stack_table::StackTable;
use callgrind_fmt::{Aggregate, CallCounts, Diff, Event, Profile, RoutineId, Run, Symbols};
use views::is_interrupt_entry;

use crate::delta::{BySide, SIDES};
use crate::noise::Series;

/// How the values of one event were measured.
#[derive(Clone, Debug)]
pub(crate) enum Sampling {
    /// They are exact counts.
    None,
    /// They are made of samples. For each run, this has the mean cost of one.
    Periods(Series),
    /// They are made of samples, but some profile does not say of how many.
    Uncounted,
}

impl Sampling {
    pub(crate) fn of(diff: &Diff<'_>, event: usize) -> Self {
        if is_exact(diff, event) {
            return Self::None;
        }
        let of_side = |side| {
            diff.runs(side).iter().map(|run| period(run.profile(), run.event(event))).collect()
        };
        let [Some(old), Some(new)]: [Option<Vec<f64>>; 2] = SIDES.map(of_side) else {
            return Self::Uncounted;
        };
        let mut periods = BySide { old, new };
        // A run without samples of the event would have had the others' period.
        let largest = periods.old.iter().chain(&periods.new).copied().fold(1.0, f64::max);
        for period in periods.old.iter_mut().chain(&mut periods.new).filter(|it| **it <= 0.0) {
            *period = largest;
        }
        Self::Periods(periods)
    }

    pub(crate) fn periods(&self) -> Option<&Series> {
        match self {
            Self::Periods(periods) => Some(periods),
            _ => None,
        }
    }
}

/// Whether the values of `event` were counted, and not sampled.
pub(crate) fn is_exact(diff: &Diff<'_>, event: usize) -> bool {
    counts_calls(diff) || diff.events()[event].describes_code()
}

/// Whether all profiles count real calls. Those that do not are made of samples.
pub(crate) fn counts_calls(diff: &Diff<'_>) -> bool {
    let mut runs = SIDES.iter().flat_map(|&side| diff.runs(side));
    runs.all(|run| run.profile().call_counts() == CallCounts::Calls)
}

/// The mean cost of a sample of `event`, or 0 if it has none.
fn period(profile: &Profile, event: usize) -> Option<f64> {
    let total = |event| profile.totals().get(event).unwrap_or(0) as f64;
    let counter = profile.events().iter().position(Event::counts_samples);
    if counter == Some(event) {
        return Some(1.0);
    }
    let samples = if profile.has_stacks() {
        let rows = || tables(profile).flat_map(StackTable::rows);
        // A format that keeps sums alone, as a heap profile does, gives one "sample" for each stack.
        if counter.is_none() && rows().all(|(row, _)| row.samples == 1 && row.slice.is_none()) {
            return None;
        }
        let of_event = rows().filter(|(_, values)| values.get(event).unwrap_or(0) != 0);
        of_event.map(|(row, _)| row.samples as f64).sum()
    } else {
        // A graph counts the samples of all events together, so each gets an equal part.
        let is_sampled = |&(index, event): &(usize, &Event)| {
            event.is_recorded() && event.aggregate == Aggregate::Sum && total(index) != 0.0
        };
        let events = profile.events().iter().enumerate().filter(is_sampled).count();
        match counter {
            Some(counter) => total(counter) / events.saturating_sub(1).max(1) as f64,
            None => samples_under_root(profile)? / events.max(1) as f64,
        }
    };
    Some(total(event) / f64::max(samples, 1.0))
}

/// The number of samples according to the calls from the root, if the profile has such calls.
fn samples_under_root(profile: &Profile) -> Option<f64> {
    let is_root = |function| {
        profile.symbols().routine_of(function).name.as_bytes() == stacks::graph::ROOT.as_bytes()
    };
    let calls = profile.parts().iter().flat_map(|part| part.calls());
    let counts = calls.filter(|(call, _)| is_root(call.site.function)).map(|it| it.0.count as f64);
    counts.reduce(|a, b| a + b).filter(|_| profile.call_counts() == CallCounts::Samples)
}

fn tables(profile: &Profile) -> impl Iterator<Item = &StackTable> {
    profile.parts().iter().filter_map(|part| part.stacks())
}

/// How noisy the samples of one function are for their cost.
///
/// The samples of a clock all weigh the same, but those of allocations differ by orders of
/// magnitude, and a cost that is made of a few heavy samples is less certain than the mean period
/// suggests. Interrupts are the extreme case: they bring work that other processes left, in bursts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Overdispersion {
    /// The variance that the weights of the function's own samples give.
    variance: f64,
    /// The variance that samples of the mean period would give.
    nominal_variance: f64,
    /// The cost within interrupts, all of which counts as one sample.
    burst: f64,
}

impl Overdispersion {
    /// By row, the overdispersion of self cost or, if `is_inclusive`, of inclusive cost.
    pub(crate) fn of_rows(
        diff: &Diff<'_>,
        event: usize,
        periods: &Series,
        is_inclusive: bool,
    ) -> Vec<Self> {
        let mut rows = vec![Self::default(); diff.functions().len()];

        for side in SIDES {
            for (run, &period) in diff.runs(side).iter().zip(&periods[side]) {
                add_run(&mut rows, run, run.event(event), period, is_inclusive);
            }
        }
        // Several runs show by their spread how much interrupts vary.
        if SIDES.iter().any(|&side| diff.runs(side).len() > 1) {
            rows.iter_mut().for_each(|row| row.burst = 0.0);
        }
        rows
    }

    fn add(&mut self, other: Self) {
        self.variance += other.variance;
        self.nominal_variance += other.nominal_variance;
        self.burst += other.burst;
    }

    /// What to multiply the variance of counting by. Without stacks it is 1.
    pub(crate) fn factor(self) -> f64 {
        let variance = self.variance + self.burst.powi(2);
        if self.nominal_variance > 0.0 { variance / self.nominal_variance } else { 1.0 }
    }
}

/// Adds each stack of a run to its innermost function or, if `is_inclusive`, to all of them.
fn add_run(
    rows: &mut [Overdispersion],
    run: &Run<'_>,
    event: usize,
    period: f64,
    is_inclusive: bool,
) {
    let symbols = run.profile().symbols();
    let row_of_routine = run.rows_of_routines();
    let is_count = run.profile().events()[event].counts_samples();
    for table in tables(run.profile()) {
        let is_in_interrupt = within_interrupts(table, symbols);
        let mut stacks = vec![Overdispersion::default(); table.tree().stack_count()];
        for (row, values) in table.rows() {
            let cost = values.get(event).unwrap_or(0).unsigned_abs() as f64;
            let stack = &mut stacks[row.stack.index()];
            let weight = if is_count { period } else { cost / row.samples.max(1) as f64 };
            stack.variance += cost * weight;
            stack.nominal_variance += cost * period;
            if is_in_interrupt[row.stack.index()] {
                stack.burst += cost;
            }
        }
        // Recursion adds a stack to its function twice, which does little harm to a ratio.
        for (stack, parent, frame) in table.tree().stacks().rev() {
            let own = stacks[stack.index()];
            let chain = symbols.inline_chain(table.frame(frame).routine);
            for routine in chain.take(if is_inclusive { usize::MAX } else { 1 }) {
                rows[row_of_routine[routine.index()]].add(own);
            }
            if is_inclusive {
                stacks[parent.index()].add(own);
            }
        }
    }
}

/// Returns by stack whether it passes through the kernel's handling of an interrupt.
fn within_interrupts(table: &StackTable, symbols: &Symbols) -> Vec<bool> {
    let is_entry = |routine: RoutineId| is_interrupt_entry(&symbols[routine].name);
    table.tree().scan(false, |is_within, frame| is_within || is_entry(table.frame(frame).routine))
}
