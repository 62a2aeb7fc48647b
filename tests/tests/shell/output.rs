//! `-o` writes where it is told to, fails before any input is lost, and destroys no input.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{io, thread};

use inlinegrind_tests::{built, command, fixture, root, stdout_of};
use tempfile::TempDir;

use crate::refusal;

const STACKS: &str = "main;work 3\n";

/// A scratch folder that holds the file `stacks`, and in which commands are run.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::write(folder.path("stacks"), STACKS).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn copy(&self, from: impl AsRef<Path>, name: &str) {
        fs::copy(from, self.path(name)).unwrap();
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn mode(&self, name: &str) -> u32 {
        fs::metadata(self.path(name)).unwrap().permissions().mode() & 0o777
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// One of our commands, given as its words.
    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = command(words.next().unwrap());
        command.args(words).current_dir(&self.0);
        command
    }

    /// A command that writes `STACKS` to `output`.
    fn writer(&self, output: &str) -> Command {
        self.command(&format!("callgrind-import stacks --to folded -o {output}"))
    }

    /// Requires that `command` is refused, and that the file `name` is left as it was.
    #[track_caller]
    fn assert_spared(&self, name: &str, command: &mut Command) {
        let before = fs::read(self.path(name)).unwrap();
        let message = refusal(command);
        assert!(message.contains("would be lost"), "{command:?}: {message}");
        assert!(fs::read(self.path(name)).unwrap() == before, "{command:?}");
    }
}

#[test]
fn a_converter_spares_its_input_under_any_name() {
    let folder = Folder::new();
    symlink("stacks", folder.path("link")).unwrap();
    fs::hard_link(folder.path("stacks"), folder.path("twin")).unwrap();
    for output in ["stacks", "./stacks", "link", "twin"] {
        folder.assert_spared("stacks", &mut folder.writer(output));
    }

    let redirected = File::open(folder.path("stacks")).unwrap();
    folder.assert_spared("stacks", folder.command("callgrind-import -o stacks").stdin(redirected));
}

#[test]
fn recordings_and_programs_are_spared_although_no_flag_names_them() {
    let folder = Folder::new();
    folder.copy(root().join("example/perf.data"), "perf.data");
    folder.copy(root().join("example/ranking"), "ranking");
    folder.assert_spared("perf.data", &mut folder.command("perf-callgrind -o perf.data"));
    folder.assert_spared("ranking", &mut folder.command("perf-callgrind -o ranking"));

    folder.copy(root().join("example/perf.data"), "data");
    fs::write(folder.path("data.0"), "samples").unwrap();
    folder.assert_spared("data.0", &mut folder.command("perf-callgrind . -o data.0"));
}

#[test]
fn the_files_of_other_flags_are_spared() {
    let folder = Folder::new();
    folder.copy(root().join("example/perf.data"), "perf.data");
    folder.copy(fixture("why/gcc.txt"), "log");
    for line in ["perf-callgrind --kallsyms log -o log", "callgrind-why --decisions log -o log"] {
        folder.assert_spared("log", &mut folder.command(line));
    }
}

#[test]
fn a_profile_can_be_rewritten_in_place() {
    let folder = Folder::new();
    for name in ["callgrind-fmt", "callgrind-filter", "callgrind-merge", "callgrind-inline"] {
        folder.copy(fixture("toolkit/checksum.out"), "profile");
        let expected = stdout_of(&mut folder.command(&format!("{name} profile")));
        stdout_of(&mut folder.command(&format!("{name} profile -o profile")));
        assert_eq!(folder.text("profile"), expected, "{name}");
    }
}

#[test]
fn a_profile_is_not_replaced_by_something_else() {
    let folder = Folder::new();
    folder.copy(fixture("why/gcc.txt"), "log");
    stdout_of(&mut folder.command("callgrind-import stacks -o profile"));
    for line in [
        "callgrind-report profile",
        "callgrind-report profile --inlines",
        "callgrind-diff profile profile",
        "callgrind-diff profile profile --profile",
        "callgrind-why profile --decisions log",
        "callgrind-export profile",
        "callgrind-export profile --to folded",
        "callgrind-view profile",
    ] {
        folder.assert_spared("profile", &mut folder.command(&format!("{line} -o profile")));
    }
    stdout_of(&mut folder.command("callgrind-export profile --to callgrind -o profile"));
}

