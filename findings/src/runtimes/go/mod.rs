//! Go, whose runtime shows in the stacks below a line.

mod allocation;
mod machine_code;

use callgrind_fmt::RoutineId;

pub(super) use self::machine_code::adapt_machine_code;
use super::known::Task;
use super::run::{Run, Sample, cost_of};
use super::tally::{Tally, group};
use crate::library::Role;
use crate::{Evidence, Finding, Kind, Place};

const CAPACITY: &str = "make the slice with its final capacity: make([]T, 0, n)";
const GROW_BUILDER: &str = "call Grow with the final length before the first write";
const ONE_TYPE: &str = "keep the text in one type, and use the package strings or bytes to match";
const BUILDER: &str = "if the string grows in a loop, gather it in a strings.Builder";
const MAP_SIZE: &str = "make the map with its final size: make(map[K]V, n)";
const BY_INDEX: &str = "if the keys are small integers, index a slice with them";
const STRCONV: &str =
    "for plain numbers, use the Append functions of strconv on a buffer that you keep";
const BUFIO: &str = "write through a bufio.Writer, and Flush it at the end";
const BATCH: &str = "let each goroutine gather its results by itself, and lock once to add them";

/// A part of some work with this share of its cost gives the finding its name.
const NAMING_SHARE: f64 = 0.25;

/// The cost of one kind below one line.
struct Work<'a> {
    run: &'a Run<'a>,
    kind: Kind,
    place: Place,
    samples: Vec<Sample<'a>>,
    /// The costliest of the outermost well-known functions. Heap profiles leave those out.
    entry: Option<RoutineId>,
    /// The library function that the line calls, if that is not `entry` itself.
    library: Option<RoutineId>,
}

pub(super) fn find(run: &Run<'_>) -> Vec<Finding> {
    let sorted =
        run.samples().filter_map(|it| Some(((kind_of(run, it)?, run.line(it.own()?)), it)));
    let work = group(sorted).into_iter().map(|((kind, place), samples)| {
        let ways = samples.iter().map(|&it| ((entry_of(run, it), it.below().last()), it.cost));
        let (entry, called) = Tally::from_iter(ways).top().copied().unwrap_or_default();
        Work { run, kind, place, samples, entry, library: called.filter(|&it| Some(it) != entry) }
    });
    work.map(|work| describe(&work)).collect()
}

/// The outermost well-known function says best what the line meant to do.
fn entry_of(run: &Run<'_>, sample: Sample<'_>) -> Option<RoutineId> {
    sample.below().filter(|&it| run.task(it).is_some_and(|task| task != Task::Buffer)).last()
}

fn kind_of(run: &Run<'_>, sample: Sample<'_>) -> Option<Kind> {
    if run.measures_memory() {
        return Some(Kind::Allocation);
    }
    // A page fault has a finding of its own, whatever touched the page.
    if sample.below().any(|it| run.roles(it).contains(&Role::PageFault)) {
        return None;
    }
    Some(match run.task(entry_of(run, sample)?)? {
        Task::Lock | Task::Contend => Kind::Lock,
        _ if !run.measures_running() => return None,
        _ if sample.reaches(Task::Write) => Kind::SystemCall,
        Task::Allocate | Task::MakeSlice | Task::Boxed => Kind::Allocation,
        Task::Grow | Task::Convert | Task::Concatenate | Task::Copy => Kind::Copy,
        Task::LookUp | Task::Rehash => Kind::Hashing,
        Task::Format => Kind::Formatting,
        _ => return None,
    })
}

fn describe(work: &Work<'_>) -> Finding {
    match work.kind {
        Kind::Allocation => allocation::describe(work),
        Kind::Copy => copy(work),
        Kind::Hashing => hashing(work),
        Kind::Formatting => {
            let is_sprintf =
                work.entry.is_some_and(|it| work.run.name(it).starts_with("fmt.Sprint"));
            let cause = "fmt reads its format and the types of its arguments anew each time";
            work.finding("formats text", cause, is_sprintf.then_some(STRCONV))
        }
        Kind::SystemCall if work.is_much(Task::Buffer) => {
            work.finding("writes to a file", "", None)
        }
        Kind::SystemCall => {
            work.finding("makes a system call for each write", "", None).with_remedy(BUFIO)
        }
        _ if !work.run.measures_running() || work.is_much(Task::Contend) => {
            let cause = "a goroutine that finds it taken must spin or sleep, and be woken";
            work.finding("contends for a lock", cause, Some(BATCH))
        }
        _ => work.finding("takes or releases a lock each time", "", Some(BATCH)),
    }
}

fn copy(work: &Work<'_>) -> Finding {
    match work.task() {
        Some(Task::Grow) => {
            let cause = "each time that it is full, it moves to a larger block";
            let finding = work.finding("grows a slice", cause, Some(CAPACITY));
            let called = work.library.map(|it| work.run.name(it)).unwrap_or_default();
            match called.starts_with("strings.(*Builder).Write") {
                true => finding.with_remedy(GROW_BUILDER),
                false => finding,
            }
        }
        Some(Task::Convert) => {
            let cause = "a string cannot share memory with a slice";
            work.finding("copies between a string and a slice", cause, Some(ONE_TYPE))
        }
        Some(Task::Concatenate) => {
            work.finding("joins strings", "each + copies all of its operands", Some(BUILDER))
        }
        _ => work.finding("copies memory", "", None),
    }
}

fn hashing(work: &Work<'_>) -> Finding {
    if work.is_much(Task::Rehash) {
        let cause = "each time that it is full, every key is hashed again";
        return work.finding("grows a map", cause, Some(MAP_SIZE));
    }
    // The runtime has versions of each operation for keys of 32 and of 64 bits.
    let name = work.entry.map(|it| work.run.name(it)).unwrap_or_default();
    let has_word_keys = name.ends_with("_fast32") || name.ends_with("_fast64");
    work.finding("looks up a key in a map", "", has_word_keys.then_some(BY_INDEX))
}

impl Work<'_> {
    fn task(&self) -> Option<Task> {
        self.run.task(self.entry?)
    }

    fn cost(&self) -> i64 {
        cost_of(self.samples.iter().copied())
    }

    fn is_much(&self, task: Task) -> bool {
        let part = cost_of(self.samples.iter().copied().filter(|sample| sample.reaches(task)));
        part as f64 >= self.cost() as f64 * NAMING_SHARE
    }

    /// A finding that the line, or the library that it calls, does `action`. The remedy is an edit
    /// to the code that does so, and is left out if that is a library's.
    fn finding(&self, action: &str, cause: &str, remedy: Option<&str>) -> Finding {
        let run = self.run;
        let subject = self.library.map_or("this".to_owned(), |it| run.brief_name(it));
        let entries = self.samples.iter().filter_map(|&it| Some((entry_of(run, it)?, it.cost)));
        let entries: Tally<_> = entries.map(|(entry, cost)| (run.name(entry), cost)).collect();
        let functions = format!("the cost is in {}", entries.list(|name| name.to_string()));
        let reason = match (cause, entries.len()) {
            ("", 0) => "the profile has these allocations on this line".to_owned(),
            (cause, 0) => cause.to_owned(),
            ("", _) => functions,
            (cause, _) => format!("{cause}; {functions}"),
        };
        let (place, summary) = (self.place.clone(), format!("{subject} {action}"));
        let mut finding =
            Finding::new(self.kind, place, self.cost(), Evidence::Stacks, summary, reason);
        finding.remedy = remedy.filter(|_| self.library.is_none()).map(str::to_owned);
        finding
    }
}
