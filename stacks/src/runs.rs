//! Several runs of one command in one profile, which a comparison takes apart again.

use std::collections::BTreeSet;

use callgrind_fmt::{Header, Profile};

use crate::stacks::Stacks;

/// The label that numbers the runs.
const RUN_LABEL: &str = "run";

/// Whether any part of `profile` holds runs that [`Stacks::mark_run`] has numbered.
pub fn has_runs(profile: &Profile) -> bool {
    profile.parts().iter().any(|part| part.header().descriptions.contains(&Header::RUNS.into()))
}

impl Stacks {
    /// Marks all cost as that of the run with this number, so that it can be told apart in a sum.
    pub fn mark_run(&mut self, number: u32) {
        self.descriptions.push(Header::RUNS.to_owned());
        self.add_label_to_all(RUN_LABEL, &number.to_string());
    }

    /// Whether these are the stacks of runs that [`Stacks::mark_run`] has numbered.
    pub fn has_runs(&self) -> bool {
        self.described(Header::RUNS).next().is_some()
    }

    /// How many runs have cost. It is not known if numbered runs were added to other cost.
    pub fn run_count(&self) -> Option<usize> {
        if !self.has_runs() {
            return Some(1);
        }
        let numbers = self.rows().map(|row| row.labels.values(RUN_LABEL).next());
        Some(numbers.collect::<Option<BTreeSet<_>>>()?.len())
    }

    /// Each run that has cost.
    pub fn runs(&self) -> impl Iterator<Item = Self> {
        let sets = self.table.label_sets().iter();
        let run_of = Vec::from_iter(sets.map(|labels| labels.values(RUN_LABEL).next()));
        let runs = BTreeSet::from_iter(self.rows().map(|row| run_of[row.labels_id.index()]));
        runs.into_iter().map(move |wanted| {
            let mut run = self.clone();
            run.table.retain_rows(|row| run_of[row.labels.index()] == wanted);
            run
        })
    }
}
