//! Reads the two probe sections.

use std::ops::Range;

use gimli::{EndianSlice, LittleEndian, Reader};
use rustc_hash::FxHashMap;

use super::table::{Descriptor, Node, NodeId, Probe, ProbeKind, ProbeTable, guid_of};
use super::{DESCRIPTOR_SECTION, Damage, Error, MAX_INLINE_DEPTH, PROBE_SECTION};

const KIND_MASK: u8 = 0x0f;
/// In place of an address, the record holds the GUID of the symbol that the next probes are in.
const SENTINEL: u8 = 0x20;
const HAS_DISCRIMINATOR: u8 = 0x40;
const ADDRESS_IS_DELTA: u8 = 0x80;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Keeps gimli's error out of the conversions of a public type.
struct Cause(Damage);

impl From<gimli::Error> for Cause {
    fn from(error: gimli::Error) -> Self {
        match error {
            gimli::Error::UnexpectedEof(_) => Self(Damage::CutShort),
            _ => Self(Damage::NumberTooLarge),
        }
    }
}

impl ProbeTable {
    /// Decodes the bytes of `.pseudo_probe` and `.pseudo_probe_desc`.
    ///
    /// `symbols` are the linkage names and addresses of the binary's functions, in order of
    /// address. Probe addresses count from them.
    pub fn decode<'a>(
        probes: &[u8],
        descriptors: &[u8],
        symbols: impl IntoIterator<Item = (&'a str, Range<u64>)>,
    ) -> Result<Self, Error> {
        Self::decode_some(probes, descriptors, symbols.into_iter().map(|(n, at)| (n, at, true)))
    }

    /// Checks every probe, but keeps only those of the symbols that come with `true`.
    pub(super) fn decode_some<'a>(
        probes: &[u8],
        descriptors: &[u8],
        symbols: impl Iterator<Item = (&'a str, Range<u64>, bool)>,
    ) -> Result<Self, Error> {
        let mut decoder = Decoder::default();
        for (name, addresses, is_wanted) in symbols {
            decoder.symbols.entry(guid_of(name)).or_default().push(Place { addresses, is_wanted });
        }
        each_record(DESCRIPTOR_SECTION, descriptors, |bytes| decoder.descriptor(bytes))?;
        each_record(PROBE_SECTION, probes, |bytes| decoder.tree(bytes))?;

        let mut table = decoder.table;
        table.probes.sort_by_key(|probe| probe.address);
        Ok(table)
    }
}

fn each_record(
    section: &'static str,
    data: &[u8],
    mut read: impl FnMut(&mut Bytes) -> Result<(), Cause>,
) -> Result<(), Error> {
    let mut bytes = Bytes::new(data, LittleEndian);
    while !bytes.is_empty() {
        let offset = data.len() - bytes.len();
        read(&mut bytes).map_err(|Cause(damage)| Error::Damaged { section, offset, damage })?;
    }
    Ok(())
}

/// Where a symbol is.
#[derive(Clone)]
struct Place {
    addresses: Range<u64>,
    is_wanted: bool,
}

/// What the address deltas of a tree count from.
#[derive(Default)]
enum Origin {
    /// The symbol of the tree's root, unless a sentinel names another first.
    #[default]
    Pending,
    Symbol(Place),
    /// A symbol that the binary does not have.
    Missing,
    /// An absolute address, which LLVM up to 15 and BOLT write once, for all later trees too.
    Absolute,
}

#[derive(Default)]
struct Decoder {
    table: ProbeTable,
    symbols: FxHashMap<u64, Vec<Place>>,
    /// How many trees of each function have been placed in symbols of each name.
    placed: FxHashMap<(u64, u64), usize>,
    root_guid: u64,
    origin: Origin,
    last_address: u64,
}

impl Decoder {
    fn descriptor(&mut self, bytes: &mut Bytes) -> Result<(), Cause> {
        let guid = bytes.read_u64()?;
        let hash = bytes.read_u64()?;
        let length = bytes.read_uleb128_u32()?;
        let name = bytes.split(length as usize)?.to_string_lossy().into_owned();
        self.table.descriptors.entry(guid).or_insert(Descriptor { name, hash });
        Ok(())
    }

