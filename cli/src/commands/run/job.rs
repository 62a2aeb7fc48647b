//! A program that is to be run, and how it ends.

use std::ffi::{OsStr, OsString, c_int};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::{env, fmt, io};

use anyhow::Context;
use rustix::process::{Pid, Signal, getpgrp, kill_process};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Shells add this to the number of the signal that ended a program.
const SIGNALLED: i32 = 128;

/// A program with its arguments, which no shell ever sees.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Job {
    pub(super) program: OsString,
    pub(super) arguments: Vec<OsString>,
    /// The folder to run in, if it is not ours.
    pub(super) folder: Option<PathBuf>,
    /// The variables to set besides ours.
    pub(super) variables: Vec<(OsString, OsString)>,
    /// Whether its callers are known to be found best by frame pointers, as Go's are.
    pub(super) has_frame_pointers: bool,
    /// Whether the build tool would run the jobs after this one even if this one failed.
    pub(super) may_fail: bool,
}

impl Job {
    /// The job for a program and its arguments.
    pub(super) fn new(command: &[OsString]) -> Self {
        let program = command.first().cloned().unwrap_or_default();
        let arguments = command.iter().skip(1).cloned().collect();
        Self {
            program,
            arguments,
            folder: None,
            variables: Vec::new(),
            has_frame_pointers: false,
            may_fail: false,
        }
    }

    /// The name of the program's file, without its folder.
    pub(super) fn name(&self) -> &str {
        Path::new(&self.program).file_name().and_then(OsStr::to_str).unwrap_or_default()
    }

    /// Fails with a plain message if the program is not there.
    pub(super) fn check(&self) -> anyhow::Result<()> {
        let folder = self.folder.clone().map_or_else(env::current_dir, Ok)?;
        let found = which::which_in(&self.program, env::var_os("PATH"), &folder).ok();
        found.map(drop).with_context(|| {
            let program = self.program.display();
            match folder.join(&self.program).is_file() {
                true if self.name() == self.program => {
                    format!("cannot run {program}: write ./{program}")
                }
                true => format!("cannot run {program}: it is not executable"),
                false => format!("cannot run {program}: there is no such program"),
            }
        })
    }

    /// This job with `flags` before its argument at `index`.
    pub(super) fn with_flags_at(
        &self,
        index: usize,
        flags: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let mut job = self.clone();
        job.arguments.splice(index..index, flags.into_iter().map(Into::into));
        job
    }

    /// This job with a further variable.
    pub(super) fn with_variable(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// The job in which `tool` runs this one, after its own `flags`.
    pub(super) fn under(
        &self,
        tool: impl Into<OsString>,
        flags: impl IntoIterator<Item = OsString>,
    ) -> Self {
        let job = self.with_flags_at(0, flags.into_iter().chain([self.program.clone()]));
        Self { program: tool.into(), ..job }
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(self.variables.iter().cloned());
        self.folder.iter().for_each(|folder| _ = command.current_dir(folder));
        command
    }

    /// Runs the job to its end, with our standard input and output.
    pub(super) fn run(&self) -> anyhow::Result<Ending> {
        run(&mut self.command())
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.program.display())?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {}", argument.display()))
    }
}

/// Runs `command` to its end.
pub(super) fn run(command: &mut Command) -> anyhow::Result<Ending> {
    let interrupts = Interrupts::catch()?;
    let started = command.spawn();
    let mut child =
        started.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    Ok(interrupts.wait_for(&mut child)?)
}

/// How a program ended.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Ending {
    exit: ExitStatus,
    /// Whether the user asked us to stop while it ran.
    was_interrupted: bool,
}

impl Ending {
    /// The status that a shell would report.
    pub(super) fn status(self) -> u8 {
        self.exit.code().or(self.exit.signal().map(|signal| SIGNALLED + signal)).unwrap_or(1) as u8
    }

    /// Why this was no whole and successful run, if it was not.
    pub(super) fn failure(self) -> Option<String> {
        match (self.exit.code(), self.exit.signal()) {
            _ if self.was_interrupted => Some("it was interrupted".to_owned()),
            (Some(0), _) => None,
            (_, Some(signal)) => {
                let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
                Some(format!("it was ended by {name}"))
            }
            _ => Some(format!("it exited with status {}", self.status())),
        }
    }

    pub(super) fn was_interrupted(self) -> bool {
        self.was_interrupted
    }

    /// Whether nothing more is to be run.
    pub(super) fn is_last(self) -> bool {
        self.failure().is_some()
    }
}

/// While this lives, a request to stop ends the program that is recorded, and not us.
pub(super) struct Interrupts(Signals);

impl Interrupts {
    pub(super) fn catch() -> io::Result<Self> {
        Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM]).map(Self)
    }

    /// Whether a request to stop has come.
    pub(super) fn has_come(&mut self) -> bool {
        self.0.pending().any(|signal| signal != SIGCHLD)
    }

    /// Waits until `child` ends, and passes on to it each request to stop.
    pub(super) fn wait_for(mut self, child: &mut Child) -> io::Result<Ending> {
        let mut was_interrupted = false;
        loop {
            if let Some(exit) = child.try_wait()? {
                return Ok(Ending { exit, was_interrupted: was_interrupted || self.has_come() });
            }
            for signal in self.0.wait().filter(|&signal| signal != SIGCHLD) {
                was_interrupted = true;
                if let Some(signal) =
                    Signal::from_named_raw(signal).filter(|_| !is_from_terminal(signal))
                {
                    kill_process(Pid::from_child(child), signal)?;
                }
            }
        }
    }
}

/// Ctrl-C reaches the program by itself, and many programs take a second one for "stop at once".
fn is_from_terminal(signal: c_int) -> bool {
    let foreground =
        std::fs::File::open("/dev/tty").and_then(|tty| Ok(rustix::termios::tcgetpgrp(tty)?));
    signal == SIGINT && foreground.is_ok_and(|group| group == getpgrp())
}
