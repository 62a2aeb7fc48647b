//! Our decoder and our profiles against BOLT 22.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use callgrind_fmt::Event;
use converters::compiler::{Format, write};
use inlinegrind_tests::stdout_of;
use regex::Regex;
use stacks::Stacks;
use symbols::binary::{Binary, ElfAddress, Finder};
use symbols::probes::ProbeTable;
use tempfile::tempdir;

use crate::tools::{PROBES, add_samples, bolt, clang, profile, transcript};

/// The cold parts go first, because BOLT counts a function's probes from the last of its parts.
const SPLIT_COLD: &str = "-fuse-ld=bfd -fsplit-machine-functions -mllvm -mfs-split-ehcode \
                          -mllvm -bbsections-cold-text-prefix=.text.unlikely.";

/// C and C++, both linkers, PIE and not, and functions split in two ways.
const BUILDS: [(&str, &str); 12] = [
    ("nested.c", "-fuse-ld=lld -pie"),
    ("nested.c", "-fuse-ld=lld -no-pie -fno-pie"),
    ("nested.c", "-fuse-ld=bfd -pie"),
    ("nested.c", "-fuse-ld=bfd -no-pie -fno-pie"),
    ("coroutine.cpp", "-fuse-ld=lld -std=c++20"),
    ("sorting.cpp", "-fuse-ld=lld -pie"),
    ("sorting.cpp", "-fuse-ld=lld -no-pie -fno-pie"),
    ("sorting.cpp", "-fuse-ld=bfd -pie"),
    ("sorting.cpp", "-fuse-ld=bfd -no-pie -fno-pie -ffunction-sections -Wl,--gc-sections"),
    ("sorting.cpp", "-fuse-ld=lld -mllvm -enable-fs-discriminator"),
    ("sorting.cpp", SPLIT_COLD),
    ("sorting.cpp", "-g0"),
];

fn build(folder: &Path, source: &str, flags: &str) -> PathBuf {
    let binary = folder.join("program");
    transcript(clang(source, &binary).arg(PROBES).args(flags.split(' ')));
    binary
}

/// The lines of BOLT's listing about probes that lie in their own function. Under [`SPLIT_COLD`],
/// clang writes deltas that lead out of it. BOLT keeps those probes, and we drop them with a warning.
fn in_own_function<'a>(listing: &[&'a str], binary: &Binary) -> Vec<&'a str> {
    let mut kept = Vec::new();
    for group in listing.chunk_by(|_, next| next.starts_with(" [Probe]")) {
        let address = ElfAddress(group[0].strip_prefix("Address:\t").unwrap().parse().unwrap());
        let is_at_home = |line: &&str| {
            let (_, host) = line.split_once("Inlined: @ ").or(line.split_once("FUNC: ")).unwrap();
            let host = host.split([':', ' ']).next().unwrap();
            binary.symbols().iter().any(|s| s.name == host && (s.start..=s.end).contains(&address))
        };
        let probes = Vec::from_iter(group[1..].iter().copied().filter(is_at_home));
        kept.extend(probes.first().map(|_| group[0]).into_iter().chain(probes));
    }
    kept
}

/// Every probe, as `--print-pseudo-probes=decode` prints it.
fn printed(table: &ProbeTable) -> Vec<String> {
    let name = |id| &table.descriptor(table.node(id).guid).unwrap().name;
    let mut lines = Vec::new();
    for together in table.probes_in(0..u64::MAX).chunk_by(|a, b| a.address == b.address) {
        lines.push(format!("Address:\t{}", together[0].address));
        for probe in together {
            let mut line = format!(" [Probe]:\tFUNC: {} Index: {}  ", name(probe.node), probe.id);
            if probe.discriminator > 0 {
                line += &format!("Discriminator: {}  ", probe.discriminator);
            }
            line += &format!("Type: {:?}  ", probe.kind);
            for (depth, call) in table.path(probe.node).windows(2).enumerate() {
                let lead = if depth == 0 { "Inlined:" } else { "" };
                line += &format!("{lead} @ {}:{}", name(call[0]), table.node(call[1]).call_site);
            }
            lines.push(line);
        }
    }
    lines
}

