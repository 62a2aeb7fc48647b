//! The flags that select from stacks, which are the same in every command that has some.

use anyhow::{Context, anyhow};
use callgrind_fmt::{Profile, Side};
use compare::{BySide, level_inlining};
use stacks::graph::LoadError;
use stacks::select::{FunctionPattern, LabelPattern, Remark, Selection, TimeSpans, Wildcard};
use stacks::{InlineMode, Inlining, Stacks};

use crate::shell::Messages;

/// The flags that select samples.
#[derive(Debug, clap::Args)]
#[group(id = "selection")]
#[command(next_help_heading = "Selecting samples")]
pub(crate) struct SelectionFlags {
    /// Keep only the stacks that hold a matching function, real or inlined
    ///
    /// Here and in --ignore, --fold and --only, file=REGEX matches the function's source file
    /// and object=REGEX its binary.
    #[arg(long, value_name = "REGEX")]
    focus: Vec<FunctionPattern>,

    /// Drop the stacks that hold a matching function
    #[arg(long, value_name = "REGEX")]
    ignore: Vec<FunctionPattern>,

    /// Charge matching functions to their callers
    #[arg(long, value_name = "REGEX")]
    fold: Vec<FunctionPattern>,

    /// Charge all but the matching functions to their callers, as in --only file=^src/
    #[arg(long, value_name = "REGEX")]
    only: Vec<FunctionPattern>,

    /// Keep only the samples with this label; * and ? in the value are wildcards
    #[arg(long, value_name = "KEY=VALUE")]
    label: Vec<LabelPattern>,

    /// Only the threads with these names; * and ? are wildcards
    #[arg(long, alias = "comms", value_name = "NAME,...", value_delimiter = ',')]
    comm: Vec<Wildcard>,

    /// Only these threads
    #[arg(long, value_name = "TID,...", value_delimiter = ',')]
    tid: Vec<i64>,

    /// Only these processes
    #[arg(long, value_name = "PID,...", value_delimiter = ',')]
    pid: Vec<i64>,

    /// Only this time from the start of the run, such as 2s,5s or 500ms, or a part of the run, such
    /// as 50%-100%. A perf recording also takes the seconds that `perf script` prints
    #[arg(long, value_name = "START,STOP")]
    time: Option<TimeSpans>,
}

impl SelectionFlags {
    pub(crate) fn selection(&self) -> Selection {
        let mut selection = Selection::default();
        selection.focus.clone_from(&self.focus);
        selection.ignore.clone_from(&self.ignore);
        selection.fold.clone_from(&self.fold);
        selection.only.clone_from(&self.only);
        selection.labels.clone_from(&self.label);
        selection.thread_names.clone_from(&self.comm);
        selection.tids.clone_from(&self.tid);
        selection.pids.clone_from(&self.pid);
        selection.time.clone_from(&self.time);
        selection
    }

    /// Whether no flag was given, so that the stacks need not be read.
    pub(crate) fn is_empty(&self) -> bool {
        self.selection().is_empty()
    }

    /// Returns the part of `profile` that the flags select. It must have been read with its stacks.
    pub(crate) fn apply(&self, profile: Profile, messages: &Messages) -> anyhow::Result<Profile> {
        select_profile(profile, &self.selection(), &Inlining::default(), messages)
    }

    /// Makes the profiles of two builds ready to be compared: one for each run, with the same view of
    /// inlining and the same selection. A span of time takes the same slices of each, although a
    /// longer run has wider ones. Messages call the profiles by their `names`.
    pub(crate) fn apply_to_sides(
        &self,
        profiles: BySide<Vec<Profile>>,
        names: &BySide<Vec<String>>,
        messages: &Messages,
    ) -> anyhow::Result<BySide<Vec<Profile>>> {
        let mut selection = self.selection();
        let parts = profiles.old.iter().chain(&profiles.new).flat_map(Profile::parts);
        selection.slice_width = parts.filter_map(|part| part.stacks()?.slice_width()).max();
        let select = |side: Side, profiles: Vec<Profile>| -> anyhow::Result<Vec<Profile>> {
            let selected = profiles.into_iter().zip(&names[side]).map(|(profile, name)| {
                select_profile(profile, &selection, &Inlining::default(), messages)
                    .context(name.clone())
            });
            selected.collect()
        };
        let (old, new) = (select(Side::Old, profiles.old)?, select(Side::New, profiles.new)?);
        let mut runs = BySide { old: each_run(old)?, new: each_run(new)? };
        level_inlining(&mut runs)?;
        Ok(runs)
    }
}

/// Takes apart the profiles that hold several runs.
fn each_run(profiles: Vec<Profile>) -> anyhow::Result<Vec<Profile>> {
    let mut runs = Vec::new();
    for profile in profiles {
        if !stacks::has_runs(&profile) {
            runs.push(profile);
            continue;
        }
        let stacks = profile.has_stacks().then(|| Stacks::try_from(profile)).transpose()?;
        let stacks = stacks.filter(|it| it.run_count().is_some()).context(
            "a profile adds up several runs that cannot be told apart any more, since it has lost \
             its stacks or was merged with a single run; compare the files that `inlinegrind run` wrote",
        )?;
        for run in stacks.runs() {
            runs.push(run.into_profile()?);
        }
    }
    Ok(runs)
}

/// Returns the part of `profile` that `selection` keeps, with inlined code shown as `inlining` asks.
pub(crate) fn select_profile(
    profile: Profile,
    selection: &Selection,
    inlining: &Inlining,
    messages: &Messages,
) -> anyhow::Result<Profile> {
    let changes_mode = inlining.mode() != InlineMode::Frames;
    if selection.is_empty() && !changes_mode {
        return Ok(profile);
    }
    let mut stacks = stacks_of(profile).context("cannot select samples")?;
    select(&mut stacks, selection, messages)?;
    if changes_mode {
        stacks.apply(inlining);
    }
    Ok(stacks.into_profile()?)
}

/// Returns the stacks that `profile` holds, or an error that says how to get a profile with some.
pub(crate) fn stacks_of(profile: Profile) -> anyhow::Result<Stacks> {
    Stacks::try_from(profile).map_err(|error| match error {
        LoadError::NoStacks => anyhow!(
            "{error}; Valgrind records them with --separate-callers=100, and perf-callgrind and \
             callgrind-import keep them unless --no-stacks is given"
        ),
        error => error.into(),
    })
}

/// Keeps what `selection` asks for, and says what is surprising about the result.
pub(crate) fn select(
    stacks: &mut Stacks,
    selection: &Selection,
    messages: &Messages,
) -> anyhow::Result<()> {
    if selection.is_empty() {
        return Ok(());
    }
    for remark in stacks.select(selection).context("cannot select samples")? {
        match remark {
            Remark::Slices(_) => messages.note(format_args!("--time {remark}")),
            Remark::Estimated(_) => messages.note(remark),
            Remark::NothingLeft if !selection.focus.is_empty() || !selection.ignore.is_empty() => {
                messages.warn(
                    "--focus and --ignore leave no stack; `--to folded` without them lists the names",
                );
            }
            remark => messages.warn(remark),
        }
    }
    Ok(())
}
