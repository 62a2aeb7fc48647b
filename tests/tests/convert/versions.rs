//! A cost never stands beside text or an instruction of another version.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use inlinegrind_tests::recording::{Builder, Event, Sample};
use inlinegrind_tests::{command, stdout_of};
use object::{Object, ObjectSymbol};
use tempfile::TempDir;

use crate::support::run;

const SOURCE: &str = "\
__attribute__((noinline)) int scale(int x) { return x * 0x1234; /* FIRST */ }
int main(int argc, char **argv) { return scale(argc); }
";
const LOAD_ADDRESS: u64 = 0x5555_0000_0000;

/// A folder in which `src/app.c` was written, built as `app` and run, a minute apart.
///
/// The run left `perf.data`, and `raw.out` as Valgrind writes it, with no build id.
struct Project(TempDir);

impl Project {
    fn new(compiler: &str) -> Self {
        let project = Self(TempDir::new().unwrap());
        fs::create_dir(project.path("src")).unwrap();
        project.write("src/app.c", SOURCE, 0);
        project.build(compiler, 1);

        let (app, source) = (project.path("app"), project.path("src/app.c"));
        let bytes = fs::read(&app).unwrap();
        let scale =
            object::File::parse(&*bytes).unwrap().symbol_by_name("scale").unwrap().address();
        let mut recording = Builder::new([Event::new("cycles")]);
        recording.exec(1, "app").mmap(1, LOAD_ADDRESS, 0x10000, 0, app.to_str().unwrap());
        recording.sample(&Sample::new(1, 7, &[LOAD_ADDRESS + scale]));
        project.write("perf.data", recording.file(), 2);
        let (app, source) = (app.display(), source.display());
        let raw = format!(
            "positions: instr line\nevents: Ir\nob={app}\nfl={source}\nfn=scale\n{scale:#x} 1 7\n"
        );
        project.write("raw.out", raw, 2);
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>, minute: u64) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self.date(name, minute);
    }

    fn date(&self, name: &str, minute: u64) {
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000 + 60 * minute);
        File::open(self.path(name)).unwrap().set_modified(time).unwrap();
    }

    fn build(&self, compiler: &str, minute: u64) {
        run(&self.path(""), &format!("{compiler} -O2 -g -fPIE -pie src/app.c -o app"));
        self.date("app", minute);
    }

    /// Changes the hot line without moving any other.
    fn edit(&self, minute: u64) {
        let edited = SOURCE.replace("FIRST", "OTHER").replace("0x1234", "0x4321");
        self.write("src/app.c", edited, minute);
    }

    fn run(&self, line: &str) -> String {
        let mut words = line.split(' ');
        stdout_of(command(words.next().unwrap()).args(words).current_dir(self.path("")))
    }

    /// Writes `perf.out` and `inlined.out`, and names them.
    fn convert(&self) -> [&'static str; 2] {
        self.run("perf-callgrind perf.data -o perf.out");
        self.run("callgrind-inline raw.out -o inlined.out");
        ["perf.out", "inlined.out"]
    }

    /// The word in the comment of the line that every view of `profile` shows with the cost.
    #[track_caller]
    fn shown(&self, profile: &str) -> Option<&'static str> {
        let word = |view| {
            let text = self.run(&format!("callgrind-report {profile} {view} --width 200"));
            ["FIRST", "OTHER"].into_iter().find(|word| text.contains(word))
        };
        let in_source = word("--source scale");
        assert_eq!(word("--by line"), in_source);
        in_source
    }
}

#[test]
fn a_source_that_is_edited_after_conversion_is_left_out() {
    let project = Project::new("cc");
    let profiles = project.convert();
    // Only the saved checksum can tell, since the edit has an old time and the binary is gone.
    project.edit(0);
    fs::remove_file(project.path("app")).unwrap();
    project.write("old/src/app.c", SOURCE, 9);
    for profile in profiles {
        assert_eq!(project.shown(profile), None);
        assert_eq!(project.shown(&format!("{profile} --stale-source")), Some("OTHER"));
        assert_eq!(project.shown(&format!("{profile} --source-dir old")), Some("FIRST"));
    }
}

