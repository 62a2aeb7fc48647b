//! The rules for Java, JavaScript and Go, one kind of finding a file.
//!
//! They read the rows of the stack table, since a runtime says much in labels and in events other
//! than the one that findings are ranked by.

mod deoptimization;
mod garbage_collection;
mod go;
mod java;
mod known;
mod run;
mod tally;
mod unoptimized;
mod v8;

use callgrind_fmt::RoutineId;
use rustc_hash::FxHashSet;

use self::run::{Run, Runtime};
use crate::library::work_by_line;
use crate::view::View;
use crate::{Finding, Kind, Place};

/// Adds the findings of the runtimes that ran. They take the place of what the rules for native
/// code have said of the same kind on the same line.
pub(crate) fn add(view: &View<'_>, findings: &mut Vec<Finding>) {
    for runtime in Runtime::all_in(view) {
        let run = Run::new(view, runtime);
        let mut found = match runtime {
            Runtime::Jvm => java::find(&run),
            Runtime::V8 => v8::find(&run),
            Runtime::Go => go::find(&run),
        };
        if runtime == Runtime::Go {
            go::adapt_machine_code(findings, &found);
        } else {
            drop_engine_internals(&run, findings);
            let deoptimized = deoptimization::find(&run);
            found.extend(unoptimized::find(&run, &deoptimized));
            found.extend(deoptimized);
        }
        found.extend(garbage_collection::find(&run));
        found.retain(|finding| finding.cost > 0);

        let key = |it: &Finding| (it.kind, it.place.file.clone(), it.place.line);
        let taken: FxHashSet<_> = found.iter().map(key).collect();
        findings.retain(|finding| !taken.contains(&key(finding)));
        findings.extend(found);
    }
}

/// A virtual machine's own locks and instructions are not the doing of the line that it runs.
/// Neither is the library code that its C++ calls, which in V8 mostly writes the very log that is
/// being read.
fn drop_engine_internals(run: &Run<'_>, findings: &mut Vec<Finding>) {
    let symbols = run.symbols;
    let functions = symbols.routines().filter(|&(id, _)| run.runtime_runs(id));
    let files: FxHashSet<_> = functions.map(|(_, it)| symbols[it.file].as_bytes()).collect();
    let is_engine = |&routine: &RoutineId| {
        run.name(routine).starts_with("v8::internal::")
            || symbols[symbols[routine].object].path.as_bytes().ends_with(b"libjvm.so")
    };
    let kinds: FxHashSet<Kind> = findings.iter().map(|finding| finding.kind).collect();
    let work_of_engine: FxHashSet<_> = kinds
        .into_iter()
        .flat_map(|kind| work_by_line(run, kind))
        .filter(|work| work.share_where(|path| path.iter().any(is_engine)) > 0.5)
        .map(|work| (work.kind, work.line.place.file.as_str(), work.line.place.line))
        .collect();
    findings.retain(|finding| {
        let Place { file, line, .. } = &finding.place;
        let is_internal = finding.kind == Kind::Lock
            || !finding.instructions.is_empty()
            || work_of_engine.contains(&(finding.kind, file.as_str(), *line));
        !(is_internal && files.contains(file.as_bytes()))
    });
}
