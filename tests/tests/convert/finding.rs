//! Every place where a binary's symbols may live gives the same profile, and no wrong file does.

use std::fs;
use std::path::Path;
use std::process::Output;

use inlinegrind_tests::{command, piped, program};
use object::{File, Object, ObjectSection};
use tempfile::TempDir;

use crate::support::{LineCosts, RECORDED_PATH, build_id, parse, run, sample_every_byte};

/// A folder with `built/app`, a recording of it, and an empty `here`.
struct Scene {
    folder: TempDir,
    recording: Vec<u8>,
}

impl Scene {
    fn new(flags: &str) -> Self {
        Self::built_by(&format!("cc -O2 -Wl,--build-id {flags} app.c -o app"), ".text")
    }

    fn built_by(script: &str, section: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let [c, cpp] = ["convert/chain.c", "convert/containers.cc"].map(program);
        let copy = format!("cp '{}' app.c; cp '{}' app.cc", c.display(), cpp.display());
        run(folder.path(), &format!("mkdir built here; cd built; {copy}; {script}"));
        let recording = sample_every_byte(&folder.path().join("built/app"), section);
        Self { folder, recording }
    }

    /// Runs `script`, in which `$ID` is the build id and `$ENTRY` its path in a `.build-id` folder.
    fn arrange(&self, script: &str) -> &Self {
        let id = build_id(&self.folder.path().join("built/app"));
        let id: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
        let (first, rest) = id.split_at(2);
        let names = format!("ID={id} ENTRY=.build-id/{first}/{rest}");
        run(self.folder.path(), &format!("rm -r here; mkdir here; {names}; {script}"));
        self
    }

    fn convert(&self, flags: &str) -> Output {
        let mut convert = command("perf-callgrind");
        convert.current_dir(&self.folder).env("PERF_BUILDID_DIR", "here/cache");
        convert.env("DEBUGINFOD_URLS", format!("file://{}/here", self.folder.path().display()));
        convert.env("DEBUGINFOD_CACHE_PATH", self.folder.path().join("here/fetched"));
        piped(convert.args(flags.split_whitespace()), &self.recording)
    }

    #[track_caller]
    fn profile(&self, flags: &str) -> String {
        let output = self.convert(flags);
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        // Under another root the sources are not at hand, and so have no checksum.
        let text = String::from_utf8(output.stdout).unwrap();
        text.split_inclusive('\n').filter(|line| !line.starts_with("#: source ")).collect()
    }

    /// Each inline chain by name, with its number of bytes, and the costs of the lines.
    fn chains(&self, flags: &str) -> (String, LineCosts) {
        (
            self.profile(&format!("{flags} --to folded")),
            LineCosts::of(&parse(self.profile(flags)), ""),
        )
    }

