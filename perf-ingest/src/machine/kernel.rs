//! The kernel's address space, which all processes share.

use std::collections::BTreeMap;

use super::space::AddressSpace;
use crate::stack::Site;
use crate::{ObjectId, Place, RawFrame, RuntimeAddress, SymbolId};

#[derive(Default)]
pub(super) struct KernelSpace {
    pub(super) object: Option<ObjectId>,
    pub(super) modules: AddressSpace,
    /// Code that the kernel generated, such as BPF programs: its end and name, by its start.
    pub(super) generated: BTreeMap<u64, (u64, SymbolId)>,
}

impl KernelSpace {
    /// Old recordings have wrong bounds for the kernel, so it gets all that no module holds.
    pub(super) fn frame(&self, site: Site) -> Option<RawFrame> {
        let address = site.lookup_address();
        let module = self.modules.find(address).map(|mapping| mapping.object);
        let generated = self.generated.range(..=address).next_back();
        Some(RawFrame {
            object: Some(module.or(self.object)?),
            place: Place::Kernel(RuntimeAddress(site.address)),
            is_return_address: site.is_return_address,
            symbol: generated.and_then(|(_, &(end, name))| (address < end).then_some(name)),
            printed: None,
        })
    }
}
