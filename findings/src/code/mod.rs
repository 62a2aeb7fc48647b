//! The machine code that ran, joined with its costs, for the rules in `rules::code`.

mod checks;
mod compiler;
mod elementwise;
mod events;
mod hot_loop;
mod listing;
mod places;
mod threads;

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use callgrind_fmt::{ObjectId, RoutineId};
use symbols::{ElfAddress, Symbolizer};

pub(crate) use self::compiler::GccFlags;
pub(crate) use self::elementwise::Elementwise;
pub(crate) use self::events::{Measure, Miss};
pub(crate) use self::hot_loop::HotLoop;
pub(crate) use self::listing::{Listing, Operations};
use self::threads::Threads;
use crate::view::{Executed, HotFunction, View};

/// A function with less than this share of the total is not decoded. It is well below the least
/// cost of a finding, so that the totals by kind still see what is spread thin.
const MIN_FUNCTION_SHARE: f64 = 0.000_5;
/// A function of more bytes than this is not decoded.
const MAX_FUNCTION_SIZE: u64 = 1 << 18;

/// The hot functions whose binaries are at hand.
pub(crate) struct Program<'v> {
    pub(crate) view: &'v View<'v>,
    pub(crate) listings: Vec<Listing<'v>>,
    pub(crate) threads: Threads<'v>,
}

impl<'v> Program<'v> {
    /// There is none if the costs are in an event that machine code does not explain.
    pub(crate) fn read(view: &'v View<'v>) -> Option<Self> {
        let measure = Measure::of(view)?;
        let mut by_object = BTreeMap::<ObjectId, Vec<&HotFunction>>::new();
        for function in view.functions.iter().filter(|function| is_worth_decoding(view, function)) {
            by_object.entry(view.symbols[function.routine].object).or_default().push(function);
        }
        let mut listings = Vec::new();
        for (object, functions) in by_object {
            let Some(Ok(symbolizer)) =
                Symbolizer::for_object(view.inputs.finder, &view.symbols[object])
            else {
                continue;
            };
            let symbolizer = Rc::new(symbolizer);
            let mut decoded = Vec::new();
            for function in functions {
                for (range, executed) in pieces(&symbolizer, function) {
                    let symbolizer = Rc::clone(&symbolizer);
                    decoded.extend(Listing::new(
                        view,
                        measure,
                        symbolizer,
                        function.routine,
                        range,
                        executed,
                    ));
                }
            }
            places::add_chains(&symbolizer, &mut decoded);
            listings.append(&mut decoded);
        }
        Some(Self { view, listings, threads: Threads::new(view) })
    }

    /// The costliest piece of a real function, if it was decoded.
    pub(crate) fn listing_of(&self, routine: RoutineId) -> Option<&Listing<'v>> {
        self.listings.iter().filter(|it| it.routine == routine).max_by_key(|it| it.total)
    }
}

/// A function that costs little itself may still make a costly call through a pointer.
fn is_worth_decoding(view: &View<'_>, function: &HotFunction) -> bool {
    let callees = || function.instructions.iter().flat_map(|executed| &executed.callees);
    function.cost as f64 > view.total as f64 * MIN_FUNCTION_SHARE
        || callees().any(|callee| view.is_own(callee.routine) && view.is_hot(callee.inclusive))
}

/// The symbols that a function's instructions lie in. It has several if it was split or cloned.
fn pieces<'f>(
    symbolizer: &Symbolizer,
    function: &'f HotFunction,
) -> impl Iterator<Item = (Range<ElfAddress>, &'f [Executed])> {
    let around = |it: &Executed| symbolizer.binary().function_at(ElfAddress(it.address.address));
    let groups = function.instructions.chunk_by(move |a, b| around(a) == around(b));
    groups
        .filter_map(move |group| Some((around(&group[0])?, group)))
        .filter(|(range, _)| range.end.0 - range.start.0 <= MAX_FUNCTION_SIZE)
}
