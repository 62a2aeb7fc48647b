//! Groups the lines of `perf script` text into samples.

use std::rc::Rc;

use bstr::ByteSlice;
use indexmap::IndexSet;
use memchr::memmem::Finder;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::frames::{Context, Frames};
use super::line::{Head, Location, Stamped, decimal};
use super::side_band::{self, RECORD_PREFIX};
use crate::cursor::text;
use crate::fields::{FieldReader, Payload};
use crate::filter::Filter;
use crate::limits::{self, MAX_EVENTS, MAX_LINE_LENGTH, MAX_STACK_DEPTH};
use crate::machine::{Machine, Task};
use crate::stack::{Built, ChainQuality};
use crate::{Binaries, Error, Event, Field, Options, Recording, Sample, Sink, ThreadId, Warning};

/// Text that has this many lines before its first sample is something else.
const MOST_LEADING_STRAYS: u64 = 1000;

/// What an event is called when the text does not say.
const UNNAMED_EVENT: &[u8] = b"events";

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A sample whose call chain may still be coming.
#[derive(Clone)]
struct Open {
    event: Rc<[u8]>,
    thread: ThreadId,
    pid: i32,
    cpu: Option<u32>,
    time: Option<u64>,
    period: Option<u64>,
    /// The sampled instruction, unless a call chain follows: then it was the address of the data.
    location: Option<Vec<u8>>,
    is_certain: bool,
    /// A tracepoint's payload can go on for several lines, empty ones among them.
    has_trace: bool,
    line: u64,
}

/// The last line that started a call chain, without its time and period. Most are like the last.
struct Pattern {
    before: Vec<u8>,
    after: Vec<u8>,
    open: Open,
}

