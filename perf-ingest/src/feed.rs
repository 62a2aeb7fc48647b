//! Takes samples that perf has decoded itself, as it hands them to a `--dlfilter` plugin.

use std::path::Path;

use linux_perf_data::linux_perf_event_reader::constants::*;
use rustc_hash::FxHashMap;

use crate::cursor::{Cursor, Endian, text};
use crate::data::attr::Attr;
use crate::data::sample::BRANCH_WORDS;
use crate::fields::{FieldReader, Payload};
use crate::filter::Filter;
use crate::machine::{Machine, Task, objects};
use crate::source::Input;
use crate::stack::{ChainQuality, Mode, Site, StackBuilder, sites, with_branch_calls};
use crate::{
    Error, EventKind, FileOffset, FrameId, ObjectKind, Options, Place, RawFrame, Recording,
    RuntimeAddress, Sample, Source,
};

/// A sample as perf has decoded it. Its attribute says which parts mean something.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Decoded<'a> {
    /// The name of the event.
    pub event: &'a [u8],
    /// The event's `perf_event_attr`, in this machine's byte order.
    pub attr: &'a [u8],
    /// The `misc` bits of the record's header.
    pub misc: u16,
    /// The sampled instruction.
    pub ip: u64,
    /// The process.
    pub pid: i32,
    /// The thread.
    pub tid: i32,
    /// The thread's name.
    pub comm: &'a [u8],
    /// The CPU.
    pub cpu: u32,
    /// The time in nanoseconds.
    pub time: u64,
    /// The period.
    pub period: u64,
    /// The weight, such as the latency of a load.
    pub weight: u64,
    /// The address of the data.
    pub addr: u64,
    /// The payload of a tracepoint.
    pub raw: &'a [u8],
    /// The call chain, with its context markers.
    pub chain: &'a [u64],
    /// The branch stack, as three words for each branch.
    pub branches: &'a [u64],
}

/// What perf knows about an address.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Resolved<'a> {
    /// The name of the object.
    pub object: &'a [u8],
    /// Its build id, or nothing.
    pub build_id: &'a [u8],
    /// The offset in the object's file.
    pub offset: u64,
    /// The name of the function, or nothing.
    pub symbol: &'a [u8],
}

/// The counterpart of [`read`](crate::read) for samples that are pushed in one by one.
pub struct Feed {
    recording: Recording,
    machine: Machine,
    filter: Filter,
    fields: FieldReader,
    builder: StackBuilder,
    quality: ChainQuality,
    /// The index and attribute of each event that has had a sample, by its name.
    events: FxHashMap<Box<[u8]>, (usize, Attr)>,
    /// The last frame at each site, with the offset and the object that it is good for.
    frames: FxHashMap<Site, (FrameId, u64, Box<[u8]>)>,
}

impl Feed {
    /// `file` is the recording that perf is reading, if that is not a pipe. perf does not pass on
    /// its header, which has the fields of tracepoints and the facts about the kernel.
    pub fn new(options: &Options, file: Option<&Path>) -> Result<Self, Error> {
        let (mut recording, mut machine, mut time_span) =
            (Recording::default(), Machine::default(), None);
        // Whatever is wrong with the file is for perf to find. It may well be able to read it.
        if let Some(Ok(Input::Data(data))) = file.map(|file| Source::Path(file).open())
            && let Ok(prelude) = data.prelude()
        {
            (recording, machine, time_span) =
                (prelude.recording, prelude.machine, prelude.header.time_span);
        }
        Ok(Self {
            recording,
            machine,
            filter: Filter::new(&options.selection, time_span.as_ref())?,
            fields: FieldReader::new(&options.fields),
            builder: StackBuilder::default(),
            quality: ChainQuality::default(),
            events: FxHashMap::default(),
            frames: FxHashMap::default(),
        })
    }

