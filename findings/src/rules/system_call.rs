//! Lines that call the kernel.

use stacks::Libraries;

use crate::library::{Language, Role, Work, work_by_line};
use crate::view::View;
use crate::{Finding, Kind};

const NO_ENDL: &str = "write '\\n' in place of std::endl, and flush once at the end";
const FLUSH_ONCE: &str = "flush once at the end";
const BUFFER_STDOUT: &str = "write to a BufWriter around stdout().lock()";
const BUFFER_RUST: &str = "if each call moves only a few bytes, use a BufReader or a BufWriter";
const BUFFER_C: &str = "if each call moves only a few bytes, use a buffer, as fread and fwrite do";

/// Calls that spend this share of their cost on moving bytes are large enough already.
const MIN_LARGE_SHARE: f64 = 0.3;

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    let mut objects = view.symbols.objects();
    let has_kernel = objects.any(|(_, object)| Libraries::is_kernel(&object.path.to_str()));
    let finding = |work: Work<'_>| {
        let mut finding = describe(&work);
        if !has_kernel {
            finding.reason += "; the kernel's part comes on top, and is not in this profile";
        }
        finding
    };
    work_by_line(view, Kind::SystemCall).map(finding).collect()
}

fn describe(work: &Work<'_>) -> Finding {
    let is_rust = work.language() == Language::Rust;
    let is_large = work.share(Role::KernelCopy) >= MIN_LARGE_SHARE;
    let unless_large = |remedy| (!is_large).then_some(remedy);
    match work.costliest(&[Role::Flush, Role::LineBuffer, Role::ReadWrite, Role::SystemCall]) {
        Some(Role::Flush) => {
            let function = work.function_with(Role::Flush).map(|it| work.view.name(it));
            let is_endl = function.is_some_and(|name| name.contains("endl"));
            let remedy = unless_large(if is_endl { NO_ENDL } else { FLUSH_ONCE });
            work.finding("this flushes a stream each time", "each flush is a system call", remedy)
        }
        Some(Role::LineBuffer) => {
            let cause = "standard output is flushed at the end of each line";
            work.finding(
                "this makes a system call for each line",
                cause,
                unless_large(BUFFER_STDOUT),
            )
        }
        Some(Role::ReadWrite) if work.share(Role::Buffered) == 0.0 && !is_large => {
            let remedy = if is_rust { BUFFER_RUST } else { BUFFER_C };
            work.finding("this reads or writes with a system call each time", "", Some(remedy))
        }
        Some(Role::ReadWrite) => work.finding("this reads or writes through the kernel", "", None),
        _ => work.finding("this makes system calls", "", None),
    }
}
