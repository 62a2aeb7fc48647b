//! Gathers the header lines of a part, and works out its events.

use bstr::ByteSlice;

use super::cursor::Cursor;
use super::diagnostics::{Fault, Malformed, Parsed, excerpt};
use super::{ReadError, Reader};
use crate::event::NO_VALUE;
use crate::{
    Aggregate, CallCounts, Event, EventError, Events, Header, Name, Positions, SourceVersion,
};

/// The header of a part, as far as it has been read.
#[derive(Default)]
pub(super) struct HeaderLines {
    pub(super) header: Header,
    /// The names on the `events:` line, and the number of that line.
    columns: Option<(Vec<String>, u64)>,
    /// The text and number of each `event:` line. They cannot be split before `events:` is known.
    definitions: Vec<(String, u64)>,
    /// The definitions of earlier parts of the same run.
    inherited: Vec<Event>,
    /// The text and number of the `summary:` line.
    pub(super) summary: Option<(Vec<u8>, u64)>,
    /// The width of a slice of time, if the part says that it has stacks.
    pub(super) slice_width: Option<u64>,
}

impl HeaderLines {
    /// The header that the next part starts from. Valgrind does not repeat these lines for each dump.
    pub(super) fn next_part(&self, events: &Events) -> Self {
        let Header { creator, command, pid, positions, .. } = self.header.clone();
        let header = Header { creator, command, pid, positions, ..Header::default() };
        Self {
            header,
            columns: self.columns.clone(),
            inherited: events.to_vec(),
            ..Self::default()
        }
    }

    pub(super) fn has_events(&self) -> bool {
        self.columns.is_some()
    }

    pub(super) fn line(&mut self, key: &[u8], value: &[u8], line: u64) -> Parsed<()> {
        let text = || Some(Name::from(value)).filter(|_| !value.is_empty());
        let number = Cursor(value).field("a number").ok();
        match key {
            b"version" if matches!(value.split_str(".").next(), Some(b"0" | b"1")) => {}
            b"version" => return Err(unsupported_version(value)),
            b"creator" => self.header.creator = text(),
            b"cmd" => self.header.command = text(),
            b"pid" if number.is_some() => self.header.pid = number,
            b"thread" if number.is_some() => self.header.thread = number,
            b"part" if number.is_some() => self.header.part = number,
            b"desc" => self.header.descriptions.extend(text()),
            b"positions" => self.header.positions = positions(value)?,
            b"event" if self.definitions.len() >= 4 * Events::MAX => Err(EventError::TooMany)?,
            b"event" => self.definitions.push((value.to_str_lossy().into_owned(), line)),
            b"events" if value.is_empty() => Err(Malformed::Missing("the name of an event"))?,
            b"events" => {
                let names = value.to_str_lossy();
                let names = names.split_whitespace().take(Events::MAX + 1).map(str::to_owned);
                self.columns = Some((names.collect(), line));
            }
            // Stock readers stop at a key that they do not know, but they all show a description.
            _ => self.header.descriptions.push([key, b": ", value].concat().as_slice().into()),
        }
        Ok(())
    }

    /// Takes in what follows the keyword `calls`. A word of a later version says nothing here.
    pub(super) fn call_counts(&mut self, word: &[u8]) {
        self.header.call_counts = Some(match word {
            b"calls" => CallCounts::Calls,
            b"samples" => CallCounts::Samples,
            _ => CallCounts::Unknown,
        });
    }

    /// Takes in what follows the keyword `source`.
    pub(super) fn source(&mut self, text: &[u8]) {
        if let Some((words, path)) = text.split_once_str(" name=")
            && let Some(version) = words.split_str(" ").find_map(SourceVersion::parse)
        {
            self.header.sources.insert(path.into(), version);
        }
    }

