//! `--by thread`, `--by process` and `--by label:KEY`.

use std::io::Write;

use anstyle::Style;
use anyhow::bail;
use views::json::{JsonContent, JsonGroup};
use views::{Group, GroupBy, GroupError};

use super::context::{Report, View};
use crate::toolkit::{Cell, Column, DEFAULT_ROWS, Table, keep_first};

pub(super) struct Groups {
    by: GroupBy,
    groups: Vec<Group>,
    hidden: usize,
}

impl Groups {
    pub(super) fn rank(report: &Report<'_>, by: &GroupBy) -> anyhow::Result<Self> {
        let mut groups = match by.groups(report.profile(), report.ranking.rank) {
            Err(error @ GroupError::NoStacks) => bail!(
                "{error}; perf-callgrind and callgrind-import keep them unless --no-stacks is given"
            ),
            groups => groups?,
        };
        groups.retain(|group| report.lists(&group.cost));
        let hidden = keep_first(&mut groups, report.limits.top.unwrap_or(DEFAULT_ROWS));
        Ok(Self { by: by.clone(), groups, hidden })
    }
}

impl View for Groups {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        report.profile_heading(out)?;
        if self.groups.is_empty() {
            return Ok(report.style.line(out, Style::new(), "The profile holds no costs.")?);
        }
        let (title, id_title) = match &self.by {
            GroupBy::Thread => ("Thread", "TID"),
            GroupBy::Process => ("Process", "PID"),
            GroupBy::Label(key) => (key.as_str(), ""),
        };
        let mut table = Table::default();
        report.add_cost_columns(&mut table, "Cost");
        table.column(title, Column::Text).column(id_title, Column::Number);
        table.column("Process", Column::Text);
        for Group { name, id, process, cost, .. } in &self.groups {
            let labels = vec![
                match id {
                    _ if !name.is_unknown() => name.into(),
                    Some(_) => Cell::dim("(unnamed)"),
                    None => Cell::dim("(none)"),
                },
                id.map(Cell::from).unwrap_or_default(),
                process.as_ref().map(Cell::dim).unwrap_or_default(),
            ];
            table.row([report.cells(cost, false), labels].concat());
        }
        table.write(out, report.style)?;
        Ok(report.style.more(out, self.hidden)?)
    }

    fn json<'s>(&'s self, report: &'s Report<'_>) -> JsonContent<'s> {
        let events = report.profile().events();
        let rows = self.groups.iter().map(|group| JsonGroup::new(events, group)).collect();
        match self.by {
            GroupBy::Thread => JsonContent::Threads { threads: rows },
            GroupBy::Process => JsonContent::Processes { processes: rows },
            GroupBy::Label(_) => JsonContent::Labels { labels: rows },
        }
    }
}
