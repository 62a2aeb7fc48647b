//! `--graph`: the call graph in Graphviz's DOT language.

use std::io::Write;

use callgrind_fmt::{Entry, Inlining};
use inline_attrib::views::Edge;

use super::{By, Report};
use crate::shell::Printable;
use crate::toolkit::{Metric, first_rows, percent, shorten_name, shorten_path};

const DEFAULT_NODES: usize = 80;
const DEFAULT_MIN_PERCENT: f64 = 1.0;
/// An edge may be this many times cheaper than a node, so that few nodes lose all their callers.
const EDGE_LENIENCE: f64 = 5.0;
const LABEL_WIDTH: usize = 48;
/// Graphviz refuses longer strings.
const TOOLTIP_WIDTH: usize = 1000;

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
    let (rank, totals) = (report.shown.rank, report.summary.profile().totals().to_vec());
    let minimum = report.args.min_percent.unwrap_or(DEFAULT_MIN_PERCENT);
    let mut hot: Vec<&Entry> = report.summary.entries().iter().collect();
    hot.retain(|entry| report.shown.reaches(&entry.inclusive, &totals, minimum));
    hot.sort_by(|a, b| rank.compare(&a.inclusive, &b.inclusive));
    let nodes = first_rows(&hot, report.args.top.unwrap_or(DEFAULT_NODES));
    let mut edges = Edge::among(report.summary, nodes)?;
    edges.retain(|edge| report.shown.reaches(&edge.cost, &totals, minimum / EDGE_LENIENCE));
    // Calls within one file or object are not recursion.
    edges.retain(|edge| report.args.by == By::Function || edge.from != edge.to);

    let caption = format!("{} {} in all; dashed is inlined", rank.text(&totals), rank.event().name);
    writeln!(out, "digraph profile {{")?;
    writeln!(out, "  graph [label=\"{}\", fontname=Helvetica, ranksep=0.3];", quoted(&caption))?;
    writeln!(out, "  node [shape=box, fontname=Helvetica, fontsize=11];")?;
    writeln!(out, "  edge [fontname=Helvetica, fontsize=10];")?;
    for (index, entry) in nodes.iter().enumerate() {
        let name = Printable(&entry.name.to_str()).to_string();
        let shorten = if report.args.by == By::Function { shorten_name } else { shorten_path };
        let (label, tooltip) =
            (quoted(&shorten(&name, LABEL_WIDTH)), quoted(&shorten(&name, TOOLTIP_WIDTH)));
        let (inclusive, own) = (amount(rank, &entry.inclusive), amount(rank, &entry.self_cost));
        let style =
            if entry.inlining == Inlining::Always { "filled,rounded,dashed" } else { "filled" };
        let fill = heat(rank, &entry.inclusive, 0.08, 1.0);
        writeln!(
            out,
            "  n{index} [label=\"{label}\\n{inclusive} (self {own})\", tooltip=\"{tooltip}\", \
             style=\"{style}\", fillcolor=\"{fill}\"];"
        )?;
    }
    for Edge { from, to, is_inlined, cost, .. } in &edges {
        let (label, colour) = (amount(rank, cost), heat(rank, cost, 0.4, 0.7));
        let width = 1.0 + 3.0 * weight(rank, cost);
        let style = if *is_inlined { "style=dashed, arrowhead=empty" } else { "style=solid" };
        writeln!(
            out,
            "  n{from} -> n{to} [label=\" {label}\", {style}, color=\"{colour}\", penwidth={width:.1}];"
        )?;
    }
    Ok(writeln!(out, "}}")?)
}

fn amount(rank: Metric<'_>, row: &[Option<i64>]) -> String {
    rank.share(row).map_or_else(|| rank.text(row), percent)
}

/// From 0 to 1. The root spreads out the small shares, which most nodes have.
fn weight(rank: Metric<'_>, row: &[Option<i64>]) -> f64 {
    rank.share(row).map_or(0.0, |share| share.abs().min(1.0).sqrt())
}

/// From pale yellow to red, as hue, saturation and value.
fn heat(rank: Metric<'_>, row: &[Option<i64>], least_saturation: f64, value: f64) -> String {
    let weight = weight(rank, row);
    format!("{:.3} {:.3} {value:.3}", 0.16 * (1.0 - weight), least_saturation + 0.55 * weight)
}

/// The inside of a DOT string. Graphviz also reads entities such as `&lt;` in one.
fn quoted(text: &str) -> String {
    Printable(text).to_string().replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
