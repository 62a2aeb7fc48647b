//! The events of a converted recording, and which of them each sample adds to.
//!
//! They come in this order: perf's own, `Samples`, those made from sample fields, and those of
//! waits. The halves of an event on a hybrid processor are preceded by their sum.

use callgrind_fmt::{Aggregate, Event, EventError, Events, Overflow, Unit};
use perf_ingest::{EventKind, Recording};
use rustc_hash::{FxHashMap, FxHashSet};
use stacks::Stacks;

use super::formulas::{Formulas, SAMPLES};

const OFF_CPU: &str = "off_cpu";
const PREEMPTED: &str = "preempted";
const LONGEST_WAIT: &str = "longest_wait";
const WALL: &str = "wall";

/// How the PMUs of the kinds of core begin, on Intel's hybrid processors and on Arm's.
const CORE_PMU_PREFIXES: [&str; 3] = ["cpu_", "armv", "apple_"];

/// The columns that the period of one of perf's events goes to.
#[derive(Clone, Copy)]
struct Targets {
    own: usize,
    /// The sum over all kinds of core.
    sum: Option<usize>,
    wall: Option<usize>,
}

#[derive(Clone, Copy)]
struct WaitColumns {
    off_cpu: usize,
    preempted: usize,
    longest: usize,
    wall: Option<usize>,
}

/// What the waits of one row add up to, in nanoseconds.
#[derive(Clone, Copy, Default)]
pub(super) struct WaitSums {
    pub(super) off_cpu: i64,
    pub(super) preempted: i64,
    pub(super) longest: Option<i64>,
}

