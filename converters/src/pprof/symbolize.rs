//! Takes from the binaries what a profile lacks: names, and the addresses of instructions.

use std::path::Path;
use std::sync::Arc;

use stacks::{Frame, FrameId, Object, Stacks};
use symbols::{Cause, Finder, Lookup, NotFound, Symbolizer, Wanted, WarningKind};

use super::addresses::Addresses;
use super::proto;
use crate::Warning;

/// Some locations of one mapping.
pub(super) struct Mapped<'p> {
    pub(super) mapping: &'p proto::Mapping,
    pub(super) object: &'p Object,
    /// Their frames, each with the address in the profiled process.
    pub(super) frames: Vec<(FrameId, u64)>,
    /// The binary to use in place of the one that the mapping names.
    pub(super) binary: Option<&'p Path>,
}

impl Mapped<'_> {
    /// Whether the mapping has a path or a build id to look for.
    pub(super) fn can_be_found(&self) -> bool {
        self.wanted().is_file() || (self.object.path.is_empty() && self.object.build_id.is_some())
    }

    /// Gives frames that have names already the addresses of their instructions in the binary. If
    /// that is not at hand they keep the profile's, which only disassembly will miss.
    pub(super) fn relocate(&self, finder: &Finder, stacks: &mut Stacks) {
        if !self.is_verified() || self.mapping.is_identity() {
            return;
        }
        let Ok(symbolizer) = Symbolizer::find(finder, &self.wanted()) else { return };
        let mut addresses = Addresses::new(self.mapping, &symbolizer);
        for &(id, address) in &self.frames {
            if let Some(instruction) = addresses.instruction(address) {
                stacks.frames_mut()[id.index()].address = Some(instruction.0);
            }
        }
    }

    /// Gives the frames their inline chains, and returns what could not be done.
    pub(super) fn symbolize(&self, finder: &Finder, stacks: &mut Stacks) -> Vec<Warning> {
        let symbolizer = match Symbolizer::find(finder, &self.wanted()) {
            Ok(symbolizer) => symbolizer,
            Err(why) => return Vec::from_iter(self.gap(&Cause::NotFound(why), self.frames.len())),
        };
        let found = symbolizer.binary().path();
        let is_verified = self.is_verified();
        let mut addresses = Addresses::new(self.mapping, &symbolizer);
        let lookups = self.frames.iter().filter_map(|&(id, address)| {
            Some((id, Lookup::Instruction(addresses.instruction(address)?)))
        });
        let (frames, lookups): (Vec<FrameId>, Vec<Lookup>) = lookups.unzip();
        let outside = self.frames.len() - frames.len();
        if outside > 0 && !is_verified {
            let why = NotFound::Rebuilt(found.to_owned());
            return Vec::from_iter(self.gap(&Cause::NotFound(why), self.frames.len()));
        }
        let resolution = match symbolizer.locate(&lookups) {
            Ok(resolution) => resolution,
            Err(error) => {
                return Vec::from_iter(self.gap(&Cause::Damaged(error.to_string()), lookups.len()));
            }
        };

        let path = match self.object.path.as_str() {
            "" => found.to_string_lossy(),
            path => path.into(),
        };
        let object = Arc::new(symbolizer.object(path));
        let mut unnamed = outside;
        for (id, place) in frames.iter().zip(resolution.places) {
            unnamed += usize::from(!place.is_named);
            let mut frame = Frame::new(Some(object.clone()), Some(place.address.0), place.scopes);
            frame.entry = place.entry.map(|entry| entry.0);
            stacks.frames_mut()[id.index()] = frame;
        }
        let gap = match resolution.gap {
            None | Some(Cause::Stripped) if unnamed == 0 => None,
            Some(Cause::Stripped) => self.gap(&Cause::Stripped, unnamed),
            Some(cause) => self.gap(&cause, lookups.len()),
            None => Some(Warning::Symbols {
                kind: WarningKind::Other,
                text: format!("{}: no symbol covers {}", object.path, locations(unnamed)),
            }),
        };
        let doubt = (!is_verified).then(|| Warning::UnverifiedBinary(found.to_owned()));
        doubt.into_iter().chain(gap).collect()
    }

    fn wanted(&self) -> Wanted {
        let path = self.binary.unwrap_or(Path::new(&self.object.path));
        Wanted::new(path, self.object.build_id.as_deref())
    }

    /// Whether a binary that is found is the one that ran. One that the user named is taken on
    /// their word.
    fn is_verified(&self) -> bool {
        self.object.build_id.is_some() || self.binary.is_some()
    }

    fn gap(&self, cause: &Cause, count: usize) -> Option<Warning> {
        // The share of the cost is not known yet, so every gap counts as worth a word.
        let warning = cause.warning(&self.object.path, 1.0, &locations(count))?;
        Some(Warning::Symbols { kind: warning.kind(), text: warning.to_string() })
    }
}

fn locations(count: usize) -> String {
    if count == 1 { "1 location".to_owned() } else { format!("{count} locations") }
}
