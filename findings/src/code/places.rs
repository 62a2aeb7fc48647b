//! Puts a finding about instructions on the user's own line.
//!
//! A slow instruction often has no sample, so its line has to come from the binary.

use stacks::Libraries;
use symbols::Symbolizer;

use super::{Listing, Operations};
use crate::library::Language;
use crate::view::{Descent, HotLine, sum};
use crate::{Evidence, Finding, Kind, Place};

/// How far an instruction without a line looks for a neighbour that has one.
const MAX_NEIGHBOUR_DISTANCE: usize = 8;

/// Looks up the chains of all the listings of one binary at once, which reads each unit once.
pub(super) fn add_chains(symbolizer: &Symbolizer, listings: &mut [Listing<'_>]) {
    let addresses_of = |listing: &Listing<'_>| {
        Vec::from_iter(listing.function.operations.iter().map(|it| it.instruction.address))
    };
    let mut own = Vec::from_iter(listings.iter_mut().filter(|it| it.ran_own_code()));
    let mut addresses = Vec::from_iter(own.iter().flat_map(|it| addresses_of(it)));
    addresses.sort_unstable();
    addresses.dedup();
    if addresses.is_empty() {
        return;
    }
    let chains = symbolizer.chains(&addresses).scopes;
    for listing in &mut own {
        let chain = |address| chains[addresses.partition_point(|&it| it < address)].clone();
        listing.chains = addresses_of(listing).into_iter().map(chain).collect();
    }
}

impl<'v> Listing<'v> {
    fn ran_own_code(&self) -> bool {
        let records = self.all().flat_map(|operation| self.executed(operation));
        let mut scopes = records.flat_map(|record| self.view.inline_chain(record.scope));
        scopes.any(|scope| self.view.is_own_line(scope))
    }

    /// The line of the user's own that an operation was compiled from. A library's function has none.
    pub(crate) fn own_place(&self, operation: usize) -> Option<Place> {
        let distances = 0..=MAX_NEIGHBOUR_DISTANCE;
        let mut near = distances.flat_map(|it| [operation + it, operation.saturating_sub(it)]);
        near.find_map(|it| self.exact_place(it))
    }

    fn exact_place(&self, operation: usize) -> Option<Place> {
        let (view, chain) = (self.view, self.chains.get(operation)?);
        // The profile goes first, since it has the paths as the user wants them.
        if let Some(record) = self.executed(operation).first() {
            let own = || view.inline_chain(record.scope).filter(|&it| view.is_own_line(it));
            let own = own().find(|&scope| !view.is_generated(scope)).or_else(|| own().next())?;
            if own.at.line != 0 {
                return Some(view.place(own));
            }
        }
        let place = chain.iter().rev().find_map(|stacks::Scope { function, location }| {
            let file = location.file.as_deref().or(function.file.as_deref())?;
            (!view.inputs.libraries.is_library(file)).then(|| Place {
                function: function.name.clone(),
                file: file.to_owned(),
                line: Some(location.line).filter(|&line| line != 0),
                column: Some(location.column).filter(|&column| column != 0),
            })
        });
        place.filter(|place| place.line.is_some())
    }

    /// For a library's function, the line that ran most of it, with the way down and its share of
    /// the function's cost. What a well-known function runs is left to that function's rule.
    pub(crate) fn main_caller(&self) -> Option<(&'v HotLine, &'v Descent, f64)> {
        let view = self.view;
        let ends_here = |descent: &&Descent| {
            let leaf = descent.path.last();
            descent.kind.is_none() && leaf.is_some_and(|&it| view.symbols.host(it) == self.routine)
        };
        let cost = |line: &HotLine| sum(line.below.iter().filter(ends_here).map(|it| it.cost));
        let line = view.lines.iter().max_by_key(|line| cost(line))?;
        let share = (cost(line) as f64 / self.total.max(1) as f64).min(1.0);
        Some((line, line.below.iter().find(ends_here)?, share))
    }

    /// A finding on the line of the operation `at`, for the cost of `charged`. In a library's
    /// function it is on the line that runs the function, for that line's share.
    pub(crate) fn finding(
        &self,
        kind: Kind,
        at: usize,
        charged: &Operations,
        summary: impl Into<String>,
        reason: impl Into<String>,
    ) -> Option<Finding> {
        // Nobody can change a loop in the system's libraries, but a callback or a lock is the user's.
        let object = &self.view.symbols[self.view.symbols[self.routine].object];
        let is_users = matches!(kind, Kind::IndirectCall | Kind::Lock | Kind::Atomic);
        if Libraries::is_system_object(&object.path.to_str()) && !is_users {
            return None;
        }
        let called = || self.main_caller().map(|(line, _, share)| (line.place.clone(), share));
        let (place, share) = self.own_place(at).map(|place| (place, 1.0)).or_else(called)?;
        let cost = self.cost(charged.iter().copied());
        let mut finding = Finding::new(kind, place, cost, Evidence::MachineCode, summary, reason);
        if self.own_place(at).is_none() && kind != Kind::IndirectCall {
            finding.reason += &format!("; the code is in {}", self.view.brief_name(self.routine));
        }
        if share < 1.0 {
            finding.cost = (cost as f64 * share) as i64;
            finding.cost_is_estimate = true;
        }
        Some(finding.about(charged.iter().map(|&operation| self.address(operation))))
    }

    /// The language of the user's line at an operation.
    pub(crate) fn language(&self, operation: usize) -> Language {
        let place = self.own_place(operation);
        place.map_or(Language::Other, |place| Language::of(&place.file, &place.function))
    }

    /// The line that an operation was compiled from, and the calls that inlined it.
    pub(super) fn source_lines(&self, operation: usize) -> Vec<u32> {
        let chain = self.chains.get(operation).into_iter().flatten();
        chain.map(|scope| scope.location.line).collect()
    }
}
