use super::*;

const START: u64 = 0x1000;

/// Each block as `offset: successors`, with `out` if control leaves the function from it.
fn outline(set: InstructionSet, bytes: &[u8], data: &[u8]) -> Vec<String> {
    let code = Code { set, start: ElfAddress(START), bytes };
    let read =
        |at: ElfAddress, size| data.get(at.0.checked_sub(0x2000)? as usize..)?.get(..size as usize);
    let blocks = of(code, read);
    let describe = |block: &Block| {
        let out = if block.leaves { " out" } else { "" };
        format!("{}: {:?}{out}", block.start.0 - START, block.successors)
    };
    blocks.iter().map(describe).collect()
}

#[test]
fn a_branch_and_the_jump_after_it_end_one_block_and_gaps_are_blocks_of_their_own() {
    let code = [
        0x85, 0xff, // 0: test %edi,%edi
        0x74, 0x05, // 2: je 9
        0xeb, 0xfa, // 4: jmp 0
        0x90, 0x90, // 6: two nops
        0x50, // 8: push %rax, which only unwinding reaches
        0xe9, 0x00, 0x01, 0x00, 0x00, // 9: a tail call
    ];
    let blocks = outline(InstructionSet::X86_64, &code, &[]);
    assert_eq!(blocks, ["0: [0, 3]", "6: [2]", "8: [3]", "9: [] out"]);
}

#[test]
fn a_relative_jump_table_ends_at_its_first_foreign_entry() {
    let code = [
        0x48, 0x8d, 0x0d, 0xf9, 0x0f, 0x00, 0x00, // 0: lea 0x2000(%rip),%rcx
        0x48, 0x63, 0x04, 0xb9, // 7: movslq (%rcx,%rdi,4),%rax
        0x48, 0x01, 0xc8, // 11: add %rcx,%rax
        0xff, 0xe0, // 14: jmp *%rax
        0x50, 0x50, 0xc3, // 16: two cases, of which the first falls through
    ];
    let table = [16, 17, 16, 500, 18].map(|offset: i32| (offset - 0x1000).to_le_bytes()).concat();
    let blocks = outline(InstructionSet::X86_64, &code, &table);
    assert_eq!(blocks, ["0: [1, 2]", "16: [2]", "17: [] out"]);
}

#[test]
fn a_trap_and_a_call_that_does_not_return_are_no_ways_out() {
    let code = [0x74, 0x02, 0x0f, 0x0b, 0xff, 0xd0]; // je 4; ud2; call *%rax
    assert_eq!(outline(InstructionSet::X86_64, &code, &[]), ["0: [1, 2]", "2: []", "4: []"]);
}

#[test]
fn an_absolute_jump_table_is_followed() {
    let code = [0xff, 0x24, 0xfd, 0x00, 0x20, 0x00, 0x00, 0x50, 0xc3]; // jmp *0x2000(,%rdi,8)
    let table = [START + 8, START + 7].map(u64::to_le_bytes).concat();
    let blocks = outline(InstructionSet::X86_64, &code, &table);
    assert_eq!(blocks, ["0: [1, 2]", "7: [2]", "8: [] out"]);
}

#[test]
fn aarch64_branches_end_blocks_and_calls_do_not() {
    let code = [
        0xb400_00a0_u32, // 0: cbz x0, 20
        0x9400_0100,     // 4: bl
        0xd63f_0020,     // 8: blr x1
        0x54ff_ffc1,     // 12: b.ne 4
        0x3607_ff80,     // 16: tbz w0, #0, 0
        0xd65f_03c0,     // 20: ret
    ];
    let blocks = outline(InstructionSet::Aarch64, &code.map(u32::to_le_bytes).concat(), &[]);
    assert_eq!(blocks, ["0: [1, 3]", "4: [1, 2]", "16: [0, 3]", "20: [] out"]);
}