    /// Takes in what follows the keyword `stacks`.
    pub(super) fn stacks(&mut self, text: &[u8]) -> Parsed<()> {
        let mut words = text.fields_with(|c| c.is_ascii_whitespace());
        let digits = words.find_map(|word| word.strip_prefix(b"slice=")).unwrap_or(b"1");
        let width: u64 = Cursor(digits).field("the width of a slice")?;
        if !width.is_power_of_two() {
            return Err(Cursor(digits).unexpected("a power of two as the width of a slice"));
        }
        self.slice_width = Some(width);
        Ok(())
    }

    /// The events of the part, after the definitions that the reader was given.
    pub(super) fn layout(&self, reader: &Reader) -> Result<Layout, ReadError> {
        let (names, events_line) = self.columns.as_ref().ok_or(ReadError::NoEvents)?;
        let at = |line, error: EventError| ReadError::Line { line, cause: error.into() };
        let mut events: Vec<Event> = names.iter().map(Event::new).collect();
        self.inherited.iter().for_each(|event| declare(&mut events, event.clone()));
        drop_inapplicable(&mut events, |_| true);
        let mut lines = Vec::new();
        for (text, line) in &self.definitions {
            let event = Event::parse(text, names).map_err(|error| at(*line, error))?;
            lines.push((event.name.clone(), *line));
            declare(&mut events, event);
        }
        let as_written = events.clone();

        for definition in &reader.definitions {
            match redefine(&mut events, definition) {
                Err(error) if !reader.skips_inapplicable => Err(crate::Error::from(error))?,
                _ => {}
            }
        }
        if reader.skips_inapplicable {
            drop_inapplicable(&mut events, |new| as_written.iter().all(|old| old.name != new.name));
        }
        let events =
            Events::new(events).map_err(|error| match Events::new(as_written.clone()) {
                Ok(_) => ReadError::Profile(error.into()),
                Err(error) => {
                    let line = lines.iter().rfind(|(name, _)| Some(name.as_str()) == error.event());
                    at(line.map_or(*events_line, |(_, line)| *line), error)
                }
            })?;
        let is_as_written = |event: &Event| as_written.iter().any(|e| e.is_defined_like(event));
        Ok(Layout {
            columns: events[..names.len()].iter().map(|event| event.aggregate).collect(),
            is_all_sums: events.iter().enumerate().all(|(index, event)| match event.aggregate {
                Aggregate::Sum => event.is_recorded(),
                aggregate => aggregate == Aggregate::Ratio && index >= names.len(),
            }),
            as_written: events.iter().map(is_as_written).collect(),
            written_count: as_written.len(),
            events,
        })
    }
}

/// The events of a part. The first of them are the file's columns.
pub(super) struct Layout {
    pub(super) events: Events,
    pub(super) columns: Vec<Aggregate>,
    /// For each event, whether the file's own definition of it holds.
    pub(super) as_written: Vec<bool>,
    /// The number of events that the file defines, which come before the reader's own.
    written_count: usize,
    /// Whether lines can be combined by adding up their columns.
    pub(super) is_all_sums: bool,
}

impl Layout {
    /// An event that the reader has defined in a way that gives other values on the rows of a stack
    /// table than on the cost lines.
    pub(super) fn redefined_event(&self) -> Option<&Event> {
        let holds_for_sums = |index: usize| {
            let is_new = index >= self.written_count;
            is_new
                && (self.events[index].aggregate == Aggregate::Ratio
                    || self.events.is_linear(index))
        };
        let mut redefined = (0..self.events.len()).filter(|&index| !self.as_written[index]);
        redefined.find(|&index| !holds_for_sums(index)).map(|index| &self.events[index])
    }

