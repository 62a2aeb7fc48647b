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

mod lines;
pub mod names;

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
pub use lines::{Line, LineError, Lines};

/// Drops a byte-order mark and, if it announces UTF-16, turns what follows into UTF-8. All other
/// bytes pass unchanged, since names in profiles need not be valid UTF-8.
pub fn decode(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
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
