//! The findings, for people and for editors.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use callgrind_fmt::Name;
use findings::view::NAME_WIDTH;
use findings::{Finding, Findings, KindTotal};
use stacks::brief_name;
use stacks::shorten::Shortener;
use unicode_width::UnicodeWidthStr;
use views::{Files, line_text};

use super::figures::{Figures, PERCENT_WIDTH};
use super::layout::{Layout, dim};
use crate::shell::Printable;
use crate::toolkit::TerminalStyle;

const WITHOUT_STACKS: &str = "~ marks an estimate: without stacks, a library function's cost is shared \
    among its callers. Valgrind records stacks with --separate-callers=100.";

/// Lists findings, the costliest first.
pub(crate) struct FindingList<'a> {
    pub(crate) style: TerminalStyle,
    pub(crate) figures: Figures<'a>,
    pub(crate) findings: &'a Findings,
    /// How many to show.
    pub(crate) top: usize,
}

impl FindingList<'_> {
    /// Writes each finding with its line of source, and then the totals.
    pub(crate) fn write(&self, out: &mut dyn Write, files: &mut Files) -> io::Result<()> {
        let list = &self.findings.list;
        if !list.is_empty() {
            let names = Shortener::default();
            let columns = [("Cost", self.figures.width()), ("%", PERCENT_WIDTH)];
            let mut layout = Layout::start(out, self.style, &names, &columns, "Finding")?;
            for finding in list.iter().take(self.top) {
                self.write_finding(&mut layout, finding, files)?;
                layout.blank_line()?;
            }
            self.style.more(out, list.len().saturating_sub(self.top))?;
        }
        if !self.findings.totals.is_empty() {
            let totals = self.findings.totals.iter().map(|total| self.kind_total(total));
            self.style.list(out, "By kind: ", totals)?;
        }
        if self.findings.has_divided_cost {
            self.style.line(out, Style::new().dimmed(), WITHOUT_STACKS)?;
        }
        self.style.line(out, Style::new().dimmed(), self.coverage())
    }

    fn write_finding(
        &self,
        layout: &mut Layout,
        finding: &Finding,
        files: &mut Files,
    ) -> io::Result<()> {
        let figures = self.figures.value_and_share(finding.cost, finding.cost_is_estimate);
        let file = Name::from(finding.place.file.as_str());
        let place = match file.is_unknown() {
            true => String::new(),
            false => layout.position(&finding.place.file, finding.place.line, None) + "  ",
        };
        let function = brief_name(&finding.place.function, NAME_WIDTH);
        let heading = (format!("{place}{function}:"), Style::new().bold());
        if heading.0.width() + 1 + finding.summary.width() <= layout.room() {
            layout.row(&figures, &[heading, (format!(" {}", finding.summary), Style::new())])?;
        } else {
            layout.row(&figures, &[heading])?;
            layout.prose("  ", (finding.summary.clone(), Style::new()))?;
        }

        let source = files.text_if_present(&file);
        if let Some(line) = finding.place.line
            && let Some(text) = line_text(&source, line)
        {
            let text = text.trim().replace('\t', " ");
            layout.row(&[], &[dim(format!("  {line}  ")), (text, Style::new())])?;
        }
        let evidence: Vec<_> = finding.evidence.iter().map(ToString::to_string).collect();
        let why = format!("{} [{}]", finding.reason, evidence.join(", "));
        layout.prose("  why: ", (why, Style::new()))?;
        match &finding.remedy {
            Some(remedy) => {
                layout.prose("  try: ", (remedy.clone(), AnsiColor::Green.on_default()))
            }
            None => Ok(()),
        }
    }

    fn kind_total(&self, total: &KindTotal) -> String {
        let lines = if total.lines == 1 { "line" } else { "lines" };
        format!("{} {} on {} {lines}", total.kind, self.figures.percent(total.cost), total.lines)
    }

    /// Says how much of the profile the findings are about, and why that may be none of it.
    fn coverage(&self) -> String {
        let Findings { covered, own, total, .. } = *self.findings;
        let event = self.figures.metric.name();
        if total == 0 {
            return format!("No findings: the profile has no cost in {event}.");
        }
        if self.figures.metric.event().describes_code() {
            return "No findings: this is a profile of code size. `inlinegrind run` records a run."
                .to_owned();
        }
        if own == 0 {
            return "No findings: none of the cost is on a line of your own code. Build it with -g, \
                    and record it with stacks."
                .to_owned();
        }
        let [covered, own] = [covered, own].map(|cost| self.figures.percent(cost));
        let start = match self.findings.list.len() {
            0 => "No finding stands out".to_owned(),
            _ => format!("The findings cover {covered} of {event}"),
        };
        format!("{start}. Your own lines, with the library code that they run, have {own}.")
    }

    /// Writes a line for each finding, in the form that compilers give their warnings.
    pub(super) fn write_quickfix(&self, out: &mut dyn Write) -> io::Result<()> {
        for finding in self.findings.list.iter().take(self.top) {
            let Finding { kind, place, summary, reason, .. } = finding;
            // Problem matchers want both numbers.
            let [line, column] = [place.line, place.column].map(|number| number.unwrap_or(1));
            let mark = if finding.cost_is_estimate { "~" } else { "" };
            let share = self.figures.percent(finding.cost);
            let remedy =
                finding.remedy.as_ref().map(|it| format!("; try: {it}")).unwrap_or_default();
            let message = format!("{mark}{share}: {summary}; why: {reason}{remedy} [{kind}]");
            let text = format!("{}:{line}:{column}: warning: {message}", place.file);
            writeln!(out, "{}", Printable(&text))?;
        }
        Ok(())
    }
}
