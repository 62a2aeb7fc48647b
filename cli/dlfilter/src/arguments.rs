//! The plugin's own options, and the recording that perf was told to read.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::{fs, iter};

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use inlinegrind::commands::perf::Args;

/// The options of `perf-callgrind` that make no sense when perf reads the recording.
const NOT_FOR_PLUGINS: [(&str, &str); 3] = [
    ("files", "name the recording with `perf script -i`, and start each --dlarg with an option"),
    ("input", "name the recording with `perf script -i`"),
    ("list_fields", "list the fields with `perf callgrind --list-fields`"),
];

/// Reads the values of `--dlarg` as the options of `perf-callgrind`.
pub(crate) fn parse(values: &[&[u8]]) -> Result<(Args, ArgMatches), clap::Error> {
    let mut command = Args::command();
    let words = values.iter().flat_map(|value| words(value)).map(OsString::from_vec);
    let name = OsString::from(command.get_name());
    let matches = command.try_get_matches_from_mut(iter::once(name).chain(words))?;
    match NOT_FOR_PLUGINS
        .iter()
        .find(|(id, _)| matches.value_source(id) == Some(ValueSource::CommandLine))
    {
        Some((_, remedy)) => Err(command.error(ErrorKind::ArgumentConflict, remedy)),
        None => Ok((Args::from_arg_matches(&matches)?, matches)),
    }
}

/// `--dlarg '--inline own'` is split as a shell would. `--dlarg '--output=my file'` is one word,
/// and so is any value that is not an option.
fn words(value: &[u8]) -> Vec<Vec<u8>> {
    let first_separator = value.iter().find(|byte| matches!(byte, b' ' | b'='));
    let is_several = value.starts_with(b"-") && first_separator == Some(&b' ');
    is_several.then(|| shlex::bytes::split(value)).flatten().unwrap_or_else(|| vec![value.to_vec()])
}

/// The file or directory that perf reads, unless it reads a pipe. Plugins are not told.
pub(crate) fn recording() -> Option<PathBuf> {
    // Unlike `argv`, which perf reorders, this is the command line as it was given.
    let command_line = fs::read("/proc/self/cmdline").ok()?;
    let is_piped = || fs::metadata("/dev/stdin").is_ok_and(|stdin| stdin.file_type().is_fifo());
    let name = input_option(command_line.split(|&byte| byte == 0));
    let name =
        name.or_else(|| (!is_piped()).then_some(b"perf.data")).filter(|name| *name != b"-")?;
    Some(PathBuf::from(OsStr::from_bytes(name))).filter(|path| path.is_file() || path.is_dir())
}

fn input_option<'a>(mut words: impl Iterator<Item = &'a [u8]>) -> Option<&'a [u8]> {
    let mut input = None;
    while let Some(word) = words.next() {
        match word {
            b"--dlarg" => drop(words.next()),
            b"-i" | b"--input" => input = words.next(),
            _ => input = word.strip_prefix(b"--input=").or(word.strip_prefix(b"-i")).or(input),
        }
    }
    input
}
