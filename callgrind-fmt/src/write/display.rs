//! The names that stock viewers show, derived from what each function is.

use rustc_hash::FxHashMap;

use crate::{Function, FunctionId, Routine, Symbols};

/// What KCachegrind tells functions apart by: the name and the basenames of file and object.
type ViewerKey<'a> = (Vec<u8>, &'a [u8], &'a [u8]);

/// A name for each function, by id, such that no viewer takes two functions for one.
///
/// It is `name` or `name'host`, then ` [2]` and so on where that is taken, then `'2` for a deeper
/// recursion level.
pub(super) fn display_names(symbols: &Symbols) -> Vec<Vec<u8>> {
    let hosts = hosts(symbols);
    let functions: Vec<(FunctionId, &Function)> = symbols.functions().collect();
    let mut routines: Vec<_> = functions.chunk_by(|a, b| a.1.routine == b.1.routine).collect();
    // Real functions have the first claim to their names.
    routines.sort_by_key(|levels| symbols.routine_of(levels[0].0).inlined.is_some());

    // Each name that is taken, with the last number that was given to a duplicate of it.
    let mut taken: FxHashMap<ViewerKey<'_>, u32> = FxHashMap::default();
    taken.reserve(functions.len());
    let mut names = vec![Vec::new(); functions.len()];
    for levels in routines {
        let id = levels[0].1.routine;
        let routine = &symbols[id];
        let key = |number, level| {
            let name = spell(routine, hosts[id.index()], number, level);
            (name, symbols[routine.file].basename(), symbols[routine.object].path.basename())
        };
        let keys = |number| levels.iter().map(|(_, node)| key(number, node.level)).collect();
        let plain: Vec<_> = keys(1);
        let chosen = match plain.iter().find_map(|key| Some((key, *taken.get(key)?))) {
            None => plain,
            Some((clash, mut number)) => loop {
                number += 1;
                let numbered: Vec<_> = keys(number);
                if !numbered.iter().any(|key| taken.contains_key(key)) {
                    taken.insert(clash.clone(), number);
                    break numbered;
                }
            },
        };
        for ((function, _), key) in levels.iter().zip(chosen) {
            names[function.index()] = key.0.clone();
            taken.insert(key, 1);
        }
    }
    names
}

/// The real function that holds each routine, by id.
fn hosts(symbols: &Symbols) -> Vec<&Routine> {
    let mut hosts = Vec::new();
    for (_, routine) in symbols.routines() {
        hosts.push(routine.inlined.map_or(routine, |inlined| hosts[inlined.parent.index()]));
    }
    hosts
}

fn spell(routine: &Routine, host: &Routine, number: u32, level: u32) -> Vec<u8> {
    let mut name = match routine.inlined {
        Some(_) => [routine.name.as_bytes(), b"'", host.name.as_bytes()].concat(),
        None => routine.name.as_bytes().to_vec(),
    };
    if number > 1 {
        name.extend_from_slice(format!(" [{number}]").as_bytes());
    }
    if level > 1 {
        name.extend_from_slice(format!("'{level}").as_bytes());
    }
    name
}
