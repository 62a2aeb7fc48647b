//! The list of calls and the inline trees, as text.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use decisions::{Call, Cost, Coverage, Join, Outcome, Place, Tree};

use crate::toolkit::{Cell, Column, Look, Metric, Table, grouped, percent, shorten_path};

/// The columns that are left of a name, roughly.
const COST_WIDTH: usize = 44;
const PATH_WIDTH: usize = 36;
/// The list shows a site's last messages. The tree shows all.
const MAX_REASONS: usize = 3;

pub(super) struct Page<'a> {
    pub(super) look: Look,
    /// There is none without a profile.
    pub(super) metric: Option<Metric<'a>>,
}

impl Page<'_> {
    /// Lists the first `top` of `calls` that were not inlined.
    pub(super) fn write_calls(
        &self,
        out: &mut dyn Write,
        calls: impl Iterator<Item = Call>,
        top: usize,
    ) -> io::Result<()> {
        let mut table = self.table("Callee, site and reasons");
        let mut calls = calls.filter(|call| call.outcome == Outcome::Called);
        for call in calls.by_ref().take(top) {
            let callee = Cell::styled(self.name(&call.callee, 0), Style::new().bold());
            self.row(&mut table, call.cost, Cell::default(), callee);
            let mut line = |cell| self.row(&mut table, None, Cell::default(), cell);

            let place = self.place(&call.place).map(|it| format!(" at {it}")).unwrap_or_default();
            let caller = self.name(call.caller.as_deref().unwrap_or_default(), place.len());
            line(Cell::dim(format_args!("  called by {caller}{place}")));
            if let Some(host) = call.host.as_deref().filter(|_| call.host != call.caller) {
                line(Cell::dim(format_args!("  inlined in {}", self.name(host, 0))));
            }
            let hidden = call.messages.len().saturating_sub(MAX_REASONS);
            if hidden > 0 {
                line(Cell::dim(format_args!("  ({hidden} more in --tree)")));
            }
            self.explanation(&call, hidden, "  ").for_each(line);
        }
        let event = self.metric.map_or("", |metric| &metric.event().name);
        self.look.line(
            out,
            Style::new(),
            format_args!("Calls that were not inlined, by {event}"),
        )?;
        writeln!(out)?;
        table.write(out, self.look)?;
        self.look.more(out, calls.count())
    }

    pub(super) fn write_trees(&self, out: &mut dyn Write, trees: &[Tree]) -> io::Result<()> {
        let mut table = self.table("Inline tree");
        for (index, tree) in trees.iter().enumerate() {
            if index > 0 {
                table.row([]);
            }
            let name = self.name(tree.function.as_deref().unwrap_or("(caller unknown)"), 0);
            let detail = tree.compilation.as_ref().map(|it| format!("  {it}")).unwrap_or_default();
            let heading = Cell::styled(name, Style::new().bold()).between("", detail);
            self.row(&mut table, tree.cost, Cell::default(), heading);
            for call in &tree.calls {
                self.add_branch(&mut table, call);
            }
        }
        table.write(out, self.look)
    }

    pub(super) fn write_coverage(&self, out: &mut dyn Write, coverage: Coverage) -> io::Result<()> {
        let [reason, cause, neither] =
            [coverage.with_reason, coverage.with_cause, coverage.unexplained].map(|it| it as f64);
        let whole = reason + cause + neither;
        if whole == 0.0 {
            return writeln!(out, "\nNo cost is behind a direct call within the program.");
        }
        let [explained, reason, cause] =
            [reason + cause, reason, cause].map(|it| percent(it / whole));
        writeln!(out, "\nExplained {explained} of the cost of direct calls within the program:")?;
        writeln!(
            out,
            "{reason} by the compiler's reasons, {cause} by a known cause for having none."
        )
    }

    fn add_branch(&self, table: &mut Table, call: &Call) {
        let indent = "  ".repeat(call.depth + 1);
        let mut detail = self.place(&call.place).map(|it| format!("  {it}")).unwrap_or_default();
        // A log may not say which inlined copy holds a call.
        if call.depth == 0 && call.caller != call.host {
            detail += &match &call.caller {
                Some(caller) => format!("  in {}", self.name(caller, detail.len())),
                None => "  at any depth".to_owned(),
            };
        }
        let outcome = match call.outcome {
            Outcome::Inlined => Cell::styled("inlined", AnsiColor::Green.on_default()),
            Outcome::Late => Cell::styled("late", AnsiColor::Cyan.on_default().bold()),
            Outcome::Called => Cell::styled("called", AnsiColor::Red.on_default()),
        };
        let callee = Cell::from(self.name(&call.callee, indent.len() + detail.len()));
        self.row(table, call.cost, outcome, callee.between(&indent, detail));
        for line in self.explanation(call, 0, &format!("{indent}  | ")) {
            self.row(table, None, Cell::default(), line);
        }
    }

    /// A line for each message but the first `skipped`, and one for what to know about them.
    fn explanation(&self, call: &Call, skipped: usize, prefix: &str) -> impl Iterator<Item = Cell> {
        let source = call.source.as_ref().map(|source| self.name(source, 0));
        let by_name = (call.join == Some(Join::Name)).then(|| "joined by name only".to_owned());
        let marks: Vec<_> = source.into_iter().chain(by_name).collect();
        let marks =
            if marks.is_empty() { String::new() } else { format!("  [{}]", marks.join("; ")) };

        let mut lines: Vec<_> = call.messages.iter().skip(skipped).map(|it| (it, "")).collect();
        if let Some((_, suffix)) = lines.last_mut() {
            *suffix = &marks;
        }
        let lines = lines.into_iter().map(|(it, suffix)| Cell::from(it).between(prefix, suffix));
        let note =
            call.note().map(|it| Cell::styled(it, Style::new().italic()).between(prefix, ""));
        lines.chain(note).collect::<Vec<_>>().into_iter()
    }

    fn table(&self, title: &str) -> Table {
        let mut table = Table::default();
        table.column("Self", Column::Number).column("%", Column::Number);
        table.column("Inclusive", Column::Number).column("%", Column::Number);
        table.column("Outcome", Column::Label).column(title, Column::Label);
        table
    }

    fn row(&self, table: &mut Table, cost: Option<Cost>, outcome: Cell, text: Cell) {
        let costs = self.metric.zip(cost).map(|(metric, cost)| {
            let [own, inclusive] =
                [cost.own, cost.inclusive].map(|it| vec![Some(it); metric.index + 1]);
            let mark = if cost.own_is_estimate { "~" } else { "" };
            let own_cell =
                Cell::styled(format_args!("{mark}{}", grouped(cost.own)), metric.heat(&own));
            let inclusive_cell = Cell::styled(grouped(cost.inclusive), metric.heat(&inclusive));
            [own_cell, metric.share_cell(&own), inclusive_cell, metric.share_cell(&inclusive)]
        });
        table.row(costs.unwrap_or_default().into_iter().chain([outcome, text]));
    }

    fn name(&self, name: &str, taken: usize) -> String {
        let costs = if self.metric.is_some() { COST_WIDTH } else { 0 };
        self.look.name(if name.is_empty() { "???" } else { name }, costs + taken)
    }

    /// `file:line:column @ index`, or the part of it that is known.
    fn place(&self, place: &Place) -> Option<String> {
        let width = if self.look.width.is_some() { PATH_WIDTH } else { usize::MAX };
        let source = place.file.as_ref().map(|file| {
            let numbers = place.line.into_iter().chain(place.column).map(|it| format!(":{it}"));
            shorten_path(file, width) + &numbers.collect::<String>()
        });
        let index = place.bytecode_index.map(|index| format!("@ {index}"));
        source.into_iter().chain(index).reduce(|source, index| format!("{source} {index}"))
    }
}
