//! One piece of generated code, and the source of each of its instructions.

use std::sync::Arc;

use stacks::{Function, Location, Scope};

#[derive(Debug)]
pub(super) struct Code {
    /// Where it was first loaded. Profiles show this address even after a move.
    pub(super) first_address: u64,
    pub(super) function: Arc<Function>,
    pub(super) kind: Kind,
    /// The sites, each from its offset up to the next one's.
    sites: Vec<(u64, Site)>,
    /// The inlined calls, each after the one that holds it.
    calls: Vec<InlinedCall>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Machine,
    /// Machine code from V8's mid-tier compiler.
    Maglev,
    /// Machine code that V8 made of bytecode without optimising it.
    Baseline,
    Bytecode,
    /// The part of an interpreter that carries out one kind of bytecode.
    BytecodeHandler,
}

/// A place in the source of the compiled function or of a call inlined into it.
#[derive(Debug)]
pub(super) struct Site {
    pub(super) location: Location,
    /// An index among the inlined calls.
    pub(super) within: Option<usize>,
}

#[derive(Debug)]
pub(super) struct InlinedCall {
    pub(super) callee: Arc<Function>,
    pub(super) site: Site,
}

impl Code {
    pub(super) fn new(first_address: u64, function: Arc<Function>) -> Self {
        Self { first_address, function, kind: Kind::Machine, sites: Vec::new(), calls: Vec::new() }
    }

    /// Code that is all within the last of `chain`, each of which is inlined into the one before.
    pub(super) fn of_chain(first_address: u64, chain: Vec<Function>) -> Self {
        let mut chain = chain.into_iter().map(Arc::new);
        let host = chain.next().unwrap_or_else(|| Function::unknown(None).into());
        let mut code = Self::new(first_address, host);
        let mut within = None;
        for callee in chain {
            let site = Site { location: Location::default(), within };
            within = Some(code.calls.len());
            code.calls.push(InlinedCall { callee, site });
        }
        if within.is_some() {
            code.sites.push((0, Site { location: Location::default(), within }));
        }
        code
    }

    pub(super) fn set_source(&mut self, mut sites: Vec<(u64, Site)>, calls: Vec<InlinedCall>) {
        sites.sort_by_key(|&(offset, _)| offset);
        (self.sites, self.calls) = (sites, calls);
    }

    pub(super) fn has_source(&self) -> bool {
        !self.sites.is_empty()
    }

    /// The inline chain at an offset, outermost first.
    pub(super) fn scopes(&self, offset: u64) -> Vec<Scope> {
        let reached = self.sites.partition_point(|&(start, _)| start <= offset);
        // What comes before the first site sets the function up. Without any, as in V8's baseline
        // code, an instruction could be from any line.
        let line = if self.has_source() { self.function.line } else { 0 };
        let declaration = Site { location: Location::new(None, line), within: None };
        self.chain_to(self.sites[..reached].last().map_or(&declaration, |(_, site)| site))
    }

    /// The inline chain at `location` in the inlined call with the index `within`, or else in the
    /// compiled function. Where the log has no such call, the place is not known.
    pub(super) fn scopes_at(&self, location: Location, within: Option<usize>) -> Vec<Scope> {
        match within {
            Some(index) if index >= self.calls.len() => vec![Scope::of(self.function.clone())],
            _ => self.chain_to(&Site { location, within }),
        }
    }

    fn chain_to<'a>(&'a self, mut site: &'a Site) -> Vec<Scope> {
        let mut scopes = Vec::new();
        while let Some(call) = site.within.map(|index| &self.calls[index]) {
            scopes.push(Scope { function: call.callee.clone(), location: site.location.clone() });
            site = &call.site;
        }
        scopes.push(Scope { function: self.function.clone(), location: site.location.clone() });
        scopes.reverse();
        scopes
    }
}
