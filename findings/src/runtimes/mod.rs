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

use rustc_hash::FxHashSet;

use self::run::{Run, Runtime, Sample};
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
/// Neither are the system calls of V8's runtime, which mostly write the very log that is being read.
fn drop_engine_internals(run: &Run<'_>, findings: &mut Vec<Finding>) {
    let symbols = run.symbols;
    let functions = symbols.routines().filter(|&(id, _)| run.runtime_runs(id));
    let files: FxHashSet<_> = functions.map(|(_, it)| symbols[it.file].as_bytes()).collect();
    let is_in_engine =
        |it: &Sample<'_>| it.below().any(|it| run.name(it).starts_with("v8::internal::"));
    let in_engine = run.by_line(run.samples().filter(is_in_engine));
    findings.retain(|finding| {
        let is_internal = match finding.kind {
            Kind::Lock => true,
            Kind::SystemCall => {
                let line = Place { column: None, ..finding.place.clone() };
                in_engine.get(&line) > finding.cost / 2
            }
            _ => !finding.instructions.is_empty(),
        };
        !(is_internal && files.contains(finding.place.file.as_bytes()))
    });
}
