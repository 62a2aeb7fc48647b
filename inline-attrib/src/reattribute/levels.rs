//! Decides which recursion level of its host the record of an inlined copy belongs to.
//!
//! That is plain unless the host is recursive, when `f` and `f'2` may both call one copy. The
//! graph then says how much came through each, but not which records. The first level gets its
//! exact amount, from the records of first-level copies as far as they go.

use callgrind_fmt::{Aggregate, Events, FunctionId, Part, RoutineId, Site, Symbols};
use rustc_hash::FxHashMap;

type Row = Vec<Option<i64>>;

/// How the levels of a host share one instruction of a copy that is inlined directly into it.
#[derive(Default)]
struct Shares {
    /// What the first level has still to get, if it calls the copy.
    first: Option<Row>,
    /// A deeper level that calls the copy.
    deeper: Option<u32>,
}

pub(super) struct Levels<'a> {
    symbols: &'a Symbols,
    events: &'a Events,
    shares: FxHashMap<(RoutineId, u64), Shares>,
}

impl<'a> Levels<'a> {
    pub(super) fn new(
        symbols: &'a Symbols,
        events: &'a Events,
        part: &Part,
    ) -> Result<Self, callgrind_fmt::Overflow> {
        let mut shares = FxHashMap::<_, Shares>::default();
        let is_copy = |function| symbols.routine_of(function).inlined.is_some();
        for (call, values) in part.calls() {
            if !is_copy(call.site.function)
                && let Some(key) = key(symbols, call.callee, call.site.position.instr)
            {
                let shares = shares.entry(key).or_default();
                match symbols[call.site.function].level {
                    1 => events.combine(
                        shares.first.get_or_insert_with(|| events.empty_row()),
                        values.iter(),
                    )?,
                    level => shares.deeper = Some(level),
                }
            }
        }
        Ok(Self { symbols, events, shares })
    }

    /// A level of the host that runs `site`, for records that have no cost to share.
    pub(super) fn level(&self, site: &Site) -> u32 {
        match key(self.symbols, site.function, site.position.instr)
            .and_then(|key| self.shares.get(&key))
        {
            Some(Shares { first: None, deeper: Some(level) }) => *level,
            Some(Shares { deeper: None, .. }) => 1,
            _ => self.symbols[site.function].level,
        }
    }

    /// If the first level shares `site` with a deeper one, takes its part out of `values` and
    /// returns it. Also returns the level that gets what is left.
    pub(super) fn divide(&mut self, site: &Site, values: &mut Row) -> (Option<Row>, u32) {
        let shares = key(self.symbols, site.function, site.position.instr)
            .and_then(|key| self.shares.get_mut(&key));
        let Some(Shares { first: Some(owed), deeper: Some(deeper) }) = shares else {
            return (None, self.level(site));
        };
        // A minimum or a maximum cannot be divided, so both levels get it.
        let (mut taken, mut takes_any, mut leaves_any) = (values.clone(), false, false);
        for event in (0..values.len()).filter(|&at| self.events[at].aggregate == Aggregate::Sum) {
            let (value, still_owed) = (values[event].unwrap_or(0), owed[event].unwrap_or(0).max(0));
            let amount = value.clamp(0, still_owed);
            (taken[event], values[event]) = (Some(amount), Some(value - amount));
            owed[event] = Some(still_owed - amount);
            takes_any |= amount != 0;
            leaves_any |= amount != value;
        }
        if !leaves_any {
            *values = taken;
            return (None, 1);
        }
        (takes_any.then_some(taken), *deeper)
    }
}

/// The outermost inlined copy around `function`, and the address at which the host calls it.
fn key(symbols: &Symbols, function: FunctionId, instr: u64) -> Option<(RoutineId, u64)> {
    let chain = symbols.inline_chain(symbols[function].routine);
    let (copy, inlined) = chain.filter_map(|id| Some((id, symbols[id].inlined?))).last()?;
    // Bytecode is numbered within each function, so the host calls a copy from one index only.
    let bytecode = inlined.site.index.filter(|_| symbols[copy].probe.is_none());
    Some((copy, bytecode.map_or(instr, u64::from)))
}
