/* A function whose frame holds one SVE vector, described as compilers describe it. It is never run. */
    .arch armv8-a+sve
    .text

    .globl _start
    .type _start, %function
_start:
    .cfi_startproc
    .cfi_undefined 30
    bl with_vector
after_call:
    b _start
    .cfi_endproc
    .size _start, . - _start

    .type with_vector, %function
with_vector:
    .cfi_startproc
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset 29, -16
    .cfi_offset 30, -8
    addvl sp, sp, -1
    /* DW_CFA_def_cfa_expression: sp + 16 + 8 * VG */
    .cfi_escape 0x0f, 8, 0x8f, 16, 0x92, 46, 0, 0x38, 0x1e, 0x22
sampled:
    b sampled
    .cfi_endproc
    .size with_vector, . - with_vector