    /// The one warning, after checking that all cost is under the object's unknown functions.
    #[track_caller]
    fn unresolved(&self, flags: &str) -> String {
        let output = self.convert(flags);
        let profile = parse(output.stdout);
        let total = profile.totals().get(0).unwrap();
        assert_eq!(total, parse(self.convert("--binaries built").stdout).totals().get(0).unwrap());
        assert_eq!(profile.parts()[0].costs().len() as i64, total, "each address keeps its cost");
        let names: Vec<_> = profile.symbols().routines().map(|r| r.1.name.to_str()).collect();
        let is_unknown = |name: &str| name == "(all)" || name.starts_with("[unknown in app");
        assert!(names.iter().all(|name| is_unknown(name)), "{names:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}

const IN_PACKAGE: &str = "here/usr/lib/debug/opt/example";
const SPLIT_OFF: &str =
    "objcopy --only-keep-debug built/app here/debug; strip built/app -o here/app";

#[test]
fn binaries_and_debug_files_are_found_wherever_they_are() {
    let scene = Scene::new("-g");
    let expected = scene.profile("--binaries built");
    assert!(expected.contains("level3'start"));
    let link = "objcopy --add-gnu-debuglink=here/debug here/app";
    let sysroot =
        "mkdir -p here/opt/example here/usr/lib/debug/$ENTRY; rmdir here/usr/lib/debug/$ENTRY";
    for (script, flags) in [
        ("cp built/app here/renamed".to_owned(), "--binaries here"),
        ("objcopy --compress-debug-sections=zlib built/app here/app".to_owned(), "--binaries here"),
        (
            "objcopy --compress-debug-sections=zlib-gnu built/app here/app".to_owned(),
            "--binaries here",
        ),
        ("mkdir -p here/cache/$ENTRY; cp built/app here/cache/$ENTRY/elf".to_owned(), ""),
        (SPLIT_OFF.to_owned(), "--binaries here"),
        (
            format!("{SPLIT_OFF}; {link}; mkdir here/.debug; mv here/debug here/.debug"),
            "--binaries here",
        ),
        (format!("{sysroot}; cp built/app here{RECORDED_PATH}"), "--sysroot here"),
        (
            format!(
                "{SPLIT_OFF}; {sysroot}; mv here/app here/opt/example; mv here/debug here/usr/lib/debug/$ENTRY.debug"
            ),
            "--sysroot here",
        ),
        // Unpacked debug packages, which keep their files by build id or by path.
        (
            format!("{SPLIT_OFF}; {sysroot}; mv here/debug here/usr/lib/debug/$ENTRY.debug"),
            "--binaries here",
        ),
        (
            format!("{SPLIT_OFF}; {link}; mkdir -p {IN_PACKAGE}; mv here/debug {IN_PACKAGE}"),
            "--binaries here",
        ),
        // A wrong build in the first place does not hide the right one in the next.
        ("cc -O1 -g built/app.c -o here/app".to_owned(), "--binaries here --binaries built"),
    ] {
        assert_eq!(scene.arrange(&script).profile(flags), expected, "{script}");
    }
}

fn assert_debug_file_alone_is_enough(scene: &Scene, split_off: &str) {
    let expected = scene.chains("--binaries built");
    assert!(expected.0.contains(";level3_[i]"), "{}", expected.0);
    for place in ["here/app.debug", "here/other-name", &format!("{IN_PACKAGE}/app.debug")] {
        scene.arrange(&format!("mkdir -p {IN_PACKAGE}; {split_off} {place}"));
        assert_eq!(scene.chains("--binaries here"), expected, "{split_off} {place}");
    }
}

#[test]
fn a_debug_file_alone_gives_names_and_lines() {
    for flags in
        ["-g", "-g -no-pie", "-g -Wl,-z,noseparate-code", "-g -Wl,-z,max-page-size=0x10000"]
    {
        assert_debug_file_alone_is_enough(
            &Scene::new(flags),
            "objcopy --only-keep-debug built/app",
        );
    }
    let other_build =
        "cc -O1 -g -Wl,--build-id built/app.c; objcopy --only-keep-debug a.out here/app.debug";
    assert!(
        Scene::new("-g").arrange(other_build).unresolved("--binaries here").contains("not found")
    );
}

#[test]
#[ignore = "needs clang-19, lld-19, llvm-19 and elfutils"]
fn debug_files_of_other_linkers_and_tools_are_enough_too() {
    for flags in ["", "-no-pie"] {
        let build = format!("clang-19 -O2 -g -fuse-ld=lld -Wl,--build-id {flags} app.c -o app");
        let scene = Scene::built_by(&build, ".text");
        for tool in [
            "objcopy --only-keep-debug built/app",
            "llvm-objcopy-19 --only-keep-debug built/app",
            "eu-strip built/app -o stripped -f",
        ] {
            assert_debug_file_alone_is_enough(&scene, tool);
        }
    }
}

#[test]
fn a_label_of_assembly_is_named_from_a_debug_file() {
    let assembly = r"printf '.text\nbare_label: nop; ret\n' > label.s";
    let build = format!("{assembly}; cc -O2 -g -Wl,--build-id,-z,noexecstack app.c label.s -o app");
    let scene = Scene::built_by(&build, ".text");
    let expected = scene.profile("--binaries built --to folded");
    assert!(expected.contains(";bare_label "), "{expected}");
    assert_eq!(scene.arrange(SPLIT_OFF).profile("--binaries here --to folded"), expected);
}

#[test]
fn a_section_may_expand_a_thousandfold_and_no_more() {
    let scene = Scene::new("-g");
    let plain = fs::read(scene.folder.path().join("built/app")).unwrap();
    let mut strings = File::parse(&*plain)
        .unwrap()
        .section_by_name(".debug_str")
        .unwrap()
        .data()
        .unwrap()
        .to_vec();
    let stored_size = 4000;
    let messages = [0, 1].map(|excess| {
        strings.resize(1000 * stored_size + excess, 0);
        let section = compressed_section(&strings, stored_size);
        fs::write(scene.folder.path().join("strings"), section).unwrap();
        scene.arrange("objcopy --update-section .debug_str=strings built/app here/app");
        mark_as_compressed(&scene.folder.path().join("here/app"), ".debug_str");
        String::from_utf8(scene.convert("--binaries here --no-cache").stderr).unwrap()
    });
    assert_eq!(messages[0], "");
    assert!(
        messages[1].contains("past the limit of 1000 times its stored size"),
        "{}",
        messages[1]
    );
}

/// A section of a 64-bit file that holds `contents` in exactly `stored_size` bytes of zstd.
fn compressed_section(contents: &[u8], stored_size: usize) -> Vec<u8> {
    const ELFCOMPRESS_ZSTD: u64 = 2;
    const SKIPPABLE_FRAME: u32 = 0x184d_2a50;
    let header = [ELFCOMPRESS_ZSTD, contents.len() as u64, 1].map(u64::to_le_bytes).concat();
    let frame = zstd::encode_all(contents, 3).unwrap();
    let padding = stored_size - frame.len() - 8;
    let padding_header = [SKIPPABLE_FRAME, padding as u32].map(u32::to_le_bytes).concat();
    [header, padding_header, vec![0; padding], frame].concat()
}

/// Sets `SHF_COMPRESSED` in the header of a section of a 64-bit file, which objcopy cannot do.
fn mark_as_compressed(path: &Path, section: &str) {
    let mut bytes = fs::read(path).unwrap();
    let index = File::parse(&*bytes).unwrap().section_by_name(section).unwrap().index().0;
    let headers = u64::from_le_bytes(bytes[0x28..0x30].try_into().unwrap()) as usize;
    bytes[headers + 64 * index + 9] |= 0x08;
    fs::write(path, bytes).unwrap();
}

#[test]
fn without_build_ids_a_debug_link_goes_by_its_checksum() {
    let scene = Scene::new("-g -Wl,--build-id=none");
    run(
        scene.folder.path(),
        &format!("{SPLIT_OFF}; objcopy --add-gnu-debuglink=here/debug here/app"),
    );
    assert_eq!(scene.profile("--binaries here"), scene.profile("--binaries built"));
    run(scene.folder.path(), "echo >> here/debug");
    assert!(scene.unresolved("--binaries here").contains("it is stripped"));
}

#[test]
fn every_layout_of_dwarf_gives_the_same_chains() {
    let expected = Scene::new("-g").chains("--binaries built");
    for flags in ["-gdwarf-4", "-gdwarf-5 -gsplit-dwarf", "-gdwarf-4 -gsplit-dwarf"] {
        assert_eq!(Scene::new(flags).chains("--binaries built"), expected, "{flags}");
    }
}

#[test]
fn missing_stripped_and_rebuilt_binaries_keep_their_cost() {
    let scene = Scene::new("-g");
    let warnings = [
        "true",
        "strip built/app -o here/app",
        "cc -O1 -g -Wl,--build-id built/app.c -o here/app",
        "cc -O1 -g -Wl,--build-id built/app.c -o here/debug; strip built/app -o here/app; objcopy --add-gnu-debuglink=here/debug here/app",
        "mkfifo here/app",
    ]
    .map(|script| scene.arrange(script).unresolved("--binaries here"));
    insta::assert_snapshot!(warnings.concat());
}

#[test]
fn missing_split_dwarf_leaves_the_lines() {
    let scene = Scene::new("-g -gsplit-dwarf");
    let whole = parse(scene.profile("--binaries built"));
    let output = scene.arrange("rm built/*.dwo").convert("--binaries built");
    assert_eq!(LineCosts::of(&parse(output.stdout), "").own, LineCosts::of(&whole, "").own);
    insta::assert_snapshot!(String::from_utf8_lossy(&output.stderr));
}

#[test]
fn symbols_name_code_that_has_no_dwarf() {
    let output = Scene::new("").convert("--binaries built --strict --to folded");
    assert!(String::from_utf8_lossy(&output.stdout).contains(";descend "));
    insta::assert_snapshot!(String::from_utf8_lossy(&output.stderr));
}

fn assert_stubs_are_named(compiler: &str, section: &str) {
    let source = "printf '#include <stdio.h>\\nint main(int n, char **words) { return puts(*words); }' > app.c";
    let scene = Scene::built_by(&format!("{source}; {compiler} -g app.c -o app"), section);
    let folded = scene.profile("--binaries built --to folded");
    assert!(folded.contains(";puts@plt 16\n"), "{compiler}: {folded}");
}

#[test]
fn plt_stubs_have_the_names_of_their_targets() {
    assert_stubs_are_named("cc -fcf-protection=none", ".plt");
}

#[test]
#[ignore = "needs lld-19 and aarch64-linux-gnu-gcc"]
fn other_linkers_stubs_have_names_too() {
    assert_stubs_are_named("clang-19 -fuse-ld=lld", ".plt");
    assert_stubs_are_named("gcc -fcf-protection -Wl,-z,ibtplt", ".plt.sec");
    assert_stubs_are_named("aarch64-linux-gnu-gcc", ".plt");
}

#[test]
#[ignore = "needs g++, clang-19, llvm-19 and dwz"]
fn packages_and_dwz_give_the_same_chains() {
    let chains = |script: &str| Scene::built_by(script, ".text").chains("--binaries built");
    let gcc = "g++ -O2 -g app.cc -o app";
    let expected = chains(gcc);
    assert!(expected.0.contains(";std::sort<"), "local types do not cost a name its namespace");
    assert_eq!(chains(&format!("{gcc}; cp app twin; dwz -m shared app twin; rm twin")), expected);
    let dwarf5 = format!("{gcc}; cp app twin; dwz --dwarf-5 -m shared app twin; rm twin");
    let scene = Scene::built_by(&dwarf5, ".text");
    assert_eq!(scene.chains("--binaries built"), expected);
    let warning = scene.arrange("rm built/shared").convert("--binaries built").stderr;
    assert!(String::from_utf8_lossy(&warning).contains("the dwz file that its DWARF refers to"));
    assert_eq!(chains(&format!("{gcc}; objcopy --compress-debug-sections=zstd app")), expected);
    assert_eq!(
        chains(&format!("{gcc} -gdwarf-4 -gsplit-dwarf; llvm-dwp-19 -e app -o app.dwp; rm *.dwo")),
        expected
    );

    let clang = "clang++-19 -O2 -g app.cc -o app";
    let packaged = format!("{clang} -gsplit-dwarf; llvm-dwp-19 -e app -o app.dwp; rm *.dwo");
    assert_eq!(chains(&packaged), chains(clang));
}

#[test]
#[ignore = "needs xz"]
fn mini_debug_info_names_a_stripped_binary() {
    let scene = Scene::new("");
    let pack = format!(
        "{SPLIT_OFF}; xz here/debug; objcopy --add-section .gnu_debugdata=here/debug.xz here/app"
    );
    let folded = |flags| String::from_utf8(scene.convert(flags).stdout).unwrap();
    let expected = folded("--binaries built --to folded");
    assert!(expected.contains(";descend "), "{expected}");
    scene.arrange(&pack);
    assert_eq!(folded("--binaries here --to folded"), expected);
    scene.arrange("strip built/app -o here/app").unresolved("--binaries here");
}

#[test]
#[ignore = "needs xz"]
fn mini_debug_info_that_is_too_large_or_damaged_gets_a_warning() {
    let scene = Scene::new("");
    let add = "strip built/app -o here/app; objcopy --add-section .gnu_debugdata=here/xz here/app";
    // An ELF file may have any number of zeros after its end.
    let padded = |size| format!("cat built/app /dev/zero | head -c {size} | xz -0 >here/xz; {add}");
    let output = scene.arrange(&padded(256 << 20)).convert("--binaries here --to folded");
    let folded = String::from_utf8(output.stdout).unwrap();
    assert!(folded.contains(";descend "), "{folded}");

    let cut = format!("xz <built/app | head -c 500 >here/xz; {add}");
    for (script, cause) in [
        (padded((256 << 20) + 1), "expands past the limit of 256 MiB"),
        (cut, "section .gnu_debugdata is damaged"),
    ] {
        let warning = scene.arrange(&script).unresolved("--binaries here");
        assert!(warning.contains(cause), "{warning}");
    }
}

#[test]
#[ignore = "needs debuginfod-find"]
fn debuginfod_is_asked_only_on_request() {
    let scene = Scene::new("-g");
    scene.arrange(&format!("{SPLIT_OFF}; mkdir -p here/buildid/$ID; cd here; mv app buildid/$ID/executable; mv debug buildid/$ID/debuginfo"));
    assert!(scene.unresolved("").contains("it was not found"));
    assert_eq!(scene.profile("--debuginfod"), scene.profile("--binaries built"));
}

#[test]
fn damaged_binaries_lose_no_cost() {
    let scene = Scene::new("-g");
    let totals = parse(scene.profile("--binaries built")).totals().to_vec();
    let whole = fs::read(scene.folder.path().join("built/app")).unwrap();
    let mut state = 1_usize;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) % below
    };
    for _ in 0..100 {
        let mut damaged = whole.clone();
        // Debug info, symbols and section headers are at the end.
        (0..8).for_each(|_| damaged[whole.len() - 1 - random(whole.len() / 3)] = random(256) as u8);
        fs::write(scene.folder.path().join("here/app"), damaged).unwrap();
        let output = scene.convert("--binaries here");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(parse(output.stdout).totals().to_vec(), totals);
    }
}
