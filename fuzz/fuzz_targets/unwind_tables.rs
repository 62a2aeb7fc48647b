//! An ELF file's `.eh_frame`, `.eh_frame_hdr` and `.debug_frame`, as the unwinder evaluates them.

#![no_main]

use std::sync::{Arc, LazyLock};

use inlinegrind_tests::recording::{Builder, Event, Sample};
use object::{Object as _, ObjectSection};
use perf_ingest::{Binaries, Bytes, Object, Options, Source};

const CODE: u64 = 0x5555_0000_0000;
const STACK: u64 = 0x7fff_0000_0000;
/// The seeds have their code within this many bytes of their start.
const CODE_SIZE: u64 = 0x800;
const SAMPLES: u64 = 64;

/// Samples all over the code, each with a stack whose words lead back into the code.
static RECORDING: LazyLock<Vec<u8>> = LazyLock::new(|| {
    // In perf's order for x86-64, the last three of these are the frame pointer, the stack pointer
    // and the instruction pointer.
    let mut recording =
        Builder::new([Event::new("cycles").with_registers(0x1ff).with_stack_copies()]);
    recording.mmap(1, CODE, 1 << 20, 0, "/app");
    let addresses = (0..SAMPLES).map(|index| CODE + index * (CODE_SIZE / SAMPLES) + index % 7);
    let stack = Vec::from_iter(addresses.clone().flat_map(u64::to_le_bytes));
    for ip in addresses {
        let registers = vec![0, 1, 2, 3, 4, 5, STACK + 32, STACK, ip];
        recording.sample(&Sample {
            ip: Some(ip),
            registers,
            stack: stack.clone(),
            ..Sample::new(1, 1, &[])
        });
    }
    recording.file()
});

/// Stands for every object of the recording.
struct OneFile(Bytes);

impl Binaries for OneFile {
    fn elf(&self, _: &Object) -> Option<Bytes> {
        Some(Arc::clone(&self.0))
    }

    fn debug_frame(&self, _: &Object) -> Option<Bytes> {
        let elf = object::File::parse((*self.0).as_ref()).ok()?;
        Some(Arc::new(elf.section_by_name(".debug_frame")?.data().ok()?.to_vec()))
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let binaries = OneFile(Arc::new(data.to_vec()));
    let source = Source::Stream(Box::new(&RECORDING[..]));
    let mut samples = 0;
    let result = perf_ingest::read(source, &Options::default(), &binaries, |_, _| samples += 1);
    assert!(result.is_ok() && samples == SAMPLES, "a damaged binary must not cost a sample");
});
