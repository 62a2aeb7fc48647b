//! The findings for Java, JavaScript and Go, on saved recordings of each fault and of its remedy.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use callgrind_fmt::{Grouping, Profile, Reader, Summary};
use flate2::read::GzDecoder;
use inlinegrind_tests::{command, fixture, piped, program, stdout_of};
use serde_json::Value;

use crate::faults::{Fault, faults};
use crate::workshop::Workshop;

const JDKS: [&str; 2] = ["jdk17", "jdk25"];
const NODES: [&str; 2] = ["node20", "node26"];

/// `callgrind-why` with these words, run among the recordings of one runtime.
fn why(runtime: &str, words: &str) -> Command {
    let mut why = command("callgrind-why");
    why.current_dir(fixture("runtimes").join(runtime)).args(words.split_whitespace());
    why
}

fn findings_in(json: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(json).unwrap()["findings"].as_array().unwrap().clone()
}

fn findings(runtime: &str, run: &str, flags: &str) -> Vec<Value> {
    findings_in(&stdout_of(&mut why(runtime, &format!("{run}.callgrind.gz --json {flags}"))))
}

fn profile(runtime: &str, run: &str) -> Profile {
    let file = fs::File::open(fixture(&format!("runtimes/{runtime}/{run}.callgrind.gz"))).unwrap();
    let mut bytes = Vec::new();
    GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
    Reader::new().read(&bytes[..]).unwrap().0
}

fn text<'a>(finding: &'a Value, key: &str) -> &'a str {
    finding[key].as_str().unwrap_or_default()
}

/// Whether a profile's name, such as `Causes.slow_call(int)`, is that of `function`.
fn is_named(name: &str, function: &str) -> bool {
    name.split('(').next().unwrap().rsplit('.').next() == Some(function)
}

/// The inclusive cost of a function. One that has no sample costs nothing.
fn cost(profile: &Profile, event: &str, function: &str) -> i64 {
    let event = profile.events().index_of(event).unwrap();
    let summary = Summary::new(profile, Grouping::Function).unwrap();
    let entry = summary.entries().iter().find(|entry| is_named(&entry.name.to_str(), function));
    entry.and_then(|entry| entry.inclusive[event]).unwrap_or(0)
}

