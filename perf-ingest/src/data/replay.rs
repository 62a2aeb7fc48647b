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
use crate::waits::{Direction, Switch, SwitchSample, Waits};
use crate::{Binaries, Error, EventKind, Options, Recording, Sample, Sink};

/// How many records are fetched from memory together.
const BATCH_SIZE: usize = 16;

/// At most this many samples wait for the user's part of their call chains.
const MOST_DEFERRED: usize = 1 << 16;

const UNFINISHED_CHAINS: &str = "the user's callers of samples that waited too long for them";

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
    /// `None` if waits were not asked for, or if the recording has measured them itself.
    waits: Option<Waits>,
    /// For each event, whether its samples give waits their stacks.
    marks_switches: Vec<bool>,
    sink: Sink<'a>,
}

/// Samples taken in the kernel, whose user frames come when the thread returns from it.
#[derive(Default)]
struct Deferred {
    by_cookie: BTreeMap<u64, Vec<Waiting>>,
    /// The cookie that each thread's latest samples wait for.
    by_thread: FxHashMap<i32, u64>,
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
        let mut waits = Waits::default();
        waits.expect_forks();
        Ok(Self {
            waits: options.waits.then_some(waits),
            marks_switches: Vec::new(),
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
            _ => self.other_record(waiting)?,
        };
        if understood.is_none() {
            self.losses
                .skip("records that are too short for what they should hold", waiting.offset());
        }
        Ok(())
    }

    /// This parses the record again, so that the record of a sample can stay in registers.
    #[inline(never)]
    fn other_record(&mut self, waiting: &Waiting) -> Result<Option<()>, Error> {
        let Some(record) = self.record(waiting) else { return Ok(None) };
        // A thread that exits never returns to user code, so its last samples get no more frames.
        if record.kind == PERF_RECORD_EXIT
            && let Some((task, _)) = side_band::child_and_parent(record.body)
            && let Some(cookie) = self.deferred.by_thread.remove(&task.tid)
        {
            self.release_deferred(cookie, &[])?;
        }
        Ok(match record.kind {
            CALLCHAIN_DEFERRED => self.user_chain(record.body)?,
            PERF_RECORD_SWITCH | PERF_RECORD_SWITCH_CPU_WIDE => self.switch(waiting, &record)?,
            _ => side_band::apply(&record, &mut self.machine, &mut self.recording)
                .and(self.losses.add(&record, &self.header.attrs[waiting.event as usize]))
                .and(self.tell_waits(waiting, &record)),
        })
    }

