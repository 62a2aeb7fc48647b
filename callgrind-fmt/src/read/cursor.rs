//! Numbers, positions and values. Nearly all of the reader's time is spent here.

use super::diagnostics::{Fault, Malformed, Parsed, excerpt};
use crate::{Aggregate, Position, Positions};

/// The unread rest of some text. A newline, like the end of the text, ends the line.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub(super) &'a [u8]);

/// A position, and whether its line had to be raised to 0.
pub(super) struct Located {
    pub(super) position: Position,
    pub(super) was_negative: bool,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub(super) fn peek(&self) -> u8 {
        self.0.first().copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.0 = self.0.get(1..).unwrap_or_default();
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance();
        }
        found
    }

    #[inline(always)]
    pub(super) fn skip_blanks(&mut self) {
        while let [b' ' | b'\t' | b'\r', rest @ ..] = self.0 {
            self.0 = rest;
        }
    }

    /// Whether only a comment, or nothing, is left of the line.
    #[inline(always)]
    pub(super) fn at_line_end(&self) -> bool {
        matches!(self.peek(), b'\n' | b'#')
    }

    /// Whether a cost line starts here.
    #[inline(always)]
    pub(super) fn at_position(&self) -> bool {
        matches!(self.peek(), b'+' | b'*' | b'-' | b'0'..=b'9')
    }

    /// Moves past the next newline, and gives what came before it.
    #[inline(always)]
    pub(super) fn take_line(&mut self) -> &'a [u8] {
        if self.eat(b'\n') {
            return &[];
        }
        let (line, rest) = self.0.split_at(memchr::memchr(b'\n', self.0).unwrap_or(self.0.len()));
        self.0 = rest;
        self.advance();
        line
    }

    /// A decimal or hexadecimal number.
    #[inline(always)]
    pub(super) fn number(&mut self, expected: &'static str) -> Parsed<u64> {
        // Most numbers have one digit.
        if let [digit @ b'0'..=b'9', ..=b' ', ..] = self.0 {
            self.advance();
            return Ok(u64::from(digit - b'0'));
        }
        let start = *self;
        let mut value = 0u64;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0 {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            self.0 = rest;
        }
        // Eighteen digits cannot overflow.
        if matches!(start.0.len() - self.0.len(), 1..=18) && self.peek() | 0x20 != b'x' {
            return Ok(value);
        }
        (value, *self) = start.unusual_number(expected)?;
        Ok(value)
    }

    #[inline(never)]
    fn unusual_number(self, expected: &'static str) -> Parsed<(u64, Self)> {
        let (radix, mut digits) = match self.0 {
            [b'0', b'x' | b'X', digits @ ..] => (16, Self(digits)),
            _ => (10, self),
        };
        if !char::from(digits.peek()).is_digit(radix) {
            return Err(if digits.peek() == b'\n' { digits } else { self }.unexpected(expected));
        }
        let mut value = 0u64;
        while let Some(digit) = char::from(digits.peek()).to_digit(radix) {
            let next = value.checked_mul(radix.into()).and_then(|v| v.checked_add(digit.into()));
            value = next.ok_or_else(|| self.out_of_range())?;
            digits.advance();
        }
        Ok((value, digits))
    }

    /// A number that makes up a whole field.
    #[inline(always)]
    pub(super) fn field<T: TryFrom<u64>>(&mut self, expected: &'static str) -> Parsed<T> {
        let start = *self;
        let value = self.number(expected)?;
        self.end_field(start, expected)?;
        T::try_from(value).map_err(|_| start.out_of_range())
    }

    #[inline(always)]
    fn end_field(&mut self, start: Self, expected: &'static str) -> Parsed<()> {
        match self.0 {
            [b' ', b'!'..=u8::MAX, ..] => self.advance(),
            [] | [b'\n' | b'#', ..] => {}
            [b' ' | b'\t' | b'\r', ..] => self.skip_blanks(),
            _ => return Err(start.unexpected(expected)),
        }
        Ok(())
    }

    /// A position with these kinds, each of which may be relative to `base`.
    #[inline(always)]
    pub(super) fn position(&mut self, kinds: Positions, base: &Position) -> Parsed<Located> {
        let mut at = Located { position: Position::default(), was_negative: false };
        if kinds.instr {
            (at.position.instr, at.position.instr_span) =
                self.subposition(base.instr, "an address")?;
        }
        if kinds.bb {
            (at.position.bb, _) = self.subposition(base.bb, "the address of a basic block")?;
        }
        if kinds.line {
            let start = *self;
            let (line, span) = self.subposition(base.line.into(), "a line number")?;
            at.position.line_span = span;
            match u32::try_from(line) {
                Ok(line) => at.position.line = line,
                Err(_) if start.peek() == b'-' => at.was_negative = true,
                Err(_) => return Err(start.out_of_range()),
            }
        }
        Ok(at)
    }

    /// One number of a position, and the length of the range that it starts.
    #[inline(always)]
    pub(super) fn subposition(&mut self, base: u64, expected: &'static str) -> Parsed<(u64, u32)> {
        let start = *self;
        let value = if self.eat(b'+') {
            base.wrapping_add(self.number(expected)?)
        } else if self.eat(b'*') {
            base
        } else if self.eat(b'-') {
            base.wrapping_sub(self.number(expected)?)
        } else {
            self.number(expected)?
        };
        let mut span = 0;
        if matches!(self.peek(), b'+' | b'-' | b':') {
            (span, *self) = self.range(start, value)?;
        }
        self.end_field(start, expected)?;
        Ok((value, span))
    }

    /// The rest of `4+2`, `4-6` or `4:6`.
    #[cold]
    fn range(mut self, start: Self, first: u64) -> Parsed<(u32, Self)> {
        let is_length = self.peek() == b'+';
        self.advance();
        let number = self.number("the end of a range")?;
        let span = if is_length { Some(number) } else { number.checked_sub(first) };
        let span = span.ok_or_else(|| start.unexpected("a range that ends after its start"))?;
        Ok((u32::try_from(span).map_err(|_| start.out_of_range())?, self))
    }

    /// The values up to the end of the line, in stored form, for columns with these aggregates.
    #[inline(always)]
    pub(super) fn values(&mut self, columns: &[Aggregate], row: &mut Vec<i64>) -> Parsed<()> {
        row.clear();
        while !self.at_line_end() {
            let Some(&aggregate) = columns.get(row.len()) else {
                return Err(Malformed::TooManyValues(columns.len()).into());
            };
            row.push(self.value(aggregate)?);
        }
        Ok(())
    }

    /// Adds the values up to the end of the line to `sums`.
    #[inline(always)]
    pub(super) fn add_values(&mut self, sums: &mut [i64]) -> Parsed<()> {
        for sum in sums.iter_mut() {
            if self.at_line_end() {
                return Ok(());
            }
            *sum = Aggregate::Sum.combine_stored(*sum, self.value(Aggregate::Sum)?)?;
        }
        if self.at_line_end() { Ok(()) } else { Err(Malformed::TooManyValues(sums.len()).into()) }
    }

    /// One value in stored form.
    #[inline(always)]
    pub(super) fn value(&mut self, aggregate: Aggregate) -> Parsed<i64> {
        const EXPECTED: &str = "a whole number as the cost";
        let start = *self;
        if self.peek() >= b'0' {
            self.field(EXPECTED)
        } else if self.eat(b'-') {
            self.field(EXPECTED).map(|value: i64| -value)
        } else if self.eat(b'.') {
            self.end_field(start, EXPECTED).map(|()| aggregate.blank())
        } else {
            Err(start.unexpected(EXPECTED))
        }
    }

    /// The complaint about the field that starts here.
    #[cold]
    pub(super) fn unexpected(self, expected: &'static str) -> Fault {
        match self.word() {
            [] => Malformed::Missing(expected).into(),
            word => Malformed::Unexpected { expected, found: excerpt(word) }.into(),
        }
    }

    #[cold]
    fn out_of_range(self) -> Fault {
        Malformed::OutOfRange(excerpt(self.word())).into()
    }

    fn word(self) -> &'a [u8] {
        self.0.split(u8::is_ascii_whitespace).next().unwrap_or_default()
    }
}
