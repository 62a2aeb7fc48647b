//! Kernel frames, in constructed recordings. The chain program stands in for a kernel's image.

use std::fs;
use std::process::Output;

use callgrind_fmt::Profile;
use inlinegrind_tests::recording::{Builder, Event, Sample};
use inlinegrind_tests::{command, piped, program};
use object::{Object, ObjectSymbol};
use tempfile::TempDir;

use crate::support::{build_id, converted, run};

const TEXT: u64 = 0xffff_ffff_9a00_0000;
const MODULE: u64 = 0xffff_ffff_c010_0000;
const MODULE_PATH: &str = "/lib/modules/6.1.0-example/chain.ko";

fn kernel() -> Builder {
    let mut recording = Builder::new([Event::new("cycles")]);
    recording.kernel(TEXT, 0x100_0000).module(MODULE, 0x1000, MODULE_PATH).exec(1, "app");
    recording
}

fn convert(folder: &TempDir, recording: &Builder, flags: &str) -> Output {
    piped(command("perf-callgrind").current_dir(folder).args(flags.split(' ')), recording.file())
}

fn text(output: Output) -> String {
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn address_of(folder: &TempDir, file: &str, symbol: &str) -> u64 {
    let bytes = fs::read(folder.path().join(file)).unwrap();
    object::File::parse(&*bytes).unwrap().symbol_by_name(symbol).unwrap().address()
}

#[test]
fn kallsyms_from_any_boot_names_the_kernel_and_from_the_same_boot_its_modules() {
    let mut recording = kernel();
    // The caller's return address is the first byte of the next function.
    recording.sample(&Sample::new(1, 7, &[MODULE + 0x20, TEXT + 0x200]));
    let folder = TempDir::new().unwrap();
    let with = |table: String| {
        fs::write(folder.path().join("kallsyms"), table).unwrap();
        text(convert(&folder, &recording, "--to folded --kallsyms kallsyms"))
    };
    let table = |text: u64| {
        let (caller, next) = (text + 0x100, text + 0x200);
        format!(
            "{text:x} T _text\n{caller:x} t vfs_read\n{next:x} T next\n{MODULE:x} t chain_read\t[chain]\n"
        )
    };
    assert_eq!(with(table(TEXT)), "vfs_read;chain_read 7\n");
    assert_eq!(
        with(format!("\u{feff}{}", table(TEXT).replace('\n', " \r\n"))),
        "vfs_read;chain_read 7\n"
    );
    insta::assert_snapshot!("another_boot", with(table(TEXT - 0x20_0000)));
    insta::assert_snapshot!("hidden", with("0000000000000000 T _text\n".to_owned()));
    insta::assert_snapshot!("another_kernel", text(convert(&folder, &recording, "--to folded")));
}

#[test]
fn vmlinux_gives_inlined_calls_and_a_module_file_gives_names() {
    let folder = TempDir::new().unwrap();
    let compile = format!("cc -O2 -g '{}'", program("convert/chain.c").display());
    run(
        folder.path(),
        &format!(
            "{compile} -Wl,--build-id,--defsym,_text=main -o vmlinux; {compile} -c -o chain.ko"
        ),
    );
    let at = |symbol| {
        TEXT + address_of(&folder, "vmlinux", symbol) - address_of(&folder, "vmlinux", "_text")
    };
    let mut recording = kernel();
    for address in at("start")..at("descend") {
        recording.sample(&Sample::new(1, 1, &[address]));
    }
    recording.sample(&Sample::new(1, 1000, &[MODULE + address_of(&folder, "chain.ko", "action")]));

    let mut right = recording.clone();
    right.build_id("[kernel.kallsyms]", &build_id(&folder.path().join("vmlinux")));
    let folded = text(convert(&folder, &right, "--to folded --vmlinux vmlinux --binaries ."));
    assert!(
        folded.contains("start;level1_[i];level2_[i];level3_[i] ")
            && folded.contains("action 1000\n"),
        "{folded}"
    );

    recording.build_id("[kernel.kallsyms]", &[1; 20]);
    insta::assert_snapshot!(text(convert(&folder, &recording, "--vmlinux vmlinux")));
}

#[test]
#[ignore = "needs perf, and the right to profile the kernel"]
fn the_running_kernel_has_the_names_that_perf_gives() {
    let folder = TempDir::new().unwrap();
    run(folder.path(), "perf record -q -N -e kmem:kmalloc -o perf.data ls / >/dev/null");
    let by_perf = run(
        folder.path(),
        "perf script -i perf.data -F ip,sym,dso | awk '/kernel.kallsyms/ { print $2 }' | sort -u",
    );
    let in_kernel = |profile: Profile| {
        let symbols = profile.symbols();
        let routines =
            symbols.routines().filter(|r| symbols[r.1.object].path.to_str() == "[kernel.kallsyms]");
        let mut names: Vec<_> =
            routines.map(|(_, routine)| routine.name.to_str().into_owned()).collect();
        names.sort();
        names
    };
    let mut expected: Vec<_> = by_perf.lines().collect();
    expected.sort_unstable();
    assert!(!expected.is_empty());
    assert_eq!(in_kernel(converted(command("perf-callgrind").current_dir(&folder))), expected);
}

#[test]
fn kallsyms_names_neither_generated_code_nor_a_module_that_it_does_not_have() {
    let mut recording = kernel();
    recording.kernel_symbol(TEXT + 0x300, 0x80, "bpf_prog_01_count");
    recording.sample(&Sample::new(1, 1, &[TEXT + 0x310])).sample(&Sample::new(1, 2, &[MODULE + 8]));
    let folder = TempDir::new().unwrap();
    // The second table is from before the module was loaded again, a little higher.
    for module in ["other", "chain"] {
        let table = format!("{TEXT:x} T _text\n{:x} t lookup\t[{module}]\n", MODULE - 0x1000);
        fs::write(folder.path().join("kallsyms"), table).unwrap();
        let folded = convert(&folder, &recording, "--to folded --kallsyms kallsyms").stdout;
        assert_eq!(folded, b"[unknown in chain.ko] 2\nbpf_prog_01_count 1\n");
    }
}

#[test]
fn a_kcore_recording_brings_its_own_kallsyms() {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join("perf.data/kcore_dir")).unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    write("perf.data/data", &kernel().sample(&Sample::new(1, 3, &[TEXT + 0x110])).file());
    let table = format!("{TEXT:x} T _text\n{:x} t idle\n", TEXT + 0x100);
    write("perf.data/kcore_dir/kallsyms", table.as_bytes());
    for name in ["perf.data", "perf.data/data"] {
        let output =
            command("perf-callgrind").current_dir(&folder).args(["--to=folded", name]).output();
        assert_eq!(text(output.unwrap()), "idle 3\n");
    }
}

