//! The cost of one place in the code, and of each callee there.

use std::ptr;

use callgrind_fmt::{Call, Entry, Events, Overflow, Summary, Values};

/// The cost of a line, an instruction or an inlined copy, by event.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cost<'a> {
    /// The cost of the place itself.
    pub own: Vec<Option<i64>>,
    /// The cost with that of its calls. Where they recurse, it is an upper bound.
    pub inclusive: Vec<Option<i64>>,
    /// What is called there, in no particular order.
    pub callees: Vec<Callee<'a>>,
}

/// The calls from one place to one function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Callee<'a> {
    /// The function that is called.
    pub function: &'a Entry,
    /// Whether it was inlined there.
    pub is_inlined: bool,
    /// The number of calls.
    pub count: u64,
    /// Their inclusive cost, by event.
    pub cost: Vec<Option<i64>>,
}

impl<'a> Cost<'a> {
    pub(super) fn new(events: &Events) -> Self {
        Self { own: events.empty_row(), inclusive: events.empty_row(), callees: Vec::new() }
    }

    /// Adds self cost, which `is_counted` already if it is within a call from this same place.
    pub(super) fn add_own(
        &mut self,
        events: &Events,
        values: Values<'_>,
        is_counted: bool,
    ) -> Result<(), Overflow> {
        events.combine(&mut self.own, values.iter())?;
        if is_counted { Ok(()) } else { events.combine(&mut self.inclusive, values.iter()) }
    }

    pub(super) fn add_call(
        &mut self,
        summary: &'a Summary<'_>,
        call: &Call,
        values: Values<'_>,
    ) -> Result<(), Overflow> {
        let (symbols, events) = (summary.profile().symbols(), summary.profile().events());
        let function = summary.entry_of(call.callee);
        let is_inlined = symbols.routine_of(call.callee).inlined.is_some();
        events.combine(&mut self.inclusive, values.iter())?;
        self.add_callee(
            events,
            Callee { function, is_inlined, count: call.count, cost: values.to_vec() },
        )
    }

    pub(super) fn absorb(&mut self, events: &Events, other: Self) -> Result<(), Overflow> {
        events.combine(&mut self.own, other.own)?;
        events.combine(&mut self.inclusive, other.inclusive)?;
        other.callees.into_iter().try_for_each(|callee| self.add_callee(events, callee))
    }

    fn add_callee(&mut self, events: &Events, new: Callee<'a>) -> Result<(), Overflow> {
        let is_same = |known: &&mut Callee<'_>| {
            ptr::eq(known.function, new.function) && known.is_inlined == new.is_inlined
        };
        let Some(known) = self.callees.iter_mut().find(is_same) else {
            self.callees.push(new);
            return Ok(());
        };
        known.count = known.count.checked_add(new.count).ok_or(Overflow)?;
        events.combine(&mut known.cost, new.cost)
    }

    /// Calls that recurse count the same cost once for each round. This holds them to `bound`, the
    /// cost of the function around the place.
    pub(super) fn cap(&mut self, events: &Events, bound: &[Option<i64>]) {
        events.cap(&mut self.inclusive, bound);
        self.callees.iter_mut().for_each(|callee| events.cap(&mut callee.cost, bound));
    }
}
