//! `callgrind-inline` on a saved profile gives what converting the recording would have.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use callgrind_fmt::{Grouping, Profile, Reader, Summary};
use inline_attrib::Reattribution;
use inlinegrind_tests::{command, fixture, piped, root, stdout_of};
use stacks::{InlineMode, Inlining};
use symbols::{Finder, SearchPaths};
use tempfile::TempDir;

const HOST: &str = "play_round(std::array<Player, (unsigned long)4096>&, unsigned long)";

fn parse(text: impl AsRef<[u8]>) -> Profile {
    Reader::new().read(text.as_ref()).unwrap().0
}

/// Converts the README's recording, from a folder where its binary is not beside it.
fn convert(binaries: &Path, flags: &[&str]) -> String {
    let mut convert = command("perf-callgrind");
    convert.arg("--binaries").arg(binaries).args(flags);
    let output = piped(&mut convert, fs::read(root().join("example/perf.data")).unwrap());
    String::from_utf8(output.stdout).unwrap()
}

fn inline(profile: &str, binaries: &Path, mode: &str) -> String {
    let mut inline = command("callgrind-inline");
    let output = piped(inline.arg("--binaries").arg(binaries).args(["--inline", mode]), profile);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A folder with the README's binary after `strip` with these flags.
fn stripped(flags: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    let mut strip = Command::new("strip");
    strip.args(flags).arg(root().join("example/ranking"));
    stdout_of(strip.arg("-o").arg(folder.path().join("ranking")));
    folder
}

/// The self and inclusive cost of each function that has self cost.
fn costs(text: &str) -> BTreeMap<String, (i64, i64)> {
    let profile = parse(text);
    let summary = Summary::new(&profile, Grouping::Function).unwrap();
    let cost = |entry: &callgrind_fmt::Entry| {
        let own = entry.self_cost[0].filter(|&cost| cost != 0)?;
        Some((entry.name.to_string(), (own, entry.inclusive[0]?)))
    };
    summary.entries().iter().filter_map(cost).collect()
}

#[test]
fn any_mode_changes_into_any_other() {
    let example = root().join("example");
    let modes =
        ["frames", "own", "caller", "off"].map(|it| (it, convert(&example, &["--inline", it])));
    for (from, saved) in &modes {
        for (to, expected) in &modes {
            assert!(inline(saved, &example, to) == *expected, "from {from} to {to}");
        }
    }
}

#[test]
fn a_function_that_is_inlined_into_itself_keeps_its_inclusive_cost() {
    let folded = "main;walk;leaf 2\nmain;walk_[i];walk;leaf 50\n";
    let saved = piped(command("callgrind-import").args(["--from", "folded"]), folded).stdout;
    let changed = parse(inline(str::from_utf8(&saved).unwrap(), root(), "caller"));
    let summary = Summary::new(&changed, Grouping::Function).unwrap();
    let walk = summary.entries().iter().find(|entry| entry.name.to_str() == "walk").unwrap();
    assert_eq!(walk.inclusive[0], Some(52));
}

#[test]
fn debug_info_that_comes_later_gives_the_same_profile() {
    let example = root().join("example");
    let whole = convert(&example, &[]);
    assert!(whole.contains("std::swap<Player>"));
    // Callers that the walk of frame pointers skipped are put back only with an unwind table at hand.
    let no_table = "--remove-section=.eh_frame";
    let as_walked = convert(stripped(&["--strip-dwo", no_table]).path(), &[]);
    for (state, folder, expected) in [
        ("stripped", stripped(&[]), &whole),
        ("without an unwind table", stripped(&[no_table]), &as_walked),
        ("symbols only", stripped(&["--strip-debug"]), &whole),
        ("missing", TempDir::new().unwrap(), &as_walked),
    ] {
        let saved = convert(folder.path(), &[]);
        assert!(!saved.contains("ranking.cc"), "{state}");
        assert!(inline(&saved, &example, "frames") == *expected, "{state}");
    }
}

#[test]
fn a_graph_without_stacks_gets_its_names_too() {
    let example = root().join("example");
    let expected = costs(&convert(&example, &[]));
    for (state, folder) in [
        ("stripped", stripped(&[])),
        ("without an unwind table", stripped(&["--remove-section=.eh_frame"])),
        ("missing", TempDir::new().unwrap()),
    ] {
        let named = costs(&inline(&convert(folder.path(), &["--no-stacks"]), &example, "frames"));
        let own = |costs: &BTreeMap<String, (i64, i64)>| {
            Vec::from_iter(costs.iter().map(|(name, (own, _))| (name.clone(), *own)))
        };
        assert_eq!(own(&named), own(&expected), "{state}");
        assert_eq!(named[HOST], expected[HOST], "{state}");
    }
}

#[test]
fn a_renamed_function_keeps_its_name() {
    let example = root().join("example");
    let mut filter = command("callgrind-filter");
    filter.args(["--rename-function", "s/play_round/one_turn/"]);
    let renamed = piped(&mut filter, convert(&example, &["--inline", "off"])).stdout;
    let changed = inline(str::from_utf8(&renamed).unwrap(), &example, "frames");
    assert!(changed.contains("'one_turn") && !changed.contains("play_round"));
}

#[test]
fn writing_piece_by_piece_gives_the_same_bytes() {
    let mut paths = SearchPaths::default();
    paths.folders = vec![root().join("example"), fixture("toolkit")];
    let finder = Finder::new(paths);
    let graph = convert(&root().join("example"), &["--no-stacks", "--inline", "off"]);
    let saved = ["checksum", "depths", "threads"];
    let saved = saved.map(|name| fs::read(fixture(&format!("toolkit/{name}.out"))).unwrap());
    // Each copy has functions of its own, so that there are several pieces and several parts.
    let copies = (0..40).map(|copy| graph.replace("play_round", &format!("play_round{copy}")));
    let mut merge = command("callgrind-merge");
    let merged = piped(&mut merge, copies.clone().collect::<String>()).stdout;
    for text in saved.into_iter().chain([merged, copies.collect::<String>().into_bytes()]) {
        let profile = parse(text);
        for mode in [InlineMode::Frames, InlineMode::Caller] {
            let inlining = Inlining::new(mode, &[]).unwrap();
            let result = || Reattribution::new(profile.clone(), &finder, &inlining).unwrap().0;
            let (mut whole, mut in_pieces) = (Vec::new(), Vec::new());
            result().into_profile().unwrap().write(&mut whole).unwrap();
            result().write(&mut in_pieces).unwrap();
            assert!(whole.len() > 100 && whole == in_pieces);
        }
    }
}

#[test]
fn compiler_profiles_from_a_saved_file_are_those_from_the_recording() {
    let folder = fixture("probes");
    for (recording, format) in [
        ("nested.data", "llvm-profile"),
        ("nested-lines.data", "llvm-profile"),
        ("nested.data", "bolt-yaml"),
        ("nested.data", "bolt-fdata"),
    ] {
        let convert = |flags: &[&str]| {
            stdout_of(command("perf-callgrind").arg(folder.join(recording)).args(flags))
        };
        let export = |flags: &[&str]| {
            piped(command("callgrind-export").args(["--to", format]).args(flags), convert(&[]))
        };
        let exported = export(&["--binaries", folder.to_str().unwrap()]).stdout;
        assert_eq!(String::from_utf8(exported).unwrap(), convert(&["--to", format]));

        let refused = export(&[]);
        assert_eq!(refused.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&refused.stderr).contains("it was not found"));
    }
}

#[test]
fn a_symbol_that_valgrind_could_not_demangle_is_demangled() {
    let mangled = "events: Ir\nfn=_Z5twiceITkSt8integraliET_S0_\n1 5\n";
    let mixed = format!("{mangled}fn=half(int)\n1 2\n");
    assert_eq!(costs(&inline(&mixed, root(), "frames"))["twice<int>(int)"], (5, 5));
    assert!(inline(mangled, root(), "frames").contains("_Z5twice"), "--demangle=no is respected");
}
