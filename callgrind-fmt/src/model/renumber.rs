//! Numbers symbols in an order that follows from what they are, not from how they arrived.

use std::{iter, mem};

use super::stacks::order::{self, Usage};
use super::{FileId, FunctionId, ObjectId, Part, Routine, RoutineId, Symbols};
use crate::Overflow;

/// Sorts the symbols that `parts` use, drops the others, and gives the new ids to their records and
/// their stacks. `root` is kept too, and the result is its new id.
pub(super) fn renumber(
    symbols: &mut Symbols,
    parts: &mut [Part],
    root: Option<RoutineId>,
) -> Result<Option<RoutineId>, Overflow> {
    let mut used = Used::by_records(symbols, parts);
    let mut usages = Vec::new();
    for table in parts.iter().filter_map(Part::stacks) {
        let usage = Usage::of(table);
        for frame in usage.frames(table) {
            used.routines[frame.routine.index()] = true;
            used.files[frame.at.file.index()] = true;
        }
        usages.push(usage);
    }
    root.inspect(|root| used.routines[root.index()] = true);

    let ids = sort_symbols(symbols, parts, used);
    let tables = parts.iter_mut().filter_map(|part| part.stacks.as_deref_mut());
    for (table, usage) in iter::zip(tables, usages) {
        order::renumber(table, &usage, |frame| {
            frame.routine = ids.routine(frame.routine);
            frame.at.file = ids.file(frame.at.file);
        })?;
    }
    Ok(root.map(|root| ids.routine(root)))
}

/// As [`renumber`], for parts that have no stacks.
pub(super) fn renumber_graphs(symbols: &mut Symbols, parts: &mut [Part]) {
    let used = Used::by_records(symbols, parts);
    sort_symbols(symbols, parts, used);
}

/// As [`renumber`], where only functions have been added since that was last called.
pub(super) fn renumber_functions(symbols: &mut Symbols, parts: &mut [Part]) {
    let used = Used::by_records(symbols, parts);
    let (functions, ids) = sort(mem::take(&mut symbols.functions).into_vec(), &used.functions);
    symbols.functions = functions.into();
    for part in parts {
        for_each_reference(part, |function, _| *function = FunctionId(ids[function.index()]));
    }
}

/// The new ids of files and routines, by their old ones.
struct NewIds {
    files: Vec<u32>,
    routines: Vec<u32>,
}

impl NewIds {
    fn file(&self, old: FileId) -> FileId {
        FileId(self.files[old.index()])
    }

    fn routine(&self, old: RoutineId) -> RoutineId {
        RoutineId(self.routines[old.index()])
    }
}

/// Keeps what is `used` and what that refers to, and gives the records of `parts` the new ids.
fn sort_symbols(symbols: &mut Symbols, parts: &mut [Part], mut used: Used) -> NewIds {
    used.add_referred(symbols);
    let old = mem::take(symbols);
    let (objects, object_ids) = sort(old.objects.into_vec(), &used.objects);
    let (files, file_ids) = sort(old.files.into_vec(), &used.files);
    let mut ids = NewIds { files: file_ids, routines: Vec::new() };

    let mut routines = old.routines.into_vec();
    for routine in &mut routines {
        routine.object = ObjectId(object_ids[routine.object.index()]);
        routine.file = ids.file(routine.file);
        routine.inlined.iter_mut().for_each(|copy| copy.site.file = ids.file(copy.site.file));
    }
    let order = tree_order(&routines, &used.routines);
    (routines, ids.routines) = arrange(routines, &order);
    for copy in routines.iter_mut().flat_map(|routine| &mut routine.inlined) {
        copy.parent = ids.routine(copy.parent);
    }

    let mut functions = old.functions.into_vec();
    functions.iter_mut().for_each(|function| function.routine = ids.routine(function.routine));
    let (functions, function_ids) = sort(functions, &used.functions);
    for part in parts {
        for_each_reference(part, |function, file| {
            *function = FunctionId(function_ids[function.index()]);
            file.into_iter().for_each(|file| *file = ids.file(*file));
        });
    }
    *symbols = Symbols {
        objects: objects.into(),
        files: files.into(),
        routines: routines.into(),
        functions: functions.into(),
    };
    ids
}

