//! Numbers symbols in an order that follows from what they are, not from how they arrived.

use super::stack_order;
use super::table::Table;
use super::{FileId, FunctionId, ObjectId, Part, Routine, RoutineId, Symbols};

/// Makes a sorted table of the symbols that `parts` use, and gives their records its ids.
pub(super) fn renumber(old: Symbols, parts: &mut [Part]) -> Symbols {
    let used = Used::find(&old, parts);
    let (objects, object_ids) = sort(old.objects.into_vec(), &used.objects);
    let (files, file_ids) = sort(old.files.into_vec(), &used.files);
    let new_file = |file: &mut FileId| *file = FileId(file_ids[file.index()]);

    let mut routines = old.routines.into_vec();
    for routine in &mut routines {
        routine.object = ObjectId(object_ids[routine.object.index()]);
        new_file(&mut routine.file);
        routine.inlined.iter_mut().for_each(|copy| new_file(&mut copy.site.file));
    }
    let order = tree_order(&routines, &used.routines);
    let (mut routines, routine_ids) = arrange(routines, &order);
    let new_routine = |routine: &mut RoutineId| *routine = RoutineId(routine_ids[routine.index()]);
    routines
        .iter_mut()
        .flat_map(|routine| &mut routine.inlined)
        .for_each(|copy| new_routine(&mut copy.parent));

    let mut functions = old.functions.into_vec();
    functions.iter_mut().for_each(|function| new_routine(&mut function.routine));
    let (functions, function_ids) = sort(functions, &used.functions);
    for part in parts {
        for_each_reference(part, |function, file| {
            *function = FunctionId(function_ids[function.index()]);
            file.into_iter().for_each(new_file);
        });
        if let Some(table) = &mut part.stacks {
            stack_order::renumber(table, |frame| {
                new_routine(&mut frame.routine);
                new_file(&mut frame.at.file);
            });
        }
    }
    Symbols {
        objects: Table::Listed(objects),
        files: Table::Listed(files),
        routines: Table::Listed(routines),
        functions: Table::Listed(functions),
    }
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
            for frame in part.stacks.iter().flat_map(|table| table.frames()) {
                used.routines[frame.routine.index()] = true;
                used.files[frame.at.file.index()] = true;
            }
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
