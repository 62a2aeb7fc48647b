//! Chooses the events to show, and the rows that are worth showing.

use std::cmp::Ordering;

use callgrind_fmt::{Entry, EventError, Profile};

use crate::{Metric, Notation};

/// The events that measure waiting. Each of the first three is worth a mention in a report.
const WAITING: [&str; 5] = ["off_cpu", "lock_wait", "parked", "preempted", "wall"];
const LONGEST_WAIT: &str = "longest_wait";

/// How rows are ranked, and the events that are shown for each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ranking<'a> {
    /// The event that rows are ranked by.
    pub rank: Metric<'a>,
    /// The events that get columns.
    pub shown: Vec<Metric<'a>>,
    /// The longest single wait, which gets a column beside the inclusive cost of waiting.
    pub longest_wait: Option<Metric<'a>>,
    /// Whether inclusive cost counts before self cost.
    pub is_inclusive: bool,
    profile: &'a Profile,
}

impl<'a> Ranking<'a> {
    /// Ranks by the event `sort`, or else by the first of `show`, or else by the default event.
    ///
    /// `show` names the events to show, or is the one word `all`. If it is empty, they are the
    /// ranking event and those that are not plain sums.
    pub fn new(
        profile: &'a Profile,
        sort: Option<&str>,
        show: &[String],
        notation: Notation,
    ) -> Result<Self, EventError> {
        let named = |name: &String| Metric::named(profile, Some(name));
        let is_all = matches!(show, [all] if all == "all" && named(all).is_err());
        let chosen: Vec<_> =
            if is_all { Vec::new() } else { show.iter().map(named).collect::<Result<_, _>>()? };
        let rank = match (sort, chosen.first()) {
            (None, Some(first)) => *first,
            _ => Metric::named(profile, sort)?,
        };
        let is_shown = |metric: &Metric<'_>| match metric.event().name.as_str() {
            _ if is_all || metric.index == rank.index => true,
            LONGEST_WAIT => false,
            _ => !metric.is_sum() || !metric.event().is_recorded(),
        };
        let shown = if chosen.is_empty() {
            Metric::all(profile).filter(is_shown).collect()
        } else {
            chosen
        };
        let is_about_waiting = show.is_empty() && WAITING.contains(&rank.event().name.as_str());
        let longest_wait = Metric::named(profile, Some(LONGEST_WAIT)).ok();
        Ok(Self {
            longest_wait: longest_wait
                .filter(|_| is_about_waiting)
                .map(|metric| metric.with_notation(notation)),
            rank: rank.with_notation(notation),
            shown: shown.into_iter().map(|metric| metric.with_notation(notation)).collect(),
            is_inclusive: false,
            profile,
        })
    }

    /// How many events, from the first on, it takes to show these. A formula may use any.
    pub fn events_needed(&self) -> usize {
        let needed = |metric: &Metric<'_>| {
            if metric.event().is_recorded() { metric.index + 1 } else { usize::MAX }
        };
        self.shown.iter().chain(&self.longest_wait).map(needed).fold(needed(&self.rank), usize::max)
    }

    /// The profile's events of waiting that have some cost, unless rows are ranked by waiting.
    pub fn unseen_waiting(&self) -> Vec<Metric<'a>> {
        let ranking_event = self.rank.event().name.as_str();
        if WAITING.contains(&ranking_event) || ranking_event == LONGEST_WAIT {
            return Vec::new();
        }
        // A thread that only lost its CPU to another was not waiting for anything.
        let total = |index| self.profile.totals().get(index).unwrap_or(0);
        let preempted = self.profile.events().index_of("preempted").map_or(0, total);
        let is_waiting = |metric: &Metric<'_>| {
            WAITING[..3].contains(&metric.event().name.as_str())
                && total(metric.index) > preempted.saturating_add(preempted / 4)
        };
        Metric::all(self.profile).filter(is_waiting).collect()
    }

    /// Whether a row has anything to show.
    pub fn has_cost(&self, row: &[Option<i64>]) -> bool {
        let has_value = |metric: &Metric<'_>| {
            metric.value(row).is_some_and(|value| !metric.is_sum() || value.as_f64() != 0.0)
        };
        self.shown.iter().chain([&self.rank]).any(has_value)
    }

    /// Whether a row has a cost of at least `percent` of `whole`. Only sums have percentages.
    pub fn reaches(&self, row: &[Option<i64>], whole: &[Option<i64>], percent: f64) -> bool {
        let size = |row| self.rank.value(row).map_or(0.0, |value| value.as_f64().abs());
        self.has_cost(row) && (!self.rank.is_sum() || size(row) * 100.0 >= size(whole) * percent)
    }

    /// Orders two pairs of a self cost and an inclusive cost.
    pub fn compare(&self, a: [&[Option<i64>]; 2], b: [&[Option<i64>]; 2]) -> Ordering {
        let (first, second) = if self.is_inclusive { (1, 0) } else { (0, 1) };
        let by = |index: usize| self.rank.compare(a[index], b[index]);
        by(first).then_with(|| by(second))
    }

    /// The first `limit` of `entries`, or all of them for 0.
    pub fn first<'s>(&self, mut entries: Vec<&'s Entry>, limit: usize) -> Vec<&'s Entry> {
        let order = |a: &&Entry, b: &&Entry| {
            let by_cost = self.compare([&a.self_cost, &a.inclusive], [&b.self_cost, &b.inclusive]);
            by_cost.then_with(|| (&a.name, &a.functions).cmp(&(&b.name, &b.functions)))
        };
        if (1..entries.len()).contains(&limit) {
            entries.select_nth_unstable_by(limit, order);
            entries.truncate(limit);
        }
        entries.sort_unstable_by(order);
        entries
    }
}