#[test]
fn the_files_that_an_input_leads_to_are_spared() {
    let folder = Folder::new();
    fs::create_dir(folder.path("logs")).unwrap();
    folder.copy(fixture("why/gcc.txt"), "logs/gcc.txt");
    fs::write(folder.path("app.c"), "int main() {}\n").unwrap();
    fs::write(folder.path("profile"), "events: Ir\nfl=app.c\nfn=main\n1 5\n").unwrap();
    for (name, line) in [
        ("logs/gcc.txt", "callgrind-why profile --decisions logs"),
        ("logs/gcc.txt", "callgrind-view profile --decisions logs"),
        ("app.c", "callgrind-report profile --source main"),
        ("app.c", "callgrind-report profile --by line"),
        ("app.c", "callgrind-view profile"),
    ] {
        folder.assert_spared(name, &mut folder.command(&format!("{line} -o {name}")));
    }
    assert_eq!(folder.names(), ["app.c", "logs", "profile", "stacks"]);
}

#[test]
fn a_selection_of_nothing_replaces_no_profile() {
    let folder = Folder::new();
    stdout_of(&mut folder.command("callgrind-import stacks -o profile"));
    let before = folder.text("profile");
    for line in [
        "callgrind-filter profile --focus wrok",
        "callgrind-filter profile --ignore main",
        "callgrind-filter profile --function wrok",
        "callgrind-export profile --to callgrind --focus wrok",
        "callgrind-import stacks --focus wrok",
    ] {
        refusal(&mut folder.command(&format!("{line} -o profile")));
        assert_eq!(folder.text("profile"), before, "{line}");
    }
}

#[test]
fn the_output_is_blamed_only_for_its_own_faults() {
    let folder = Folder::new();
    let full = refusal(&mut folder.writer("/dev/full"));
    assert!(full.contains("cannot write /dev/full: No space left"), "{full}");

    let mut import = folder.command("callgrind-import --by longest_wait --to folded -o out");
    let unfit = refusal(import.arg(root().join("tests/fixtures/import/jdk25.jfr.gz")));
    assert!(unfit.contains("error: the values of `longest_wait` do not add up"), "{unfit}");
}

#[test]
#[ignore = "needs perf"]
fn the_plugin_checks_its_output_too() {
    let folder = Folder::new();
    folder.copy(root().join("example/perf.data"), "perf.data");
    let plugin = |output: &str| {
        let mut perf = Command::new("perf");
        perf.current_dir(&folder.0).stdin(Stdio::null()).args(["script", "--dlfilter"]);
        perf.arg(built().join("libcallgrind_dlfilter.so"));
        perf.arg(format!("--dlarg=--output={output}"));
        perf
    };
    folder.assert_spared("perf.data", &mut plugin("perf.data"));
    assert!(refusal(&mut plugin("new/")).contains("names a folder"));
}

#[test]
fn a_link_to_standard_output_appends_to_the_shells_log() {
    let folder = Folder::new();
    symlink("/proc/self/fd/1", folder.path("out")).unwrap();
    symlink("/proc/self/fd/2", folder.path("err")).unwrap();
    fs::write(folder.path("log"), "earlier\n").unwrap();
    let log = || File::options().append(true).open(folder.path("log")).unwrap();

    stdout_of(folder.writer("out").stdout(log()));
    stdout_of(folder.writer("err").stderr(log()));
    assert_eq!(folder.text("log"), format!("earlier\n{STACKS}{STACKS}"));
    assert!(folder.path("out").is_symlink());
}

#[test]
fn a_link_to_standard_output_works_on_a_socket() {
    let folder = Folder::new();
    symlink("/proc/self/fd/1", folder.path("out")).unwrap();
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    stdout_of(folder.writer("out").stdout(std::os::fd::OwnedFd::from(theirs)));
    assert_eq!(io::read_to_string(&mut ours).unwrap(), STACKS);
}