impl WaitSums {
    pub(super) fn add(&mut self, other: Self) -> Result<(), Overflow> {
        self.off_cpu = self.off_cpu.checked_add(other.off_cpu).ok_or(Overflow)?;
        self.preempted = self.preempted.checked_add(other.preempted).ok_or(Overflow)?;
        self.longest = self.longest.max(other.longest);
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Columns {
    events: Vec<Event>,
    ratios: Vec<Event>,
    names: FxHashSet<String>,
    /// By perf's event. One that has no column has no samples either.
    targets: Vec<Option<Targets>>,
    samples: usize,
    /// For each shown formula, its index among the computed values and its column.
    computed: Vec<(usize, usize)>,
    waits: Option<WaitColumns>,
    has_several_sources: bool,
}

impl Columns {
    /// `is_sampled` says for each of the recording's events whether it has samples.
    pub(super) fn new(recording: &Recording, formulas: &Formulas, is_sampled: &[bool]) -> Self {
        let mut columns = Self { ratios: formulas.ratios().to_vec(), ..Self::default() };
        columns.names.insert(SAMPLES.to_owned());
        // A recording of all tracepoints has more events than a profile can, but few of them fire.
        let is_crowded = recording.events.len() > Events::MAX / 2;
        let kept = (0..recording.events.len()).filter(|&index| {
            is_sampled[index] || !is_crowded && recording.events[index].kind != EventKind::Dummy
        });
        let kept: Vec<usize> = kept.collect();
        columns.add_recorded(recording, &kept);
        columns.samples = columns.push(Event::new(SAMPLES));
        for (index, event) in formulas.shown(&columns.events) {
            let column = columns.push(event);
            columns.computed.push((index, column));
        }
        if recording.has_waits {
            let is_clock = |&index: &usize| recording.events[index].kind == EventKind::Clock;
            columns.add_waits(kept.iter().copied().find(is_clock));
        }
        columns.has_several_sources = kept.len() + usize::from(recording.has_waits) > 1;
        columns
    }

    /// Fails if a recording that has only been read as far as its events will have no column `name`.
    pub(super) fn expect(
        name: &str,
        recording: &Recording,
        formulas: &Formulas,
    ) -> Result<(), EventError> {
        let is_sampled: Vec<bool> =
            recording.events.iter().map(|event| event.kind != EventKind::Dummy).collect();
        // Whether there are waits shows only later, and so does which events a crowded one keeps.
        let may_be_wait = [OFF_CPU, PREEMPTED, LONGEST_WAIT, WALL].contains(&name);
        match Events::new(Self::new(recording, formulas, &is_sampled).events) {
            Ok(events) if !may_be_wait => events.index_of(name).map(drop),
            _ => Ok(()),
        }
    }

    fn add_recorded(&mut self, recording: &Recording, kept: &[usize]) {
        let mut pmus = FxHashMap::<String, FxHashSet<&str>>::default();
        for (pmu, whole) in
            kept.iter().filter_map(|&index| split_hybrid(&recording.events[index].name))
        {
            pmus.entry(whole).or_default().insert(pmu);
        }
        let mut sums = FxHashMap::default();
        self.targets = vec![None; recording.events.len()];
        for &index in kept {
            let name = &recording.events[index].name;
            let whole = split_hybrid(name).map(|(_, whole)| whole).filter(|it| pmus[it].len() > 1);
            let sum = whole.map(|whole| {
                *sums.entry(whole).or_insert_with_key(|it| self.push_unique(Event::legalized(it)))
            });
            let own = self.push_unique(column_of(&recording.events[index]));
            self.targets[index] = Some(Targets { own, sum, wall: None });
        }
    }

    /// `clock` is the event that measures time on the CPU, without which there is no wall time.
    fn add_waits(&mut self, clock: Option<usize>) {
        let mut longest = Event::new(LONGEST_WAIT);
        longest.aggregate = Aggregate::Max;
        let waits = WaitColumns {
            off_cpu: self.push_unique(Event::new(OFF_CPU)),
            preempted: self.push_unique(Event::new(PREEMPTED)),
            longest: self.push_unique(longest),
            wall: clock.map(|_| self.push_unique(Event::new(WALL))),
        };
        if let Some(Some(targets)) = clock.map(|clock| &mut self.targets[clock]) {
            targets.wall = waits.wall;
        }
        self.waits = Some(waits);
    }

    /// Adds an event, with a number after its name if that is taken.
    fn push_unique(&mut self, mut event: Event) -> usize {
        let name = event.name.clone();
        let mut number = 1;
        while self.names.contains(&event.name) {
            number += 1;
            event.name = format!("{name}_{number}");
            event.long_name.get_or_insert_with(|| name.clone());
        }
        self.push(event)
    }

    fn push(&mut self, event: Event) -> usize {
        self.names.insert(event.name.clone());
        self.events.push(event);
        self.events.len() - 1
    }

    /// Stacks with these events and nothing in them.
    pub(super) fn empty_stacks(&self) -> Result<Stacks, EventError> {
        Events::new(self.events.iter().chain(&self.ratios).cloned())?;
        let mut stacks = Stacks::new(self.events.clone());
        stacks.derived = self.ratios.clone();
        Ok(stacks)
    }

    /// The name that keeps the rows of perf's `event`, or with `None` those of waits, apart from
    /// the others. It is `None` if there are no others.
    pub(super) fn source_name(&self, event: Option<usize>) -> Option<&str> {
        let column = match event {
            Some(event) => self.targets[event]?.own,
            None => self.waits?.off_cpu,
        };
        self.has_several_sources.then_some(&self.events[column].name)
    }

    /// Sets `values` to those of a row of samples of perf's `event`.
    pub(super) fn of_samples(
        &self,
        event: usize,
        samples: i64,
        period: i64,
        computed: &[Option<i64>],
        values: &mut [Option<i64>],
    ) {
        values.fill(None);
        if let Some(Targets { own, sum, wall }) = self.targets[event] {
            for column in [Some(own), sum, wall].into_iter().flatten() {
                values[column] = Some(period);
            }
        }
        values[self.samples] = Some(samples);
        for &(index, column) in &self.computed {
            values[column] = computed[index];
        }
    }

    /// Sets `values` to those of a row of waits.
    pub(super) fn of_waits(&self, sums: WaitSums, values: &mut [Option<i64>]) {
        values.fill(None);
        let Some(columns) = self.waits else { return };
        values[columns.off_cpu] = Some(sums.off_cpu);
        values[columns.preempted] = Some(sums.preempted);
        values[columns.longest] = sums.longest;
        if let Some(wall) = columns.wall {
            values[wall] = Some(sums.off_cpu);
        }
    }
}

/// The column for one of perf's events. Readers know the unit of a clock only by its usual names.
fn column_of(recorded: &perf_ingest::Event) -> Event {
    let mut event = Event::legalized(&recorded.name);
    if recorded.kind == EventKind::Clock && event.unit() != Unit::Nanoseconds(1) {
        event.long_name = Some(format!("{} (nanoseconds)", recorded.name));
    }
    event
}

/// Splits `cpu_core/cycles/P` into its PMU and `cycles:P`, the name that the event has on a
/// processor with one kind of core.
fn split_hybrid(event: &str) -> Option<(&str, String)> {
    let (pmu, rest) = event.split_once('/')?;
    let (name, modifiers) = rest.rsplit_once('/')?;
    let whole = match modifiers.trim_start_matches(':') {
        "" => name.to_owned(),
        modifiers => format!("{name}:{modifiers}"),
    };
    CORE_PMU_PREFIXES.iter().any(|prefix| pmu.starts_with(prefix)).then_some((pmu, whole))
}
