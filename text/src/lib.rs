//! What every reader of text in inlinegrind shares.
//!
//! [`decode`] deals with a byte-order mark, [`Lines`] streams lines of a bounded length, and
//! [`names`] knows how the names of functions are spelled.
//!
//! ```
//! use inlinegrind_text::{Lines, decode};
//!
//! let saved_by_notepad = "\u{feff}main 3\r\nmain;parse 4";
//! let mut lines = Lines::new(decode(saved_by_notepad.as_bytes()), 1 << 20);
//! assert_eq!(lines.next_line()?.map(|line| line.text), Some(&b"main 3"[..]));
//! assert_eq!(lines.next_line()?.map(|line| line.is_whole), Some(false));
//! # Ok::<(), inlinegrind_text::LineError>(())
//! ```

pub mod files;
mod line_feeds;
mod lines;
pub mod names;
pub mod time;
mod wildcard;

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
pub use line_feeds::LineFeeds;
pub use lines::{Line, LineError, Lines};
pub use wildcard::Wildcard;

/// Drops a byte-order mark and, if it announces UTF-16, turns what follows into UTF-8. All other
/// bytes pass unchanged, since names in profiles need not be valid UTF-8.
pub fn decode(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// Parses a number that has nothing but decimal digits.
pub fn parse_digits(text: &[u8]) -> Option<u64> {
    let add =
        |sum: u64, &digit| sum.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into());
    if text.is_empty() { None } else { text.iter().try_fold(0, add) }
}

/// Parses a hexadecimal number, with or without `0x`.
pub fn parse_hex(text: impl AsRef<[u8]>) -> Option<u64> {
    let text = text.as_ref();
    let digits = text.strip_prefix(b"0x").unwrap_or(text);
    if digits.is_empty() {
        return None;
    }
    digits.iter().try_fold(0_u64, |number, &digit| {
        let digit = char::from(digit).to_digit(16)?;
        Some(number.checked_mul(16)? | u64::from(digit))
    })
}

/// Whether `c` acts on the text around it, and so has to be escaped when a name is shown. Besides
/// the controls of terminals, these are Unicode's line breaks and its marks of direction.
pub fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2066}'..='\u{2069}')
}

/// The program of a command line. What is made to be sent on shows only this, since arguments and
/// the variables that are set before the program may hold passwords.
pub fn program_of(command: &str) -> &str {
    let sets_variable =
        |word: &&str| word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
    // The value of a variable may be quoted and hold spaces, so nothing after one is trusted.
    command.split_whitespace().next().filter(|word| !sets_variable(word)).unwrap_or_default()
}