#[test]
#[ignore = "needs clang-19, lld-19 and bolt-22"]
fn decoded_probes_equal_those_that_bolt_prints() {
    for (source, flags) in BUILDS {
        let folder = tempdir().unwrap();
        let path = build(folder.path(), source, flags);
        let mut decode = bolt("llvm-bolt", &path);
        let theirs = stdout_of(decode.args(["--print-pseudo-probes=decode", "-o", "/dev/null"]));
        let is_probe = |line: &&str| line.starts_with("Address:") || line.starts_with(" [Probe]");
        let binary = Binary::open(&path).unwrap();
        let mut theirs = Vec::from_iter(theirs.lines().filter(is_probe));
        if flags == SPLIT_COLD {
            theirs = in_own_function(&theirs, &binary);
        }

        let table = ProbeTable::read(&binary).unwrap().unwrap();
        let ours = printed(&table);
        assert!(ours.len() > 30);
        assert_eq!(ours, theirs, "{source} {flags}");
        let has = |suffix| binary.symbols().iter().any(|symbol| symbol.name.ends_with(suffix));
        assert_eq!(has(".resume"), source == "coroutine.cpp");
        assert_eq!((has(".cold"), table.problem().is_some()), (flags == SPLIT_COLD, has(".cold")));
    }
}

/// The GUID, hash, parent and call site of each node.
type Tree = Vec<(u64, u64, usize, usize)>;

/// The inline trees of a YAML profile, by function. This shares no code with the importer.
fn trees(yaml: &str) -> BTreeMap<String, Tree> {
    let captures = |pattern: &str, text: &str| {
        Vec::from_iter(Regex::new(pattern).unwrap().captures_iter(text).map(|c| c[1].to_owned()))
    };
    let numbers = |key: &str, radix| {
        let list = captures(&format!(r" {key}: +\[([^\]]*)"), yaml).concat();
        let items = captures(r"(?:0x)?(\w+)", &list);
        Vec::from_iter(items.iter().map(|item| u64::from_str_radix(item, radix).unwrap()))
    };
    let (guids, hash_indexes, hashes) = (numbers("gs", 16), numbers("gh", 10), numbers("hs", 16));
    let tree = |function: &str| {
        let name = function.lines().next().unwrap().trim().trim_matches(['"', '\'']).to_owned();
        let (mut g, mut parent) = (0, 0);
        let node = |node: &String| {
            let value = |key: &str| {
                node.split([',', ':'])
                    .map(str::trim)
                    .skip_while(|&word| word != key)
                    .nth(1)?
                    .parse::<usize>()
                    .ok()
            };
            g = value("g").unwrap_or(g);
            parent += value("p").unwrap_or(0);
            (guids[g], hashes[hash_indexes[g] as usize], parent, value("cs").unwrap_or(0))
        };
        let list = captures(r"inline_tree: +\[([^\]]*)", function).concat();
        (name, Tree::from_iter(captures(r"\{([^}]*)", &list).iter().map(node)))
    };
    yaml.split("- name:").skip(1).map(tree).filter(|(_, tree)| !tree.is_empty()).collect()
}

/// Our YAML for one sample on each instruction that has probes in its function.
fn yaml_of_everything(binary: &Binary) -> String {
    let table = ProbeTable::read(binary).unwrap().unwrap();
    let mut stacks = Stacks::new(vec![Event::new("Samples")]);
    let symbols = binary.symbols().iter();
    for symbol in symbols.filter(|s| !table.probes_in(s.start.0..s.end.0).is_empty()) {
        let blocks = binary.blocks(symbol.start..symbol.end).unwrap();
        let instructions = blocks.into_iter().flat_map(|block| block.instructions);
        instructions.for_each(|it| add_samples(&mut stacks, binary, it.address, 1));
    }
    write(&stacks, Format::BoltYaml { pseudo_probes: true }, None, &Finder::default()).unwrap().text
}

