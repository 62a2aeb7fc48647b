//! Programs and scripts, under perf and Valgrind.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use inlinegrind_tests::{built, piped, stdout_of};

use crate::Project;

const FINDING: &str = "copies.cc:12  main: this copies a vector as an argument";
const NOBODY: u32 = 65534;

#[test]
#[ignore = "needs perf and g++"]
fn one_command_gives_a_profile_and_a_finding() {
    let project = Project::with_app();
    let (output, summary) = project.run("run ./app 200000");
    assert_eq!(output, "200000\n");
    assert!(summary.contains(FINDING), "{summary}");
    assert!(project.profile().contains("cmd: ./app 200000\n"));
    assert!(project.run("why").0.contains(FINDING));
}

#[test]
#[ignore = "needs perf and g++"]
fn the_program_keeps_its_input_arguments_and_status() {
    let project = Project::with_app();
    let script =
        ["sh", "-c", r#"cat; printf '[%s]' "$@"; ./app 200000 3"#, "sh", "a b", "$HOME", "--exact"];
    let (output, summary) = project.check(piped(project.command("run").args(script), "typed\n"), 3);
    assert_eq!(output, "typed\n[a b][$HOME][--exact]200000\n");
    assert!(summary.contains(FINDING), "children are followed: {summary}");
    assert!(project.profile().contains("Caveat: the program failed: it exited with status 3"));
}

#[test]
#[ignore = "needs perf"]
fn an_interrupt_ends_the_program_and_still_gives_a_profile() {
    let project = Project::new();
    let mut run = project.command("run sh -c");
    run.arg("echo started; exec sleep 100").process_group(0);
    let mut run = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(run.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    stdout_of(Command::new("sh").args(["-c", &format!("kill -INT {}", run.id())]));
    project.check(run.wait_with_output().unwrap(), 130);
    assert!(project.profile().contains("Caveat: the program failed: it was interrupted"));
}

#[test]
#[ignore = "needs perf and g++"]
fn a_running_process_is_recorded_and_left_running() {
    let project = Project::with_app();
    let mut app = Command::new(project.path("app")).arg("2000000000").spawn().unwrap();
    let output = project.command(&format!("run --pid {} --duration 2s", app.id())).output();
    let is_running = app.try_wait().unwrap().is_none();
    app.kill().unwrap();
    app.wait().unwrap();
    project.check(output.unwrap(), 0);
    assert!(is_running && project.run("report --inclusive").0.contains("main"));
}

#[test]
#[ignore = "needs valgrind and g++"]
fn change_run_again_and_diff_needs_no_names() {
    let project = Project::with_app();
    project.run("run --exact ./app 100");
    assert!(project.run("run --exact ./app 100").1.contains("`inlinegrind diff`"));
    project.run("diff --fail-above 0%");
    project.run("run --exact --runs 3 ./app 200");
    let (diff, _) = project.check(project.command("diff --fail-above 50%").output().unwrap(), 1);
    assert!(diff.contains("1 old and 3 new runs"), "{diff}");
    project.run("diff --fail-above 100%");
}

#[test]
#[ignore = "needs valgrind and g++"]
fn a_forked_child_does_not_count_its_parents_work_again() {
    let project = Project::new();
    project.write(
        "app.c",
        "#include <unistd.h>\n#include <sys/wait.h>\n\
         __attribute__((noinline)) void work(void) { for (volatile int i = 0; i < 100000; i++); }\n\
         int main(int argc, char **argv) { work(); if (argc > 1 && fork()) wait(0); }\n",
    );
    stdout_of(Command::new("cc").args(["-O2", "-g", "app.c", "-o", "app"]).current_dir(&project.0));
    let work = |arguments| {
        project.run(&format!("run --exact ./app {arguments}"));
        project.run("export --to folded --focus ^work$").0
    };
    assert_eq!(work("fork"), work(""));
}

#[test]
#[ignore = "needs valgrind and g++"]
fn valgrind_steps_in_where_perf_is_missing_or_refuses() {
    let project = Project::with_app();
    fs::create_dir(project.path("bin")).unwrap();
    let without_perf =
        || project.command("run ./app 100").env("PATH", project.path("bin")).output().unwrap();
    let (_, message) = project.check(without_perf(), 2);
    assert!(message.contains("perf is not installed") && message.contains("valgrind"), "{message}");

    // Debian's `valgrind` is a script that starts the program of this name.
    symlink("/usr/bin/valgrind.bin", project.path("bin/valgrind")).unwrap();
    let (output, summary) = project.check(without_perf(), 0);
    assert_eq!(output, "100\n", "the program runs once");
    assert!(summary.contains("perf is not installed") && summary.contains(FINDING), "{summary}");

    project.write("bin/perf", "#!/bin/sh\necho 'No permission to enable events.' >&2\nexit 255\n");
    fs::set_permissions(project.path("bin/perf"), Permissions::from_mode(0o755)).unwrap();
    let (output, summary) = project.check(without_perf(), 0);
    assert_eq!(output, "100\n");
    assert!(summary.contains("No permission") && summary.contains(FINDING), "{summary}");
}

#[test]
#[ignore = "needs root, perf, valgrind and g++"]
fn another_user_gets_a_finding_too() {
    let project = Project::with_app();
    fs::copy(built().join("inlinegrind"), project.path("inlinegrind")).unwrap();
    for folder in ["", "tmp"] {
        fs::set_permissions(project.path(folder), Permissions::from_mode(0o777)).unwrap();
    }
    let mut run = Command::new(project.path("inlinegrind"));
    run.args(["run", "./app", "50000"]).current_dir(&project.0).uid(NOBODY).gid(NOBODY);
    let (_, summary) = project.check(run.env("TMPDIR", project.path("tmp")).output().unwrap(), 0);
    assert!(summary.contains(FINDING), "{summary}");
    let paranoia = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap();
    let is_allowed = paranoia.trim().parse::<i32>().unwrap() <= 2;
    assert_eq!(summary.contains("Valgrind"), !is_allowed, "{summary}");
}

#[test]
fn what_cannot_work_is_refused_before_anything_runs() {
    let project = Project::new();
    project.write("input.txt", "kept");
    for (line, message) in [
        ("run no-such-program", "there is no such program"),
        ("run input.txt", "write ./input.txt"),
        ("run -o - true", "standard output is the program's"),
        ("run -o input.txt cat input.txt", "would be lost"),
        ("run -o missing/a.out true", "cannot write missing/a.out"),
    ] {
        let (output, said) = project.check(project.command(line).output().unwrap(), 2);
        assert!(output.is_empty() && said.contains(message), "{line}: {said}");
    }
}

/// A project whose `app` works, and then does what its first argument says.
fn with_processes() -> Project {
    let project = Project::new();
    let source = inlinegrind_tests::program("run/processes.c");
    stdout_of(Command::new("cc").args(["-O2", "-g", "-o"]).arg(project.path("app")).arg(source));
    project
}

#[test]
#[ignore = "needs valgrind and g++"]
fn work_counts_once_whatever_process_follows_it() {
    let project = with_processes();
    let work = |mode| {
        let (_, summary) = project.run(&format!("run --exact ./app {mode}"));
        assert!(!summary.contains("warning"), "{summary}");
        project.run("export --to folded --focus ^work$").0
    };
    let once = work("nothing");
    for mode in ["vfork", "spawn-missing", "exec"] {
        assert_eq!(work(mode), once, "{mode}");
    }
}

#[test]
#[ignore = "needs valgrind and g++"]
fn a_gate_minds_a_child_that_newly_crashes_or_is_not_counted() {
    let project = with_processes();
    let gate = |old: &str, new: &str, status| {
        project.run(&format!("run --exact -o old.out ./app {old}"));
        project.run(&format!("run --exact -o new.out ./app {new}"));
        let diff = project.command("diff old.out new.out --fail-above 50%").output().unwrap();
        project.check(diff, status).1
    };
    assert!(gate("nothing", "crash", 1).contains("ended by SIGSEGV"));
    assert!(gate("kill", "kill", 1).contains("its counts are missing"));
    gate("crash", "crash", 0);
}

#[test]
#[ignore = "needs valgrind and g++"]
fn arguments_are_only_in_the_command_of_a_profile() {
    let project = with_processes();
    project.run("run --exact ./app vfork --password=sesame");
    let profile = project.profile();
    assert!(profile.lines().all(|line| line.starts_with("cmd: ") || !line.contains("sesame")));
}

#[test]
#[ignore = "needs valgrind and g++"]
fn several_runs_never_pass_for_one() {
    let project = with_processes();
    project.run("run --exact --runs 2 -o two.out ./app nothing");
    project.run("run --exact -o one.out ./app nothing");
    project.run("export two.out -o two.pb.gz");
    assert!(project.run("diff two.pb.gz one.out").0.contains("2 old and 1 new"));

    project.run("fmt --no-stacks two.out -o graph.out");
    project.run("merge two.out one.out -o three.out");
    for line in
        ["diff graph.out one.out", "diff three.out one.out", "export one.out --baseline two.out"]
    {
        assert!(project.check(project.command(line).output().unwrap(), 2).1.contains(" runs"));
    }
}
