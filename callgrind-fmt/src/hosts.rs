//! Charges inlined code to the real function that holds it.

use crate::rewrite::{Copier, Edit};
use crate::{Builder, Call, Error, FunctionId, Profile, Routine, RoutineId, Symbols};

impl Profile {
    /// The graph as a profiler that knows nothing of inlining would have written it: inlined code
    /// is self cost of its host, on its own lines. The result has no stacks.
    pub fn without_inlined_calls(&self) -> Result<Self, Error> {
        let mut builder = Builder::new(self.events().clone());
        let edit = IntoHosts::new(self);
        let mut copier = Copier::new(self, self.events(), &edit, &mut builder);
        for part in self.parts() {
            builder.start_part(part.header().clone());
            copier.copy(part, &mut builder)?;
        }
        builder.finish()
    }
}

struct IntoHosts<'a> {
    symbols: &'a Symbols,
    /// By function id, the lowest level of its host that leads to it, if it is an inlined copy.
    host_levels: Vec<Option<u32>>,
}

impl<'a> IntoHosts<'a> {
    fn new(profile: &'a Profile) -> Self {
        let symbols = profile.symbols();
        let mut host_levels = vec![None; symbols.functions().len()];
        // Functions are sorted with each parent before its copies.
        for (caller, function) in symbols.functions() {
            let level = host_levels[caller.index()].unwrap_or(function.level);
            for (call, _) in profile.parts().iter().flat_map(|part| part.calls_of(caller)) {
                if symbols.routine_of(call.callee).inlined.is_some() {
                    let lowest = host_levels[call.callee.index()].get_or_insert(level);
                    *lowest = level.min(*lowest);
                }
            }
        }
        Self { symbols, host_levels }
    }
}

impl Edit for IntoHosts<'_> {
    fn routine(&self, _: RoutineId, routine: &mut Routine, symbols: &mut Symbols) {
        // Parents come first, so the parent has become the host already.
        if let Some(inlined) = routine.inlined {
            *routine = symbols[inlined.parent].clone();
        }
    }

    fn level(&self, function: FunctionId, level: u32) -> u32 {
        self.host_levels[function.index()].unwrap_or(level)
    }

    fn keeps_call(&self, call: &Call) -> bool {
        self.symbols.routine_of(call.callee).inlined.is_none()
    }
}
