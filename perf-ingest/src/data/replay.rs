//! Plays the kernel's records in order of time, and gives the samples to the sink.

use std::collections::BTreeMap;
use std::vec::Drain;

use linux_perf_data::linux_perf_event_reader::constants::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::header::Header;
use super::losses::Losses;
use super::queue::Waiting;
use super::record::{CALLCHAIN_DEFERRED, Record};
use super::sample::{self, RawSample};
use super::side_band;
use super::stacks::Stacks;
use crate::cursor::{Cursor, Endian};
use crate::fields::{FieldReader, Payload};
use crate::filter::Filter;
use crate::machine::Machine;
use crate::{Binaries, Error, Options, Recording, Sample, Sink};

/// How many records are fetched from memory together.
const BATCH_SIZE: usize = 16;

/// At most this many samples wait for the user's part of their call chains.
const MOST_DEFERRED: usize = 1 << 16;

pub(crate) struct Replay<'a> {
    pub(crate) header: Header,
    pub(crate) losses: Losses,
    /// Whether the header may know something that the recording does not.
    pub(crate) header_changed: bool,
    endian: Endian,
    recording: Recording,
    machine: Machine,
    stacks: Stacks<'a>,
    filter: Filter,
    fields: FieldReader,
    /// The last value of each counter of `:S` events, by its id and, if inherited, its thread.
    counters: FxHashMap<(u64, i32), u64>,
    deferred: Deferred,
    sink: Sink<'a>,
}

/// Samples taken in the kernel, whose user frames come when the thread returns from it.
#[derive(Default)]
struct Deferred {
    by_cookie: BTreeMap<u64, Vec<Waiting>>,
    count: usize,
}

impl<'a> Replay<'a> {
    pub(crate) fn new(
        header: Header,
        endian: Endian,
        options: &Options,
        binaries: &'a dyn Binaries,
        sink: Sink<'a>,
    ) -> Result<Self, Error> {
        let mut recording = Recording::default();
        recording.execs = Some(FxHashSet::default());
        Ok(Self {
            filter: Filter::new(&options.selection, header.time_span.as_ref())?,
            header,
            losses: Losses::default(),
            header_changed: true,
            endian,
            recording,
            machine: Machine::default(),
            stacks: Stacks::new(binaries),
            fields: FieldReader::new(&options.fields),
            counters: FxHashMap::default(),
            deferred: Deferred::default(),
            sink,
        })
    }

    pub(crate) fn play(&mut self, mut records: Drain<'_, Waiting>) -> Result<(), Error> {
        while records.len() > 0 {
            for waiting in records.as_slice().iter().take(BATCH_SIZE) {
                let start = u64::from(waiting.position);
                Cursor::new(waiting.block.bytes(), self.endian)
                    .warm([0, 64, 128, 192].map(|at| start + at));
            }
            records.by_ref().take(BATCH_SIZE).try_for_each(|waiting| self.play_one(&waiting))?;
        }
        Ok(())
    }

    #[inline]
    fn play_one(&mut self, waiting: &Waiting) -> Result<(), Error> {
        let Some(record) = self.record(waiting) else { return Ok(()) };
        let understood = match record.kind {
            PERF_RECORD_SAMPLE => self.sample(waiting, &record)?,
            CALLCHAIN_DEFERRED => self.user_chain(record.body)?,
            _ => side_band::apply(&record, &mut self.machine, &mut self.recording)
                .and(self.losses.add(&record, &self.header.attrs[waiting.event as usize])),
        };
        if understood.is_none() {
            self.losses
                .skip("records that are too short for what they should hold", waiting.offset());
        }
        Ok(())
    }

