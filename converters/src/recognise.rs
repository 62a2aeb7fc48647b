//! Tells the formats apart by their first bytes.

use std::io::Read;

use bstr::ByteSlice;
use inlinegrind_text::decode;

use crate::{Error, Format, compiler, folded, jfr, pprof, size};

impl Format {
    /// How many bytes [`Format::recognise`] should be given, if the input has that many.
    pub const HEAD_SIZE: usize = 64 * 1024;

    /// The format of the input that starts with `head`, once decompressed.
    pub fn recognise(head: &[u8]) -> Result<Self, Error> {
        let mut decoded = Vec::new();
        decode(head).read_to_end(&mut decoded)?;
        let text = decoded.trim_ascii_start();
        let has_line = |start: &str| text.lines().any(|line| line.starts_with(start.as_bytes()));
        if text.is_empty() {
            Err(Error::Empty)
        } else if head.starts_with(jfr::MAGIC) {
            Ok(Self::Jfr)
        } else if head.starts_with(size::MAGIC) {
            Ok(Self::Elf)
        } else if head.starts_with(b"PERFILE2") || head.starts_with(b"2ELIFREP") {
            Err(Error::PerfRecording)
        } else if pprof::starts(head) {
            Ok(Self::Pprof)
        } else if let Some(format) = json_format(text) {
            Ok(format)
        } else if has_line("v8-version,") || has_line("code-creation,") {
            Ok(Self::V8Log)
        } else if has_line("# callgrind format") || has_line("events:") {
            Err(Error::Callgrind)
        } else if compiler::is_bolt_yaml(text) {
            Ok(Self::BoltYaml)
        } else if folded::starts(text, head.len() >= Self::HEAD_SIZE) {
            Ok(Self::Folded)
        } else {
            Err(Error::Unrecognised)
        }
    }
}

/// Tells V8's JSON files apart by their keys. Folded stacks can start with a bracket too.
fn json_format(text: &[u8]) -> Option<Format> {
    let has_key = |key: &str| text.contains_str(format!("\"{key}\""));
    let (bracket, rest) = text.split_first()?;
    let starts_with_key =
        |key: &str| rest.trim_ascii_start().starts_with(format!("\"{key}\"").as_bytes());
    match bracket {
        b'[' if has_key("ph") => Some(Format::DevToolsTrace),
        b'{' if has_key("traceEvents") => Some(Format::DevToolsTrace),
        b'{' if has_key("selfSize") => Some(Format::HeapProfile),
        b'{' if has_key("callFrame") || has_key("functionName") => Some(Format::CpuProfile),
        // DevTools writes its metadata first, and that may fill the head.
        b'{' if starts_with_key("metadata") => Some(Format::DevToolsTrace),
        b'{' if starts_with_key("nodes") && has_key("startTime") => Some(Format::CpuProfile),
        b'{' if starts_with_key("samples") || starts_with_key("timeDeltas") => {
            Some(Format::CpuProfile)
        }
        _ => None,
    }
}
