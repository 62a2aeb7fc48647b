//! The one door for input: whatever a command is given becomes a profile here.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use callgrind_fmt::{
    Caveat, Contexts, Error, Event, EventError, MergeWarning, Merger, Name, Profile, ReadError,
    Reader, Warning,
};
use symbols::Finder;

use crate::readers::ReaderFlags;
use crate::shell::{Expected, Format, Input, Messages};

/// The flags of every command that reads profiles.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct Load {
    /// Add or redefine an event, as in 'IPC(ratio) = instructions / cycles' or 'depth(max)'
    #[arg(long = "event", value_name = "DEFINITION")]
    definitions: Vec<Event>,

    /// Whether an outline comes with the stacks of the parts that have some.
    #[arg(skip)]
    keeps_stacks: bool,

    /// What becomes of Valgrind's calling contexts, which are never to be shown as names.
    #[arg(skip = Contexts::Join)]
    contexts: Contexts,

    #[command(flatten)]
    readers: ReaderFlags,
}

/// What a reader gives for a profile.
type Parsed = Result<(Profile, Vec<Warning>), ReadError>;

impl Load {
    /// Finds the binaries of a profile that is read from `input`.
    pub(crate) fn finder(&self, input: Option<&Path>) -> anyhow::Result<Finder> {
        self.readers.finder(Input::or_default(input))
    }

    pub(crate) fn reader(&self) -> Reader {
        let reader = Reader::new().define(self.definitions.iter().cloned()).contexts(self.contexts);
        if self.keeps_stacks { reader.keep_stacks() } else { reader }
    }

    /// These flags, for a command whose outlines need the stacks if `wanted`.
    pub(crate) fn with_stacks(&self, wanted: bool) -> Self {
        let contexts = if wanted { Contexts::Unfold } else { Contexts::Join };
        Self { keeps_stacks: wanted, contexts, ..self.clone() }
    }

    /// These flags, with another treatment of Valgrind's calling contexts.
    pub(crate) fn with_contexts(&self, contexts: Contexts) -> Self {
        Self { contexts, ..self.clone() }
    }

    /// Reads all of a file, or of standard input.
    pub(crate) fn profile(
        &self,
        path: Option<&Path>,
        messages: &Messages,
    ) -> anyhow::Result<Profile> {
        self.read(path, None, messages)
    }

    /// Reads costs by function and all calls, but cost lines only for the functions and source files
    /// whose names `wants_lines` accepts. That is much faster.
    pub(crate) fn outline(
        &self,
        path: Option<&Path>,
        wants_lines: &dyn Fn(&Name) -> bool,
        messages: &Messages,
    ) -> anyhow::Result<Profile> {
        self.read(path, Some(wants_lines), messages)
    }

    /// Reads a profile, or its outline with `wants_lines`.
    pub(crate) fn read(
        &self,
        path: Option<&Path>,
        wants_lines: Option<&dyn Fn(&Name) -> bool>,
        messages: &Messages,
    ) -> anyhow::Result<Profile> {
        let path = Input::or_default(path);
        self.read_input(Input::open_as(Expected::Profile, path)?, path, wants_lines, messages)
    }

    /// As [`Load::read`], for an input that has been opened from `path`.
    pub(crate) fn read_input(
        &self,
        input: Input,
        path: Option<&Path>,
        wants_lines: Option<&dyn Fn(&Name) -> bool>,
        messages: &Messages,
    ) -> anyhow::Result<Profile> {
        let name = input.name.clone();
        let parsed = self.parse(&self.reader(), input, path, wants_lines, messages)?;
        self.report_profile(&name, parsed, messages)
    }

    fn parse(
        &self,
        reader: &Reader,
        input: Input,
        path: Option<&Path>,
        wants_lines: Option<&dyn Fn(&Name) -> bool>,
        messages: &Messages,
    ) -> anyhow::Result<Parsed> {
        self.readers.check()?;
        if input.format.is_none_or(|format| format == Format::Callgrind) {
            return Ok(match wants_lines {
                Some(wants_lines) => reader.read_outline(input.reader, wants_lines),
                None => reader.read(input.reader),
            });
        }
        let profile = self.readers.convert(input, path, messages)?;
        if self.definitions.is_empty() {
            return Ok(Ok((profile, Vec::new())));
        }
        // Events are defined line by line as text is read.
        let mut text = Vec::new();
        profile.write(&mut text)?;
        Ok(reader.read(&text[..]))
    }

