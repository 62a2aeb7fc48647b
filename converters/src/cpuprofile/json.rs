//! Parses JSON within limits.

use std::io::Read;
use std::{panic, thread};

use inlinegrind_text::decode;
use serde::Deserialize;

use crate::limits::{check, read_document};
use crate::{Error, Format};

/// V8 keeps 255 frames of a sample, and adds those inlined into them.
pub(super) const MAX_TREE_DEPTH: usize = 4096;

/// A call nests an object in an array. A few more levels lie above the root and below a leaf.
const MAX_NESTING: usize = 2 * MAX_TREE_DEPTH + 8;
const MAX_OBJECTS: usize = 1 << 22;
const MAX_VALUES: usize = 1 << 25;

/// Enough for the parser to recurse through [`MAX_NESTING`] levels in a debug build.
const PARSER_STACK_SIZE: usize = 128 << 20;

/// Reads a whole JSON document, and checks that it is safe to parse.
pub(super) fn read_json(reader: impl Read) -> Result<Vec<u8>, Error> {
    let text = read_document(decode(reader))?;
    let size = Size::of(&text);
    check(size.objects, "the profile", MAX_OBJECTS, "JSON objects")?;
    check(size.values, "the profile", MAX_VALUES, "JSON values")?;
    if size.nesting > MAX_NESTING {
        let what = "the depth of the JSON".to_owned();
        return Err(Error::Limit { what, limit: MAX_TREE_DEPTH as u64, unit: "calls" });
    }
    Ok(text)
}

/// Parses what [`read_json`] returned, and lets `finish` make something flat of it.
///
/// A tree of calls may nest far deeper than serde_json allows by default, so parsing and dropping
/// it happen on a thread with a large stack.
pub(super) fn parse<'a, Parsed: Deserialize<'a>, Flat: Send>(
    text: &'a [u8],
    format: Format,
    finish: impl FnOnce(Parsed) -> Flat + Send,
) -> Result<Flat, Error> {
    let parse = || {
        let mut parser = serde_json::Deserializer::from_slice(text);
        parser.disable_recursion_limit();
        let parsed = Parsed::deserialize(&mut parser)?;
        parser.end().map(|()| finish(parsed))
    };
    thread::scope(|scope| {
        let thread =
            thread::Builder::new().stack_size(PARSER_STACK_SIZE).spawn_scoped(scope, parse)?;
        let parsed = thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        parsed.map_err(|error| format.invalid(error))
    })
}

/// What decides how much memory a document takes once it is parsed.
#[derive(Debug, Default, PartialEq, Eq)]
struct Size {
    objects: usize,
    /// The elements of arrays and the members of objects. An empty array or object counts as one.
    values: usize,
    nesting: usize,
}

impl Size {
    fn of(text: &[u8]) -> Self {
        let mut size = Self::default();
        let mut depth = 0_usize;
        let mut bytes = text.iter();
        while let Some(&byte) = bytes.next() {
            match byte {
                b'"' => skip_string(&mut bytes),
                b',' => size.values += 1,
                b'{' | b'[' => {
                    depth += 1;
                    size.values += 1;
                    size.objects += usize::from(byte == b'{');
                    size.nesting = size.nesting.max(depth);
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        size
    }
}

/// Moves past the closing quote of a string.
fn skip_string(bytes: &mut std::slice::Iter<'_, u8>) {
    while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(&b'\\') {
        bytes.next();
    }
}

#[cfg(test)]
mod tests {
    use super::Size;

    #[test]
    fn punctuation_in_strings_is_not_counted() {
        let size = Size::of(br#"{"a": [1, 2, {"b": "\"[{,\\"}], "c": 3}"#);
        assert_eq!(size, Size { objects: 2, values: 6, nesting: 3 });
    }
}
