//! Names the threads, so that those of a baseline are those of the new build.

use std::collections::BTreeMap;

use callgrind_fmt::Profile;
use callgrind_fmt::stack_table::{Labels, Task};

pub(crate) struct ThreadNames {
    /// Whether threads are told apart by name alone, since their ids differ between runs.
    ignores_ids: bool,
    /// The old and the new name of a program whose binary was renamed. A thread has the name of its
    /// program unless it takes another.
    renamed: Option<(String, String)>,
}

impl ThreadNames {
    /// `profiles` are the page's profile, and its baseline if it has one.
    pub(crate) fn new(profiles: &[&Profile]) -> Self {
        let &[new, old] = profiles else { return Self { ignores_ids: false, renamed: None } };
        let [old, new] = [old, new].map(samples_by_program);
        let renamed = busiest(&old).zip(busiest(&new));
        let renamed = renamed.filter(|(from, to)| !new.contains_key(from) && !old.contains_key(to));
        Self { ignores_ids: true, renamed: renamed.map(|(from, to)| (from.into(), to.into())) }
    }

    pub(crate) fn of(&self, labels: &Labels) -> String {
        match (labels.thread.as_ref().or(labels.process.as_ref()), &self.renamed) {
            (None, _) => "All samples".to_owned(),
            (Some(task), Some((from, to))) if task.name == *from => to.clone(),
            (Some(task), _) if self.ignores_ids && !task.name.is_empty() => task.name.clone(),
            (Some(task), _) => task.to_string(),
        }
    }
}

fn samples_by_program(profile: &Profile) -> BTreeMap<&str, u64> {
    let mut samples = BTreeMap::<&str, u64>::new();
    for table in profile.parts().iter().filter_map(|part| part.stacks()) {
        let processes: Vec<Option<&Task>> =
            table.label_sets().iter().map(|it| it.process.as_ref()).collect();
        for (row, _) in table.rows() {
            if let Some(process) = processes[row.labels.index()] {
                let sum = samples.entry(&process.name).or_default();
                *sum = sum.saturating_add(row.samples);
            }
        }
    }
    samples
}

fn busiest<'a>(samples: &BTreeMap<&'a str, u64>) -> Option<&'a str> {
    let named = samples.iter().filter(|(name, _)| !name.is_empty());
    named.max_by_key(|&(_, count)| count).map(|(&name, _)| name)
}
