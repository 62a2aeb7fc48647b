//! What every view works from, and the headings, columns and labels that they share.

use std::cell::{self, OnceCell};
use std::fmt::Write as _;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use anyhow::bail;
use callgrind_fmt::{
    CallCounts, Entry, Grouping, LookupError, Name, Profile, Query, Summary, distinguishing_places,
};
use stacks::shorten::{Shortener, shorten_path};
use unicode_width::UnicodeWidthStr;
use views::json::JsonContent;
use views::{Metric, Ranking};

use crate::toolkit::{
    BOUND_FOOTNOTE, BOUND_MARK, Cell, Column, Table, TerminalStyle, grouped, heat, inlining_mark,
    place,
};

/// The most functions that the message about an ambiguous name lists.
const MAX_CANDIDATES: usize = 8;
/// That message fits this width where the output has none.
const CANDIDATES_WIDTH: usize = 120;
const ESTIMATE_FOOTNOTE: &str =
    "~ marks an estimate: the selection cuts through cost that was shared out between call sites.";
/// The event of perf's waits. Its self cost is all in the kernel's scheduler, which tells nothing.
pub(super) const OFF_CPU: &str = "off_cpu";
/// The flags that charge such cost to the user's own code.
pub(super) const OWN_LINES: &str = "--by line --inline own";

/// A view that has been worked out, and can be written either way.
pub(super) trait View {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()>;

    fn json<'s>(&'s self, report: &'s Report<'_>) -> JsonContent<'s>;
}

/// How much the user asked to see. Each view has its own defaults.
pub(super) struct Limits {
    /// A number of rows, functions or copies, where 0 is all.
    pub(super) top: Option<usize>,
    pub(super) min_percent: Option<f64>,
    pub(super) context: Option<usize>,
    /// Whether rows without cost are listed too.
    pub(super) keeps_empty_rows: bool,
}

pub(super) struct Report<'a> {
    pub(super) summary: &'a Summary<'a>,
    pub(super) ranking: Ranking<'a>,
    pub(super) style: TerminalStyle,
    pub(super) limits: Limits,
    pub(super) totals: Vec<Option<i64>>,
    /// What the count of a call counts.
    pub(super) call_counts: CallCounts,
    /// Whether every cost of a function, a line or a call is an estimate.
    is_estimate: bool,
    names: OnceCell<Shortener>,
    /// Whether any figure has been marked as an upper bound.
    shows_bound: cell::Cell<bool>,
}

impl<'a> Report<'a> {
    pub(super) fn new(
        summary: &'a Summary<'a>,
        ranking: Ranking<'a>,
        style: TerminalStyle,
        limits: Limits,
    ) -> Self {
        let totals = summary.profile().totals().to_vec();
        let (names, shows_bound) = Default::default();
        let call_counts = summary.profile().call_counts();
        let is_estimate = summary.profile().has_estimated_parts();
        Self {
            summary,
            ranking,
            style,
            limits,
            totals,
            call_counts,
            is_estimate,
            names,
            shows_bound,
        }
    }

