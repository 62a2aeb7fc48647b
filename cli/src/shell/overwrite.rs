//! Keeps `-o` from destroying what a command reads, or what cannot be made again.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use super::format::Format;
use super::input::format_of;

const IS_INPUT: &str = "it is an input too, and would be lost; give -o another name";

/// Fails if writing to `output` would destroy one of the `inputs`, a recording or a program.
///
/// A command that `writes_profile` may replace a callgrind profile that it reads, because that is
/// how a profile is edited in place.
pub(super) fn check(output: &Path, inputs: &[PathBuf], writes_profile: bool) -> anyhow::Result<()> {
    let Some(existing) = fs::metadata(output).ok().filter(Metadata::is_file) else {
        return Ok(());
    };
    let format = format_of(output);

    let named = inputs.iter().map(fs::metadata);
    let mut inputs = named.chain([standard_input()]).flatten();
    if inputs.any(|input| (input.dev(), input.ino()) == (existing.dev(), existing.ino())) {
        let is_edit = writes_profile && format == Some(Format::Callgrind);
        ensure!(is_edit, IS_INPUT);
    }

    // These can be inputs without being named: `perf script` reads perf.data for us, and a
    // recording refers to its programs. No command writes either kind.
    if let Some(format @ (Format::PerfData | Format::Import(converters::Format::Elf))) = format {
        bail!("it is {format}, and would be lost; give -o another name");
    }
    ensure!(
        !is_part_of_recording(output),
        "it is part of a perf recording, and would be lost; give -o another name"
    );
    Ok(())
}

/// Fails if `output` is one of the files that the inputs have led to, such as a source file or a
/// log in a folder. Those are known only once the work is done.
pub(super) fn check_found_files(output: &Path) -> anyhow::Result<()> {
    let was_read = fs::metadata(output).is_ok_and(|it| inlinegrind_text::files::was_opened(&it));
    ensure!(!was_read, "cannot write {}: {IS_INPUT}", output.display());
    Ok(())
}

fn standard_input() -> io::Result<Metadata> {
    File::from(io::stdin().as_fd().try_clone_to_owned()?).metadata()
}

/// `perf record --threads` makes a folder with a header in `data`, and samples in `data.0` and on.
fn is_part_of_recording(path: &Path) -> bool {
    let number = path.file_name().and_then(|name| name.to_str()?.strip_prefix("data."));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
        && format_of(&path.with_file_name("data")) == Some(Format::PerfData)
}
