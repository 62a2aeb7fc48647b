//! Chooses among stacks by their functions, their labels and their time.

mod frames;
mod labels;
mod time;

use std::collections::BTreeSet;
use std::fmt;

use callgrind_fmt::stack_table::{Labels, Task};
use callgrind_fmt::{Caveat, Overflow};
pub use inlinegrind_text::Wildcard;
pub use inlinegrind_text::time::TimeSpans;

pub use self::frames::FunctionPattern;
pub use self::labels::{LabelPattern, LabelPatternError};
pub use self::time::Slices;
use crate::stacks::Stacks;

/// The most names that an error lists.
const MAX_LISTED: usize = 8;

/// Starts the description that gives the length of a run whose last samples were dropped.
const RUN_LENGTH: &str = "Nanoseconds in the run: ";

/// What to keep of some stacks. A row must pass every test that is not empty.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// A stack must hold a function that matches each of these.
    pub focus: Vec<FunctionPattern>,
    /// A stack must hold no function that matches any of these.
    pub ignore: Vec<FunctionPattern>,
    /// Functions that match any of these are charged to their callers.
    pub fold: Vec<FunctionPattern>,
    /// Functions that match none of these are charged to their callers.
    pub only: Vec<FunctionPattern>,
    /// The names of threads. A row without a thread goes by the name of its process.
    pub thread_names: Vec<Wildcard>,
    /// The ids of threads.
    pub tids: Vec<i64>,
    /// The ids of processes.
    pub pids: Vec<i64>,
    /// For each key among these, a row must have one of the values.
    pub labels: Vec<LabelPattern>,
    /// Spans of the run.
    pub time: Option<TimeSpans>,
    /// Spans from the start take slices of at least this width, so that they are the same in runs
    /// of different lengths.
    pub slice_width: Option<u64>,
}

/// Why a selection cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SelectError {
    /// The selection asks about something that no row has.
    #[error("the profile does not record {0}")]
    NotRecorded(&'static str),
    /// No row has a label with this key.
    #[error("the profile has no label `{key}`; {}", listing("its labels are", known))]
    NoSuchLabel {
        /// The key that was asked for.
        key: String,
        /// The keys that there are.
        known: BTreeSet<String>,
    },
    /// A sum is too large.
    #[error(transparent)]
    Overflow(#[from] Overflow),
}

/// What a selection did that its user may not expect.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Remark {
    /// Time is kept in slices, and these stand for the spans.
    #[error("took {0}")]
    Slices(Slices),
    /// Some samples have no time, so no span holds them.
    #[error("left out {0} samples that have no time")]
    Untimed(u64),
    /// No row has the threads, processes or labels that were asked for. The rows have these.
    #[error("no sample is in such a thread or process, or has such labels; {}", listing("the profile has", .0))]
    NoSuchRow(BTreeSet<String>),
    /// The figures are now estimates, as this caveat says.
    #[error("{0}")]
    Estimated(Caveat),
    /// No stack has the functions that were asked for, within the spans of time.
    #[error("the selection leaves no stack")]
    NothingLeft,
}

impl Selection {
    /// Whether this would keep everything as it is.
    pub fn is_empty(&self) -> bool {
        let patterns = [&self.focus, &self.ignore, &self.fold, &self.only];
        patterns.iter().all(|patterns| patterns.is_empty())
            && !self.has_label_tests()
            && self.time.is_none()
    }

    /// What a profile is to say of itself afterwards. Folding alone leaves no cost out.
    pub fn caveat(&self) -> Option<Caveat> {
        let tests_functions = !self.focus.is_empty() || !self.ignore.is_empty();
        let leaves_out = tests_functions || self.has_label_tests() || self.time.is_some();
        leaves_out.then(|| Caveat::Selection(self.to_string()))
    }

    fn has_label_tests(&self) -> bool {
        !(self.thread_names.is_empty()
            && self.tids.is_empty()
            && self.pids.is_empty()
            && self.labels.is_empty())
    }

