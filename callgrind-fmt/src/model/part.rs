//! One dump of one thread or process.

use super::rows::{Row, Rows};
use super::{Call, FunctionId, Jump, Name, Positions, Site};
use crate::{Events, Values};

/// What a part says about itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The program that wrote the profile.
    pub creator: Option<Name>,
    /// The command that was profiled.
    pub command: Option<Name>,
    /// The process.
    pub pid: Option<u64>,
    /// The thread.
    pub thread: Option<u64>,
    /// The number of the dump.
    pub part: Option<u64>,
    /// The text of each `desc:` line, by convention `Type: Value`.
    pub descriptions: Vec<Name>,
    /// The kinds of position that the records have.
    pub positions: Positions,
    /// The cost of the whole run by event, where that differs from the part's totals.
    pub summary: Option<Vec<Option<i64>>>,
}

/// A header and the records under it, sorted by site.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub(super) header: Header,
    pub(super) events: Events,
    pub(super) costs: Vec<(Site, Row)>,
    pub(super) calls: Vec<(Call, Row)>,
    pub(super) jumps: Vec<Jump>,
    pub(super) rows: Rows,
    pub(super) totals: Vec<i64>,
}

impl Part {
    pub(super) fn new(header: Header, events: Events) -> Self {
        let (costs, calls, jumps, rows, totals) = Default::default();
        Self { header, events, costs, calls, jumps, rows, totals }
    }

    /// The header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The aggregate of the cost lines.
    pub fn totals(&self) -> Values<'_> {
        self.events.values(&self.totals)
    }

    /// The self cost of each site.
    pub fn costs(&self) -> impl ExactSizeIterator<Item = (&Site, Values<'_>)> {
        self.with_values(&self.costs)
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

    pub(super) fn record_count(&self) -> usize {
        self.costs.len() + self.calls.len() + self.jumps.len()
    }

    fn with_values<'a, T>(
        &'a self,
        records: &'a [(T, Row)],
    ) -> impl ExactSizeIterator<Item = (&'a T, Values<'a>)> {
        records.iter().map(|(record, row)| (record, self.events.values(self.rows.get(*row))))
    }
}

fn within<T>(records: &[T], function: FunctionId, site: impl Fn(&T) -> &Site) -> &[T] {
    let rest = &records[records.partition_point(|record| site(record).function < function)..];
    &rest[..rest.partition_point(|record| site(record).function == function)]
}
