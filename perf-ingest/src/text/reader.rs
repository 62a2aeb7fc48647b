//! Groups the lines of `perf script` text into samples.
//!
//! A sample starts with a head line. That line either holds the sampled instruction, or a call
//! chain follows it, one location on each line and an empty line after the last. What a line means
//! depends on what came before it, which is the reader's [`State`].

use std::rc::Rc;

use bstr::ByteSlice;
use indexmap::IndexSet;
use memchr::memmem::Finder;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::frames::Frames;
use super::line::{Head, Location, SourceLine, Stamped};
use super::places::Context;
use super::side_band::{self, SideBand};
use crate::cursor::text;
use crate::fields::{FieldReader, Payload};
use crate::filter::Filter;
use crate::limits::{self, MAX_EVENTS, MAX_STACK_DEPTH};
use crate::machine::{Machine, Task};
use crate::stack::{Built, ChainQuality};
use crate::waits::{Direction, Switch, SwitchSample, Waits};
use crate::{
    Binaries, CallGraph, Error, Event, EventKind, Field, Options, Place, Recording, Sample, Sink,
    StackId, SymbolId, ThreadId, Warning,
};

/// Text that has this many lines before its first sample is something else.
const MOST_LEADING_STRAYS: u64 = 1000;

/// What an event is called when the text does not say.
const UNNAMED_EVENT: &[u8] = b"events";

/// What the last lines were.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// No sample is open.
    BetweenSamples,
    /// A head without a location. A call chain may follow.
    AfterHead,
    /// The head of a tracepoint, whose payload can go on for several lines, empty ones among them.
    InPayload,
    /// A head with a location. That is the sampled instruction unless a call chain follows, in
    /// which case it was the address of the data.
    AfterLocation,
    /// At least one line of a call chain.
    InChain,
}

/// What the head of a sample says.
#[derive(Clone)]
struct SampleHead {
    event: Rc<[u8]>,
    thread: ThreadId,
    task: Task,
    cpu: Option<u32>,
    time: Option<u64>,
    period: Option<u64>,
    location: Option<Vec<u8>>,
    /// Whether the line can be nothing but a head. If not, only a call chain makes it a sample.
    is_certain: bool,
    is_tracepoint: bool,
    line: u64,
}

/// The last head that started a call chain, without its time and period. Most heads differ from the
/// one before in nothing else, and need no parsing.
struct HeadPattern {
    before: Vec<u8>,
    after: Vec<u8>,
    head: SampleHead,
}

/// The outermost function of a call chain.
#[derive(PartialEq, Eq, Hash)]
enum Root {
    Named(SymbolId),
    Unnamed(Place),
}

impl Root {
    fn of(stack: StackId, recording: &Recording) -> Option<Self> {
        let frame = recording.frame(*recording.stack(stack).last()?);
        Some(frame.symbol.map_or(Self::Unnamed(frame.place), Self::Named))
    }
}

/// The lines that were not part of any sample.
struct Strays {
    count: u64,
    first_line: u64,
}

