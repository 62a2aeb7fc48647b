//! Names the native code that ticks fell in.

use std::path::Path;
use std::sync::Arc;

use object::{Object as _, ObjectSegment};

use crate::binary::{Binary, Finder};
use crate::jit::Warning;
use crate::{Lookup, Symbolizer};
use stacks::{Frame, Object};

/// The executable or a shared library.
pub(super) struct Library {
    pub(super) path: String,
    /// The offset in the file at which its mapped code ends.
    pub(super) code_end: u64,
}

impl Library {
    /// A frame for each of these offsets in the file.
    pub(super) fn frames(
        &self,
        offsets: &[u64],
        finder: &Finder,
        warnings: &mut Vec<Warning>,
    ) -> Vec<Frame> {
        let object = Object::new(&self.path);
        let cause = match finder.find(Path::new(&self.path), None) {
            Ok(binary) if self.could_be(&binary) => {
                let symbolizer = Symbolizer::new(binary, finder);
                return named_frames(&symbolizer, &symbolizer.object(&self.path).into(), offsets);
            }
            Ok(_) => "the file has changed since the log was written".to_owned(),
            Err(error) => error.to_string(),
        };
        warnings.push(Warning::UnnamedLibrary { path: self.path.clone(), cause });
        vec![Frame::new(Some(object.into()), None, Vec::new()); offsets.len()]
    }

    /// The log has no build ids, but another build seldom has a segment ending on the same page.
    fn could_be(&self, binary: &Binary) -> bool {
        const PAGE_SIZES: [u64; 3] = [4 << 10, 16 << 10, 64 << 10];
        binary.elf().parse().segments().any(|segment| {
            let (offset, size) = segment.file_range();
            let page_end = |page| offset.saturating_add(size).checked_next_multiple_of(page);
            PAGE_SIZES.map(page_end).contains(&Some(self.code_end))
        })
    }
}

fn named_frames(symbolizer: &Symbolizer, object: &Arc<Object>, offsets: &[u64]) -> Vec<Frame> {
    let addresses = Vec::from_iter(offsets.iter().map(|&offset| symbolizer.address_of(offset)));
    let lookups = Vec::from_iter(addresses.iter().flatten().copied().map(Lookup::Instruction));
    // Damaged pseudo probes leave the code without names.
    let places = symbolizer.locate(&lookups).map(|found| found.places).unwrap_or_default();
    let mut places = places.into_iter();
    let frame = |address: Option<crate::ElfAddress>| {
        let scopes = address.and_then(|_| places.next()).map(|place| place.scopes);
        Frame::new(Some(object.clone()), address.map(|at| at.0), scopes.unwrap_or_default())
    };
    addresses.into_iter().map(frame).collect()
}
