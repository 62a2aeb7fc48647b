//! Tells from a profile of Valgrind's how the program ended. Its header says "Program termination"
//! after a crash too, so only the functions that ran can tell.

use crate::{Caveat, Part, Profile};

const TERMINATION: &[u8] = b"Trigger: Program termination";
const STARTS: [&[u8]; 1] = [b"(below main)"];
const EXITS: [&[u8]; 4] = [b"exit", b"_exit", b"_Exit", b"quick_exit"];
const ABORTS: [&[u8]; 1] = [b"abort"];

/// The caveat that the end of the run calls for, if any.
pub(super) fn of_run(profile: &Profile) -> Option<Caveat> {
    let is_last_dump = |part: &Part| {
        let header = part.header();
        header.is_by_valgrind() && header.descriptions.iter().any(|it| it.as_bytes() == TERMINATION)
    };
    // A selection or a cut may have left out the very functions that tell.
    let is_partial = |caveat: &Caveat| matches!(caveat, Caveat::Selection(_) | Caveat::CutOff);
    if profile.caveats().iter().any(is_partial) || !profile.parts().iter().any(is_last_dump) {
        return None;
    }
    if has_run(profile, &EXITS) {
        None
    } else if has_run(profile, &ABORTS) {
        Some(Caveat::ProgramFailed("it called abort".to_owned()))
    } else {
        has_run(profile, &STARTS).then_some(Caveat::NoExit)
    }
}

/// Whether a function with one of these names has cost of its own. While collection is off, a
/// function can still appear as a caller.
fn has_run(profile: &Profile, names: &[&[u8]]) -> bool {
    let symbols = profile.symbols();
    symbols.functions().any(|(id, _)| {
        let name = symbols.routine_of(id).name.as_bytes();
        // Valgrind can append the callers to a name, each after an apostrophe.
        let is_named =
            |wanted: &&[u8]| matches!(name.strip_prefix(*wanted), Some([] | [b'\'', ..]));
        let has_cost = |part: &Part| {
            part.costs_of(id).any(|(_, values)| values.iter().any(|value| value > Some(0)))
        };
        names.iter().any(is_named) && profile.parts().iter().any(has_cost)
    })
}