pub(super) struct Reader<'a> {
    state: State,
    /// The open sample. It is `None` between samples.
    head: Option<SampleHead>,
    line: u64,

    recording: Recording,
    machine: Machine,
    frames: Frames<'a>,
    filter: Filter,
    fields: FieldReader,
    waits: Option<Waits>,
    sink: Sink<'a>,

    events: IndexSet<Rc<[u8]>, FxBuildHasher>,
    /// The events whose samples have had call chains.
    chained_events: FxHashSet<usize>,
    /// Where the call chains so far have ended.
    roots: FxHashSet<Root>,
    /// The process of each thread, for text that gives only threads.
    pids: FxHashMap<i32, i32>,
    needs_pids: bool,
    pattern: Option<HeadPattern>,
    chain_end: Finder<'static>,

    quality: ChainQuality,
    lacks_periods: bool,
    lost: u64,
    strays: Option<Strays>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        options: &Options,
        binaries: &'a dyn Binaries,
        sink: Sink<'a>,
    ) -> Result<Self, Error> {
        Ok(Self {
            state: State::BetweenSamples,
            head: None,
            line: 0,
            recording: Recording::default(),
            machine: Machine::default(),
            frames: Frames::new(binaries),
            filter: Filter::new(&options.selection, None)?,
            fields: FieldReader::new(&options.fields),
            waits: options.waits.then(Waits::default),
            sink,
            events: IndexSet::default(),
            chained_events: FxHashSet::default(),
            roots: FxHashSet::default(),
            pids: FxHashMap::default(),
            needs_pids: !options.selection.pids.is_empty(),
            pattern: None,
            chain_end: Finder::new("\n\n"),
            quality: ChainQuality::default(),
            lacks_periods: false,
            lost: 0,
            strays: None,
        })
    }

    /// Reads up to the last newline of `block`, and returns what follows that.
    pub(super) fn read_lines<'b>(&mut self, block: &'b [u8]) -> Result<&'b [u8], Error> {
        let mut rest = block;
        let mut has_chain_end = true;
        loop {
            let awaits_chain = !matches!(self.state, State::BetweenSamples | State::InChain);
            if awaits_chain && has_chain_end && rest.starts_with(b"\t") {
                if let Some(end) = self.chain_end.find(rest) {
                    self.read_whole_chain(&rest[..end])?;
                    rest = &rest[end + 2..];
                    continue;
                }
                has_chain_end = false;
            }
            let Some(end) = memchr::memchr(b'\n', rest) else { return Ok(rest) };
            self.read_line(&rest[..end])?;
            rest = &rest[end + 1..];
        }
    }

    /// Reads the lines of a call chain and the empty one after them. Most chains have come before,
    /// and cost one lookup of their text.
    fn read_whole_chain(&mut self, text: &[u8]) -> Result<(), Error> {
        if let Some((built, lines)) = self.frames.known_chain(text) {
            self.line += lines as u64 + 1;
            self.state = State::InChain;
            return self.end_sample(Some(built)).map(drop);
        }
        let (head_line, first_line) = (self.head.as_ref().map(|head| head.line), self.line);
        for line in text.split_str("\n") {
            self.read_line(line)?;
        }
        let is_same_sample = self.head.as_ref().map(|head| head.line) == head_line;
        if !is_same_sample || self.state != State::InChain {
            return self.read_line(b"");
        }
        let lines = (self.line - first_line) as usize;
        self.line += 1;
        if let Some(built) = self.end_sample(None)? {
            self.frames.remember_chain(text, built, lines);
        }
        Ok(())
    }

    #[inline]
    fn read_line(&mut self, line: &[u8]) -> Result<(), Error> {
        self.line += 1;
        if self.state == State::BetweenSamples {
            if let Some(head) = self.head_like_the_last(line) {
                (self.head, self.state) = (Some(head), State::AfterHead);
                return Ok(());
            }
        } else if self.frames.depth() < MAX_STACK_DEPTH && self.frames.push_known(line) {
            self.state = State::InChain;
            return Ok(());
        }
        self.read_new_line(line)
    }

    /// Reads a line that is not like any before it.
    fn read_new_line(&mut self, whole: &[u8]) -> Result<(), Error> {
        let line = whole.trim_ascii_end();
        if line.is_empty() {
            return match self.state {
                State::InPayload => Ok(()),
                _ => self.end_sample(None).map(drop),
            };
        }
        if line.starts_with(b"\t")
            && let Some(location) = Location::parse(line)
        {
            return self.add_caller(whole, &location);
        }

        let head = Head::parse(line);
        if let Some(record) = side_band::record_in(line, &head) {
            self.end_sample(None)?;
            return self.apply_side_band(record, &head);
        }
        if head.time.is_some() {
            self.start_sample(&head)?;
            self.remember_pattern(whole);
            return Ok(());
        }
        let follows_location = matches!(self.state, State::InChain | State::AfterLocation);
        if follows_location && let Some(source) = SourceLine::parse(line, &head) {
            self.place_leaf();
            self.frames.add_source(&source, &mut self.recording);
            return Ok(());
        }
        if let Some(location) = self.caller_without_tab(line, &head) {
            return self.add_caller(whole, &location);
        }
        if line.starts_with(b"#") {
            side_band::describe(line, &mut self.recording);
            return Ok(());
        }
        match self.state {
            State::InPayload => Ok(()),
            _ => self.start_sample(&head),
        }
    }

    /// Reads a line of a call chain whose tab an editor has turned into spaces, or removed.
    fn caller_without_tab<'l>(&self, line: &'l [u8], as_head: &Head<'_>) -> Option<Location<'l>> {
        let head = self.head.as_ref().filter(|_| self.state != State::AfterLocation)?;
        let location = Location::parse(line)?;
        let names_object =
            line.ends_with(b")") && (location.object.is_some() || location.is_inlined);
        let is_no_head = head.is_certain
            && self.state != State::InPayload
            && !as_head.is_certain()
            && as_head.event.is_none();
        (line.starts_with(b" ") || names_object || is_no_head).then_some(location)
    }

    fn head_like_the_last(&self, line: &[u8]) -> Option<SampleHead> {
        let pattern = self.pattern.as_ref()?;
        let Stamped { before, time, period, after } = Stamped::parse(line)?;
        let is_alike = before == pattern.before && after == pattern.after;
        is_alike.then(|| SampleHead {
            time: Some(time),
            period,
            line: self.line,
            ..pattern.head.clone()
        })
    }

    fn remember_pattern(&mut self, line: &[u8]) {
        let head = self.head.as_ref().filter(|_| self.state == State::AfterHead);
        self.pattern = head.and_then(|head| {
            let Stamped { before, after, .. } = Stamped::parse(line)?;
            Some(HeadPattern { before: before.to_vec(), after: after.to_vec(), head: head.clone() })
        });
    }

    fn apply_side_band(&mut self, record: &[u8], head: &Head<'_>) -> Result<(), Error> {
        self.pattern = None;
        let Some(record) = side_band::apply(record, &mut self.machine, &mut self.recording) else {
            return Ok(());
        };
        match record {
            SideBand::Lost(count) => self.lost = self.lost.saturating_add(count),
            SideBand::Names(task) | SideBand::Fork(task) => {
                self.pids.insert(task.tid, task.pid);
            }
            SideBand::Switch(direction) => return self.switch(direction, head),
            SideBand::Exit(_) => {}
        }
        let Some(waits) = &mut self.waits else { return Ok(()) };
        match record {
            SideBand::Lost(_) => waits.records_lost(),
            // perf makes up a fork at time zero for each thread that was there before it.
            SideBand::Fork(task) if head.time != Some(0) => waits.thread_started(task.tid),
            SideBand::Exit(task) => {
                waits.expect_forks();
                waits.thread_exited(task.tid);
            }
            _ => {}
        }
        Ok(())
    }

    fn switch(&mut self, direction: Direction, head: &Head<'_>) -> Result<(), Error> {
        let (Some(time), Some(_), Some(_)) = (head.time, head.tid, &self.waits) else {
            return Ok(());
        };
        let task = self.task_of(head)?;
        self.recording.has_waits = true;
        self.filter.advance_clock(&mut self.recording, time);
        let Some(waits) = self.waits.as_mut().filter(|_| !self.machine.has_exited(task)) else {
            return Ok(());
        };
        let thread = self.machine.thread_named(&mut self.recording, task, head.comm);
        waits.switch(Switch { tid: task.tid, thread, cpu: head.cpu, time, direction });
        waits.deliver(&mut self.filter, &mut self.recording, self.sink)
    }

    fn task_of(&mut self, head: &Head<'_>) -> Result<Task, Error> {
        let tid = head.tid.unwrap_or(-1);
        let pid = head.pid.or_else(|| self.pids.get(&tid).copied());
        if pid.is_none() && head.is_certain() {
            self.recording.lacks_pids = true;
            if self.needs_pids {
                let remedy = "the text names only threads";
                return Err(Error::CannotSelect { what: "process", remedy });
            }
        }
        Ok(Task { pid: pid.unwrap_or(tid), tid })
    }

    fn start_sample(&mut self, head: &Head<'_>) -> Result<(), Error> {
        self.end_sample(None)?;
        let task = self.task_of(head)?;
        let is_tracepoint = head.time.is_some() && !head.trace.is_empty();
        self.head = Some(SampleHead {
            event: head.event.unwrap_or(UNNAMED_EVENT).into(),
            thread: self.machine.thread_named(&mut self.recording, task, head.comm),
            task,
            cpu: head.cpu,
            time: head.time,
            period: head.period,
            location: head.location.map(<[u8]>::to_vec),
            is_certain: head.is_certain(),
            is_tracepoint,
            line: self.line,
        });
        self.state = match head.location {
            _ if is_tracepoint => State::InPayload,
            Some(_) => State::AfterLocation,
            None => State::AfterHead,
        };
        Ok(())
    }

    fn add_caller(&mut self, line: &[u8], location: &Location<'_>) -> Result<(), Error> {
        if self.state == State::BetweenSamples {
            // With `-F ip,sym` the line that starts a sample is empty.
            self.start_sample(&Head::default())?;
        }
        limits::check("the depth of a stack", self.frames.depth() + 1, MAX_STACK_DEPTH)?;
        let pid = self.head.as_ref().map_or(-1, |head| head.task.pid);
        let Self { recording, machine, frames, .. } = self;
        frames.push_caller(line, location, &mut Context { recording, machine, pid });
        self.state = State::InChain;
        Ok(())
    }

    /// Takes the location in the head for the sampled instruction, since no call chain has come.
    fn place_leaf(&mut self) {
        let Self { recording, machine, frames, head, state, .. } = self;
        if let Some(head) = head.as_mut().filter(|_| *state != State::InChain)
            && let Some(location) = head.location.take()
        {
            frames.push_leaf(&location, &mut Context { recording, machine, pid: head.task.pid });
        }
    }

    /// Gives the open sample to the sink, if it is selected. Its stack is `known`, or else made of
    /// the lines that were read. Returns that stack if it was needed.
    fn end_sample(&mut self, known: Option<Built>) -> Result<Option<Built>, Error> {
        self.place_leaf();
        let has_chain = self.state == State::InChain;
        self.state = State::BetweenSamples;
        let Some(head) = self.head.take() else { return Ok(None) };
        if !head.is_certain && !has_chain {
            return self.count_stray(head.line).map(|()| None);
        }
        // perf prints no period for a tracepoint, which is sampled every time.
        self.lacks_periods |= head.period.is_none() && !head.is_tracepoint;
        let event = self.event(&head.event)?;
        let Self { recording, machine, frames, .. } = self;
        let is_taken = self.filter.takes(recording, head.thread, head.cpu, head.time)?;
        // A wait can reach into the selected time although its sample was taken before that.
        let waits = self
            .waits
            .as_mut()
            .filter(|_| recording.events[event].kind == EventKind::ContextSwitch);
        if !is_taken && waits.is_none() {
            frames.discard();
            return Ok(None);
        }

        let built = known.unwrap_or_else(|| {
            let built = frames.finish(&mut Context { recording, machine, pid: head.task.pid });
            if has_chain {
                self.chained_events.insert(event);
                self.roots.extend(Root::of(built.stack, recording));
            }
            built
        });
        let SampleHead { thread, time, .. } = head;
        if let (Some(waits), Some(time)) = (waits, time) {
            waits.sample(head.task.tid, time, SwitchSample { event, stack: built.stack });
        }
        if is_taken {
            if has_chain && frames.names_objects() {
                self.quality.add(built);
            }
            let period = head.period.unwrap_or(1);
            let payload = Payload { period, ..Payload::default() };
            let values = self.fields.read(&recording.events, event, &payload);
            let sample =
                Sample { event, period, stack: built.stack, thread, time, values, wait: None };
            (self.sink)(&sample.of(&recording.events[event]), recording);
        }
        Ok(Some(built))
    }

    fn count_stray(&mut self, line: u64) -> Result<(), Error> {
        let strays = self.strays.get_or_insert(Strays { count: 0, first_line: line });
        strays.count += 1;
        let is_hopeless = strays.count > MOST_LEADING_STRAYS && self.filter.samples() == 0;
        if is_hopeless { Err(Error::NotARecording) } else { Ok(()) }
    }

    fn event(&mut self, name: &Rc<[u8]>) -> Result<usize, Error> {
        let (index, is_new) = self.events.insert_full(Rc::clone(name));
        if is_new {
            limits::check("the number of events", self.events.len(), MAX_EVENTS)?;
            let kind = EventKind::of_name(&text(name));
            let (call_graph, fields) = (CallGraph::Unknown, vec![Field::period()]);
            let event = Event { name: text(name), kind, call_graph, fields };
            // `perf record --off-cpu` has measured the waits itself.
            self.recording.has_waits |= event.kind == EventKind::OffCpu;
            self.waits.take_if(|_| event.kind == EventKind::OffCpu);
            self.recording.events.push(event);
        }
        Ok(index)
    }

    /// Ends the text. `last_line` is what follows its last newline, which is at `offset`, and
    /// `is_truncated` says that a decompressor missed the end of its input.
    pub(super) fn finish(
        mut self,
        last_line: &[u8],
        offset: u64,
        is_truncated: bool,
    ) -> Result<Recording, Error> {
        let ending = self.read_ending(last_line, offset, is_truncated)?;
        self.recording.warnings.extend(ending);
        if let Some(waits) = &mut self.waits {
            waits.end_all(self.filter.latest_time());
            waits.deliver(&mut self.filter, &mut self.recording, self.sink)?;
            self.recording.warnings.extend(waits.warnings());
        }

        let samples = self.filter.samples();
        if samples == 0 && self.strays.is_some() {
            return Err(Error::NotARecording);
        }
        if samples > 0 {
            self.fields.check(&self.recording.events)?;
        }
        self.frames.places.finish(&mut self.recording);
        let warnings = [
            self.strays.map(|it| Warning::SkippedLines { count: it.count, line: it.first_line }),
            self.lacks_periods.then_some(Warning::NoPeriods),
            Warning::lost(self.lost, samples),
            self.quality.warning(),
        ];
        self.recording.warnings.extend(warnings.into_iter().flatten());
        self.recording.warnings.extend(self.fields.warnings());
        self.filter.finish(&mut self.recording)?;
        Ok(self.recording)
    }

    /// Ends the last sample, and returns a warning if the text was or may have been cut off.
    ///
    /// Editors drop the newline and the empty line at the end of a file, so their absence proves
    /// nothing. The last sample is compared with the earlier ones instead.
    fn read_ending(
        &mut self,
        last_line: &[u8],
        offset: u64,
        is_truncated: bool,
    ) -> Result<Option<Warning>, Error> {
        let cut_off = Some(Warning::CutOff { offset, part: None, cause: "is cut off" });
        if is_truncated || self.is_partial(last_line) {
            // Only a sample that is all on its own line is known to be whole.
            if self.state == State::AfterLocation {
                self.end_sample(None)?;
            }
            return Ok(cut_off);
        }
        if !last_line.is_empty() {
            self.read_line(last_line)?;
        }
        let Some(head) = &self.head else { return Ok(None) };
        let is_in_chain = self.state == State::InChain;
        let event = self.events.get_index_of(&head.event);
        let lacks_chain = !is_in_chain
            && head.location.is_none()
            && match event {
                Some(event) => self.chained_events.contains(&event),
                // The name of the event may be what was cut.
                None => !last_line.is_empty() && self.filter.samples() > 0,
            };
        if lacks_chain {
            return Ok(cut_off);
        }

        let line = head.line;
        let known_roots = self.roots.len();
        let had_samples = self.filter.samples() > 0;
        self.end_sample(None)?;
        let may_be_cut = match is_in_chain {
            true => known_roots > 0 && self.roots.len() > known_roots,
            // Without the object after it, nothing shows whether the last name is whole.
            false => had_samples && !last_line.is_empty() && !self.frames.names_objects(),
        };
        Ok(may_be_cut.then_some(Warning::MaybeCutOff { line }))
    }

    /// Whether a last line without a newline stops short of what the other lines have.
    fn is_partial(&self, line: &[u8]) -> bool {
        if line.trim_ascii().is_empty() {
            return line.starts_with(b"\t") || line.len() > 2 && self.filter.samples() > 0;
        }
        let head = Head::parse(line);
        let follows_location = matches!(self.state, State::InChain | State::AfterLocation);
        let is_source = follows_location && SourceLine::parse(line, &head).is_some();
        if !self.frames.names_objects() || is_source || side_band::record_in(line, &head).is_some()
        {
            return false;
        }
        let line = line.trim_ascii_end();
        let location = Location::parse(head.location.unwrap_or(line));
        let names_object = location.is_some_and(|it| it.object.is_some() || it.is_inlined);
        !names_object && !line.ends_with(b"([unknown])") && !line.starts_with(b"#")
    }
}
