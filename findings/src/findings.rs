//! All the findings of a profile, ranked and added up.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::view::{View, sum};
use crate::{Evidence, Finding, Kind, remarks, rules, runtimes};

/// What [`find`](crate::find) found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Findings {
    /// The findings that stand out from the noise, the costliest first.
    pub list: Vec<Finding>,
    /// The cost of each kind, the costliest first. It includes lines that are too cheap to list.
    pub totals: Vec<KindTotal>,
    /// The cost that at least one of the listed findings is about.
    pub covered: i64,
    /// The cost of the user's own lines, with the library code that they run.
    pub own: i64,
    /// The cost of the whole profile.
    pub total: i64,
    /// Whether the profile lacks stacks, so that the cost of a listed finding is only a share.
    pub has_divided_cost: bool,
}

/// The cost of one kind of finding over all lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KindTotal {
    /// The kind.
    pub kind: Kind,
    /// The sum of its costs.
    pub cost: i64,
    /// How many lines have some of that cost.
    pub lines: usize,
}

impl Findings {
    /// Runs all the rules.
    pub(crate) fn of(view: &View<'_>) -> Self {
        // Bytes of code are no cost that a line has run up.
        if view.inputs.profile.events()[view.inputs.event].describes_code() {
            return Self::new(view, Vec::new());
        }
        let mut found = rules::ALL.iter().flat_map(|rule| rule(view)).collect();
        remarks::explain(view, &mut found);
        runtimes::add(view, &mut found);
        Self::new(view, found)
    }

    fn new(view: &View<'_>, list: Vec<Finding>) -> Self {
        let mut list = join_skid(list);
        let mut totals = totals_by_kind(&list);
        totals.retain(|total| view.is_hot(total.cost));
        list.retain(|finding| view.is_hot(finding.cost));
        // The sort is stable, so of two findings with one cost the earlier rule's comes first.
        list.sort_by_key(|finding| Reverse(finding.cost));
        let own = sum(view.lines.iter().map(|line| line.cost));
        let has_divided_cost =
            list.iter().any(|it| it.cost_is_estimate && it.kind != Kind::NotInlined)
                && !view.inputs.profile.has_stacks();
        Self {
            has_divided_cost,
            covered: covered(view, &list).min(own),
            list,
            totals,
            own,
            total: view.total,
        }
    }
}

/// Adds the samples that skid out of a count or a lock to what the stacks found on the same line.
fn join_skid(findings: Vec<Finding>) -> Vec<Finding> {
    let is_skid = |it: &Finding| {
        matches!(it.kind, Kind::Refcount | Kind::Lock) && it.evidence == [Evidence::MachineCode]
    };
    let (skids, mut others): (Vec<_>, Vec<_>) = findings.into_iter().partition(is_skid);
    for skid in skids {
        let is_twin = |it: &&mut Finding| {
            (it.kind, &it.place.file, it.place.line)
                == (skid.kind, &skid.place.file, skid.place.line)
        };
        match others.iter_mut().find(is_twin) {
            Some(twin) => {
                twin.cost = sum([twin.cost, skid.cost]);
                twin.evidence.push(Evidence::MachineCode);
            }
            None => others.push(skid),
        }
    }
    others
}

fn totals_by_kind(findings: &[Finding]) -> Vec<KindTotal> {
    let mut by_kind: BTreeMap<Kind, Vec<&Finding>> = BTreeMap::new();
    for finding in findings {
        by_kind.entry(finding.kind).or_default().push(finding);
    }
    let total = |(kind, findings): (Kind, Vec<&Finding>)| {
        let lines: FxHashSet<_> =
            findings.iter().map(|it| (&it.place.file, it.place.line)).collect();
        KindTotal { kind, cost: sum(findings.iter().map(|it| it.cost)), lines: lines.len() }
    };
    let mut totals: Vec<_> = by_kind.into_iter().map(total).collect();
    totals.sort_by_key(|total| Reverse(total.cost));
    totals
}

/// Adds up the findings' costs, counting each instruction once.
fn covered(view: &View<'_>, findings: &[Finding]) -> i64 {
    let from_stacks =
        findings.iter().filter(|it| it.instructions.is_empty() && it.cost_event.is_none());
    let addresses: FxHashSet<_> = findings.iter().flat_map(|it| &it.instructions).collect();
    let instructions = view.functions.iter().flat_map(|function| &function.instructions);
    let from_code = instructions.filter(|executed| addresses.contains(&executed.address));
    sum(from_stacks.map(|it| it.cost).chain(from_code.map(|it| it.cost)))
}
