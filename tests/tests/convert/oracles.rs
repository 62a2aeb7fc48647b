//! Fresh recordings and Valgrind runs, checked against llvm-symbolizer's inline chains.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use callgrind_fmt::Profile;
use inlinegrind_tests::{command, piped, program, stdout_of};
use object::{Object, ObjectSegment};
use tempfile::TempDir;

use crate::support::{Line, LineCosts, converted, line, parse, run};

/// The bytes of glibc's `_start`, rounded up.
const START_SIZE: u64 = 48;

/// Builds a program in a new folder. `compiler` is a command with its flags.
fn build(compiler: &str, source: &str) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let binary = folder.path().join("app");
    let mut words = compiler.split(' ');
    let mut compile = Command::new(words.next().unwrap());
    stdout_of(compile.args(words).arg(program(source)).arg("-o").arg(&binary));
    (folder, binary)
}

/// The lines of each address's inline chain, innermost first.
fn symbolize(binary: &Path, addresses: BTreeSet<u64>) -> BTreeMap<u64, Vec<Line>> {
    let input: String = addresses.iter().map(|address| format!("{address:#x}\n")).collect();
    let mut symbolizer = Command::new("llvm-symbolizer-19");
    let output =
        piped(symbolizer.args(["--inlines", "--output-style=JSON", "--obj"]).arg(binary), input);
    let chain = |text: &str| {
        let answer: serde_json::Value = serde_json::from_str(text).unwrap();
        let scopes = answer["Symbol"].as_array().unwrap().iter();
        scopes.map(|s| line(s["FileName"].as_str().unwrap(), s["Line"].as_u64().unwrap())).collect()
    };
    let chains: Vec<_> = String::from_utf8(output.stdout).unwrap().lines().map(chain).collect();
    assert_eq!(chains.len(), addresses.len());
    addresses.into_iter().zip(chains).collect()
}

/// Each sample's period and, innermost first, the address to look up for each frame in `binary`.
fn perf_samples(data: &Path, binary: &Path) -> Vec<(i64, Vec<Option<u64>>)> {
    let bytes = fs::read(binary).unwrap();
    let elf = object::File::parse(&*bytes).unwrap();
    let address_of = |offset: u64| {
        elf.segments().find_map(|segment| {
            let (start, size) = segment.file_range();
            (start..start + size).contains(&offset).then(|| offset - start + segment.address())
        })
    };
    let ours = format!("({})", binary.display());
    // perf's unwinder prints a caller's address with one taken off, and so within its call.
    let frame = |text: &str| {
        let offset = text.trim().strip_suffix(&ours)?.trim();
        address_of(u64::from_str_radix(offset, 16).unwrap())
    };
    let text = stdout_of(
        Command::new("perf").args(["script", "--no-inline", "-F", "period,ip,dso", "-i"]).arg(data),
    );
    let sample = |text: &str| {
        let (period, frames) = text.trim().split_once('\n').unwrap();
        (period.trim().parse().unwrap(), frames.lines().map(frame).collect())
    };
    text.split_terminator("\n\n").map(sample).collect()
}

fn recording_matches_llvm(compiler: &str, source: &str) {
    let (folder, binary) = build(compiler, source);
    run(
        folder.path(),
        "perf record -q -N -e cpu-clock:u -c 1000000 --call-graph dwarf,32768 -o perf.data ./app",
    );
    let data = folder.path().join("perf.data");
    let samples = perf_samples(&data, &binary);
    let chains =
        symbolize(&binary, samples.iter().flat_map(|s| s.1.iter().flatten().copied()).collect());

    let (mut expected, mut recursive) = (LineCosts::default(), BTreeSet::new());
    for (period, frames) in &samples {
        let mut lines = frames.iter().flatten().flat_map(|address| &chains[address]);
        if frames[0].is_some() {
            *expected.own.entry(lines.next().unwrap().clone()).or_default() += period;
        }
        let mut seen = BTreeSet::new();
        for line in lines {
            *expected.calls.entry(line.clone()).or_default() += period;
            recursive.extend(seen.replace(line));
        }
    }
    let text = stdout_of(command("perf-callgrind").arg(&data));
    let profile = parse(&text);
    assert_eq!(
        profile.totals().to_vec(),
        [samples.iter().map(|s| s.0).sum(), samples.len() as i64].map(Some)
    );
    // A sample is charged to a call once, however deep the recursion through it.
    let mut found = LineCosts::of(&profile, "/app");
    for costs in [&mut expected, &mut found] {
        costs.calls.retain(|line, _| !recursive.contains(line));
    }
    assert!(!expected.own.is_empty() && !expected.calls.is_empty());
    assert_eq!(found.own, expected.own);
    // Now and then perf gives up before it reaches `_start`, so its calls lack those samples.
    let entry = object::File::parse(&*fs::read(&binary).unwrap()).unwrap().entry();
    let is_in_start = |address: u64| (entry..entry + START_SIZE).contains(&address);
    let cut_short = samples.iter().filter(|it| !it.1.last().unwrap().is_some_and(is_in_start));
    let slack: i64 = cut_short.map(|(period, _)| period).sum();
    for line in found.calls.keys().chain(expected.calls.keys()) {
        let [ours, perfs] = [&found, &expected].map(|it| it.calls.get(line).copied().unwrap_or(0));
        assert!((perfs..=perfs + slack).contains(&ours), "{line:?}: {ours} and {perfs}");
    }

    assert_calls_are_on_call_instructions(&profile, &binary);
    fs::write(folder.path().join("out"), text).unwrap();
    let annotated =
        Command::new("callgrind_annotate").arg(folder.path().join("out")).output().unwrap();
    assert!(annotated.status.success());
    assert_eq!(String::from_utf8_lossy(&annotated.stderr), "");
}

