//! The one view of a profile that all rules read.
//!
//! It shows the same cost in two ways. [`View::lines`] charges it to the lines of the user's own
//! code, with the library code below each. [`View::functions`] leaves it on the instructions.

mod code;
mod estimate;
mod lines;

use std::borrow::Cow;
use std::iter;
use std::rc::Rc;

use callgrind_fmt::{CallCounts, CallSite, Event, RoutineId, Symbols};
use decisions::Explanation;
use stacks::{Libraries, brief_name};

pub use self::code::{Address, Callee, Executed, HotFunction};
pub use self::lines::{Descent, HotLine};
use crate::library::{Library, Role};
use crate::{Inputs, Place};

/// A cost below this share of the total is not worth a person's time.
const MIN_SHARE: f64 = 0.005;
/// A cost of fewer samples than this may be chance.
const MIN_SAMPLES: f64 = 5.0;

/// The most columns that a function's name takes in a sentence.
pub const NAME_WIDTH: usize = 40;

/// One function of a stack or of an inline chain, and where in it execution stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    /// The real function, or the inlined copy.
    pub routine: RoutineId,
    /// The call of the next scope or, in the innermost one, the place of the instruction.
    pub at: CallSite,
}

/// A profile, arranged for the rules.
pub struct View<'a> {
    /// What the view was made from.
    pub inputs: Inputs<'a>,
    /// The calls of the profile, with whatever the logs say about them.
    pub explanation: &'a Explanation<'a>,
    /// The profile's names.
    pub symbols: &'a Symbols,
    /// The cost of the whole profile.
    pub total: i64,
    /// Each line of the user's own that has cost, the costliest first.
    pub lines: Vec<HotLine>,
    /// Each real function that has cost, in any object, the costliest first.
    pub functions: Vec<HotFunction>,
    /// The least cost that stands out from the noise.
    threshold: f64,
    /// Whether each routine is the user's own, by its index.
    own_routines: Vec<bool>,
    /// Whether each source file is a library's, by its index.
    library_files: Vec<bool>,
    library: Library<'a>,
}

impl<'a> View<'a> {
    pub(crate) fn new(inputs: Inputs<'a>, explanation: &'a Explanation<'a>) -> Self {
        let Inputs { profile, event, libraries, .. } = inputs;
        let symbols = profile.symbols();
        let total = profile.totals().get(event).unwrap_or(0);
        let samples = profile.events().iter().position(Event::counts_samples);
        let samples = samples.and_then(|samples| profile.totals().get(samples));
        let least_share = samples.map_or(0.0, |samples| MIN_SAMPLES / samples.max(1) as f64);
        let library_files = Vec::from_iter(symbols.files().map(|(file, path)| {
            path.is_unknown()
                || libraries.is_library(&path.to_str())
                || explanation.is_foreign_class(file)
        }));
        let routines = symbols.routines().map(|(_, routine)| {
            !library_files[routine.file.index()]
                && !Libraries::is_system_object(&symbols[routine.object].path.to_str())
        });
        let mut view = Self {
            inputs,
            explanation,
            symbols,
            total,
            lines: Vec::new(),
            functions: Vec::new(),
            threshold: total as f64 * least_share.max(MIN_SHARE),
            own_routines: routines.collect(),
            library_files,
            library: Library::new(symbols),
        };
        view.functions = code::functions(&view);
        view.lines = lines::lines(&view);
        view
    }

    /// Whether a cost stands out from the noise. Cheaper findings count only in the totals by kind.
    pub fn is_hot(&self, cost: i64) -> bool {
        cost > 0 && cost as f64 >= self.threshold
    }

    /// Whether costs were sampled, so that they skid and calls are not counted.
    pub fn is_sampled(&self) -> bool {
        self.inputs.profile.call_counts() != CallCounts::Calls
    }