#[test]
fn a_source_that_is_only_saved_again_is_shown() {
    let project = Project::new("cc");
    let profiles = project.convert();
    project.write("src/app.c", format!("\u{feff}{}", SOURCE.replace('\n', "\r\n")), 9);
    for profile in profiles {
        assert_eq!(project.shown(&format!("{profile} --strict")), Some("FIRST"));
    }
}

#[test]
fn a_source_that_is_edited_before_conversion_is_left_out() {
    let project = Project::new("cc");
    assert_eq!(project.shown("raw.out"), Some("FIRST"));
    project.edit(3);
    let profiles = project.convert();
    fs::remove_file(project.path("app")).unwrap();
    for profile in profiles.into_iter().chain(["raw.out"]) {
        assert_eq!(project.shown(profile), None, "{profile}");
    }
}

#[test]
#[ignore = "needs clang"]
fn the_compilers_checksum_counts_for_more_than_times() {
    let project = Project::new("clang-19 -gdwarf-5");
    project.edit(0);
    let profiles = project.convert();
    assert_eq!(profiles.map(|profile| project.shown(profile)), [None; 2]);
    project.write("src/app.c", SOURCE, 9);
    assert_eq!(profiles.map(|profile| project.shown(profile)), [Some("FIRST"); 2]);
    assert_eq!(project.shown("raw.out"), Some("FIRST"));
}

#[test]
fn the_version_survives_other_commands() {
    let project = Project::new("cc");
    project.convert();
    project.run("callgrind-merge perf.out perf.out -o merged.out");
    project.run("callgrind-export merged.out --to callgrind --focus scale -o exported.out");
    let (from, to) = (project.path("src"), project.path("moved"));
    let remap = format!("--remap {}={}", from.display(), to.display());
    project.run(&format!("callgrind-filter exported.out {remap} -o moved.out"));
    project.write("moved/app.c", SOURCE.replace("FIRST", "OTHER"), 0);
    assert_eq!(project.shown("moved.out --source-dir src"), Some("FIRST"));
    project.edit(0);
    assert_eq!(project.shown("moved.out"), None);

    project.build("cc", 1);
    project.run("callgrind-inline raw.out -o second.out");
    project.run("callgrind-merge inlined.out second.out -o both.out");
    assert_eq!([project.shown("second.out"), project.shown("both.out")], [Some("OTHER"), None]);
}

#[test]
fn a_file_whose_path_only_ends_alike_is_not_taken() {
    let project = Project::new("cc");
    project.write("mine/src/app.c", "int greet(void) { return 1; /* OTHER */ }\n", 0);
    assert_eq!(project.shown("raw.out --source-dir mine"), Some("FIRST"));
    fs::remove_file(project.path("app")).unwrap();
    assert_eq!(project.shown("raw.out --source-dir mine"), Some("FIRST"));
    fs::remove_file(project.path("src/app.c")).unwrap();
    assert_eq!(project.shown("raw.out --source-dir mine"), None);
}

#[test]
fn a_checkout_whose_lines_have_moved_is_not_taken() {
    let project = Project::new("cc");
    fs::remove_file(project.path("src/app.c")).unwrap();
    project.write("same/app.c", SOURCE, 9);
    project.write("later/app.c", format!("int added; /* OTHER */\n{SOURCE}"), 9);
    for profile in project.convert() {
        assert_eq!(project.shown(&format!("{profile} --source-dir same")), Some("FIRST"));
        assert_eq!(project.shown(&format!("{profile} --source-dir later")), None);
    }
}

#[test]
fn no_instruction_of_a_later_build_is_shown() {
    for compiler in ["cc -Wl,--build-id", "cc -Wl,--build-id=none"] {
        let project = Project::new(compiler);
        let profiles = project.convert();
        let asm = |profile| project.run(&format!("callgrind-report {profile} --asm scale"));
        for profile in profiles.into_iter().chain(["raw.out"]) {
            assert!(asm(profile).contains("$0x1234"), "{compiler}: {profile}");
        }
        // Each instruction stays where it was.
        project.edit(3);
        project.build(compiler, 4);
        for profile in profiles.into_iter().chain(["raw.out"]) {
            assert!(!asm(profile).contains("0x4321"), "{compiler}: {profile}");
        }
    }
}
