//! `--asm`: disassembly with the cost of each instruction.

use std::collections::HashMap;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use callgrind_fmt::{Entry, Name};
use views::json::{JsonContent, JsonCopy, JsonEntry};
use views::{Body, ChainLink, Files, Instruction, JumpCount, SourceText, line_text};

use super::context::{Report, View, callee_style};
use super::listing::{ELISION, Listing, counted, expand_tabs, shown_ranges};
use crate::toolkit::{Cell, Table, grouped, keep_first, place};

const DEFAULT_COPIES: usize = 10;
const DEFAULT_CONTEXT: usize = 8;
const INDENT: &str = "    ";

pub(super) struct Asm<'a> {
    function: &'a Entry,
    copies: Vec<(Body<'a>, Vec<Instruction<'a>>)>,
    hidden: usize,
    sources: HashMap<Name, SourceText>,
}

impl<'a> Asm<'a> {
    pub(super) fn find(
        report: &Report<'a>,
        query: &str,
        files: &mut Files<'_>,
    ) -> anyhow::Result<Self> {
        let function = report.find(query)?;
        let mut bodies = Body::all(report.summary, function)?;
        bodies.sort_by(|a, b| report.ranking.rank.compare(&a.cost.inclusive, &b.cost.inclusive));
        let hidden = keep_first(&mut bodies, report.limits.top.unwrap_or(DEFAULT_COPIES));
        let listings = Body::disassemble(&bodies, report.profile().symbols(), files);

        let mut sources = HashMap::new();
        for step in listings.iter().flatten().filter_map(|instruction| instruction.chain.last()) {
            sources.entry(step.file.clone()).or_insert_with(|| files.text_if_present(&step.file));
        }
        Ok(Self { function, copies: bodies.into_iter().zip(listings).collect(), hidden, sources })
    }

    /// Says what a copy costs and where it was inlined, unless it is the one real function.
    fn copy_heading(
        &self,
        report: &Report<'_>,
        body: &Body<'_>,
        out: &mut dyn Write,
    ) -> anyhow::Result<()> {
        let (symbols, rank) = (report.profile().symbols(), report.ranking.rank);
        let calls: Vec<_> =
            symbols.inline_chain(body.routine).filter_map(|id| symbols[id].inlined).collect();
        if calls.is_empty() && self.copies.len() + self.hidden == 1 {
            return Ok(());
        }
        let kind = if calls.is_empty() { "As a real function" } else { "Inlined" };
        let mark = report.bound_mark(rank, body.cost.is_bound);
        let cost = rank.text_with_share(&body.cost.inclusive);
        report.style.line(out, Style::new().bold(), format!("{kind}: {mark}{cost}"))?;
        for call in calls {
            let at = format!(" at {}", short_place(&symbols[call.site.file], call.site.line));
            let parent = &symbols[call.parent];
            let name = report.short_name(&parent.name, parent.line, at.len() + "  in ".len());
            report.style.line(out, Style::new(), format!("  in {name}{at}"))?;
        }
        Ok(writeln!(out)?)
    }

