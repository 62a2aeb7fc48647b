//! Finds V8's messages about a call. Its trace has only names to go by.

use callgrind_fmt::{Profile, RoutineId, Symbols};
use rustc_hash::{FxHashMap, FxHashSet};

use super::observed::{ObservedCall, V8};
use super::verdict::{Verdict, agrees, best};
use crate::model::{Compiler, Decisions, SiteId};
use crate::names::{self, ANONYMOUS};
use crate::saved::generated_names;
use crate::tree::{Cause, Join};

pub(super) struct Index<'a> {
    decisions: &'a Decisions,
    symbols: &'a Symbols,
    /// The functions that had something inlined into them.
    hosts: FxHashSet<&'a str>,
    /// The sites by their callee and by their host, which most refusals lack.
    sites: FxHashMap<(&'a str, Option<&'a str>), Vec<SiteId>>,
    /// The name that the trace has for each of the profile's routines, by its index.
    names: Vec<String>,
    /// The names that stand for more than one of the profile's functions.
    shared_names: FxHashSet<String>,
}

impl<'a> Index<'a> {
    pub(super) fn new(decisions: &'a Decisions, profile: &'a Profile) -> Self {
        let symbols = profile.symbols();
        let mut hosts = FxHashSet::default();
        let mut sites: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, compilation) in decisions.compilations() {
            if compilation.compiler != Compiler::V8 {
                continue;
            }
            let host = decisions.function(id);
            hosts.extend(host);
            for &site in &compilation.sites {
                sites.entry((decisions.callee(site), host)).or_default().push(site);
            }
        }
        let names = if sites.is_empty() { Vec::new() } else { names_in_trace(profile) };
        let shared_names = shared_names(symbols, &names);
        Self { decisions, symbols, hosts, sites, names, shared_names }
    }

    pub(super) fn judge(&self, call: &ObservedCall) -> Verdict {
        let (decisions, symbols) = (self.decisions, self.symbols);
        let name =
            |routine: RoutineId| self.names.get(routine.index()).cloned().unwrap_or_default();
        let (host, callee) = (name(symbols.host(call.caller)), name(call.callee));
        let sites_in =
            |host| self.sites.get(&(callee.as_str(), host)).into_iter().flatten().copied();

        let in_host = sites_in(Some(host.as_str())).map(|site| {
            (site, (agrees(decisions, site, call), Some(decisions.site(site).compilation)))
        });
        // A refusal names no caller, so one about a function without a name could mean any.
        let refusals = sites_in(None).filter(|_| !call.is_inlined && callee != ANONYMOUS);
        let found = best(in_host.chain(refusals.map(|site| (site, (true, None)))));
        match found {
            Some((sites, (true, compilation))) => {
                let is_ambiguous = compilation.is_none() && self.shared_names.contains(&callee);
                let cause = is_ambiguous.then_some(Cause::DuplicateName);
                Verdict { cause, ..Verdict::found(sites, Join::Name) }
            }
            Some((sites, _)) if !call.is_inlined => {
                Verdict { cause: Some(Cause::BeforeInlining), ..Verdict::found(sites, Join::Name) }
            }
            _ if symbols[call.callee].object != symbols[call.caller].object => {
                Verdict::none(Cause::OtherObject)
            }
            // Builtins, stubs and regular expressions have no script.
            _ if symbols[symbols[call.callee].file].is_unknown()
                && !symbols[symbols[call.caller].file].is_unknown() =>
            {
                Verdict::none(Cause::OtherObject)
            }
            _ if self.hosts.contains(host.as_str()) => Verdict::default(),
            _ => Verdict::none(Cause::CallerNotCompiled),
        }
    }
}

/// The trace is about the script that ran, whose names a source map may have replaced.
fn names_in_trace(profile: &Profile) -> Vec<String> {
    let or_anonymous = |name: String| if name.is_empty() { ANONYMOUS.to_owned() } else { name };
    let generated: FxHashMap<_, _> = generated_names(profile)
        .map(|it| ((it.file, it.line, or_anonymous(it.name)), or_anonymous(it.generated)))
        .collect();
    let symbols = profile.symbols();
    Vec::from_iter(symbols.routines().map(|(_, routine)| {
        let file = symbols[routine.file].to_str().into_owned();
        let name = names::javascript(&routine.name.to_str()).to_owned();
        let key = (file, routine.line.unwrap_or(0), name);
        generated.get(&key).cloned().unwrap_or(key.2)
    }))
}

fn shared_names(symbols: &Symbols, names: &[String]) -> FxHashSet<String> {
    let mut first_seen = FxHashMap::default();
    let mut shared = FxHashSet::default();
    for ((_, routine), name) in symbols.routines().zip(names) {
        let identity = (&routine.name, routine.file);
        if symbols[routine.object].path.as_bytes() == V8
            && *first_seen.entry(name).or_insert(identity) != identity
        {
            shared.insert(name.clone());
        }
    }
    shared
}
