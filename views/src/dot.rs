//! The call graph in Graphviz's DOT language.

use std::fmt::{self, Display};

use callgrind_fmt::{Entry, Grouping, Inlining, Overflow, Summary};
use stacks::shorten::{Shortener, shorten_path, shorten_text};

use crate::{Edge, Metric, Ranking, percent};

/// An edge may be this many times cheaper than a node, so that few nodes lose all their callers.
const EDGE_LENIENCE: f64 = 5.0;
const LABEL_WIDTH: usize = 48;
/// Graphviz refuses longer strings.
const TOOLTIP_WIDTH: usize = 1000;

/// The costliest part of a call graph. It displays as DOT.
#[derive(Clone, Debug)]
pub struct Dot<'a> {
    rank: Metric<'a>,
    total: String,
    /// Each node with its short name.
    nodes: Vec<(&'a Entry, String)>,
    edges: Vec<Edge>,
}

impl<'a> Dot<'a> {
    /// The graph of the `max_nodes` costliest entries, or of all for 0, that have at least
    /// `min_percent` of the total.
    pub fn new(
        summary: &'a Summary<'_>,
        ranking: &Ranking<'a>,
        max_nodes: usize,
        min_percent: f64,
    ) -> Result<Self, Overflow> {
        let rank = ranking.rank;
        let totals = summary.profile().totals().to_vec();
        let are_functions = summary.grouping() == Grouping::Function;

        let mut nodes: Vec<&Entry> = summary.entries().iter().collect();
        nodes.retain(|entry| ranking.reaches(&entry.inclusive, &totals, min_percent));
        nodes.sort_by(|a, b| rank.compare(&a.inclusive, &b.inclusive));
        if max_nodes > 0 {
            nodes.truncate(max_nodes);
        }
        let mut edges = Edge::among(summary, &nodes)?;
        edges.retain(|edge| ranking.reaches(&edge.cost, &totals, min_percent / EDGE_LENIENCE));
        // Calls within one file or object are not recursion.
        edges.retain(|edge| are_functions || edge.from != edge.to);

        let names: Vec<_> = summary.entries().iter().map(|entry| entry.name.to_str()).collect();
        let shortener = Shortener::new(names.iter().map(|name| &**name));
        let label = |entry: &Entry| match entry.name.to_str() {
            name if are_functions => shortener.shorten_with_line(&name, entry.line, LABEL_WIDTH),
            path => shorten_path(&path, LABEL_WIDTH),
        };
        let nodes = nodes.into_iter().map(|entry| (entry, label(entry))).collect();
        Ok(Self { rank, total: rank.text(&totals), nodes, edges })
    }

    /// A percentage where the event has one, and else the value.
    fn amount(&self, row: &[Option<i64>], is_bound: bool) -> String {
        let mark = if is_bound && self.rank.is_sum() { "≤" } else { "" };
        format!("{mark}{}", self.rank.share(row).map_or_else(|| self.rank.text(row), percent))
    }

    /// From 0 to 1. The square root spreads out the small shares, which most nodes have.
    fn weight(&self, row: &[Option<i64>]) -> f64 {
        self.rank.share(row).map_or(0.0, |share| share.abs().min(1.0).sqrt())
    }

    /// From pale yellow to red, as hue, saturation and value.
    fn colour(&self, row: &[Option<i64>], least_saturation: f64, value: f64) -> String {
        let weight = self.weight(row);
        format!("{:.3} {:.3} {value:.3}", 0.16 * (1.0 - weight), least_saturation + 0.55 * weight)
    }
}

impl Display for Dot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let caption =
            quoted(&format!("{} {} in all; dashed is inlined", self.total, self.rank.name()));
        writeln!(f, "digraph profile {{")?;
        writeln!(f, "  graph [label=\"{caption}\", fontname=Helvetica, ranksep=0.3];")?;
        writeln!(f, "  node [shape=box, fontname=Helvetica, fontsize=11];")?;
        writeln!(f, "  edge [fontname=Helvetica, fontsize=10];")?;
        for (index, (entry, label)) in self.nodes.iter().enumerate() {
            let label = quoted(label);
            let tooltip = quoted(&shorten_text(&entry.name.to_str(), TOOLTIP_WIDTH));
            let inclusive = self.amount(&entry.inclusive, entry.is_bound);
            let own = self.amount(&entry.self_cost, false);
            let is_inlined = entry.inlining == Inlining::Always;
            let style = if is_inlined { "filled,rounded,dashed" } else { "filled" };
            let fill = self.colour(&entry.inclusive, 0.08, 1.0);
            writeln!(
                f,
                "  n{index} [label=\"{label}\\n{inclusive} (self {own})\", tooltip=\"{tooltip}\", \
                 style=\"{style}\", fillcolor=\"{fill}\"];"
            )?;
        }
        for Edge { from, to, is_inlined, cost, is_bound } in &self.edges {
            let label = self.amount(cost, *is_bound);
            let style = if *is_inlined { "style=dashed, arrowhead=empty" } else { "style=solid" };
            let colour = self.colour(cost, 0.4, 0.7);
            let width = 1.0 + 3.0 * self.weight(cost);
            writeln!(
                f,
                "  n{from} -> n{to} [label=\" {label}\", {style}, color=\"{colour}\", \
                 penwidth={width:.1}];"
            )?;
        }
        writeln!(f, "}}")
    }
}

/// The inside of a DOT string. Graphviz also reads entities such as `&lt;` in one.
fn quoted(text: &str) -> String {
    let mut quoted = String::new();
    for c in text.chars() {
        match c {
            '\\' | '"' => quoted.extend(['\\', c]),
            '&' => quoted.push_str("&amp;"),
            _ if inlinegrind_text::is_control(c) => {
                quoted.push_str(&format!("\\{}", c.escape_default()))
            }
            _ => quoted.push(c),
        }
    }
    quoted
}
