//! Lines, threads, labels, the user's own code, jumps and archived sources.

use std::fs;
use std::process::Stdio;

use callgrind_fmt::Event;
use inlinegrind_tests::stdout_of;
use insta::assert_snapshot;
use stacks::{Frame, Function, Labels, Location, Scope, Stacks};

use crate::{Folder, find};

const SHOP: &str = "\
void sort_orders() {
  std::sort(begin, end, [](auto a, auto b) { return price(a) < price(b); });
}
int main() {
  sort_orders();
  print_orders();
}
";

/// A folder with `shop.out`, in which a lambda shares line 2 with the call that leads to it.
fn shop() -> Folder {
    let scope = |name: &str, file: &str, declared, line| Scope {
        function: Function::new(name).declared_at(Some(file.into()), declared).into(),
        location: Location::new(Some(file.into()), line),
    };
    let algorithms = "/usr/include/c++/bits/algo.h";
    let mut stacks = Stacks::new(["cpu_clock", "Samples", "off_cpu"].map(Event::new).to_vec());
    let mut frame = |scopes| stacks.add_frame(Frame::new(None, None, scopes));
    let sorting = frame(vec![scope("main", "shop.cc", 4, 5)]);
    let printing = frame(vec![scope("main", "shop.cc", 4, 6)]);
    let sort =
        frame(vec![scope("sort_orders", "shop.cc", 1, 2), scope("std::sort", algorithms, 10, 11)]);
    let insert = frame(vec![scope("std::insert", algorithms, 20, 21)]);
    let lambda = frame(vec![scope("sort_orders()::{lambda()#1}::operator()()", "shop.cc", 2, 2)]);

    let process = Labels::default().with_process(Some(7), "shop");
    let main = process.clone().with_thread(Some(7), "shop");
    let worker = process.with_thread(Some(8), "worker-1").with_pair("request", "checkout");
    for (stack, labels, samples, waited) in [
        (&[sorting, sort, insert, lambda][..], &worker, 40, 0),
        (&[sorting, sort, insert], &worker, 5, 0),
        (&[sorting, sort], &main, 45, 0),
        (&[printing], &main, 10, 3_400_000_000),
    ] {
        let (stack, labels) = (stacks.add_stack(stack), stacks.add_labels(labels.clone()));
        let values = [Some(samples * 1_000_000), Some(samples), Some(waited)];
        stacks.add_row(stack, labels, None, &values).unwrap();
    }
    let folder = Folder::new();
    folder.write("shop.cc", SHOP);
    let mut text = Vec::new();
    stacks.to_profile().unwrap().write(&mut text).unwrap();
    folder.write("shop.out", text);
    folder.stdout("fmt shop.out --no-stacks -o graph.out");
    folder
}

#[test]
fn lines() {
    assert_snapshot!(shop().transcript(&[
        "report shop.out --by line --width 100",
        "report shop.out --by line --inline own --width 100",
        "report shop.out --by line --inline own --sort off_cpu --width 100",
        "report graph.out --by line --inclusive --top 2 --width 100",
        "report shop.out --by line --top 1 --json",
        "report shop.out --source --context 0 --width 100",
    ]));
}

#[test]
fn own_lines_are_charged_with_the_library_code_that_they_call() {
    let report = shop().json("report shop.out --by line --inline own");
    // Line 2 has the lambda's 40 samples, and 50 in the library. The lambda's count only once.
    let own = |line: i64| find(&report["lines"], "line", line)["self"]["Samples"].as_i64();
    assert_eq!([own(2), own(5), own(6)], [Some(90), Some(0), Some(10)]);
}

#[test]
fn waits() {
    let folder = Folder::new();
    let text = "event: longest_wait(max)\nevents: Samples lock_wait parked longest_wait\n\
                fn=serve\n1 9\ncfn=lock\ncalls=1 1\n2 0 3000000000 0 250000000\n\
                fn=lock\n1 0 3000000000 0 250000000\nfn=idle\n1 0 0 5000000 5000000\n";
    folder.write("waits.out", text);
    assert_snapshot!(folder.transcript(&[
        "report waits.out --width 80",
        "report waits.out --width 80 --sort lock_wait",
        "report waits.out --width 80 --sort lock_wait --calls serve",
        "report waits.out --width 80 --show lock_wait,parked",
    ]));
}

