//! Reads perf.data: files, pipes and `--threads` directories.
//!
//! A [`Part`] cuts bytes into records, the [`Queue`] puts them in order of time, and [`Replay`]
//! follows the machine through them and turns samples into stacks.

pub(crate) mod attr;
pub(crate) mod blocks;
pub(crate) mod header;
mod losses;
pub(crate) mod part;
mod queue;
mod record;
mod replay;
pub(crate) mod sample;
mod side_band;
mod stacks;
mod tracing;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use linux_perf_data::Feature;
use linux_perf_data::linux_perf_event_reader::constants::*;

use self::attr::Attr;
use self::blocks::{Block, Usage};
use self::header::{Header, PIPE_HEADER_SIZE};
use self::part::{Part, Visitor};
use self::queue::{Queue, Waiting};
use self::record::Record;
use self::replay::Replay;
use crate::cursor::Endian;
use crate::machine::Machine;
use crate::stack::Mode;
use crate::{Binaries, Error, Options, Recording, Sink};

const NO_EVENTS: Error =
    Error::Header { offset: PIPE_HEADER_SIZE as u64, cause: "it ends before it names an event" };

/// An opened recording.
pub(crate) struct Data<'a> {
    pub(crate) endian: Endian,
    /// Empty for a pipe, whose header is in its first records.
    pub(crate) header: Header,
    pub(crate) parts: Vec<Part<'a>>,
}

impl Data<'_> {
    pub(crate) fn read(
        self,
        options: &Options,
        binaries: &dyn Binaries,
        sink: Sink<'_>,
    ) -> Result<Recording, Error> {
        let Self { endian, header, mut parts } = self;
        let mut sorter = Sorter {
            replay: Replay::new(header, endian, options, binaries, sink)?,
            queue: Queue::default(),
            trusts_rounds: parts.len() == 1,
            options,
            has_seen_sample: false,
            time: 0,
        };
        let usage = Rc::default();
        let mut done = 0;

        // The part that is furthest behind goes next, so that an overflowing queue holds them all.
        let mut turns: BinaryHeap<_> = (0..parts.len()).map(|index| Reverse((0, index))).collect();
        while let Some(Reverse((time, index))) = turns.pop() {
            let part = &mut parts[index];
            let before = part.offset();
            sorter.time = time;
            if part.advance(&usage, &mut sorter)? {
                turns.push(Reverse((sorter.time, index)));
            }
            done += part.offset() - before;
            options.report_progress(done);
        }

        sorter.replay.play(sorter.queue.drain())?;
        if sorter.replay.header.attrs.is_empty() {
            return Err(NO_EVENTS);
        }
        let mut recording = sorter.replay.finish()?;
        recording.warnings.splice(..0, parts.iter().filter_map(Part::warning));
        Ok(recording)
    }

    /// Reads up to the first sample.
    pub(crate) fn prelude(mut self) -> Result<Prelude, Error> {
        let mut prelude = Prelude { header: self.header, ..Prelude::default() };
        if let Some(part) = self.parts.first_mut() {
            let usage = Rc::default();
            while !prelude.is_complete && part.advance(&usage, &mut prelude)? {}
        }
        prelude.header.publish(&mut prelude.recording, &mut prelude.machine.objects);
        if prelude.header.attrs.is_empty() { Err(NO_EVENTS) } else { Ok(prelude) }
    }
}

/// Adds what one of perf's own records says to the header.
fn describe(header: &mut Header, record: &Record<'_>) -> Result<(), Error> {
    let mut body = record.body;
    match record.kind {
        record::ATTR => {
            let cause = "an event cannot be read";
            let attr = Attr::parse(&mut body)
                .ok_or(Error::Header { offset: PIPE_HEADER_SIZE as u64, cause })?;
            return header.add_event(attr, body);
        }
        record::TRACING_DATA => header.add_feature(Feature::TRACING_DATA, body),
        record::FEATURE => body.u64().and_then(|id| header.add_feature(Feature(id as u32), body)),
        record::EVENT_UPDATE => header.update_event(body),
        record::BUILD_ID => header.add_build_id(record),
        _ => None,
    };
    Ok(())
}

/// What is known before the first sample: the whole header, even of a pipe, and the kernel's place.
#[derive(Default)]
pub(crate) struct Prelude {
    pub(crate) header: Header,
    pub(crate) recording: Recording,
    pub(crate) machine: Machine,
    is_complete: bool,
}

impl Visitor for Prelude {
    fn record(&mut self, record: &Record<'_>, _: &Rc<Block>, _: usize) -> Result<(), Error> {
        self.is_complete |= matches!(record.kind, PERF_RECORD_SAMPLE | record::AUXTRACE);
        if !self.is_complete && Mode::of_record(record.misc) == Mode::Kernel {
            side_band::apply(record, &mut self.machine, &mut self.recording);
        }
        describe(&mut self.header, record)
    }
}

/// Sends the kernel's records through the queue, and acts on perf's own at once.
struct Sorter<'a> {
    replay: Replay<'a>,
    queue: Queue,
    /// The rounds of one part say nothing about the others.
    trusts_rounds: bool,
    options: &'a Options,
    has_seen_sample: bool,
    /// The time of the last record of the part that is being read.
    time: u64,
}

impl Sorter<'_> {
    #[inline]
    fn enqueue(&mut self, record: &Record<'_>, block: &Rc<Block>, position: usize) {
        let is_sample = record.kind == PERF_RECORD_SAMPLE;
        let header = &self.replay.header;
        let Some(event) = header.event_of(is_sample, record.body) else {
            let what = "records of an event that the header does not list";
            return self.replay.losses.skip(what, block.offset_of(position));
        };
        // Unless mappings have times as well as samples, the order of the file is the best there is.
        let attr = &header.attrs[event];
        if attr.has_flag(ATTR_FLAG_BIT_SAMPLE_ID_ALL) {
            let time = attr.time_in(is_sample, record.body).filter(|&time| time != u64::MAX);
            self.time = time.unwrap_or(self.time);
        }
        let (position, event) = (position as u32, event as u32);
        self.queue.push(Waiting { time: self.time, block: Rc::clone(block), position, event });
    }
}

impl Visitor for Sorter<'_> {
    #[inline]
    fn record(
        &mut self,
        record: &Record<'_>,
        block: &Rc<Block>,
        position: usize,
    ) -> Result<(), Error> {
        match record.kind {
            PERF_RECORD_SWITCH | PERF_RECORD_SWITCH_CPU_WIDE if !self.options.waits => {}
            PERF_RECORD_SAMPLE if !self.has_seen_sample => {
                self.has_seen_sample = true;
                let recording = self.replay.publish_header()?;
                if let Some(check) = &self.options.check_events {
                    check(recording).map_err(Error::Refused)?;
                }
                self.enqueue(record, block, position);
            }
            ..PERF_RECORD_USER_TYPE_START => self.enqueue(record, block, position),
            record::FINISHED_ROUND if self.trusts_rounds => {
                self.replay.play(self.queue.end_round())?
            }
            record::AUXTRACE => return Err(Error::HardwareTrace),
            _ => {
                describe(&mut self.replay.header, record)?;
                self.replay.header_changed = true;
            }
        }
        Ok(())
    }

    fn pause(&mut self, usage: &Usage) -> Result<(), Error> {
        self.replay.play(self.queue.overflow(usage))
    }
}
