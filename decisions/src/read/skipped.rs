//! Counts the lines that no reader understood.

use crate::error::Warning;

#[derive(Default)]
pub(super) struct Skipped {
    count: u64,
    first: Option<u64>,
    last: Option<u64>,
    /// Whether any of the lines may have been a decision.
    pub(super) has_torn_lines: bool,
}

impl Skipped {
    /// Adds `count` damaged lines in a row, starting with the line numbered `first`.
    pub(super) fn add_torn(&mut self, first: u64, count: u64) {
        self.has_torn_lines = true;
        self.add(first, count);
    }

    /// Adds a line that is either a program's own output or a piece of a decision.
    pub(super) fn add_line(&mut self, number: u64, line: &str) {
        const SIGNS: [&str; 9] =
            ["nlin", "::", "bytes)", "@ ", "{0x", ">}", "remark:", "missed:", "optimized:"];
        self.has_torn_lines = self.has_torn_lines || SIGNS.iter().any(|sign| line.contains(sign));
        self.add(number, 1);
    }

    fn add(&mut self, first: u64, count: u64) {
        self.count += count;
        self.first.get_or_insert(first);
        self.last = Some(first + count - 1);
    }

    /// Takes back the line numbered `number` if it was the last to be skipped, because the line
    /// after it has shown what it was.
    pub(super) fn take_back(&mut self, number: u64) {
        if self.last.take_if(|last| *last == number).is_some() {
            self.count -= 1;
            self.first.take_if(|first| *first == number);
        }
    }

    pub(super) fn warning(&self) -> Option<Warning> {
        Some(Warning::SkippedLines { count: self.count, first: self.first? })
    }
}
