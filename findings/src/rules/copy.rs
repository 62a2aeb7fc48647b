//! Lines that copy containers or blocks of memory.

use super::argument::taken_by_value;
use crate::library::{
    Language, Role, Work, is_constructor, plain_name, type_of, with_article, work_by_line,
};
use crate::view::View;
use crate::{Finding, Kind};

const REFERENCE: &str =
    "bind a const reference to it, or std::move it if the original is no longer needed";
const BORROW: &str = "borrow it, or move it if the original is no longer needed";
const MOVE: &str = "std::move it if the original is no longer needed";
const TAKE: &str = "if it takes all the elements, use std::mem::take, which copies none";
const SHRINK: &str = "make its type smaller, as by boxing its large and rare parts";
const STRING_VIEW: &str = "take the part as a std::string_view";
const APPEND: &str = "append to one string with +=";
const KEEP_END: &str = "keep a pointer to the end of the string, and copy there";
const DEQUE_CPP: &str =
    "use a std::deque to work at the front, or erase many at once with remove_if";
const DEQUE_RUST: &str = "use a VecDeque to work at the front, or remove many at once with retain";

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    work_by_line(view, Kind::Copy).map(|work| describe(&work)).collect()
}

fn describe(work: &Work<'_>) -> Finding {
    let is_rust = work.language() == Language::Rust;
    let uses = [
        Role::Concatenate,
        Role::Substring,
        Role::Split,
        Role::CopyValue,
        Role::CopyContainer,
        Role::Shift,
        Role::Strcat,
        Role::MoveMemory,
        Role::ClearMemory,
    ];
    match work.costliest(&uses) {
        Some(Role::Concatenate) => {
            work.finding("this makes a new string for each +", "", Some(APPEND))
        }
        Some(Role::Substring) => {
            work.finding("this copies a part of a string", "", Some(STRING_VIEW))
        }
        Some(Role::Split) => {
            work.finding("this copies the end of a container to a new one", "", Some(TAKE))
        }
        Some(Role::CopyValue) => copy_of_value(work),
        Some(Role::CopyContainer) => {
            work.finding("this makes an owned copy of borrowed data", "", is_rust.then_some(BORROW))
        }
        Some(Role::Shift) => {
            let cause = "inserting or removing one element moves all those after it";
            let remedy = if is_rust { DEQUE_RUST } else { DEQUE_CPP };
            work.finding("this shifts the elements of an array", cause, Some(remedy))
        }
        Some(Role::Strcat) => {
            let cause = "each call reads the whole string to find its end";
            work.finding("this appends to a C string", cause, Some(KEEP_END))
        }
        Some(Role::ClearMemory) => work.finding("this fills a block of memory", "", None),
        _ if is_rust && work.share(Role::MoveValue) > 0.5 => {
            work.finding("this moves a large value", "it is too large to move inline", Some(SHRINK))
        }
        _ => work.finding(format!("{} copies a block of memory", copier(work)), "", None),
    }
}

/// The library function that the line calls, unless that is `memcpy` itself.
fn copier(work: &Work<'_>) -> String {
    let view = work.view;
    let called = work.descents[0].path.first().map(|&function| plain_name(&view.name(function)));
    match called {
        Some(name) if name.contains("::") => view.brief_name(work.descents[0].path[0]),
        Some(name) if !name.starts_with("mem") && !name.starts_with('[') => name,
        _ => "this".to_owned(),
    }
}

fn copy_of_value(work: &Work<'_>) -> Finding {
    let function = work.function_with(Role::CopyValue);
    let class = function.and_then(|function| type_of(&work.view.name(function)));
    let class = class.unwrap_or_else(|| "value".to_owned());
    let a_class = with_article(&class);
    if work.language() == Language::Rust {
        return work.finding(format!("this clones {a_class}"), "", Some(BORROW));
    }
    let is_assignment = function.is_some_and(|it| work.view.name(it).contains("operator="));
    match taken_by_value(work, &class) {
        Some(callee) => {
            let cause = format!("{callee} takes it by value");
            let remedy = format!("let {callee} take the {class} by const reference");
            work.finding(format!("this copies {a_class} as an argument"), &cause, Some(&remedy))
        }
        // What is assigned, or is a member, has to be a value of its own.
        None if is_assignment || is_constructor(&work.line.place.function) => {
            work.finding(format!("this stores a copy of {a_class}"), "", Some(MOVE))
        }
        None => work.finding(format!("this copies {a_class}"), "", Some(REFERENCE)),
    }
}
