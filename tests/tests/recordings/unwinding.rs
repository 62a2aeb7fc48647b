//! Stacks that a program copied at a known place, put into constructed DWARF recordings.

use std::path::Path;
use std::process::Command;

use inlinegrind_tests::recording::{Builder, Event, Sample};
use inlinegrind_tests::{command, piped, stdout_of};

use crate::compile;

/// The frames on either side of the signal trampoline, outermost first.
const INTERRUPTED: &str = ";main;with_large_frame;with_alloca;faulty;";
const HANDLING: &str = ";handler;snapshot 1\n";

const WITHOUT_EH_FRAME: &str = "-fno-asynchronous-unwind-tables -fno-unwind-tables";

/// What `snapshot.c` printed.
struct Snapshot {
    architecture: &'static str,
    text: String,
}

impl Snapshot {
    fn rows(&self, kind: &str) -> impl Iterator<Item = Vec<&str>> {
        self.text
            .lines()
            .filter_map(move |line| Some(line.strip_prefix(kind)?.split_whitespace().collect()))
    }

    fn words(&self, kind: &str) -> Vec<u64> {
        self.rows(kind).flatten().map(hex).collect()
    }

    fn recording(&self, event: Event) -> Builder {
        let mut builder = Builder::for_machine(self.architecture, [event]);
        for map in self.rows("map ") {
            builder.mmap(7, hex(map[0]), hex(map[1]), hex(map[2]), map[3]);
        }
        builder
    }

    /// The folded stack and the messages, if perf had copied `limit` bytes of the stack.
    fn unwind(&self, limit: usize) -> (String, String) {
        let registers = self.words("registers ");
        let stack =
            self.words("stack ").into_iter().flat_map(u64::to_le_bytes).take(limit).collect();
        let event =
            Event::new("cycles").with_registers((1 << registers.len()) - 1).with_stack_copies();
        let sample =
            Sample { ip: registers.last().copied(), registers, stack, ..Sample::new(7, 1, &[]) };
        folded(self.recording(event).sample(&sample))
    }

    #[track_caller]
    fn assert_whole(&self, flags: &str) {
        let (stack, _) = self.unwind(usize::MAX);
        let (outer, inner) =
            stack.split_once(INTERRUPTED).unwrap_or_else(|| panic!("{flags}: {stack}"));
        let trampoline = inner.strip_suffix(HANDLING).unwrap_or_else(|| panic!("{flags}: {stack}"));
        assert!(outer.starts_with("_start;") && !trampoline.contains(';'), "{flags}: {stack}");
    }
}

fn hex(word: &str) -> u64 {
    u64::from_str_radix(word, 16).unwrap()
}

fn folded(builder: &Builder) -> (String, String) {
    let output = piped(
        command("perf-callgrind").args(["--to", "folded", "--inline", "caller"]),
        builder.pipe(),
    );
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn native(flags: &str, folder: &Path) -> Snapshot {
    let program =
        compile("cc", "snapshot.c", &format!("-fomit-frame-pointer {flags}"), folder, "snapshot");
    Snapshot { architecture: std::env::consts::ARCH, text: stdout_of(&mut Command::new(program)) }
}

fn aarch64(flags: &str, folder: &Path) -> Snapshot {
    let program = compile(
        "aarch64-linux-gnu-gcc",
        "snapshot.c",
        &format!("-static {flags}"),
        folder,
        "snapshot",
    );
    Snapshot {
        architecture: "aarch64",
        text: stdout_of(Command::new("qemu-aarch64").args(["-cpu", "max"]).arg(program)),
    }
}

#[test]
fn unwinds_through_a_signal_frame() {
    let folder = tempfile::tempdir().unwrap();
    for flags in ["", "-no-pie", "-Wl,--no-eh-frame-hdr", WITHOUT_EH_FRAME] {
        native(flags, folder.path()).assert_whole(flags);
    }
}

#[test]
fn a_short_copy_keeps_the_inner_frames_and_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let snapshot = native("", folder.path());
    let size = snapshot.words("stack ").len() * 8 - 4000;
    let (stack, messages) = snapshot.unwind(size);
    assert!(
        stack.starts_with("with_large_frame;with_alloca;faulty;") && stack.ends_with(HANDLING),
        "{stack}"
    );
    assert!(
        messages.contains(&format!("100.0% of the stacks are deeper than the {size} bytes")),
        "{messages}"
    );
}

