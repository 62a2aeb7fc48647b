//! Keeps the cost of processes or threads apart.

use std::collections::BTreeMap;
use std::iter;

use callgrind_fmt::Overflow;
use callgrind_fmt::stack_table::Labels;
use rustc_hash::FxHashMap;

use crate::frame::{Frame, Function, Scope};
use crate::header::set_title;
use crate::rows::RowKey;
use crate::stacks::Stacks;

/// The tasks whose costs are kept apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Split {
    /// Each process.
    Process,
    /// Each thread.
    Thread,
}

/// What tells a task from the others, although its name may change while it runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct TaskKey {
    pid: Option<i64>,
    tid: Option<i64>,
    /// The name, for a task that has no id.
    name: Option<String>,
}

impl Split {
    /// Returns the key and the name of the task that a sample with these labels ran in.
    fn task(self, labels: &Labels) -> (TaskKey, &str) {
        let (process, thread) = (labels.process.as_ref(), labels.thread.as_ref());
        let thread = thread.filter(|_| self == Self::Thread);
        let Some(task) = thread.or(process) else { return (TaskKey::default(), "[unknown]") };
        let key = TaskKey {
            pid: process.and_then(|process| process.id),
            tid: thread.and_then(|thread| thread.id),
            name: task.id.is_none().then(|| task.name.clone()),
        };
        (key, &task.name)
    }
}

impl TaskKey {
    /// Returns `name (pid/tid)`, without the ids that are not known.
    fn title(&self, name: &str) -> String {
        match (self.pid, self.tid) {
            (Some(pid), Some(tid)) => format!("{name} ({pid}/{tid})"),
            (Some(id), None) | (None, Some(id)) => format!("{name} ({id})"),
            (None, None) => name.to_owned(),
        }
    }
}

impl Stacks {
    /// Gives each task a part of its own in a callgrind file, and an outermost frame that names it
    /// in the formats that have no parts. A task goes by the last name that it had.
    pub fn split(&mut self, by: Split) -> Result<(), Overflow> {
        if !self.tasks.is_empty() {
            return Ok(());
        }
        let mut last_seen = vec![None; self.labels.len()];
        for row in self.rows() {
            let last = &mut last_seen[row.labels_id.index()];
            *last = Some(row.slice).max(*last);
        }
        let mut used: Vec<usize> =
            (0..last_seen.len()).filter(|&id| last_seen[id].is_some()).collect();
        used.sort_by_key(|&id| last_seen[id]);

        let mut tasks = BTreeMap::<TaskKey, (String, Vec<usize>)>::new();
        for id in used {
            let (key, name) = by.task(&self.labels[id]);
            let (last_name, members) = tasks.entry(key).or_default();
            name.clone_into(last_name);
            members.push(id);
        }

        let common = self.header(0);
        let is_numbered = tasks.len() > 1;
        let mut homes = FxHashMap::default();
        self.parts.clear();
        for (part, (key, (name, members))) in (0_u32..).zip(tasks) {
            let title = key.title(&name);
            let mut header = common.clone();
            header.command = Some(name.as_str().into());
            header.pid = key.pid.and_then(|pid| pid.try_into().ok());
            header.thread = key.tid.and_then(|tid| tid.try_into().ok());
            header.part = is_numbered.then_some(u64::from(part) + 1);
            set_title(&mut header, &title);
            self.parts.push(header);

            let frame =
                self.add_frame(Frame::new(None, None, vec![Scope::of(Function::new(title))]));
            self.tasks.insert(frame);
            homes.extend(members.into_iter().map(|labels| (labels, (part, frame))));
        }

        let keys: Vec<RowKey> = self.rows.iter(self.events.len()).map(|(key, ..)| key).collect();
        let mut moved = FxHashMap::default();
        for key in keys {
            let (part, task) = homes[&key.labels.index()];
            moved.entry((key.stack, key.labels)).or_insert_with(|| {
                let frames = self.stacks[key.stack.index()].iter().copied();
                let stack: Vec<_> = iter::once(task).chain(frames).collect();
                (self.add_stack(&stack), part)
            });
        }
        self.rewrite_rows(|key| {
            let (stack, part) = moved[&(key.stack, key.labels)];
            Some(RowKey { stack, part, ..key })
        })
    }
}
