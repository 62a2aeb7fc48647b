//! Every kind of perf recording, and every route from perf to a profile.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod damage;
mod fields;
mod formats;
mod fresh;
mod limits;
mod newer;
mod processes;
mod routes;
mod selection;
mod text;
mod unwinding;
mod waits;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use inlinegrind_tests::recording::{Builder, Event};
use inlinegrind_tests::{command, piped, program, stdout_of};
use perf_ingest::{Error, Options, Place, Recording, Sample, Source};

const KERNEL: u64 = 0xffff_ffff_8100_0000;

/// A recording of process 7, `app`, whose addresses from 0x1000 are its file offsets.
fn app(events: impl IntoIterator<Item = Event>) -> Builder {
    let mut builder = Builder::new(events);
    builder.comm(7, 7, "app").mmap(7, 0x1000, 0x1000, 0x1000, "/opt/example/app");
    builder
}

fn cycles() -> [Event; 1] {
    [Event::new("cycles")]
}

/// What the reader made of an input.
#[derive(Debug)]
struct Read {
    /// Each as `event period comm: frames`, with `^` before a return address.
    samples: Vec<String>,
    values: Vec<Vec<Option<i64>>>,
    warnings: Vec<String>,
    recording: Recording,
}

fn try_read(source: Source<'_>, options: &Options) -> Result<Read, Error> {
    let (mut samples, mut values) = (Vec::new(), Vec::new());
    let recording = perf_ingest::read(source, options, &(), |sample, recording| {
        samples.push(describe(sample, recording));
        values.push(sample.values.to_vec());
    })?;
    let warnings = recording.warnings.iter().map(ToString::to_string).collect();
    Ok(Read { samples, values, warnings, recording })
}

fn stream(bytes: &[u8]) -> Source<'_> {
    Source::Stream(Box::new(bytes))
}

fn read(bytes: impl AsRef<[u8]>) -> Read {
    try_read(stream(bytes.as_ref()), &Options::default()).unwrap()
}

fn error(bytes: impl AsRef<[u8]>) -> String {
    try_read(stream(bytes.as_ref()), &Options::default()).unwrap_err().to_string()
}

/// What `perf-callgrind` made of an input.
struct Converted {
    output: String,
    messages: String,
}

fn convert(input: impl AsRef<[u8]>, flags: &[&str]) -> Converted {
    let output = piped(command("perf-callgrind").args(flags), input);
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Converted { output: text(output.stdout), messages: text(output.stderr) }
}

fn describe(sample: &Sample<'_>, recording: &Recording) -> String {
    let frames = recording.stack(sample.stack).iter().map(|&id| {
        let frame = recording.frame(id);
        let object =
            frame.object.map_or("?".to_owned(), |id| file_name(&recording.object(id).path));
        let place = match frame.place {
            Place::File(offset) => format!("+{:x}", offset.0),
            Place::Kernel(address) | Place::Unmapped(address) => format!("@{:x}", address.0),
            Place::Anonymous { pid, address } => format!("{pid}@{:x}", address.0),
        };
        let symbol =
            frame.symbol.map(|id| format!("={}", recording.symbol(id))).unwrap_or_default();
        format!("{}{object}{place}{symbol}", if frame.is_return_address { "^" } else { "" })
    });
    let (event, comm) =
        (&recording.events[sample.event].name, &recording.thread(sample.thread).comm);
    format!("{event} {} {comm}: {}", sample.period, Vec::from_iter(frames).join(" "))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The number of samples and the sum of their periods, by some key.
type Totals = BTreeMap<String, (u64, u64)>;

fn add(totals: &mut Totals, key: String, period: u64) {
    let (samples, sum) = totals.entry(key).or_default();
    (*samples, *sum) = (*samples + 1, *sum + period);
}

/// Builds one of this area's programs as `name` in `folder`.
fn compile(compiler: &str, source: &str, flags: &str, folder: &Path, name: &str) -> PathBuf {
    let output = folder.join(name);
    let mut command = Command::new(compiler);
    command.arg(program("recordings").join(source)).args(["-O2", "-g", "-o"]).arg(&output);
    stdout_of(command.args(flags.split_whitespace()));
    output
}
