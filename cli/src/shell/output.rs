//! Sends a command's data to standard output or to `-o FILE`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::destination::Destination;
use super::messages::Messages;
use super::overwrite;

/// Where data goes.
#[derive(Debug, clap::Args)]
pub(crate) struct Output {
    /// Write to FILE, which is replaced only on success [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Output {
    /// An output that replaces `path`.
    pub(crate) fn file(path: PathBuf) -> Self {
        Self { output: Some(path) }
    }

    /// Whether the data would land on a terminal because nothing else was asked for.
    pub(crate) fn defaults_to_terminal(&self) -> bool {
        self.output.is_none() && io::stdout().is_terminal()
    }

    /// Whether text should be coloured. Follows `NO_COLOR` and `CLICOLOR_FORCE`.
    pub(crate) fn wants_colour(&self) -> bool {
        self.path().is_none()
            && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
    }

    /// The number of columns, if the data goes to a terminal.
    pub(crate) fn terminal_width(&self) -> Option<usize> {
        let size = terminal_size::terminal_size_of(io::stdout());
        size.filter(|_| self.path().is_none()).map(|(width, _)| usize::from(width.0))
    }

    /// Fails if the output cannot be opened, or if writing it would destroy one of the `inputs`.
    pub(crate) fn check(&self, inputs: &[PathBuf], writes_profile: bool) -> anyhow::Result<()> {
        let Some(path) = self.path() else { return Ok(()) };
        overwrite::check(path, inputs, writes_profile)
            .and_then(|()| Destination::of(path)?.try_open())
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Fails if the output is a file with content, which an empty result must not replace.
    pub(crate) fn check_replaces_nothing(&self) -> anyhow::Result<()> {
        if let Some(path) = self.path()
            && let Destination::File(file) = Destination::of(path)?
            && file.metadata().is_ok_and(|file| file.len() > 0)
        {
            bail!("{} would be lost, so it is left as it is", path.display());
        }
        Ok(())
    }

    /// Runs `fill` on the output. Under `--strict`, nothing is written after a warning.
    pub(crate) fn write(
        &self,
        messages: &Messages,
        fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        messages.check_strict()?;
        let (written, failure) = match self.path() {
            None => {
                let failure = "cannot write to standard output".to_owned();
                (Destination::StandardOutput.write(fill), failure)
            }
            Some(path) => {
                let failure = format!("cannot write {}", path.display());
                let destination = Destination::of(path).context(failure.clone())?;
                // A warning can come while the data is written, and must keep the old file too.
                let fill = |out: &mut dyn Write| fill(out).and_then(|()| messages.check_strict());
                (destination.write(fill), failure)
            }
        };
        let Err(error) = written else { return messages.check_strict() };
        match io_error_kind(&error) {
            // The reader has stopped early. That is no failure: like `head`, it has all it wanted.
            Some(io::ErrorKind::BrokenPipe) => messages.check_strict(),
            Some(_) => Err(error.context(failure)),
            // The fault is in what was to be written, so the output is not to blame.
            None => Err(error),
        }
    }

    /// Whether `-o -` was given.
    pub(crate) fn is_standard_output_by_name(&self) -> bool {
        self.output.is_some() && self.path().is_none()
    }

    /// The file that was named, unless that is standard output.
    pub(crate) fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }
}

/// The kind of the input or output error that caused `error`, if one did.
fn io_error_kind(error: &anyhow::Error) -> Option<io::ErrorKind> {
    error.chain().find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind)
}
