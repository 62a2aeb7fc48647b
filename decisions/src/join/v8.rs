//! Finds V8's messages about a call. Its trace has only names to go by.

use callgrind_fmt::{RoutineId, Symbols};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ran::Ran;
use super::{Verdict, agrees, best};
use crate::model::{Compiler, Decisions, SiteId};
use crate::names::ANONYMOUS;
use crate::tree::{Cause, Join};

pub(super) struct Index<'a> {
    decisions: &'a Decisions,
    hosts: FxHashSet<&'a str>,
    by_callee: FxHashMap<&'a str, Vec<SiteId>>,
}

impl<'a> Index<'a> {
    pub(super) fn new(decisions: &'a Decisions) -> Self {
        let (hosts, by_callee) = Default::default();
        let mut index = Self { decisions, hosts, by_callee };
        for (id, compilation) in
            decisions.compilations().filter(|(_, it)| it.compiler == Compiler::V8)
        {
            index.hosts.extend(decisions.function(id));
            for &site in &compilation.sites {
                index.by_callee.entry(decisions.callee(site)).or_default().push(site);
            }
        }
        index
    }

    pub(super) fn judge(&self, ran: &Ran, symbols: &Symbols) -> Verdict {
        let decisions = self.decisions;
        let name = |routine: RoutineId| match symbols[routine].name.to_str() {
            name if name.starts_with("(anonymous") => ANONYMOUS.into(),
            name => name,
        };
        let (host, callee) = (name(symbols.host(ran.caller)), name(ran.callee));
        let sites = self.by_callee.get(&*callee).into_iter().flatten();
        let ranked = sites.filter_map(|&site| {
            let agrees = agrees(decisions, site, ran);
            let compilation = decisions.site(site).compilation;
            match decisions.function(compilation) {
                Some(function) => (function == host).then_some((site, (agrees, Some(compilation)))),
                // A refusal names no caller, and a function without a name could be any.
                None => (agrees && callee != ANONYMOUS).then_some((site, (agrees, None))),
            }
        });
        match best(ranked) {
            Some((sites, (true, _))) => Verdict::found(sites, Join::Name),
            Some((sites, _)) if !ran.is_inlined => {
                Verdict { cause: Some(Cause::BeforeInlining), ..Verdict::found(sites, Join::Name) }
            }
            _ if symbols[ran.callee].object != symbols[ran.caller].object => {
                Verdict::none(Cause::OtherObject)
            }
            _ if self.hosts.contains(&*host) => Verdict::default(),
            _ => Verdict::none(Cause::CallerNotCompiled),
        }
    }
}