    #[inline]
    fn record<'b>(&self, waiting: &'b Waiting) -> Option<Record<'b>> {
        Record::parse(Cursor::new(waiting.block.bytes(), self.endian).at(waiting.position.into())?)
    }

    #[inline]
    fn sample(&mut self, waiting: &Waiting, record: &Record<'_>) -> Result<Option<()>, Error> {
        let event = waiting.event as usize;
        let Some(sample) = RawSample::parse(record, &self.header.attrs[event]) else {
            return Ok(None);
        };
        match sample.deferral_cookie() {
            Some(cookie) if self.deferred.count < MOST_DEFERRED => {
                self.deferred.count += 1;
                self.deferred.by_cookie.entry(cookie).or_default().push(waiting.clone());
            }
            _ => self.deliver(waiting, &sample)?,
        }
        Ok(Some(()))
    }

    fn user_chain(&mut self, mut body: Cursor<'_>) -> Result<Option<()>, Error> {
        let Some((cookie, chain)) = body.u64().zip(sample::chain(&mut body)) else {
            return Ok(None);
        };
        let samples = self.deferred.by_cookie.remove(&cookie).unwrap_or_default();
        self.deliver_deferred(samples, chain.rest).map(Some)
    }

    fn deliver_deferred(&mut self, samples: Vec<Waiting>, user_chain: &[u8]) -> Result<(), Error> {
        let marker = match self.endian {
            Endian::Little => PERF_CONTEXT_USER.to_le_bytes(),
            Endian::Big => PERF_CONTEXT_USER.to_be_bytes(),
        };
        self.deferred.count -= samples.len();
        for waiting in &samples {
            let event = waiting.event as usize;
            let record = self.record(waiting);
            if let Some(sample) =
                record.and_then(|it| RawSample::parse(&it, &self.header.attrs[event]))
            {
                let kernel_chain = &sample.chain.rest[..sample.chain.rest.len() - 16];
                let whole = [kernel_chain, &marker, user_chain].concat();
                self.deliver(
                    waiting,
                    &RawSample { chain: Cursor::new(&whole, self.endian), ..sample },
                )?;
            }
        }
        Ok(())
    }

    #[inline]
    fn deliver(&mut self, waiting: &Waiting, raw: &RawSample<'_>) -> Result<(), Error> {
        if self.header_changed {
            self.publish_header()?;
        }
        let Self { recording, header, .. } = self;
        let event = waiting.event as usize;
        let attr = &header.attrs[event];
        let thread = self.machine.thread(recording, raw.task);
        let stack = if self.filter.takes(recording, thread, raw.cpu, raw.time)? {
            let mut resolver = self.machine.resolver(recording, raw.task.pid, raw.mode);
            Some(self.stacks.of(raw, attr, &mut resolver, recording)?)
        } else {
            None
        };
        let mut emit = |event, payload: &Payload<'_>| {
            let Some(stack) = stack else { return };
            let values = self.fields.read(&recording.events, event, payload);
            let sample =
                Sample { event, period: payload.period, stack, thread, time: raw.time, values };
            (self.sink)(&sample, recording);
        };
        let Some(counters) = raw.counters else {
            emit(event, &raw.payload);
            return Ok(());
        };

        // Each counter's cost is its rise since its last sample, whether that was selected or not.
        let owner = if attr.has_flag(ATTR_FLAG_BIT_INHERIT) { raw.task.tid } else { 0 };
        for (id, value) in counters.iter() {
            let last = self.counters.insert((id.unwrap_or(event as u64), owner), value);
            let period = value.saturating_sub(last.unwrap_or(0));
            match id.map_or(Some(event), |id| header.event_with_id(id)) {
                _ if period == 0 => {}
                Some(member) if member == event => emit(event, &Payload { period, ..raw.payload }),
                Some(member) => emit(member, &Payload { period, ..Payload::default() }),
                None => self
                    .losses
                    .skip("counters of an event that the header does not list", waiting.offset()),
            }
        }
        Ok(())
    }

    fn publish_header(&mut self) -> Result<(), Error> {
        self.header_changed = false;
        self.header.publish(&mut self.recording, &mut self.machine.objects);
        self.fields.check(&self.recording.events)
    }

    pub(crate) fn finish(mut self) -> Result<Recording, Error> {
        for samples in std::mem::take(&mut self.deferred.by_cookie).into_values() {
            self.deliver_deferred(samples, &[])?;
        }
        self.publish_header()?;
        let warnings = self.losses.warnings(self.filter.samples());
        self.recording
            .warnings
            .extend(warnings.chain(self.stacks.warnings()).chain(self.fields.warnings()));
        self.filter.finish(&mut self.recording)?;
        Ok(self.recording)
    }
}
