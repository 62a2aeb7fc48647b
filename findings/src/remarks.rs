//! Adds the compiler's reasons to the findings about loops.
//!
//! Remarks are joined through the lines that a loop's instructions were compiled from, since a
//! remark often names no function, and in Rust it sits in the library's iterator.

use callgrind_fmt::{ObjectId, RoutineId};
use decisions::{Obstacle, Pass, Remark};
use rustc_hash::{FxHashMap, FxHashSet};
use symbols::{ElfAddress, Symbolizer};

use crate::view::{HotLine, View, sum};
use crate::{Evidence, Finding, Kind};

const LOCALS: &str =
    "copy what the loop only reads, such as its bound and its pointers, to locals before it";

/// The remarks of all logs, by their line number.
struct Remarks<'a>(FxHashMap<u32, Vec<&'a Remark>>);

/// A line of source that some code was compiled from.
#[derive(PartialEq, Eq, Hash)]
struct Source {
    file: String,
    line: u32,
    /// The real function that holds the code.
    host: String,
}

pub(crate) fn explain(view: &View<'_>, findings: &mut Vec<Finding>) {
    let mut remarks = Remarks(FxHashMap::default());
    for remark in view.explanation.decisions().remarks() {
        remarks.0.entry(remark.place.line).or_default().push(remark);
    }
    if remarks.0.is_empty() {
        return;
    }
    let mut binaries = Binaries { view, open: FxHashMap::default() };
    for finding in findings.iter_mut().filter(|it| view.is_hot(it.cost)) {
        let passes: &[Pass] = match finding.kind {
            Kind::ScalarLoop => &[Pass::Vectorize, Pass::Hoist, Pass::Unroll],
            Kind::DependencyChain => &[Pass::Vectorize, Pass::Unroll],
            Kind::Spill => &[Pass::AllocateRegisters, Pass::Hoist],
            _ => continue,
        };
        let mut found = remarks.on(view, &binaries.sources_of(finding));
        found.retain(|remark| passes.contains(&remark.pass));
        add_reason(finding, &found);
    }
    let hot = view.lines.iter().filter(|line| view.is_hot(line.cost));
    findings.extend(hot.filter_map(|line| without_binary(&mut binaries, &remarks, line)));
}