    /// Applies the `event=value` words of an extension comment to a row, and derives the rest.
    pub(super) fn amend(&self, row: &mut Vec<i64>, words: &[u8]) -> Parsed<()> {
        self.events.widen(row, self.events.len());
        let mut given = Vec::new();
        for word in words.fields_with(|c| c.is_ascii_whitespace()) {
            let pair = word.rsplit_once_str("=");
            let (name, value) = pair.ok_or_else(|| Cursor(word).unexpected("`event=value`"))?;
            let event = self.events.iter().position(|event| event.name.as_bytes() == name);
            // A value that came from another formula says nothing about the present one.
            let holds = |&event: &usize| self.as_written[event] || self.events[event].is_recorded();
            if let Some(event) = event.filter(holds) {
                row[event] = Cursor(value).value(self.events[event].aggregate)?;
                given.push(event);
            }
        }
        Ok(self.events.derive_stored(row, |event| given.contains(&event))?)
    }

    /// The values of a `summary:` or `totals:` line.
    pub(super) fn header_row(&self, text: &[u8]) -> Parsed<Vec<Option<i64>>> {
        let mut row = Vec::new();
        Cursor(text).values(&self.columns, &mut row)?;
        Ok(row.into_iter().map(|value| (value != NO_VALUE).then_some(value)).collect())
    }
}

fn unsupported_version(value: &[u8]) -> Fault {
    match value {
        [] => Malformed::Missing("the version").into(),
        _ => Malformed::Version(excerpt(value)).into(),
    }
}

fn positions(text: &[u8]) -> Parsed<Positions> {
    const EXPECTED: &str = "some of `instr`, `bb` and `line`, in that order";
    let mut words = text.fields_with(|c| c.is_ascii_whitespace()).peekable();
    let mut has =
        |names: &[&str]| words.next_if(|word| names.iter().any(|n| n.as_bytes() == *word));
    let (instr, bb, line) = (has(&["instr", "addr"]), has(&["bb"]), has(&["line"]));
    match words.next().or(text.is_empty().then_some(text)) {
        Some(word) => Err(Cursor(word).unexpected(EXPECTED)),
        None => Ok(Positions { instr: instr.is_some(), bb: bb.is_some(), line: line.is_some() }),
    }
}

/// Applies an `event:` line. A plain line after an extended one changes the label only.
fn declare(events: &mut Vec<Event>, mut event: Event) {
    match events.iter_mut().find(|known| known.name == event.name) {
        Some(known) => {
            known.long_name = event.long_name.or(known.long_name.take());
            // A column holds its own values, whatever formula they came from.
            if !known.is_recorded() && event.formula.is_some() {
                (known.formula, known.aggregate) = (event.formula.take(), event.aggregate);
            } else if event.aggregate != Aggregate::Sum {
                known.aggregate = event.aggregate;
                known.formula =
                    event.formula.filter(|f| f.divisor().is_some()).or(known.formula.take());
            }
        }
        None if event.formula.is_some() => events.push(event),
        // A label for an event that this run did not record.
        None => {}
    }
}

/// Applies a definition of the caller's, which overrides the file's.
fn redefine(events: &mut Vec<Event>, definition: &Event) -> Result<(), EventError> {
    match events.iter_mut().find(|known| known.name == definition.name) {
        Some(known) => {
            let Event { aggregate, formula, long_name, .. } = definition.clone();
            known.aggregate = aggregate;
            known.formula = formula.or(known.formula.take());
            known.long_name = long_name.or(known.long_name.take());
        }
        None if definition.formula.is_some() => events.push(definition.clone()),
        None => return Err(EventError::unknown(&definition.name, events)),
    }
    Ok(())
}

/// Removes those `optional` derived events whose formulas use an event that is not there.
fn drop_inapplicable(events: &mut Vec<Event>, optional: impl Fn(&Event) -> bool) {
    let lacks_a_term = |event: &Event, events: &[Event]| {
        let mut terms = event.formula.iter().flat_map(|formula| formula.all_terms());
        terms.any(|term| events.iter().all(|other| other.name != term.event))
    };
    while let Some(index) = events.iter().position(|e| optional(e) && lacks_a_term(e, events)) {
        events.remove(index);
    }
}