pub(super) struct Reader<'a> {
    recording: Recording,
    machine: Machine,
    frames: Frames<'a>,
    filter: Filter,
    needs_pids: bool,
    fields: FieldReader,
    quality: ChainQuality,
    events: IndexSet<Rc<[u8]>, FxBuildHasher>,
    /// The process of each thread, for text that gives only threads.
    pids: FxHashMap<i32, i32>,
    open: Option<Open>,
    pattern: Option<Pattern>,
    chain_end: Finder<'static>,
    line: u64,
    last_was_location: bool,
    lacks_periods: bool,
    lost: u64,
    /// The count of lines that made no sense, and the first.
    strays: Option<(u64, u64)>,
    sink: Sink<'a>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        options: &Options,
        binaries: &'a dyn Binaries,
        sink: Sink<'a>,
    ) -> Result<Self, Error> {
        Ok(Self {
            recording: Recording::default(),
            machine: Machine::default(),
            frames: Frames::new(binaries),
            filter: Filter::new(&options.selection, None)?,
            needs_pids: !options.selection.pids.is_empty(),
            fields: FieldReader::new(&options.fields),
            quality: ChainQuality::default(),
            events: IndexSet::default(),
            pids: FxHashMap::default(),
            open: None,
            pattern: None,
            chain_end: Finder::new("\n\n"),
            line: 0,
            last_was_location: false,
            lacks_periods: false,
            lost: 0,
            strays: None,
            sink,
        })
    }

    /// Reads up to the last newline, and gives the length of that.
    pub(super) fn whole_lines(&mut self, buffer: &[u8]) -> Result<usize, Error> {
        let (mut rest, mut has_chain_end) = (buffer, true);
        loop {
            if has_chain_end
                && rest.starts_with(b"\t")
                && self.open.is_some()
                && self.frames.depth() == 0
            {
                let end = self.chain_end.find(rest);
                has_chain_end = end.is_some();
                if let Some(end) = end {
                    self.whole_chain(&rest[..end])?;
                    rest = &rest[end + 2..];
                    continue;
                }
            }
            let Some(end) = memchr::memchr(b'\n', rest) else {
                return Ok(buffer.len() - rest.len());
            };
            self.line(&rest[..end])?;
            rest = &rest[end + 1..];
        }
    }

    /// Reads the lines of a call chain and the empty one after them. Most chains have come before.
    fn whole_chain(&mut self, text: &[u8]) -> Result<(), Error> {
        if let Some((built, lines)) = self.frames.known_chain(text)
            && let Some(open) = self.open.take()
        {
            self.line += lines as u64 + 1;
            self.last_was_location = false;
            return self.deliver(&open, true, |_, _| built).map(drop);
        }
        let lines =
            text.split_str("\n").try_fold(0, |count, line| self.line(line).map(|()| count + 1))?;
        if self.frames.depth() != lines || !self.frames.is_settled() {
            return self.line(b"");
        }
        self.line += 1;
        self.last_was_location = false;
        if let Some(open) = self.open.take()
            && let Some(built) = self.deliver(&open, true, Frames::finish)?
        {
            self.frames.remember_chain(text, built, lines);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn line(&mut self, line: &[u8]) -> Result<(), Error> {
        self.line += 1;
        if self.open.is_none() {
            self.open = self.like_the_last(line);
            if self.open.is_some() {
                return Ok(());
            }
        } else if self.frames.depth() < MAX_STACK_DEPTH && self.frames.push_known(line) {
            self.last_was_location = true;
            return Ok(());
        }
        self.new_line(line)
    }

    fn like_the_last(&self, line: &[u8]) -> Option<Open> {
        let (pattern, Stamped { before, time, period, after }) =
            (self.pattern.as_ref()?, Stamped::parse(line)?);
        (before == pattern.before && after == pattern.after).then(|| Open {
            time: Some(time),
            period,
            line: self.line,
            ..pattern.open.clone()
        })
    }

    fn remember_pattern(&mut self, line: &[u8]) {
        let open = self.open.as_ref().filter(|open| open.location.is_none() && !open.has_trace);
        self.pattern = open.and_then(|open| {
            let Stamped { before, after, .. } = Stamped::parse(line)?;
            Some(Pattern { before: before.to_vec(), after: after.to_vec(), open: open.clone() })
        });
    }

    fn new_line(&mut self, whole: &[u8]) -> Result<(), Error> {
        if self.line == 1 && whole.contains(&0) {
            return Err(Error::NotARecording);
        }
        if self.line == 1 && whole.trim_ascii_end().contains(&b'\r') {
            return Err(Error::CarriageReturns);
        }
        limits::check("the length of a line", whole.len(), MAX_LINE_LENGTH)?;
        let line = whole.strip_prefix(BYTE_ORDER_MARK).unwrap_or(whole).trim_ascii_end();
        let after_location = std::mem::take(&mut self.last_was_location);
        let awaits_frames = self.open.as_ref().is_some_and(|open| open.location.is_none());
        let in_trace =
            self.frames.depth() == 0 && self.open.as_ref().is_some_and(|open| open.has_trace);
        if line.is_empty() {
            return if in_trace { Ok(()) } else { self.close() };
        }
        if line.starts_with(b"\t") && self.push_caller(whole)? {
            return Ok(());
        }

        let head = Head::parse(line);
        if let Some(record) = side_band_record(line, &head) {
            self.close()?;
            self.side_band(record);
            return Ok(());
        }
        if head.time.is_some() {
            return self.open(&head).map(|()| self.remember_pattern(whole));
        }
        // An editor may have turned the tab before a frame into spaces.
        let may_be_frame =
            awaits_frames && line.starts_with(b" ") && !(after_location && is_source_line(line));
        if may_be_frame && self.push_caller(whole)? {
            return Ok(());
        }
        if line.starts_with(b"#") {
            side_band::describe(line, &mut self.recording);
        } else if !(in_trace || after_location && is_source_line(line)) {
            self.open(&head)?;
        }
        Ok(())
    }

    fn side_band(&mut self, record: &[u8]) {
        self.pattern = None;
        if let Some(count) = record.strip_prefix(b"LOST lost ").and_then(decimal) {
            self.lost = self.lost.saturating_add(count);
        } else if let Some(task) = side_band::apply(record, &mut self.machine, &mut self.recording)
        {
            self.pids.insert(task.tid, task.pid);
        }
    }

    fn push_caller(&mut self, line: &[u8]) -> Result<bool, Error> {
        if self.open.is_none() {
            // With `-F ip,sym` the line that starts a sample is empty.
            if Location::parse(line).is_none() {
                return Ok(false);
            }
            self.open(&Head::default())?;
        }
        limits::check("the depth of a stack", self.frames.depth() + 1, MAX_STACK_DEPTH)?;
        let pid = self.open.as_ref().map_or(-1, |open| open.pid);
        let Self { recording, machine, frames, .. } = self;
        self.last_was_location = frames.push_caller(line, &mut Context { recording, machine, pid });
        Ok(self.last_was_location)
    }

    fn open(&mut self, head: &Head<'_>) -> Result<(), Error> {
        self.close()?;
        let tid = head.tid.unwrap_or(-1);
        let pid = head.pid.or_else(|| self.pids.get(&tid).copied());
        if self.needs_pids && pid.is_none() && head.is_certain() {
            let remedy = "the text names only threads; run perf script with -F +pid";
            return Err(Error::CannotSelect { what: "process", remedy });
        }
        let task = Task { pid: pid.unwrap_or(tid), tid };
        self.open = Some(Open {
            event: head.event.unwrap_or(UNNAMED_EVENT).into(),
            thread: self.machine.thread_named(&mut self.recording, task, head.comm),
            pid: task.pid,
            cpu: head.cpu,
            time: head.time,
            period: head.period,
            location: head.location.map(<[u8]>::to_vec),
            is_certain: head.is_certain(),
            has_trace: head.time.is_some() && !head.trace.is_empty(),
            line: self.line,
        });
        self.last_was_location = head.location.is_some();
        Ok(())
    }

    fn close(&mut self) -> Result<(), Error> {
        let Some(open) = self.open.take() else { return Ok(()) };
        let has_chain = self.frames.depth() > 0;
        if let Some(location) = open.location.as_deref().filter(|_| !has_chain) {
            let Self { recording, machine, frames, .. } = self;
            frames.push_leaf(location, &mut Context { recording, machine, pid: open.pid });
        }
        self.deliver(&open, has_chain, Frames::finish).map(drop)
    }

    /// Gives the sample to the sink with the stack that `build` makes, if it is selected.
    fn deliver(
        &mut self,
        open: &Open,
        has_chain: bool,
        build: impl FnOnce(&mut Frames<'a>, &mut Recording) -> Built,
    ) -> Result<Option<Built>, Error> {
        if !open.is_certain && !has_chain {
            let (count, _) = self.strays.get_or_insert((0, open.line));
            *count += 1;
            let is_hopeless = *count > MOST_LEADING_STRAYS && self.filter.samples() == 0;
            return if is_hopeless { Err(Error::NotARecording) } else { Ok(None) };
        }
        // perf prints no period for a tracepoint, which is sampled every time.
        self.lacks_periods |= open.period.is_none() && !open.has_trace;
        let event = self.event(&open.event)?;
        if !self.filter.takes(&self.recording, open.thread, open.cpu, open.time)? {
            self.frames.discard();
            return Ok(None);
        }
        let built = build(&mut self.frames, &mut self.recording);
        if has_chain && self.frames.names_objects() {
            self.quality.add(built);
        }
        let period = open.period.unwrap_or(1);
        let values = self.fields.read(
            &self.recording.events,
            event,
            &Payload { period, ..Payload::default() },
        );
        let sample = Sample {
            event,
            period,
            stack: built.stack,
            thread: open.thread,
            time: open.time,
            values,
        };
        (self.sink)(&sample, &self.recording);
        Ok(Some(built))
    }

    fn event(&mut self, name: &Rc<[u8]>) -> Result<usize, Error> {
        let (index, is_new) = self.events.insert_full(Rc::clone(name));
        if is_new {
            limits::check("the number of events", self.events.len(), MAX_EVENTS)?;
            let name = text(name);
            self.recording.events.push(Event {
                name,
                is_dummy: false,
                fields: vec![Field::period()],
            });
        }
        Ok(index)
    }

    /// Whether a last line without a newline stops short of the object that others have.
    pub(super) fn is_cut_location(&self, line: &[u8]) -> bool {
        let is_whole = line.trim_ascii().is_empty() || line.trim_ascii_end().ends_with(b")");
        self.frames.names_objects()
            && !is_whole
            && line.len() <= MAX_LINE_LENGTH
            && (line.starts_with(b"\t") || !Head::parse(line).is_certain())
    }

    pub(super) fn finish(mut self, cut_at: Option<u64>) -> Result<Recording, Error> {
        match cut_at {
            None => self.close()?,
            Some(offset) => self.recording.warnings.push(Warning::CutOff {
                offset,
                part: None,
                cause: "is cut off",
            }),
        }
        let samples = self.filter.samples();
        if samples == 0 && self.strays.is_some() {
            return Err(Error::NotARecording);
        }
        if samples > 0 {
            self.fields.check(&self.recording.events)?;
        }
        let warnings = [
            self.strays.map(|(count, line)| Warning::SkippedLines { count, line }),
            self.lacks_periods.then_some(Warning::NoPeriods),
            Warning::lost(self.lost, samples),
            self.quality.warning(),
        ];
        self.recording
            .warnings
            .extend(warnings.into_iter().flatten().chain(self.fields.warnings()));
        self.filter.finish(&mut self.recording)?;
        Ok(self.recording)
    }
}

/// What follows `PERF_RECORD_`, on a line that shows a record other than a sample.
fn side_band_record<'a>(line: &'a [u8], head: &Head<'_>) -> Option<&'a [u8]> {
    let is_sample =
        head.time.is_some() && head.event.is_some_and(|event| !event.starts_with(RECORD_PREFIX));
    if is_sample { None } else { Some(line.split_once_str(RECORD_PREFIX)?.1) }
}

/// Whether this is one of the lines that `-F srcline` and `-F srccode` put under a location.
fn is_source_line(line: &[u8]) -> bool {
    let is_indented = line.strip_prefix(b"  ").is_some_and(|rest| !rest.starts_with(b" "));
    line.starts_with(b"|") || is_indented && !Head::parse(line).is_certain()
}