    /// Gives the sample to `sink` if it is selected. `resolve` looks an address up in its process.
    pub fn push<'a>(
        &mut self,
        sample: &Decoded<'_>,
        mut resolve: impl FnMut(u64) -> Option<Resolved<'a>>,
        sink: impl FnOnce(&Sample<'_>, &Recording),
    ) -> Result<(), Error> {
        let (event, attr) = self.event(sample)?;
        let task = Task { pid: sample.pid, tid: sample.tid };
        let thread = self.machine.thread_named(&mut self.recording, task, sample.comm);
        let time = attr.samples(PERF_SAMPLE_TIME).then_some(sample.time);
        let cpu = attr.samples(PERF_SAMPLE_CPU).then_some(sample.cpu);
        if !self.filter.takes(&mut self.recording, thread, cpu, time)? {
            return Ok(());
        }

        let leaf = Site::exact(sample.ip, Mode::of_record(sample.misc));
        let branches = if attr.has_branch_call_stack() { sample.branches } else { &[] };
        let calls = branches.iter().copied().step_by(BRANCH_WORDS as usize);
        for site in with_branch_calls(sites(Some(leaf), sample.chain.iter().copied()), calls) {
            let frame = self.frame(site, sample.pid, &mut resolve);
            self.builder.push(&mut self.recording, site, frame);
        }
        let built = self.builder.finish(&mut self.recording);
        if attr.has_user_chains() {
            self.quality.add(built);
        }

        let Decoded { period, weight, addr, .. } = *sample;
        let raw = Some(Cursor::new(sample.raw, Endian::NATIVE));
        let payload = Payload { period, weight: Some(weight), addr: Some(addr), raw };
        let values = self.fields.read(&self.recording.events, event, &payload);
        let sample = Sample { event, period, stack: built.stack, thread, time, values, wait: None };
        sink(&sample.of(&self.recording.events[event]), &self.recording);
        Ok(())
    }

    /// The tables and the warnings, once the last sample has been pushed.
    pub fn finish(mut self) -> Result<Recording, Error> {
        if self.filter.samples() > 0 {
            self.fields.check(&self.recording.events)?;
        }
        self.recording
            .warnings
            .extend(self.quality.warning().into_iter().chain(self.fields.warnings()));
        self.filter.finish(&mut self.recording)?;
        Ok(self.recording)
    }

    fn event(&mut self, sample: &Decoded<'_>) -> Result<(usize, Attr), Error> {
        if let Some(&known) = self.events.get(sample.event) {
            return Ok(known);
        }
        let attr = Attr::from_prefix(Cursor::new(sample.attr, Endian::NATIVE));
        let attr = attr.ok_or(Error::Header { offset: 0, cause: "an event cannot be read" })?;
        if attr.samples(PERF_SAMPLE_STACK_USER) {
            return Err(Error::StacksOutOfReach);
        }
        let (name, events) = (text(sample.event), &mut self.recording.events);
        let index = events.iter().position(|event| event.name == name).unwrap_or_else(|| {
            events.push(attr.event(name, None));
            events.len() - 1
        });
        self.recording.has_waits |= self.recording.events[index].kind == EventKind::OffCpu;
        self.events.insert(sample.event.into(), (index, attr));
        Ok((index, attr))
    }

    fn frame<'a>(
        &mut self,
        site: Site,
        pid: i32,
        resolve: &mut impl FnMut(u64) -> Option<Resolved<'a>>,
    ) -> Option<FrameId> {
        // A plugin is not told when a process's mappings change, so perf has to be asked each time.
        let found = match (site.mode, self.frames.get(&site)) {
            (Mode::Foreign, _) => return None,
            (Mode::Kernel, Some(&(frame, ..))) => return Some(frame),
            (_, last) => {
                let found = resolve(site.lookup_address())?;
                match last {
                    Some((frame, offset, object))
                        if *offset == found.offset && **object == *found.object =>
                    {
                        return Some(*frame);
                    }
                    _ => found,
                }
            }
        };
        let frame = self.new_frame(site, pid, &found)?;
        self.frames.insert(site, (frame, found.offset, found.object.into()));
        Some(frame)
    }

    fn new_frame(&mut self, site: Site, pid: i32, found: &Resolved<'_>) -> Option<FrameId> {
        let Self { recording, machine, .. } = self;
        let (address, in_kernel) = (RuntimeAddress(site.address), site.mode == Mode::Kernel);
        let build_id = Some(found.build_id).filter(|id| !id.is_empty());
        let kind = match objects::is_program_in_memory(found.object, build_id) {
            true => ObjectKind::File,
            false => objects::kind_of(found.object, in_kernel),
        };
        let place = match kind {
            // perf looks a user's address up in the kernel too, where junk often lands.
            ObjectKind::Kernel | ObjectKind::Module { .. } => {
                in_kernel.then_some(Place::Kernel(address))?
            }
            ObjectKind::Anonymous => Place::Anonymous { pid, address },
            ObjectKind::File | ObjectKind::Vdso => {
                Place::File(FileOffset(found.offset.wrapping_add(site.is_return_address.into())))
            }
        };
        let frame = RawFrame {
            object: Some(machine.objects.intern(recording, found.object, kind, build_id, None)),
            place,
            is_return_address: site.is_return_address,
            symbol: (!found.symbol.is_empty())
                .then(|| recording.intern_symbol(&text(found.symbol))),
            printed: None,
        };
        Some(recording.intern_frame(frame))
    }
}
