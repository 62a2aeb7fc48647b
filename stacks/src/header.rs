//! What the header of a callgrind part says about how its stacks were made.

use callgrind_fmt::{CallCounts, Header, Name};

use crate::mode::InlineMode;
use crate::stacks::Stacks;

const FOLDED: &str = "Frames: some are folded into their callers";
/// KCachegrind shows a part's trigger in its list of parts, and no other description.
const TRIGGER: &str = "Trigger: ";

/// Says in `header` how inlined code is shown, in place of what it said before.
pub fn describe_mode(header: &mut Header, mode: InlineMode) {
    describe(header, Header::INLINING, &mode.to_string());
}

/// How `header` says that inlined code is shown. Other profilers' files do not say.
pub fn mode_of(header: &Header) -> Option<InlineMode> {
    header
        .descriptions
        .iter()
        .find_map(|line| line.to_str().strip_prefix(Header::INLINING)?.parse().ok())
}

/// Gives a part the title under which KCachegrind lists it.
pub(crate) fn set_title(header: &mut Header, title: &str) {
    describe(header, TRIGGER, title);
}

/// Whether `header` says that some cost was moved to its callers' instructions.
pub(crate) fn says_folded(header: &Header) -> bool {
    header.descriptions.contains(&FOLDED.into())
}

fn describe(header: &mut Header, key: &str, value: &str) {
    let line = Name::from(format!("{key}{value}"));
    let mut lines = header.descriptions.iter_mut();
    match lines.find(|old| old.as_bytes().starts_with(key.as_bytes())) {
        Some(old) => *old = line,
        None => header.descriptions.push(line),
    }
}

impl Stacks {
    /// Saves a fact in the header, as a description that starts with `key`.
    pub fn describe(&mut self, key: &str, value: &str) {
        self.descriptions.push(format!("{key}{value}").replace(['\r', '\n'], " "));
    }

    /// The values that were saved under `key`, here or in the file that the stacks were read from.
    pub fn described(&self, key: &str) -> impl Iterator<Item = String> {
        let saved = self.parts.headers.iter().flat_map(|part| &part.descriptions).map(Name::to_str);
        let lines = saved.chain(self.descriptions.iter().map(Into::into));
        lines.filter_map(move |line| Some(line.strip_prefix(key)?.to_owned()))
    }

    /// The header of the part with this index, but for its kinds of position.
    pub(crate) fn header(&self, part: usize) -> Header {
        let mut header = self.parts.headers.get(part).cloned().unwrap_or_else(|| self.new_header());
        if let Some(mode) = self.mode {
            describe_mode(&mut header, mode);
        }
        if self.is_folded && !says_folded(&header) {
            header.descriptions.push(FOLDED.into());
        }
        for line in self.descriptions.iter().map(|line| Name::from(line.as_str())) {
            if !header.descriptions.contains(&line) {
                header.descriptions.push(line);
            }
        }
        header.remarks.extend(self.remarks.iter().map(|line| Name::from(line.as_str())));
        for caveat in &self.caveats {
            header.add_caveat(caveat);
        }
        header
    }

    fn new_header(&self) -> Header {
        let mut header = Header::default();
        header.creator = Some("inlinegrind".into());
        header.command = self.command.as_deref().map(Name::from);
        // Without an event that counts samples, a row stands for some number of them that is not known.
        let counts_samples = self.events().iter().any(callgrind_fmt::Event::counts_samples);
        header.call_counts = (!counts_samples).then_some(CallCounts::Unknown);
        describe_mode(&mut header, InlineMode::default());
        header
    }
}
