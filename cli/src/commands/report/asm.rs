//! `--asm`: disassembly with the cost of each instruction.

use std::collections::HashMap;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use callgrind_fmt::{Entry, Name};
use inline_attrib::views::{Body, Files, Instruction, Step};
use serde_json::{Value, json};

use super::costs::callee_style;
use super::listing::{ELISION, counted, expand_tabs, stretches};
use super::{Report, View};
use crate::toolkit::{Cell, Table, first_rows, place};

const DEFAULT_COPIES: usize = 10;
const DEFAULT_CONTEXT: usize = 8;

pub(super) struct Asm<'a> {
    function: &'a Entry,
    copies: Vec<(Body<'a>, Vec<Instruction<'a>>)>,
    hidden: usize,
    sources: HashMap<Name, Vec<String>>,
}

impl<'a> Asm<'a> {
    pub(super) fn find(
        report: &Report<'a>,
        query: &str,
        files: &mut Files<'_>,
    ) -> anyhow::Result<Self> {
        let function = report.summary.find(query)?;
        let mut all = Body::all(report.summary, function)?;
        all.sort_by(|a, b| report.shown.rank.compare(&a.cost.inclusive, &b.cost.inclusive));
        let shown = first_rows(&all, report.limit(DEFAULT_COPIES));
        let listings = Body::disassemble(shown, report.summary.profile().symbols(), files);

        let mut sources = HashMap::new();
        for step in listings.iter().flatten().filter_map(|instruction| instruction.chain.last()) {
            sources.entry(step.file.clone()).or_insert_with(|| files.source_if_present(&step.file));
        }
        Ok(Self {
            function,
            hidden: all.len() - shown.len(),
            copies: shown.iter().cloned().zip(listings).collect(),
            sources,
        })
    }

    fn copy_heading(
        &self,
        report: &Report<'_>,
        body: &Body<'_>,
        out: &mut dyn Write,
    ) -> anyhow::Result<()> {
        let symbols = report.summary.profile().symbols();
        let calls: Vec<_> =
            symbols.inline_chain(body.routine).filter_map(|id| symbols[id].inlined).collect();
        if calls.is_empty() && self.copies.len() + self.hidden == 1 {
            return Ok(());
        }
        let cost = report.shown.rank.text_with_share(&body.cost.inclusive);
        let kind = if calls.is_empty() { "As a real function" } else { "Inlined" };
        report.look.line(out, Style::new().bold(), format!("{kind}: {cost}"))?;
        for call in calls {
            let at = format!(" at {}", short_place(&symbols[call.site.file], call.site.line));
            let name = report.look.name(&symbols[call.parent].name, at.len() + "  in ".len());
            report.look.line(out, Style::new(), format!("  in {name}{at}"))?;
        }
        Ok(writeln!(out)?)
    }

