//! The records that tell how threads and mappings change.

use linux_perf_data::linux_perf_event_reader::constants::*;

use super::record::Record;
use super::sample::task;
use crate::cursor::{Cursor, text};
use crate::machine::{Machine, Mmap, Task};
use crate::stack::Mode;
use crate::{Inode, Recording};

const KSYMBOL_UNREGISTER: u16 = 1;

/// Applies a record to the machine. Gives `None` if it is too short for its kind.
pub(crate) fn apply(
    record: &Record<'_>,
    machine: &mut Machine,
    recording: &mut Recording,
) -> Option<()> {
    let mut body = record.body;
    match record.kind {
        PERF_RECORD_MMAP | PERF_RECORD_MMAP2 => machine.mmap(recording, &mmap(record)?),
        PERF_RECORD_COMM => {
            let task = task(&mut body)?;
            machine.rename(task, body.c_string());
            if record.misc & PERF_RECORD_MISC_COMM_EXEC != 0 {
                machine.exec(task.pid);
                recording.execs.get_or_insert_default().insert(task.pid);
            }
        }
        PERF_RECORD_FORK => {
            let (child, parent) = child_and_parent(body)?;
            machine.fork(parent, child, record.misc & PERF_RECORD_MISC_FORK_EXEC == 0);
        }
        PERF_RECORD_EXIT => machine.exit(child_and_parent(body)?.0),
        PERF_RECORD_KSYMBOL => {
            let (start, length, _kind, flags) =
                (body.u64()?, body.u32()?, body.u16()?, body.u16()?);
            let length = if flags & KSYMBOL_UNREGISTER == 0 { length.into() } else { 0 };
            machine.name_kernel_code(
                start,
                length,
                recording.intern_symbol(&text(body.c_string())),
            );
        }
        _ => {}
    }
    Some(())
}

pub(super) fn child_and_parent(mut body: Cursor<'_>) -> Option<(Task, Task)> {
    let (pid, parent_pid, tid, parent_tid) = (body.i32()?, body.i32()?, body.i32()?, body.i32()?);
    Some((Task { pid, tid }, Task { pid: parent_pid, tid: parent_tid }))
}

fn mmap<'a>(record: &Record<'a>) -> Option<Mmap<'a>> {
    let mut body = record.body;
    let (task, start, length, offset) = (task(&mut body)?, body.u64()?, body.u64()?, body.u64()?);
    let (mut build_id, mut inode) = (None, None);
    if record.kind == PERF_RECORD_MMAP2 {
        let mut identity = body.take(24)?;
        let _protection_and_flags = body.take(8)?;
        if record.misc & PERF_RECORD_MISC_MMAP_BUILD_ID != 0 {
            let size = identity.take(4)?.u8()?;
            build_id = identity.take(size.into()).map(|id| id.rest).filter(|id| !id.is_empty());
        } else {
            let device = (identity.u32()?, identity.u32()?);
            let (number, generation) = (identity.u64()?, identity.u64()?);
            inode = (number != 0).then_some(Inode { device, number, generation });
        }
    }
    Some(Mmap {
        pid: task.pid,
        mode: Mode::of_record(record.misc),
        start,
        length,
        offset,
        is_code: record.misc & PERF_RECORD_MISC_MMAP_DATA == 0,
        name: body.c_string(),
        build_id,
        inode,
    })
}
