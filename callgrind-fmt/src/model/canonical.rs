//! The canonical form: an order that follows from what things are, not from how they arrived.

use std::cmp::Ordering;
use std::mem;

use super::rows::{Row, Rows};
use super::{Call, FileId, FunctionId, Jump, ObjectId, Part, Routine, RoutineId, Site, Symbols};
use crate::{Aggregate, Error, Events, Overflow};

/// Makes a sorted table of the symbols that `parts` use, and gives their records its ids.
pub(super) fn renumber(old: &Symbols, parts: &mut [Part]) -> Symbols {
    let used = Used::find(old, parts);
    let mut new = Symbols::default();

    let mut objects = vec![ObjectId(0); used.objects.len()];
    for (object, id) in sorted(old.objects().map(|(id, object)| (object, id)), &used.objects) {
        objects[id.index()] = new.add_object(object.clone());
    }
    let mut files = vec![FileId(0); used.files.len()];
    for (file, id) in sorted(old.files().map(|(id, file)| (file, id)), &used.files) {
        files[id.index()] = new.add_file(file.clone());
    }
    let translated = old.routines().map(|(id, routine)| {
        let mut routine = routine.clone();
        routine.object = objects[routine.object.index()];
        routine.file = files[routine.file.index()];
        if let Some(inlined) = &mut routine.inlined {
            inlined.site.file = files[inlined.site.file.index()];
        }
        (routine, id)
    });
    let routines =
        add_inline_trees(&mut new, sorted(translated, &used.routines), old.routines.len());

    let mut functions = vec![FunctionId(0); used.functions.len()];
    let nodes =
        old.functions().map(|(id, node)| ((routines[node.routine.index()], node.level), id));
    new.functions.reserve(functions.len());
    for ((routine, level), id) in sorted(nodes, &used.functions) {
        functions[id.index()] = new.add_function(routine, level);
    }
    for part in parts {
        for_each_reference(part, |function, file| {
            *function = functions[function.index()];
            if let Some(file) = file {
                *file = files[file.index()];
            }
        });
    }
    new
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>, used: &[bool]) -> Vec<T> {
    let mut items: Vec<T> =
        items.zip(used).filter(|(_, used)| **used).map(|(item, _)| item).collect();
    items.sort_unstable();
    items
}

/// Adds each real function followed by its inline tree, depth first, and gives the new id for each
/// old one. `sorted` still names parents by their old ids, so it holds siblings side by side.
fn add_inline_trees(
    new: &mut Symbols,
    sorted: Vec<(Routine, RoutineId)>,
    old_count: usize,
) -> Vec<RoutineId> {
    let parent = |(routine, _): &(Routine, _)| routine.inlined.map(|inlined| inlined.parent);
    let mut real = &sorted[..0];
    let mut children = vec![&sorted[..0]; old_count];
    for siblings in sorted.chunk_by(|a, b| parent(a) == parent(b)) {
        match parent(&siblings[0]) {
            Some(parent) => children[parent.index()] = siblings,
            None => real = siblings,
        }
    }
    let mut ids = vec![RoutineId(0); old_count];
    let mut pending: Vec<_> = real.iter().rev().collect();
    new.routines.reserve(sorted.len());
    while let Some((routine, old)) = pending.pop() {
        let mut routine = routine.clone();
        if let Some(inlined) = &mut routine.inlined {
            inlined.parent = ids[inlined.parent.index()];
        }
        ids[old.index()] = new.add_routine(routine);
        pending.extend(children[old.index()].iter().rev());
    }
    ids
}

/// Which symbols the records refer to, directly or not, by id.
struct Used {
    objects: Vec<bool>,
    files: Vec<bool>,
    routines: Vec<bool>,
    functions: Vec<bool>,
}

impl Used {
    fn find(symbols: &Symbols, parts: &mut [Part]) -> Self {
        let mut used = Self {
            objects: vec![false; symbols.objects.len()],
            files: vec![false; symbols.files.len()],
            routines: vec![false; symbols.routines.len()],
            functions: vec![false; symbols.functions.len()],
        };
        for part in parts {
            for_each_reference(part, |function, file| {
                used.functions[function.index()] = true;
                if let Some(file) = file {
                    used.files[file.index()] = true;
                }
            });
        }
        for (id, function) in symbols.functions() {
            used.routines[function.routine.index()] |= used.functions[id.index()];
        }
        // Backwards, since a parent's id is below its children's.
        for (index, routine) in symbols.routines.iter().enumerate().rev() {
            if used.routines[index] {
                used.objects[routine.object.index()] = true;
                used.files[routine.file.index()] = true;
                if let Some(inlined) = routine.inlined {
                    used.routines[inlined.parent.index()] = true;
                    used.files[inlined.site.file.index()] = true;
                }
            }
        }
        used
    }
}

fn for_each_reference(
    part: &mut Part,
    mut visit: impl FnMut(&mut FunctionId, Option<&mut FileId>),
) {
    for (site, _) in &mut part.costs {
        visit(&mut site.function, Some(&mut site.file));
    }
    for (call, _) in &mut part.calls {
        visit(&mut call.site.function, Some(&mut call.site.file));
        visit(&mut call.callee, None);
    }
    for jump in &mut part.jumps {
        visit(&mut jump.site.function, Some(&mut jump.site.file));
        visit(&mut jump.target.function, Some(&mut jump.target.file));
    }
}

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

/// Sorts the records of a part and combines those that describe the same thing.
pub(super) fn combine(part: &mut Part) -> Result<(), Error> {
    drop_positions(part);
    let old = mem::take(&mut part.rows);
    part.rows = Rows::sized_like(&old);
    let mut rows = RowCombiner { events: &part.events, old: &old, new: &mut part.rows };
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
    Ok(result?)
}

/// Works out the totals, and forgets a summary that only repeats them.
pub(super) fn total(part: &mut Part) -> Result<(), Overflow> {
    let mut totals = Vec::new();
    for (_, row) in &part.costs {
        part.events.combine_stored(&mut totals, part.rows.get(*row))?;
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
        runs.sort_by_key(|(function, _)| *function);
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
    old: &'a Rows,
    new: &'a mut Rows,
}

impl RowCombiner<'_> {
    fn combine<R: Record>(&mut self, records: &mut Vec<(R, Row)>) -> Result<(), Error> {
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
            records[kept] = (record, self.new.push(self.events.trim(&stored))?);
            kept += 1;
        }
        records.truncate(kept);
        Ok(())
    }
}
