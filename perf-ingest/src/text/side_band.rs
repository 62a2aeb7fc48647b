//! The lines that `--show-mmap-events`, `--show-task-events` and `--header` add.

use bstr::ByteSlice;

use super::line::{decimal, hex, task};
use crate::cursor::text;
use crate::machine::{Machine, Mmap, Task};
use crate::stack::Mode;
use crate::{Inode, Recording};

pub(super) const RECORD_PREFIX: &[u8] = b"PERF_RECORD_";

/// Applies what follows [`RECORD_PREFIX`], and gives the thread that it is about.
pub(super) fn apply(
    record: &[u8],
    machine: &mut Machine,
    recording: &mut Recording,
) -> Option<Task> {
    if let Some(rest) = record.strip_prefix(b"MMAP2 ").or(record.strip_prefix(b"MMAP ")) {
        mmap(rest, machine, recording)
    } else if let Some(rest) = record.strip_prefix(b"FORK(") {
        let (child, parent) = rest.strip_suffix(b")")?.split_once_str("):(")?;
        let (child, parent) = (forked(child)?, forked(parent)?);
        machine.fork(parent, child, true);
        Some(child)
    } else {
        whole_task(record.strip_prefix(b"COMM")?.rsplit_once_str(":")?.1)
    }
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
        start: hex(start)?,
        length: hex(length)?,
        offset: hex(offset)?,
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
    digits.chunks(2).map(|pair| hex(pair)?.try_into().ok()).collect()
}

fn inode(identity: &[u8]) -> Option<Inode> {
    let mut words = identity.split_str(" ");
    let (major, minor) = words.next()?.split_once_str(":")?;
    Some(Inode {
        device: (hex(major)?.try_into().ok()?, hex(minor)?.try_into().ok()?),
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