impl<'a> Remarks<'a> {
    /// The remarks about the code of `sources`.
    fn on(&self, view: &View<'_>, sources: &FxHashSet<Source>) -> Vec<&'a Remark> {
        let mut found = Vec::new();
        for source in sources {
            let on_line = self.0.get(&source.line).into_iter().flatten().copied();
            let mut on_line =
                Vec::from_iter(on_line.filter(|it| it.place.is_on(&source.file, source.line)));
            on_line.retain(|remark| remark.may_be_in(&source.host));
            // All loops share a library's iterator, so a remark there that names no function may be
            // about any of them. One on an addition of floats holds wherever that is in a loop.
            if view.inputs.libraries.is_library(&source.file) {
                on_line.retain(|it| {
                    it.function.is_some() || it.obstacle == Some(Obstacle::FloatOrder)
                });
            }
            found.append(&mut on_line);
        }
        // The most telling obstacle comes first, and the order of a hash set must not show.
        found.sort_by_key(|it| {
            (it.obstacle, it.culprit.is_none(), it.place.line, it.place.column, &it.message)
        });
        found
    }
}

/// Adds the most telling obstacle among the remarks on a loop.
fn add_reason(finding: &mut Finding, remarks: &[&Remark]) {
    let Some(remark) = remarks.iter().find(|remark| remark.obstacle.is_some()) else { return };
    finding.reason = format!("{}; {}", finding.reason, in_plain_words(remark, finding));
    finding.evidence.push(Evidence::Compiler(remark.compiler));
    if remark.obstacle == Some(Obstacle::Clobber) {
        finding.remedy.get_or_insert_with(|| LOCALS.to_owned());
    }
}

fn in_plain_words(remark: &Remark, finding: &Finding) -> String {
    let at = |place: &decisions::SourcePlace| {
        let file = place.file.rsplit('/').next().unwrap_or_default();
        let column = Some(place.column).filter(|&it| it != 0).map(|it| format!(":{it}"));
        format!("{file}:{}{}", place.line, column.unwrap_or_default())
    };
    let (compiler, place) = (remark.compiler, at(&remark.place));
    let refusal = |cause: &str| format!("{compiler} did not vectorise it, because {cause}");
    match remark.obstacle {
        Some(Obstacle::Clobber) => {
            let culprit =
                remark.culprit.as_ref().map(|it| format!("the store or call at {}", at(it)));
            let culprit = culprit.as_deref().unwrap_or("a store in the loop");
            format!(
                "{compiler} loads the value at {place} again each turn, because {culprit} may change it"
            )
        }
        Some(Obstacle::FloatOrder) => refusal("that would reorder operations on floats"),
        Some(Obstacle::Call) => refusal(&format!("of the call at {place}")),
        Some(Obstacle::Dependence) => {
            refusal(&format!("a turn may read what an earlier one wrote at {place}"))
        }
        Some(Obstacle::ControlFlow) => refusal("it has a branch or an early exit"),
        Some(Obstacle::TripCount) => refusal("it cannot tell the number of turns beforehand"),
        Some(Obstacle::Cost) => refusal("it expected no gain"),
        _ if finding.place.line == Some(remark.place.line) => {
            format!("{compiler} says \"{}\"", remark.message)
        }
        _ => format!("{compiler} says \"{}\" at {place}", remark.message),
    }
}

/// Makes a finding of the remarks on a hot line alone. Where the binary is at hand its machine code
/// has the last word, since a compiler may vectorise in a later pass, or not as it says.
fn without_binary(
    binaries: &mut Binaries<'_>,
    remarks: &Remarks<'_>,
    line: &HotLine,
) -> Option<Finding> {
    let view = binaries.view;
    let from = line.below.first()?.from.routine;
    if binaries.open(view.symbols[from].object).is_some() {
        return None;
    }
    let host = view.name(view.symbols.host(from)).into_owned();
    let source = Source { file: line.place.file.clone(), line: line.place.line?, host };
    let found = remarks.on(view, &FxHashSet::from_iter([source]));
    let first = found.first()?;
    // The other obstacles are those of loops that no compiler could vectorise, which are no fault.
    let is_mendable = matches!(first.obstacle, Some(Obstacle::Clobber | Obstacle::FloatOrder));
    if !is_mendable {
        return None;
    }
    let is_inlined = |routine: &RoutineId| view.symbols[*routine].inlined.is_some();
    let own = line.below.iter().filter(|it| it.kind.is_none() && it.path.iter().all(is_inlined));
    let (place, cost) = (line.place.clone(), sum(own.map(|descent| descent.cost)));
    let evidence = Evidence::Compiler(first.compiler);
    let mut finding =
        Finding::new(Kind::ScalarLoop, place, cost, evidence, "this loop is not vectorised", "");
    finding.reason = in_plain_words(first, &finding);
    finding.remedy = (first.obstacle == Some(Obstacle::Clobber)).then(|| LOCALS.to_owned());
    Some(finding)
}

/// Opens the binary of each object once.
struct Binaries<'a> {
    view: &'a View<'a>,
    open: FxHashMap<ObjectId, Option<Symbolizer>>,
}

impl Binaries<'_> {
    fn open(&mut self, object: ObjectId) -> Option<&Symbolizer> {
        let view = self.view;
        let open = || Symbolizer::for_object(view.inputs.finder, &view.symbols[object])?.ok();
        self.open.entry(object).or_insert_with(open).as_ref()
    }

    /// Each line in the inline chains of a finding's instructions, whether or not it has a sample.
    fn sources_of(&mut self, finding: &Finding) -> FxHashSet<Source> {
        let mut sources = FxHashSet::default();
        for same_object in finding.instructions.chunk_by(|a, b| a.object == b.object) {
            let Some(symbolizer) = self.open(same_object[0].object) else { continue };
            let mut addresses = Vec::from_iter(same_object.iter().map(|it| ElfAddress(it.address)));
            addresses.sort_unstable();
            addresses.dedup();
            let chains = symbolizer.chains(&addresses).scopes;
            // The scopes that all instructions share are the calls that lead to the loop. Their
            // lines are in other loops.
            let shared = |depth: &usize| {
                let mut calls = chains
                    .iter()
                    .map(|chain| chain.get(*depth).filter(|_| depth + 1 < chain.len()));
                calls.next().flatten().is_some_and(|first| calls.all(|call| call == Some(first)))
            };
            let outside = (0..).take_while(shared).count();
            for chain in &chains {
                sources.extend(chain.iter().skip(outside).filter_map(|scope| {
                    let file = scope.location.file.as_ref().or(scope.function.file.as_ref())?;
                    let host = chain[0].function.name.clone();
                    Some(Source { file: file.to_string(), line: scope.location.line, host })
                }));
            }
        }
        sources
    }
}
