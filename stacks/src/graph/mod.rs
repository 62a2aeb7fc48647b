//! Derives the call graph from stacks.

mod part;
pub mod steps;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use callgrind_fmt::{
    Builder, CallSite, Error, Event, Events, Header, Name, Position, Positions, Profile, Routine,
    Symbols,
};
use rustc_hash::FxHashMap;

use self::part::PartGraph;
use self::steps::{Identity, Interner, Step};
use crate::InlineMode;
use crate::{Frame, FrameId, Index, Stacks, Task};

/// Every stack hangs from this function. KCachegrind takes inclusive cost from incoming calls when
/// there are any, so without it a function that also tops a cut-off stack would lose cost.
pub const ROOT: &str = "(all)";
const MODE_DESCRIPTION: &str = "Inlined code: ";

impl Stacks {
    /// The call graph, with a node for each inlined copy and a part for each task.
    pub fn to_profile(&self) -> Result<Profile, Error> {
        let events = Events::new(self.events().iter().chain(&self.derived).cloned())?;
        let mut builder = Builder::new(events);
        let table = StepTable::new(self, builder.symbols_mut());

        let mut parts = BTreeMap::<Option<&Task>, Vec<_>>::new();
        for (stack, values) in self.iter() {
            let task = stack.first().and_then(|outermost| self.tasks.get(outermost));
            parts.entry(task).or_default().push((&stack[usize::from(task.is_some())..], values));
        }
        if parts.is_empty() {
            builder.start_part(self.header(None));
        }
        let is_split = parts.len() > 1;
        for (number, (task, mut stacks)) in (1..).zip(parts) {
            stacks.sort_unstable_by_key(|&(stack, _)| stack);
            let mut header = self.header(task);
            header.part = is_split.then_some(number);
            builder.start_part(header);
            let mut graph = PartGraph::new(&table, self.events(), &mut builder);
            stacks.into_iter().try_for_each(|(stack, values)| graph.add(stack, values))?;
            graph.finish()?;
        }
        builder.finish()
    }

    pub(crate) fn common_header(&self) -> Header {
        self.header(None)
    }

    fn header(&self, task: Option<&Task>) -> Header {
        let has_instr = |frame: &Frame| {
            let mut indexes = frame.scopes.iter().map(|scope| scope.location.index);
            frame.address.is_some() || indexes.any(|at| matches!(at, Some(Index::Bytecode(_))))
        };
        let mut header = Header::default();
        header.creator = Some("inlinegrind".into());
        header.command =
            task.map(|task| &*task.command).or(self.command.as_deref()).map(Name::from);
        header.pid = task.and_then(|task| task.pid.try_into().ok());
        header.thread = task.and_then(|task| task.tid?.try_into().ok());
        if self.frames().iter().any(has_instr) {
            header.positions = Positions::INSTR_LINE;
        }
        describe_mode(&mut header, self.mode.unwrap_or_default());
        header
    }
}

/// Says in `header` how inlined code is shown, in place of what it said before.
pub fn describe_mode(header: &mut Header, mode: InlineMode) {
    header.descriptions.retain(|text| !text.as_bytes().starts_with(MODE_DESCRIPTION.as_bytes()));
    header.descriptions.push(format!("{MODE_DESCRIPTION}{mode}").as_str().into());
}

/// The event that counts samples. Sampling cannot count calls, so its value stands in for them.
pub fn sample_counter(events: &[Event]) -> Option<usize> {
    events.iter().position(Event::counts_samples)
}

/// The steps of all frames, after that of the root.
struct StepTable {
    steps: Vec<Step>,
    /// For each step, where a call enters it.
    targets: Vec<Position>,
    of_frame: Vec<Range<usize>>,
    identities: usize,
}

impl StepTable {
    const ROOT_STEP: usize = 0;

    fn new(stacks: &Stacks, symbols: &mut Symbols) -> Self {
        let (object, file) = (steps::add_object(symbols, None), symbols.add_file(Name::unknown()));
        let routine = symbols.add_routine(Routine::new(object, file, ROOT));
        let at = CallSite::new(file, 0, 0);
        let mut steps = vec![Step { routine, identity: Identity(0), at, instr: 0, first_line: 0 }];
        let mut targets = vec![Position::default()];

        let mut interner = Interner::default();
        let mut objects = FxHashMap::default();
        let mut of_frame = Vec::new();
        for Frame { object, address, entry, scopes } in stacks.frames() {
            let known = objects.entry(object.as_ref().map(Arc::as_ptr));
            let object = *known.or_insert_with(|| steps::add_object(symbols, object.as_deref()));
            let first = steps.len();
            interner.add_steps(symbols, (object, *address), scopes, None, &mut steps);
            // An inlined call has no entry: it is taken to land on the instruction that it is at.
            let entries = [*entry].into_iter().chain(std::iter::repeat(*address));
            let target = |(step, entry): (&Step, Option<u64>)| {
                Position::new(entry.unwrap_or(0), step.first_line)
            };
            targets.extend(steps[first..].iter().zip(entries).map(target));
            of_frame.push(first..steps.len());
        }
        Self { steps, targets, of_frame, identities: interner.identities() }
    }

    fn of(&self, frame: FrameId) -> Range<usize> {
        self.of_frame[frame.index()].clone()
    }
}
