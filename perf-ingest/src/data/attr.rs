//! `perf_event_attr`: what an event is, and what its records hold.

use linux_perf_data::linux_perf_event_reader::constants::*;

use super::tracing::Tracepoint;
use crate::cursor::{Cursor, Endian};
use crate::machine::Task;
use crate::recording::Storage;
use crate::{CallGraph, Event, EventKind, Field};

const HARDWARE_NAMES: [&str; 10] = [
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];

const SOFTWARE_NAMES: [&str; 12] = [
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "bpf-output",
    "cgroup-switches",
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Attr {
    kind: u32,
    pub(crate) config: u64,
    period_or_frequency: u64,
    sample_type: u64,
    pub(crate) read_format: u64,
    flags: u64,
    pub(crate) branch_sample_type: u64,
    pub(crate) user_registers: u64,
    clock_id: i32,
}

impl Attr {
    /// Reads an attribute of any version. The fields that an old one lacks are zero.
    pub(crate) fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        let size = cursor.at(4)?.u32()?.max(PERF_ATTR_SIZE_VER0);
        Self::from_prefix(cursor.take(size.into())?)
    }

    /// Reads as much of an attribute as there is, whatever size it states.
    pub(crate) fn from_prefix(attr: Cursor<'_>) -> Option<Self> {
        let word = |offset| attr.at(offset).and_then(|mut field| field.u64()).unwrap_or(0);
        Some(Self {
            kind: attr.at(0)?.u32()?,
            config: word(8),
            period_or_frequency: word(16),
            sample_type: word(24),
            read_format: word(32),
            // These are C bit fields, which big-endian compilers lay out from the top.
            flags: if attr.endian == Endian::Big { word(40).reverse_bits() } else { word(40) },
            branch_sample_type: word(72),
            user_registers: word(80),
            clock_id: attr.at(92).and_then(|mut field| field.i32()).unwrap_or(0),
        })
    }

    /// Whether samples hold any of `parts`, which are `PERF_SAMPLE_*` bits.
    #[inline]
    pub(crate) fn samples(&self, parts: u64) -> bool {
        self.sample_type & parts != 0
    }

    /// The size of those of the one-word `parts` that samples hold.
    #[inline]
    fn size_of(&self, parts: u64) -> u64 {
        u64::from((self.sample_type & parts).count_ones()) * 8
    }

    pub(crate) fn has_flag(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    /// The id of the event that a record belongs to. It is at the same place for all events.
    #[inline]
    pub(crate) fn id_in(&self, is_sample: bool, body: Cursor<'_>) -> Option<u64> {
        let (before, after) = if self.samples(PERF_SAMPLE_IDENTIFIER) {
            (0, 0)
        } else if self.samples(PERF_SAMPLE_ID) {
            let before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
            (before, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
        } else {
            return None;
        };
        self.part_in(is_sample, body, before, after)?.u64()
    }

    #[inline]
    pub(crate) fn time_in(&self, is_sample: bool, body: Cursor<'_>) -> Option<u64> {
        let before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
        let after =
            PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
        self.samples(PERF_SAMPLE_TIME)
            .then(|| self.part_in(is_sample, body, before, after)?.u64())?
    }

    /// The thread that was running when the kernel wrote a record other than a sample, and its CPU.
    pub(crate) fn origin_of(&self, body: Cursor<'_>) -> Option<(Task, Option<u32>)> {
        let after_cpu = PERF_SAMPLE_IDENTIFIER;
        let after_task =
            PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | after_cpu;
        let part = |part, after| self.samples(part).then(|| self.part_in(false, body, 0, after))?;
        let mut ids = part(PERF_SAMPLE_TID, after_task)?;
        let cpu = part(PERF_SAMPLE_CPU, after_cpu).and_then(|mut cpu| cpu.u32());
        Some((Task { pid: ids.i32()?, tid: ids.i32()? }, cpu))
    }

    /// The word that follows the parts `before` in a sample, and that the parts `after` follow in
    /// the trailer of any other record.
    #[inline]
    fn part_in<'a>(
        &self,
        is_sample: bool,
        body: Cursor<'a>,
        before: u64,
        after: u64,
    ) -> Option<Cursor<'a>> {
        let offset = if is_sample {
            self.size_of(before)
        } else if self.has_flag(ATTR_FLAG_BIT_SAMPLE_ID_ALL) {
            (body.rest.len() as u64).checked_sub(self.size_of(after) + 8)?
        } else {
            return None;
        };
        body.at(offset)
    }

    /// The period of a sample that does not state one.
    pub(crate) fn default_period(&self) -> u64 {
        self.period_or_frequency
    }

    /// The nanoseconds from one sample to the next, if the attribute fixes them.
    pub(crate) fn interval(&self) -> Option<u64> {
        if self.has_flag(ATTR_FLAG_BIT_FREQ) {
            1_000_000_000_u64.checked_div(self.period_or_frequency)
        } else {
            let is_clock =
                self.kind == PERF_TYPE_SOFTWARE && self.config <= PERF_COUNT_SW_TASK_CLOCK;
            is_clock.then_some(self.period_or_frequency)
        }
    }

    pub(crate) fn clock_id(&self) -> Option<i32> {
        self.has_flag(ATTR_FLAG_BIT_USE_CLOCKID).then_some(self.clock_id)
    }

    /// The event that perf calls `name`. The user may have chosen that name, so it decides only
    /// what the attribute and the `tracepoint` leave open.
    pub(crate) fn event(&self, name: String, tracepoint: Option<&Tracepoint>) -> Event {
        let named = EventKind::of_name(tracepoint.map_or(&name, |tracepoint| &tracepoint.name));
        let kind = match (self.kind, self.config) {
            (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK | PERF_COUNT_SW_TASK_CLOCK) => {
                EventKind::Clock
            }
            (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES) => EventKind::ContextSwitch,
            (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY) => EventKind::Dummy,
            // Any BPF program can have an output event, and perf names its own.
            (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT) if named == EventKind::OffCpu => named,
            (PERF_TYPE_TRACEPOINT, _) if named == EventKind::ContextSwitch => named,
            _ => EventKind::Other,
        };
        let call_graph = if self.samples(PERF_SAMPLE_STACK_USER) || self.has_branch_call_stack() {
            CallGraph::Exact
        } else if self.has_user_chains() || kind == EventKind::OffCpu {
            CallGraph::FramePointers
        } else {
            CallGraph::None
        };
        let fields = self.fields(tracepoint.map_or(&[], |tracepoint| &tracepoint.fields));
        Event { name, kind, call_graph, fields }
    }

    pub(crate) fn tracepoint_id(&self) -> Option<u64> {
        (self.kind == PERF_TYPE_TRACEPOINT).then_some(self.config)
    }

    /// Whether the kernel follows the frame pointers of user code.
    pub(crate) fn has_user_chains(&self) -> bool {
        self.samples(PERF_SAMPLE_CALLCHAIN) && !self.has_flag(ATTR_FLAG_BIT_EXCLUDE_CALLCHAIN_USER)
    }

    /// Whether the branch stack is a stack of calls, as `--call-graph lbr` makes it.
    pub(crate) fn has_branch_call_stack(&self) -> bool {
        self.samples(PERF_SAMPLE_BRANCH_STACK)
            && self.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK != 0
    }

    /// The fields of samples, given those of the event's tracepoint.
    fn fields(&self, traced: &[Field]) -> Vec<Field> {
        let mut fields = vec![Field::period()];
        if self.samples(PERF_SAMPLE_RAW) {
            fields.extend(traced.iter().filter(|field| field.name != "period").cloned());
        }
        let weight = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT;
        for (name, parts, storage) in
            [("weight", weight, Storage::Weight), ("addr", PERF_SAMPLE_ADDR, Storage::Addr)]
        {
            if self.samples(parts) && fields.iter().all(|field| field.name != name) {
                fields.push(Field::unsigned(name, storage));
            }
        }
        fields
    }

    /// A name for an event whose own was not written, as when the recorder was killed.
    pub(crate) fn default_name(&self) -> String {
        // On hybrid processors the upper half names the PMU.
        let index = self.config as u32 as usize;
        let known = match self.kind {
            PERF_TYPE_HARDWARE => HARDWARE_NAMES.get(index),
            PERF_TYPE_SOFTWARE => SOFTWARE_NAMES.get(index),
            PERF_TYPE_TRACEPOINT => return format!("tracepoint-{}", self.config),
            _ => None,
        };
        let excludes = [ATTR_FLAG_BIT_EXCLUDE_KERNEL, ATTR_FLAG_BIT_EXCLUDE_USER];
        let modifier = match excludes.map(|flag| self.has_flag(flag)) {
            [true, false] => ":u",
            [false, true] => ":k",
            _ => "",
        };
        match known {
            Some(name) => format!("{name}{modifier}"),
            None => format!("pmu{}/{:#x}/{modifier}", self.kind, self.config),
        }
    }
}
