//! Selecting from a saved profile, and exporting it, as a user does.

use std::fs;
use std::process::Output;

use callgrind_fmt::Event;
use inlinegrind_tests::{command, root};
use stacks::{Frame, Function, Labels, Object, Scope, Stacks};
use tempfile::TempDir;

use crate::written;

/// A folder with `server.out`, in which one process warms up for a second and then serves for three.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("server.out", &written(&server().to_profile().unwrap()));
        fs::copy(root().join("example/perf.data"), folder.0.path().join("perf.data")).unwrap();
        fs::copy(root().join("example/ranking"), folder.0.path().join("ranking")).unwrap();
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn output(&self, line: &str) -> Output {
        let mut words = line.split(' ');
        let mut command = command(words.next().unwrap());
        command.args(words).current_dir(self.0.path()).output().unwrap()
    }

    #[track_caller]
    fn stdout(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.output(line);
        assert!(status.success(), "{line}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8_lossy(&stdout).into_owned()
    }

    /// What a user would see after typing each of `lines`.
    fn transcript(&self, lines: &[&str]) -> String {
        let run = |line: &&str| {
            let Output { status, stdout, stderr } = self.output(line);
            let text = String::from_utf8([stderr, stdout].concat()).unwrap();
            let code =
                status.code().filter(|&code| code != 0).map(|code| format!("[exit {code}]\n"));
            format!("$ {line}\n{text}{}", code.unwrap_or_default())
        };
        lines.iter().map(run).collect::<Vec<_>>().join("\n")
    }

    /// Imports folded stacks as `name`.
    fn import(&self, name: &str, folded: &str) {
        self.write("input.folded", folded);
        self.stdout(&format!("callgrind-import input.folded -o {name}"));
    }

    fn inclusive(&self, file: &str, function: &str) -> i64 {
        let report = self.stdout(&format!("callgrind-report {file} --json"));
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        let mut functions = report["functions"].as_array().unwrap().iter();
        functions.find(|it| it["name"] == function).unwrap()["inclusive"]["Samples"]
            .as_i64()
            .unwrap()
    }
}

fn server() -> Stacks {
    let mut stacks = Stacks::new(vec![Event::new("Samples")]);
    let mut frame = |name: &str, file: &str, object: &str| {
        let function = Function::new(name).declared_at(Some(file.into()), 1);
        stacks.add_frame(Frame::new(
            Some(Object::new(object).into()),
            None,
            vec![Scope::of(function)],
        ))
    };
    let main = frame("main", "src/main.c", "server");
    let load = frame("load", "src/main.c", "server");
    let serve = frame("serve", "src/serve.c", "server");
    let sort = frame("qsort", "stdlib/qsort.c", "libc.so.6");
    let compare = frame("compare", "src/serve.c", "server");
    let process = Labels::default().with_process(Some(10), "server");
    let worker =
        |tid, name, route| process.clone().with_thread(Some(tid), name).with_pair("route", route);
    for (stack, labels, tenths) in [
        (&[main, load][..], process.clone().with_thread(Some(10), "server"), 0..10),
        (&[serve], worker(11, "worker-1", "/home"), 10..40),
        (&[serve, sort, compare], worker(12, "worker-2", "/search"), 20..40),
    ] {
        let (stack, labels) = (stacks.add_stack(stack), stacks.add_labels(labels));
        for tenth in tenths {
            stacks.add_row(stack, labels, Some(tenth * 100_000_000), &[Some(1)]).unwrap();
        }
    }
    stacks
}

#[test]
fn a_saved_profile_can_be_selected_from() {
    let lines = [
        "--comm worker-*",
        "--tid 10,12",
        "--time 3s,",
        "--time 0%-25%",
        "--label route=/s*",
        "--label route=/home --label route=/search",
        "--focus qsort",
        "--only file=^src/",
        "--fold object=libc",
        "--split thread",
        "--add-label host=a --label host=a --pid 10",
        "--comm pool-*",
        "--time 9s,",
        "--label path=/",
    ]
    .map(|flags| format!("callgrind-export server.out --to folded {flags}"));
    insta::assert_snapshot!(Folder::new().transcript(&lines.each_ref().map(String::as_str)));
}

#[test]
fn what_a_profile_lacks_is_named() {
    let folder = Folder::new();
    folder.import("folded.out", "main;work 3\n");
    folder.stdout("callgrind-fmt server.out --no-stacks -o graph.out");
    insta::assert_snapshot!(folder.transcript(&[
        "callgrind-export graph.out",
        "callgrind-filter graph.out --focus serve",
        "callgrind-filter folded.out --comm worker-*",
        "callgrind-filter folded.out --time 1s,",
        "callgrind-merge server.out graph.out -o merged.out",
        "callgrind-filter server.out --exclude-function load -o cut.out",
        "callgrind-filter server.out --fold qsort -o folded.out",
        "callgrind-export folded.out --to llvm-profile",
    ]));
}