#[test]
fn stacks_that_end_in_a_missing_binary_bring_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let snapshot = native("", folder.path());
    assert!(!snapshot.unwind(usize::MAX).1.contains("stacks end before"));
    std::fs::remove_file(folder.path().join("snapshot")).unwrap();
    let (_, messages) = snapshot.unwind(usize::MAX);
    assert!(messages.contains("100.0% of the stacks end before their outermost"), "{messages}");
}

#[test]
#[ignore = "needs aarch64-linux-gnu-gcc"]
fn unwinds_a_frame_of_sve_vectors_with_a_signed_return_address() {
    let folder = tempfile::tempdir().unwrap();
    let flags = "-static -nostdlib -Wl,-z,noseparate-code";
    let program = compile("aarch64-linux-gnu-gcc", "vectors.S", flags, folder.path(), "vectors");
    let symbols = stdout_of(Command::new("aarch64-linux-gnu-nm").arg(&program));
    let at = |name| hex(&symbols.lines().find(|line| line.ends_with(name)).unwrap()[..16]);

    // With 39-bit addresses, a signature starts at bit 39. A vector here has 4 granules of 8 bytes.
    let (signature, granules) = (0x5a_u64 << 39, 4);
    let stack = [0, 0, 0, 0, 0, at(" after_call") | signature, 0, 0];
    let mut registers = vec![0; 34];
    registers[31..].copy_from_slice(&[0x7f_ffff_0000, at(" sampled"), granules]);
    let event = Event::new("cycles").with_registers(((1 << 33) - 1) | 1 << 46).with_stack_copies();
    let mut builder = Builder::for_machine("aarch64", [event]);
    builder.mmap(7, 0x40_0000, 0x1000, 0, program.to_str().unwrap()).sample(&Sample {
        ip: Some(at(" sampled")),
        registers,
        stack: stack.into_iter().flat_map(u64::to_le_bytes).collect(),
        ..Sample::new(7, 1, &[])
    });
    assert_eq!(folded(&builder).0, "_start;with_vector 1\n");
}

#[test]
#[ignore = "needs aarch64-linux-gnu-gcc and qemu-aarch64"]
fn unwinds_aarch64_through_a_signal_frame() {
    let folder = tempfile::tempdir().unwrap();
    for flags in ["", "-fomit-frame-pointer", "-mbranch-protection=pac-ret", WITHOUT_EH_FRAME] {
        aarch64(flags, folder.path()).assert_whole(flags);
    }
}

#[test]
#[ignore = "needs aarch64-linux-gnu-gcc and qemu-aarch64"]
fn the_link_register_completes_an_aarch64_frame_pointer_chain() {
    let folder = tempfile::tempdir().unwrap();
    let snapshot = aarch64("", folder.path());
    let symbols =
        stdout_of(Command::new("aarch64-linux-gnu-nm").arg(folder.path().join("snapshot")));
    let start = |name| hex(&symbols.lines().find(|line| line.ends_with(name)).unwrap()[..16]);
    let (leaf, caller, main) = (start(" faulty"), start(" with_alloca") + 24, start(" main") + 24);

    let mut builder = snapshot.recording(Event::new("cycles").with_registers(1 << 30));
    builder.sample(&Sample { registers: vec![caller], ..Sample::new(7, 1, &[leaf, main]) });
    // A function with a frame has saved the register, which is stale from then on.
    builder.sample(&Sample { registers: vec![caller], ..Sample::new(7, 2, &[caller, main]) });
    assert_eq!(folded(&builder).0, "main;with_alloca 2\nmain;with_alloca;faulty 1\n");
}
