//! A diff as text.

use std::io::Write;

use anstyle::Style;
use callgrind_fmt::{Change, Diff, Presence};

use super::delta::Delta;
use crate::toolkit::{
    Cell, Column, DEFAULT_ROWS, Look, Table, first_rows, inlining_mark, place, value_text,
};

pub(super) fn write(
    diff: &Diff<'_>,
    event: usize,
    changes: &[&Change],
    top: Option<usize>,
    look: Look,
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    for (index, total) in diff.events().iter().enumerate() {
        let delta = Delta::new(diff, index, diff.totals());
        let style = if index == event { delta.style().bold() } else { Style::new() };
        look.line(out, style, format!("Total {}: {}", total.name, delta.sentence()))?;
    }
    writeln!(out)?;

    let deltas = |change: &Change| {
        [&change.self_cost, &change.inclusive].map(|pair| Delta::new(diff, event, pair))
    };
    let changes: Vec<_> =
        changes.iter().filter(|change| deltas(change).iter().any(|d| d.is_changed())).collect();
    if changes.is_empty() {
        return Ok(look.line(
            out,
            Style::new(),
            format!("No function's {} changed.", diff.events()[event].name),
        )?);
    }
    let mut table = Table::default();
    for kind in ["Self", "Incl."] {
        for title in [&format!("{kind} old"), "new", "change", "%"] {
            table.column(title, Column::Number);
        }
    }
    table.column("Function", Column::Name).column("File", Column::Path);
    let shown = first_rows(&changes, top.unwrap_or(DEFAULT_ROWS));
    for change in shown {
        table.row(deltas(change).into_iter().flat_map(cells).chain(labels(change)));
    }
    table.write(out, look)?;
    Ok(look.more(out, changes.len() - shown.len())?)
}

fn cells(delta: Delta) -> [Cell; 4] {
    let styled = |text| Cell::styled(text, delta.style());
    [
        value_text(delta.old).into(),
        value_text(delta.new).into(),
        styled(delta.change_text()),
        styled(delta.percent_text()),
    ]
}

fn labels(Change { function, presence, .. }: &Change) -> [Cell; 2] {
    let presence = match presence {
        Presence::Both => "",
        Presence::Added => " [added]",
        Presence::Removed => " [removed]",
    };
    let name = Cell::from(&function.name)
        .between("", format!("{}{presence}", inlining_mark(function.inlining)));
    [name, Cell::dim(place(&function.file, function.line.unwrap_or(0)))]
}
