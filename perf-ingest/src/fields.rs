//! Reads the fields that were asked for out of each sample.

use indexmap::IndexSet;

use crate::cursor::Cursor;
use crate::recording::Storage;
use crate::{Error, Event, Field, Warning};

/// The letters that can follow the name of an event, as in `cycles:ppu`.
const MODIFIERS: &str = "ukhIGHpPSDWebR";

impl Field {
    pub(crate) fn period() -> Self {
        Self::unsigned("period", Storage::Period)
    }

    pub(crate) fn unsigned(name: &str, storage: Storage) -> Self {
        Self { name: name.to_owned(), signed: false, bits: 64, storage }
    }

    fn read(&self, payload: &Payload<'_>) -> Option<i128> {
        let bits = match self.storage {
            Storage::Period => payload.period,
            Storage::Weight => payload.weight?,
            Storage::Addr => payload.addr?,
            Storage::Raw { offset, size } => {
                let mut raw = payload.raw?.at(offset.into())?;
                match size {
                    1 => raw.u8()?.into(),
                    2 => raw.u16()?.into(),
                    4 => raw.u32()?.into(),
                    _ => raw.u64()?,
                }
            }
        };
        let unused = 64 - self.bits;
        Some(if self.signed { ((bits << unused) as i64 >> unused).into() } else { bits.into() })
    }
}

/// The parts of a sample that fields come from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Payload<'a> {
    pub(crate) period: u64,
    pub(crate) weight: Option<u64>,
    pub(crate) addr: Option<u64>,
    pub(crate) raw: Option<Cursor<'a>>,
}

enum Term {
    Field(Field),
    /// The name of another event, to which this sample adds nothing.
    Zero,
    Missing,
}

impl Term {
    fn new(name: &str, event: &Event, all: &[Event]) -> Self {
        match event.fields.iter().find(|field| field.name == name) {
            Some(field) => Self::Field(field.clone()),
            None if event.answers_to(name) => Self::Field(Field::period()),
            None if all.iter().any(|other| other.answers_to(name)) => Self::Zero,
            None => Self::Missing,
        }
    }
}

impl Event {
    /// Whether `name` is this event's, with `_` for punctuation, and with or without modifiers.
    fn answers_to(&self, name: &str) -> bool {
        let plain = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let is_modifiers = |text: &str| text.chars().all(|c| MODIFIERS.contains(c));
        let bare = self.name.rsplit_once(':').filter(|(_, end)| is_modifiers(end));
        plain(&self.name) == plain(name) || bare.is_some_and(|(bare, _)| plain(bare) == plain(name))
    }
}

pub(crate) struct FieldReader {
    names: Vec<String>,
    /// For each event, what each name means for its samples.
    plans: Vec<Vec<Term>>,
    values: Vec<Option<i64>>,
    clamped: Vec<u64>,
}

impl FieldReader {
    pub(crate) fn new(names: &[String]) -> Self {
        Self {
            names: names.to_vec(),
            plans: Vec::new(),
            values: vec![None; names.len()],
            clamped: vec![0; names.len()],
        }
    }

    /// Fails if one of the names is neither an event nor a field of one.
    pub(crate) fn check(&self, events: &[Event]) -> Result<(), Error> {
        if self.names.is_empty() {
            return Ok(());
        }
        let fields = events.iter().flat_map(|event| &event.fields);
        let known: IndexSet<&String> = fields.map(|field| &field.name).collect();
        let is_event = |name: &str| events.iter().any(|event| event.answers_to(name));
        match self.names.iter().find(|name| !known.contains(name) && !is_event(name)) {
            None => Ok(()),
            Some(name) => Err(Error::UnknownField {
                name: name.clone(),
                known: known.into_iter().cloned().collect(),
            }),
        }
    }

    #[inline]
    pub(crate) fn read(
        &mut self,
        events: &[Event],
        event: usize,
        payload: &Payload<'_>,
    ) -> &[Option<i64>] {
        if self.names.is_empty() {
            return &[];
        }
        // A new event, as text brings them, can change what a name means for the others.
        if self.plans.len() != events.len() {
            self.plans.clear();
            self.plans.resize_with(events.len(), Vec::new);
        }
        let plan = &mut self.plans[event];
        if plan.is_empty() {
            plan.extend(self.names.iter().map(|name| Term::new(name, &events[event], events)));
        }
        for (index, term) in plan.iter().enumerate() {
            let value = match term {
                Term::Field(field) => field.read(payload),
                Term::Zero => Some(0),
                Term::Missing => None,
            };
            self.clamped[index] += u64::from(value > Some(i64::MAX.into()));
            self.values[index] = value.map(|value| i64::try_from(value).unwrap_or(i64::MAX));
        }
        &self.values
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = Warning> {
        let clamped = self.names.iter().zip(&self.clamped).filter(|(_, count)| **count > 0);
        clamped.map(|(field, &count)| Warning::ValuesClamped { field: field.clone(), count })
    }
}
