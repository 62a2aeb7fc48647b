//! Reads no more of the profiles than the view will show.

use std::path::{Path, PathBuf};

use callgrind_fmt::{Contexts, Name, Profile, Query};
use views::FileLines;

use crate::shell::{Input, Messages};
use crate::toolkit::Load;

/// The profiles, and how much of them to read.
pub(super) struct Request<'a> {
    pub(super) inputs: Vec<PathBuf>,
    /// The function or file whose lines are needed.
    pub(super) query: Option<&'a str>,
    pub(super) needs_all_lines: bool,
    pub(super) needs_stacks: bool,
    /// Valgrind's contexts are joined unless nothing but stacks will do, since that estimates nothing.
    pub(super) contexts: Contexts,
}

impl<'a> Request<'a> {
    /// `optional` is the word after a flag whose function may be left out. In `--inlines app.out`,
    /// that word is the profile.
    pub(super) fn new(inputs: &[PathBuf], mut optional: Option<&'a str>) -> Self {
        let mut inputs = inputs.to_vec();
        if let Some(path) =
            optional.take_if(|word| *word == "-" || Input::is_profile(Path::new(word)))
        {
            inputs.insert(0, path.into());
        }
        Self {
            inputs,
            query: optional,
            needs_all_lines: false,
            needs_stacks: false,
            contexts: Contexts::Join,
        }
    }

    pub(super) fn read(&self, load: &Load, messages: &Messages) -> anyhow::Result<Profile> {
        let query = self.query.map(|text| (text, Query::new(text)));
        let is_asked_for = |name: &Name| {
            let names_it = |(text, query): &(&str, Query<'_>)| {
                query.could_name(name) || FileLines::is_named(text, name)
            };
            query.as_ref().is_some_and(names_it)
        };
        let wants_lines = |name: &Name| self.needs_all_lines || is_asked_for(name);
        let load = load.with_stacks(self.needs_stacks).with_contexts(self.contexts);
        match &self.inputs[..] {
            [] | [_] => {
                load.outline(self.inputs.first().map(PathBuf::as_path), &wants_lines, messages)
            }
            several => load.merge(several, Some(&wants_lines), messages),
        }
    }
}
