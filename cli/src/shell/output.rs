//! Sends a command's data to standard output or to `-o FILE`.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use atomic_write_file::AtomicWriteFile;

use super::{Messages, is_closed_pipe};

const BUFFER_SIZE: usize = 256 * 1024;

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

    /// Runs `fill` on the output. Under `--strict`, nothing is written after a warning.
    pub(crate) fn write(
        &self,
        messages: &Messages,
        fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        messages.check_strict()?;
        let written = match self.path() {
            None => buffered(io::stdout().lock(), fill).context("cannot write to standard output"),
            Some(path) => replace(path, |out| fill(out).and_then(|()| messages.check_strict()))
                .with_context(|| format!("cannot write {}", path.display())),
        };
        match written {
            Err(error) if !is_closed_pipe(&error) => Err(error),
            _ => messages.check_strict(),
        }
    }

    fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }
}

fn replace(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    // Devices and FIFOs are written to, and a symbolic link goes on pointing at the result.
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return buffered(File::options().write(true).open(path)?, fill);
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    // The new file has no name until it is committed, so not even a kill leaves anything behind.
    let mut file = AtomicWriteFile::open(target)?;
    buffered(&mut file, fill)?;
    Ok(file.commit()?)
}

fn buffered(
    sink: impl Write,
    fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_SIZE, sink);
    fill(&mut out)?;
    Ok(out.flush()?)
}
