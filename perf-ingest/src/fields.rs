//! Reads the fields that were asked for out of each sample.

use indexmap::IndexSet;

use crate::cursor::Cursor;
use crate::{Error, Event, Field, Warning};

/// Where a sample keeps a [`Field`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Period,
    Weight,
    Addr,
    /// In a tracepoint's payload.
    Raw { offset: u16, size: u32 },
}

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

pub(crate) struct FieldReader {
    names: Vec<String>,
    /// For each event, its field of each name.
    plans: Vec<Vec<Option<Field>>>,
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

    /// Fails if one of the names is a field of no event.
    pub(crate) fn check(&self, events: &[Event]) -> Result<(), Error> {
        let fields = events.iter().flat_map(|event| &event.fields);
        let known: IndexSet<&String> = fields.map(|field| &field.name).collect();
        match self.names.iter().find(|name| !known.contains(name)) {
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
        for event in events.iter().skip(self.plans.len()) {
            let find = |name: &String| event.fields.iter().find(|field| field.name == *name);
            self.plans.push(self.names.iter().map(|name| find(name).cloned()).collect());
        }
        for (index, field) in self.plans[event].iter().enumerate() {
            let value = field.as_ref().and_then(|field| field.read(payload));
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