    /// Reads one profile as it is, with its parts, or adds up several.
    pub(crate) fn merged(&self, paths: &[PathBuf], messages: &Messages) -> anyhow::Result<Profile> {
        match paths {
            [] | [_] => self.profile(paths.first().map(PathBuf::as_path), messages),
            _ => self.merge(paths, None, messages),
        }
    }

    /// Adds up the files, or else standard input, into one part. With `wants_lines`, it reads
    /// outlines of them.
    pub(crate) fn merge(
        &self,
        paths: &[PathBuf],
        wants_lines: Option<&dyn Fn(&Name) -> bool>,
        messages: &Messages,
    ) -> anyhow::Result<Profile> {
        let parser = self.reader().skip_inapplicable_definitions().add_up_parts();
        let mut merger = Merger::new();
        let unnamed = paths.is_empty().then(|| Input::or_default(None));
        for path in paths.iter().map(|path| Some(path.as_path())).chain(unnamed) {
            let input = Input::open_as(Expected::Profile, path)?;
            let name = input.name.clone();
            match self.parse(&parser, input, path, wants_lines, messages)? {
                // Valgrind leaves an empty file beside those of the threads, and nothing is lost.
                Err(ReadError::Empty) => {
                    messages.note(format_args!("{name}: skipped, since it is empty"))
                }
                read => {
                    let profile = self.report_profile(&name, read, messages)?;
                    merger.add(&profile).map_err(with_flag).context(name)?;
                }
            }
        }
        merger.define(&self.definitions)?;
        let (profile, warnings) = merger.finish()?;
        messages.warn_all(warnings.iter().map(with_remedy));
        Ok(profile)
    }

    /// Says what the reader had to say about the profile `name`, and what the profile says against itself.
    fn report_profile(
        &self,
        name: &str,
        read: Parsed,
        messages: &Messages,
    ) -> anyhow::Result<Profile> {
        let is_cut_here = read.as_ref().is_ok_and(|(_, it)| it.iter().any(Warning::is_cut_off));
        let profile = report_warnings(name, read, messages)?;
        for caveat in profile.caveats() {
            match caveat {
                Caveat::CutOff if is_cut_here => {}
                // Both are often meant, and a gate looks at them when only one side has them.
                Caveat::Selection(_) | Caveat::NoExit => {}
                // Without stacks, only the totals of functions and call sites show, and those are exact.
                Caveat::Shared if self.contexts == Contexts::Join => {}
                Caveat::SamplesLost(_)
                | Caveat::Unsampled(_)
                | Caveat::Shared
                | Caveat::EstimatedParts
                | Caveat::EstimatedTotal => {
                    messages.note(format_args!("{name}: {caveat}"));
                }
                _ => messages.warn(format_args!("{name}: {caveat}")),
            }
        }
        Ok(profile)
    }
}

/// Adds to an error of a merge the flag that helps with it, if there is one.
fn with_flag(error: Error) -> anyhow::Error {
    match error {
        Error::Event(EventError::Conflict(..)) => {
            anyhow!("{error}; define it for both with --event")
        }
        error => error.into(),
    }
}

fn with_remedy(warning: &MergeWarning) -> String {
    const DROP_ADDRESSES: &str = "pass the result through `callgrind-filter --drop addresses`";
    match warning {
        MergeWarning::SeveralBuilds(_) => format!("{warning}; to add them up, {DROP_ADDRESSES}"),
        MergeWarning::MixedAddresses(_) => format!("{warning}; {DROP_ADDRESSES}"),
        MergeWarning::IncompleteEvent(_) => format!("{warning}; define it for all with --event"),
        _ => warning.to_string(),
    }
}

/// Says what the reader had to say about the input `name`, as `name:line: cause`.
pub(crate) fn report_warnings<T>(
    name: &str,
    read: Result<(T, Vec<Warning>), ReadError>,
    messages: &Messages,
) -> anyhow::Result<T> {
    match read {
        Ok((result, warnings)) => {
            messages.warn_all(
                warnings.iter().map(|warning| format!("{name}:{}: {warning}", warning.line())),
            );
            Ok(result)
        }
        Err(ReadError::Line { line, cause }) => Err(anyhow!("{name}:{line}: {cause}")),
        Err(ReadError::Profile(error @ (Error::TooManyStacks | Error::TooManyContexts))) => {
            Err(anyhow!(error).context(format!(
                "{name} can only be used as a graph, after `callgrind-inline --no-stacks`"
            )))
        }
        Err(error @ ReadError::Empty) if Path::new(&format!("{name}-01")).is_file() => {
            Err(anyhow!(
                "{name}: {error}; with --separate-threads=yes, name Valgrind's files {name}-* instead"
            ))
        }
        Err(error) => Err(anyhow!("{name}: {error}")),
    }
}
