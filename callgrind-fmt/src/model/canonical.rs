//! Brings the records of a part into canonical form: sorted, and each thing said once.

use std::cmp::Ordering;
use std::mem;

use super::arena::{Arena, Span};
use super::{Call, FunctionId, Jump, Part, Site};
use crate::{Aggregate, Events, Overflow};

/// Clears the kinds of position that the header does not list.
pub(super) fn drop_positions(part: &mut Part) {
    let kinds = part.header.positions;
    for (site, _) in &mut part.costs {
        site.position = kinds.keep(site.position);
    }
    for (call, _) in &mut part.calls {
        call.site.position = kinds.keep(call.site.position);
        call.target = kinds.keep(call.target);
    }
    for jump in &mut part.jumps {
        jump.site.position = kinds.keep(jump.site.position);
        jump.target.position = kinds.keep(jump.target.position);
    }
}

/// The same for the frames of the part's stacks.
pub(super) fn drop_frame_positions(part: &mut Part) {
    let kinds = part.header.positions;
    for frame in part.stacks.iter_mut().flat_map(|table| table.frames_mut()) {
        if !kinds.instr {
            (frame.address, frame.entry, frame.at.index) = (0, 0, None);
        }
        if !kinds.line {
            (frame.at.line, frame.at.column) = (0, 0);
        }
    }
}

/// Sorts the records of a part and combines those that describe the same thing.
pub(super) fn combine(part: &mut Part) -> Result<(), Overflow> {
    drop_positions(part);
    let old = mem::take(&mut part.values);
    part.values = Arena::sized_like(&old);
    let mut rows = RowCombiner { events: &part.events, old: &old, new: &mut part.values };
    rows.combine(&mut part.costs)?;
    rows.combine(&mut part.calls)?;

    sort(&mut part.jumps, |jump| jump);
    let mut result = Ok(());
    part.jumps.dedup_by(|next, kept| {
        let is_same = kept.compare(next).is_eq();
        if is_same {
            result = result.and(kept.absorb(next));
        }
        is_same
    });
    result
}

/// Adds the records and the header of `other` to `part`. Neither has stacks.
pub(super) fn join(part: &mut Part, other: &mut Part) -> Result<(), Overflow> {
    let (mut summary, more) = (summary_or_totals(part)?, summary_or_totals(other)?);
    part.events.combine(&mut summary, more)?;
    drop_positions(other);
    if part.header.positions != other.header.positions {
        drop_positions(part);
    }
    part.header.merge(&other.header);
    part.header.summary = Some(summary);
    for &(site, row) in &other.costs {
        part.costs.push((site, part.values.push(other.values.get(row))));
    }
    for &(call, row) in &other.calls {
        part.calls.push((call, part.values.push(other.values.get(row))));
    }
    part.jumps.append(&mut other.jumps);
    Ok(())
}

/// The cost of the whole run: what the header states, or else what the cost lines add up to.
fn summary_or_totals(part: &Part) -> Result<Vec<Option<i64>>, Overflow> {
    let mut summary = part.events.empty_row();
    match &part.header.summary {
        Some(stated) => part.events.combine(&mut summary, stated.iter().copied())?,
        None => {
            for (_, values) in part.costs() {
                part.events.combine(&mut summary, values.iter())?;
            }
        }
    }
    Ok(summary)
}

/// Works out the totals, and forgets a summary that only repeats them.
pub(super) fn total(part: &mut Part) -> Result<(), Overflow> {
    let mut totals = Vec::new();
    for (_, row) in &part.costs {
        part.events.combine_stored(&mut totals, part.values.get(*row))?;
    }
    part.totals = part.events.trim(&totals).to_vec();

    let totals = part.totals().to_vec();
    part.header.summary = part.header.summary.take().and_then(|stated| {
        let mut summary = totals.clone();
        for (index, event) in part.events.iter().enumerate() {
            if event.is_recorded() && event.aggregate == Aggregate::Sum {
                summary[index] = stated.get(index).copied().flatten().or(Some(0));
            }
        }
        (summary != totals).then_some(summary)
    });
    Ok(())
}

