//! The sink that makes a [`Profile`].

use super::{ReadError, Sink};
use crate::event::Columns;
use crate::{
    Builder, Call, Error, Events, FileId, FunctionId, Header, Jump, Name, Position, Profile,
    RoutineId, Site, Symbols, Values,
};

type Predicate<'a> = &'a dyn Fn(&Name) -> bool;

pub(super) struct Collector<'a> {
    /// The builder, and the way from this part's events to its own. The first part makes them.
    output: Option<(Builder, Columns)>,
    outline: Option<Outline<'a>>,
}

/// Adds up the lines of the functions that nobody will look into.
struct Outline<'a> {
    wants_lines: Predicate<'a>,
    /// By id, whether the lines of a routine or a file are kept.
    routines: Vec<bool>,
    files: Vec<bool>,
    /// The function and file of the last record, and whether their lines are kept.
    current: Option<(FunctionId, FileId, bool)>,
    /// Where `sum` goes, once it holds anything.
    site: Option<Site>,
    sum: Vec<i64>,
}

impl<'a> Collector<'a> {
    pub(super) fn new(wants_lines: Option<Predicate<'a>>) -> Self {
        let outline = wants_lines.map(|wants_lines| Outline {
            wants_lines,
            routines: Vec::new(),
            files: Vec::new(),
            current: None,
            site: None,
            sum: Vec::new(),
        });
        Self { output: None, outline }
    }

    pub(super) fn finish(self, symbols: Symbols) -> Result<Profile, ReadError> {
        let (mut builder, _) = self.output.ok_or(ReadError::NoEvents)?;
        *builder.symbols_mut() = symbols;
        Ok(builder.finish()?)
    }

    #[inline(always)]
    fn keeps_lines(&mut self, symbols: &Symbols, site: &Site) -> Result<bool, Error> {
        match self.outline.as_ref().map(|outline| outline.current) {
            None => Ok(true),
            Some(Some((function, file, is_kept)))
                if (function, file) == (site.function, site.file) =>
            {
                Ok(is_kept)
            }
            Some(_) => {
                self.flush()?;
                Ok(self.outline.as_mut().is_none_or(|outline| outline.enter(symbols, site)))
            }
        }
    }

    #[inline(never)]
    fn flush(&mut self) -> Result<(), Error> {
        let (Some(outline), Some((builder, columns))) = (&mut self.outline, &mut self.output)
        else {
            return Ok(());
        };
        if let Some(site) = outline.site.take() {
            builder.push_cost(site, columns.convert(&outline.sum)?)?;
            outline.sum.clear();
        }
        Ok(())
    }
}

impl Outline<'_> {
    #[inline(never)]
    fn enter(&mut self, symbols: &Symbols, site: &Site) -> bool {
        let routine = symbols[site.function].routine;
        while self.routines.len() <= routine.index() {
            let next = &symbols[RoutineId(self.routines.len() as u32)];
            let is_within = next.inlined.is_some_and(|copy| self.routines[copy.parent.index()]);
            self.routines.push(is_within || (self.wants_lines)(&next.name));
        }
        while self.files.len() <= site.file.index() {
            self.files.push((self.wants_lines)(&symbols[FileId(self.files.len() as u32)]));
        }
        let is_kept = self.routines[routine.index()] || self.files[site.file.index()];
        self.current = Some((site.function, site.file, is_kept));
        is_kept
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

    #[inline(always)]
    fn cost(&mut self, symbols: &Symbols, site: &Site, values: Values<'_>) -> Result<(), Error> {
        let is_kept = self.keeps_lines(symbols, site)?;
        match (&mut self.outline, &mut self.output) {
            (Some(outline), _) if !is_kept => {
                outline.site.get_or_insert_with(|| Site {
                    function: site.function,
                    file: symbols.routine_of(site.function).file,
                    position: Position::default(),
                });
                Ok(values.events.combine_stored(&mut outline.sum, values.stored)?)
            }
            (_, Some((builder, columns))) => {
                builder.push_cost(*site, columns.convert(values.stored)?)
            }
            (_, None) => Ok(()),
        }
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
        self.flush()?;
        if let Some((builder, columns)) = &mut self.output {
            builder.header_mut().summary = header.summary.as_ref().map(|row| columns.select(row));
        }
        Ok(())
    }
}
