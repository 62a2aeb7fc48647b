//! Puts the inline chains from the binaries into the frames of a profile's stacks.

use std::sync::Arc;

use callgrind_fmt::Profile;
use rustc_hash::FxHashMap;
use stacks::graph::LoadError;
use stacks::{Frame, Function, Object, Stacks};
use symbols::Located;

use super::binaries::{AddressChains, is_placeholder, names_better};
use super::names::RealNames;

/// The stacks of `profile`, with a new chain in each frame about which its binary says more.
pub(super) fn with_new_chains(
    profile: Profile,
    found: &AddressChains,
) -> Result<Stacks, LoadError> {
    let symbols = profile.symbols();
    let objects: FxHashMap<_, _> = symbols
        .objects()
        .map(|(id, object)| ((object.path.to_str().into_owned(), object.build_id.clone()), id))
        .collect();
    let id_of = |object: &Object| {
        objects.get(&(object.path.clone(), object.build_id.clone().unwrap_or_default())).copied()
    };
    let mut hosts = Hosts { names: RealNames::of(symbols), declared: FxHashMap::default() };
    let mut stacks = Stacks::try_from(profile)?;
    for frame in stacks.frames_mut() {
        let key = frame.object.as_deref().and_then(id_of).zip(frame.address);
        if let Some(place) = key.and_then(|key| found.places.get(&key)) {
            replace_chain(frame, place, &mut hosts);
        }
    }
    Ok(stacks)
}

fn replace_chain(frame: &mut Frame, place: &Located, hosts: &mut Hosts) {
    let old_host = &frame.scopes()[0].function;
    let mut scopes = place.scopes.clone();
    let says_more = place.has_debug_info()
        || (is_unnamed(old_host) && names_better(place, old_host.name.as_bytes()));
    if !says_more {
        scopes = frame.scopes().to_vec();
    } else if !is_unnamed(old_host) && old_host.file.is_some() {
        // The profile knew this function, and the user may have renamed it since.
        scopes[0].function = hosts.keep(old_host, &scopes[0].function);
    }
    *frame = Frame::new(frame.object.clone(), Some(place.address.0), scopes);
    frame.entry = place.entry.map(|entry| entry.0);
}

/// The real functions that keep the profile's names.
struct Hosts {
    names: RealNames,
    /// Those that had no declaration, and what they have become.
    declared: FxHashMap<Arc<Function>, Arc<Function>>,
}

impl Hosts {
    /// Valgrind files a function under the source of its first instruction, which may be inlined
    /// from a header. Such a function moves to where the binary declares it.
    fn keep(&mut self, old: &Arc<Function>, in_binary: &Function) -> Arc<Function> {
        if old.line != 0 || in_binary.line == 0 {
            return Arc::clone(old);
        }
        let declare = || {
            let name = self.names.replacement(&old.name, Some(&in_binary.name));
            let name = name.unwrap_or_else(|| old.name.clone());
            let file = in_binary.file.clone().or_else(|| old.file.clone());
            Arc::new(Function::new(name).declared_at(file, in_binary.line))
        };
        Arc::clone(self.declared.entry(Arc::clone(old)).or_insert_with(declare))
    }
}

fn is_unnamed(function: &Function) -> bool {
    function.probe.is_none() && is_placeholder(function.name.as_bytes())
}
