//! Recognises a log by its content and hands it to the reader of its format.

mod diagnostics;
mod gcc;
mod gcc_json;
mod go;
mod go_escapes;
mod hotspot;
mod lines;
mod llvm;
mod llvm_yaml;
mod native;
mod skipped;
mod split;
mod text;
mod v8;

use std::io::{BufRead, Cursor, Read};

use bstr::ByteSlice;

use super::model::Decisions;
use crate::error::{Error, Warning};
use lines::TextLines;
use skipped::Skipped;

/// How much of a log is looked at to tell its format.
const HEAD_SIZE: u64 = 1024;

/// What came of reading one log.
#[derive(Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The number of call sites and remarks that it added.
    pub sites: usize,
    /// What it left out.
    pub warnings: Vec<Warning>,
    /// Whether any skipped line looks like a piece of a decision. If none does, the lines of
    /// [`Warning::SkippedLines`] are other output, such as the program's own, and nothing is lost.
    pub has_torn_lines: bool,
}

impl Decisions {
    /// Adds the decisions of one log, in any of the formats that the [crate] lists.
    ///
    /// A file that is no log adds no sites, and a binary one is not read beyond its start.
    pub fn read(&mut self, log: impl BufRead) -> Result<Summary, Error> {
        let mut log = inlinegrind_text::decode(log);
        let mut head = Vec::new();
        log.by_ref().take(HEAD_SIZE).read_to_end(&mut head)?;
        let format = Format::of(&head);
        let log = Cursor::new(head).chain(log);

        let sites_before = self.entry_count();
        let mut skipped = Skipped::default();
        let mut warnings = match format {
            Format::Binary => vec![Warning::NotText],
            Format::GccJson => gcc_json::read(log, self)?,
            Format::Lines(format) => self.read_lines(format, log, &mut skipped)?,
        };
        self.check_limits(0)?;
        warnings.splice(..0, skipped.warning());
        let sites = self.entry_count() - sites_before;
        Ok(Summary { sites, warnings, has_torn_lines: skipped.has_torn_lines })
    }

    fn read_lines(
        &mut self,
        format: LineFormat,
        log: impl Read,
        skipped: &mut Skipped,
    ) -> Result<Vec<Warning>, Error> {
        let mut lines = TextLines::new(log);
        let mut warnings = Vec::new();
        match format {
            LineFormat::LlvmYaml => llvm_yaml::read(&mut lines, skipped, self)?,
            LineFormat::HotSpotXml => hotspot::xml::read(&mut lines, skipped, self)?,
            LineFormat::Text => warnings.extend(text::read(&mut lines, skipped, self)?),
        }
        if lines.is_truncated() {
            warnings.push(Warning::Damaged { cause: "the compressed file is cut off".to_owned() });
        }
        Ok(warnings)
    }
}

enum Format {
    Binary,
    GccJson,
    Lines(LineFormat),
}

enum LineFormat {
    LlvmYaml,
    HotSpotXml,
    Text,
}

impl Format {
    fn of(head: &[u8]) -> Self {
        let head = head.trim_ascii_start();
        if head.contains(&0) {
            Self::Binary
        } else if head.starts_with(b"[") && head.contains_str("\"generator\"") {
            Self::GccJson
        } else if head.starts_with(b"--- !") || head.contains_str("\n--- !") {
            Self::Lines(LineFormat::LlvmYaml)
        } else if head.contains_str("<hotspot_log") || head.starts_with(b"<start_compile_thread") {
            Self::Lines(LineFormat::HotSpotXml)
        } else {
            Self::Lines(LineFormat::Text)
        }
    }
}
