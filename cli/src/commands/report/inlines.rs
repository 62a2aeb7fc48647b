//! `--inlines`: the inline tree of each real function.

use std::io::Write;

use anstyle::Style;
use callgrind_fmt::{Routine, Symbols};
use inline_attrib::views::{Files, InlineNode, InlineTree};
use serde_json::{Value, json};

use super::costs::callee_style;
use super::{Report, View};
use crate::shell::Messages;
use crate::toolkit::{Cell, Column, JsonRow, Table, first_rows, grouped, place};

const DEFAULT_HOSTS: usize = 10;
/// Without a named function, copies below this percentage of their host are left out of the text.
const DEFAULT_MIN_PERCENT: f64 = 0.5;
/// Deeper nodes are indented no further, so that their names keep some room.
const MAX_INDENT: usize = 48;

pub(super) struct Inlines {
    trees: Vec<InlineTree>,
    hidden: usize,
    min_percent: f64,
}

impl Inlines {
    pub(super) fn find(
        report: &Report<'_>,
        query: Option<&str>,
        files: &mut Files<'_>,
        messages: &Messages,
    ) -> anyhow::Result<Self> {
        let (profile, rank) = (report.summary.profile(), report.shown.rank);
        let function = query.map(|query| report.summary.find(query)).transpose()?;
        let mut all = InlineTree::all(report.summary, function)?;
        let says_something = |tree: &InlineTree| {
            tree.nodes.len() > 1 || profile.symbols()[tree.nodes[0].routine].probe.is_some()
        };
        all.retain(|tree| function.is_some() || says_something(tree));
        if profile.symbols().routines().all(|(_, routine)| routine.inlined.is_none()) {
            messages.note(
                "the profile names no inlined calls: pass Valgrind's through callgrind-inline, \
                 and keep the default --inline frames",
            );
        }
        all.sort_by(|a, b| {
            let by_inclusive = rank.compare(&a.nodes[0].inclusive, &b.nodes[0].inclusive);
            if report.args.inclusive {
                by_inclusive
            } else {
                rank.compare(&a.own, &b.own).then(by_inclusive)
            }
        });
        let shown = first_rows(&all, report.limit(DEFAULT_HOSTS)).len();
        let hidden = all.drain(shown..).len();
        for tree in &mut all {
            for index in 0..tree.nodes.len() {
                let mut children = std::mem::take(&mut tree.nodes[index].children);
                children.sort_by(|&a, &b| {
                    rank.compare(&tree.nodes[a].inclusive, &tree.nodes[b].inclusive)
                });
                tree.nodes[index].children = children;
            }
        }
        InlineTree::measure(&mut all, profile, files);
        let by_default = if function.is_some() { 0.0 } else { DEFAULT_MIN_PERCENT };
        Ok(Self { trees: all, hidden, min_percent: report.args.min_percent.unwrap_or(by_default) })
    }

    fn add_tree(
        &self,
        report: &Report<'_>,
        table: &mut Table,
        tree: &InlineTree,
    ) -> anyhow::Result<()> {
        let (shown, profile) = (&report.shown, report.summary.profile());
        let is_hot = |&child: &usize| {
            self.min_percent == 0.0
                || shown.reaches(
                    &tree.nodes[child].inclusive,
                    &tree.nodes[0].inclusive,
                    self.min_percent,
                )
        };
        // A row to come: one node or its cold siblings, the lines before it, and those under it.
        let mut pending = vec![(Ok(0), String::new(), String::new())];
        while let Some((row, branch, trunk)) = pending.pop() {
            let node = match row {
                Ok(index) => &tree.nodes[index],
                Err::<_, Vec<usize>>(cold) => {
                    let mut cost = profile.events().empty_row();
                    cold.iter().try_for_each(|&i| {
                        profile.events().combine(&mut cost, tree.nodes[i].inclusive.iter().copied())
                    })?;
                    let label = Cell::dim(format!("{branch}{} more", cold.len()));
                    table.row(
                        [shown.cells(None), shown.cells(Some(&cost)), vec![Cell::default(), label]]
                            .concat(),
                    );
                    continue;
                }
            };
            let own = shown.cells(Some(&node.own[..]).filter(|own| shown.has_cost(own)));
            table.row(
                [own, shown.cells(Some(&node.inclusive)), labels(profile.symbols(), node, branch)]
                    .concat(),
            );

            let (hot, cold): (Vec<usize>, Vec<usize>) =
                node.children.iter().copied().partition(is_hot);
            let rows = hot.into_iter().map(Ok).chain((!cold.is_empty()).then_some(Err(cold)));
            for (from_end, row) in rows.rev().enumerate() {
                let (branch, below) = if from_end == 0 { ("└ ", "  ") } else { ("├ ", "│ ") };
                let below = if trunk.chars().count() < MAX_INDENT { below } else { "" };
                pending.push((row, format!("{trunk}{branch}"), format!("{trunk}{below}")));
            }
        }
        Ok(())
    }
}