#[test]
#[ignore = "needs clang-19, lld-19 and bolt-22"]
fn inline_trees_equal_those_that_perf2bolt_writes() {
    for (source, flags) in BUILDS.into_iter().filter(|&(_, flags)| flags != "-g0") {
        let folder = tempdir().unwrap();
        let path = build(folder.path(), source, flags);
        let binary = Binary::open(&path).unwrap();
        let (calls, yaml) = (path.with_extension("calls"), path.with_extension("yaml"));
        let starts = binary.symbols().iter().map(|symbol| symbol.start.0);
        fs::write(&calls, String::from_iter(starts.map(|to| format!("B X:0 {to:x} 1 0\n"))))
            .unwrap();
        let mut perf2bolt = bolt("perf2bolt", &path);
        perf2bolt.args(["--pa", "--profile-write-pseudo-probes", "-o", "/dev/null", "-p"]);
        transcript(perf2bolt.arg(&calls).arg("-w").arg(&yaml));

        let mut theirs = trees(&fs::read_to_string(&yaml).unwrap());
        let mut ours = trees(&yaml_of_everything(&binary));
        if flags == SPLIT_COLD {
            // BOLT gives the trees of stray probes to whichever neighbours they land in.
            let is_split = |name: &str| {
                binary.symbols().iter().any(|s| s.name.strip_suffix(".cold") == Some(name))
            };
            theirs.retain(|name, _| is_split(name));
            ours.retain(|name, _| is_split(name));
        }
        assert!(theirs.values().any(|tree| tree.len() > 1), "{source} {flags}");
        assert_eq!(ours, theirs, "{source} {flags}");
    }
}

/// Has BOLT optimise the C++ program with our profile, checks the result, and gives BOLT's log.
fn optimise(ours: &[&str], theirs: &[&str]) -> String {
    let folder = tempdir().unwrap();
    let binary = build(folder.path(), "sorting.cpp", "-fuse-ld=lld");
    let (profile, optimised) = (profile(&binary, "500000", ours), binary.with_extension("bolt"));
    let mut bolt = bolt("llvm-bolt", &binary);
    bolt.args(["-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions"]);
    let log = transcript(bolt.args(theirs).arg("-data").arg(profile).arg("-o").arg(&optimised));
    assert_eq!(stdout_of(&mut Command::new(optimised)), stdout_of(&mut Command::new(binary)));
    assert!(number(&log, r"reordering modified layout of (\d+)") > 0);
    log
}

#[track_caller]
fn number(log: &str, pattern: &str) -> u64 {
    let found = Regex::new(pattern).unwrap().captures(log).unwrap_or_else(|| panic!("{log}"));
    found[1].parse().unwrap()
}

#[test]
#[ignore = "needs clang-19, lld-19, bolt-22 and perf"]
fn bolt_matches_the_blocks_of_our_yaml_by_their_probes() {
    let stale = ["--infer-stale-profile", "--stale-matching-with-pseudo-probes"];
    let log = optimise(&["--to", "bolt-yaml", "--pseudo-probes"], &stale);
    assert!(number(&log, r"exact pseudo probe match for .*? \((\d+) out of") > 0);
}

#[test]
#[ignore = "needs clang-19, lld-19, bolt-22 and perf"]
fn bolt_builds_a_working_binary_from_our_fdata() {
    let log = optimise(&["--to", "bolt-fdata"], &[]);
    assert!(!log.contains("invalid"), "{log}");
}

#[test]
#[ignore = "needs clang-19, lld-19 and bolt-22"]
fn our_blocks_edges_and_calls_are_those_of_bolt() {
    for (source, flags) in [BUILDS[0], BUILDS[5], BUILDS[6]] {
        let folder = tempdir().unwrap();
        let path = build(folder.path(), source, flags);
        let yaml = path.with_extension("yaml");
        fs::write(&yaml, yaml_of_everything(&Binary::open(&path).unwrap())).unwrap();
        let mut bolt = bolt("llvm-bolt", &path);
        bolt.args(["--profile-ignore-hash", "-report-stale", "-o", "/dev/null", "-data"]);
        let log = transcript(bolt.arg(yaml));
        assert!(number(&log, r"(\d+) out of \d+ functions in the binary") >= 4);
        // BOLT also starts a block at each landing pad, as `median` and `main` have.
        let stale = Vec::from_iter(log.lines().filter_map(|line| line.strip_prefix("  ")));
        assert!(stale.iter().all(|name| *name == "_Z6medianR6Sourcei" || *name == "main"), "{log}");
        assert!(source.ends_with(".cpp") || stale.is_empty(), "{log}");
    }
}
