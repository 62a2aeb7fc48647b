//! One dump of one thread or process.

use std::ops::Range;

use super::arena::{Arena, Span};
use super::stacks::StackTable;
use super::{Call, CallCounts, FunctionId, Header, Jump, Site};
use crate::{Events, Values};

/// A header and the records under it, sorted by site.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub(super) header: Header,
    pub(super) events: Events,
    pub(super) costs: Vec<(Site, Span)>,
    pub(super) calls: Vec<(Call, Span)>,
    pub(super) jumps: Vec<Jump>,
    pub(super) values: Arena,
    pub(super) totals: Vec<i64>,
    pub(super) stacks: Option<Box<StackTable>>,
}

impl Part {
    pub(super) fn new(header: Header, events: Events) -> Self {
        let (costs, calls, jumps, values, totals) = Default::default();
        Self { header, events, costs, calls, jumps, values, totals, stacks: None }
    }

    /// The header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The stacks that the graph was derived from, if the part has them and they were read.
    pub fn stacks(&self) -> Option<&StackTable> {
        self.stacks.as_deref()
    }

    /// What the count of each call counts.
    pub fn call_counts(&self) -> CallCounts {
        self.header.resolve_call_counts(&self.events)
    }

    /// The aggregate of the cost lines.
    pub fn totals(&self) -> Values<'_> {
        self.events.values(&self.totals)
    }

    /// The self cost of each site.
    pub fn costs(&self) -> impl ExactSizeIterator<Item = (&Site, Values<'_>)> {
        self.with_values(&self.costs)
    }

    /// Those of the self costs that have these indexes.
    pub(crate) fn costs_in(
        &self,
        indexes: Range<usize>,
    ) -> impl Iterator<Item = (&Site, Values<'_>)> {
        self.with_values(&self.costs[indexes])
    }

    /// Each call and its inclusive cost.
    pub fn calls(&self) -> impl ExactSizeIterator<Item = (&Call, Values<'_>)> {
        self.with_values(&self.calls)
    }

    /// The jumps.
    pub fn jumps(&self) -> &[Jump] {
        &self.jumps
    }

    /// The self costs within one function.
    pub fn costs_of(&self, of: FunctionId) -> impl ExactSizeIterator<Item = (&Site, Values<'_>)> {
        self.with_values(within(&self.costs, of, |(site, _)| site))
    }

    /// The calls that one function makes.
    pub fn calls_of(&self, of: FunctionId) -> impl ExactSizeIterator<Item = (&Call, Values<'_>)> {
        self.with_values(within(&self.calls, of, |(call, _)| &call.site))
    }

    /// The jumps that start in one function.
    pub fn jumps_of(&self, of: FunctionId) -> &[Jump] {
        within(&self.jumps, of, |jump| &jump.site)
    }

    pub(crate) fn record_count(&self) -> usize {
        self.costs.len() + self.calls.len() + self.jumps.len()
    }

    fn with_values<'a, T>(
        &'a self,
        records: &'a [(T, Span)],
    ) -> impl ExactSizeIterator<Item = (&'a T, Values<'a>)> {
        records.iter().map(|(record, row)| (record, self.events.values(self.values.get(*row))))
    }
}

fn within<T>(records: &[T], function: FunctionId, site: impl Fn(&T) -> &Site) -> &[T] {
    let rest = &records[records.partition_point(|record| site(record).function < function)..];
    // The caller is about to read these, so a scan is cheaper than a second search of them all.
    &rest[..rest.iter().take_while(|record| site(record).function == function).count()]
}