/// Returns the used items in order, and the new id for each old one.
fn sort<T: Ord + Clone>(items: Vec<T>, used: &[bool]) -> (Vec<T>, Vec<u32>) {
    let mut keys: Vec<(T, u32)> = with_ids(&items, used).map(|(it, id)| (it.clone(), id)).collect();
    keys.sort_unstable();
    let order: Vec<u32> = keys.into_iter().map(|(_, id)| id).collect();
    arrange(items, &order)
}

/// The used items, each with its id.
fn with_ids<'a, T>(items: &'a [T], used: &'a [bool]) -> impl Iterator<Item = (&'a T, u32)> {
    items.iter().zip(0..).filter(|&(_, id)| used[id as usize])
}

/// Returns the items whose old ids are in `order`, in that order, and the new id for each old one.
/// They are moved in place, since a table of routines can take many megabytes.
fn arrange<T>(mut items: Vec<T>, order: &[u32]) -> (Vec<T>, Vec<u32>) {
    const DROPPED: u32 = u32::MAX;
    let mut new_ids = vec![DROPPED; items.len()];
    for (new, &old) in (0..).zip(order) {
        new_ids[old as usize] = new;
    }
    // Each swap puts one item in its place for good.
    let mut places = new_ids.clone();
    for at in 0..items.len() {
        while places[at] != DROPPED && places[at] as usize != at {
            let place = places[at] as usize;
            items.swap(at, place);
            places.swap(at, place);
        }
    }
    items.truncate(order.len());
    (items, new_ids)
}

/// The ids of the used routines, with each real function before its inline tree, depth first.
fn tree_order(routines: &[Routine], used: &[bool]) -> Vec<u32> {
    let mut real = Vec::new();
    let mut copies = Vec::new();
    for (routine, id) in with_ids(routines, used) {
        match routine.inlined {
            None => real.push(((routine.object, routine.file), routine.name.as_bytes(), id)),
            Some(_) => copies.push((routine, id)),
        }
    }
    // This is the order of `Routine` itself. Sorting by file first is faster, because the names
    // of one file fit in the processor's cache.
    real.sort_unstable_by_key(|&(place, ..)| place);
    for neighbours in real.chunk_by_mut(|a, b| a.0 == b.0) {
        neighbours.sort_unstable_by(|&(_, a, a_id), &(_, b, b_id)| {
            a.cmp(b).then_with(|| routines[a_id as usize].cmp(&routines[b_id as usize]))
        });
    }

    // Copies sort by their parent first, so siblings are side by side.
    copies.sort_unstable();
    let parent = |(routine, _): &(&Routine, u32)| routine.inlined.map(|copy| copy.parent);
    let mut children = vec![&copies[..0]; routines.len()];
    for siblings in copies.chunk_by(|a, b| parent(a) == parent(b)) {
        if let Some(parent) = parent(&siblings[0]) {
            children[parent.index()] = siblings;
        }
    }
    let mut order = Vec::with_capacity(real.len() + copies.len());
    let mut pending: Vec<u32> = real.iter().rev().map(|&(.., id)| id).collect();
    while let Some(id) = pending.pop() {
        order.push(id);
        pending.extend(children[id as usize].iter().rev().map(|&(_, id)| id));
    }
    order
}

/// Which symbols are to be kept, by id.
struct Used {
    objects: Vec<bool>,
    files: Vec<bool>,
    routines: Vec<bool>,
    functions: Vec<bool>,
}

impl Used {
    fn by_records(symbols: &Symbols, parts: &mut [Part]) -> Self {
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
        used
    }

    /// Adds the symbols that the used ones refer to.
    fn add_referred(&mut self, symbols: &Symbols) {
        for (id, function) in symbols.functions() {
            self.routines[function.routine.index()] |= self.functions[id.index()];
        }
        // Backwards, since a parent's id is below its children's.
        for (index, routine) in symbols.routines.iter().enumerate().rev() {
            if self.routines[index] {
                self.objects[routine.object.index()] = true;
                self.files[routine.file.index()] = true;
                if let Some(inlined) = routine.inlined {
                    self.routines[inlined.parent.index()] = true;
                    self.files[inlined.site.file.index()] = true;
                }
            }
        }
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