    pub(super) fn profile(&self) -> &'a Profile {
        self.summary.profile()
    }

    /// Keeps each short name apart from all the profile's functions, so that it can be typed.
    fn names(&self) -> &Shortener {
        self.names.get_or_init(|| {
            let names: Vec<_> = self.summary.entries().iter().map(|it| it.name.to_str()).collect();
            Shortener::new(names.iter().map(|name| &**name))
        })
    }

    /// The name of a function, shortened so that a line has `spare` columns for other text.
    pub(super) fn short_name(&self, name: &Name, line: Option<u32>, spare: usize) -> String {
        if !self.style.shortens_names() {
            return name.to_string();
        }
        self.names().shorten_with_line(&name.to_str(), line, self.style.name_room(spare))
    }

    pub(super) fn write_table(&self, table: Table, out: &mut dyn Write) -> std::io::Result<()> {
        let no_names = Shortener::default();
        let shortens_names =
            self.style.shortens_names() && self.summary.grouping() == Grouping::Function;
        table.write_with(out, self.style, if shortens_names { self.names() } else { &no_names })
    }

    /// The function that the user means, or an error that lists the costliest of several.
    pub(super) fn find(&self, query: &str) -> anyhow::Result<&'a Entry> {
        let mut found = self.summary.find_all(&Query::new(query));
        match found[..] {
            [] => bail!(LookupError::NotFound(query.to_owned())),
            [only] => return Ok(only),
            _ => {}
        }
        let rank = self.ranking.rank;
        found.sort_by(|a, b| rank.compare(&a.inclusive, &b.inclusive).then(a.name.cmp(&b.name)));
        let listed = &found[..found.len().min(MAX_CANDIDATES)];
        let costs: Vec<String> =
            listed.iter().map(|it| rank.text_with_share(&it.inclusive)).collect();
        let cost_width = costs.iter().map(String::len).max().unwrap_or(0);
        let room = self.style.width.unwrap_or(CANDIDATES_WIDTH).saturating_sub(cost_width + 4);

        let count = grouped(found.len() as u64);
        let mut message = format!("`{query}` could mean {count} functions; name one of these:");
        for ((entry, cost), place) in listed.iter().zip(costs).zip(distinguishing_places(&found)) {
            let place = place.map(|place| place + ":").unwrap_or_default();
            // A place may be given by its end, which is what a shortened path is without its mark.
            let place = shorten_path(&place, room / 2).replace("…/", "");
            let room = room.saturating_sub(place.width());
            let name = self.names().shorten_with_line(&entry.name.to_str(), entry.line, room);
            write!(message, "\n  {cost:>cost_width$}  {place}{name}")?;
        }
        if found.len() > listed.len() {
            write!(message, "\n  and {} more", grouped((found.len() - listed.len()) as u64))?;
        }
        bail!(message)
    }

    /// The command, the total of each event with the ranking one first, and any waiting.
    pub(super) fn profile_heading(&self, out: &mut dyn Write) -> anyhow::Result<()> {
        let (style, rank) = (self.style, self.ranking.rank);
        let mut commands = self.profile().parts().iter().map(|part| &part.header().command);
        if let Some(command) = commands.find_map(Option::as_ref) {
            style.line(out, Style::new(), style.cut(format!("Command: {command}")))?;
        }
        let total = |metric: Metric<'_>| metric.with_notation(style.notation).text(&self.totals);
        let others = Metric::all(self.profile()).filter(|metric| metric.index != rank.index);
        let totals =
            [rank].into_iter().chain(others).map(|it| format!("{} {}", total(it), it.name()));
        style.list(out, "Total: ", totals)?;
        let flags = flags_for_waiting(&self.ranking).join(" or ");
        if !flags.is_empty() {
            style.line(out, Style::new(), format!("Threads also waited: {flags} shows where."))?;
        }
        Ok(writeln!(out)?)
    }

    /// The name of a function, where it is, and its costs.
    pub(super) fn function_heading(
        &self,
        entry: &Entry,
        out: &mut dyn Write,
    ) -> anyhow::Result<()> {
        let style = self.style;
        let mark = inlining_mark(entry.inlining);
        let name = self.short_name(&entry.name, entry.line, mark.len());
        style.line(out, Style::new().bold(), name + mark)?;

        let file = place(&entry.file, entry.line.unwrap_or(0));
        let object = place(&entry.object, 0);
        let joint = if file.is_empty() || object.is_empty() { "" } else { " in " };
        // The file has the first claim to the line, but leaves the object room for its name.
        let object_name = entry.object.basename().len().min(object.len()).min(style.room(0) / 3);
        let file = shorten_path(&file, style.room(joint.len() + object_name));
        let object = shorten_path(&object, style.room(file.width() + joint.len()));
        if !file.is_empty() || !object.is_empty() {
            style.line(out, Style::new().dimmed(), format!("{file}{joint}{object}"))?;
        }
        for &metric in &self.ranking.shown {
            let own = metric.text_with_share(&entry.self_cost);
            let mark = self.bound_mark(metric, entry.is_bound);
            let inclusive = metric.text_with_share(&entry.inclusive);
            let own = format!("{}{own}", self.bound_mark(metric, false));
            let text = format!("{}: self {own}, inclusive {mark}{inclusive}", metric.name());
            style.line(out, Style::new(), text)?;
        }
        if let Some(metric) = self.ranking.longest_wait {
            let text = format!("Longest wait: {}", metric.text(&entry.inclusive));
            style.line(out, Style::new(), text)?;
        }
        Ok(())
    }

    /// A table that starts with the columns of self and of inclusive cost.
    pub(super) fn cost_table(&self) -> Table {
        let mut table = Table::default();
        self.add_event_columns(&mut table, "Self");
        self.add_cost_columns(&mut table, "Inclusive");
        table
    }

    /// Adds the columns of an inclusive cost.
    pub(super) fn add_cost_columns(&self, table: &mut Table, title: &str) {
        self.add_event_columns(table, title);
        if self.ranking.longest_wait.is_some() {
            table.column("Longest", Column::Number);
        }
    }

    /// Adds a column for each shown event, and one for its percentage.
    fn add_event_columns(&self, table: &mut Table, title: &str) {
        for metric in &self.ranking.shown {
            match self.ranking.shown.len() {
                1 => table.column(title, Column::Number),
                _ => table.column_under(title, metric.name(), Column::Number),
            };
            table.column("%", Column::Number);
        }
    }

    /// The cells under the columns of [`Report::add_cost_columns`].
    pub(super) fn cells(&self, row: &[Option<i64>], is_bound: bool) -> Vec<Cell> {
        let mut cells = self.event_cells(row, is_bound);
        cells.extend(self.ranking.longest_wait.map(|metric| Cell::from(metric.text(row))));
        cells
    }

    pub(super) fn blank_cells(&self) -> Vec<Cell> {
        let mut cells = self.blank_self_cells();
        cells.extend(self.ranking.longest_wait.map(|_| Cell::default()));
        cells
    }

    /// The cells under the columns of self cost in [`Report::cost_table`].
    pub(super) fn self_cells(&self, row: &[Option<i64>]) -> Vec<Cell> {
        self.event_cells(row, false)
    }

    /// Like [`Report::self_cells`], but blank if there is no cost.
    pub(super) fn self_cells_if_any(&self, row: &[Option<i64>]) -> Vec<Cell> {
        if self.ranking.has_cost(row) { self.self_cells(row) } else { self.blank_self_cells() }
    }

    pub(super) fn blank_self_cells(&self) -> Vec<Cell> {
        vec![Cell::default(); 2 * self.ranking.shown.len()]
    }

    fn event_cells(&self, row: &[Option<i64>], is_bound: bool) -> Vec<Cell> {
        let cells = self.ranking.shown.iter().flat_map(|&metric| {
            let value = format!("{}{}", self.bound_mark(metric, is_bound), metric.text(row));
            [Cell::styled(value, heat(metric.share(row))), Cell::share(metric, row)]
        });
        cells.collect()
    }

    /// Whether a row with this cost is listed. JSON has every row, and a table only those that have
    /// some cost in the events that it shows.
    pub(super) fn lists(&self, row: &[Option<i64>]) -> bool {
        self.limits.keeps_empty_rows || self.ranking.has_cost(row)
    }

    /// What goes before an estimate, or a value that may be too high. Counting twice does no harm to
    /// a maximum.
    pub(super) fn bound_mark(&self, metric: Metric<'_>, is_bound: bool) -> &'static str {
        if self.is_estimate {
            return "~";
        }
        if !is_bound || !metric.is_sum() {
            return "";
        }
        self.shows_bound.set(true);
        BOUND_MARK
    }

    /// Explains the mark of an estimate or an upper bound, if one was written.
    pub(super) fn footnote(&self, out: &mut dyn Write) -> anyhow::Result<()> {
        if self.is_estimate {
            self.style.line(out, Style::new().dimmed(), ESTIMATE_FOOTNOTE)?;
        }
        if self.shows_bound.get() {
            self.style.line(out, Style::new().dimmed(), BOUND_FOOTNOTE)?;
        }
        Ok(())
    }
}

/// The flags that show each kind of time that threads waited, unless the rows are about that already.
pub(crate) fn flags_for_waiting(ranking: &Ranking<'_>) -> Vec<String> {
    let flags = |metric: Metric<'_>| match metric.event().name.as_str() {
        OFF_CPU => format!("--sort {OFF_CPU} {OWN_LINES}"),
        name => format!("--sort {name}"),
    };
    ranking.unseen_waiting().into_iter().map(flags).collect()
}

/// The name of a function, with dimmed text around it.
pub(super) fn name_cell(entry: &Entry, style: Style, prefix: &str, suffix: &str) -> Cell {
    Cell::styled(&entry.name, style).between(prefix, suffix).declared_on(entry.line)
}

/// The colour that tells inlined calls from real ones.
pub(super) fn callee_style(is_inlined: bool) -> Style {
    if is_inlined { AnsiColor::Cyan } else { AnsiColor::Magenta }.on_default()
}
