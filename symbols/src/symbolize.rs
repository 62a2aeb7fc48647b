//! The inline chains of a binary that is already open.

use crate::binary::Binary;
use crate::{Chains, ElfAddress, Finder, Symbolizer};

pub(crate) fn chains(binary: &Binary, finder: &Finder, addresses: &[ElfAddress]) -> Chains {
    match finder.find(binary.path(), binary.build_id()) {
        Ok(binary) => Symbolizer::new(binary, finder).chains(addresses),
        Err(_) => Chains::empty(addresses.len()),
    }
}
