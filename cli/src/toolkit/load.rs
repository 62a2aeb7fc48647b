//! Reads a profile for a command.

use std::path::Path;

use anyhow::anyhow;
use callgrind_fmt::{Event, Name, Profile, ReadError, Reader, Warning};

use crate::shell::{Input, Messages};

/// The flags of every command that reads callgrind files.
#[derive(Debug, clap::Args)]
pub(crate) struct Load {
    /// Add or redefine an event, as in 'IPC(ratio) = instructions / cycles' or 'depth(max)'
    #[arg(long = "event", value_name = "DEFINITION")]
    pub(crate) definitions: Vec<Event>,
}

impl Load {
    pub(crate) fn reader(&self) -> Reader {
        Reader::new().define(self.definitions.iter().cloned())
    }

    /// Reads all of a file, or of standard input.
    pub(crate) fn profile(
        &self,
        path: Option<&Path>,
        messages: &Messages,
    ) -> anyhow::Result<Profile> {
        let Input { name, reader } = Input::open(path)?;
        report_warnings(&name, self.reader().read(reader), messages)
    }

    /// Reads costs by function and all calls, but cost lines only for the functions and source files
    /// whose names `wants_lines` accepts. That is much faster.
    pub(crate) fn outline(
        &self,
        path: Option<&Path>,
        wants_lines: &dyn Fn(&Name) -> bool,
        messages: &Messages,
    ) -> anyhow::Result<Profile> {
        let Input { name, reader } = Input::open(path)?;
        report_warnings(&name, self.reader().read_outline(reader, wants_lines), messages)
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
        Err(error) => Err(anyhow!("{name}: {error}")),
    }
}
