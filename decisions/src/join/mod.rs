//! Joins decisions with a profile. What ran decides the outcome, and the logs give the reasons.

mod hotspot;
mod instruction;
mod native;
mod quality;
mod ran;
mod trees;
mod v8;

use std::cmp::{Ordering, Reverse};

use callgrind_fmt::{ObjectId, Profile, RoutineId, Symbols};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::model::{Decisions, SiteId};
use super::tree::{Call, Cause, Cost, Join, Outcome, Place};
pub use quality::Coverage;
use ran::{Graph, JVM, Ran, V8};
use symbols::binary::Finder;

/// What the logs say about a call that ran.
#[derive(Default)]
struct Verdict {
    sites: Vec<SiteId>,
    join: Option<Join>,
    source: Option<String>,
    cause: Option<Cause>,
    /// Whether the sites are from compiling the function that the call ran in.
    is_from_host: bool,
    /// Whether the logs have the call, but at another position.
    has_moved: bool,
}

impl Verdict {
    fn found(sites: Vec<SiteId>, join: Join) -> Self {
        Self { sites, join: Some(join), is_from_host: true, ..Self::default() }
    }

    fn none(cause: Cause) -> Self {
        Self { cause: Some(cause), ..Self::default() }
    }
}

struct Judged {
    ran: Ran,
    verdict: Verdict,
}

/// The calls of a profile, each with what the logs say about it.
///
/// Calls within objects that no log is about, such as the kernel and the C library, are left out.
pub struct Explanation<'a> {
    symbols: &'a Symbols,
    decisions: &'a Decisions,
    /// Those with the most own cost first.
    calls: Vec<Judged>,
    /// By the index of the routine.
    costs: Vec<Cost>,
}

impl<'a> Explanation<'a> {
    /// Explains `profile` by the cost of the event with this index, which should be a sum.
    ///
    /// The binaries that `finder` finds serve only to tell which calls are indirect.
    pub fn new(
        profile: &'a Profile,
        event: usize,
        decisions: &'a Decisions,
        finder: &Finder,
    ) -> Self {
        let symbols = profile.symbols();
        let Graph { calls, costs } = Graph::new(profile, event);
        let native = native::Index::new(decisions);
        let (hotspot, v8) = (hotspot::Index::new(decisions), v8::Index::new(decisions));
        let judge = |ran: &Ran| match symbols[symbols[ran.caller].object].path.as_bytes() {
            JVM => hotspot.judge(ran, symbols),
            V8 => v8.judge(ran, symbols),
            // A perf map does not say whose code it names.
            b"[jit]" => Some(hotspot.judge(ran, symbols))
                .filter(|verdict| verdict.join.is_some())
                .unwrap_or_else(|| v8.judge(ran, symbols)),
            _ => native.judge(ran, symbols),
        };
        let mut calls: Vec<_> =
            calls.into_iter().map(|ran| Judged { verdict: judge(&ran), ran }).collect();

        let logged = logged_objects(&calls, symbols);
        let is_logged = |it: RoutineId| logged.is_empty() || logged.contains(&symbols[it].object);
        calls.retain(|call| is_logged(call.ran.caller) || is_logged(call.ran.callee));
        for Judged { ran, verdict } in &mut calls {
            if verdict.join.is_none() && !ran.is_inlined {
                verdict.cause = instruction::cause(ran, symbols, finder).or(verdict.cause.take());
                let is_foreign = !logged.contains(&symbols[ran.caller].object);
                native.look_for_lost_caller(
                    verdict,
                    &symbols[ran.callee].name.to_str(),
                    is_foreign,
                );
            }
        }
        calls.sort_by_key(|call| Reverse((call.ran.cost.own, call.ran.cost.inclusive)));
        Self { symbols, decisions, calls, costs }
    }

    /// Every call, inlined or not, the one whose callee has the most own cost first.
    pub fn calls(&self) -> impl Iterator<Item = Call> {
        self.calls.iter().map(|call| self.call(call))
    }

    fn call(&self, Judged { ran, verdict }: &Judged) -> Call {
        let decisions = self.decisions;
        let is_late =
            verdict.sites.iter().any(|&site| decisions.site(site).outcome == Outcome::Late);
        let known = |number: u32| Some(number).filter(|&number| number != 0);
        let file = &self.symbols[ran.site.file];
        Call {
            caller: Some(self.name(ran.caller)),
            host: Some(self.name(self.symbols.host(ran.caller))),
            callee: self.name(ran.callee),
            place: Place {
                file: (!file.is_unknown()).then(|| file.to_str().into_owned()),
                line: known(ran.site.line),
                column: known(ran.site.column),
                bytecode_index: ran.site.index.filter(|_| self.is_on_jvm(ran.caller)),
            },
            depth: 0,
            outcome: match (ran.is_inlined, is_late) {
                (false, _) => Outcome::Called,
                (true, false) => Outcome::Inlined,
                (true, true) => Outcome::Late,
            },
            messages: self.messages(&verdict.sites),
            cost: Some(ran.cost),
            join: verdict.join,
            source: verdict.source.clone(),
            cause: verdict.cause.clone(),
            caller_id: Some(ran.caller),
            callee_id: Some(ran.callee),
        }
    }

    /// The messages of some sites. Several logs, or a header in several units, say the same twice.
    fn messages(&self, sites: &[SiteId]) -> Vec<String> {
        let messages: IndexSet<_> =
            sites.iter().flat_map(|&it| self.decisions.messages(it)).collect();
        messages.into_iter().map(str::to_owned).collect()
    }

    fn name(&self, routine: RoutineId) -> String {
        self.symbols[routine].name.to_str().into_owned()
    }

    fn is_on_jvm(&self, routine: RoutineId) -> bool {
        self.symbols[self.symbols[routine].object].path.as_bytes() == JVM
    }
}

/// The objects that the logs are about. A library without line information may have its own copy
/// of a template that they mention, so that counts only if nothing else does.
fn logged_objects(calls: &[Judged], symbols: &Symbols) -> FxHashSet<ObjectId> {
    let joined = || calls.iter().filter(|call| call.verdict.is_from_host).map(|call| &call.ran);
    let has_lines = joined().any(|ran| ran.site.line != 0);
    let trusted = joined().filter(|ran| ran.site.line != 0 || !has_lines);
    trusted.map(|ran| symbols[ran.caller].object).collect()
}

/// Whether a site's outcome is what ran.
fn agrees(decisions: &Decisions, site: SiteId, ran: &Ran) -> bool {
    (decisions.site(site).outcome != Outcome::Called) == ran.is_inlined
}

/// The sites of the highest rank, and that rank.
fn best<R: Ord>(mut ranked: impl Iterator<Item = (SiteId, R)>) -> Option<(Vec<SiteId>, R)> {
    let (first, mut top) = ranked.next()?;
    let mut sites = vec![first];
    for (site, rank) in ranked {
        match rank.cmp(&top) {
            Ordering::Less => {}
            Ordering::Equal => sites.push(site),
            Ordering::Greater => (sites, top) = (vec![site], rank),
        }
    }
    Some((sites, top))
}