    fn tree(&mut self, bytes: &mut Bytes) -> Result<(), Cause> {
        if !matches!(self.origin, Origin::Absolute) {
            self.origin = Origin::Pending;
        }
        self.root_guid = bytes.clone().read_u64()?;
        // The nodes above the next one, each with the number of its children still to come.
        let mut open = vec![self.node(bytes, None, 0)?];
        while let Some((parent, children)) = open.last_mut() {
            if *children == 0 {
                open.pop();
                continue;
            }
            *children -= 1;
            let call_site = bytes.read_uleb128_u32()?;
            let child = self.node(bytes, Some(*parent), call_site)?;
            open.push(child);
        }
        Ok(())
    }

    /// Reads a node and its probes, and gives the number of its children.
    fn node(
        &mut self,
        bytes: &mut Bytes,
        parent: Option<NodeId>,
        call_site: u32,
    ) -> Result<(NodeId, u32), Cause> {
        let guid = bytes.read_u64()?;
        let probes = bytes.read_uleb128_u32()?;
        let children = bytes.read_uleb128_u32()?;
        if guid == 0 {
            return Err(Cause(Damage::ZeroGuid));
        }
        let depth = parent.map_or(0, |parent| self.table.node(parent).depth + 1);
        if depth as usize > MAX_INLINE_DEPTH {
            return Err(Cause(Damage::TooDeep));
        }
        let id = u32::try_from(self.table.nodes.len()).or(Err(Cause(Damage::NumberTooLarge)))?;
        self.table.nodes.push(Node { guid, parent, call_site, depth });
        for _ in 0..probes {
            self.probe(bytes, NodeId(id))?;
        }
        Ok((NodeId(id), children))
    }

    fn probe(&mut self, bytes: &mut Bytes, node: NodeId) -> Result<(), Cause> {
        let id = bytes.read_uleb128_u32()?;
        let flags = bytes.read_u8()?;
        let kind = match flags & KIND_MASK {
            0 => ProbeKind::Block,
            1 => ProbeKind::IndirectCall,
            2 => ProbeKind::DirectCall,
            other => return Err(Cause(Damage::UnknownKind(other))),
        };
        self.advance(bytes, flags)?;
        let discriminator =
            if flags & HAS_DISCRIMINATOR == 0 { 0 } else { bytes.read_uleb128_u32()? };
        if flags & SENTINEL != 0 {
            return Ok(());
        }
        let address = self.last_address;
        let is_wanted = match &self.origin {
            Origin::Symbol(Place { addresses, is_wanted })
                if (addresses.start..=addresses.end).contains(&address) =>
            {
                *is_wanted
            }
            Origin::Absolute => true,
            _ => {
                self.table.strays += 1;
                false
            }
        };
        if is_wanted {
            self.table.probes.push(Probe { address, node, id, discriminator, kind });
        }
        Ok(())
    }

    /// Reads the address field of a probe.
    fn advance(&mut self, bytes: &mut Bytes, flags: u8) -> Result<(), Cause> {
        if flags & ADDRESS_IS_DELTA != 0 {
            if matches!(self.origin, Origin::Pending) {
                self.start_at(self.root_guid);
            }
            self.last_address = self.last_address.wrapping_add_signed(bytes.read_sleb128()?);
        } else if flags & SENTINEL != 0 {
            self.start_at(bytes.read_u64()?);
        } else {
            self.origin = Origin::Absolute;
            self.last_address = bytes.read_u64()?;
        }
        Ok(())
    }

    /// Static functions may share a name. Linkers keep their symbols and their trees in one order.
    fn start_at(&mut self, symbol_guid: u64) {
        let placed = self.placed.entry((self.root_guid, symbol_guid)).or_default();
        let same_named = self.symbols.get(&symbol_guid).map_or(&[][..], Vec::as_slice);
        self.origin = match same_named.get(*placed).or(same_named.last()) {
            Some(symbol) => {
                self.last_address = symbol.addresses.start;
                Origin::Symbol(symbol.clone())
            }
            None => Origin::Missing,
        };
        *placed += 1;
    }
}