#[test]
fn a_descriptor_of_the_shell_is_appended_to() {
    let folder = Folder::new();
    fs::write(folder.path("log"), "earlier\n").unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", r#""$0" stacks --to folded -o /proc/self/fd/3 3>>log"#]);
    stdout_of(shell.arg(command("callgrind-import").get_program()).current_dir(&folder.0));
    assert_eq!(folder.text("log"), format!("earlier\n{STACKS}"));
}

#[test]
fn a_named_pipe_is_opened_once() {
    let folder = Folder::new();
    let pipe = folder.path("pipe");
    stdout_of(Command::new("mkfifo").arg(&pipe));
    let reader = thread::spawn(|| fs::read_to_string(pipe).unwrap());
    stdout_of(&mut folder.writer("pipe"));
    assert_eq!(reader.join().unwrap(), STACKS);
}

#[test]
fn a_dangling_link_gets_its_target() {
    let folder = Folder::new();
    fs::create_dir(folder.path("runs")).unwrap();
    symlink("runs/latest", folder.path("link")).unwrap();
    symlink("first", folder.path("runs/latest")).unwrap();

    stdout_of(&mut folder.writer("link"));
    assert_eq!(folder.text("runs/first"), STACKS);
    assert_eq!(folder.mode("runs/first"), folder.mode("stacks"));
    assert!(folder.path("link").is_symlink() && folder.path("runs/latest").is_symlink());
}

#[test]
fn short_and_long_names_are_written_and_keep_their_mode() {
    for length in [1, 247] {
        let folder = Folder::new();
        let name = "n".repeat(length);
        stdout_of(&mut folder.writer(&name));
        fs::set_permissions(folder.path(&name), Permissions::from_mode(0o640)).unwrap();
        stdout_of(&mut folder.writer(&name));

        assert_eq!((folder.text(&name).as_str(), folder.mode(&name)), (STACKS, 0o640));
        assert_eq!(folder.names(), [&name, "stacks"]);
    }
}

#[test]
fn a_bad_output_is_refused_before_anything_is_read() {
    let folder = Folder::new();
    symlink("loop", folder.path("loop")).unwrap();
    symlink("missing/file", folder.path("astray")).unwrap();
    let too_long = "n".repeat(248);
    let outputs = [
        ("new/", "names a folder"),
        ("new/.", "names a folder"),
        (".", "is a folder"),
        ("missing/file", "there is no folder missing"),
        ("astray", "there is no folder"),
        ("stacks/file", "Not a directory"),
        ("loop", "symbolic links"),
        (&too_long, "too long"),
    ];
    let commands = [
        "perf-callgrind",
        "callgrind-import",
        "callgrind-inline",
        "callgrind-report",
        "callgrind-fmt",
        "callgrind-filter",
        "callgrind-merge",
        "callgrind-export",
        "callgrind-view",
        "callgrind-diff stacks",
        "callgrind-why --decisions stacks",
    ];
    for line in commands {
        for (output, cause) in outputs {
            let (mut stream, mut writer) = io::pipe().unwrap();
            writer.write_all(b"unrepeatable").unwrap();
            drop(writer);

            let mut command = folder.command(&format!("{line} -o {output}"));
            let message = refusal(command.stdin(stream.try_clone().unwrap()));
            assert!(message.contains(cause), "{line}: {message}");
            let mut left = String::new();
            stream.read_to_string(&mut left).unwrap();
            assert_eq!(left, "unrepeatable", "{line} -o {output}");
        }
    }
    assert_eq!(folder.names(), ["astray", "loop", "stacks"]);
}

#[test]
fn a_failed_run_leaves_the_old_file() {
    let folder = Folder::new();
    fs::write(folder.path("result"), "earlier\n").unwrap();
    refusal(&mut folder.command("callgrind-import missing -o result"));
    assert_eq!(folder.text("result"), "earlier\n");
    assert_eq!(folder.names(), ["result", "stacks"]);
}
