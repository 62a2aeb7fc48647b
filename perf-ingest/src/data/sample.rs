//! Takes a sample record apart.

use linux_perf_data::linux_perf_event_reader::constants::*;

use super::attr::Attr;
use super::record::Record;
use crate::cursor::Cursor;
use crate::fields::Payload;
use crate::machine::Task;
use crate::sample::is_real_time;
use crate::stack::{CONTEXT_USER_DEFERRED, Mode, Site};

const PERF_FORMAT_LOST: u64 = 1 << 4;
const PERF_SAMPLE_BRANCH_COUNTERS: u64 = 1 << 19;

/// The words of a branch: its source, its target and its flags.
pub(crate) const BRANCH_WORDS: u64 = 3;

pub(crate) struct RawSample<'a> {
    pub(crate) mode: Mode,
    pub(crate) ip: Option<u64>,
    pub(crate) task: Task,
    pub(crate) time: Option<u64>,
    pub(crate) cpu: Option<u32>,
    pub(crate) payload: Payload<'a>,
    pub(crate) counters: Option<Counters<'a>>,
    pub(crate) chain: Cursor<'a>,
    pub(crate) branches: Cursor<'a>,
    pub(crate) user: Option<UserState<'a>>,
}

/// The registers of the interrupted program, and the top of its stack.
#[derive(Clone, Copy)]
pub(crate) struct UserState<'a> {
    pub(crate) is_64_bit: bool,
    /// Which registers there are.
    pub(crate) mask: u64,
    pub(crate) registers: Cursor<'a>,
    pub(crate) stack: Cursor<'a>,
    /// Whether the copy is as long as was asked, so that the stack probably goes on.
    pub(crate) is_full: bool,
}

/// The counters that were read when the sample was taken, as `:S` asks.
#[derive(Clone, Copy)]
pub(crate) struct Counters<'a> {
    entries: Cursor<'a>,
    entry_words: u64,
    id_offset: Option<u64>,
}

impl<'a> Counters<'a> {
    fn parse(body: &mut Cursor<'a>, format: u64) -> Option<Self> {
        let words = |parts: u64| u64::from((format & parts).count_ones());
        let times = words(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
        // A group has the times once, before its counters. A lone counter has them in its middle.
        let (count, inner_times) = if format & PERF_FORMAT_GROUP != 0 {
            let count = body.u64()?;
            body.take_words(times)?;
            (count, 0)
        } else {
            (1, times)
        };
        let entry_words = 1 + inner_times + words(PERF_FORMAT_ID | PERF_FORMAT_LOST);
        Some(Self {
            entries: body.take_words(count.checked_mul(entry_words)?)?,
            entry_words,
            id_offset: (format & PERF_FORMAT_ID != 0).then_some(8 + inner_times * 8),
        })
    }

    /// The id and the value of each counter.
    pub(crate) fn iter(mut self) -> impl Iterator<Item = (Option<u64>, u64)> {
        std::iter::from_fn(move || {
            let mut entry = self.entries.take_words(self.entry_words)?;
            Some((self.id_offset.and_then(|offset| entry.at(offset)?.u64()), entry.u64()?))
        })
    }
}

impl<'a> RawSample<'a> {
    /// The parts come in the order of `PERF_RECORD_SAMPLE` in `linux/perf_event.h`. Those after
    /// the weight are of no use here.
    #[inline(always)]
    pub(crate) fn parse(record: &Record<'a>, attr: &Attr) -> Option<Self> {
        let mut body = record.body;
        let nothing = Cursor { rest: &[], ..body };
        macro_rules! part {
            ($bits:expr, $read:expr) => {
                if attr.samples($bits) { Some($read?) } else { None }
            };
        }
        part!(PERF_SAMPLE_IDENTIFIER, body.u64());
        let ip = part!(PERF_SAMPLE_IP, body.u64());
        let task = part!(PERF_SAMPLE_TID, task(&mut body)).unwrap_or(Task::UNKNOWN);
        let time = part!(PERF_SAMPLE_TIME, body.u64());
        let addr = part!(PERF_SAMPLE_ADDR, body.u64());
        part!(PERF_SAMPLE_ID, body.u64());
        part!(PERF_SAMPLE_STREAM_ID, body.u64());
        let cpu = part!(PERF_SAMPLE_CPU, body.take(8)?.u32());
        let period = part!(PERF_SAMPLE_PERIOD, body.u64()).unwrap_or(attr.default_period());
        let counters = part!(PERF_SAMPLE_READ, Counters::parse(&mut body, attr.read_format));
        let chain = part!(PERF_SAMPLE_CALLCHAIN, chain(&mut body)).unwrap_or(nothing);
        let raw = part!(PERF_SAMPLE_RAW, body.u32().and_then(|size| body.take(size.into())));
        let branches =
            part!(PERF_SAMPLE_BRANCH_STACK, branches(&mut body, attr)).unwrap_or(nothing);
        let registers = part!(PERF_SAMPLE_REGS_USER, registers(&mut body, attr)).flatten();
        let (stack, is_full) =
            part!(PERF_SAMPLE_STACK_USER, stack(&mut body)).unwrap_or((nothing, false));
        let weight = part!(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, body.u64());
        // Of the three weights in the structure, the lowest is the latency of the access.
        let weight_mask = if attr.samples(PERF_SAMPLE_WEIGHT) { u64::MAX } else { u32::MAX.into() };

        Some(Self {
            mode: Mode::of_record(record.misc),
            ip,
            task,
            time,
            cpu,
            payload: Payload {
                period,
                weight: weight.map(|weight| weight & weight_mask),
                addr,
                raw,
            },
            counters,
            chain,
            branches,
            user: registers.map(|(abi, registers)| UserState {
                is_64_bit: abi == PERF_SAMPLE_REGS_ABI_64,
                mask: attr.user_registers,
                registers,
                stack,
                is_full,
            }),
        })
    }