fn labels(symbols: &Symbols, node: &InlineNode, branch: String) -> Vec<Cell> {
    let Routine { name, inlined, probe, file, line, .. } = &symbols[node.routine];
    let style = if inlined.is_some() { callee_style(true) } else { Style::new().bold() };
    let site = inlined.map(|copy| copy.site);
    let at = site.map_or_else(
        || place(&symbols[*file], line.unwrap_or(0)),
        |site| place(&symbols[site.file], site.line),
    );
    let hex = |number: Option<u64>| {
        Cell::dim(number.map(|number| format!("{number:#018x}")).unwrap_or_default())
    };
    let index = |is_wanted: bool| {
        Cell::from(
            site.and_then(|site| site.index)
                .filter(|_| is_wanted)
                .map(|index| index.to_string())
                .unwrap_or_default(),
        )
    };
    vec![
        node.code_bytes.map(grouped).unwrap_or_default().into(),
        Cell::styled(name, style).between(branch, ""),
        Cell::dim(at),
        index(probe.is_none()),
        index(probe.is_some()),
        hex(probe.map(|probe| probe.guid)),
        hex(probe.and_then(|probe| probe.hash)),
    ]
}

impl View for Inlines {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        if self.trees.is_empty() {
            return Ok(());
        }
        let mut table = Table::default();
        report.shown.add_columns(&mut table, "Self");
        report.shown.add_columns(&mut table, "Inclusive");
        table
            .column("Bytes", Column::Number)
            .column("Function", Column::Name)
            .column("Call site", Column::Path);
        table.column("Bytecode", Column::Number).column("Probe", Column::Number);
        table.column("GUID", Column::Label).column("Hash", Column::Label);
        for (index, tree) in self.trees.iter().enumerate() {
            if index > 0 {
                table.row([]);
            }
            self.add_tree(report, &mut table, tree)?;
        }
        table.write(out, report.look)?;
        Ok(report.look.more(out, self.hidden)?)
    }

    fn json(&self, report: &Report<'_>) -> Value {
        let profile = report.summary.profile();
        let (symbols, events) = (profile.symbols(), profile.events());
        let hex = |number: u64| format!("{number:#018x}");
        let nodes = self.trees.iter().flat_map(|tree| &tree.nodes).map(|node| {
            let Routine { name, file, object, inlined, probe, .. } = &symbols[node.routine];
            let call_site = inlined.map(|copy| {
                let site = copy.site;
                let mut json = json!({"file": symbols[site.file].to_str(), "line": site.line, "column": site.column});
                site.index.inspect(|&index| json[if probe.is_some() { "probe" } else { "bytecode_index" }] = json!(index));
                json
            });
            json!({
                "id": node.routine.index(),
                "parent": inlined.map(|copy| copy.parent.index()),
                "name": name.to_str(),
                "file": symbols[*file].to_str(),
                "object": symbols[*object].path.to_str(),
                "call_site": call_site,
                "self": JsonRow(events, &node.own),
                "inclusive": JsonRow(events, &node.inclusive),
                "code_bytes": node.code_bytes,
                "guid": probe.map(|probe| hex(probe.guid)),
                "hash": probe.and_then(|probe| probe.hash).map(hex),
            })
        });
        json!({"nodes": nodes.collect::<Value>()})
    }
}
