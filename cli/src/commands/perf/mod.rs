//! `perf-callgrind`, and the two halves of it that the perf plugin calls.

mod args;
mod interrupt;
mod progress;

use std::path::{Path, PathBuf};
use std::{fmt, fs, io, mem};

use anyhow::{Context, anyhow, ensure};
use callgrind_fmt::Caveat;
use inline_attrib::perf::{self, Attributed, Attribution, Settings};
use perf_ingest::{Options, Recording, Source};
use stacks::Stacks;
use stacks::select::Selection;
use symbols::Finder;
use symbols::jit::GeneratedCode;

pub use self::args::Args;
use self::interrupt::FirstInterruptIgnored;
use crate::compiler::Origin;
use crate::convert::{Conversion, Target};
pub use crate::readers::recording::explain;
use crate::readers::recording::{self, explain_attribution};
use crate::shell::{Command, Common, Expected, Input, Messages, Outcome, Printable};

const STANDARD_INPUT: &str = "-";
const DEFAULT_FILE: &str = "perf.data";

/// Whether a recording is the only one that is read.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Alone,
    OneOfSeveral,
}

/// The message for a recording in which the selection matches no sample.
#[derive(Debug)]
struct NothingSelected(String);

impl fmt::Display for NothingSelected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn writes_profile(&self) -> bool {
        self.convert.target(&self.common.output, Target::Callgrind) == Target::Callgrind
    }

    fn implied_inputs(&self) -> Vec<PathBuf> {
        self.paths().unwrap_or_default().into_iter().map(Path::to_owned).collect()
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let paths = self.paths()?;
        self.conversion()?;
        if self.list_fields {
            return self.list_fields(&paths, messages);
        }
        let (sum, finder) = match paths[..] {
            [path] => self.read(path, Role::Alone, messages)?,
            _ => (self.add_up(&paths, messages)?, self.readers.finder(paths.first().copied())?),
        };
        self.write(sum, finder, messages)
    }
}

impl Args {
    /// Names the file that perf reads for the plugin, so that the output cannot take its place.
    pub fn set_recording(&mut self, recording: Option<&Path>) {
        self.files = vec![recording.unwrap_or(Path::new(STANDARD_INPUT)).to_owned()];
    }

    /// Builds the `Attribution` and the reader's `Options` from the flags, for the plugin.
    /// `recording` is the file that perf reads, unless it reads a pipe.
    pub fn start(&self, recording: Option<&Path>) -> anyhow::Result<(Attribution, Options)> {
        self.conversion()?;
        let attribution = Attribution::new(self.settings(recording)?)?;
        let mut options = self.options();
        attribution.configure(&mut options);
        Ok((attribution, options))
    }

    /// Resolves the samples that the plugin has counted, and writes the result.
    pub fn finish(
        &self,
        attribution: Attribution,
        recording: &Recording,
        messages: &Messages,
    ) -> anyhow::Result<Outcome> {
        let finder = attribution.finder().clone();
        let (stacks, warnings) = attribution.finish(recording).map_err(explain_attribution)?;
        recording::say("", &recording.warnings, &warnings, messages);
        self.write(stacks, finder, messages)
    }

    fn settings(&self, recording: Option<&Path>) -> anyhow::Result<Settings> {
        self.readers.check()?;
        let recording = recording.filter(|path| *path != Path::new(STANDARD_INPUT));
        let mut settings = recording.map(Settings::for_recording).unwrap_or_default();
        settings.search = self.readers.search.paths(recording)?;
        settings.vmlinux = self.vmlinux.clone();
        settings.kallsyms = self.kallsyms.clone().or(settings.kallsyms);
        settings.v8_log = self.v8_log.as_deref().map(read_v8_log).transpose()?;
        settings.perf_maps = self.perf_map.clone();
        settings.pseudo_probes = self.pseudo_probes;
        settings.events = self.events.clone();
        settings.needs_processes = self.convert.splits();
        settings.time_slices = Some(self.convert.time_slices());
        Ok(settings)
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        let Selection { pids, tids, thread_names, time, .. } = self.convert.selection.selection();
        let selection = &mut options.selection;
        (selection.pids, selection.tids, selection.comms) = (pids, tids, thread_names);
        (selection.times, selection.cpus) = (time, self.cpu.clone());
        options
    }

