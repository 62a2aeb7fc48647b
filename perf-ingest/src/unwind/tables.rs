//! Finds the [`Rule`] for an address in an object's `.eh_frame` or `.debug_frame`.

use std::cell::OnceCell;

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EhFrameHdr, EndianSlice,
    FrameDescriptionEntry, LittleEndian, RegisterRule, UnwindContext, UnwindExpression,
    UnwindSection, UnwindTableRow, Vendor,
};

use super::arch::{Arch, PC};
use super::rule::{Formula, General, Recovery, Rule};
use crate::Bytes;
use crate::elf::{Elf, Section};

type Slice<'a> = EndianSlice<'a, LittleEndian>;
type Entry<'a> = FrameDescriptionEntry<Slice<'a>>;

/// The start of each function with the offset of its entry, in order.
type Index = Vec<(u64, usize)>;

pub(super) struct Tables {
    arch: Arch,
    elf: Elf,
    /// Whether Go's linker made the file.
    pub(super) is_go: bool,
    bases: BaseAddresses,
    eh_frame: Option<Section>,
    eh_frame_hdr: Option<Section>,
    /// Stands in for a missing `.eh_frame_hdr`.
    eh_frame_index: OnceCell<Index>,
    debug_frame: OnceCell<Option<(Bytes, Index)>>,
}

impl Tables {
    pub(super) fn new(arch: Arch, elf: Elf) -> Self {
        let (eh_frame, eh_frame_hdr) = (elf.section(".eh_frame"), elf.section(".eh_frame_hdr"));
        let address = |section: &Option<Section>| section.as_ref().map_or(0, |it| it.address);
        let bases = BaseAddresses::default()
            .set_eh_frame(address(&eh_frame))
            .set_eh_frame_hdr(address(&eh_frame_hdr))
            .set_text(address(&elf.section(".text")))
            .set_got(address(&elf.section(".got")));
        let (eh_frame_index, debug_frame) = Default::default();
        let is_go = elf.section(".go.buildinfo").is_some();
        Self { arch, elf, is_go, bases, eh_frame, eh_frame_hdr, eh_frame_index, debug_frame }
    }

    /// The rule for the code at a file offset.
    pub(super) fn rule(
        &self,
        offset: u64,
        context: &mut UnwindContext<usize>,
        load_debug_frame: impl FnOnce() -> Option<Bytes>,
    ) -> Option<Rule> {
        let address = self.elf.address_of(offset)?;
        self.eh_frame_rule(address, context).or_else(|| {
            let loaded = self.debug_frame.get_or_init(|| {
                let bytes = load_debug_frame()?;
                let index = self.index(&self.debug_frame_in(&bytes));
                Some((bytes, index))
            });
            let (bytes, index) = loaded.as_ref()?;
            let section = self.debug_frame_in(bytes);
            self.rule_in(&section, &self.find(&section, index, address)?, address, context)
        })
    }

    /// Whether the code at a file offset is in the function that a process starts in.
    pub(super) fn is_in_entry_function(&self, offset: u64) -> bool {
        let entry = self.eh_frame_entry(self.elf.entry_point);
        let address = self.elf.address_of(offset);
        entry.zip(address).is_some_and(|((_, entry), address)| entry.contains(address))
    }

    fn eh_frame_rule(&self, address: u64, context: &mut UnwindContext<usize>) -> Option<Rule> {
        let (section, entry) = self.eh_frame_entry(address)?;
        self.rule_in(&section, &entry, address, context)
    }

    fn eh_frame_entry(&self, address: u64) -> Option<(EhFrame<Slice<'_>>, Entry<'_>)> {
        let bytes = |section: &Section| &self.elf.bytes()[section.range.clone()];
        let mut section = EhFrame::new(bytes(self.eh_frame.as_ref()?), LittleEndian);
        section.set_address_size(8);
        section.set_vendor(self.vendor());
        let header = self.eh_frame_hdr.as_ref().map(|it| EhFrameHdr::new(bytes(it), LittleEndian));
        let header = header.and_then(|header| header.parse(&self.bases, 8).ok());
        let entry = match header.as_ref().and_then(|header| header.table()) {
            Some(table) => {
                let pointer = table.lookup(address, &self.bases).ok()?.direct().ok()?;
                let offset = pointer.checked_sub(self.eh_frame.as_ref()?.address)?;
                self.entry_at(&section, usize::try_from(offset).ok()?)?
            }
            None => self.find(
                &section,
                self.eh_frame_index.get_or_init(|| self.index(&section)),
                address,
            )?,
        };
        entry.contains(address).then_some((section, entry))
    }

