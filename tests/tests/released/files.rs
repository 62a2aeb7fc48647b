//! Profiles that the releases wrote still open whole, with the figures that those reported.

use std::fs;
use std::path::PathBuf;

use inlinegrind_tests::{command, fixture, stdout_of};
use serde_json::Value;

/// Each has a profile, and the release's JSON report on it, in `tests/fixtures/released`.
const PROFILES: [&str; 7] =
    ["aggregates", "comparison", "example", "java", "probes", "threads", "valgrind"];

/// These are from the second release, and have its folded stacks too.
const WITH_STACKS: [&str; 4] = ["stacks/example", "stacks/java", "stacks/labels", "stacks/threads"];

fn released(name: &str, extension: &str) -> PathBuf {
    fixture("released").join(name).with_extension(extension)
}

/// Requires `now` to hold all that `then` does. Objects may have gained keys, and nothing else may
/// differ. `place` says where in the report these values are.
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then {
                let now = now.get(key).unwrap_or_else(|| panic!("{place} has lost {key}"));
                assert_holds(now, then, &format!("{place}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) => {
            assert_eq!(now.len(), then.len(), "the length of {place}");
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_holds(now, then, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

/// The lines of a profile that give its graph. Those that only describe the run, and the extension
/// lines that came after the first release, are left out.
fn graph(profile: &str) -> Vec<&str> {
    const DESCRIPTIONS: [&str; 3] = ["creator:", "cmd:", "desc:"];
    const EXTENSIONS: [&str; 6] = ["object", "file", "routine", "node", "column", "values"];

    let is_graph = |line: &&str| match line.strip_prefix("#: ") {
        Some(extension) => EXTENSIONS.contains(&extension.split(' ').next().unwrap()),
        None => !line.is_empty() && !DESCRIPTIONS.iter().any(|key| line.starts_with(key)),
    };
    profile.lines().filter(is_graph).collect()
}

#[track_caller]
fn assert_same_graph(now: &str, name: &str) {
    let then = fs::read_to_string(released(name, "out")).unwrap();
    let (now, then) = (graph(now), graph(&then));
    for (now, then) in now.iter().zip(&then) {
        assert_eq!(now, then, "in {name}");
    }
    assert_eq!(now.len(), then.len(), "the number of lines in {name}");
}

#[test]
fn reports_have_the_same_figures() {
    for name in PROFILES.into_iter().chain(WITH_STACKS) {
        let report = stdout_of(
            command("callgrind-report")
                .arg(released(name, "out"))
                .args(["--strict", "--json", "--show", "all", "--top", "0"]),
        );
        let then = fs::read_to_string(released(name, "json")).unwrap();
        let [now, then] = [report, then].map(|text| serde_json::from_str(&text).unwrap());
        assert_holds(&now, &then, name);
    }
}

#[test]
fn files_are_read_without_loss() {
    for name in PROFILES.into_iter().chain(WITH_STACKS) {
        let path = released(name, "out");
        stdout_of(command("callgrind-fmt").arg(&path).args(["--strict", "--check"]));
        let rewritten = stdout_of(command("callgrind-fmt").arg(&path).arg("--strict"));
        assert_same_graph(&rewritten, name);
    }
}

#[test]
fn stacks_are_those_that_the_release_exported() {
    for name in WITH_STACKS {
        let mut export = command("callgrind-export");
        let now =
            stdout_of(export.arg(released(name, "out")).args(["--to=folded", "--split=thread"]));
        assert_eq!(now, fs::read_to_string(released(name, "folded")).unwrap(), "{name}");
    }
}

#[test]
fn joined_files_may_each_have_a_byte_order_mark() {
    let text = "\u{feff}# callgrind format\nevents: Ir\nfn=main\n1 5\n".repeat(2);
    let (profile, warnings) = callgrind_fmt::Reader::new().read(text.as_bytes()).unwrap();
    assert_eq!(profile.totals().get(0), Some(10));
    assert!(warnings.is_empty());
}
