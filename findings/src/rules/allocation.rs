//! Lines whose cost is in the allocator.

use callgrind_fmt::RoutineId;

use crate::library::{
    Language, Role, Work, dropped_type, plain_name, type_of, with_article, work_by_line,
};
use crate::view::{HotLine, View, sum};
use crate::{Finding, Kind};

const RESERVE_CPP: &str = "call reserve() with the final size before you fill it or, if it is \
                           made anew each time, keep one and clear() it";
const RESERVE_RUST: &str = "make it with_capacity() for the final size or, if it is made anew \
                            each time, keep one and clear() it";
const REUSE: &str = "if nothing keeps it, make it once outside the loop, and reuse it";
const ITERATE: &str = "use the iterator as it is, or extend() one buffer that you keep and clear()";
const DOUBLE: &str =
    "allocate the final size at once or, if it grows by a fixed step, double its capacity";
const CONTIGUOUS: &str = "where the order of insertion will do, keep the elements in a vector";
const ON_STACK: &str = "if it is short-lived, keep it on the stack, or allocate once and reuse it";
const TEMPLATE: &str = "take the callable as a template parameter in place of a std::function";

/// A container with less than this share of a line's allocations is not what the line is about.
const MIN_NAMED_SHARE: f64 = 0.3;
/// A line with this share of frees is about those, although a destructor may allocate a little too.
const MIN_FREEING_SHARE: f64 = 0.8;
/// A line whose allocations cost less than this share of the frees cannot be where they come from.
const MIN_ALLOCATING_SHARE: f64 = 0.25;

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    work_by_line(view, Kind::Allocation).map(|work| describe(&work)).collect()
}

fn describe(work: &Work<'_>) -> Finding {
    let is_rust = work.language() == Language::Rust;
    let is_freeing = |path: &[_]| {
        let roles = || path.iter().flat_map(|&it| work.view.roles(it));
        roles().any(|role| *role == Role::Free) && !roles().any(|role| *role == Role::Grow)
    };
    // A free can set off the merging of blocks too, and then the line is still about its frees.
    let (freeing, merges) = (work.share_where(is_freeing), work.share(Role::Consolidate) > 0.5);
    if freeing == 1.0 || (freeing >= MIN_FREEING_SHARE && !merges) {
        return work.finding(format!("this frees {}", freed(work)), &where_allocated(work), None);
    }
    if merges {
        let cause = "that is the cost of many small allocations elsewhere, and it falls on \
                     whichever line next asks for a large block";
        return work.finding("malloc merges small blocks that were freed before", cause, None);
    }
    if work.reserves() {
        return work.finding("this reserves memory each time", "", Some(REUSE));
    }
    let uses = [
        Role::Collect,
        Role::Grow,
        Role::Closure,
        Role::Node,
        Role::NewContainer,
        Role::Boxed,
        Role::Reallocate,
    ];
    match work.costliest(&uses).filter(|&role| work.share(role) >= MIN_NAMED_SHARE) {
        Some(Role::Collect) if is_rust => {
            work.finding("this collects into a new container", "", Some(ITERATE))
        }
        Some(Role::Grow | Role::Reallocate) if work.share(Role::Append) > 0.0 => {
            let summary = format!("{} grows here", container(work, Role::Append));
            let cause = "each time that it is full, it moves to a larger block";
            work.finding(summary, cause, Some(if is_rust { RESERVE_RUST } else { RESERVE_CPP }))
        }
        Some(Role::Grow) if work.share(Role::NewContainer) == 0.0 => {
            work.finding("a container grows here", "", None)
        }
        Some(Role::Closure) => {
            let cause = "what it captures is too large to be held in place";
            work.finding("a std::function allocates here", cause, Some(TEMPLATE))
        }
        Some(Role::Node) => {
            let summary =
                format!("{} allocates a node for each element", container(work, Role::Node));
            let is_list = summary.to_lowercase().contains("list");
            work.finding(summary, "", is_list.then_some(CONTIGUOUS))
        }
        Some(Role::NewContainer | Role::Grow) => {
            let summary =
                format!("this allocates {} each time", container(work, Role::NewContainer));
            work.finding(summary, "", Some(REUSE))
        }
        Some(Role::Reallocate) => work.finding("this resizes a block each time", "", Some(DOUBLE)),
        _ => work.finding("this allocates memory each time", "", Some(ON_STACK)),
    }
}

/// The container whose method has `role`, as in "a vector".
fn container(work: &Work<'_>, role: Role) -> String {
    let name = work.function_with(role).map(|function| work.view.name(function));
    let is_macro = name.as_ref().is_some_and(|name| plain_name(name).ends_with("::from_elem"));
    let class = name.and_then(|name| type_of(&name));
    with_article(if is_macro { "Vec" } else { class.as_deref().unwrap_or("container") })
}

/// What the line destroys, as in "a vector".
fn freed(work: &Work<'_>) -> String {
    let view = work.view;
    let class_of = |&function: &RoutineId| match view.roles(function) {
        roles if roles.contains(&Role::Destructor) => type_of(&view.name(function)),
        roles if roles.contains(&Role::DropGlue) => dropped_type(&view.name(function)),
        _ => None,
    };
    let outermost = |path: &[RoutineId]| path.iter().find_map(class_of);
    let class = outermost(&work.descents[0].path);
    let is_most = work.share_where(|path| outermost(path) == class) > 0.5;
    class.filter(|_| is_most).map_or("memory".to_owned(), |class| with_article(&class))
}

/// Only allocating less makes freeing cheaper, so this points to where the function allocates.
fn where_allocated(work: &Work<'_>) -> String {
    let view = work.view;
    let allocates = |&routine: &_| view.roles(routine).contains(&Role::Allocate);
    let cost_of_allocating = |line: &HotLine| {
        sum(line.below.iter().filter(|it| it.path.iter().any(allocates)).map(|it| it.cost))
    };
    let neighbours = view.lines.iter().filter(|it| it.place.function == work.line.place.function);
    let allocating = neighbours
        .max_by_key(|line| cost_of_allocating(line))
        .filter(|line| cost_of_allocating(line) as f64 >= work.cost as f64 * MIN_ALLOCATING_SHARE);
    match allocating.and_then(|line| line.place.line) {
        Some(line) => {
            format!("the function allocates most on line {line}, which may be other memory")
        }
        None => "it was allocated elsewhere, and only allocating less there frees less".to_owned(),
    }
}
