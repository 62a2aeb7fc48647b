//! Keeps the cost of processes or threads apart.

use std::collections::BTreeMap;
use std::mem;

use callgrind_fmt::Overflow;
use callgrind_fmt::stack_table::{Labels, LabelsId, StackCopier, StackId, StackTree};
use rustc_hash::FxHashMap;

use crate::frame::{Frame, Function, Scope};
use crate::header::set_title;
use crate::stacks::{Parts, Stacks};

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
        if !self.parts.tasks.is_empty() {
            return Ok(());
        }
        let tasks = self.tasks(by);
        let (common, is_numbered) = (self.header(0), tasks.len() > 1);
        self.parts = Parts::default();
        for (part, (key, (name, members))) in tasks.into_iter().enumerate() {
            let title = key.title(&name);
            let mut header = common.clone();
            header.command = Some(name.as_str().into());
            header.pid = key.pid.and_then(|pid| pid.try_into().ok());
            header.thread = key.tid.and_then(|tid| tid.try_into().ok());
            header.part = is_numbered.then_some(part as u64 + 1);
            set_title(&mut header, &title);
            self.parts.headers.push(header);

            let frame =
                self.add_frame(Frame::new(None, None, vec![Scope::of(Function::new(title))]));
            self.parts.tasks.push(frame);
            self.parts.of_labels.extend(members.into_iter().map(|labels| (labels, part)));
        }
        self.hang_from_tasks()
    }

    /// Each task that has cost, with its last name and the sets of labels that belong to it.
    fn tasks(&self, by: Split) -> BTreeMap<TaskKey, (String, Vec<LabelsId>)> {
        let mut last_seen = FxHashMap::<LabelsId, Option<u32>>::default();
        for row in self.rows() {
            let last = last_seen.entry(row.labels_id).or_default();
            *last = row.slice.max(*last);
        }
        let mut used = Vec::from_iter(last_seen);
        used.sort_unstable_by_key(|&(labels, last)| (last, labels));

        let mut tasks = BTreeMap::<TaskKey, (String, Vec<LabelsId>)>::new();
        for (labels, _) in used {
            let (key, name) = by.task(self.table.labels(labels));
            let (last_name, members) = tasks.entry(key).or_default();
            name.clone_into(last_name);
            members.push(labels);
        }
        tasks
    }

    /// Puts the frame of its task outside the stack of each row.
    fn hang_from_tasks(&mut self) -> Result<(), Overflow> {
        let old = mem::take(self.table.tree_mut());
        let mut new = StackTree::default();
        let roots = self.parts.tasks.iter().map(|&task| new.add(StackId::EMPTY, task));
        let mut copiers = Vec::from_iter(roots.map(StackCopier::new));
        let result = self.table.rewrite_rows(|row| {
            let copier = &mut copiers[self.parts.of_labels[&row.labels]];
            row.stack = copier.copy(old.stack(row.stack), |parent, frame| new.add(parent, frame));
        });
        *self.table.tree_mut() = new;
        result
    }
}
