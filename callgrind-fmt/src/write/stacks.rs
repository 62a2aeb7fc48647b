//! Writes the stack table of a part. `docs/format.md` specifies its lines.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::extension::Extension;
use super::text::Text;
use crate::stack_table::{Labels, Row, SavedFrame, StackTable};
use crate::{Symbols, Values};

/// What would end a key or a value of a label. Bytes outside ASCII are always encoded too.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'=');

/// The most cells on one `row` line, which keeps lines short however many slices there are.
const CELLS_PER_LINE: usize = 64;

pub(super) struct StackWriter<'a, 'b> {
    pub(super) symbols: &'a Symbols,
    pub(super) extension: &'a mut Extension<'b>,
    pub(super) text: &'a mut Text,
    pub(super) out: &'a mut dyn Write,
}

impl StackWriter<'_, '_> {
    pub(super) fn write(&mut self, table: &StackTable) -> io::Result<()> {
        self.text.end_line();
        for (id, labels) in (1..).zip(table.label_sets()) {
            self.labels(id, labels);
            self.text.flush_if_full(self.out)?;
        }
        for (id, frame) in (1..).zip(table.frames()) {
            self.frame(id, frame);
            self.text.flush_if_full(self.out)?;
        }
        self.stacks(table)?;
        self.rows(table)
    }

    fn labels(&mut self, id: usize, labels: &Labels) {
        let text = self.extension.start(self.text, "labels ").number(id);
        let tasks =
            [(" pid=", " process=", &labels.process), (" tid=", " thread=", &labels.thread)];
        for (id_key, name_key, task) in tasks {
            let Some(task) = task else { continue };
            if let Some(id) = task.id {
                text.put(id_key).number(id);
            }
            escaped(text.put(name_key), &task.name);
        }
        if let Some(event) = &labels.sampled {
            escaped(text.put(" sampled="), event);
        }
        for (key, value) in &labels.pairs {
            escaped(text.put(" label:"), key);
            escaped(text.put("="), value);
        }
        text.end_line();
    }

    fn frame(&mut self, id: usize, frame: &SavedFrame) {
        let is_in_own_file = frame.at.file == self.symbols[frame.routine].file;
        self.extension.declare(self.text, frame.routine);
        self.extension.file(self.text, frame.at.file);

        let text = self.extension.start(self.text, "frame ").number(id);
        text.put(" ").number(frame.routine.index() + 1);
        match frame.address {
            0 => text.put(" 0"),
            address => text.put(" ").hex(address),
        };
        text.put(" ").number(frame.at.line);
        text.put(" ").number(frame.at.column);
        if frame.entry != 0 {
            text.put(" entry=").hex(frame.entry);
        }
        if !is_in_own_file {
            text.put(" file=").number(frame.at.file.index() + 1);
        }
        if let Some(index) = frame.at.index {
            text.put(" index=").number(index);
        }
        text.end_line();
    }

    /// Writes the tree. A stack that is the child of the one before it continues that one's line.
    fn stacks(&mut self, table: &StackTable) -> io::Result<()> {
        let mut stacks = table.tree().stacks().peekable();
        while let Some((mut last, parent, frame)) = stacks.next() {
            let text = self.extension.start(self.text, "stack ").number(last.index());
            text.put(" ").number(parent.index());
            text.put(" ").number(frame.index() + 1);
            while let Some((stack, _, frame)) = stacks.next_if(|&(_, parent, _)| parent == last) {
                text.put(" ").number(frame.index() + 1);
                last = stack;
            }
            text.end_line();
            self.text.flush_if_full(self.out)?;
        }
        Ok(())
    }

    fn rows(&mut self, table: &StackTable) -> io::Result<()> {
        let weight = table.rows().find_map(weight_of);
        if let Some(weight) = &weight {
            let text = self.extension.start(self.text, "weight");
            for &value in weight {
                text.put(" ").number(value);
            }
            text.end_line();
        }
        let mut rows = table.rows().peekable();
        while let Some(&(first, _)) = rows.peek() {
            let text = self.extension.start(self.text, "row ").number(first.stack.index());
            text.put(" ").number(first.labels.index() + 1);
            let belongs =
                |(row, _): &(Row, _)| (row.stack, row.labels) == (first.stack, first.labels);
            for (row, values) in std::iter::from_fn(|| rows.next_if(belongs)).take(CELLS_PER_LINE) {
                cell(text, row, values, weight.as_deref());
            }
            text.end_line();
            self.text.flush_if_full(self.out)?;
        }
        Ok(())
    }
}

/// Returns the values of one sample of a row, if its samples can all have had the same.
fn weight_of((row, values): (Row, Values<'_>)) -> Option<Vec<i64>> {
    let samples = i64::try_from(row.samples).ok()?;
    let share = |event| values.get(event).filter(|value| value % samples == 0);
    let weight = (0..values.stored.len()).map(|event| Some(share(event)? / samples));
    weight.collect::<Option<Vec<i64>>>().filter(|weight| !weight.is_empty())
}

/// Writes `SLICE:SAMPLES:VALUES`, without the values if the weight gives them, and then without
/// the samples if there is one.
fn cell(text: &mut Text, row: Row, values: Values<'_>, weight: Option<&[i64]>) {
    match row.slice {
        Some(slice) => text.put(" ").number(slice),
        None => text.put(" ."),
    };
    let is_implied = weight.is_some_and(|weight| {
        let scaled = weight.iter().map(|&value| i128::from(value) * i128::from(row.samples));
        scaled.map(Some).eq((0..values.stored.len()).map(|event| values.get(event).map(i128::from)))
    });
    if !is_implied || row.samples != 1 {
        text.put(":").number(row.samples);
    }
    if is_implied {
        return;
    }
    for event in 0..values.stored.len().max(1) {
        text.put(if event == 0 { ":" } else { "," });
        match values.get(event) {
            Some(value) => text.number(value),
            None => text.put("."),
        };
    }
}

fn escaped(text: &mut Text, value: &str) {
    for piece in utf8_percent_encode(value, ESCAPED) {
        text.put(piece);
    }
}
