//! Costs by instruction, for each copy of a function.
//!
//! The profile says which addresses have costs. The binary, where it is at hand, adds the text of
//! each instruction, the instructions that have no cost, and the whole inline chain of each.

use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::{
    Call, Entry, Jump, Name, ObjectId, Overflow, Profile, RoutineId, Site, Summary, Symbols,
};
use stacks::{Scope, demangle};
use symbols::WarningKind;
use symbols::binary::{Binary, ElfAddress};

use crate::layout::{Layout, Marks};
use crate::{Cost, Files};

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
    /// By address, the jumps that the profile counted.
    jumps: BTreeMap<u64, Vec<JumpCount>>,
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
    pub chain: Vec<ChainLink>,
    /// The cost of the instruction and of the real calls that it makes, if it has any.
    pub cost: Option<Cost<'a>>,
    /// How often it jumped to each target, if the profile counts jumps.
    pub jumps: Vec<JumpCount>,
}

/// How often an instruction jumped to one address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct JumpCount {
    /// The address that it jumped to.
    pub target: u64,
    /// How often it did.
    pub taken: u64,
    /// How often a conditional jump was executed, taken or not.
    pub executed: Option<u64>,
}

/// A function of an inline chain, and the line in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChainLink {
    /// The name of the function.
    pub function: Name,
    /// The file of the line.
    pub file: Name,
    /// The line, or 0.
    pub line: u32,
}

/// The code of one object, as far as the listed copies need it.
struct Code {
    layout: Layout,
    decoded: BTreeMap<ElfAddress, machine::Disassembly>,
}

impl<'a> Body<'a> {
    /// Every copy of `function` that has a cost.
    pub fn all(summary: &'a Summary<'_>, function: &Entry) -> Result<Vec<Self>, Overflow> {
        let symbols = summary.profile().symbols();
        let copies: BTreeSet<RoutineId> =
            function.functions.iter().map(|&id| symbols[id].routine).collect();
        // Code belongs to each copy in its inline chain. There are several if the function was
        // inlined into itself.
        let copies_at = |site: &Site| {
            let chain = symbols.inline_chain(symbols[site.function].routine);
            chain.filter(|routine| copies.contains(routine))
        };

        // A place is a whole copy, or one address in it.
        let mut sites = BTreeMap::<(RoutineId, u64), Site>::new();
        let costs = Cost::by_place(summary, |step, places| {
            // An inlined call is no instruction. Its cost is that of the callee's instructions.
            if step.callee.is_some_and(|callee| symbols.routine_of(callee).inlined.is_some()) {
                return;
            }
            let address = step.site.position.instr;
            for copy in copies_at(&step.site) {
                sites.entry((copy, address)).or_insert(step.site);
                places.extend([(copy, None), (copy, Some(address))]);
            }
        })?;

        let mut bodies = BTreeMap::<RoutineId, Self>::new();
        for ((routine, address), mut cost) in costs {
            if cost.is_bound {
                summary.profile().events().cap(&mut cost.inclusive, &function.inclusive);
            }
            // Each copy comes before its addresses.
            if let (Some(address), Some(body)) = (address, bodies.get_mut(&routine)) {
                body.costs.insert(address, (cost, sites[&(routine, address)]));
            } else {
                let (costs, jumps) = Default::default();
                bodies.insert(routine, Self { routine, cost, costs, jumps });
            }
        }
        for jump in summary.profile().parts().iter().flat_map(|part| part.jumps()) {
            for copy in copies_at(&jump.site) {
                if let Some(body) = bodies.get_mut(&copy) {
                    body.add_jump(jump);
                }
            }
        }
        Ok(bodies.into_values().collect())
    }

    /// The bodies of the real functions `hosts`, in that order, with the addresses that have costs
    /// but without the costs. For many functions that is much faster than [`Body::all`].
    pub fn without_costs(profile: &Profile, hosts: &[RoutineId]) -> Vec<Self> {
        let symbols = profile.symbols();
        let no_cost = Cost::none(profile.events());
        let empty = |&routine| {
            let (costs, jumps) = Default::default();
            (routine, Self { routine, cost: no_cost.clone(), costs, jumps })
        };
        let mut bodies: BTreeMap<RoutineId, Self> = hosts.iter().map(empty).collect();
        let is_real = |call: &&Call| symbols.routine_of(call.callee).inlined.is_none();
        for part in profile.parts() {
            let calls = part.calls().map(|(call, _)| call).filter(is_real).map(|call| &call.site);
            for site in part.costs().map(|(site, _)| site).chain(calls) {
                if let Some(body) = bodies.get_mut(&symbols.host(symbols[site.function].routine)) {
                    body.costs
                        .entry(site.position.instr)
                        .or_insert_with(|| (no_cost.clone(), *site));
                }
            }
        }
        hosts.iter().map(|host| bodies[host].clone()).collect()
    }

    /// Adds up the jumps of all recursion levels and parts that share an address and a target.
    fn add_jump(&mut self, jump: &Jump) {
        let target = jump.target.position.instr;
        let counts = self.jumps.entry(jump.site.position.instr).or_default();
        let at = counts.partition_point(|count| count.target < target);
        if counts.get(at).is_none_or(|count| count.target != target) {
            counts.insert(at, JumpCount { target, taken: 0, executed: None });
        }
        let count = &mut counts[at];
        count.taken = count.taken.saturating_add(jump.taken);
        if let Some(executed) = jump.executed {
            count.executed = Some(executed.saturating_add(count.executed.unwrap_or(0)));
        }
    }

