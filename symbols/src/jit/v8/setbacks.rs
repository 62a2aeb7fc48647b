//! What keeps code from running at V8's best: deoptimisations, inline caches that give up, and
//! functions that are never optimised.
//!
//! Each becomes a count on its place in the script, so a source map moves it as it moves the ticks.

use callgrind_fmt::{Event, Overflow};
use indexmap::IndexMap;
use inlinegrind_text::parse_hex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::{Labels, Location, Scope, Stacks};

use super::log::{Log, Record, split};
use super::script::unescape;
use crate::jit::GeneratedCode;
use crate::jit::lines::Verdict;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sort {
    Deoptimization,
    Megamorphic,
    NotOptimized,
}

impl Sort {
    const ALL: [Self; 3] = [Self::Deoptimization, Self::Megamorphic, Self::NotOptimized];

    fn event(self) -> Event {
        let (name, description) = match self {
            Self::Deoptimization => ("Deoptimizations", "Optimised code thrown away"),
            Self::Megamorphic => ("MegamorphicSites", "Inline caches that saw too many shapes"),
            Self::NotOptimized => ("NotOptimized", "Functions that V8 will not optimise"),
        };
        let mut event = Event::new(name);
        event.long_name = Some(description.to_owned());
        event
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Setback {
    sort: Sort,
    /// The compiled function, and those inlined into it.
    scopes: Vec<Scope>,
    labels: Labels,
}

/// All the setbacks of a log.
#[derive(Default)]
pub(super) struct Setbacks {
    /// The time at which each first happened, in nanoseconds, and how often it did.
    seen: IndexMap<Setback, (Option<u64>, i64), FxBuildHasher>,
}

impl Setbacks {
    /// Reads a record if it is about a setback, and passes over any other.
    pub(super) fn read(&mut self, log: &mut Log, record: Record<'_>) -> Verdict {
        match record.kind {
            "code-deopt" => self.deoptimization(log, record.fields).into(),
            "LoadIC" | "StoreIC" | "KeyedLoadIC" | "KeyedStoreIC" => {
                self.inline_cache(log, record).into()
            }
            _ => Verdict::Read,
        }
    }

    /// Takes over the functions that the log has found to be too long.
    pub(super) fn note_long_functions(&mut self, log: &mut Log) {
        for (code, size) in log.too_long.drain(..) {
            let function = &log.generated.code[code].function;
            let location = Location::new(None, function.line);
            let scopes = vec![Scope { function: function.clone(), location }];
            let reason = format!("its bytecode is too long, at {size} bytes");
            self.add(
                Sort::NotOptimized,
                scopes,
                Labels::default().with_pair("reason", reason),
                None,
            );
        }
    }

    /// `TIME,SIZE,CODE,INLINED_CALL,OFFSET,ACTION,<URL:LINE:COLUMN>[ inlined at <...>]...,REASON`
    fn deoptimization(&mut self, log: &mut Log, fields: &str) -> Option<()> {
        let [time, _size, start, call, _offset, action, rest] = split(fields)?;
        let (time, start) = (log.time(time)?, parse_hex(start)?);
        let (places, reason) = rest.rsplit_once(',')?;
        // Code from before the log began has no name.
        let Some(place) = log.generated.place_at(start, time) else { return Some(()) };
        let innermost = places.split(" inlined at ").next().and_then(parse_place);
        let code = &log.generated.code[place.code];
        let scopes = code.scopes_at(innermost.unwrap_or_default(), call.parse().ok());
        let labels = Labels::default().with_pair("reason", unescape(reason));
        self.add(Sort::Deoptimization, scopes, labels.with_pair("action", action), Some(time));
        Some(())
    }

    /// `PC,TIME,LINE,COLUMN,OLD_STATE,NEW_STATE,MAP,KEY,...`
    fn inline_cache(&mut self, log: &mut Log, record: Record<'_>) -> Option<()> {
        const MEGAMORPHIC: &str = "N";
        let [pc, time, line, column, old, new, _map, key, _] = split(record.fields)?;
        if new != MEGAMORPHIC || old == MEGAMORPHIC {
            return Some(());
        }
        let (time, pc) = (log.time(time)?, parse_hex(pc)?);
        let Some(place) = log.generated.place_at(pc, time) else { return Some(()) };
        let mut scopes = log.generated.code[place.code].scopes(place.offset);
        // The record counts its position in the compiled function's script, so for inlined code
        // the code's own positions are better.
        if let [only] = &mut scopes[..] {
            let number = |text: &str| text.parse().unwrap_or(0);
            only.location = Location::new(None, number(line)).at_column(number(column));
        }
        let mut labels = Labels::default().with_pair("cache", record.kind);
        // A computed key is the program's data, which does not belong in a profile.
        if !record.kind.starts_with("Keyed") {
            labels = labels.with_pair("property", unescape(key));
        }
        self.add(Sort::Megamorphic, scopes, labels, Some(time));
        Some(())
    }

    fn add(&mut self, sort: Sort, scopes: Vec<Scope>, labels: Labels, time: Option<u64>) {
        self.seen.entry(Setback { sort, scopes, labels }).or_insert((time, 0)).1 += 1;
    }

    /// The setbacks as stacks of one frame each, with an event for each sort that there is.
    pub(super) fn into_stacks(
        self,
        generated: &GeneratedCode,
        time_slices: u32,
    ) -> Result<Option<Stacks>, Overflow> {
        let mut sorts = Vec::from(Sort::ALL);
        sorts.retain(|&sort| self.seen.keys().any(|setback| setback.sort == sort));
        let mut stacks = Stacks::new(sorts.iter().map(|sort| sort.event()).collect());
        stacks.set_time_slices(time_slices)?;
        let mut frames = FxHashMap::default();
        for (Setback { sort, scopes, mut labels }, (time, count)) in self.seen {
            let add =
                |scopes: &Vec<Scope>| stacks.add_frame(generated.frame_of(None, scopes.clone()));
            let frame = *frames.entry(scopes).or_insert_with_key(add);
            labels.sampled = Some(sort.event().name);
            let (stack, labels) = (stacks.add_stack(&[frame]), stacks.add_labels(labels));
            let values = Vec::from_iter(sorts.iter().map(|&it| (it == sort).then_some(count)));
            stacks.add_samples(stack, labels, time, count.unsigned_abs(), &values)?;
        }
        Ok((!sorts.is_empty()).then_some(stacks))
    }
}

/// Reads `<URL:LINE:COLUMN>`.
fn parse_place(text: &str) -> Option<Location> {
    let mut from_the_end = text.strip_suffix('>')?.rsplit(':').map(|number| number.parse().ok());
    let (column, line) = (from_the_end.next()??, from_the_end.next()??);
    Some(Location::new(None, line).at_column(column))
}
