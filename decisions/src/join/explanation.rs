//! The calls of a profile, each with its verdict.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use callgrind_fmt::{FileId, ObjectId, Profile, RoutineId, Symbols};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use stacks::Libraries;
use symbols::Finder;

use super::binaries::Binaries;
use super::inlinability::Classifier;
use super::observed::{Graph, JIT, JVM, ObservedCall, V8, is_on_jvm};
use super::verdict::Verdict;
use super::{gain, go, hotspot, native, own_classes, v8};
use crate::model::{Decisions, SiteId};
use crate::names;
use crate::tree::{Call, Cost, Inlinability, Linkage, Outcome, Place};

/// A call that ran, and all that is known about it.
pub(super) struct JudgedCall {
    pub(super) observed: ObservedCall,
    pub(super) verdict: Verdict,
    pub(super) inlinability: Option<Inlinability>,
    overhead_ppb: Option<u32>,
    linkage: Linkage,
}

/// The calls of a profile, each with what the logs say about it.
///
/// Calls within objects that no log is about, such as the kernel and the C library, are left out.
pub struct Explanation<'a> {
    pub(super) symbols: &'a Symbols,
    pub(super) decisions: &'a Decisions,
    /// Those with the most own cost come first.
    pub(super) calls: Vec<JudgedCall>,
    /// The cost of each routine, by its index.
    pub(super) costs: Vec<Cost>,
    libraries: Libraries,
    /// The source files of the Java classes that are not the user's.
    foreign_classes: FxHashSet<FileId>,
    hotspot: hotspot::Index<'a>,
}

impl<'a> Explanation<'a> {
    /// Explains `profile` by the cost of the event with this index, which should be a sum.
    ///
    /// The binaries that `finder` finds give linkage names, tell which calls are indirect, and
    /// improve the estimate of [`Call::gain`]. Everything else works without them. No remedy asks
    /// for an edit to one of the `libraries`.
    pub fn new(
        profile: &'a Profile,
        event: usize,
        decisions: &'a Decisions,
        finder: &Finder,
        libraries: &Libraries,
    ) -> Self {
        let symbols = profile.symbols();
        let (graph, observed) = Graph::new(profile, event);
        let mut binaries = Binaries::new(symbols, &graph, finder);
        let indexes = Indexes::new(decisions, profile);
        let judge = |observed: ObservedCall| {
            let verdict = indexes.judge(&observed, &mut binaries);
            JudgedCall {
                observed,
                verdict,
                inlinability: None,
                overhead_ppb: None,
                linkage: Linkage::Unknown,
            }
        };
        let mut calls: Vec<_> = observed.into_iter().map(judge).collect();

        let logged = logged_objects(&calls, symbols);
        let is_logged = |it: RoutineId| logged.is_empty() || logged.contains(&symbols[it].object);
        calls.retain(|call| is_logged(call.observed.caller) || is_logged(call.observed.callee));

        let recursive = &recursive_functions(&calls, symbols);
        let classifier =
            Classifier { symbols, decisions, recursive, logged_objects: &logged, libraries };
        let measures_work = gain::measures_running(&profile.events()[event]);
        let mut shares_by_code = FxHashMap::default();
        for call in calls.iter_mut().filter(|call| !call.observed.is_inlined) {
            let JudgedCall { observed, verdict, .. } = call;
            if verdict.join.is_none() {
                verdict.cause = binaries.call_instruction(observed).cause.or(verdict.cause.take());
                let is_foreign = !logged.contains(&symbols[observed.caller].object);
                indexes.native.look_for_lost_caller(observed, verdict, is_foreign);
            }
            if verdict.join.is_some() {
                call.linkage = binaries.linkage_of(observed.callee);
            }
            call.inlinability = Some(classifier.inlinability(observed, verdict));
            let share = if !measures_work {
                0.0
            } else if graph.counts_instructions {
                gain::share_by_count(observed.count, observed.cost.own)
            } else if observed.cost.own <= 0 {
                0.0
            } else {
                let by_code = shares_by_code.entry(observed.callee).or_insert_with(|| {
                    let code = binaries.blocks_of(observed.callee);
                    let costs = graph.costs_by_address(observed.callee);
                    (!code.is_empty()).then(|| gain::share_by_code(&code, costs))
                });
                by_code.unwrap_or_else(|| share_by_log(&verdict.sites, decisions))
            };
            call.overhead_ppb = Some((share * 1e9).round() as u32);
        }
        calls.sort_by_key(|call| Reverse((call.observed.cost.own, call.observed.cost.inclusive)));
        Self {
            symbols,
            decisions,
            calls,
            costs: graph.costs,
            libraries: libraries.clone(),
            foreign_classes: own_classes::foreign_classes(profile, finder),
            hotspot: indexes.hotspot,
        }
    }

