//! Gives a Rust function one name in two builds that use different symbol manglings.
//!
//! The legacy mangling has `app::Stack<T>::push` where v0 has `<app::Stack<u8>>::push` and one more
//! name for every other instance. Only names that one side has and the other lacks are joined.

use std::collections::{BTreeMap, BTreeSet};

use inlinegrind_text::names::components;
use rustc_hash::FxHashMap;

use super::matching::stable_name;
use crate::{Name, Profile};

/// The name of the file and the line that declare a function.
type Declaration<'a> = (&'a [u8], Option<u32>);
/// The Rust functions of one side, by their stable names.
type Functions<'a> = BTreeMap<Name, Declaration<'a>>;

/// For each name that the other side spells differently, the name that both are to use.
pub(super) fn common_names(old: &[Profile], new: &[Profile]) -> FxHashMap<Name, Name> {
    let [old, new] = [old, new].map(rust_functions);
    let mut unmatched = [only_in(&old, &new), only_in(&new, &old)];
    let mut names = FxHashMap::default();
    join_by(&mut unmatched, &mut names, |name, (file, _)| Some((file, plain_path(name))));
    // The paths differ where an `impl` is in another module than its type, or is for any type.
    join_by(&mut unmatched, &mut names, |name, (file, line)| {
        Some((file, line?, plain_path(name).pop()))
    });
    names
}

fn rust_functions(profiles: &[Profile]) -> Functions<'_> {
    let mut functions = Functions::new();
    for symbols in profiles.iter().map(Profile::symbols) {
        for (_, routine) in symbols.routines() {
            let file = symbols[routine.file].basename();
            // Without debug info, Rust shows in a path that has no list of parameters.
            let name = routine.name.to_str();
            let looks_like_rust = || name.contains("::") && !name.ends_with([')', ']']);
            if file.ends_with(b".rs") || (symbols[routine.file].is_unknown() && looks_like_rust()) {
                functions.insert(stable_name(&routine.name).into_owned(), (file, routine.line));
            }
        }
    }
    functions
}

fn only_in<'a>(side: &Functions<'a>, other: &Functions<'_>) -> Functions<'a> {
    let unmatched = side.iter().filter(|(name, _)| !other.contains_key(*name));
    unmatched.map(|(name, &declaration)| (name.clone(), declaration)).collect()
}

/// Moves the functions whose `key` both sides have from `unmatched` to `names`.
fn join_by<'a, K: Ord>(
    unmatched: &mut [Functions<'a>; 2],
    names: &mut FxHashMap<Name, Name>,
    key: impl Fn(&Name, Declaration<'a>) -> Option<K>,
) {
    let mut groups = BTreeMap::<K, [BTreeSet<Name>; 2]>::new();
    for (side, functions) in unmatched.iter().enumerate() {
        for (name, &declaration) in functions {
            if let Some(key) = key(name, declaration) {
                groups.entry(key).or_default()[side].insert(name.clone());
            }
        }
    }
    for [old, new] in groups.into_values() {
        // Several instances on one side go by the one generic name on the other.
        let common = match (old.len(), new.len()) {
            (1.., 1) => new.first(),
            (1, 2..) => old.first(),
            _ => None,
        };
        let Some(common) = common else { continue };
        for name in old.iter().chain(&new) {
            unmatched.iter_mut().for_each(|functions| _ = functions.remove(name));
            names.insert(name.clone(), common.clone());
        }
    }
}

/// The identifiers of a path, without type arguments. The first closure has no number in the legacy
/// mangling, which also calls the body of an `async fn` a closure.
fn plain_path(name: &Name) -> Vec<String> {
    let name = name.to_str();
    let path = components(&name).into_iter().map(|component| match component.is_closure() {
        true => {
            let number = component.identifier.rsplit_once('#').map_or("0}", |(_, number)| number);
            format!("{{closure#{number}")
        }
        false => component.identifier.into_owned(),
    });
    path.collect()
}
