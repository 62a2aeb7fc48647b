//! Inline trees with every message, for `--tree` and for logs without a profile.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use decisions::{Call, Cost, Outcome, Tree};
use stacks::shorten::Shortener;
use unicode_width::UnicodeWidthStr;

use super::figures::{Figures, PERCENT_WIDTH};
use super::layout::{Layout, Span, dim};
use crate::toolkit::TerminalStyle;

const INDENT: &str = "  ";
/// The width of `inlined`.
const OUTCOME_WIDTH: usize = 7;
/// Without a width, trees are indented by at most this many levels.
const MAX_LEVELS: usize = 64;

pub(super) struct Trees<'a> {
    pub(super) style: TerminalStyle,
    /// There are none without a profile.
    pub(super) figures: Option<Figures<'a>>,
    pub(super) names: &'a Shortener,
}

impl Trees<'_> {
    pub(super) fn write(
        &self,
        out: &mut dyn Write,
        trees: impl Iterator<Item = Tree>,
    ) -> io::Result<()> {
        let mut columns = vec![("Outcome", OUTCOME_WIDTH)];
        if let Some(figures) = self.figures {
            let width = figures.width();
            columns.extend([
                ("Self", width),
                ("%", PERCENT_WIDTH),
                ("Inclusive", width),
                ("%", PERCENT_WIDTH),
            ]);
        }
        let mut layout = Layout::start(out, self.style, self.names, &columns, "Inline tree")?;
        for (index, tree) in trees.enumerate() {
            if index > 0 {
                layout.blank_line()?;
            }
            let detail = tree.compilation.map(|it| format!("  {it}")).unwrap_or_default();
            let function = tree.function.as_deref().unwrap_or("(caller unknown)");
            let name = (layout.name(function, None, detail.len()), Style::new().bold());
            layout.row(&self.front(dim(""), tree.cost), &[name, dim(detail)])?;
            for call in &tree.calls {
                self.write_call(&mut layout, call)?;
            }
        }
        Ok(())
    }

    fn write_call(&self, layout: &mut Layout, call: &Call) -> io::Result<()> {
        // A deep call gets its depth as a number, so that indentation leaves room for its name.
        let max_levels = (layout.room() / 3 / INDENT.len()).clamp(1, MAX_LEVELS);
        let indent = INDENT.repeat((call.depth + 1).min(max_levels));
        let depth =
            if call.depth < max_levels { String::new() } else { format!("[{}] ", call.depth + 1) };
        let place = layout.place(&call.place).map(|it| format!("  {it}")).unwrap_or_default();
        let callee = layout.name(&call.callee, None, indent.len() + depth.len() + place.width());
        let (outcome, style) = match call.outcome {
            Outcome::Inlined => ("inlined", AnsiColor::Green.on_default()),
            Outcome::Late => ("late", AnsiColor::Cyan.on_default().bold()),
            Outcome::Called => ("called", AnsiColor::Red.on_default()),
        };
        let mut text = vec![dim(format!("{indent}{depth}")), (callee, Style::new()), dim(place)];
        // A log may not say which inlined copy holds a call.
        let is_misplaced = call.depth == 0 && call.caller != call.host;
        if is_misplaced && call.caller.is_none() {
            text.push(dim("  at any depth"));
        }
        layout.row(&self.front((outcome.to_owned(), style), call.cost), &text)?;

        let label = format!("{indent}  | ");
        if let Some(caller) = call.caller.as_deref().filter(|_| is_misplaced) {
            let caller = layout.name(caller, None, label.len() + "in a copy of ".len());
            layout.prose(&label, dim(format!("in a copy of {caller}")))?;
        }
        let mut lines = call.messages.clone();
        if let Some((last, provenance)) =
            lines.last_mut().zip(layout.provenance(call, label.len() + 2))
        {
            *last = format!("{last}  {provenance}");
        }
        for line in lines {
            layout.prose(&label, (line, Style::new()))?;
        }
        match layout.note(call, label.len()) {
            Some(note) => layout.prose(&label, (note, Style::new().italic())),
            None => Ok(()),
        }
    }

    /// The outcome and the costs in front of a row.
    fn front(&self, outcome: Span, cost: Option<Cost>) -> Vec<Span> {
        let mut row = vec![outcome];
        if let Some((figures, cost)) = self.figures.zip(cost) {
            row.extend(figures.value_and_share(cost.own, cost.own_is_estimate));
            row.extend(figures.value_and_share(cost.inclusive, false));
        }
        row
    }
}
