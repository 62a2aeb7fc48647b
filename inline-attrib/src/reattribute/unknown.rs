//! Names the real functions of a graph that was made while its binary was stripped or missing.

use callgrind_fmt::{Builder, Call, Error, FunctionId, Profile, Site, Symbols};
use stacks::Function;
use stacks::graph::interner::routine_of;
use symbols::{ElfAddress, Located};

use super::binaries::{AddressChains, is_unnamed, names_better, sites};

/// Returns `profile` with the records of unnamed code moved to the functions that hold them.
pub(super) fn name_functions(profile: Profile, found: &AddressChains) -> Result<Profile, Error> {
    let symbols = profile.symbols();
    let unnamed =
        Vec::from_iter(symbols.functions().map(|(id, _)| is_unnamed(symbols.routine_of(id))));
    let namer = Namer { symbols, found, unnamed };
    if !sites(&profile).any(|site| namer.place(site.function, site.position.instr).is_some()) {
        return Ok(profile);
    }

    let mut builder = Builder::with_symbols(profile.events().clone(), symbols.clone());
    for part in profile.parts() {
        builder.start_part(part.header().clone());
        for (site, values) in part.costs() {
            let site = namer.site(site, builder.symbols_mut());
            builder.add_cost(site, &values.to_vec())?;
        }
        for (call, values) in part.calls() {
            let mut named = *call;
            named.site = namer.site(&call.site, builder.symbols_mut());
            named.callee = namer.callee(call, builder.symbols_mut());
            builder.add_call(named, &values.to_vec())?;
        }
        for mut jump in part.jumps().iter().copied() {
            jump.site = namer.site(&jump.site, builder.symbols_mut());
            jump.target = namer.site(&jump.target, builder.symbols_mut());
            builder.add_jump(jump);
        }
    }
    builder.finish()
}

struct Namer<'a> {
    symbols: &'a Symbols,
    found: &'a AddressChains,
    /// Whether each function of the old profile lacks a name.
    unnamed: Vec<bool>,
}

impl Namer<'_> {
    /// What the binary has at `address`, if `function` lacks a name and the binary gives one.
    fn place(&self, function: FunctionId, address: u64) -> Option<&Located> {
        if !self.unnamed[function.index()] {
            return None;
        }
        let routine = self.symbols.routine_of(function);
        let place = self.found.places.get(&(routine.object, address))?;
        (place.is_named && names_better(place, routine.name.as_bytes())).then_some(place)
    }

    fn site(&self, site: &Site, new: &mut Symbols) -> Site {
        match self.place(site.function, site.position.instr) {
            Some(place) => {
                let function = self.declare(site.function, &place.scopes[0].function, new);
                Site { function, ..*site }
            }
            None => *site,
        }
    }

    fn callee(&self, call: &Call, new: &mut Symbols) -> FunctionId {
        match self.unnamed[call.callee.index()].then(|| self.callee_place(call)).flatten() {
            Some(place) => self.declare(call.callee, &place.scopes[0].function, new),
            None => call.callee,
        }
    }

    /// A place in the function that `call` leads to. Where the profile has no target, a direct call
    /// instruction has one. An indirect call then goes on leading to the unnamed function.
    fn callee_place(&self, call: &Call) -> Option<&Located> {
        let object = self.symbols.routine_of(call.callee).object;
        let decoded = || {
            let caller = self.symbols.routine_of(call.site.function);
            let at = self.found.places.get(&(object, call.site.position.instr));
            let at = at.filter(|_| caller.object == object)?.address;
            self.found.binaries.get(&object)?.binary().instruction_at(at)?.control.target()
        };
        let target = Some(ElfAddress(call.target.instr)).filter(|at| at.0 != 0).or_else(decoded)?;
        self.place(call.callee, *self.found.inside.get(&(object, target))?)
    }

    /// The node for `function`, in place of the unnamed `old`.
    fn declare(&self, old: FunctionId, function: &Function, new: &mut Symbols) -> FunctionId {
        let unnamed = self.symbols.routine_of(old);
        let file = new.add_file(function.file.as_deref().unwrap_or_default());
        let routine = new.add_routine(routine_of(function, unnamed.object, file));
        // In the one node for all of an object's unnamed code, any call looked like a recursion.
        let name = unnamed.name.to_str();
        let is_one_function = name.starts_with("0x") || name.contains(" at 0x");
        new.add_function(routine, if is_one_function { self.symbols[old].level } else { 1 })
    }
}