/// Checks that each marked fault is found with its remedy, that the remedy removes the finding and
/// lowers the cost, and that the look-alikes get no finding. `cost` is given the finding.
fn check(source: &Path, findings: &[Value], cost: impl Fn(&Value, &str) -> i64) {
    let source = fs::read_to_string(source).unwrap();
    let faults = faults(&source);
    assert!(faults.len() > 1);
    let mut failures = Vec::new();
    for Fault { name, line, kind, remedy } in faults {
        let [slow, fixed] = ["slow", "fixed"].map(|it| format!("{it}_{name}"));
        let is_right = |it: &&Value| {
            is_named(text(it, "function"), &slow)
                && (it["line"] == line || it["line"].is_null())
                && it["kind"] == kind
                && text(it, "remedy").contains(remedy)
        };
        let Some(found) = findings.iter().find(is_right) else {
            failures.push(format!("{name}: there is no {kind} on line {line}"));
            continue;
        };
        let mut after = findings.iter().filter(|it| is_named(text(it, "function"), &fixed));
        if let Some(stayed) = after.find(|it| it["remedy"] == found["remedy"]) {
            failures.push(format!("{name}: the finding stays: {stayed}"));
        }
        let [before, after] = [&slow, &fixed].map(|function| cost(found, function));
        if after >= before {
            failures.push(format!("{name}: the cost goes from {before} to {after}"));
        }
    }
    let alike = findings.iter().filter(|it| text(it, "function").contains("alike_"));
    failures.extend(alike.map(Value::to_string));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Checks a fault of a whole run: its finding has `kind` and these `words` in its reason or its
/// remedy. The run `fixed` has the remedy applied, and is cheaper in the sum of `events`.
#[track_caller]
fn check_run(runtime: &str, [slow, fixed]: [&str; 2], kind: &str, words: &str, events: &[&str]) {
    let sort = format!("--sort {}", events[0]);
    let cost_of_finding = |run| {
        let is_right = |it: &Value| it["kind"] == kind && it.to_string().contains(words);
        let has_event = profile(runtime, run).events().index_of(events[0]).is_ok();
        let found = if has_event { findings(runtime, run, &sort) } else { Vec::new() };
        found.into_iter().find(is_right).map_or(0, |it| it["cost"].as_i64().unwrap())
    };
    let total = |run| -> i64 {
        let profile = profile(runtime, run);
        let total = |event: &&str| profile.totals().get(profile.events().index_of(event).ok()?);
        events.iter().filter_map(total).sum()
    };
    let [before, after] = [slow, fixed].map(cost_of_finding);
    assert!(before > 3 * after, "{runtime} {slow}: the finding goes from {before} to {after}");
    assert!(total(fixed) < total(slow), "{runtime} {slow}: {fixed} is no cheaper");
}

#[test]
fn java_lines() {
    for jdk in JDKS {
        let profile = profile(jdk, "causes");
        let findings = findings(jdk, "causes", "--decisions causes.xml.gz");
        check(&program("runtimes/Causes.java"), &findings, |finding, function| {
            // The time of a stack trace has no samples, but its memory has.
            let usual = if finding["kind"] == "exception" { "allocated" } else { "cpu_time" };
            cost(&profile, finding["cost_event"].as_str().unwrap_or(usual), function)
        });
    }
}

#[test]
fn java_runs() {
    let time = &["cpu_time", "gc_pause"];
    for jdk in JDKS {
        check_run(jdk, ["huge", "split"], "unoptimized", "split it", time);
        check_run(jdk, ["huge", "huge-allowed"], "unoptimized", "-DontCompileHugeMethods", time);
        check_run(jdk, ["excluded", "loop"], "unoptimized", "remove the -XX:CompileCommand", time);
        check_run(jdk, ["only-c1", "long-loop"], "unoptimized", "without -XX:TieredStop", time);
        check_run(jdk, ["garbage", "more-room"], "garbage_collection", "larger -Xmn", time);
        check_run(jdk, ["explicit", "explicit-off"], "garbage_collection", "ExplicitGC", time);
        let events = &["Deoptimizations"];
        check_run(jdk, ["phases", "warmed"], "deoptimization", "each of its paths", events);
        assert_eq!(findings(jdk, "long-loop", ""), [] as [Value; 0]);
    }
    check_run("jdk25", ["full-cache", "loop"], "unoptimized", "ReservedCodeCacheSize", time);
}

#[test]
fn javascript_lines() {
    for node in NODES {
        let profile = profile(node, "causes");
        let findings = findings(node, "causes", "");
        check(&program("runtimes/causes.js"), &findings, |finding, function| {
            // The stacks lack the caller of most builtins, so only the finding has their cost.
            let is_inferred = finding["cost_is_estimate"] == true && function.starts_with("slow");
            let inferred = if is_inferred { finding["cost"].as_i64().unwrap() } else { 0 };
            cost(&profile, "Samples", function).max(inferred)
        });
        let load = findings.iter().find(|it| it["function"] == "slow_load").unwrap();
        assert!(text(load, "summary").contains(".price"), "{load}");
    }
}

#[test]
fn javascript_runs() {
    let time = &["Samples"];
    for node in NODES {
        check_run(node, ["huge", "split"], "unoptimized", "split it", time);
        check_run(node, ["phases", "warmed"], "deoptimization", "each of its paths", time);
        check_run(node, ["types", "floats"], "deoptimization", "the same types", time);
        assert_eq!(findings(node, "garbage", "")[0]["kind"], "garbage_collection");
        assert_eq!(findings(node, "warmed", ""), [] as [Value; 0]);
    }
    check_run("node20", ["garbage", "more-room"], "garbage_collection", "semi-space", time);
}

#[test]
fn go_lines() {
    let profile = profile("go", "cpu");
    let findings = findings("go", "cpu", "--decisions causes.txt.gz");
    check(&program("runtimes/causes.go"), &findings, |_, function| cost(&profile, "cpu", function));
    check_run("go", ["garbage", "more-room"], "garbage_collection", "GOGC", &["cpu"]);
}

#[test]
fn go_heap_and_mutex_profiles() {
    let in_heap = findings("go", "allocs", "--decisions causes.txt.gz");
    let stored = in_heap.iter().find(|it| it["function"] == "main.slow_stored").unwrap();
    let account =
        "p escapes to the heap: it is stored by last = &p on line 51; it takes blocks of 24B";
    assert_eq!(stored["reason"], account);
    assert!(in_heap.iter().all(|it| it["kind"] == "allocation"));

    let waits = findings("go", "mutex", "");
    assert_eq!([&waits[0]["kind"], &waits[0]["function"]], ["lock", "main.slow_lock"]);
}

#[test]
#[ignore = "needs go and valgrind"]
fn go_machine_code() {
    let shop = Workshop::with(&[]);
    let source = program("runtimes/code.go");
    fs::copy(&source, shop.path().join("code.go")).unwrap();
    // Valgrind loses track of a goroutine that a signal preempts.
    shop.shell(
        "go build -o app code.go && GOMAXPROCS=1 GODEBUG=asyncpreemptoff=1 \
         valgrind -q --tool=callgrind --dump-instr=yes --callgrind-out-file=raw ./app",
    );
    shop.ours("callgrind-inline raw -o profile");
    let (profile, _) = Reader::new().read(shop.read("profile").as_bytes()).unwrap();
    check(&source, &shop.findings(""), |_, function| cost(&profile, "Ir", function));
}

#[test]
fn a_profile_keeps_all_that_its_log_adds() {
    let logs = [("go", "cpu", "causes.txt.gz"), ("jdk17", "causes", "causes.xml.gz")];
    for (runtime, run, log) in logs {
        let embed = format!("{run}.callgrind.gz --embed --decisions {log}");
        let embedded = piped(&mut why(runtime, "--json"), stdout_of(&mut why(runtime, &embed)));
        let with_log = findings(runtime, run, &format!("--decisions {log}"));
        assert_eq!(findings_in(&String::from_utf8(embedded.stdout).unwrap()), with_log);
        assert_ne!(findings(runtime, run, ""), with_log);
    }
}

#[test]
fn stacks_alone_show_a_megamorphic_call() {
    let findings = findings("jdk25", "causes", "");
    let call = findings.iter().find(|it| text(it, "function").contains("slow_call")).unwrap();
    assert_eq!(call["kind"], "megamorphic");
    assert!(text(call, "reason").contains(".sides ("), "{call}");
}

#[test]
fn library_code_that_the_engine_calls_is_not_the_doing_of_a_line() {
    let kinds_below = |caller: &str| {
        let profile = format!(
            "events: Samples\nob=[v8]\nfl=/app/shop.js\nfn=total\n3 1\n\
             cob=/usr/bin/node\ncfl=???\ncfn={caller}\ncalls=1 0\n3 900\n\
             ob=/usr/bin/node\nfl=???\nfn={caller}\ncfn=memcpy\ncalls=1 0\n0 900\n\
             fn=memcpy\n0 900\n"
        );
        let json = piped(&mut why("node20", "--json"), profile).stdout;
        let findings = findings_in(&String::from_utf8(json).unwrap());
        Vec::from_iter(findings.iter().map(|finding| text(finding, "kind").to_owned()))
    };
    assert_eq!(kinds_below("node::Buffer::Copy()"), ["copy"]);
    assert_eq!(kinds_below("v8::internal::Builtin_FunctionConstructor()"), [""; 0]);
}
