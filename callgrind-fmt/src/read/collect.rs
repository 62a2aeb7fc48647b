//! The sink that makes a [`Profile`].

use super::{ReadError, Sink};
use crate::event::Columns;
use crate::{
    Builder, Call, Error, Events, FileId, FunctionId, Header, Jump, Name, Profile, RoutineId, Site,
    Symbols, Values,
};

type Predicate<'a> = &'a dyn Fn(&Name) -> bool;

pub(super) struct Collector<'a> {
    /// The builder, and the way from this part's events to its own. The first part makes them.
    output: Option<(Builder, Columns)>,
    outline: Option<Outline<'a>>,
}

/// Knows which lines somebody will look at.
struct Outline<'a> {
    wants_lines: Predicate<'a>,
    /// By id, whether the lines of a routine or a file are kept.
    routines: Vec<bool>,
    files: Vec<bool>,
}

impl<'a> Collector<'a> {
    pub(super) fn new(wants_lines: Option<Predicate<'a>>) -> Self {
        let outline =
            |wants_lines| Outline { wants_lines, routines: Vec::new(), files: Vec::new() };
        Self { output: None, outline: wants_lines.map(outline) }
    }

    pub(super) fn finish(self, symbols: Symbols) -> Result<Profile, ReadError> {
        let (mut builder, _) = self.output.ok_or(ReadError::NoEvents)?;
        *builder.symbols_mut() = symbols;
        Ok(builder.finish()?)
    }
}

impl Sink for Collector<'_> {
    fn start_part(&mut self, header: &Header, events: &Events) -> Result<(), Error> {
        let mut builder =
            self.output.take().map_or_else(|| Builder::new(events.clone()), |(b, _)| b);
        builder.set_events(builder.events().union(events)?)?;
        builder.start_part(header.clone());
        let columns = Columns::new(events, builder.events());
        self.output = Some((builder, columns));
        Ok(())
    }

    fn wants_lines(&mut self, symbols: &Symbols, function: FunctionId, file: FileId) -> bool {
        let Some(Outline { wants_lines, routines, files }) = &mut self.outline else { return true };
        let routine = symbols[function].routine;
        while routines.len() <= routine.index() {
            let next = &symbols[RoutineId(routines.len() as u32)];
            let is_within = next.inlined.is_some_and(|copy| routines[copy.parent.index()]);
            routines.push(is_within || wants_lines(&next.name));
        }
        while files.len() <= file.index() {
            files.push(wants_lines(&symbols[FileId(files.len() as u32)]));
        }
        routines[routine.index()] || files[file.index()]
    }

    #[inline]
    fn cost(&mut self, _: &Symbols, site: &Site, values: Values<'_>) -> Result<(), Error> {
        let Some((builder, columns)) = &mut self.output else { return Ok(()) };
        builder.push_cost(*site, columns.convert(values.stored)?)
    }

    fn call(&mut self, _: &Symbols, call: &Call, values: Values<'_>) -> Result<(), Error> {
        let Some((builder, columns)) = &mut self.output else { return Ok(()) };
        builder.push_call(*call, columns.convert(values.stored)?)?;
        // Xdebug writes a record for every single call.
        if self.outline.is_some() { builder.compact() } else { Ok(()) }
    }

    fn jump(&mut self, _: &Symbols, jump: &Jump) -> Result<(), Error> {
        if let (None, Some((builder, _))) = (&self.outline, &mut self.output) {
            builder.add_jump(*jump);
        }
        Ok(())
    }

    fn end_part(&mut self, header: &Header) -> Result<(), Error> {
        if let Some((builder, columns)) = &mut self.output {
            builder.header_mut().summary = header.summary.as_ref().map(|row| columns.select(row));
        }
        Ok(())
    }
}