    /// Whether a file holds a Java class that seems to come from a library on the class path.
    pub fn is_foreign_class(&self, file: FileId) -> bool {
        self.foreign_classes.contains(&file)
    }

    fn is_library(&self, file: FileId) -> bool {
        self.is_foreign_class(file) || self.libraries.is_library(&self.symbols[file].to_str())
    }

    /// The calls written in a Java method that C2 did not inline, whether or not they had samples.
    /// Each callee has its parameters, where the log gives them.
    pub fn calls_left_in(&self, method: RoutineId) -> impl Iterator<Item = Call> {
        let decisions = self.decisions;
        self.hotspot.calls_left_in(method).into_iter().map(move |site| {
            let name = decisions.callee(site);
            let parameters = decisions.site(site).parameters.map(|it| decisions.text(it));
            let is_own_callee = self.symbols.files().any(|(file, path)| {
                names::is_java_source_of(&path.to_str(), name) && !self.is_library(file)
            });
            Call {
                callee: parameters.map_or(name.to_owned(), |list| format!("{name}({list})")),
                is_caller_in_library: self.is_library(self.symbols[method].file),
                is_callee_in_library: !is_own_callee,
                ..decisions.call(site, 0)
            }
        })
    }

    /// The logs that the profile is joined with.
    pub fn decisions(&self) -> &'a Decisions {
        self.decisions
    }

    /// The sites in the logs that are about a call that ran, or that C2 left in a method that ran.
    pub(crate) fn joined_sites(&self) -> BTreeSet<SiteId> {
        let methods = self.symbols.routines().filter(|&(id, _)| is_on_jvm(id, self.symbols));
        let left = methods.flat_map(|(method, _)| self.hotspot.calls_left_in(method));
        self.calls.iter().flat_map(|call| &call.verdict.sites).copied().chain(left).collect()
    }

    /// Every call, inlined or not, the one whose callee has the most own cost first.
    pub fn calls(&self) -> impl Iterator<Item = Call> {
        self.calls.iter().map(|call| self.call(call))
    }

    pub(super) fn call(&self, judged: &JudgedCall) -> Call {
        let JudgedCall { observed, verdict, inlinability, overhead_ppb, linkage } = judged;
        let decisions = self.decisions;
        let sites = || verdict.sites.iter().copied();
        let is_late = sites().any(|site| decisions.site(site).outcome == Outcome::Late);
        Call {
            caller: Some(self.name(observed.caller)),
            host: Some(self.name(self.symbols.host(observed.caller))),
            callee: self.name(observed.callee),
            place: self.place(observed),
            depth: 0,
            outcome: match (observed.is_inlined, is_late) {
                (false, _) => Outcome::Called,
                (true, false) => Outcome::Inlined,
                (true, true) => Outcome::Late,
            },
            messages: self.messages(&verdict.sites),
            cost: Some(observed.cost),
            join: verdict.join,
            source: verdict.source.clone(),
            cause: verdict.cause.clone(),
            caller_id: Some(observed.caller),
            callee_id: Some(observed.callee),
            site: Some(observed.site),
            logged_depth: sites().next().map_or(0, |site| decisions.depth(site)),
            linkage: *linkage,
            inliner: sites().next().map(|site| decisions.compiler(site).inliner()),
            bytecode_size: sites().find_map(|site| decisions.bytecode_size(site)),
            receivers: sites().flat_map(|site| decisions.receivers_at(site)).collect(),
            inlinability: *inlinability,
            overhead_ppb: *overhead_ppb,
            is_caller_in_library: self.is_library(observed.site.file),
            is_callee_in_library: self.is_library(self.symbols[observed.callee].file),
            jvm_options: decisions.jvm_options.clone(),
        }
    }

    pub(super) fn name(&self, routine: RoutineId) -> String {
        self.symbols[routine].name.to_str().into_owned()
    }

    fn place(&self, call: &ObservedCall) -> Place {
        let known = |number: u32| Some(number).filter(|&number| number != 0);
        let file = &self.symbols[call.site.file];
        Place {
            file: (!file.is_unknown()).then(|| file.to_str().into_owned()),
            line: known(call.site.line),
            column: known(call.site.column),
            bytecode_index: call.site.index.filter(|_| is_on_jvm(call.caller, self.symbols)),
        }
    }

    /// The messages of some sites, each once. A header in several units repeats its messages.
    fn messages(&self, sites: &[SiteId]) -> Vec<String> {
        let messages: IndexSet<_> =
            sites.iter().flat_map(|&it| self.decisions.messages(it)).collect();
        messages.into_iter().map(str::to_owned).collect()
    }
}