    fn takes(&self, labels: &Labels) -> bool {
        let has_id = |ids: &[i64], task: &Option<Task>| {
            ids.is_empty() || id_of(task).is_some_and(|id| ids.contains(&id))
        };
        let has_name = |name| self.thread_names.iter().any(|pattern| pattern.matches(name));
        let has_value = |key: &str| {
            let mut patterns = self.labels.iter().filter(|pattern| pattern.key == key);
            patterns.any(|pattern| labels.values(key).any(|value| pattern.value.matches(value)))
        };
        has_id(&self.pids, &labels.process)
            && has_id(&self.tids, &labels.thread)
            && (self.thread_names.is_empty() || name_of(labels).is_some_and(has_name))
            && self.labels.iter().all(|pattern| has_value(&pattern.key))
    }

    /// Fails if a test asks about something that none of `sets` has, since an empty result would
    /// then read as "nothing ran there".
    fn check(&self, sets: &[&Labels]) -> Result<(), SelectError> {
        let lacks = |is_asked: bool, has: &dyn Fn(&Labels) -> bool| {
            is_asked && !sets.iter().any(|labels| has(labels))
        };
        if lacks(!self.pids.is_empty(), &|labels| id_of(&labels.process).is_some()) {
            return Err(SelectError::NotRecorded("process ids"));
        }
        if lacks(!self.tids.is_empty(), &|labels| id_of(&labels.thread).is_some()) {
            return Err(SelectError::NotRecorded("thread ids"));
        }
        if lacks(!self.thread_names.is_empty(), &|labels| name_of(labels).is_some()) {
            return Err(SelectError::NotRecorded("the names of threads"));
        }
        let pairs = sets.iter().flat_map(|labels| &labels.pairs);
        let known: BTreeSet<String> = pairs.map(|(key, _)| key.clone()).collect();
        match self.labels.iter().find(|pattern| !known.contains(&pattern.key)) {
            Some(pattern) => Err(SelectError::NoSuchLabel { key: pattern.key.clone(), known }),
            None => Ok(()),
        }
    }

    /// What `sets` have in the places that this selection tests, for a user who guessed wrong.
    fn alternatives(&self, sets: &[&Labels]) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for labels in sets {
            if !self.pids.is_empty() {
                found.extend(labels.process.as_ref().map(Task::to_string));
            }
            if !self.tids.is_empty() {
                found.extend(labels.thread.as_ref().map(Task::to_string));
            }
            if !self.thread_names.is_empty() {
                found.extend(name_of(labels).map(str::to_owned));
            }
            for LabelPattern { key, .. } in &self.labels {
                found.extend(labels.values(key).map(|value| format!("{key}={value}")));
            }
        }
        found
    }
}

impl fmt::Display for Selection {
    /// Shows the tests as they are typed, such as `--focus parse --time 2s,`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn typed(name: &str, values: &[impl fmt::Display]) -> Vec<String> {
            values.iter().map(|value| format!("--{name} {value}")).collect()
        }
        let tests = [
            typed("focus", &self.focus),
            typed("ignore", &self.ignore),
            typed("fold", &self.fold),
            typed("only", &self.only),
            typed("label", &self.labels),
            typed("comm", &self.thread_names),
            typed("tid", &self.tids),
            typed("pid", &self.pids),
            typed("time", self.time.as_slice()),
        ];
        f.write_str(&tests.concat().join(" "))
    }
}

impl Stacks {
    /// Keeps what `selection` asks for. Functions are folded last, so that the other tests see them.
    pub fn select(&mut self, selection: &Selection) -> Result<Vec<Remark>, SelectError> {
        if self.rows().len() == 0 {
            return Ok(Vec::new());
        }
        let length = self.run_length();
        let estimate = self.estimate_after(selection);
        let mut remarks = self.apply_tests(selection)?;
        remarks.extend(estimate.clone().map(Remark::Estimated));
        self.caveats.extend(selection.caveat().into_iter().chain(estimate));
        // A percentage of the run must mean the same afterwards.
        if let Some(length) = length.filter(|_| self.run_length() < length) {
            self.describe(RUN_LENGTH, &length.to_string());
        }
        Ok(remarks)
    }

    /// What becomes an estimate if `selection` goes by stacks that were shared out. Valgrind counts
    /// the cost below each single function, but not how much of that is below another one too.
    fn estimate_after(&self, selection: &Selection) -> Option<Caveat> {
        let patterns = Vec::from_iter(selection.focus.iter().chain(&selection.ignore));
        if patterns.is_empty() {
            return None;
        }
        let is_shared = Vec::from_iter(self.table.label_sets().iter().map(Labels::is_shared));
        if !self.rows().any(|row| is_shared[row.labels_id.index()]) {
            return None;
        }
        let is_one_function = matches!(patterns[..], [only] if self.count_matching(only) <= 1);
        let is_total_exact = is_one_function && !self.caveats.iter().any(Caveat::estimates_parts);
        Some(if is_total_exact { Caveat::EstimatedParts } else { Caveat::EstimatedTotal })
    }