/// A cost line, a call or a jump.
trait Record: Copy {
    fn function(&self) -> FunctionId;

    /// Orders records, of which the equal ones describe the same thing.
    fn compare(&self, other: &Self) -> Ordering;

    /// Adds the counts of an equal record.
    fn absorb(&mut self, other: &Self) -> Result<(), Overflow>;
}

impl Record for Site {
    fn function(&self) -> FunctionId {
        self.function
    }

    fn compare(&self, other: &Self) -> Ordering {
        self.cmp(other)
    }

    fn absorb(&mut self, _: &Self) -> Result<(), Overflow> {
        Ok(())
    }
}

impl Record for Call {
    fn function(&self) -> FunctionId {
        self.site.function
    }

    fn compare(&self, other: &Self) -> Ordering {
        let rest = |call: &Self| (call.column, call.callee, call.target);
        self.site.cmp(&other.site).then_with(|| rest(self).cmp(&rest(other)))
    }

    fn absorb(&mut self, other: &Self) -> Result<(), Overflow> {
        self.count = self.count.checked_add(other.count).ok_or(Overflow)?;
        Ok(())
    }
}

impl Record for Jump {
    fn function(&self) -> FunctionId {
        self.site.function
    }

    fn compare(&self, other: &Self) -> Ordering {
        let rest = |jump: &Self| (jump.target, jump.executed.is_some());
        self.site.cmp(&other.site).then_with(|| rest(self).cmp(&rest(other)))
    }

    fn absorb(&mut self, other: &Self) -> Result<(), Overflow> {
        self.taken = self.taken.checked_add(other.taken).ok_or(Overflow)?;
        if let (Some(executed), Some(more)) = (&mut self.executed, other.executed) {
            *executed = executed.checked_add(more).ok_or(Overflow)?;
        }
        Ok(())
    }
}

/// Sorts by function and then within each. Records mostly come in runs of one function that are in
/// order already, so moving whole runs is several times as fast as one sort of everything.
fn sort<T: Copy, R: Record>(records: &mut Vec<T>, record: impl Fn(&T) -> &R) {
    let same_function = |a: &T, b: &T| record(a).function() == record(b).function();
    if !records.is_sorted_by_key(|item| record(item).function()) {
        let runs = records.chunk_by(same_function);
        let mut runs: Vec<_> = runs.map(|run| (record(&run[0]).function(), run)).collect();
        runs.sort_unstable_by_key(|(function, run)| (*function, run.as_ptr()));
        let mut grouped = Vec::with_capacity(records.len());
        runs.iter().for_each(|(_, run)| grouped.extend_from_slice(run));
        *records = grouped;
    }
    for run in records.chunk_by_mut(same_function) {
        run.sort_by(|a, b| record(a).compare(record(b)));
    }
}

struct RowCombiner<'a> {
    events: &'a Events,
    old: &'a Arena,
    new: &'a mut Arena,
}

impl RowCombiner<'_> {
    fn combine<R: Record>(&mut self, records: &mut Vec<(R, Span)>) -> Result<(), Overflow> {
        sort(records, |(record, _)| record);
        let mut stored = Vec::new();
        let (mut next, mut kept) = (0, 0);
        while let Some(&(mut record, row)) = records.get(next) {
            stored.clear();
            stored.extend_from_slice(self.old.get(row));
            next += 1;
            while let Some((same, row)) =
                records.get(next).filter(|(r, _)| record.compare(r).is_eq())
            {
                record.absorb(same)?;
                self.events.combine_stored(&mut stored, self.old.get(*row))?;
                next += 1;
            }
            records[kept] = (record, self.new.push(self.events.trim(&stored)));
            kept += 1;
        }
        records.truncate(kept);
        Ok(())
    }
}
