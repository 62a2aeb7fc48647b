//! Numbers symbols in an order that follows from what they are, not from how they arrived.

use super::stack_order;
use super::table::Table;
use super::{FileId, FunctionId, ObjectId, Part, Routine, RoutineId, Symbols};

/// Makes a sorted table of the symbols that `parts` use, and gives their records its ids.
pub(super) fn renumber(old: Symbols, parts: &mut [Part]) -> Symbols {
    let used = Used::find(&old, parts);
    let (objects, object_ids) =
        arrange(sorted(old.objects.into_vec(), &used.objects), used.objects.len());
    let (files, file_ids) = arrange(sorted(old.files.into_vec(), &used.files), used.files.len());
    let new_file = |file: &mut FileId| *file = FileId(file_ids[file.index()]);

    let mut routines = old.routines.into_vec();
    for routine in &mut routines {
        routine.object = ObjectId(object_ids[routine.object.index()]);
        new_file(&mut routine.file);
        routine.inlined.iter_mut().for_each(|copy| new_file(&mut copy.site.file));
    }
    let routines = in_tree_order(sorted(routines, &used.routines), used.routines.len());
    let (mut routines, routine_ids) = arrange(routines, used.routines.len());
    let new_routine = |routine: &mut RoutineId| *routine = RoutineId(routine_ids[routine.index()]);
    routines
        .iter_mut()
        .flat_map(|routine| &mut routine.inlined)
        .for_each(|copy| new_routine(&mut copy.parent));

    let mut functions = old.functions.into_vec();
    functions.iter_mut().for_each(|function| new_routine(&mut function.routine));
    let (functions, function_ids) =
        arrange(sorted(functions, &used.functions), used.functions.len());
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

/// The used items in order, each with its old id.
fn sorted<T: Ord>(items: Vec<T>, used: &[bool]) -> Vec<(T, usize)> {
    let mut items: Vec<_> = items.into_iter().zip(0..).filter(|&(_, id)| used[id]).collect();
    items.sort_unstable();
    items
}

/// The items alone, and the new id for each old one.
fn arrange<T>(items: Vec<(T, usize)>, old_count: usize) -> (Vec<T>, Vec<u32>) {
    let mut ids = vec![0; old_count];
    (0..).zip(&items).for_each(|(new, (_, old))| ids[*old] = new);
    (items.into_iter().map(|(item, _)| item).collect(), ids)
}

/// Puts each real function before its inline tree, depth first. `routines` are sorted while they
/// still name their parents by old ids, so siblings are side by side.
fn in_tree_order(mut routines: Vec<(Routine, usize)>, old_count: usize) -> Vec<(Routine, usize)> {
    let parent = |(routine, _): &(Routine, _)| routine.inlined.map(|copy| copy.parent);
    let mut real = &routines[..0];
    let mut children = vec![&routines[..0]; old_count];
    for siblings in routines.chunk_by(|a, b| parent(a) == parent(b)) {
        match parent(&siblings[0]) {
            Some(parent) => children[parent.index()] = siblings,
            None => real = siblings,
        }
    }
    let mut places = vec![0; old_count];
    let mut pending: Vec<usize> = real.iter().rev().map(|&(_, id)| id).collect();
    for place in 0..routines.len() {
        let Some(id) = pending.pop() else { break };
        places[id] = place;
        pending.extend(children[id].iter().rev().map(|&(_, id)| id));
    }
    routines.sort_by_cached_key(|&(_, id)| places[id]);
    routines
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