#[test]
fn parts_are_named_after_their_threads_and_survive_a_selection() {
    let folder = Folder::new();
    folder.stdout("callgrind-export server.out --to callgrind --split thread -o split.out");
    let selected = folder.stdout("callgrind-filter split.out --focus serve");
    let titles: Vec<_> =
        selected.lines().filter_map(|it| it.strip_prefix("desc: Trigger: ")).collect();
    assert_eq!(titles, ["worker-1 (10/11)", "worker-2 (10/12)"]);
}

#[test]
fn a_saved_profile_exports_what_its_recording_does() {
    let folder = Folder::new();
    folder.stdout("perf-callgrind perf.data -o saved.out");
    for flags in [
        "--to folded",
        "--to folded --inline own --focus rank",
        "--to folded --split process",
        "--to callgrind --inline caller",
        "--to llvm-profile",
        "--to bolt-yaml",
        "--to bolt-fdata",
    ] {
        let direct = folder.stdout(&format!("perf-callgrind perf.data {flags}"));
        assert_eq!(
            folder.stdout(&format!("callgrind-export saved.out {flags}")),
            direct,
            "{flags}"
        );
    }
}

#[test]
fn the_graph_is_the_same_without_the_stacks() {
    let folder = Folder::new();
    let stock_lines = |flags: &str| {
        let text = folder.stdout(&format!("perf-callgrind perf.data{flags}"));
        let is_stock = |line: &&str| !line.is_empty() && !line.starts_with('#');
        text.lines().filter(is_stock).map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(stock_lines(""), stock_lines(" --no-stacks"));
    assert!(!folder.stdout("perf-callgrind perf.data --no-stacks").contains("#: row"));
}

#[test]
fn functions_that_become_one_are_counted_once() {
    let folder = Folder::new();
    folder.import("in.out", "a1;c;a2 9\nc 91\n");
    folder.stdout("callgrind-filter in.out --rename-function s/a[12]/a/ -o out.out");
    assert_eq!(folder.inclusive("out.out", "a"), 9);

    // A graph alone cannot tell, and says so.
    folder.stdout("callgrind-fmt in.out --no-stacks -o graph.out");
    let renamed = folder.stdout("callgrind-filter graph.out --rename-function s/a[12]/a/");
    assert!(renamed.contains("Recursion levels: joined"));
}

#[test]
fn the_name_of_a_process_is_no_function() {
    let folder = Folder::new();
    let samples = |flags: &str| {
        folder.stdout(&format!("perf-callgrind perf.data --focus rank -o out.out{flags}"));
        folder.inclusive("out.out", "main")
    };
    assert_eq!([samples(""), samples(" --split process")], [412, 412]);
}

#[test]
fn inlined_code_stays_inlined_when_its_host_is_folded() {
    let folder = Folder::new();
    folder.import("in.out", "main;host;inl_[i] 5\nhost;inl_[i] 2\n");
    let folded = folder.stdout("callgrind-export in.out --to folded --fold ^host$");
    assert_eq!(folded, "host;inl_[i] 2\nmain;inl_[i] 5\n");
}

#[test]
fn a_group_in_a_replacement_ends_with_its_digits() {
    let folder = Folder::new();
    folder.import("in.out", "abc 1\n");
    folder.stdout("callgrind-filter in.out --rename-function s/(abc)/$1_v2$$/ -o out.out");
    assert_eq!(folder.stdout("callgrind-export out.out --to folded"), "abc_v2$ 1\n");
    let refused = folder.output("callgrind-filter in.out --rename-function s/abc/$name/");
    assert!(String::from_utf8_lossy(&refused.stderr).contains("has no group `name`"));
}

#[test]
fn an_aborted_xdebug_run_fails_the_check() {
    let folder = Folder::new();
    let run = "version: 1\ncreator: xdebug 3.2.0\nevents: Time\nfl=a.php\nfn=step\n2 40\n";
    folder.write("aborted.out", run);
    folder.write("whole.out", &format!("{run}\nfn={{main}}\n1 2\n\nsummary: 45\n"));
    let code = |file| folder.output(&format!("callgrind-fmt --check {file}")).status.code();
    assert_eq!([code("aborted.out"), code("whole.out")], [Some(1), Some(0)]);
}
