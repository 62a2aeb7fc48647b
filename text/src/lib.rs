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
        Some(number.checked_mul(16)? | u64::from(HEX_DIGITS[usize::from(digit)]?))
    })
}

/// The value of each byte as a digit. Letters and numerals alternate at random in an address, so a
/// table is several times as fast as a branch between them.
const HEX_DIGITS: [Option<u8>; 256] = {
    let mut table = [None; 256];
    let mut byte = 0;
    while byte < table.len() {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = Some(digit as u8);
        }
        byte += 1;
    }
    table
};
