//! Samples a program with perf, and converts the recording as it streams in.
//!
//! A `perf record` that writes to a pipe takes its program's standard output away. So we start the
//! program ourselves, hold it until perf has attached, and only then let it go.

use std::ffi::{CStr, OsString};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{env, fmt, fs, panic};

use anyhow::{Context, bail, ensure};
use inline_attrib::perf::{Attribution, Settings};
use perf_ingest::{Options, Recording, Source, Warning};
use rustix::process::{self, Pid, Signal, WaitOptions};
use stacks::Stacks;

use super::Recorded;
use crate::commands::run::job::{Ending, Interrupts, Job};
use crate::commands::run::{Session, roles};
use crate::readers::recording;

const FLAGS: [&str; 6] = [
    "--output=-",
    // This is the clock of the files in which runtimes describe their code.
    "--clockid=monotonic",
    // perf's thread for BPF programs takes up to a second to stop.
    "--no-bpf-event",
    "--no-buildid-cache",
    // perf waits for a word on its standard input, and answers on its standard error.
    "--delay=-1",
    "--control=fd:0,2",
];

/// These need the right to sample the kernel. Every switch has a stack, so those are kept short.
const WAIT_FLAGS: [&str; 2] =
    ["--event=context-switches/period=1,stack-size=8192,name=context-switches/", "--switch-events"];

/// How perf samples. The flags are spelled as perf's own.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Sampling with perf")]
pub(in crate::commands::run) struct SamplingFlags {
    /// Take this many samples in each second of CPU time
    #[arg(short = 'F', long, value_name = "N", default_value_t = 1999)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    freq: u32,

    /// Find callers in a copy of so many bytes of the stack, which needs no special build, or with
    /// `fp` by frame pointers [default: dwarf,16384, or fp for `go run` and `go test`]
    #[arg(long, value_name = "dwarf,BYTES|fp", value_parser = parse_call_graph)]
    call_graph: Option<String>,
}

const BY_DWARF: &str = "dwarf,16384";
const BY_FRAME_POINTERS: &str = "fp";

fn parse_call_graph(text: &str) -> Result<String, &'static str> {
    let size = text.strip_prefix("dwarf,").and_then(|size| size.parse::<u64>().ok());
    let is_valid = text == BY_FRAME_POINTERS
        || size.is_some_and(|size| (8..=recording::LARGEST_STACK_COPY).contains(&size));
    is_valid.then(|| text.to_owned()).ok_or("write fp, or dwarf,BYTES with at most 65528 bytes")
}

const PARANOIA: &str = "/proc/sys/kernel/perf_event_paranoid";

/// The name of the process until it becomes the program. Its samples are not the program's.
const HELD: &CStr = c"[held for perf]";

/// How often a running process is checked on.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Why perf cannot record, with the fix.
pub(super) struct Refusal(String);

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Runs `job` under perf, or not at all.
pub(super) fn record(job: &Job, session: &Session) -> anyhow::Result<Result<Recorded, Refusal>> {
    let interrupts = Interrupts::catch()?;
    let mut child = job.under(env::current_exe()?, []).command().arg0(roles::HOLDER).spawn()?;
    let pid = Pid::from_child(&child);
    process::waitpid(Some(pid), WaitOptions::UNTRACED)?;
    let call_graph = if job.has_frame_pointers { BY_FRAME_POINTERS } else { BY_DWARF };
    let attached = Perf::attach(pid, call_graph, session);
    if !matches!(attached, Ok(Ok(_))) {
        child.kill()?;
        child.wait()?;
    }
    let perf = match attached? {
        Ok(perf) => perf,
        Err(refusal) => return Ok(Err(refusal)),
    };
    process::kill_process(pid, Signal::CONT)?;
    let ending = interrupts.wait_for(&mut child)?;
    let (stacks, recording) = perf.finish(session)?;
    // Only what we have asked for is ours to remove.
    if job
        .variables
        .iter()
        .any(|(name, _)| super::python::PERF_VARIABLES.iter().any(|it| name == it))
    {
        remove_descriptions_of_code(&recording);
    }
    Ok(Ok(recorded(stacks, ending, session)?))
}

/// Records a process that is running, until it ends, the user interrupts or `duration` is over.
pub(in crate::commands::run) fn attach(
    pid: i32,
    duration: Option<Duration>,
    session: &Session,
) -> anyhow::Result<Recorded> {
    let command = fs::read(format!("/proc/{pid}/cmdline")).ok();
    let (command, pid) =
        command.zip(Pid::from_raw(pid)).with_context(|| format!("there is no process {pid}"))?;
    let mut interrupts = Interrupts::catch()?;
    let mut perf = match Perf::attach(pid, BY_DWARF, session)? {
        Ok(perf) => perf,
        Err(refusal) => bail!("{refusal}"),
    };
    if duration.is_none() {
        session.messages.note("recording until the process ends, or you press Ctrl-C");
    }
    let start = Instant::now();
    while !interrupts.has_come()
        && perf.process.try_wait()?.is_none()
        && duration.is_none_or(|it| start.elapsed() < it)
    {
        thread::sleep(POLL_INTERVAL);
    }
    let (mut stacks, _) = perf.finish(session)?;
    stacks.command =
        Some(String::from_utf8_lossy(&command).replace('\0', " ").trim_end().to_owned());
    recorded(stacks, Ending::default(), session)
}

/// The holder: stops until it is continued, and then becomes the program of `command`.
pub(in crate::commands::run) fn hold(command: &[OsString]) -> anyhow::Result<u8> {
    let job = Job::new(command);
    rustix::thread::set_name(HELD)?;
    process::kill_process(process::getpid(), Signal::STOP)?;
    Err(job.command().exec()).with_context(|| format!("cannot run {}", job.program.display()))
}