    fn apply_tests(&mut self, selection: &Selection) -> Result<Vec<Remark>, SelectError> {
        let mut remarks = Vec::new();
        if selection.time.as_ref().is_some_and(|spans| !spans.are_parts()) {
            self.widen_slices(selection.slice_width.unwrap_or(1))?;
        }
        // Time goes first, since a share of the run is a share of all threads' time.
        let slices = selection.time.as_ref().map(|spans| self.slices_in(spans)).transpose()?;
        if selection.has_label_tests() {
            remarks.extend(self.select_labels(selection)?);
            if !remarks.is_empty() {
                return Ok(remarks);
            }
        }
        if let Some(slices) = slices {
            let untimed = self.rows().filter(|row| row.slice.is_none());
            let untimed = untimed.fold(0, |sum: u64, row| sum.saturating_add(row.samples));
            self.table.retain_rows(|row| row.slice.is_some_and(|it| slices.contains(it)));
            remarks.push(Remark::Slices(slices));
            remarks.extend((untimed > 0).then_some(Remark::Untimed(untimed)));
        }
        for pattern in &selection.focus {
            self.retain_matching(pattern, true);
        }
        for pattern in &selection.ignore {
            self.retain_matching(pattern, false);
        }
        if !selection.fold.is_empty() {
            self.fold_matching(&selection.fold, true)?;
        }
        if !selection.only.is_empty() {
            self.fold_matching(&selection.only, false)?;
        }
        remarks.extend((self.rows().len() == 0).then_some(Remark::NothingLeft));
        Ok(remarks)
    }

    /// The time at which the run's last slice ends, even if its samples have been left out.
    fn run_length(&self) -> Option<u64> {
        let last = self.rows().filter_map(|row| row.slice).max()?;
        let end = (u64::from(last) + 1).saturating_mul(self.table.next_slice_width());
        self.described(RUN_LENGTH).filter_map(|saved| saved.parse().ok()).chain([end]).max()
    }

    fn slices_in(&self, spans: &TimeSpans) -> Result<Slices, SelectError> {
        let untimed = SelectError::NotRecorded("when its samples were taken");
        let width = self.table.next_slice_width();
        Ok(Slices::of(spans, width, self.run_length().ok_or(untimed)?.div_ceil(width)))
    }

    fn select_labels(&mut self, selection: &Selection) -> Result<Option<Remark>, SelectError> {
        let used: BTreeSet<usize> = self.rows().map(|row| row.labels_id.index()).collect();
        let sets: Vec<&Labels> =
            used.into_iter().map(|index| &self.table.label_sets()[index]).collect();
        selection.check(&sets)?;
        let takes_none = !sets.iter().any(|labels| selection.takes(labels));
        let remark = takes_none.then(|| Remark::NoSuchRow(selection.alternatives(&sets)));

        let is_taken: Vec<bool> =
            self.table.label_sets().iter().map(|labels| selection.takes(labels)).collect();
        self.table.retain_rows(|row| is_taken[row.labels.index()]);
        Ok(remark)
    }
}

fn id_of(task: &Option<Task>) -> Option<i64> {
    task.as_ref()?.id
}

/// The name of the thread or, where there is none, of the process.
fn name_of(labels: &Labels) -> Option<&str> {
    let tasks = [&labels.thread, &labels.process].into_iter().flatten();
    tasks.map(|task| task.name.as_str()).find(|name| !name.is_empty())
}

/// Returns the first few `names` after `introduction`.
fn listing(introduction: &str, names: &BTreeSet<String>) -> String {
    let listed: Vec<&str> = names.iter().take(MAX_LISTED).map(String::as_str).collect();
    match names.len() - listed.len() {
        _ if listed.is_empty() => "it has none".to_owned(),
        0 => format!("{introduction} {}", listed.join(", ")),
        more => format!("{introduction} {} and {more} more", listed.join(", ")),
    }
}
