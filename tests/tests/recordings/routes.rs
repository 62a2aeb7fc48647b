//! The ways into perf, tried through the real perf.

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs};

use inlinegrind_tests::{built, command, piped, root, stdout_of};

use crate::fresh::{Busy, totals_in};

/// perf, with our commands on its path and our scripts among its own.
fn perf(busy: &Busy, words: &str) -> Command {
    let scripts = busy.folder().join("scripts/python/bin");
    fs::create_dir_all(&scripts).unwrap();
    fs::copy(
        root().join("packaging/perf-script-report/callgrind-report"),
        scripts.join("callgrind-report"),
    )
    .unwrap();
    let mut perf = busy.perf(words);
    perf.env("PATH", format!("{}:{}", built().display(), env::var("PATH").unwrap()));
    perf.env("PERF_EXEC_PATH", busy.folder());
    perf
}

fn plugin(busy: &Busy, arguments: &[&str]) -> Command {
    let mut perf = perf(busy, "script --dlfilter");
    perf.arg(built().join("libcallgrind_dlfilter.so"));
    perf.args(arguments.iter().flat_map(|argument| ["--dlarg", argument]));
    perf
}

fn convert(text: &str, flags: &[&str]) -> String {
    let output = piped(command("perf-callgrind").args(flags), text);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The first event's cost on each line of `busy.c`: its own, and with `calls`, that of its calls.
fn line_costs(profile: &str, calls: bool) -> BTreeMap<String, i64> {
    let output = piped(command("callgrind-fmt").arg("--expand"), profile);
    let (mut costs, mut file, mut is_call) = (BTreeMap::new(), String::new(), false);
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        if let Some(name) = ["fl=", "fi=", "fe="].iter().find_map(|key| line.strip_prefix(key)) {
            file = name.to_owned();
        } else if line.starts_with("0x") && file.ends_with("busy.c") && (calls || !is_call) {
            let words = Vec::from_iter(line.split(' '));
            let key = format!("line {} at {}, call: {is_call}", words[1], words[0]);
            *costs.entry(key).or_default() += words[2].parse::<i64>().unwrap();
        }
        is_call = line.starts_with("calls=");
    }
    assert!(!costs.is_empty(), "{profile}");
    costs
}

#[test]
#[ignore = "needs perf"]
fn all_routes_give_the_same_line_costs() {
    for flags in ["-fno-omit-frame-pointer", "-fno-omit-frame-pointer -no-pie"] {
        let busy = Busy::build(flags);
        let direct = stdout_of(command("perf-callgrind").arg(busy.record("-e cpu-clock -g")));
        let text = |words| convert(&stdout_of(&mut perf(&busy, words)), &[]);
        let with_calls = [
            ("subcommand", stdout_of(&mut perf(&busy, "callgrind"))),
            ("report", stdout_of(&mut perf(&busy, "script report callgrind"))),
            ("plugin", stdout_of(&mut plugin(&busy, &[]))),
            ("text", text("script")),
            ("text with mappings", text("script --header --show-mmap-events --show-task-events")),
            ("chosen fields", text("script -F comm,pid,tid,period,event,ip,dso")),
        ];
        for (route, profile) in with_calls {
            assert_eq!(line_costs(&profile, true), line_costs(&direct, true), "{route} {flags}");
        }
        for words in
            ["script -G", "script -G --show-mmap-events --show-task-events -F -sym,-symoff"]
        {
            assert_eq!(
                line_costs(&text(words), false),
                line_costs(&direct, false),
                "{words} {flags}"
            );
        }
    }
}

#[test]
#[ignore = "needs perf"]
fn stacks_that_perf_unwound_give_the_same_line_costs() {
    let busy = Busy::build("-fomit-frame-pointer");
    let recording = busy.record("-e cpu-clock:u --call-graph dwarf,16384");
    // perf loses its way in the vDSO and after exec, so those samples are left out.
    let focus = ["--focus", "^(worker|handler|run_library)$"];
    let direct = stdout_of(command("perf-callgrind").args(focus).arg(recording));
    let text = convert(&stdout_of(&mut perf(&busy, "script --no-inline")), &focus);
    assert_eq!(line_costs(&text, true), line_costs(&direct, true));
}

#[test]
#[ignore = "needs perf, and the right to trace"]
fn the_plugin_takes_the_options_of_the_command() {
    let busy = Busy::build("");
    busy.record("-e syscalls:sys_enter_write -g");
    let options = ["--inline own --event 'high(max) = count'", "--output=my profile"];
    assert_eq!(stdout_of(&mut plugin(&busy, &options)), "");
    assert_eq!(totals_in(&busy.folder().join("my profile"))["high"], 700);
}

#[test]
#[ignore = "needs perf"]
fn the_plugin_fails_as_the_command_does() {
    let busy = Busy::build("");
    let refusal = |arguments: &[&str]| {
        let output = plugin(&busy, arguments).output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{arguments:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    busy.record("-e cpu-clock:u -g");
    assert!(refusal(&["--comm=other"]).contains("commands: busy app"));
    assert!(refusal(&["--no-such-option"]).contains("--no-such-option"));
    assert!(refusal(&["perf.data"]).contains("perf script -i"));
    assert!(refusal(&["-o missing/folder/out"]).contains("cannot write"));
    busy.record("-e cpu-clock:u --call-graph dwarf");
    assert!(refusal(&[]).contains("run `perf callgrind`"));
}
