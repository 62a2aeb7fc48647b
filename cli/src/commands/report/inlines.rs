//! `--inlines`: the inline tree of each real function.

use std::io::Write;

use anstyle::Style;
use callgrind_fmt::{Routine, Symbols};
use views::json::{JsonContent, JsonNode};
use views::{Files, InlineNode, InlineTree};

use super::context::{Report, View, callee_style};
use crate::shell::Messages;
use crate::toolkit::{Cell, Column, Table, grouped, keep_first, place};

const DEFAULT_TREES: usize = 10;
/// Without a named function, copies below this percentage of their host are left out of the text.
const DEFAULT_MIN_PERCENT: f64 = 0.5;
/// Deeper nodes are indented no further, so that their names keep some room.
const MAX_INDENT: usize = 48;

pub(super) struct Inlines {
    trees: Vec<InlineTree>,
    hidden: usize,
    min_percent: f64,
}

/// A row of a tree that has yet to be written.
struct PendingRow {
    content: RowContent,
    /// The lines that are drawn before its name.
    branch: String,
    /// The lines that are drawn before the branches of its children.
    trunk: String,
}

enum RowContent {
    /// The node with this index.
    Node(usize),
    /// Siblings that are too cheap for rows of their own.
    Cold(Vec<usize>),
}

impl Inlines {
    pub(super) fn find(
        report: &Report<'_>,
        query: Option<&str>,
        files: &mut Files<'_>,
        messages: &Messages,
    ) -> anyhow::Result<Self> {
        let symbols = report.profile().symbols();
        let function = query.map(|query| report.find(query)).transpose()?;
        if symbols.routines().all(|(_, routine)| routine.inlined.is_none()) {
            messages.note(
                "the profile names no inlined calls: pass Valgrind's through callgrind-inline, \
                 and keep the default --inline frames",
            );
        }

        let mut trees = InlineTree::all(report.summary, function)?;
        if function.is_none() {
            // A function alone is worth a tree only for the GUID and the hash of its probes.
            trees.retain(|tree| {
                tree.nodes.len() > 1 || symbols[tree.nodes[0].routine].probe.is_some()
            });
        }
        InlineTree::rank(&mut trees, &report.ranking);
        let hidden = keep_first(&mut trees, report.limits.top.unwrap_or(DEFAULT_TREES));
        InlineTree::measure(&mut trees, report.profile(), files);

        let by_default = if function.is_some() { 0.0 } else { DEFAULT_MIN_PERCENT };
        Ok(Self { trees, hidden, min_percent: report.limits.min_percent.unwrap_or(by_default) })
    }

    /// Adds the rows of `tree`, depth first. A loop takes the place of recursion, since the depth of
    /// a tree is up to the file.
    fn add_tree(
        &self,
        report: &Report<'_>,
        table: &mut Table,
        tree: &InlineTree,
    ) -> anyhow::Result<()> {
        let max_indent = MAX_INDENT.min(report.style.room(0) / 4);
        let root = PendingRow {
            content: RowContent::Node(0),
            branch: String::new(),
            trunk: String::new(),
        };
        let mut pending = vec![root];
        while let Some(PendingRow { content, branch, trunk }) = pending.pop() {
            let node = match content {
                RowContent::Node(index) => &tree.nodes[index],
                RowContent::Cold(siblings) => {
                    table.row(cold_row(report, tree, &siblings, &branch)?);
                    continue;
                }
            };
            table.row(node_row(report, node, &branch));

            // The last child goes on the stack first, so that it comes off last.
            for (from_end, content) in
                self.child_rows(report, tree, node).into_iter().rev().enumerate()
            {
                let (fork, below) = if from_end == 0 { ("└ ", "  ") } else { ("├ ", "│ ") };
                let below = if trunk.chars().count() < max_indent { below } else { "" };
                let (branch, trunk) = (format!("{trunk}{fork}"), format!("{trunk}{below}"));
                pending.push(PendingRow { content, branch, trunk });
            }
        }
        Ok(())
    }

