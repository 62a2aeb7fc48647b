//! Puts the inline chains from the binaries into the frames of a profile's stacks.

use callgrind_fmt::Symbols;
use rustc_hash::FxHashMap;
use stacks::{Frame, Function, Object, Stacks};
use symbols::Located;

use super::binaries::{AddressChains, is_placeholder};

/// Replaces the chain of each frame about which its binary says more. `symbols` are those of the
/// profile that `stacks` were read from.
pub(super) fn replace_chains(stacks: &mut Stacks, symbols: &Symbols, found: &AddressChains) {
    let objects: FxHashMap<_, _> = symbols
        .objects()
        .map(|(id, object)| ((object.path.to_str().into_owned(), object.build_id.clone()), id))
        .collect();
    let id_of = |object: &Object| {
        objects.get(&(object.path.clone(), object.build_id.clone().unwrap_or_default())).copied()
    };
    for frame in stacks.frames_mut() {
        let key = frame.object.as_deref().and_then(id_of).zip(frame.address);
        if let Some(place) = key.and_then(|key| found.places.get(&key)) {
            replace_chain(frame, place);
        }
    }
}

fn replace_chain(frame: &mut Frame, place: &Located) {
    let old_host = &frame.scopes()[0].function;
    let mut scopes = place.scopes.clone();
    let says_more = place.has_debug_info() || (is_unnamed(old_host) && !scopes.is_empty());
    if !says_more {
        scopes = frame.scopes().to_vec();
    } else if !is_unnamed(old_host) && old_host.file.is_some() {
        // The profile knew this function in full, and the user may have renamed it since.
        scopes[0].function = old_host.clone();
    }
    *frame = Frame::new(frame.object.clone(), Some(place.address.0), scopes);
    frame.entry = place.entry.map(|entry| entry.0);
}

fn is_unnamed(function: &Function) -> bool {
    function.probe.is_none() && is_placeholder(function.name.as_bytes())
}
