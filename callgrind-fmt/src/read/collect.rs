//! The sink that makes a [`Profile`].

use super::diagnostics::{ReadError, Warning};
use super::sink::Sink;
use crate::contexts::may_have_contexts;
use crate::event::Columns;
use crate::stack_table::StackTable;
use crate::{
    Builder, Call, Contexts, Error, Events, FileId, FunctionId, Header, Jump, Name, Profile,
    RoutineId, Site, Symbols, Values,
};

type Predicate<'a> = &'a dyn Fn(&Name) -> bool;

/// How much of a file to keep.
pub(super) enum Detail<'a> {
    /// Every record.
    Whole,
    /// All calls, but only the cost lines of the functions and files that the predicate accepts.
    Outline(Outline<'a>),
    /// Only the parts that have stacks, which is enough to check them.
    PartsWithStacks,
}

/// Knows which lines somebody will look at.
pub(super) struct Outline<'a> {
    wants_lines: Predicate<'a>,
    /// Whether a part that has stacks is read whole. Only then can they be checked against it.
    keeps_stacks: bool,
    /// By id, whether the lines of a routine or a file are kept.
    routines: Vec<bool>,
    files: Vec<bool>,
}

impl<'a> Outline<'a> {
    pub(super) fn new(wants_lines: Predicate<'a>, keeps_stacks: bool) -> Self {
        Self { wants_lines, keeps_stacks, routines: Vec::new(), files: Vec::new() }
    }

    fn keeps(&mut self, symbols: &Symbols, function: FunctionId, file: FileId) -> bool {
        let Self { wants_lines, routines, files, .. } = self;
        let routine = symbols[function].routine;
        while routines.len() <= routine.index() {
            let next = &symbols[RoutineId(routines.len() as u32)];
            let is_within = next.inlined.is_some_and(|copy| routines[copy.parent.index()]);
            routines.push(is_within || is_wanted(&next.name, wants_lines));
        }
        while files.len() <= file.index() {
            files.push(wants_lines(&symbols[FileId(files.len() as u32)]));
        }
        routines[routine.index()] || files[file.index()]
    }
}

/// Whether the lines of a function are wanted. If its name is a context, that depends on what comes
/// before one of the first apostrophes.
fn is_wanted(name: &Name, wants_lines: Predicate<'_>) -> bool {
    const MAX_APOSTROPHES_IN_NAME: usize = 8;
    let bytes = name.as_bytes();
    let mut ends = memchr::memchr_iter(b'\'', bytes).take(MAX_APOSTROPHES_IN_NAME);
    wants_lines(name) || ends.any(|end| wants_lines(&bytes[..end].into()))
}

pub(super) struct Collector<'a> {
    /// The builder, and the way from this part's events to its own. The first part makes them.
    output: Option<(Builder, Columns)>,
    detail: Detail<'a>,
    /// Whether each part without stacks is added to the one before, if that has none either.
    adds_up_parts: bool,
    /// Whether the part that is being read comes with stacks.
    has_stacks: bool,
    contexts: Contexts,
    /// Whether stacks may be made of that part, which needs all its lines, apart from other parts.
    may_unfold: bool,
    /// The index of each part that came with stacks, and the line on which its table ended.
    tables: Vec<(usize, u64)>,
}

impl<'a> Collector<'a> {
    pub(super) fn new(detail: Detail<'a>, adds_up_parts: bool, contexts: Contexts) -> Self {
        Self {
            output: None,
            detail,
            adds_up_parts,
            has_stacks: false,
            contexts,
            may_unfold: false,
            tables: Vec::new(),
        }
    }

    /// Returns the profile, and a warning for each part whose body does not fit its stacks.
    pub(super) fn finish(self, symbols: Symbols) -> Result<(Profile, Vec<Warning>), ReadError> {
        let (mut builder, _) = self.output.ok_or(ReadError::NoEvents)?;
        *builder.symbols_mut() = symbols;
        let profile = builder.finish_checking_stacks()?;
        let dropped =
            self.tables.iter().filter(|(part, _)| profile.parts()[*part].stacks().is_none());
        let warnings = dropped.map(|&(_, line)| Warning::StacksDiffer { line }).collect();
        Ok((profile, warnings))
    }

    /// The builder and the way to its events, unless the records of this part are of no interest.
    #[inline]
    fn output(&mut self) -> Option<&mut (Builder, Columns)> {
        let is_skipped = matches!(self.detail, Detail::PartsWithStacks) && !self.has_stacks;
        self.output.as_mut().filter(|_| !is_skipped)
    }
}

impl Sink for Collector<'_> {
    fn wants_stacks(&mut self) -> bool {
        self.has_stacks =
            !matches!(self.detail, Detail::Outline(Outline { keeps_stacks: false, .. }));
        self.has_stacks
    }

    fn start_part(&mut self, header: &Header, events: &Events) -> Result<(), Error> {
        let mut builder =
            self.output.take().map_or_else(|| Builder::new(events.clone()), |(b, _)| b);
        builder.set_events(builder.events().union(events)?)?;
        self.may_unfold = self.contexts == Contexts::Unfold && may_have_contexts(header);
        let mut header = header.clone();
        header.call_counts = Some(header.resolve_call_counts(events));
        builder.start_part(header);
        let columns = Columns::new(events, builder.events());
        self.output = Some((builder, columns));
        Ok(())
    }

    fn wants_lines(&mut self, symbols: &Symbols, function: FunctionId, file: FileId) -> bool {
        match &mut self.detail {
            Detail::Whole => true,
            Detail::Outline(outline) => {
                self.has_stacks || self.may_unfold || outline.keeps(symbols, function, file)
            }
            Detail::PartsWithStacks => self.has_stacks,
        }
    }

    #[inline]
    fn cost(&mut self, _: &Symbols, site: &Site, values: Values<'_>) -> Result<(), Error> {
        let Some((builder, columns)) = self.output() else { return Ok(()) };
        builder.push_cost(*site, columns.convert(values.stored)?);
        builder.compact()
    }

    fn call(&mut self, _: &Symbols, call: &Call, values: Values<'_>) -> Result<(), Error> {
        let Some((builder, columns)) = self.output() else { return Ok(()) };
        builder.push_call(*call, columns.convert(values.stored)?);
        // Xdebug writes a record for every single call.
        builder.compact()
    }

    fn jump(&mut self, symbols: &Symbols, jump: &Jump) -> Result<(), Error> {
        if !self.wants_lines(symbols, jump.site.function, jump.site.file) {
            return Ok(());
        }
        let Some((builder, _)) = self.output() else { return Ok(()) };
        builder.add_jump(*jump);
        builder.compact()
    }

    fn stacks(&mut self, table: StackTable, line: u64) -> Result<(), Error> {
        let Some((builder, _)) = &mut self.output else { return Ok(()) };
        self.tables.push((builder.part_count() - 1, line));
        builder.set_stacks(table)
    }

    fn end_part(&mut self, header: &Header) -> Result<(), Error> {
        self.has_stacks = false;
        let Some((builder, columns)) = &mut self.output else { return Ok(()) };
        builder.header_mut().summary = header.summary.as_ref().map(|row| columns.select(row));
        if self.adds_up_parts && !self.may_unfold {
            builder.join_last_parts()?;
        }
        Ok(())
    }
}
