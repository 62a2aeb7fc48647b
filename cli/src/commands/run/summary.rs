//! What a run prints at its end: the hot lines, the first findings and the next command.

use std::io::Write;
use std::path::Path;

use anstyle::Style;
use callgrind_fmt::{Event, Profile};
use findings::Inputs;
use stacks::Libraries;
use symbols::Finder;
use views::{Files, Metric, Ranking, SourcePaths};

use crate::commands::report::{flags_for_waiting, write_own_lines};
use crate::commands::why::{Figures, FindingList};
use crate::shell::{DEFAULT_PROFILE, Messages};
use crate::toolkit::TerminalStyle;

/// With fewer samples than this, even the hottest line's share is mostly chance.
const FEWEST_SAMPLES: i64 = 30;

/// A profile that has just been saved.
pub(super) struct Summary<'a> {
    pub(super) profile: &'a Profile,
    pub(super) path: &'a Path,
    /// Whether the profile before it has been kept.
    pub(super) has_previous: bool,
    /// How many lines and findings to show, where 0 is all.
    pub(super) top: usize,
}

impl Summary<'_> {
    /// Writes to standard error, since standard output is the program's.
    pub(super) fn write(
        &self,
        finder: Finder,
        libraries: &Libraries,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        let Self { profile, path, has_previous, top } = *self;
        let style = TerminalStyle::of_standard_error();
        let mut text = Vec::new();
        if let Some(samples) = samples_in(profile).filter(|&samples| samples < FEWEST_SAMPLES) {
            messages.note(format_args!(
                "the run had too little CPU time to tell much (samples: {samples}): give the \
                 program more work, or count its instructions with --exact"
            ));
        } else {
            let metric = Metric::named(profile, None)?;
            let findings = findings::find(&Inputs::new(profile, metric.index, &finder, libraries));
            let figures =
                Figures { metric, total: profile.totals().get(metric.index).unwrap_or(0) };
            let mut files = Files::new(profile, finder, SourcePaths::default());
            writeln!(text)?;
            write_own_lines(profile, libraries, &mut files, (style, top), &mut text)?;
            writeln!(text)?;
            let top = if top == 0 { usize::MAX } else { top };
            FindingList { style, figures, findings: &findings, top }
                .write(&mut text, &mut files)?;
            writeln!(text)?;
        }
        let flags = flags_for_waiting(&Ranking::new(profile, None, &[], style.notation)?);
        let report = |flags| format!("`inlinegrind report{} {flags}`", argument_for(path));
        let reports = Vec::from_iter(flags.iter().map(report)).join(" or ");
        if !reports.is_empty() {
            let hint = format!("Threads also waited: {reports} shows where.");
            style.line(&mut text, Style::new(), hint)?;
        }
        style.line(&mut text, Style::new(), next_steps(path, has_previous))?;
        // With standard error gone there is nowhere left to complain.
        _ = anstream::stderr().write_all(&text);
        Ok(())
    }
}

/// The number of samples, unless the profile holds exact counts.
fn samples_in(profile: &Profile) -> Option<i64> {
    let is_exact = profile.events().index_of("Ir").is_ok();
    let counter = profile.events().iter().position(Event::counts_samples);
    (!is_exact).then(|| counter.and_then(|index| profile.totals().get(index)).unwrap_or(0))
}

/// What a command needs after its name to read `path`.
fn argument_for(path: &Path) -> String {
    let name = path.to_string_lossy();
    match shlex::try_quote(&name) {
        Ok(quoted) if name != DEFAULT_PROFILE => format!(" {quoted}"),
        _ => String::new(),
    }
}

fn next_steps(path: &Path, has_previous: bool) -> String {
    let (name, argument) = (path.display(), argument_for(path));
    let diff =
        if has_previous { ", `inlinegrind diff` for what changed since the last run" } else { "" };
    format!(
        "Wrote {name}. Next: `inlinegrind why{argument}` for all findings{diff}, or \
         `inlinegrind view{argument}` for the page."
    )
}
