//! Finds where the jump tables of x86 code lead.

use std::collections::BTreeMap;

use iced_x86::{Instruction, Mnemonic, OpKind, Register};

use crate::{Code, Control, ElfAddress};

/// How far before its jump a table's entry may be loaded.
const LOAD_DISTANCE: usize = 16;
/// Compilers split a `switch` long before its table is this long.
const MAX_TABLE_ENTRIES: u64 = 1 << 16;

/// How a jump table's entries name their targets.
#[derive(Clone, Copy)]
enum Entries {
    /// 64-bit addresses.
    Absolute,
    /// 32-bit distances from the table.
    Relative,
}

/// The instructions of a function, where each jump through a table is a [`Control::Switch`].
///
/// `read` gives the bytes that the binary has at an address.
pub(crate) fn with_switches<'a>(
    code: Code<'_>,
    read: impl Fn(ElfAddress, u64) -> Option<&'a [u8]>,
) -> Vec<crate::Instruction> {
    let decoded: Vec<_> = super::decode(code).collect();
    let mut instructions: Vec<_> = decoded.iter().map(super::instruction).collect();

    let mut tables: BTreeMap<ElfAddress, (Entries, Vec<usize>)> = BTreeMap::new();
    for jump in
        (0..instructions.len()).filter(|&at| instructions[at].control == Control::Jump(None))
    {
        if let Some((table, entries)) = table_of(&decoded, jump) {
            tables.entry(table).or_insert((entries, Vec::new())).1.push(jump);
        }
    }
    // A table ends at the next one, or at the first entry that is no instruction of the function.
    let ends = tables.keys().skip(1).copied().chain([ElfAddress(u64::MAX)]);
    for ((&table, (entries, jumps)), end) in tables.iter().zip(ends) {
        let slots = (0..MAX_TABLE_ENTRIES).map(|index| table.plus(index * entries.size()));
        let mut targets: Vec<_> = slots
            .take_while(|&slot| slot < end)
            .map_while(|slot| entries.target(table, read(slot, entries.size())?))
            // The cases that cannot happen point at the function's end.
            .filter(|&target| target != code.end())
            .take_while(|target| instructions.binary_search_by_key(target, |it| it.address).is_ok())
            .collect();
        targets.sort_unstable();
        targets.dedup();
        for &jump in jumps.iter().filter(|_| !targets.is_empty()) {
            instructions[jump].control = Control::Switch(targets.clone());
        }
    }
    instructions
}

/// Recognises `jmp *table(,%index,8)`, and `lea table(%rip),%base`, `movslq (%base,%index,4),..`.
fn table_of(instructions: &[Instruction], jump: usize) -> Option<(ElfAddress, Entries)> {
    let jmp = &instructions[jump];
    if jmp.op0_kind() == OpKind::Memory {
        let is_table = jmp.memory_base() == Register::None && jmp.memory_index_scale() == 8;
        return is_table.then(|| (ElfAddress(jmp.memory_displacement64()), Entries::Absolute));
    }
    let (before, after) = instructions.split_at(jump);
    let is_load =
        |i: &&Instruction| i.mnemonic() == Mnemonic::Movsxd && i.memory_index_scale() == 4;
    let base = before.iter().rev().take(LOAD_DISTANCE).find(is_load)?.memory_base();
    let lea = before.iter().rev().chain(after).find(|i| {
        i.mnemonic() == Mnemonic::Lea && i.op0_register() == base && i.is_ip_rel_memory_operand()
    })?;
    Some((ElfAddress(lea.ip_rel_memory_address()), Entries::Relative))
}

impl Entries {
    fn size(self) -> u64 {
        match self {
            Self::Absolute => 8,
            Self::Relative => 4,
        }
    }

    fn target(self, table: ElfAddress, entry: &[u8]) -> Option<ElfAddress> {
        Some(ElfAddress(match self {
            Self::Absolute => u64::from_le_bytes(entry.try_into().ok()?),
            Self::Relative => {
                table.0.wrapping_add_signed(i32::from_le_bytes(entry.try_into().ok()?).into())
            }
        }))
    }
}
