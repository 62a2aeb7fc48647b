//! Tells the interrupts in a stack from the calls.

use callgrind_fmt::Name;

/// How the names of Linux's entry points for interrupts begin, on x86-64 and AArch64.
const ENTRIES: [&str; 6] = [
    "asm_sysvec_",
    "asm_common_interrupt",
    "apic_timer_interrupt",
    "common_interrupt",
    "el0t_64_irq",
    "el1h_64_irq",
];

/// Whether `function` is where the kernel starts to handle an interrupt. The frame above it did not
/// call it, and only happened to be running.
pub fn is_interrupt_entry(function: &Name) -> bool {
    ENTRIES.iter().any(|start| function.as_bytes().starts_with(start.as_bytes()))
}
