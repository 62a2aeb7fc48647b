//! The part of a profile that one runtime ran, row by row.

use std::ops::Deref;

use callgrind_fmt::stack_table::{Row, StackTable};
use callgrind_fmt::{Event, Routine, RoutineId, Unit};
use stacks::Object;

use super::known::{self, Task};
use super::tally::Tally;
use crate::Place;
use crate::view::{Scope, View, sum};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Runtime {
    Jvm,
    V8,
    Go,
}

impl Runtime {
    pub(super) fn all_in(view: &View<'_>) -> impl Iterator<Item = Self> {
        let has_code = |&it: &Self| view.symbols.routines().any(|(_, code)| it.runs(view, code));
        [Self::Jvm, Self::V8, Self::Go].into_iter().filter(has_code)
    }

    fn runs(self, view: &View<'_>, routine: &Routine) -> bool {
        let object = view.symbols[routine.object].path.as_bytes();
        match self {
            Self::Jvm => object == Object::JVM.as_bytes(),
            Self::V8 => object == Object::V8.as_bytes(),
            Self::Go => view.symbols[routine.file].as_bytes().ends_with(b".go"),
        }
    }
}

/// The view, with what is known of one runtime's functions.
pub(super) struct Run<'a> {
    view: &'a View<'a>,
    pub(super) runtime: Runtime,
    /// By the index of the routine.
    tasks: Vec<Option<Task>>,
}

impl<'a> Deref for Run<'a> {
    type Target = View<'a>;

    fn deref(&self) -> &View<'a> {
        self.view
    }
}

impl<'a> Run<'a> {
    pub(super) fn new(view: &'a View<'a>, runtime: Runtime) -> Self {
        let routines = view.symbols.routines();
        let tasks = routines.map(|(id, _)| known::task_of(runtime, &view.name(id))).collect();
        Self { view, runtime, tasks }
    }

    /// Whether a function is in this runtime's language, and not native code around it.
    pub(super) fn runtime_runs(&self, routine: RoutineId) -> bool {
        self.runtime.runs(self, &self.symbols[routine])
    }

    pub(super) fn task(&self, routine: RoutineId) -> Option<Task> {
        self.tasks[routine.index()]
    }

    /// The event that findings are ranked by.
    pub(super) fn event(&self) -> &'a Event {
        &self.view.inputs.profile.events()[self.inputs.event]
    }

    /// Whether costs are the running of code, as time, samples or instructions.
    pub(super) fn measures_running(&self) -> bool {
        decisions::measures_running(self.event())
    }

    /// Whether costs are the JVM's CPU time, beside which its waits and pauses can be listed.
    pub(super) fn is_cpu_time(&self) -> bool {
        self.event().name == "cpu_time"
    }

    /// Whether costs are bytes or objects on the heap.
    pub(super) fn measures_memory(&self) -> bool {
        matches!(self.event().unit(), Unit::Bytes(_)) || self.event().name.ends_with("_objects")
    }

    /// The rows that have cost.
    pub(super) fn samples(&self) -> impl Iterator<Item = Sample<'_>> {
        self.samples_of(&self.event().name)
    }

    /// The rows that have a value for the event with this name, if the profile has such an event.
    pub(super) fn samples_of(&self, event: &str) -> impl Iterator<Item = Sample<'_>> + use<'_, 'a> {
        let profile = self.inputs.profile;
        let event = profile.events().index_of(event).ok();
        let tables = profile.parts().iter().filter_map(move |part| part.stacks().zip(event));
        tables.flat_map(move |(table, event)| {
            table.rows().filter_map(move |(row, values)| {
                let cost = values.get(event).filter(|&cost| cost > 0)?;
                Some(Sample { run: self, table, row, cost })
            })
        })
    }

    pub(super) fn total_of(&self, event: &str) -> i64 {
        cost_of(self.samples_of(event))
    }

    /// Where a scope stands, without the column, so that a line has one finding of a kind.
    pub(super) fn line(&self, scope: Scope) -> Place {
        Place { column: None, ..self.place(scope) }
    }

    /// The cost of these samples by the innermost line of the user's own.
    pub(super) fn by_line<'s>(&self, samples: impl Iterator<Item = Sample<'s>>) -> Tally<Place> {
        samples.filter_map(|sample| Some((self.line(sample.own()?), sample.cost))).collect()
    }
}

/// One row of the stack table, with its value in one event.
#[derive(Clone, Copy)]
pub(super) struct Sample<'a> {
    run: &'a Run<'a>,
    table: &'a StackTable,
    pub(super) row: Row,
    pub(super) cost: i64,
}

impl<'a> Sample<'a> {
    /// The innermost scope of each real frame, from the innermost frame outwards.
    pub(super) fn frames(self) -> impl Iterator<Item = Scope> + 'a {
        let frames = self.table.frames_of(self.row.stack);
        frames.map(|frame| Scope { routine: frame.routine, at: frame.at })
    }

    /// Every scope, inlined or not, from the innermost outwards.
    pub(super) fn scopes(self) -> impl Iterator<Item = Scope> + 'a {
        self.frames().flat_map(|frame| self.run.inline_chain(frame))
    }

    /// The innermost scope in the user's own code.
    pub(super) fn own(self) -> Option<Scope> {
        self.scopes().find(|&scope| self.is_own(scope))
    }

    /// The functions below [`Sample::own`], from the innermost outwards.
    pub(super) fn below(self) -> impl Iterator<Item = RoutineId> + 'a {
        self.scopes().take_while(move |&scope| !self.is_own(scope)).map(|scope| scope.routine)
    }

    fn is_own(self, scope: Scope) -> bool {
        self.run.is_own_line(scope) && self.run.runtime_runs(scope.routine)
    }

    /// Whether a function below the user's own line has `task`.
    pub(super) fn reaches(self, task: Task) -> bool {
        self.below().any(|routine| self.run.task(routine) == Some(task))
    }

    pub(super) fn label(self, key: &'a str) -> Option<&'a str> {
        self.table.labels(self.row.labels).values(key).next()
    }
}

pub(super) fn cost_of<'a>(samples: impl IntoIterator<Item = Sample<'a>>) -> i64 {
    sum(samples.into_iter().map(|sample| sample.cost))
}

/// The cost of `samples` by the value of a label. Those without it are left out.
pub(super) fn by_label<'a>(samples: &[Sample<'a>], key: &'a str) -> Tally<&'a str> {
    samples.iter().filter_map(|sample| Some((sample.label(key)?, sample.cost))).collect()
}
