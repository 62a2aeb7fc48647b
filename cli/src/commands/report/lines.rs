//! `--by line`: the costliest source lines, with their text.

use std::io::Write;

use anstyle::Style;
use callgrind_fmt::{Grouping, Profile, Summary};
use stacks::{InlineMode, Inlining, Libraries, Stacks};
use views::json::{JsonContent, JsonLine};
use views::{Files, Line, Ranking, SourceText, charge_to_own_code, is_own_code, line_text};

use super::context::{Limits, Report, View, name_cell};
use super::listing::expand_tabs;
use crate::toolkit::{Column, DEFAULT_ROWS, TerminalStyle, keep_first, place};

pub(super) struct Lines<'a> {
    /// Each line with the text of its file.
    lines: Vec<(Line<'a>, SourceText)>,
    hidden: usize,
    /// The lines that are left out because they are not the user's own.
    in_libraries: Vec<Line<'a>>,
    /// Whether [`with_own_lines`] has charged library code to the lines that call it.
    holds_library_cost: bool,
}

impl<'a> Lines<'a> {
    pub(super) fn rank(
        report: &Report<'a>,
        libraries: &Libraries,
        files: &mut Files<'_>,
        is_json: bool,
    ) -> anyhow::Result<Self> {
        let mut lines = Line::ranked(report.summary, &report.ranking)?;
        lines.retain(|line| report.lists(&line.own) || report.lists(&line.inclusive));
        let mut in_libraries = Vec::new();
        let is_own = |line: &Line<'_>| is_own_code(line.file, &line.function.object, libraries);
        let shows_own = has_own_mode(report.profile()) && !is_json && lines.iter().any(is_own);
        if shows_own {
            (lines, in_libraries) = lines.into_iter().partition(is_own);
        }
        let hidden = keep_first(&mut lines, report.limits.top.unwrap_or(DEFAULT_ROWS));
        let with_text = |line: Line<'a>| {
            let text = files.text_if_present(line.file);
            (line, text)
        };
        let lines = lines.into_iter().map(with_text).collect();
        let holds_library_cost = shows_own && report.profile().has_stacks();
        Ok(Self { lines, hidden, in_libraries, holds_library_cost })
    }

    fn write_rows(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        if self.lines.is_empty() {
            return Ok(report.style.line(out, Style::new(), "The profile holds no costs.")?);
        }
        let mut table = report.cost_table();
        table.column("Line", Column::Path).column("Source", Column::Text);
        for (line, text) in &self.lines {
            let source = match line_text(text, line.line) {
                Some(code) => expand_tabs(code.trim()).into(),
                None if line.line == 0 => {
                    name_cell(line.function, Style::new().dimmed(), "no line, in ", "")
                }
                None => name_cell(line.function, Style::new().dimmed(), "in ", ""),
            };
            let labels = vec![place(line.file, line.line).into(), source];
            let own = report.self_cells(&line.own);
            table.row([own, report.cells(&line.inclusive, line.is_bound), labels].concat());
        }
        report.write_table(table, out)?;
        report.style.more(out, self.hidden)?;
        self.library_note(report, out)
    }

    fn library_note(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        let events = report.profile().events();
        let mut own = events.empty_row();
        for line in &self.in_libraries {
            events.combine(&mut own, line.own.iter().copied())?;
        }
        let mut say = |text: &str| report.style.line(out, Style::new().dimmed(), text);
        if report.ranking.has_cost(&own) {
            let cost = report.ranking.rank.text_with_share(&own);
            say(&format!("and {cost} outside your own code"))?;
        }
        if self.holds_library_cost {
            // The size of a real function is its own, however many lines call it.
            say(match events[report.ranking.rank.index].describes_code() {
                true => "Self includes the library code that is inlined on the line.",
                false => "Self includes the library code that the line calls.",
            })?;
        }
        Ok(())
    }
}

/// Whoever folded inlined library code into their own lines wants to know which of those cost most.
/// So in that mode, real calls of library code are charged to those lines as well.
pub(super) fn with_own_lines(profile: Profile, libraries: &Libraries) -> anyhow::Result<Profile> {
    if !has_own_mode(&profile) || !profile.has_stacks() {
        return Ok(profile);
    }
    let mut stacks = Stacks::try_from(profile)?;
    charge_to_own_code(&mut stacks, libraries)?;
    Ok(stacks.into_profile()?)
}

/// Writes the `top` costliest of the user's own lines, as `--by line --inline own` does.
pub(crate) fn write_own_lines(
    profile: &Profile,
    libraries: &Libraries,
    files: &mut Files<'_>,
    (style, top): (TerminalStyle, usize),
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    let mut stacks = Stacks::from_profile(profile)?;
    stacks.apply(&Inlining::own(libraries.clone()));
    charge_to_own_code(&mut stacks, libraries)?;
    let profile = stacks.into_profile()?;
    let ranking = Ranking::new(&profile, None, &[], style.notation)?;
    let summary = Summary::of_first_events(&profile, Grouping::Function, ranking.events_needed())?;
    let limits =
        Limits { top: Some(top), min_percent: None, context: None, keeps_empty_rows: false };
    let report = Report::new(&summary, ranking, style, limits);
    let rank = report.ranking.rank;
    style.line(
        out,
        Style::new(),
        format!("Total: {} {}", rank.text(&report.totals), rank.name()),
    )?;
    Lines::rank(&report, libraries, files, false)?.write_rows(&report, out)
}

/// Whether the profile's header already says that its inline mode is `own`.
fn has_own_mode(profile: &Profile) -> bool {
    stacks::mode_of(profile.parts()[0].header()) == Some(InlineMode::Own)
}

impl View for Lines<'_> {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        report.profile_heading(out)?;
        self.write_rows(report, out)
    }

    fn json<'s>(&'s self, report: &'s Report<'_>) -> JsonContent<'s> {
        let events = report.profile().events();
        let lines = self.lines.iter();
        let lines =
            lines.map(|(line, text)| JsonLine::new(events, line, line_text(text, line.line)));
        JsonContent::Lines { lines: lines.collect() }
    }
}
