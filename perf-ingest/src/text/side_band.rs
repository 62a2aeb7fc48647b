//! The lines that `--show-mmap-events`, `--show-task-events`, `--show-switch-events`,
//! `--show-lost-events` and `--header` add.

use bstr::ByteSlice;
use inlinegrind_text::parse_hex;

use super::line::{Head, decimal, task};
use crate::cursor::text;
use crate::machine::{Machine, Mmap, Task};
use crate::stack::Mode;
use crate::waits::Direction;
use crate::{Inode, Recording};

const RECORD_PREFIX: &[u8] = b"PERF_RECORD_";

/// What a record means for the reader, beyond its effect on the machine.
#[derive(Clone, Copy)]
pub(super) enum SideBand {
    /// It shows which process a thread belongs to.
    Names(Task),
    Fork(Task),
    Exit(Task),
    /// This many records were lost.
    Lost(u64),
    /// The thread at the start of the line gets a CPU or leaves it.
    Switch(Direction),
}

/// What follows `PERF_RECORD_`, on a line that shows a record other than a sample.
pub(super) fn record_in<'a>(line: &'a [u8], head: &Head<'_>) -> Option<&'a [u8]> {
    let is_sample =
        head.time.is_some() && head.event.is_some_and(|event| !event.starts_with(RECORD_PREFIX));
    if is_sample { None } else { Some(line.split_once_str(RECORD_PREFIX)?.1) }
}

/// Applies what [`record_in`] gave to the machine.
pub(super) fn apply(
    record: &[u8],
    machine: &mut Machine,
    recording: &mut Recording,
) -> Option<SideBand> {
    let (kind, rest) = record.split_at(record.find_byteset(b" (:")?);
    match kind {
        b"MMAP" | b"MMAP2" => mmap(rest.trim_ascii(), machine, recording).map(SideBand::Names),
        b"COMM" => whole_task(rest.rsplit_once_str(":")?.1).map(SideBand::Names),
        b"FORK" => {
            let (child, parent) = child_and_parent(rest)?;
            machine.fork(parent, child, true);
            Some(SideBand::Fork(child))
        }
        b"EXIT" => {
            let (task, _parent) = child_and_parent(rest)?;
            machine.exit(task);
            Some(SideBand::Exit(task))
        }
        b"LOST" => decimal(rest.strip_prefix(b" lost ")?).map(SideBand::Lost),
        b"SWITCH" | b"SWITCH_CPU_WIDE" => {
            let rest = rest.trim_ascii();
            Some(SideBand::Switch(match rest.strip_prefix(b"OUT") {
                Some(reason) => Direction::Out { is_preempted: reason.starts_with(b" preempt") },
                None => rest.starts_with(b"IN").then_some(Direction::In)?,
            }))
        }
        _ => None,
    }
}

/// Reads `(8:9):(7:7)`.
fn child_and_parent(text: &[u8]) -> Option<(Task, Task)> {
    let (child, parent) = text.strip_prefix(b"(")?.strip_suffix(b")")?.split_once_str("):(")?;
    Some((forked(child)?, forked(parent)?))
}

fn whole_task(word: &[u8]) -> Option<Task> {
    let (pid, tid) = task(word)?;
    Some(Task { pid: pid?, tid })
}

fn forked(ids: &[u8]) -> Option<Task> {
    let (pid, tid) = ids.split_once_str(":")?;
    Some(Task { pid: decimal(pid)?, tid: decimal(tid)? })
}

/// Reads `7/7: [0x401000(0x2000) @ 0x1000 fe:00 131 0]: r-xp /opt/app`. A build id in angle
/// brackets can take the place of the device, inode and generation, and old records have neither.
fn mmap(record: &[u8], machine: &mut Machine, recording: &mut Recording) -> Option<Task> {
    let (ids, rest) = record.split_once_str(": [")?;
    let (start, rest) = rest.split_once_str("(")?;
    let (length, rest) = rest.split_once_str(") @ ")?;
    let (details, rest) = rest.split_once_str("]: ")?;
    let (permissions, name) = rest.split_once_str(" ")?;
    let (offset, identity) = details.split_once_str(" ").unwrap_or((details, b""));
    let (task, build_id) = (whole_task(ids)?, build_id(identity));
    let mmap = Mmap {
        pid: task.pid,
        mode: if task.pid == -1 { Mode::Kernel } else { Mode::User },
        start: parse_hex(start)?,
        length: parse_hex(length)?,
        offset: parse_hex(offset)?,
        is_code: permissions.contains(&b'x'),
        name,
        build_id: build_id.as_deref(),
        inode: inode(identity),
    };
    machine.mmap(recording, &mmap);
    Some(task).filter(|task| task.pid != -1)
}

fn build_id(identity: &[u8]) -> Option<Vec<u8>> {
    let digits = identity.strip_prefix(b"<")?.strip_suffix(b">").filter(|id| !id.is_empty())?;
    hex::decode(digits).ok()
}

fn inode(identity: &[u8]) -> Option<Inode> {
    let mut words = identity.split_str(" ");
    let (major, minor) = words.next()?.split_once_str(":")?;
    Some(Inode {
        device: (parse_hex(major)?.try_into().ok()?, parse_hex(minor)?.try_into().ok()?),
        number: decimal(words.next()?).filter(|&number| number != 0)?,
        generation: decimal(words.next()?)?,
    })
}

/// Reads `# os release : 6.1.0` and the like.
pub(super) fn describe(comment: &[u8], recording: &mut Recording) {
    match comment.split_once_str(" : ") {
        Some((b"# os release", release)) => recording.kernel.release = Some(text(release)),
        Some((b"# arch", name)) => recording.architecture = Some(text(name)),
        Some((b"# cmdline", words)) => {
            recording.command_line = words.split_str(" ").map(text).collect()
        }
        _ => {}
    }
}
