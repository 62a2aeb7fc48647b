//! Costs by instruction, for each copy of a function.

use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::{Entry, Name, Overflow, RoutineId, Site, Summary, Symbols};

use super::layout::{Layout, Marks, Slot};
use super::{Cost, Files};
use stacks::Scope;
use stacks::demangle;
use symbols::WarningKind;
use symbols::binary::{Binary, ElfAddress};

/// The real body of a function, or one inlined copy of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Body<'a> {
    /// Which one this is.
    pub routine: RoutineId,
    /// The cost of all its instructions, including those of what is inlined into it.
    pub cost: Cost<'a>,
    /// By address, the cost and one of the sites that it comes from.
    costs: BTreeMap<u64, (Cost<'a>, Site)>,
}

/// One instruction of a [`Body`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction<'a> {
    /// As objdump prints it. The cost whose address is not known is at 0.
    pub address: u64,
    /// Whether other code lies between the instruction before and this one.
    pub follows_gap: bool,
    /// The disassembly, which is empty without the binary.
    pub text: String,
    /// The symbol that a direct call or jump leads to, or the offset within the same symbol.
    pub target: Option<String>,
    /// The listed function and then each one inlined into it here.
    pub chain: Vec<Step>,
    /// The cost of the instruction and of the real calls that it makes, if it has any.
    pub cost: Option<Cost<'a>>,
}

/// A function of an inline chain, and the line in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The name of the function.
    pub function: Name,
    /// The file of the line.
    pub file: Name,
    /// The line, or 0.
    pub line: u32,
}

impl<'a> Body<'a> {
    /// Every copy of `function` that has a cost.
    pub fn all(summary: &'a Summary<'_>, function: &Entry) -> Result<Vec<Self>, Overflow> {
        let profile = summary.profile();
        let (symbols, events) = (profile.symbols(), profile.events());
        let routines = function.functions.iter().map(|&id| symbols[id].routine);
        let new =
            |routine| (routine, Self { routine, cost: Cost::new(events), costs: BTreeMap::new() });
        let mut copies: BTreeMap<RoutineId, Self> = routines.map(new).collect();
        for (id, node) in symbols.functions() {
            for routine in symbols.inline_chain(node.routine) {
                let Some(copy) = copies.get_mut(&routine) else { continue };
                for part in profile.parts() {
                    for (site, values) in part.costs_of(id) {
                        copy.at(summary, site).add_own(events, values, false)?;
                    }
                    for (call, values) in part.calls_of(id) {
                        if symbols.routine_of(call.callee).inlined.is_none() {
                            copy.at(summary, &call.site).add_call(summary, call, values)?;
                        }
                    }
                }
            }
        }
        for copy in copies.values_mut() {
            for (cost, _) in copy.costs.values_mut() {
                cost.cap(events, &function.inclusive);
                copy.cost.absorb(events, cost.clone())?;
            }
            copy.cost.cap(events, &function.inclusive);
        }
        Ok(copies.into_values().filter(|copy| !copy.costs.is_empty()).collect())
    }

