//! Inline chains from probes.
//!
//! Probes mark points, not ranges, so an instruction belongs to the last probe before it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Probe, ProbeKind, ProbeTable, guid_of};
use crate::binary::{ElfAddress, Symbol, Symbols};
use crate::source::{Chains, InlineSource};
use stacks::{Function, Index, Scope};

/// The probes of a binary, with its symbols.
pub(crate) struct Probes<'a> {
    pub(crate) table: &'a ProbeTable,
    pub(crate) symbols: &'a Symbols,
}

impl InlineSource for Probes<'_> {
    fn chains(&self, addresses: &[ElfAddress]) -> Chains {
        let mut resolver = Resolver::new(self.table);
        let mut scopes = Vec::with_capacity(addresses.len());
        for group in addresses.chunk_by(|&a, &b| self.symbols.at(a) == self.symbols.at(b)) {
            match self.symbols.at(group[0]).and_then(|symbol| resolver.host(symbol)) {
                Some(host) => scopes.extend(group.iter().map(|&at| resolver.chain(&host, at))),
                None => scopes.extend(group.iter().map(|_| Vec::new())),
            }
        }
        // Optimisation loses a few call sites in any build.
        let has_none = resolver.lacks_call_sites && self.table.nodes.iter().all(|n| n.depth == 0);
        let unknown_sites = has_none.then(|| {
            "its pseudo probes do not say where functions were inlined; compile with -g".to_owned()
        });
        Chains {
            scopes,
            problems: self.table.problem().into_iter().chain(unknown_sites).collect(),
            lacks_file: false,
        }
    }
}

/// A real function that has probes.
struct Host<'a> {
    guid: u64,
    function: Arc<Function>,
    probes: &'a [Probe],
}

struct Resolver<'a> {
    table: &'a ProbeTable,
    functions: FxHashMap<u64, Arc<Function>>,
    lacks_call_sites: bool,
}

impl<'a> Resolver<'a> {
    fn new(table: &'a ProbeTable) -> Self {
        Self { table, functions: FxHashMap::default(), lacks_call_sites: false }
    }

    fn function(&mut self, guid: u64) -> Arc<Function> {
        Arc::clone(self.functions.entry(guid).or_insert_with(|| self.table.function(guid).into()))
    }

    fn host(&mut self, symbol: Symbol<'_>) -> Option<Host<'a>> {
        let probes = self.table.probes_in(symbol.start.0..symbol.end.0);
        let first_root = self.table.node(self.table.root(probes.first()?.node)).guid;
        let guid = match self.table.own_root(symbol) {
            Some(root) => self.table.node(root).guid,
            // The symbol is an alias of the function, as those of constructors often are.
            None if probes.iter().all(|p| self.root_guid(p) == first_root) => first_root,
            None => guid_of(symbol.name),
        };
        let mut function = self.function(guid);
        if self.table.descriptor(guid).is_none() {
            let mut named = Function::from_symbol(symbol.name);
            named.probe = function.probe;
            function = named.into();
        }
        Some(Host { guid, function, probes })
    }

    fn root_guid(&self, probe: &Probe) -> u64 {
        self.table.node(self.table.root(probe.node)).guid
    }

    fn chain(&mut self, host: &Host<'_>, address: ElfAddress) -> Vec<Scope> {
        let mut chain = vec![Scope::of(Arc::clone(&host.function))];
        let Some(probe) = self.governing(host.probes, address) else { return chain };
        let place = |chain: &mut [Scope], id| {
            if let Some(scope) = chain.last_mut() {
                scope.location.index = Some(Index::Probe(id));
            }
        };
        for node in self.table.path(probe.node).into_iter().map(|id| self.table.node(id)) {
            match node.parent {
                Some(_) => place(&mut chain, node.call_site),
                None if node.guid == host.guid => continue,
                None => self.lacks_call_sites = true,
            }
            chain.push(Scope::of(self.function(node.guid)));
        }
        place(&mut chain, probe.id);
        chain
    }

    /// Of the probes at the last marked address up to `address`, the one that most likely owns it.
    fn governing<'p>(&self, probes: &'p [Probe], address: ElfAddress) -> Option<&'p Probe> {
        let before = &probes[..probes.partition_point(|probe| probe.address <= address.0)];
        let together = before.chunk_by(|a, b| a.address == b.address).next_back()?;
        together.iter().max_by_key(|p| (p.kind != ProbeKind::Block, self.table.node(p.node).depth))
    }
}
