//! The inline trees of a profile, with the calls that only the logs have.

use std::cmp::Reverse;

use callgrind_fmt::RoutineId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::explanation::{Explanation, JudgedCall};
use crate::model::{CompilationId, SiteId};
use crate::outline::Outline;
use crate::tree::{Call, Tree};

/// The calls that each routine made, the costliest first.
type Callees<'a> = FxHashMap<RoutineId, Vec<&'a JudgedCall>>;

enum Visit<'a> {
    /// A call of the profile.
    Observed(&'a JudgedCall),
    /// What the log has beneath a site, or at the top, and the profile lacks.
    LogOnly(Option<SiteId>),
}

impl Explanation<'_> {
    /// A tree for each real function that makes calls, the one with the most own cost first.
    ///
    /// After the calls that ran come those that only the function's log has, without a cost.
    pub fn trees(&self) -> impl Iterator<Item = Tree> {
        let mut callees = Callees::default();
        for call in &self.calls {
            callees.entry(call.observed.caller).or_default().push(call);
        }
        for calls in callees.values_mut() {
            calls.sort_by_key(|call| Reverse(call.observed.cost.inclusive));
        }
        let mut hosts: Vec<_> = callees.keys().copied().collect();
        hosts.retain(|&routine| self.symbols[routine].inlined.is_none());
        hosts.sort_by_key(|&host| (Reverse(self.costs[host.index()].own), host));
        hosts.into_iter().map(move |host| Tree {
            function: Some(self.name(host)),
            compilation: None,
            cost: Some(self.costs[host.index()]),
            calls: self.calls_within(host, &callees),
        })
    }

    fn calls_within(&self, host: RoutineId, callees: &Callees) -> Vec<Call> {
        let observed = descendants(host, callees);
        let joined: FxHashSet<_> = observed.iter().flat_map(|call| &call.verdict.sites).collect();
        let outline =
            self.compilation_of(host, &observed).map(|it| Outline::of(it, self.decisions));

        let mut calls = Vec::new();
        let mut waiting = vec![(Visit::LogOnly(None), 0)];
        let beneath = |routine, depth| {
            let calls = callees.get(&routine).into_iter().flatten().rev();
            calls.map(move |&call| (Visit::Observed(call), depth))
        };
        waiting.extend(beneath(host, 0));
        while let Some((step, depth)) = waiting.pop() {
            match (step, &outline) {
                (Visit::Observed(call), _) => {
                    calls.push(Call { depth, ..self.call(call) });
                    if call.observed.is_inlined {
                        waiting.extend(
                            call.verdict
                                .sites
                                .iter()
                                .map(|&it| (Visit::LogOnly(Some(it)), depth + 1)),
                        );
                        waiting.extend(beneath(call.observed.callee, depth + 1));
                    }
                }
                (Visit::LogOnly(parent), Some(outline)) => {
                    let is_log_only = |site: &SiteId| {
                        !joined.contains(site) && self.decisions.messages(*site).next().is_some()
                    };
                    let tops = outline.children(parent).iter().copied().filter(is_log_only);
                    let sites = tops.flat_map(|top| outline.subtree(top, depth));
                    calls.extend(sites.map(|(site, depth)| self.decisions.call(site, depth)));
                }
                (Visit::LogOnly(_), None) => {}
            }
        }
        calls
    }

    /// The compilation of a function that explains its costliest inlined call, or else any call.
    fn compilation_of(&self, host: RoutineId, calls: &[&JudgedCall]) -> Option<CompilationId> {
        let direct =
            calls.iter().filter(|call| call.observed.caller == host && call.verdict.is_from_host);
        let call =
            direct.max_by_key(|call| (call.observed.is_inlined, call.observed.cost.inclusive))?;
        Some(self.decisions.site(*call.verdict.sites.first()?).compilation)
    }
}

fn descendants<'a>(host: RoutineId, callees: &Callees<'a>) -> Vec<&'a JudgedCall> {
    let mut calls = callees.get(&host).cloned().unwrap_or_default();
    let mut next = 0;
    while let Some(&call) = calls.get(next) {
        if call.observed.is_inlined {
            calls.extend(callees.get(&call.observed.callee).into_iter().flatten());
        }
        next += 1;
    }
    calls
}
