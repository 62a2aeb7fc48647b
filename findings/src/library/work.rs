//! Sorts the library code below each line into kinds of work.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use callgrind_fmt::RoutineId;

use super::{Role, plain_name};
use crate::view::{Descent, HotLine, View, sum};
use crate::{Evidence, Finding, Kind};

/// The most functions that a reason names as the place of the cost.
const MAX_NAMED: usize = 3;
/// A function with less than this share of a finding's cost is not named.
const MIN_NAMED_SHARE: f64 = 0.1;

/// The language that a remedy must be in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    C,
    Cpp,
    Rust,
    Other,
}

impl Language {
    pub(crate) fn of(file: &str, function: &str) -> Self {
        match file.rsplit_once('.').map_or("", |(_, extension)| extension) {
            "rs" => Self::Rust,
            "c" => Self::C,
            // Only the name of a C++ function has parameters.
            "h" | "inc" | "inl" if !function.contains('(') => Self::C,
            "h" | "inc" | "inl" | "cc" | "cpp" | "cxx" | "C" | "c++" => Self::Cpp,
            "hh" | "hpp" | "hxx" | "ipp" | "tcc" | "tpp" => Self::Cpp,
            _ => Self::Other,
        }
    }
}

/// All the cost of one kind below one line.
pub(crate) struct Work<'a> {
    pub(crate) view: &'a View<'a>,
    pub(crate) line: &'a HotLine,
    pub(crate) kind: Kind,
    pub(crate) cost: i64,
    /// The costliest comes first.
    pub(crate) descents: Vec<&'a Descent>,
}

/// The work of one kind, for each line that has some.
pub(crate) fn work_by_line<'a>(view: &'a View<'a>, kind: Kind) -> impl Iterator<Item = Work<'a>> {
    view.lines.iter().filter_map(move |line| {
        let descents: Vec<_> = line.below.iter().filter(|it| it.kind == Some(kind)).collect();
        let cost = sum(descents.iter().map(|descent| descent.cost));
        (cost > 0).then_some(Work { view, line, kind, cost, descents })
    })
}

/// The kind of work that a path into library code is, if it is well known.
///
/// The outermost well-known function says best what the line meant to do: the `malloc` below a
/// `clone` is a part of the copy. Only what has a cause and a remedy of its own overrules that.
pub(crate) fn kind_of(view: &View<'_>, path: &[RoutineId]) -> Option<Kind> {
    let roles = || path.iter().flat_map(|&routine| view.roles(routine)).copied();
    if roles().any(|role| role == Role::Throw) {
        return Some(Kind::Exception);
    }
    let mut kind = None;
    for role in roles() {
        if role == Role::Dispose {
            kind = None;
        } else if role.kind().is_some() {
            kind = role.kind();
            if !role.yields_to_callees() {
                break;
            }
        }
    }
    let reaches = |wanted| roles().any(|role| role.kind() == Some(wanted));
    match kind {
        // The kernel's copy for a system call faults too, and is a part of that call.
        Some(Kind::SystemCall) => kind,
        _ if reaches(Kind::PageFault) => Some(Kind::PageFault),
        Some(Kind::Formatting) if roles().any(is_output) => Some(Kind::SystemCall),
        _ => kind,
    }
}

/// Charges what a line frees to the copy or the formatting for which that line allocated it.
pub(crate) fn join_frees(view: &View<'_>, line: &mut [Descent]) {
    let has =
        |descent: &Descent, role| descent.path.iter().any(|&it| view.roles(it).contains(&role));
    let allocating = line.iter().filter(|descent| has(descent, Role::Allocate));
    let Some(kind @ (Kind::Copy | Kind::Formatting)) =
        allocating.max_by_key(|descent| descent.cost).and_then(|descent| descent.kind)
    else {
        return;
    };
    for descent in line.iter_mut().filter(|it| it.kind == Some(Kind::Allocation)) {
        if has(descent, Role::Free) && !has(descent, Role::Grow) {
            descent.kind = Some(kind);
        }
    }
}

fn is_output(role: Role) -> bool {
    matches!(role, Role::ReadWrite | Role::Flush | Role::LineBuffer)
}