#[test]
fn threads_processes_and_labels() {
    assert_snapshot!(shop().transcript(&[
        "report shop.out --by thread",
        "report shop.out --by thread --json",
        "report shop.out --by process --sort off_cpu",
        "report shop.out --by label:request",
        "report shop.out --by label:user",
        "report shop.out --comm worker-* --top 2",
        "report graph.out --by thread",
        "report graph.out --focus main",
        "report threads.out --by thread",
    ]));
}

#[test]
fn a_line_with_a_lambda_counts_each_sample_once() {
    let folder = shop();
    let line = |file| {
        let listing = &folder.json(&format!("report {file} --source shop.cc"))["listings"][0];
        let line = find(&listing["lines"], "line", 2);
        (line["inclusive"]["Samples"].as_i64().unwrap(), line["upper_bound"] == true)
    };
    assert_eq!(line("shop.out"), (90, false));
    assert_eq!(line("graph.out"), (100, true));
}

#[test]
fn samples_are_never_called_calls() {
    let folder = shop();
    folder.stdout("filter shop.out --events cpu_clock -o clock.out");
    folder.stdout("filter graph.out --events cpu_clock -o clock-graph.out");
    folder.stdout("diff clock.out clock.out --profile -o both.out");
    for file in ["clock.out", "clock-graph.out", "both.out"] {
        let text = folder.stdout(&format!("report {file} --source main"))
            + &folder.stdout(&format!("report {file} --calls main"));
        assert!(text.contains("sort_orders") && text.contains("Samples"), "{text}");
        assert!(!text.to_lowercase().contains("calls"), "{text}");
    }
}

#[test]
fn the_default_event_has_a_cost() {
    let folder = Folder::new();
    folder.write("idle.out", "events: unused cycles\nfn=cold\n1 0 1\nfn=hot\n1 0 99\n");
    assert_eq!(folder.json("report idle.out")["functions"][0]["name"], "hot");
}

#[test]
fn a_bad_flag_fails_before_the_input_is_read() {
    let folder = Folder::new();
    for flags in
        ["--by lines", "--by label:", "--by thread --graph", "--source --source-dir absent"]
    {
        let mut report = folder.command(&format!("report {flags}"));
        let mut child = report.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        // The pipe stays open, so a command that read it would never end.
        let _input = child.stdin.take();
        assert_eq!(child.wait().unwrap().code(), Some(2), "{flags}");
    }
}

#[test]
fn jumps_are_counted() {
    let folder = Folder::new();
    folder.write(
        "jumps.out",
        "positions: instr\nevents: Ir\nfn=spin\n0x10 100\n0x14 100\njcnd=60/61 0x10\n0x14\n\
         0x16 1\njump=1 0x30\n0x16\n0x30 1\nfn=spin'2\njcnd=39/39 0x10\n0x14\n",
    );
    let text = folder.stdout("report jumps.out --asm spin");
    assert!(
        text.contains("jumps to 10 (99 of 100 times)") && text.contains("jumps to 30 (1 time)"),
        "{text}"
    );
    let instructions = &folder.json("report jumps.out --asm spin")["copies"][0]["instructions"];
    let expected = serde_json::json!([{"target": 16, "taken": 99, "executed": 100}]);
    assert_eq!(find(instructions, "address", 0x14)["jumps"], expected);
}

#[test]
fn java_sources_are_found_in_archives() {
    let folder = Folder::new();
    folder
        .write("java.out", "events: Samples\nfl=shop/Cart.java\nfn=shop.Cart.total(int[])\n6 9\n");
    let shows_source = |flags: &str| {
        let mut report = folder.command(&format!("report java.out --source total{flags}"));
        stdout_of(report.env("JAVA_HOME", folder.path("jdk"))).contains("sum += price")
    };
    let copy = |archive: &str, to: &str| {
        fs::create_dir_all(folder.path(to).parent().unwrap()).unwrap();
        fs::copy(folder.path(archive), folder.path(to)).unwrap();
    };
    copy("maven.jar", "repository/org/shop/1.0/shop-1.0-sources.jar");
    assert!(!shows_source(""));
    assert!(shows_source(" --source-dir repository --strict"));
    assert!(shows_source(" --source-dir modules.zip --strict"));

    folder.write("damaged.jar", "PK");
    let output = folder.output("report java.out --source total --source-dir damaged.jar");
    assert!(String::from_utf8(output.stderr).unwrap().contains("warning: damaged.jar: "));

    copy("modules.zip", "jdk/lib/src.zip");
    assert!(shows_source(""));
    fs::remove_dir_all(folder.path("jdk")).unwrap();
    copy("maven.jar", "lib/shop-sources.jar");
    assert!(shows_source(" --strict"));
}