    /// A row for each hot child of `node`, and then one for all the others.
    fn child_rows(
        &self,
        report: &Report<'_>,
        tree: &InlineTree,
        node: &InlineNode,
    ) -> Vec<RowContent> {
        let whole = &tree.nodes[0].inclusive;
        let is_hot = |&child: &usize| {
            self.min_percent == 0.0
                || report.ranking.reaches(&tree.nodes[child].inclusive, whole, self.min_percent)
        };
        let (hot, cold): (Vec<usize>, Vec<usize>) = node.children.iter().copied().partition(is_hot);
        let mut rows: Vec<_> = hot.into_iter().map(RowContent::Node).collect();
        if !cold.is_empty() {
            rows.push(RowContent::Cold(cold));
        }
        rows
    }
}

fn node_row(report: &Report<'_>, node: &InlineNode, branch: &str) -> Vec<Cell> {
    let own = report.self_cells_if_any(&node.own);
    let inclusive = report.cells(&node.inclusive, node.is_bound);
    [own, inclusive, labels(report.profile().symbols(), node, branch)].concat()
}

fn cold_row(
    report: &Report<'_>,
    tree: &InlineTree,
    siblings: &[usize],
    branch: &str,
) -> anyhow::Result<Vec<Cell>> {
    let events = report.profile().events();
    let mut cost = events.empty_row();
    let mut is_bound = false;
    for node in siblings.iter().map(|&index| &tree.nodes[index]) {
        events.combine(&mut cost, node.inclusive.iter().copied())?;
        is_bound |= node.is_bound;
    }
    let label = Cell::dim(format!("{} more", siblings.len())).between(branch, "");
    Ok([report.blank_self_cells(), report.cells(&cost, is_bound), vec![Cell::default(), label]]
        .concat())
}

/// The cells of a node from the column of bytes on.
fn labels(symbols: &Symbols, node: &InlineNode, branch: &str) -> Vec<Cell> {
    let Routine { name, inlined, probe, file, line, .. } = &symbols[node.routine];
    let (style, call_site) = match inlined {
        Some(call) => (callee_style(true), place(&symbols[call.site.file], call.site.line)),
        None => (Style::new().bold(), place(&symbols[*file], line.unwrap_or(0))),
    };
    // A call site's index is the id of a probe where there are probes, and else a bytecode index.
    let index = inlined.and_then(|call| call.site.index).map(Cell::from).unwrap_or_default();
    let (bytecode, probe_id) =
        if probe.is_some() { (Cell::default(), index) } else { (index, Cell::default()) };
    let hex = |number: u64| Cell::dim(format!("{number:#018x}"));
    vec![
        node.code_bytes.map(grouped).unwrap_or_default().into(),
        Cell::styled(name, style).between(branch, "").declared_on(*line),
        Cell::dim(call_site),
        bytecode,
        probe_id,
        probe.map(|probe| hex(probe.guid)).unwrap_or_default(),
        probe.and_then(|probe| probe.hash).map(hex).unwrap_or_default(),
    ]
}

impl View for Inlines {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        if self.trees.is_empty() {
            return Ok(());
        }
        let mut table = report.cost_table();
        table
            .column("Bytes", Column::Number)
            .column("Function", Column::Name)
            .column("Call site", Column::Site)
            .column("Bytecode", Column::Extra)
            .column("Probe", Column::Number)
            .column("GUID", Column::Extra)
            .column("Hash", Column::Extra);
        for (index, tree) in self.trees.iter().enumerate() {
            if index > 0 {
                table.row([]);
            }
            self.add_tree(report, &mut table, tree)?;
        }
        report.write_table(table, out)?;
        Ok(report.style.more(out, self.hidden)?)
    }

    fn json<'s>(&'s self, report: &'s Report<'_>) -> JsonContent<'s> {
        let nodes = self.trees.iter().flat_map(|tree| &tree.nodes);
        JsonContent::Inlines {
            nodes: nodes.map(|it| JsonNode::new(report.profile(), it)).collect(),
        }
    }
}
