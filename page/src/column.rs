//! A list of integers as text, which is smaller than a JSON array and can be decoded on demand.

use serde::Serialize;

/// The digit 0. The 64 digits are the ASCII characters from here on.
const FIRST_DIGIT: u8 = b'?';
const DIGIT_BITS: u32 = 5;
/// Set in each digit that another follows.
const CONTINUES: u8 = 1 << DIGIT_BITS;

/// Integers of any size, each of which may be missing. `decodeColumn` in `web/model/data.js` reads
/// them.
///
/// Each character holds five bits, lowest first. The lowest bit of an integer is its sign, and minus
/// zero means that it is missing.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Column(String);

impl Column {
    pub(crate) fn push(&mut self, value: impl Into<i128>) {
        let value = value.into();
        self.push_bits(value.unsigned_abs() << 1 | u128::from(value < 0));
    }

    pub(crate) fn push_optional(&mut self, value: Option<impl Into<i128>>) {
        match value {
            Some(value) => self.push(value),
            None => self.push_bits(1),
        }
    }

    fn push_bits(&mut self, mut bits: u128) {
        loop {
            let digit = bits as u8 % CONTINUES;
            bits >>= DIGIT_BITS;
            let continues = if bits == 0 { 0 } else { CONTINUES };
            self.0.push(char::from(FIRST_DIGIT + digit + continues));
            if bits == 0 {
                return;
            }
        }
    }
}

impl<T: Into<i128>> FromIterator<Option<T>> for Column {
    fn from_iter<I: IntoIterator<Item = Option<T>>>(values: I) -> Self {
        let mut column = Self::default();
        values.into_iter().for_each(|value| column.push_optional(value));
        column
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `tests/columns.test.js` decodes the same text.
    #[test]
    fn signs_gaps_and_large_values_are_kept() {
        let column = Column::from_iter([Some(0), None, Some(-1), Some(16), Some(1_i64 << 52)]);
        assert_eq!(column.0, "?@B_@__________G");
    }
}
