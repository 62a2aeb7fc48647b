//! Several runs of one command in one profile, which a comparison takes apart again.

use std::collections::BTreeSet;

use callgrind_fmt::{Overflow, Profile};

use crate::stacks::Stacks;

/// The label that numbers the runs.
const RUN_LABEL: &str = "run";

/// The description of a profile in which that label has this meaning.
const HAS_RUNS: &str = "Runs: numbered by the label run";

/// Whether `profile` is the sum of runs that [`Stacks::mark_run`] has numbered.
pub fn has_runs(profile: &Profile) -> bool {
    profile.parts().iter().all(|part| part.header().descriptions.contains(&HAS_RUNS.into()))
}

impl Stacks {
    /// Marks all cost as that of the run with this number, so that it can be told apart in a sum.
    pub fn mark_run(&mut self, number: u32) -> Result<(), Overflow> {
        self.descriptions.push(HAS_RUNS.to_owned());
        self.add_label_to_all(RUN_LABEL, &number.to_string())
    }

    /// Each run that has cost.
    pub fn runs(&self) -> impl Iterator<Item = Result<Self, Overflow>> {
        let run_of = Vec::from_iter(self.labels.iter().map(|it| it.values(RUN_LABEL).next()));
        let runs = BTreeSet::from_iter(self.rows().map(|row| run_of[row.labels_id.index()]));
        runs.into_iter().map(move |wanted| {
            let mut run = self.clone();
            run.rewrite_rows(|row| (run_of[row.labels.index()] == wanted).then_some(row))?;
            Ok(run)
        })
    }
}