    fn table(
        &self,
        report: &Report<'_>,
        body: &Body<'_>,
        instructions: &[Instruction<'_>],
    ) -> anyhow::Result<Table> {
        let min_percent = report.limits.min_percent.unwrap_or(0.0);
        let is_hot = |&index: &usize| {
            let cost = instructions[index].cost.as_ref();
            cost.is_some_and(|it| {
                report.ranking.reaches(&it.inclusive, &body.cost.inclusive, min_percent)
            })
        };
        let hot = (0..instructions.len()).filter(is_hot);
        let context = report.limits.context.unwrap_or(DEFAULT_CONTEXT);

        let mut listing = Listing::new(report, "Address", "Instruction");
        let mut next = 0;
        let mut chain: &[ChainLink] = &[];
        for range in shown_ranges(hot, context, 0..=instructions.len().saturating_sub(1)) {
            add_cold(&mut listing, &instructions[next..*range.start()])?;
            next = range.end() + 1;
            for (index, instruction) in instructions[range].iter().enumerate() {
                if instruction.follows_gap && index > 0 {
                    listing.add_row(None, Cell::dim(ELISION), Cell::dim("other code"));
                }
                self.add_chain(&mut listing, chain, &instruction.chain);
                chain = &instruction.chain;
                add_instruction(&mut listing, instruction);
            }
        }
        add_cold(&mut listing, &instructions[next..])?;
        Ok(listing.table)
    }

    /// Adds a row for each step of `chain` that differs from the chain `before`, with its source.
    fn add_chain(&self, listing: &mut Listing<'_>, before: &[ChainLink], chain: &[ChainLink]) {
        if before == chain {
            return;
        }
        let common = before.iter().zip(chain).take_while(|(a, b)| a == b).count();
        // After a return from inlined code, the line that called it is shown again.
        let first_shown = common.min(chain.len().saturating_sub(1));
        for (depth, step) in chain.iter().enumerate().skip(first_shown) {
            let stays_in_function =
                depth <= common && before.get(depth).is_some_and(|it| it.function == step.function);
            if depth > 0 && !stays_in_function {
                let arrow = format!("{}↳ ", "  ".repeat(depth - 1));
                let name =
                    Cell::styled(&step.function, callee_style(true)).between(arrow, " [inlined]");
                listing.add_row(None, Cell::default(), name);
            }
            let place = short_place(&step.file, step.line);
            if !place.is_empty() {
                let code = self.sources.get(&step.file).and_then(|text| line_text(text, step.line));
                let code = expand_tabs(code.unwrap_or_default().trim());
                let text = format!("{}{place}  {code}", "  ".repeat(depth));
                let text = Cell::styled(text.trim_end(), AnsiColor::Green.on_default());
                listing.add_row(None, Cell::default(), text);
            }
        }
    }
}

fn add_cold(listing: &mut Listing<'_>, cold: &[Instruction<'_>]) -> anyhow::Result<()> {
    if cold.is_empty() {
        return Ok(());
    }
    let costs = cold.iter().filter_map(|instruction| instruction.cost.as_ref());
    listing.add_elision(counted(cold.len(), "instruction"), costs)
}

fn add_instruction(listing: &mut Listing<'_>, instruction: &Instruction<'_>) {
    let Instruction { address, text, target, cost, jumps, .. } = instruction;
    let (number, code) = match target {
        _ if *address == 0 => (Cell::default(), Cell::dim("(no address)")),
        Some(target) => {
            let code = Cell::from(target).between(format!("{INDENT}{text} <"), ">").plain();
            (Cell::dim(format!("{address:x}")), code)
        }
        None => (Cell::dim(format!("{address:x}")), format!("{INDENT}{text}").trim_end().into()),
    };
    listing.add_row(cost.as_ref(), number, code);
    for jump in jumps {
        listing.add_row(None, Cell::default(), Cell::dim(describe_jump(jump)));
    }
    // The target of a direct call already names its one callee.
    if let Some(cost) = cost.as_ref().filter(|cost| target.is_none() || cost.callees.len() > 1) {
        listing.add_callees(cost, INDENT);
    }
}

fn describe_jump(&JumpCount { target, taken, executed, .. }: &JumpCount) -> String {
    let times = if executed.unwrap_or(taken) == 1 { "time" } else { "times" };
    let of = executed.map(|executed| format!(" of {}", grouped(executed))).unwrap_or_default();
    format!("{INDENT}↪ jumps to {target:x} ({}{of} {times})", grouped(taken))
}

fn short_place(file: &Name, line: u32) -> String {
    place(&file.basename().into(), line)
}

impl View for Asm<'_> {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        report.function_heading(self.function, out)?;
        for (body, instructions) in &self.copies {
            writeln!(out)?;
            self.copy_heading(report, body, out)?;
            report.write_table(self.table(report, body, instructions)?, out)?;
        }
        Ok(report.style.more(out, self.hidden)?)
    }

    fn json<'s>(&'s self, report: &'s Report<'_>) -> JsonContent<'s> {
        let (profile, rank) = (report.profile(), report.ranking.rank);
        let copies =
            self.copies.iter().map(|(body, code)| JsonCopy::new(profile, rank, body, code));
        JsonContent::Asm {
            function: JsonEntry::new(report.summary, self.function),
            copies: copies.collect(),
        }
    }
}
