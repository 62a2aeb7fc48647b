//! What the logs say about one call of a profile.

use std::cmp::Ordering;

use super::observed::ObservedCall;
use crate::model::{Decisions, SiteId};
use crate::tree::{Cause, Join, Outcome};

#[derive(Default)]
pub(super) struct Verdict {
    /// The sites in the logs that are about the call.
    pub(super) sites: Vec<SiteId>,
    pub(super) join: Option<Join>,
    /// The compilation that the sites are from, where that needs saying.
    pub(super) source: Option<String>,
    /// Why the sites are missing or give no reason.
    pub(super) cause: Option<Cause>,
    /// Whether the sites are from compiling the function that the call ran in.
    pub(super) is_from_host: bool,
    /// Whether the logs have the call, but at another position.
    pub(super) has_moved: bool,
}

impl Verdict {
    pub(super) fn found(sites: Vec<SiteId>, join: Join) -> Self {
        Self { sites, join: Some(join), is_from_host: true, ..Self::default() }
    }

    /// A verdict from compiling another function than the host: the first that `sites` have.
    pub(super) fn from_elsewhere(
        mut sites: Vec<SiteId>,
        join: Join,
        decisions: &Decisions,
    ) -> Self {
        let function = |site| decisions.function(decisions.site(site).compilation);
        let first = sites.first().and_then(|&site| function(site));
        sites.retain(|&site| function(site) == first);
        let source = first.map(|function| format!("decided in {function}"));
        Self { source, is_from_host: false, ..Self::found(sites, join) }
    }

    pub(super) fn none(cause: Cause) -> Self {
        Self { cause: Some(cause), ..Self::default() }
    }
}

/// Whether the outcome that the log gives `site` is what ran.
pub(super) fn agrees(decisions: &Decisions, site: SiteId, call: &ObservedCall) -> bool {
    (decisions.site(site).outcome != Outcome::Called) == call.is_inlined
}

/// Returns the sites of the highest rank, and that rank.
pub(super) fn best<R: Ord>(
    mut ranked: impl Iterator<Item = (SiteId, R)>,
) -> Option<(Vec<SiteId>, R)> {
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