    /// The instructions of each of `copies`, which are of one function, in the order of addresses.
    pub fn disassemble(
        copies: &[Self],
        symbols: &Symbols,
        files: &mut Files<'_>,
    ) -> Vec<Vec<Instruction<'a>>> {
        let mut marks = BTreeMap::<ObjectId, Marks>::new();
        for copy in copies {
            let marks = marks.entry(symbols[copy.routine].object).or_default();
            for (_, site) in copy.costs.values() {
                marks.add(symbols, site);
            }
        }
        // Many copies may lie in one large function, which is decoded only once.
        let mut code = BTreeMap::new();
        for (object, marks) in marks {
            code.extend(read_code(object, &marks, symbols, files).map(|code| (object, code)));
        }
        let list =
            |copy: &Self| copy.instructions(symbols, code.get(&symbols[copy.routine].object));
        copies.iter().map(list).collect()
    }

    fn instructions(&self, symbols: &Symbols, code: Option<&Code>) -> Vec<Instruction<'a>> {
        let with_costs: BTreeSet<u64> = self.costs.keys().copied().collect();
        let in_binary = code.map(|code| code.layout.code_of(symbols, self.routine, &with_costs));
        let in_binary = in_binary.unwrap_or_default();
        let mut addresses = with_costs;
        addresses.extend(in_binary.keys().map(|address| address.0));

        let mut listing = Vec::with_capacity(addresses.len());
        let mut previous_end = None;
        for address in addresses {
            let mut instruction = self.instruction_in_profile(symbols, address);
            let address = ElfAddress(address);
            if let Some(Code { layout, decoded }) = code
                && let (Some(decoded), Some(slot)) =
                    (decoded.get(&address), layout.slots.get(&address))
            {
                let binary = layout.symbolizer.binary();
                instruction.text.clone_from(&decoded.text);
                instruction.target = decoded.target.and_then(|to| name_target(binary, address, to));
                instruction.follows_gap = previous_end.is_some_and(|end| end != address);
                previous_end = Some(slot.end);

                // The binary's chain is the fuller one, unless it has no debug info.
                let scopes = in_binary.get(&address).and_then(|&depth| slot.chain.get(depth..));
                let scopes = scopes.unwrap_or_default();
                if scopes.len() > 1 || scopes.iter().any(|scope| scope.location.line != 0) {
                    instruction.chain = scopes.iter().map(ChainLink::of).collect();
                }
            }
            listing.push(instruction);
        }
        listing
    }

    /// What the profile alone says about the instruction at `address`.
    fn instruction_in_profile(&self, symbols: &Symbols, address: u64) -> Instruction<'a> {
        let known = self.costs.get(&address);
        let site = known.map(|(_, site)| site).filter(|_| address != 0);
        Instruction {
            address,
            follows_gap: false,
            text: String::new(),
            target: None,
            chain: site.map(|site| self.chain_in_profile(symbols, site)).unwrap_or_default(),
            cost: known.map(|(cost, _)| cost.clone()),
            jumps: self.jumps.get(&address).filter(|_| address != 0).cloned().unwrap_or_default(),
        }
    }

    /// The inline chain from this copy down to `site`.
    fn chain_in_profile(&self, symbols: &Symbols, site: &Site) -> Vec<ChainLink> {
        let (mut file, mut line) = (site.file, site.position.line);
        let mut chain = Vec::new();
        for routine in symbols.inline_chain(symbols[site.function].routine) {
            let function = symbols[routine].name.clone();
            chain.push(ChainLink { function, file: symbols[file].clone(), line });
            match symbols[routine].inlined {
                Some(call) if routine != self.routine => {
                    (file, line) = (call.site.file, call.site.line)
                }
                _ => break,
            }
        }
        chain.reverse();
        chain
    }
}

impl ChainLink {
    fn of(Scope { function, location }: &Scope) -> Self {
        let file = location.file.as_deref().or(function.file.as_deref()).unwrap_or_default();
        Self { function: function.name.as_str().into(), file: file.into(), line: location.line }
    }
}

/// Decodes the functions of `object` that hold `marks`, or warns about why it cannot.
fn read_code(
    object: ObjectId,
    marks: &Marks,
    symbols: &Symbols,
    files: &mut Files<'_>,
) -> Option<Code> {
    if marks.is_empty() {
        files.warn(
            WarningKind::NoAddresses,
            "the profile has no addresses for this function".into(),
        );
        return None;
    }
    let layout = files.layout(object, marks, "disassembly").filter(|it| !it.slots.is_empty());
    if layout.is_none() && files.warnings().is_empty() {
        let path = &symbols[object].path;
        let text =
            format!("{path}: no disassembly: there is no file of x86 or AArch64 code for it");
        files.warn(WarningKind::Other, text);
    }
    layout.map(|layout| Code { decoded: layout.disassemble(), layout })
}

/// The symbol that a call or jump at `from` leads to, or the offset within the same symbol.
fn name_target(binary: &Binary, from: ElfAddress, target: ElfAddress) -> Option<String> {
    let symbol = binary.symbols().at(target)?;
    Some(match target.0 - symbol.start.0 {
        0 => demangle(symbol.name).into_owned(),
        offset if (symbol.start..symbol.end).contains(&from) => format!("+{offset:#x}"),
        offset => format!("{}+{offset:#x}", demangle(symbol.name)),
    })
}