    fn debug_frame_in<'a>(&self, bytes: &'a Bytes) -> DebugFrame<Slice<'a>> {
        let mut section = DebugFrame::new((**bytes).as_ref(), LittleEndian);
        section.set_address_size(8);
        section.set_vendor(self.vendor());
        section
    }

    fn vendor(&self) -> Vendor {
        if self.arch == Arch::AArch64 { Vendor::AArch64 } else { Vendor::Default }
    }

    fn index<'a, S: UnwindSection<Slice<'a>>>(&self, section: &S) -> Index {
        let mut index = Vec::new();
        let mut entries = section.entries(&self.bases);
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry
                && let Ok(entry) = partial.parse(S::cie_from_offset)
            {
                index.push((entry.initial_address(), entry.offset()));
            }
        }
        index.sort_unstable();
        index
    }

    fn find<'a>(
        &self,
        section: &impl UnwindSection<Slice<'a>>,
        index: &Index,
        address: u64,
    ) -> Option<Entry<'a>> {
        let after = index.partition_point(|&(start, _)| start <= address);
        self.entry_at(section, index[..after].last()?.1)
    }

    fn entry_at<'a, S: UnwindSection<Slice<'a>>>(
        &self,
        section: &S,
        offset: usize,
    ) -> Option<Entry<'a>> {
        section.fde_from_offset(&self.bases, offset.into(), S::cie_from_offset).ok()
    }

    fn rule_in<'a>(
        &self,
        section: &impl UnwindSection<Slice<'a>>,
        entry: &Entry<'a>,
        address: u64,
        context: &mut UnwindContext<usize>,
    ) -> Option<Rule> {
        if !entry.contains(address) {
            return None;
        }
        let row = entry.unwind_info_for_address(section, &self.bases, context, address).ok()?;
        match row.register(gimli::Register(self.arch.return_address() as u16)) {
            Some(RegisterRule::Undefined) => return Some(Rule::End),
            None if self.arch == Arch::X86_64 => return Some(Rule::End),
            _ => {}
        }
        let is_signal_frame = entry.is_signal_trampoline();
        offsets(self.arch, row).filter(|_| !is_signal_frame).or_else(|| {
            let expression = |code: &UnwindExpression<usize>| {
                let code = code.get(section).ok()?.0.slice().into();
                Some(Formula::Expression(code, entry.cie().encoding()))
            };
            general(row, is_signal_frame, expression)
        })
    }
}

fn offsets(arch: Arch, row: &UnwindTableRow<usize>) -> Option<Rule> {
    let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
    let mut saved = [None; 3];
    for (slot, register) in saved.iter_mut().zip(arch.followed()) {
        *slot = match row.register(gimli::Register(register as u16)) {
            None | Some(RegisterRule::SameValue | RegisterRule::Undefined) => None,
            Some(RegisterRule::Offset(offset)) => Some(offset.try_into().ok()?),
            Some(_) => return None,
        };
    }
    let base = u8::try_from(register.0).ok().filter(|&base| usize::from(base) < PC)?;
    Some(Rule::Offsets { base, offset: offset.try_into().ok()?, saved })
}

fn general(
    row: &UnwindTableRow<usize>,
    is_signal_frame: bool,
    expression: impl Fn(&UnwindExpression<usize>) -> Option<Formula>,
) -> Option<Rule> {
    let frame = match row.cfa() {
        CfaRule::RegisterAndOffset { register, offset } => {
            Formula::Register(register.0.into(), *offset)
        }
        CfaRule::Expression(code) => expression(code)?,
    };
    let recovery = |rule: &RegisterRule<usize>| match rule {
        RegisterRule::Offset(offset) => Some(Recovery::SavedAt(Formula::Frame(*offset))),
        RegisterRule::ValOffset(offset) => Some(Recovery::Is(Formula::Frame(*offset))),
        RegisterRule::Register(other) => Some(Recovery::Is(Formula::Register(other.0.into(), 0))),
        RegisterRule::Expression(code) => expression(code).map(Recovery::SavedAt),
        RegisterRule::ValExpression(code) => expression(code).map(Recovery::Is),
        _ => None,
    };
    let registers = row.registers().filter(|(register, _)| usize::from(register.0) < PC);
    let registers =
        registers.filter_map(|(register, rule)| Some((register.0.into(), recovery(rule)?)));
    Some(Rule::General(Box::new(General {
        frame,
        registers: registers.collect(),
        is_signal_frame,
    })))
}
