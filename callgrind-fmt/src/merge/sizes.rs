//! Puts the size of a binary's code beside the cost of running that same binary.
//!
//! Functions are matched by their object, and so by its path. A size that stood beside no cost
//! because the binary was measured in another folder would read as code that never runs.

use std::collections::{BTreeMap, BTreeSet};

use super::MergeWarning;
use crate::rewrite::{Edit, edited};
use crate::{Error, Event, Object, Profile};

#[derive(Debug, Default)]
pub(super) struct Sizes {
    /// The objects of the inputs that hold nothing but code size, and those of all others.
    measured: BTreeSet<Object>,
    ran: BTreeSet<Object>,
}

impl Sizes {
    pub(super) fn add(&mut self, profile: &Profile) {
        let is_size = profile.events().iter().all(Event::describes_code);
        let objects = profile.symbols().objects().map(|(_, object)| object.clone());
        let known = if is_size { &mut self.measured } else { &mut self.ran };
        known.extend(objects.filter(|object| !object.path.is_unknown()));
    }

    /// Moves the size of each binary to the object under which that build ran.
    pub(super) fn align(
        self,
        merged: Profile,
        warnings: &mut Vec<MergeWarning>,
    ) -> Result<Profile, Error> {
        let mut moves = Moves::default();
        for measured in self.measured.difference(&self.ran).filter(|_| !self.ran.is_empty()) {
            if let Some(ran) = self.ran.iter().find(|ran| is_same_build(measured, ran)) {
                warnings.retain(|it| *it != MergeWarning::SeveralBuilds(measured.path.clone()));
                moves.0.insert(measured.clone(), ran.clone());
            } else if let Some(ran) =
                self.ran.iter().find(|it| it.path.basename() == measured.path.basename())
            {
                let (measured, ran) = (measured.path.clone(), ran.path.clone());
                return Err(Error::SizeOfOtherBuild { measured, ran });
            } else {
                warnings.push(MergeWarning::NeverRan(measured.path.clone()));
            }
        }
        if moves.0.is_empty() {
            return Ok(merged);
        }
        edited(&merged, &moves)
    }
}

/// Valgrind gives no build ids, and then only the path can tell.
fn is_same_build(a: &Object, b: &Object) -> bool {
    if a.build_id.is_empty() || b.build_id.is_empty() {
        return a.path == b.path;
    }
    a.build_id == b.build_id
}

#[derive(Default)]
struct Moves(BTreeMap<Object, Object>);

impl Edit for Moves {
    fn object(&self, object: &Object) -> Object {
        self.0.get(object).unwrap_or(object).clone()
    }

    fn keeps_stacks(&self) -> bool {
        true
    }
}