fn assert_calls_are_on_call_instructions(profile: &Profile, binary: &Path) {
    let listing = stdout_of(Command::new("objdump").args(["-d", "--no-show-raw-insn"]).arg(binary));
    let address = |text: &str| u64::from_str_radix(text.split_once(':')?.0.trim(), 16).ok();
    let calls: BTreeSet<_> =
        listing.lines().filter(|text| text.contains("call ")).filter_map(address).collect();
    let symbols = profile.symbols();
    let in_app = |function| symbols[symbols.routine_of(function).object].path.basename() == b"app";
    for (call, _) in profile.parts()[0].calls() {
        if in_app(call.site.function) && symbols.routine_of(call.callee).inlined.is_none() {
            assert!(calls.contains(&call.site.position.instr), "{call:x?}");
        }
    }
}

fn valgrind_matches_llvm(compiler: &str, source: &str) {
    let (folder, binary) = build(compiler, source);
    run(
        folder.path(),
        "valgrind -q --tool=callgrind --dump-instr=yes --collect-jumps=yes --cache-sim=yes --callgrind-out-file=raw ./app 2",
    );
    let raw = parse(fs::read(folder.path().join("raw")).unwrap());
    let (symbols, part) = (raw.symbols(), &raw.parts()[0]);
    let own = part.costs().map(|(site, cost)| (site, cost, true));
    let mut records: Vec<_> =
        own.chain(part.calls().map(|(call, cost)| (&call.site, cost, false))).collect();
    records.retain(|(site, ..)| {
        symbols[symbols.routine_of(site.function).object].path.basename() == b"app"
    });
    let chains = symbolize(&binary, records.iter().map(|(site, ..)| site.position.instr).collect());
    assert!(chains.values().any(|chain| chain.len() > 3));

    let mut expected = LineCosts::default();
    for (site, cost, is_own) in records {
        for (depth, line) in chains[&site.position.instr].iter().enumerate() {
            let costs = if is_own && depth == 0 { &mut expected.own } else { &mut expected.calls };
            *costs.entry(line.clone()).or_default() += cost.get(0).unwrap();
        }
    }
    let attributed = |mode| {
        converted(
            command("callgrind-inline").arg(folder.path().join("raw")).args(["--inline", mode]),
        )
    };
    let (frames, caller) = (attributed("frames"), attributed("caller"));
    assert_eq!(LineCosts::of(&frames, "/app"), expected);
    assert_eq!(LineCosts::of_real_functions(&frames), LineCosts::of_real_functions(&caller));
    for profile in [frames, caller, attributed("own"), attributed("off")] {
        assert_eq!(profile.totals().to_vec(), raw.totals().to_vec());
        assert_eq!(real_call_counts(&profile), real_call_counts(&raw));
        let taken = |profile: &Profile| {
            profile.parts()[0].jumps().iter().map(|jump| jump.taken).sum::<u64>()
        };
        assert_eq!(taken(&profile), taken(&raw));
    }
}

fn real_call_counts(profile: &Profile) -> BTreeMap<(u64, String), u64> {
    let mut counts = BTreeMap::new();
    for (call, _) in profile.parts()[0].calls() {
        let callee = profile.symbols().routine_of(call.callee);
        if callee.inlined.is_none() {
            *counts
                .entry((call.site.position.instr, callgrind_fmt::bare_name(&callee.name)))
                .or_default() += call.count;
        }
    }
    counts
}

macro_rules! builds {
    ($check:ident, $needs:literal: $($name:ident = $compiler:literal $source:ident,)*) => {$(
        #[test]
        #[ignore = $needs]
        fn $name() {
            $check($compiler, $source);
        }
    )*};
}

const CPP: &str = "convert/containers.cc";
const RUST: &str = "convert/iterators.rs";

builds! { recording_matches_llvm, "needs perf, g++, clang-19, lld-19, llvm-19 and valgrind":
    perf_gcc = "g++ -O2 -g -fno-omit-frame-pointer" CPP,
    perf_gcc_non_pie_dwarf4 = "g++ -O2 -gdwarf-4 -fno-omit-frame-pointer -fno-pie -no-pie" CPP,
    perf_gcc_lto = "g++ -O2 -g -flto -fno-omit-frame-pointer" CPP,
    perf_clang_lld = "clang++-19 -O2 -g -fno-omit-frame-pointer -fuse-ld=lld" CPP,
    perf_rustc = "rustc --edition=2024 -O -g -Cforce-frame-pointers=yes" RUST,
}

// Valgrind 3.19 gives up on clang's DWARF 5.
builds! { valgrind_matches_llvm, "needs valgrind, g++, clang-19 and llvm-19":
    valgrind_gcc = "g++ -O2 -g" CPP,
    valgrind_clang = "clang++-19 -O2 -gdwarf-4" CPP,
    valgrind_rustc = "rustc --edition=2024 -O -g" RUST,
}

#[test]
#[ignore = "needs valgrind and g++"]
fn a_binary_rebuilt_since_valgrind_ran_is_not_used() {
    let (folder, binary) = build("g++ -O2 -g", CPP);
    run(
        folder.path(),
        "valgrind -q --tool=callgrind --dump-instr=yes --callgrind-out-file=raw ./app 1",
    );
    fs::copy(build("g++ -O3 -g", CPP).1, binary).unwrap();
    let output = command("callgrind-inline").arg(folder.path().join("raw")).output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(messages.contains("app was built after the profile was made"), "{messages}");
    let raw = parse(fs::read(folder.path().join("raw")).unwrap());
    assert_eq!(LineCosts::of(&parse(output.stdout), "/app"), LineCosts::of(&raw, "/app"));
}