    /// Since perf 6.16, a sample of `--off-cpu` has its thread, its period and its call chain in the
    /// payload that the BPF program wrote. Older ones have no payload and stay as they are.
    pub(crate) fn unpack_off_cpu(&mut self) -> Option<()> {
        let Some(mut raw) = self.payload.raw else { return Some(()) };
        let (ids, period, chain) = (raw.u64()?, raw.u64()?, chain(&mut raw)?);
        let (high, low) = ((ids >> 32) as i32, ids as i32);
        // The BPF program, which reports each long wait as it ends, and perf, which writes the sums
        // of the short ones without a time, put the ids in opposite orders.
        let task = match self.time.is_some_and(is_real_time) {
            true => Task { pid: high, tid: low },
            false => Task { pid: low, tid: high },
        };
        let payload = Payload { period, ..self.payload };
        let ip = chain.words().nth(1);
        *self = Self { mode: Mode::User, ip, task, payload, chain, user: None, ..*self };
        Some(())
    }

    pub(crate) fn leaf(&self) -> Option<Site> {
        self.ip.map(|ip| Site::exact(ip, self.mode))
    }

    /// What names the record that will bring the user's part of the call chain, if one will.
    #[inline]
    pub(crate) fn deferral_cookie(&self) -> Option<u64> {
        let mut end = self.chain.at((self.chain.rest.len() as u64).checked_sub(16)?)?;
        (end.u64()? == CONTEXT_USER_DEFERRED).then(|| end.u64())?
    }
}

#[inline]
pub(crate) fn task(body: &mut Cursor<'_>) -> Option<Task> {
    Some(Task { pid: body.i32()?, tid: body.i32()? })
}

#[inline]
pub(crate) fn chain<'a>(body: &mut Cursor<'a>) -> Option<Cursor<'a>> {
    let length = body.u64()?;
    body.take_words(length)
}

fn branches<'a>(body: &mut Cursor<'a>, attr: &Attr) -> Option<Cursor<'a>> {
    let count = body.u64()?;
    if attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX != 0 {
        body.u64()?;
    }
    let branches = body.take_words(count.checked_mul(BRANCH_WORDS)?)?;
    if attr.branch_sample_type & PERF_SAMPLE_BRANCH_COUNTERS != 0 {
        body.take_words(count)?;
    }
    Some(branches)
}

/// The ABI and the registers. A kernel thread has none.
fn registers<'a>(body: &mut Cursor<'a>, attr: &Attr) -> Option<Option<(u64, Cursor<'a>)>> {
    match body.u64()? {
        0 => Some(None),
        abi => Some(Some((abi, body.take_words(attr.user_registers.count_ones().into())?))),
    }
}

fn stack<'a>(body: &mut Cursor<'a>) -> Option<(Cursor<'a>, bool)> {
    let size = body.u64()?;
    let mut copy = body.take(size)?;
    let used = if size == 0 { 0 } else { body.u64()? };
    Some((copy.take(used.min(size))?, size > 0 && used >= size))
}
