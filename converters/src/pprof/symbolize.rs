//! Looks up the addresses that a profile has no names for.

use std::path::Path;
use std::sync::Arc;

use stacks::{Frame, FrameId, Object, Stacks};
use symbols::{Cause, ElfAddress, Finder, Lookup, NotFound, Symbolizer, Wanted, WarningKind};

use super::proto;
use crate::Warning;

/// The locations of one mapping that have only an address.
pub(super) struct Unnamed<'p> {
    pub(super) mapping: &'p proto::Mapping,
    pub(super) object: &'p Object,
    /// Their frames, each with the address in the profiled process.
    pub(super) frames: Vec<(FrameId, u64)>,
    /// The binary to use in place of the one that the mapping names.
    pub(super) binary: Option<&'p Path>,
}

impl Unnamed<'_> {
    pub(super) fn wanted(&self) -> Wanted {
        let path = self.binary.unwrap_or(Path::new(&self.object.path));
        Wanted::new(path, self.object.build_id.as_deref())
    }

    /// Gives the frames their inline chains, and returns what could not be done.
    pub(super) fn symbolize(&self, finder: &Finder, stacks: &mut Stacks) -> Vec<Warning> {
        let symbolizer = match Symbolizer::find(finder, &self.wanted()) {
            Ok(symbolizer) => symbolizer,
            Err(why) => return Vec::from_iter(self.gap(&Cause::NotFound(why), self.frames.len())),
        };
        let found = symbolizer.binary().path();
        // A binary that the user named is taken on their word.
        let is_verified = self.object.build_id.is_some() || self.binary.is_some();
        // pprof's addresses of callers already lie within the call.
        let lookups = self.frames.iter().filter_map(|&(id, address)| {
            Some((id, Lookup::Instruction(self.elf_address(&symbolizer, address)?)))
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

    fn elf_address(&self, symbolizer: &Symbolizer, address: u64) -> Option<ElfAddress> {
        let proto::Mapping { start, limit, file_offset, .. } = *self.mapping;
        // A mapping that spans everything, or nothing, stands for the binary's own addresses.
        if start == 0 && file_offset == 0 && matches!(limit, 0 | u64::MAX) {
            return Some(ElfAddress(address));
        }
        symbolizer.address_of(address.checked_sub(start)?.checked_add(file_offset)?)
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