    /// The instructions of each of `copies`, which are of one function, in the order of addresses.
    pub fn disassemble(
        copies: &[Self],
        symbols: &Symbols,
        files: &mut Files<'_>,
    ) -> Vec<Vec<Instruction<'a>>> {
        let mut layouts = BTreeMap::new();
        for copy in copies {
            let marks: &mut Marks = layouts.entry(symbols[copy.routine].object).or_default();
            copy.costs.values().for_each(|(_, site)| marks.add(symbols, site));
        }
        let layouts = layouts.into_iter().map(|(object, marks)| {
            if marks.is_empty() {
                files.warn(
                    WarningKind::NoAddresses,
                    "the profile has no addresses for this function".into(),
                );
                return (object, None);
            }
            let layout = files.layout(object, &marks, "disassembly");
            if layout.as_ref().is_none_or(|layout| layout.slots.is_empty())
                && files.warnings().is_empty()
            {
                let path = &symbols[object].path;
                files.warn(
                    WarningKind::Other,
                    format!(
                        "{path}: no disassembly: there is no file of x86 or AArch64 code for it"
                    ),
                );
            }
            (object, layout)
        });
        let layouts: BTreeMap<_, _> = layouts.collect();
        copies
            .iter()
            .map(|copy| copy.instructions(symbols, layouts[&symbols[copy.routine].object].as_ref()))
            .collect()
    }

    fn at(&mut self, summary: &Summary<'_>, site: &Site) -> &mut Cost<'a> {
        let new = || (Cost::new(summary.profile().events()), *site);
        &mut self.costs.entry(site.position.instr).or_insert_with(new).0
    }

    fn instructions(&self, symbols: &Symbols, layout: Option<&Layout>) -> Vec<Instruction<'a>> {
        let mut listing = BTreeMap::new();
        for (&address, (cost, site)) in &self.costs {
            let chain =
                if address == 0 { Vec::new() } else { self.chain_in_profile(symbols, site) };
            let (text, cost) = (String::new(), Some(cost.clone()));
            listing.insert(
                address,
                Instruction { address, follows_gap: false, text, target: None, chain, cost },
            );
        }
        if let Some(layout) = layout {
            self.add_code(symbols, layout, &mut listing);
        }
        listing.into_values().collect()
    }

    /// Adds the text of each instruction, and the instructions that have no cost.
    fn add_code(
        &self,
        symbols: &Symbols,
        layout: &Layout,
        listing: &mut BTreeMap<u64, Instruction<'a>>,
    ) {
        let addresses: BTreeSet<u64> = self.costs.keys().copied().collect();
        let copies = layout.copies_of(symbols, self.routine, &addresses);
        let is_real = symbols[self.routine].inlined.is_none();
        let stretches = layout.stretches_at(&addresses);
        let mut last_end = None;
        for decoded in stretches.flat_map(|stretch| layout.symbolizer.disassemble(stretch)) {
            let Some(slot @ Slot { chain, end, .. }) = layout.slots.get(&decoded.address) else {
                continue;
            };
            let depth = if is_real { Some(0) } else { copies.depth_in(slot) };
            let address = decoded.address.0;
            let known = listing.remove(&address);
            if depth.is_none() && known.is_none() {
                continue;
            }
            let (in_profile, cost) =
                known.map(|known| (known.chain, known.cost)).unwrap_or_default();
            let scopes = depth
                .map(|depth| &chain[depth..])
                .filter(|s| s.len() > 1 || s.iter().any(|s| s.location.line != 0));
            let instruction = Instruction {
                address,
                follows_gap: last_end.replace(*end).is_some_and(|end| end != decoded.address),
                text: decoded.text,
                target: decoded.target.and_then(|target| {
                    name_target(layout.symbolizer.binary(), decoded.address, target)
                }),
                chain: scopes.map_or(in_profile, |scopes| scopes.iter().map(step).collect()),
                cost,
            };
            listing.insert(address, instruction);
        }
    }

    fn chain_in_profile(&self, symbols: &Symbols, site: &Site) -> Vec<Step> {
        let (mut file, mut line) = (site.file, site.position.line);
        let mut chain = Vec::new();
        for id in symbols.inline_chain(symbols[site.function].routine) {
            chain.push(Step {
                function: symbols[id].name.clone(),
                file: symbols[file].clone(),
                line,
            });
            match symbols[id].inlined.filter(|_| id != self.routine) {
                Some(copy) => (file, line) = (copy.site.file, copy.site.line),
                None => break,
            }
        }
        chain.reverse();
        chain
    }
}

fn step(Scope { function, location }: &Scope) -> Step {
    let file = location.file.as_deref().or(function.file.as_deref()).unwrap_or_default();
    Step { function: function.name.as_str().into(), file: file.into(), line: location.line }
}

fn name_target(binary: &Binary, from: ElfAddress, target: ElfAddress) -> Option<String> {
    let symbol = binary.symbols().at(target)?;
    Some(match target.0 - symbol.start.0 {
        0 => demangle(symbol.name).into_owned(),
        offset if (symbol.start..symbol.end).contains(&from) => format!("+{offset:#x}"),
        offset => format!("{}+{offset:#x}", demangle(symbol.name)),
    })
}