    /// The whole name of a function.
    pub fn name(&self, routine: RoutineId) -> Cow<'a, str> {
        self.symbols[routine].name.to_str()
    }

    /// The name of a function for a sentence, as in `lexer::get`.
    pub fn brief_name(&self, routine: RoutineId) -> String {
        brief_name(&self.name(routine), NAME_WIDTH)
    }

    /// What a function does, if it is well known.
    pub(crate) fn roles(&self, routine: RoutineId) -> &[Role] {
        self.library.roles(routine)
    }

    /// The same for an inlined function that the profile may lack.
    pub(crate) fn roles_of_inlined(&self, function: &stacks::Function) -> Rc<[Role]> {
        let file = function.file.as_deref().unwrap_or_default();
        self.library.roles_by_name(&function.name.as_str().into(), &file.into(), false)
    }

    /// The same for the function that a place is written in.
    pub(crate) fn roles_at(&self, place: &Place) -> Rc<[Role]> {
        let (name, file) = (place.function.as_str(), place.file.as_str());
        self.library.roles_by_name(&name.into(), &file.into(), false)
    }

    /// Whether the costs are counts of page faults.
    pub(crate) fn counts_page_faults(&self) -> bool {
        let event = &self.inputs.profile.events()[self.inputs.event].name;
        ["page_faults", "minor_faults", "major_faults", "faults"].contains(&event.as_str())
    }

    /// Whether the user wrote a function.
    pub fn is_own(&self, routine: RoutineId) -> bool {
        self.own_routines[routine.index()]
    }

    /// Whether a scope stands on a line that the user wrote.
    pub fn is_own_line(&self, scope: Scope) -> bool {
        let is_lineless = scope.at.line == 0 && self.symbols[scope.at.file].is_unknown();
        self.is_own(scope.routine) && (is_lineless || !self.library_files[scope.at.file.index()])
    }

    /// Whether a scope is in a function that the compiler wrote for one of the user's types. Such
    /// code stands on the line that declares the function.
    pub(crate) fn is_generated(&self, scope: Scope) -> bool {
        let can_be = |role: &Role| matches!(role, Role::Destructor | Role::Derivable);
        self.symbols[scope.routine].line == Some(scope.at.line)
            && self.roles(scope.routine).iter().any(can_be)
    }

    /// A scope and those that it was inlined into, ending with the real function.
    pub fn inline_chain(&self, innermost: Scope) -> impl Iterator<Item = Scope> + use<'a> {
        let symbols = self.symbols;
        iter::successors(Some(innermost), move |scope| {
            let inlined = symbols[scope.routine].inlined?;
            Some(Scope { routine: inlined.parent, at: inlined.site })
        })
    }

    /// Spells out where a scope stands.
    pub fn place(&self, scope: Scope) -> Place {
        let known = |number: u32| Some(number).filter(|&number| number != 0);
        let file =
            if scope.at.line == 0 { self.symbols[scope.routine].file } else { scope.at.file };
        Place {
            function: self.name(scope.routine).into_owned(),
            file: self.symbols[file].to_str().into_owned(),
            line: known(scope.at.line),
            column: known(scope.at.column),
        }
    }

    /// The innermost place of the user's own that an instruction belongs to. For an instruction of
    /// a library's function, that is the line which ran most of the function.
    pub fn own_place(&self, instruction: Scope) -> Option<Place> {
        if let Some(own) = self.inline_chain(instruction).find(|&it| self.is_own_line(it)) {
            return Some(self.place(own));
        }
        let (line, _) = self.lines_that_run(self.symbols.host(instruction.routine)).next()?;
        Some(line.place.clone())
    }

    /// The lines that have a library's real `function` below them, each with the cost in the
    /// function's instructions, the costliest first.
    pub fn lines_that_run(&self, function: RoutineId) -> impl Iterator<Item = (&HotLine, i64)> {
        let ends_in_it = |descent: &&Descent| {
            descent.path.last().is_some_and(|&leaf| self.symbols.host(leaf) == function)
        };
        let cost = |line: &HotLine| sum(line.below.iter().filter(ends_in_it).map(|it| it.cost));
        let mut lines: Vec<_> = self.lines.iter().map(|line| (line, cost(line))).collect();
        lines.retain(|&(_, cost)| cost > 0);
        lines.sort_by_key(|&(_, cost)| std::cmp::Reverse(cost));
        lines.into_iter()
    }
}

/// Adds up costs. A file's costs can be anything, so the sum stops at the limit.
pub fn sum(costs: impl IntoIterator<Item = i64>) -> i64 {
    costs.into_iter().fold(0, i64::saturating_add)
}
