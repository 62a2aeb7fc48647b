//! Names the native code that ticks fell in.

use std::path::Path;
use std::sync::Arc;

use object::{Object as _, ObjectSegment};

use crate::binary::{Binary, Finder};
use crate::jit::Warning;
use crate::symbolize;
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
        let mut object = Object::new(&self.path);
        let cause = match finder.find(Path::new(&self.path), None) {
            Ok(binary) if self.could_be(&binary) => {
                object.build_id = binary.build_id().map(Vec::from);
                object.found = Some(binary.path().to_owned());
                return named_frames(&binary, &object.into(), offsets, finder);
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

fn named_frames(
    binary: &Binary,
    object: &Arc<Object>,
    offsets: &[u64],
    finder: &Finder,
) -> Vec<Frame> {
    let mut sorted: Vec<_> =
        offsets.iter().filter_map(|&offset| binary.address_of(offset)).collect();
    sorted.sort_unstable();
    sorted.dedup();
    let chains = symbolize::chains(binary, finder, &sorted).scopes;
    let frame = |&offset: &u64| {
        let address = binary.address_of(offset);
        let index = address.and_then(|address| sorted.binary_search(&address).ok());
        let scopes = index.map(|index| chains[index].clone()).unwrap_or_default();
        Frame::new(Some(object.clone()), address.map(|address| address.0), scopes)
    };
    offsets.iter().map(frame).collect()
}
