//! Recognises a log by its content and hands it to the reader of its format.

mod gcc;
mod gcc_json;
mod hotspot;
mod lines;
mod llvm;
mod llvm_yaml;
mod native;
mod v8;

use std::io::{BufRead, Cursor, Read};

use bstr::ByteSlice;

use super::error::{Error, MAX_LOG_SIZE, Warning};
use super::model::Decisions;
use lines::TextLines;
use native::NativeLog;

/// How much of a log is looked at to tell its format.
const HEAD_SIZE: u64 = 1024;

/// What came of reading one log.
#[derive(Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The number of call sites that it added.
    pub sites: usize,
    /// What it left out.
    pub warnings: Vec<Warning>,
}

impl Decisions {
    /// Adds the decisions of one log, in any of the formats that the [module](super) lists.
    ///
    /// A file that is no log adds no sites, and a binary one is not read beyond its start.
    pub fn read(&mut self, log: impl BufRead) -> Result<Summary, Error> {
        let mut log = inlinegrind_text::decode(log);
        let mut head = Vec::new();
        log.by_ref().take(HEAD_SIZE).read_to_end(&mut head)?;
        let mut log = Cursor::new(&head).chain(log).take(MAX_LOG_SIZE + 1);

        let sites_before = self.site_count();
        let warnings = match Format::of(&head) {
            Format::Binary => vec![Warning::NotText],
            Format::GccJson => gcc_json::read(&mut log, self)?,
            Format::LlvmYaml => self.read_lines(&mut log, llvm_yaml::read)?,
            Format::HotSpotXml => self.read_lines(&mut log, hotspot::xml::read)?,
            Format::Text => self.read_lines(&mut log, read_text)?,
        };
        if log.limit() == 0 {
            return Err(Error::TooLarge);
        }
        Ok(Summary { sites: self.site_count() - sites_before, warnings })
    }

    /// Runs the reader of a format that consists of lines.
    fn read_lines<R: Read>(
        &mut self,
        log: R,
        read: impl FnOnce(&mut TextLines<R>, &mut Self) -> Result<Vec<Warning>, Error>,
    ) -> Result<Vec<Warning>, Error> {
        let mut lines = TextLines::new(log);
        let mut warnings = read(&mut lines, self)?;
        if lines.is_truncated() {
            warnings.push(Warning::Damaged { cause: "the compressed file is cut off".to_owned() });
        }
        Ok(warnings)
    }
}

enum Format {
    Binary,
    GccJson,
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
            Self::LlvmYaml
        } else if head.contains_str("<hotspot_log") || head.starts_with(b"<start_compile_thread") {
            Self::HotSpotXml
        } else {
            Self::Text
        }
    }
}

/// Offers each line to every reader of text, since one build's output can mix compilers.
fn read_text(
    lines: &mut TextLines<impl Read>,
    decisions: &mut Decisions,
) -> Result<Vec<Warning>, Error> {
    let mut native = NativeLog::default();
    let mut hotspot = hotspot::text::Reader::default();
    let mut v8 = v8::Reader::default();
    let mut skipped = Skipped::default();
    while let Some((number, line)) = lines.next()? {
        let understood = line.is_empty()
            || hotspot.read_line(line, decisions)
            || v8.read_line(line, decisions)
            || llvm::read_line(line, &mut native, decisions)
            || gcc::read_line(line, &mut native, decisions)
            || llvm::is_context(line);
        if !understood {
            hotspot.read_stray_line(line, decisions);
            skipped.add(number, 1);
        }
        if native.is_too_deep() || hotspot.is_too_deep() {
            return Err(Error::TooDeep { line: number });
        }
    }
    v8.finish(decisions);
    Ok(skipped.warning().into_iter().chain(hotspot.finish(decisions)).collect())
}

/// The lines that no reader understood.
#[derive(Default)]
struct Skipped {
    count: u64,
    first: Option<u64>,
}

impl Skipped {
    fn add(&mut self, first: u64, count: u64) {
        self.count += count;
        self.first.get_or_insert(first);
    }

    fn warning(&self) -> Option<Warning> {
        Some(Warning::SkippedLines { count: self.count, first: self.first? })
    }
}

/// [`str::split_once`] for a short ASCII separator, without the cost of preparing a search.
#[inline(always)]
fn split_at<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let (bytes, separator) = (text.as_bytes(), separator.as_bytes());
    let anchor = separator.iter().position(u8::is_ascii_punctuation).unwrap_or(0);
    let mut starts = memchr::memchr_iter(separator[anchor], bytes.get(anchor..)?);
    let start = starts.find(|&start| bytes[start..].starts_with(separator))?;
    Some((&text[..start], &text[start + separator.len()..]))
}