    #[inline]
    fn record<'b>(&self, waiting: &'b Waiting) -> Option<Record<'b>> {
        Record::parse(Cursor::new(waiting.block.bytes(), self.endian).at(waiting.position.into())?)
    }

    #[inline]
    fn sample(&mut self, waiting: &Waiting, record: &Record<'_>) -> Result<Option<()>, Error> {
        if self.header_changed {
            self.publish_header()?;
        }
        let event = waiting.event as usize;
        let Some(sample) = &mut RawSample::parse(record, &self.header.attrs[event]) else {
            return Ok(None);
        };
        if self.recording.events[event].kind == EventKind::OffCpu
            && sample.unpack_off_cpu().is_none()
        {
            return Ok(None);
        }
        match sample.deferral_cookie() {
            Some(cookie) if self.deferred.count < MOST_DEFERRED => {
                self.deferred.count += 1;
                self.deferred.by_thread.insert(sample.task.tid, cookie);
                self.deferred.by_cookie.entry(cookie).or_default().push(waiting.clone());
            }
            Some(_) => {
                self.losses.skip(UNFINISHED_CHAINS, waiting.offset());
                self.deliver_with_user_chain(waiting, &[])?;
            }
            None => self.deliver(waiting, sample)?,
        }
        Ok(Some(()))
    }

    fn switch(&mut self, waiting: &Waiting, record: &Record<'_>) -> Result<Option<()>, Error> {
        if self.header_changed {
            self.publish_header()?;
        }
        let Some(waits) = &mut self.waits else { return Ok(Some(())) };
        let attr = &self.header.attrs[waiting.event as usize];
        let (Some((task, cpu)), Some(time)) =
            (attr.origin_of(record.body), attr.time_in(false, record.body))
        else {
            return Ok(None);
        };
        self.recording.has_waits = true;
        self.filter.advance_clock(&mut self.recording, time);
        // A recording of whole CPUs shows a thread leaving for the last time after its exit.
        if !self.machine.has_exited(task) {
            let direction = match record.misc & PERF_RECORD_MISC_SWITCH_OUT {
                0 => Direction::In,
                _ => Direction::Out {
                    is_preempted: record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT != 0,
                },
            };
            let thread = self.machine.thread(&mut self.recording, task);
            waits.switch(Switch { tid: task.tid, thread, cpu, time, direction });
        }
        waits.deliver(&mut self.filter, &mut self.recording, self.sink).map(Some)
    }

    /// Passes on the births and deaths of threads, and the loss of records.
    fn tell_waits(&mut self, waiting: &Waiting, record: &Record<'_>) -> Option<()> {
        let Some(waits) = &mut self.waits else { return Some(()) };
        let tid = || Some(side_band::child_and_parent(record.body)?.0.tid);
        match record.kind {
            // perf makes up a fork at time zero for each thread that was there before it.
            PERF_RECORD_FORK if waiting.time > 0 => waits.thread_started(tid()?),
            PERF_RECORD_EXIT => waits.thread_exited(tid()?),
            PERF_RECORD_LOST => waits.records_lost(),
            _ => {}
        }
        Some(())
    }

    fn user_chain(&mut self, mut body: Cursor<'_>) -> Result<Option<()>, Error> {
        let Some((cookie, chain)) = body.u64().zip(sample::chain(&mut body)) else {
            return Ok(None);
        };
        self.release_deferred(cookie, chain.rest).map(Some)
    }

    fn release_deferred(&mut self, cookie: u64, user_chain: &[u8]) -> Result<(), Error> {
        let samples = self.deferred.by_cookie.remove(&cookie).unwrap_or_default();
        self.deferred.count -= samples.len();
        for waiting in &samples {
            self.deliver_with_user_chain(waiting, user_chain)?;
        }
        Ok(())
    }

    /// Delivers a deferred sample, with `user_chain` in place of the cookie that ends its own chain.
    fn deliver_with_user_chain(
        &mut self,
        waiting: &Waiting,
        user_chain: &[u8],
    ) -> Result<(), Error> {
        let attr = &self.header.attrs[waiting.event as usize];
        let sample = self.record(waiting).and_then(|record| RawSample::parse(&record, attr));
        let Some(sample) = sample else { return Ok(()) };
        let Some((kernel_chain, _cookie)) = sample.chain.rest.split_last_chunk::<8>() else {
            return Ok(());
        };
        let whole = [kernel_chain, user_chain].concat();
        self.deliver(waiting, &RawSample { chain: Cursor::new(&whole, self.endian), ..sample })
    }

    #[inline]
    fn deliver(&mut self, waiting: &Waiting, raw: &RawSample<'_>) -> Result<(), Error> {
        let Self { recording, header, .. } = self;
        let event = waiting.event as usize;
        let attr = &header.attrs[event];
        let thread = self.machine.thread(recording, raw.task);
        let is_taken = self.filter.takes(recording, thread, raw.cpu, raw.time)?;
        // A wait can reach into the selected time although its sample was taken before that.
        let waits = self.waits.as_mut().filter(|_| self.marks_switches[event]);
        let stack = if is_taken || waits.is_some() {
            let mut resolver = self.machine.resolver(recording, raw.task.pid, raw.mode);
            Some(self.stacks.of(raw, attr, &mut resolver, recording)?)
        } else {
            None
        };
        if let (Some(waits), Some(stack), Some(time)) = (waits, stack, raw.time) {
            waits.sample(raw.task.tid, time, SwitchSample { event, stack });
        }
        let mut emit = |event: usize, payload: &Payload<'_>| {
            let Some(stack) = stack.filter(|_| is_taken) else { return };
            let values = self.fields.read(&recording.events, event, payload);
            let (period, time) = (payload.period, raw.time);
            let sample = Sample { event, period, stack, thread, time, values, wait: None };
            (self.sink)(&sample.of(&recording.events[event]), recording);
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

    /// Tells the recording what the header has learnt.
    pub(crate) fn publish_header(&mut self) -> Result<&Recording, Error> {
        self.header_changed = false;
        self.header.publish(&mut self.recording, &mut self.machine.objects);
        for event in &self.recording.events[self.marks_switches.len()..] {
            self.marks_switches.push(event.kind == EventKind::ContextSwitch);
            self.recording.has_waits |= event.kind == EventKind::OffCpu;
            self.waits.take_if(|_| event.kind == EventKind::OffCpu);
        }
        self.fields.check(&self.recording.events)?;
        Ok(&self.recording)
    }

    pub(crate) fn finish(mut self) -> Result<Recording, Error> {
        self.publish_header()?;
        for waiting in std::mem::take(&mut self.deferred.by_cookie).values().flatten() {
            self.deliver_with_user_chain(waiting, &[])?;
        }
        if let Some(waits) = &mut self.waits {
            waits.end_all(self.filter.latest_time());
            waits.deliver(&mut self.filter, &mut self.recording, self.sink)?;
            self.recording.warnings.extend(waits.warnings());
        }
        let warnings = self.losses.warnings(self.filter.samples());
        let of_stacks = self.stacks.warnings(&self.recording);
        self.recording.warnings.extend(warnings.chain(of_stacks).chain(self.fields.warnings()));
        self.filter.finish(&mut self.recording)?;
        Ok(self.recording)
    }
}