impl Work<'_> {
    pub(crate) fn language(&self) -> Language {
        Language::of(&self.line.place.file, &self.line.place.function)
    }

    /// The share of the cost that is in or below a function with `role`.
    pub(crate) fn share(&self, role: Role) -> f64 {
        self.share_where(|path| path.iter().any(|&it| self.view.roles(it).contains(&role)))
    }

    /// The share of the cost whose path `accepts` accepts.
    pub(crate) fn share_where(&self, accepts: impl Fn(&[RoutineId]) -> bool) -> f64 {
        let accepted = self.descents.iter().filter(|descent| accepts(&descent.path));
        sum(accepted.map(|descent| descent.cost)) as f64 / self.cost as f64
    }

    /// Whether the line itself asks for room, so that it must not be told to.
    pub(crate) fn reserves(&self) -> bool {
        let called = self.descents[0].path.first();
        called.is_some_and(|&function| self.view.roles(function).contains(&Role::Reserve))
    }

    /// Of these roles, the one that has the most cost, if any has some. The first wins a tie.
    pub(crate) fn costliest(&self, roles: &[Role]) -> Option<Role> {
        let shares = roles.iter().rev().map(|&role| (role, self.share(role)));
        let costliest = shares.filter(|&(_, share)| share > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
        costliest.map(|(role, _)| role)
    }

    /// The outermost function with `role` on the costliest path that has one.
    pub(crate) fn function_with(&self, role: Role) -> Option<RoutineId> {
        let mut functions = self.descents.iter().flat_map(|descent| &descent.path).copied();
        functions.find(|&it| self.view.roles(it).contains(&role))
    }

    /// A finding about this work. Its reason is `cause`, and the functions that have the cost.
    pub(crate) fn finding(
        &self,
        summary: impl Into<String>,
        cause: &str,
        remedy: Option<&str>,
    ) -> Finding {
        let reason = match (cause, self.breakdown()) {
            (cause, None) => cause.to_owned(),
            ("", Some(functions)) => format!("the cost is in {functions}"),
            (cause, Some(functions)) => format!("{cause}; the cost is in {functions}"),
        };
        let place = self.view.place(self.descents[0].from);
        let mut finding =
            Finding::new(self.kind, place, self.cost, Evidence::Stacks, summary, reason);
        finding.cost_is_estimate = self.descents.iter().any(|descent| descent.is_estimate);
        // The remedies are in the terms of the languages whose libraries are known.
        finding.remedy = remedy.filter(|_| self.language() != Language::Other).map(str::to_owned);
        finding
    }

    /// Lists the well-known functions that have the cost, as `malloc (61%), memcpy (30%)`.
    fn breakdown(&self) -> Option<String> {
        let mut costs: BTreeMap<String, i64> = BTreeMap::new();
        for descent in &self.descents {
            let cost = costs.entry(self.name_for(&descent.path)?).or_default();
            *cost = cost.saturating_add(descent.cost);
        }
        let mut costs: Vec<_> = costs.into_iter().collect();
        costs.sort_by_key(|&(_, cost)| Reverse(cost));
        if costs.first()?.1 as f64 > self.cost as f64 * (1.0 - MIN_NAMED_SHARE) {
            return Some(costs.swap_remove(0).0);
        }
        let shares = costs.into_iter().map(|(name, cost)| (name, cost as f64 / self.cost as f64));
        let named = shares.take(MAX_NAMED).filter(|&(_, share)| share >= MIN_NAMED_SHARE);
        let named = named.map(|(name, share)| format!("{name} ({:.0}%)", share * 100.0));
        named.reduce(|list, next| format!("{list}, {next}"))
    }

    /// The function by which people know a path: the allocator's or `memcpy` if it gets that far,
    /// and else the outermost one that is well known.
    fn name_for(&self, path: &[RoutineId]) -> Option<String> {
        let view = self.view;
        let first = |accepts: &dyn Fn(Role) -> bool| {
            path.iter().copied().find(|&it| view.roles(it).iter().any(|&role| accepts(role)))
        };
        let is_in_c = |&it: &RoutineId| !plain_name(&view.name(it)).contains("::");
        let is_primitive = |role: &Role| role.is_allocator() || role.needs_call();
        let mut primitives =
            path.iter().copied().filter(|&it| view.roles(it).iter().any(is_primitive));
        let function = primitives
            .find(|it| is_in_c(it) && self.kind != Kind::Exception)
            .or_else(|| first(&|role| role.kind() == Some(self.kind)))
            .or_else(|| first(&|role| role.kind().is_some()))?;
        let plain = plain_name(&view.name(function));
        Some(match plain.split_once('_') {
            // glibc has a version of these for each processor, as in `memcpy_avx_unaligned`.
            Some((family, _)) if view.roles(function).iter().any(|it| it.needs_call()) => {
                family.to_owned()
            }
            _ if plain.contains("::") => view.brief_name(function).replace("__1::", "std::"),
            _ => plain,
        })
    }
}
