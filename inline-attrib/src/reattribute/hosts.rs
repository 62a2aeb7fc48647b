//! Hands the records of inlined copies back to their real functions.
//!
//! That is plain unless the real function is recursive, when `f` and `f'2` may both call one copy.
//! The graph then says how much came through each, but not which records. The first level gets its
//! exact amount, from the records of first-level copies as far as they go.

use callgrind_fmt::{Aggregate, Events, FunctionId, Part, RoutineId, Symbols};
use rustc_hash::FxHashMap;

type Row = Vec<Option<i64>>;

/// How the levels of a host share one copy that is inlined directly into it.
#[derive(Default)]
struct Shares {
    /// What the first level has still to get, if it calls the copy.
    first: Option<Row>,
    /// A deeper level that calls the copy.
    deeper: Option<u32>,
}

/// The part of a record that goes to one level of its host.
pub(super) struct Portion {
    pub(super) level: u32,
    pub(super) values: Row,
}

pub(super) struct Hosts<'a> {
    symbols: &'a Symbols,
    events: &'a Events,
    shares: FxHashMap<RoutineId, Shares>,
}

impl<'a> Hosts<'a> {
    pub(super) fn new(
        symbols: &'a Symbols,
        events: &'a Events,
        part: &Part,
    ) -> Result<Self, callgrind_fmt::Overflow> {
        let mut shares = FxHashMap::<_, Shares>::default();
        let is_copy = |function| symbols.routine_of(function).inlined.is_some();
        for (call, values) in part.calls() {
            if is_copy(call.callee) && !is_copy(call.site.function) {
                let shares = shares.entry(symbols[call.callee].routine).or_default();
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

    /// A level of the host that runs `function`, for records that have no cost to share.
    pub(super) fn level(&self, function: FunctionId) -> u32 {
        match self.outermost_copy(function).and_then(|copy| self.shares.get(&copy)) {
            Some(Shares { first: None, deeper: Some(level) }) => *level,
            Some(Shares { deeper: None, .. }) => 1,
            _ => self.symbols[function].level,
        }
    }

    /// Takes from `values` what belongs to the first level, if a deeper one shares `function`.
    /// Gives the level for what is left.
    pub(super) fn share(
        &mut self,
        function: FunctionId,
        values: &mut Row,
    ) -> (Option<Portion>, u32) {
        let shares = self.outermost_copy(function).and_then(|copy| self.shares.get_mut(&copy));
        let Some(Shares { first: Some(owed), deeper: Some(deeper) }) = shares else {
            return (None, self.level(function));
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
        (takes_any.then_some(Portion { level: 1, values: taken }), *deeper)
    }

    fn outermost_copy(&self, function: FunctionId) -> Option<RoutineId> {
        let chain = self.symbols.inline_chain(self.symbols[function].routine);
        chain.filter(|&routine| self.symbols[routine].inlined.is_some()).last()
    }
}
