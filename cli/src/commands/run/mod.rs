//! `inlinegrind run`: from a command to a profile and its first findings.
//!
//! The command becomes `Job`s, after a build if it names a build tool. A `Recorder` makes a
//! profile of each. It samples nothing itself, but drives perf, Valgrind or the runtime's profiler.

mod build;
mod job;
mod record;
mod roles;
mod summary;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use callgrind_fmt::{Caveat, Merger, Profile};
use decisions::Decisions;
use stacks::Stacks;

use self::build::Built;
use self::job::{Ending, Job};
use self::record::{Recorded, Recorder, SamplingFlags};
pub(crate) use self::roles::act_as;
use self::summary::Summary;
use crate::commands::view;
use crate::commands::why::read_logs;
use crate::convert::LibraryFlags;
use crate::readers::ReaderFlags;
use crate::shell::{Command, Common, DEFAULT_PROFILE, Messages, Outcome, Output, PREVIOUS_PROFILE};

const EXAMPLES: &str = "\
Examples:
  inlinegrind run -- ./app input.txt
  inlinegrind run -- cargo run --release -- input.txt
  inlinegrind run --view -- node server.js
  inlinegrind run --runs 6 -o new.out -- java -jar app.jar
  inlinegrind run --exact -- ./app && inlinegrind diff --fail-above 2%
  inlinegrind run --pid 4711 --duration 10s

The program keeps its standard input, output and exit status. Ctrl-C ends it and still gives a profile.";

const OUTPUT_HELP: &str =
    "Write the profile to FILE [default: callgrind.out, whose content moves to callgrind.old.out]";

/// Record a command, save its profile, and show its hot lines and why they are slow
#[derive(Debug, clap::Parser)]
#[command(name = "inlinegrind-run", version, after_help = EXAMPLES)]
#[command(mut_arg("output", |output| output.help(OUTPUT_HELP)))]
pub struct Args {
    /// A program or script, `cargo run|bench|test`, `go run|test`, `java`, `node` or `python`
    #[arg(value_name = "COMMAND", trailing_var_arg = true, required_unless_present = "pid")]
    command: Vec<OsString>,

    /// Count instructions with Valgrind, which is slow but gives the same figures each time
    #[arg(long)]
    exact: bool,

    /// Run the command N times, so that the diff can tell a change from noise
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    /// Record this running process instead, until it ends or Ctrl-C is pressed
    #[arg(long, value_name = "PID", conflicts_with_all = ["command", "exact", "runs"])]
    #[arg(value_parser = clap::value_parser!(i32).range(1..))]
    pid: Option<i32>,

    /// Record the running process for at most this long, such as 10s
    #[arg(long, value_name = "TIME", requires = "pid", value_parser = parse_duration)]
    duration: Option<Duration>,

    /// Keep in the profile what this compiler's log, or the logs in a folder, say (repeatable)
    #[arg(short, long, value_name = "LOG")]
    decisions: Vec<PathBuf>,

    /// Show this many hot lines and findings, or all for 0
    #[arg(short = 'n', long, value_name = "N", default_value_t = 4)]
    top: usize,

    /// Open the profile's page in a browser
    #[arg(long)]
    view: bool,

    #[command(flatten)]
    library: LibraryFlags,

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    sampling: SamplingFlags,

    #[command(flatten)]
    readers: ReaderFlags,
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let nanoseconds = inlinegrind_text::time::parse_duration(text).filter(|&it| it > 0);
    nanoseconds.map(Duration::from_nanos).ok_or("write a time such as 10s, 500ms or 2min")
}

