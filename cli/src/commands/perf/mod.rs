//! `perf-callgrind`, and the two halves of it that the perf plugin calls.

mod args;
mod interrupt;
mod progress;

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use inline_attrib::binary::Finder;
use inline_attrib::jit::GeneratedCode;
use inline_attrib::perf::{Attribution, Settings};
use perf_ingest::{Options, Recording, Source};

pub use self::args::Args;
use self::interrupt::FirstInterruptIgnored;
use crate::compiler::Origin;
use crate::shell::{Command, Common, Input, Messages, Outcome, Printable};

const STANDARD_INPUT: &str = "-";
const DEFAULT_FILE: &str = "perf.data";

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let path = self.path()?;
        let (name, source) = open(path)?;
        if self.list_fields {
            let events = perf_ingest::events(source).context(name)?;
            self.common.output.write(messages, |out| Ok(list_fields(out, &events)?))?;
            return Ok(Outcome::Success);
        }
        let (mut attribution, mut options) = self.start(Some(path))?;
        let size = matches!(source, Source::Path(_)).then(|| regular_file(path)).flatten();
        options.progress = Some(progress::reporter(size.map(|file| file.len())));
        let is_piped = path == Path::new(STANDARD_INPUT);
        let interrupt = if is_piped { FirstInterruptIgnored::on_terminal()? } else { None };
        let binaries = attribution.binaries();
        let recording = perf_ingest::read(source, &options, &*binaries, |sample, recording| {
            attribution.add(sample, recording);
        });
        drop((options, interrupt));
        self.finish(attribution, &recording.context(name)?, messages)
    }
}

impl Args {
    /// What takes the samples of the file `recording`, and what to ask its reader for.
    pub fn start(&self, recording: Option<&Path>) -> anyhow::Result<(Attribution, Options)> {
        self.convert.check()?;
        let mut settings = Settings::default();
        settings.search = self.search.paths(recording)?;
        settings.recorded_at =
            recording.and_then(regular_file).and_then(|file| file.modified().ok());
        settings.vmlinux = self.vmlinux.clone();
        settings.kallsyms = self.kallsyms.clone();
        settings.v8_log = self.v8_log.as_deref().map(read_v8_log).transpose()?;
        settings.pseudo_probes = self.pseudo_probes;
        settings.events = self.events.clone();
        settings.split = self.split.map(Into::into);
        let attribution = Attribution::new(settings)?;

        let mut options = Options::default();
        options.selection = self.selection.selection();
        options.fields = attribution.fields();
        Ok((attribution, options))
    }

    /// Resolves the samples and writes the result.
    pub fn finish(
        &self,
        attribution: Attribution,
        recording: &Recording,
        messages: &Messages,
    ) -> anyhow::Result<Outcome> {
        messages.warn_all(&recording.warnings);
        let (stacks, warnings) = attribution.finish(recording)?;
        messages.report(&warnings);
        let finder = Finder::new(self.search.paths(None)?);
        let origin = Origin { finder, pseudo_probes: self.pseudo_probes };
        self.convert.write(stacks, &origin, &self.common.output, messages)?;
        Ok(Outcome::Success)
    }

    fn path(&self) -> anyhow::Result<&Path> {
        if let Some(path) = self.file.as_deref().or(self.input.as_deref()) {
            return Ok(path);
        }
        if is_stdin_redirected().unwrap_or(false) {
            return Ok(Path::new(STANDARD_INPUT));
        }
        let path = Path::new(DEFAULT_FILE);
        ensure!(
            path.exists(),
            "there is no {DEFAULT_FILE} here: name a recording, or make one with `perf record -g`"
        );
        Ok(path)
    }
}

/// Files and folders go to the reader by name, so that it can map them.
fn open(path: &Path) -> anyhow::Result<(String, Source<'_>)> {
    if path.is_dir() || Input::is_plain_file(path) {
        return Ok((path.display().to_string(), Source::Path(path)));
    }
    let input = Input::open(Some(path))?;
    Ok((input.name, Source::Stream(input.reader)))
}

fn read_v8_log(path: &Path) -> anyhow::Result<(PathBuf, GeneratedCode)> {
    let Input { name, reader } = Input::open(Some(path))?;
    Ok((path.to_owned(), GeneratedCode::from_v8_log(reader).context(name)?))
}

fn regular_file(path: &Path) -> Option<fs::Metadata> {
    fs::metadata(path).ok().filter(|file| file.is_file() && path != Path::new(STANDARD_INPUT))
}

fn is_stdin_redirected() -> io::Result<bool> {
    let kind = File::from(io::stdin().as_fd().try_clone_to_owned()?).metadata()?.file_type();
    Ok(kind.is_fifo() || kind.is_file())
}

fn list_fields(out: &mut dyn io::Write, events: &[perf_ingest::Event]) -> io::Result<()> {
    for event in events.iter().filter(|event| !event.is_dummy) {
        writeln!(out, "{}", Printable(&event.name))?;
        for field in &event.fields {
            let sign = if field.signed { 'i' } else { 'u' };
            writeln!(out, "  {:<4}{}", format!("{sign}{}", field.bits), Printable(&field.name))?;
        }
    }
    Ok(())
}