    fn table(
        &self,
        report: &Report<'_>,
        body: &Body<'_>,
        listing: &[Instruction<'_>],
    ) -> anyhow::Result<Table> {
        let minimum = report.args.min_percent.unwrap_or(0.0);
        let is_hot = |index: &usize| {
            listing[*index].cost.as_ref().is_some_and(|cost| {
                report.shown.reaches(&cost.inclusive, &body.cost.inclusive, minimum)
            })
        };
        let context = report.args.context.unwrap_or(DEFAULT_CONTEXT);
        let mut table = report.listing_table("Address", "Instruction");
        let elide = |table: &mut Table, cold: &[Instruction<'_>]| {
            if !cold.is_empty() {
                let costs = cold.iter().filter_map(|instruction| instruction.cost.as_ref());
                table.row(report.elision_row(counted(cold.len(), "instruction"), costs)?);
            }
            anyhow::Ok(())
        };
        let (mut next, mut chain) = (0, &[][..]);
        for stretch in stretches(
            (0..listing.len()).filter(is_hot),
            context,
            0..=listing.len().saturating_sub(1),
        ) {
            elide(&mut table, &listing[next..*stretch.start()])?;
            next = stretch.end() + 1;
            for (index, instruction) in listing[stretch].iter().enumerate() {
                if instruction.follows_gap && index > 0 {
                    table.row(report.listing_row(
                        None,
                        Cell::dim(ELISION),
                        Cell::dim("other code"),
                    ));
                }
                self.chain_rows(report, &mut table, chain, &instruction.chain);
                chain = &instruction.chain;
                instruction_rows(report, &mut table, instruction);
            }
        }
        elide(&mut table, &listing[next..])?;
        Ok(table)
    }

    /// A row for each step of `chain` that differs from the one `before`, the last with its source.
    fn chain_rows(&self, report: &Report<'_>, table: &mut Table, before: &[Step], chain: &[Step]) {
        if before == chain {
            return;
        }
        let same = before.iter().zip(chain).take_while(|(a, b)| a == b).count();
        for (depth, step) in chain.iter().enumerate().skip(same.min(chain.len().saturating_sub(1)))
        {
            let (indent, at) = ("  ".repeat(depth), short_place(&step.file, step.line));
            let is_same_function =
                before.get(depth).is_some_and(|b| depth <= same && b.function == step.function);
            if depth > 0 && !is_same_function {
                let name = Cell::styled(&step.function, callee_style(true))
                    .between(format!("{}↳ ", &indent[2..]), " [inlined]");
                table.row(report.listing_row(None, Cell::default(), name));
            }
            let line = (step.line as usize)
                .checked_sub(1)
                .and_then(|line| self.sources.get(&step.file)?.get(line));
            let code = line.map(|line| expand_tabs(line.trim())).unwrap_or_default();
            if !at.is_empty() {
                let text = Cell::styled(
                    format!("{indent}{at}  {code}").trim_end(),
                    AnsiColor::Green.on_default(),
                );
                table.row(report.listing_row(None, Cell::default(), text));
            }
        }
    }
}

fn instruction_rows(report: &Report<'_>, table: &mut Table, instruction: &Instruction<'_>) {
    const INDENT: &str = "    ";
    let Instruction { address, text, target, cost, .. } = instruction;
    let code = match target {
        _ if *address == 0 => Cell::dim("(no address)"),
        Some(target) => Cell::from(target).between(format!("{INDENT}{text} <"), ">").plain(),
        None => format!("{INDENT}{text}").trim_end().into(),
    };
    let address = if *address == 0 { Cell::default() } else { Cell::dim(format!("{address:x}")) };
    table.row(report.listing_row(cost.as_ref(), address, code));
    match cost {
        // The target of a direct call says it all.
        Some(cost) if target.is_none() || cost.callees.len() > 1 => {
            report.callee_rows(table, cost, INDENT)
        }
        _ => {}
    }
}

fn short_place(file: &Name, line: u32) -> String {
    place(&file.basename().into(), line)
}

impl View for Asm<'_> {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        report.function_heading(self.function, out)?;
        for (body, listing) in &self.copies {
            writeln!(out)?;
            self.copy_heading(report, body, out)?;
            self.table(report, body, listing)?.write(out, report.look)?;
        }
        Ok(report.look.more(out, self.hidden)?)
    }

    fn json(&self, report: &Report<'_>) -> Value {
        let symbols = report.summary.profile().symbols();
        let step = |function: &Name, file: &Name, line| json!({"function": function.to_str(), "file": file.to_str(), "line": line});
        let instruction = |Instruction { address, text, target, chain, cost, .. }: &Instruction<
            '_,
        >| {
            let chain: Value = chain.iter().map(|s| step(&s.function, &s.file, s.line)).collect();
            let object =
                json!({"address": address, "text": text, "target": target, "chain": chain});
            match cost {
                Some(cost) => report.cost_json(object, cost),
                None => object,
            }
        };
        let copies = self.copies.iter().map(|(body, listing)| {
            let calls = symbols.inline_chain(body.routine).filter_map(|id| symbols[id].inlined);
            let calls: Value = calls
                .map(|c| step(&symbols[c.parent].name, &symbols[c.site.file], c.site.line))
                .collect();
            let instructions: Value = listing.iter().map(instruction).collect();
            report.cost_json(json!({"inlined_in": calls, "instructions": instructions}), &body.cost)
        });
        json!({"function": report.entry_json(self.function), "copies": copies.collect::<Value>()})
    }
}
