//! Adds up the stacks of several inputs.

use callgrind_fmt::{Error, Event, EventError};

use crate::rows::{LabelsId, RowKey, StackId};
use crate::stacks::{FrameId, Stacks};

impl Stacks {
    /// Adds the cost of `other`. Events are matched by name, and both runs are taken to start at
    /// the same time. The result is not split, so split it afterwards.
    pub fn merge(&mut self, other: Self) -> Result<(), Error> {
        let mut merged = Self::new(union(&self.events, &other.events)?);
        merged.derived = union(&self.derived, &other.derived)?;
        merged.command = self.command.clone().filter(|_| self.command == other.command);
        merged.mode = self.mode.filter(|_| self.mode == other.mode);
        merged.is_folded = self.is_folded || other.is_folded;
        merged.caveats = [&self.caveats[..], &other.caveats].concat();
        merged.descriptions = [&self.descriptions[..], &other.descriptions].concat();
        merged.remarks = [&self.remarks[..], &other.remarks].concat();
        merged.rows = self.rows.emptied();
        merged.rows.widen(&merged.events, other.rows.slicer.width())?;

        // The usual case of many inputs with the same events leaves the earlier rows where they are.
        if merged.events == self.events && self.parts.is_empty() {
            (self.derived, self.command) = (merged.derived, merged.command);
            (self.mode, self.is_folded) = (merged.mode, merged.is_folded);
            self.caveats = merged.caveats;
            (self.descriptions, self.remarks) = (merged.descriptions, merged.remarks);
            self.rows.widen(&self.events, other.rows.slicer.width())?;
        } else {
            merged.absorb(self)?;
            *self = merged;
        }
        self.absorb(&other)
    }

    /// Adds the rows of `other`, whose events are among these and whose slices are no wider.
    fn absorb(&mut self, other: &Self) -> Result<(), Error> {
        let frames: Vec<Option<FrameId>> = (other.frames.iter().enumerate())
            .map(|(index, frame)| {
                let is_task = other.is_task(FrameId::new(index));
                (!is_task).then(|| self.add_frame(frame.clone()))
            })
            .collect();
        let stacks: Vec<StackId> = (other.stacks.iter())
            .map(|stack| {
                let stack: Vec<_> = stack.iter().filter_map(|id| frames[id.index()]).collect();
                self.add_stack(&stack)
            })
            .collect();
        let labels: Vec<LabelsId> =
            other.labels.iter().map(|labels| self.add_labels(labels.clone())).collect();
        let source = |event: &Event| other.events.iter().position(|it| it.name == event.name);
        let sources: Vec<Option<usize>> = self.events.iter().map(source).collect();
        let doublings = self.rows.slicer.width().ilog2() - other.rows.slicer.width().ilog2();

        let mut values = Vec::new();
        for row in other.rows() {
            let key = RowKey {
                stack: stacks[row.stack_id.index()],
                labels: labels[row.labels_id.index()],
                slice: row.slice.map(|slice| slice.checked_shr(doublings).unwrap_or(0)),
                part: 0,
            };
            values.clear();
            values.extend(sources.iter().map(|&source| row.values[source?]));
            self.insert(key, row.samples, &values)?;
        }
        Ok(())
    }
}

/// Returns `first` and then the events that only `second` has. Events of one name must be defined alike.
fn union(first: &[Event], second: &[Event]) -> Result<Vec<Event>, EventError> {
    let mut events = first.to_vec();
    for event in second {
        match first.iter().find(|known| known.name == event.name) {
            None => events.push(event.clone()),
            Some(known)
                if (known.aggregate, &known.formula) == (event.aggregate, &event.formula) => {}
            Some(known) => return Err(EventError::Conflict(event.to_string(), known.to_string())),
        }
    }
    Ok(events)
}