/// What building and recording need besides the command.
struct Session<'a> {
    /// A folder that only this user can read, and that is removed afterwards.
    scratch: &'a Path,
    sampling: &'a SamplingFlags,
    readers: &'a ReaderFlags,
    messages: &'a Messages,
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn messages(&self) -> Messages {
        self.common.messages("inlinegrind run")
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let libraries = self.library.libraries()?;
        self.readers.check()?;
        let path = self.profile_path()?;
        let output = Output::file(path.to_owned());
        let arguments = Vec::from_iter(self.command.iter().map(PathBuf::from));
        output.check(&arguments, false)?;
        let mut decisions = if self.decisions.is_empty() {
            Decisions::new()
        } else {
            read_logs(&self.decisions, messages)?
        };

        let scratch = tempfile::Builder::new().prefix("inlinegrind-").tempdir()?;
        let session = Session {
            scratch: scratch.path(),
            sampling: &self.sampling,
            readers: &self.readers,
            messages,
        };
        let Recorded { mut profile, ending, logs } = match self.pid {
            Some(pid) => record::attach(pid, self.duration, &session)?,
            None => match build::jobs(Job::new(&self.command), &session)? {
                Built::Failed(ending) => return Ok(Outcome::Status(ending.status())),
                Built::Jobs { jobs, logs } => self.record(&jobs, logs, &session)?,
            },
        };
        if self.pid.is_none() {
            profile.set_command(&Job::new(&self.command).to_string());
        }
        // These logs are ours, and one that says nothing is no fault of the user's.
        decisions.read_paths(logs.iter().filter(|log| log.exists()))?;

        let finder = self.readers.finder(None)?;
        if !decisions.is_empty() {
            decisions.save_in(&mut profile, &finder);
        }
        if let Some(how) = ending.failure() {
            let caveat = Caveat::ProgramFailed(how);
            messages.note(&caveat);
            profile.add_caveat(&caveat);
        }
        let has_previous = self.common.output.path().is_none() && path.is_file();
        if has_previous {
            fs::copy(path, PREVIOUS_PROFILE).with_context(|| {
                format!("cannot keep the previous profile as {PREVIOUS_PROFILE}")
            })?;
        }
        output.write(messages, |out| Ok(profile.write(out)?))?;

        Summary { profile: &profile, path, has_previous, top: self.top }
            .write(finder, &libraries, messages)?;
        if self.view {
            view::open(path, messages)?;
        }
        Ok(Outcome::Status(ending.status()))
    }
}

impl Args {
    fn profile_path(&self) -> anyhow::Result<&Path> {
        ensure!(
            !self.common.output.is_standard_output_by_name(),
            "standard output is the program's, so give -o a file"
        );
        Ok(self.common.output.path().unwrap_or(Path::new(DEFAULT_PROFILE)))
    }

    /// Records each job in each run, until one fails. `logs` are those of the build.
    fn record(
        &self,
        jobs: &[Job],
        mut logs: Vec<PathBuf>,
        session: &Session,
    ) -> anyhow::Result<Recorded> {
        let mut recorder = Recorder::for_job(&jobs[0], self.exact)?;
        let mut profiles = Vec::new();
        let mut ending = Ending::default();
        for run in 1..=self.runs {
            for job in jobs {
                let folder = session.scratch.join(profiles.len().to_string());
                fs::create_dir(&folder)?;
                let recorded = recorder.record(job, &Session { scratch: &folder, ..*session })?;
                // A JIT's decisions differ between runs, and one run's do not contradict each other.
                if run == 1 {
                    logs.extend(recorded.logs);
                }
                profiles.push(match self.runs {
                    1 => recorded.profile,
                    _ => numbered(recorded.profile, run)?,
                });
                if recorded.ending.is_last() {
                    ending = recorded.ending;
                    if !job.may_fail || ending.was_interrupted() {
                        break;
                    }
                }
            }
            if ending.is_last() {
                break;
            }
        }
        Ok(Recorded { profile: sum(profiles, session.messages)?, ending, logs })
    }
}

fn numbered(profile: Profile, run: u32) -> anyhow::Result<Profile> {
    let mut stacks = Stacks::try_from(profile)?;
    stacks.mark_run(run);
    Ok(stacks.into_profile()?)
}

fn sum(mut profiles: Vec<Profile>, messages: &Messages) -> anyhow::Result<Profile> {
    if profiles.len() == 1 {
        return Ok(profiles.remove(0));
    }
    let mut merger = Merger::new();
    profiles.into_iter().try_for_each(|profile| merger.add(&profile))?;
    let (sum, warnings) = merger.finish()?;
    messages.warn_all(warnings);
    Ok(sum)
}
