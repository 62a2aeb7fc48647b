//! Reads no more of the profiles than the view will show.

use std::io::Read;
use std::path::{Path, PathBuf};

use callgrind_fmt::{Name, Profile, Reader, Summary};
use inline_attrib::views::FileLines;

use super::Args;
use crate::shell::{Input, Messages};
use crate::toolkit::Load;

/// This much of a file is enough to tell whether it is a profile.
const SNIFFED_BYTES: u64 = 64 * 1024;

/// The profiles, and the function or file to look into.
pub(super) struct Request<'a> {
    pub(super) inputs: Vec<PathBuf>,
    pub(super) query: Option<&'a str>,
    needs_all_lines: bool,
}

impl<'a> Request<'a> {
    pub(super) fn new(args: &'a Args) -> Self {
        let mut inputs = args.inputs.clone();
        let mut optional =
            args.source.as_ref().or(args.inlines.as_ref()).and_then(Option::as_deref);
        // In `--inlines app.out`, the word after the flag is the profile and not a function.
        if let Some(path) = optional.take_if(|word| *word == "-" || is_profile(Path::new(word))) {
            inputs.insert(0, path.into());
        }
        let needs_all_lines = args.source.is_some() && optional.is_none();
        Self { inputs, query: optional.or(args.asm.as_deref()), needs_all_lines }
    }

    pub(super) fn read(&self, load: &Load, messages: &Messages) -> anyhow::Result<Profile> {
        let is_asked_for = |name: &Name| {
            self.query.is_some_and(|query| {
                Summary::could_name(query, name) || FileLines::is_named(query, name)
            })
        };
        let wants_lines = |name: &Name| self.needs_all_lines || is_asked_for(name);
        match &self.inputs[..] {
            [] | [_] => {
                load.outline(self.inputs.first().map(PathBuf::as_path), &wants_lines, messages)
            }
            several => load.merge(several, Some(&wants_lines), messages),
        }
    }
}

fn is_profile(path: &Path) -> bool {
    let reads = |input: Input| Reader::new().read(input.reader.take(SNIFFED_BYTES)).is_ok();
    path.is_file() && Input::open(Some(path)).is_ok_and(reads)
}