#[test]
fn a_profile_is_the_same_wherever_the_kernel_was_loaded() {
    let folder = TempDir::new().unwrap();
    let profiles = |slide: u64| {
        let (start, module, bpf) = (TEXT + slide, MODULE + slide / 8, MODULE + slide * 3);
        let table = format!(
            "{start:x} T _text\n{:x} t vfs_read\n{:x} T next\n{module:x} t chain_read\t[chain]\n",
            start + 0x100,
            start + 0x200
        );
        fs::write(folder.path().join("kallsyms"), table).unwrap();
        let mut recording = Builder::new([Event::new("cycles")]);
        recording.kernel(start, 0x100_0000).module(module, 0x1000, MODULE_PATH).exec(1, "app");
        recording.kernel_symbol(bpf, 0x80, "bpf_prog_01_count");
        recording.sample(&Sample::new(1, 7, &[bpf + 8, module + 0x20, start + 0x180]));
        let script = format!(
            "app 1 1.0: 7 cycles:\n\t{:x} vfs_read+0x10 ([kernel.kallsyms])\n\n",
            start + 0x110
        );
        let mut of_text = command("perf-callgrind");
        [
            convert(&folder, &recording, "--kallsyms kallsyms").stdout,
            convert(&folder, &recording, "--to callgrind").stdout,
            piped(&mut of_text, script).stdout,
        ]
        .map(|profile| String::from_utf8(profile).unwrap())
    };
    let first = profiles(0x20_0000);
    assert!(first[0].contains("chain_read") && first[2].contains("vfs_read"), "{first:?}");
    assert_eq!(first, profiles(0x60_0000));
}