    fn conversion(&self) -> anyhow::Result<Conversion<'_>> {
        self.convert.resolve(&self.common.output, Target::Callgrind)
    }

    /// Reads several recordings. The selection has to match samples in only one of them.
    fn add_up(&self, paths: &[&Path], messages: &Messages) -> anyhow::Result<Stacks> {
        let mut sum: Option<Stacks> = None;
        let mut unmatched = Vec::new();
        for path in paths {
            match (self.read(path, Role::OneOfSeveral, messages), &mut sum) {
                (Ok((stacks, _)), Some(sum)) => {
                    sum.merge(stacks).with_context(|| format!("cannot add {}", path.display()))?;
                }
                (Ok((stacks, _)), None) => sum = Some(stacks),
                (Err(error), _) if error.is::<NothingSelected>() => unmatched.push((path, error)),
                (Err(error), _) => return Err(error),
            }
        }
        let Some(sum) = sum else { return Err(unmatched.swap_remove(0).1) };
        if let Some((first, _)) = unmatched.first() {
            messages.note(format_args!(
                "the selection matches nothing in {} of the {} recordings, the first being {}",
                unmatched.len(),
                paths.len(),
                first.display()
            ));
        }
        Ok(sum)
    }

    /// Reads one recording, and says what it lacks. The finder has its binaries open.
    fn read(
        &self,
        path: &Path,
        role: Role,
        messages: &Messages,
    ) -> anyhow::Result<(Stacks, Finder)> {
        let mut settings = self.settings(Some(path))?;
        // Among several, another recording may have the event.
        if role == Role::Alone {
            settings.required_event = self.convert.by().map(str::to_owned);
        }
        let is_piped = path == Path::new(STANDARD_INPUT);
        let interrupt = if is_piped { FirstInterruptIgnored::on_terminal()? } else { None };
        let (name, source) = open(path)?;
        let file = fs::metadata(path).ok().filter(|_| matches!(source, Source::Path(_)));
        let report_progress =
            progress::reporter(file.filter(fs::Metadata::is_file).map(|it| it.len()));
        let mut options = self.options();
        // The reader drops its options when it is done, and from then on Ctrl-C ends the command.
        options.progress = Some(Box::new(move |bytes| {
            let _while_reading = &interrupt;
            report_progress(bytes);
        }));

        let Attributed { stacks, recording, warnings, finder, .. } =
            match perf::read(source, settings, options) {
                Err(perf::Error::Read(error @ perf_ingest::Error::NothingSelected { .. })) => {
                    return Err(anyhow!(NothingSelected(error.to_string())).context(name));
                }
                Err(perf::Error::Read(error)) => return Err(explain(error).context(name)),
                result => result.map_err(explain_attribution)?,
            };
        let prefix = if role == Role::Alone { String::new() } else { format!("{name}: ") };
        recording::say(&prefix, &recording.warnings, &warnings, messages);
        Ok((stacks, finder))
    }

    fn write(
        &self,
        mut stacks: Stacks,
        finder: Finder,
        messages: &Messages,
    ) -> anyhow::Result<Outcome> {
        self.readers.source_maps.follow(&mut stacks, &finder, messages);

        // The reader has tested each sample's task and time, which is more exact than slices are.
        let mut conversion = self.conversion()?;
        let (rest, mut done) = (&mut conversion.selection, Selection::default());
        mem::swap(&mut rest.pids, &mut done.pids);
        mem::swap(&mut rest.tids, &mut done.tids);
        mem::swap(&mut rest.thread_names, &mut done.thread_names);
        mem::swap(&mut rest.time, &mut done.time);
        let by_cpu = (!self.cpu.is_empty()).then(|| Caveat::Selection("some CPUs".to_owned()));
        stacks.caveats.extend(done.caveat().into_iter().chain(by_cpu));

        conversion.write(
            stacks,
            &Origin { finder, pseudo_probes: self.pseudo_probes },
            messages,
        )?;
        Ok(Outcome::Success)
    }

    fn list_fields(&self, paths: &[&Path], messages: &Messages) -> anyhow::Result<Outcome> {
        let mut events = Vec::new();
        for path in paths {
            let (name, source) = open(path)?;
            let mut new = perf_ingest::events(source).map_err(explain).context(name)?;
            new.retain(|event| !events.contains(event));
            events.extend(new);
        }
        self.common.output.write(messages, |out| Ok(write_fields(out, &events)?))?;
        Ok(Outcome::Success)
    }

    /// The recordings to read. There is at least one.
    fn paths(&self) -> anyhow::Result<Vec<&Path>> {
        let named: Vec<&Path> =
            self.files.iter().chain(&self.input).map(PathBuf::as_path).collect();
        if !named.is_empty() {
            return Ok(named);
        }
        if Input::is_redirected() {
            return Ok(vec![Path::new(STANDARD_INPUT)]);
        }
        let path = Path::new(DEFAULT_FILE);
        ensure!(
            path.exists(),
            "there is no {DEFAULT_FILE} here: name a recording, or make one with `perf record -g`"
        );
        Ok(vec![path])
    }
}

fn open(path: &Path) -> anyhow::Result<(String, Source<'_>)> {
    if path.is_dir() {
        // The reader can say best what is wrong with a folder that is no recording.
        return Ok((path.display().to_string(), Source::Path(path)));
    }
    Ok(recording::source(Input::open_as(Expected::Recording, Some(path))?, Some(path)))
}

fn read_v8_log(path: &Path) -> anyhow::Result<(PathBuf, GeneratedCode)> {
    let Input { name, reader, .. } = Input::open(Some(path))?;
    Ok((path.to_owned(), GeneratedCode::from_v8_log(reader).context(name)?))
}

fn write_fields(out: &mut dyn io::Write, events: &[perf_ingest::Event]) -> io::Result<()> {
    for event in events.iter().filter(|event| event.kind != perf_ingest::EventKind::Dummy) {
        writeln!(out, "{}", Printable(&event.name))?;
        for field in &event.fields {
            let sign = if field.signed { 'i' } else { 'u' };
            writeln!(out, "  {:<4}{}", format!("{sign}{}", field.bits), Printable(&field.name))?;
        }
    }
    Ok(())
}