fn recorded(stacks: Stacks, ending: Ending, session: &Session) -> anyhow::Result<Recorded> {
    let finder = session.readers.finder(None)?;
    let profile = session.readers.finish(stacks, &finder, session.messages)?;
    Ok(Recorded { profile, ending, logs: Vec::new() })
}

/// A `perf record` that is sampling, and the thread that reads from it.
struct Perf {
    process: Child,
    messages: BufReader<ChildStderr>,
    reader: JoinHandle<Result<(Attribution, Recording), perf_ingest::Error>>,
}

impl Perf {
    /// Returns once perf samples the process `pid` and all that it starts.
    fn attach(
        pid: Pid,
        default_call_graph: &str,
        session: &Session,
    ) -> anyhow::Result<Result<Self, Refusal>> {
        if which::which("perf").is_err() {
            let refusal = "perf is not installed: install the package linux-perf or linux-tools";
            return Ok(Err(Refusal(refusal.to_owned())));
        }
        let mut settings = Settings::default();
        settings.search = session.readers.search.paths(None)?;
        let attribution = Attribution::new(settings)?;

        let is_root = process::geteuid().is_root();
        let paranoia =
            fs::read_to_string(PARANOIA).ok().and_then(|it| it.trim().parse::<i32>().ok());
        let mut perf = Command::new("perf");
        perf.arg("record").args(FLAGS).arg(format!("--pid={}", pid.as_raw_nonzero()));
        let SamplingFlags { freq, call_graph } = session.sampling;
        let call_graph = call_graph.as_deref().unwrap_or(default_call_graph);
        perf.args([format!("--freq={freq}"), format!("--call-graph={call_graph}")]);
        if is_root || paranoia.is_some_and(|level| level <= 1) {
            perf.arg("--event=cpu-clock").args(WAIT_FLAGS);
        } else {
            // Newer kernels refuse even a user's event whose call chain could enter the kernel.
            perf.args(["--event=cpu-clock/name=cpu-clock/u", "--user-callchains"]);
        }
        // Other users may lock little memory, which perf's default allows for.
        perf.args(is_root.then_some("--mmap-pages=16M"));
        // In a group of its own, perf outlives a Ctrl-C and records how the program ends.
        perf.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = perf.spawn().context("cannot run perf")?;
        let (samples, messages) =
            process.stdout.take().zip(process.stderr.take()).context("perf has no pipes")?;
        let reader = thread::spawn(|| read(samples, attribution));
        let mut perf = Self { process, messages: BufReader::new(messages), reader };

        // If perf has given up already, its messages say why.
        _ = perf.process.stdin.as_mut().map(|control| control.write_all(b"enable\n"));
        let mut said = Vec::new();
        perf.messages.read_until(b'\0', &mut said)?;
        if said.ends_with(b"ack\n\0") {
            return Ok(Ok(perf));
        }
        perf.process.wait()?;
        Ok(Err(Refusal(match paranoia {
            Some(3..) if !is_root => {
                "perf is not allowed here: allow it with `sudo sysctl kernel.perf_event_paranoid=1`"
                    .to_owned()
            }
            _ => format!("perf cannot record here ({})", gist(&said)),
        })))
    }

    /// Stops perf, and says what its recording lacks.
    fn finish(mut self, session: &Session) -> anyhow::Result<(Stacks, Recording)> {
        if self.process.try_wait()?.is_none() {
            process::kill_process(Pid::from_child(&self.process), Signal::INT)?;
        }
        let mut said = Vec::new();
        self.messages.read_to_end(&mut said)?;
        let exit = self.process.wait()?;
        let read = self.reader.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
        let (attribution, mut recording) = read.map_err(recording::explain)?;
        ensure!(exit.code().is_none_or(|code| code == 0), "perf stopped early ({})", gist(&said));

        let (stacks, warnings) = attribution.finish(&recording)?;
        // The held process was waiting when perf began, and the summary speaks of too few samples.
        recording
            .warnings
            .retain(|it| !matches!(it, Warning::OpenWaits { .. } | Warning::NoSamples));
        recording::say("", &recording.warnings, &warnings, session.messages);
        Ok((stacks, recording))
    }
}

fn read(
    samples: ChildStdout,
    mut attribution: Attribution,
) -> Result<(Attribution, Recording), perf_ingest::Error> {
    let mut options = Options::default();
    attribution.configure(&mut options);
    let binaries = attribution.binaries();
    let source = Source::Stream(Box::new(BufReader::new(crate::shell::Batched::new(samples))));
    let recording = perf_ingest::read(source, &options, &*binaries, |sample, recording| {
        if recording.thread(sample.thread).comm.as_bytes() != HELD.to_bytes() {
            attribution.add(sample, recording);
        }
    })?;
    Ok((attribution, recording))
}

/// The first line of perf's messages that says something.
fn gist(said: &[u8]) -> String {
    let said = String::from_utf8_lossy(said);
    let mut lines = said
        .lines()
        .map(str::trim)
        .filter(|line| line.contains(' ') && !line.starts_with("Events "));
    lines.next().unwrap_or("it did not say why").trim_end_matches('.').to_owned()
}

/// Removes the files in which the recorded processes described their generated code to perf.
fn remove_descriptions_of_code(recording: &Recording) {
    for (_, thread) in recording.threads() {
        // Not every process writes them.
        _ = fs::remove_file(format!("/tmp/perf-{}.map", thread.pid));
        _ = fs::remove_file(format!("/tmp/jit-{}.dump", thread.pid));
    }
}
