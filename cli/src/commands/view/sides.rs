//! Reads the runs of two builds, and words their comparison, as `callgrind-diff` does.

use std::borrow::Cow;
use std::path::PathBuf;
use std::slice;

use callgrind_fmt::{Merger, Profile, Side};
use compare::{BySide, Cause, Comparison};
use decisions::Decisions;
use page::Wording;
use symbols::Finder;
use views::Notation;

use super::Args;
use crate::commands::diff::Words;
use crate::shell::Messages;

impl Args {
    /// Returns what is selected of each run. Without a comparison, there is one new run and no old.
    pub(super) fn read_runs(&self, messages: &Messages) -> anyhow::Result<BySide<Vec<Profile>>> {
        let read = |files: &[PathBuf]| self.load.with_stacks(true).merged(files, messages);
        if self.old_paths().is_empty() {
            let profile = self.selection.apply(read(&self.inputs)?, messages)?;
            return Ok(BySide { old: Vec::new(), new: vec![profile] });
        }

        let mut files = BySide {
            old: Vec::from_iter(self.old_paths().iter().map(slice::from_ref)),
            new: Vec::from_iter(self.new_runs.iter().map(slice::from_ref)),
        };
        if files.new.is_empty() {
            files.new.push(&self.inputs);
        }
        let name = |run: &&[PathBuf]| match run.first() {
            Some(path) => path.display().to_string(),
            None => "standard input".to_owned(),
        };
        let names = BySide::from_fn(|side| files[side].iter().map(name).collect());
        let mut runs = BySide::<Vec<Profile>>::default();
        for side in [Side::New, Side::Old] {
            runs[side] = files[side].iter().map(|run| read(run)).collect::<anyhow::Result<_>>()?;
        }
        self.selection.apply_to_sides(runs, &names, messages)
    }
}

/// Adds up the runs of one build.
pub(super) fn sum_of(runs: &[Profile]) -> anyhow::Result<Cow<'_, Profile>> {
    if let [only] = runs {
        return Ok(Cow::Borrowed(only));
    }
    let mut merger = Merger::new();
    runs.iter().try_for_each(|run| merger.add(run))?;
    Ok(Cow::Owned(merger.finish()?.0))
}

/// Adds the compiler's reasons for changes of inlining, and the findings behind a regression.
pub(super) fn add_reasons(
    comparison: &mut Comparison<'_>,
    runs: &BySide<Vec<Profile>>,
    logs: &Decisions,
    finder: &Finder,
) {
    if !comparison.inlining().is_empty() {
        comparison.explain(logs, finder);
    }
    if comparison.may_have_findings() {
        comparison.add_findings(BySide::from_fn(|side| &runs[side][0]), Some(logs), finder);
    }
}

/// The sentences of `callgrind-diff`.
pub(super) struct DiffWording<'a>(pub(super) &'a Comparison<'a>);

impl DiffWording<'_> {
    fn words(&self) -> Words<'_> {
        Words::new(self.0, Notation::Units)
    }
}

impl Wording for DiffWording<'_> {
    fn total(&self) -> String {
        self.words().total()
    }

    fn cause(&self, cause: Cause<'_>) -> String {
        self.words().cause(cause)
    }

    fn findings(&self) -> Vec<String> {
        self.words().findings()
    }

    fn method(&self) -> Option<String> {
        self.words().method(false)
    }

    fn blindness(&self) -> Option<String> {
        // The diff is silent where neither profiler records inlining, but the page has a place for it.
        let unrecorded =
            "Whether inlining changed cannot be told, since the profiler does not record it.";
        self.0.blindness().first()?;
        let sentence = self.words().blindness().unwrap_or_else(|| unrecorded.to_owned());
        Some(match self.words().advice_on_raw_files() {
            Some(advice) => format!("{}; {advice}.", sentence.trim_end_matches('.')),
            None => sentence,
        })
    }
}
