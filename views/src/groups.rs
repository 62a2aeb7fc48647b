//! Costs by thread, by process, or by the value of a label.

use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::stack_table::{Labels, Task};
use callgrind_fmt::{Name, Overflow, Part, Profile};

use crate::Metric;

/// The label by which samples are grouped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupBy {
    /// The thread.
    Thread,
    /// The process.
    Process,
    /// The value under this key. A sample with several values counts towards each.
    Label(String),
}

/// The samples that share a thread, a process or the value of a label.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// The name of the thread or process, or the value. It is `???` if that is not known.
    pub name: Name,
    /// The id of the thread or process.
    pub id: Option<i64>,
    /// The process that a thread belongs to.
    pub process: Option<Task>,
    /// The cost, by event. Self and inclusive cost are the same.
    pub cost: Vec<Option<i64>>,
}

/// Why a profile cannot be grouped in this way.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GroupError {
    /// The profile is a graph alone, and its parts do not say.
    #[error("the profile has no stacks, which is where threads, processes and labels are kept")]
    NoStacks,
    /// No sample has the thread or the process that was asked for.
    #[error("the profile does not say which {0} its samples are of")]
    NoTasks(&'static str),
    /// No sample has the key.
    #[error("no sample has the label `{key}`; {}", list_keys(.known))]
    NoLabel {
        /// What was asked for.
        key: String,
        /// The keys that some sample has.
        known: Vec<String>,
    },
    /// A sum is too large.
    #[error(transparent)]
    Overflow(#[from] Overflow),
}

fn list_keys(keys: &[String]) -> String {
    match keys {
        [] => "the profile has no labels".to_owned(),
        _ => format!("the labels are {}", keys.join(", ")),
    }
}

/// A group's own name and id, and the process of a thread. Samples that lack the label have neither.
type Key = (Option<Task>, Option<Task>);

impl GroupBy {
    /// The groups of `profile`, costliest first.
    ///
    /// Without stacks, threads and processes come from the headers of the parts, as Valgrind
    /// writes them.
    pub fn groups(&self, profile: &Profile, rank: Metric<'_>) -> Result<Vec<Group>, GroupError> {
        let events = profile.events();
        let mut costs = BTreeMap::<Key, Vec<Option<i64>>>::new();
        for part in profile.parts() {
            for (labels, cost) in costs_by_labels(profile, part)? {
                for key in self.keys(&labels) {
                    let sum = costs.entry(key).or_insert_with(|| events.empty_row());
                    events.combine(sum, cost.iter().copied())?;
                }
            }
        }
        let is_empty = costs.is_empty() && profile.has_stacks();
        if costs.keys().all(|(task, _)| task.is_none()) && !is_empty {
            return Err(self.why_none(profile));
        }
        let groups = costs.into_iter().map(|((task, process), cost)| {
            let Task { id, name } = task.unwrap_or_default();
            Group { name: name.into(), id, process, cost }
        });
        let mut groups: Vec<Group> = groups.collect();
        groups.sort_by(|a, b| rank.compare(&a.cost, &b.cost));
        Ok(groups)
    }

    fn keys(&self, labels: &Labels) -> Vec<Key> {
        match self {
            Self::Thread => vec![(labels.thread.clone(), labels.process.clone())],
            Self::Process => vec![(labels.process.clone(), None)],
            Self::Label(key) if labels.values(key).next().is_none() => vec![(None, None)],
            Self::Label(key) => {
                let named = |value: &str| (Some(Task { id: None, name: value.to_owned() }), None);
                labels.values(key).map(named).collect()
            }
        }
    }

    fn why_none(&self, profile: &Profile) -> GroupError {
        match self {
            _ if !profile.has_stacks() => GroupError::NoStacks,
            Self::Thread => GroupError::NoTasks("thread"),
            Self::Process => GroupError::NoTasks("process"),
            Self::Label(key) => {
                let tables = profile.parts().iter().filter_map(Part::stacks);
                let pairs = tables.flat_map(|table| table.label_sets()).flat_map(|set| &set.pairs);
                let known: BTreeSet<&String> = pairs.map(|(key, _)| key).collect();
                GroupError::NoLabel {
                    key: key.clone(),
                    known: known.into_iter().cloned().collect(),
                }
            }
        }
    }
}

/// A set of labels and the cost of its samples.
type LabelledCost = (Labels, Vec<Option<i64>>);

fn costs_by_labels(profile: &Profile, part: &Part) -> Result<Vec<LabelledCost>, Overflow> {
    let Some(table) = part.stacks() else {
        return Ok(vec![(part.header().labels(), part.totals().to_vec())]);
    };
    let events = profile.events();
    let mut costs: Vec<_> =
        table.label_sets().iter().map(|set| (set.clone(), events.empty_row())).collect();
    for (row, values) in table.rows() {
        events.combine(&mut costs[row.labels.index()].1, values.iter())?;
    }
    Ok(costs)
}
