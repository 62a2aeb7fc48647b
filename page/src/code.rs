//! Disassembles the hottest functions, and measures their inlined copies.

use callgrind_fmt::{ObjectId, Overflow, Profile, RoutineId};
use rustc_hash::{FxHashMap, FxHashSet};
use stacks::shorten::shorten_name;
use symbols::Wanted;
use views::{Body, ChainLink, Files, InlineTree, Instruction};

use crate::catalog::{Build, Catalog, NAME_WIDTH, Place};
use crate::data::{Data, Index, Listing, Omission, index};
use crate::sources::sites_of;

/// The instructions that the page holds.
#[derive(Default)]
pub(crate) struct Code {
    by_address: FxHashMap<(ObjectId, u64), Index>,
    /// By first and last address. Valgrind's `--separate-callers` has many functions share code.
    listings: FxHashMap<(ObjectId, u64, u64), Index>,
    scopes: FxHashMap<(Option<Index>, Index, Place), Index>,
}

impl Code {
    /// Adds the code of `hosts` to `data`, as far as their binaries are at hand.
    pub(crate) fn gather(
        build: &Build<'_>,
        hosts: &[RoutineId],
        files: &mut Files<'_>,
        catalog: &mut Catalog,
        data: &mut Data,
    ) -> Result<Self, Overflow> {
        let profile = build.profile();
        let mut code = Self::default();
        let mut decodable = Vec::new();
        for (&host, omission) in hosts.iter().zip(obstacles(profile, hosts)) {
            match omission {
                Some(omission) => data.omitted_code.push((build.routine(host), omission)),
                None => decodable.push(host),
            }
        }
        let bodies = Body::without_costs(profile, &decodable);
        let listings = Body::disassemble(&bodies, profile.symbols(), files);
        for (body, mut instructions) in bodies.iter().zip(listings) {
            instructions.retain(|instruction| !instruction.text.is_empty());
            let object = profile.symbols()[body.routine].object;
            let listing = code.add_listing(object, &instructions, catalog, data);
            let routine = build.routine(body.routine);
            catalog.routines[routine as usize].listing = listing;
            if listing.is_none() {
                data.omitted_code.push((routine, Omission::NotFound));
            }
        }

        let has_copies = profile.symbols().routines().any(|(_, it)| it.inlined.is_some());
        if has_copies && !data.listings.is_empty() {
            let mut trees = InlineTree::all(build.summary, None)?;
            let routine_of = |routine| build.routine(routine) as usize;
            trees.retain(|tree| {
                catalog.routines[routine_of(tree.nodes[0].routine)].listing.is_some()
            });
            InlineTree::measure(&mut trees, profile, files);
            for node in trees.iter().flat_map(|tree| &tree.nodes) {
                catalog.routines[routine_of(node.routine)].code_bytes = node.code_bytes;
            }
        }
        Ok(code)
    }

    pub(crate) fn instruction(&self, object: ObjectId, address: u64) -> Option<Index> {
        self.by_address.get(&(object, address)).copied()
    }

    fn add_listing(
        &mut self,
        object: ObjectId,
        instructions: &[Instruction<'_>],
        catalog: &mut Catalog,
        data: &mut Data,
    ) -> Option<Index> {
        let extent = (object, instructions.first()?.address, instructions.last()?.address);
        if let Some(&known) = self.listings.get(&extent) {
            return Some(known);
        }
        let start = index(data.instructions.address.len());
        for (at, instruction) in (start..).zip(instructions) {
            self.by_address.entry((object, instruction.address)).or_insert(at);
            let scope = self.add_chain(&instruction.chain, catalog, data);
            let target = instruction.target.as_deref().unwrap_or_default();
            let table = &mut data.instructions;
            table.address.push(format!("{:x}", instruction.address));
            table.text.push(instruction.text.clone());
            table.target.push(shorten_name(target, NAME_WIDTH));
            table.scope.push_optional(scope);
            table.follows_gap.push(instruction.follows_gap);
        }
        let listing = index(data.listings.len());
        data.listings.push(Listing { start, end: index(data.instructions.address.len()) });
        self.listings.insert(extent, listing);
        Some(listing)
    }

    /// Returns the innermost scope of `chain`.
    fn add_chain(
        &mut self,
        chain: &[ChainLink],
        catalog: &mut Catalog,
        data: &mut Data,
    ) -> Option<Index> {
        let mut parent = None;
        for step in chain {
            let function = catalog.function_named(&step.function);
            let place = Place { file: catalog.file(&step.file), line: step.line };
            let next = index(self.scopes.len());
            let scope = *self.scopes.entry((parent, function, place)).or_insert(next);
            if scope == next {
                data.scopes.parent.push_optional(parent);
                data.scopes.function.push(function);
                data.scopes.file.push(place.file);
                data.scopes.line.push(place.line);
            }
            parent = Some(scope);
        }
        parent
    }
}

/// Returns for each of `hosts` why it is no use to look for its binary, if it is none.
fn obstacles(profile: &Profile, hosts: &[RoutineId]) -> Vec<Option<Omission>> {
    let symbols = profile.symbols();
    let mut with_addresses = FxHashSet::default();
    for (node, function) in symbols.functions() {
        if sites_of(profile, node).any(|site| site.position.instr != 0) {
            with_addresses.insert(symbols.host(function.routine));
        }
    }
    let obstacle = |host: &RoutineId| {
        let object = &symbols[symbols[*host].object].path;
        if object.is_unknown() || !Wanted::new(&object.to_path(), None).is_file() {
            Some(Omission::NoFile)
        } else {
            (!with_addresses.contains(host)).then_some(Omission::NoAddresses)
        }
    };
    hosts.iter().map(obstacle).collect()
}