/// The decisions of each kind of compiler, arranged for looking up.
struct Indexes<'a> {
    symbols: &'a Symbols,
    native: native::Index<'a>,
    go: go::Index<'a>,
    hotspot: hotspot::Index<'a>,
    v8: v8::Index<'a>,
}

impl<'a> Indexes<'a> {
    fn new(decisions: &'a Decisions, profile: &'a Profile) -> Self {
        let symbols = profile.symbols();
        Self {
            symbols,
            native: native::Index::new(decisions, symbols),
            go: go::Index::new(decisions, symbols),
            hotspot: hotspot::Index::new(decisions, symbols),
            v8: v8::Index::new(decisions, profile),
        }
    }

    fn judge(&self, call: &ObservedCall, binaries: &mut Binaries) -> Verdict {
        let symbols = self.symbols;
        let file = &symbols[call.site.file];
        match symbols[symbols[call.caller].object].path.as_bytes() {
            JVM => self.hotspot.judge(call),
            V8 => self.v8.judge(call),
            // A perf map does not say whose code it names.
            JIT => Some(self.hotspot.judge(call))
                .filter(|verdict| verdict.join.is_some())
                .unwrap_or_else(|| self.v8.judge(call)),
            _ if file.as_bytes().ends_with(b".go") => {
                self.go.judge(call, binaries.call_instruction(call).cause)
            }
            // Binaries are opened only for code that the logs are about.
            _ if self.native.has_file(file) => {
                self.native.judge(call, &binaries.call_instruction(call))
            }
            _ => self.native.judge(call, &Default::default()),
        }
    }
}

/// The share of a callee's own cost that goes to calling it, by what the log says of its size.
fn share_by_log(sites: &[SiteId], decisions: &Decisions) -> f64 {
    let mut messages = sites.iter().flat_map(|&site| decisions.messages(site));
    if messages.any(|message| message.ends_with("into a big method")) {
        return gain::share_of_big_method();
    }
    gain::share_by_bytecode(sites.iter().find_map(|&site| decisions.bytecode_size(site)))
}

/// The real functions that were seen to call themselves, directly or through others.
fn recursive_functions(calls: &[JudgedCall], symbols: &Symbols) -> FxHashSet<RoutineId> {
    let deeper = symbols.functions().filter(|(_, function)| function.level > 1);
    let calls = calls.iter().map(|call| &call.observed);
    let direct = calls.filter(|call| symbols.host(call.caller) == call.callee);
    deeper.map(|(_, function)| function.routine).chain(direct.map(|call| call.callee)).collect()
}

/// The objects that the logs are about. A library without line information may have its own copy
/// of a template that they mention, so such a library counts only if nothing else does.
fn logged_objects(calls: &[JudgedCall], symbols: &Symbols) -> FxHashSet<ObjectId> {
    let joined = || calls.iter().filter(|it| it.verdict.is_from_host).map(|it| &it.observed);
    let has_lines = joined().any(|call| call.site.line != 0);
    let trusted = joined().filter(|call| call.site.line != 0 || !has_lines);
    trusted.map(|call| symbols[call.caller].object).collect()
}
