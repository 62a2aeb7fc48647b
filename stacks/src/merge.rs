//! Adds up the stacks of several inputs.

use callgrind_fmt::{Error, Event, EventError, Overflow};

use crate::stacks::Stacks;

impl Stacks {
    /// Adds the cost of `other`. Events are matched by name, and both runs are taken to start at
    /// the same time. The result is not split, so split it afterwards.
    pub fn merge(&mut self, other: Self) -> Result<(), Error> {
        let events = union(self.events(), other.events())?;
        self.derived = union(&self.derived, &other.derived)?;
        self.command.take_if(|command| other.command.as_ref() != Some(command));
        self.mode.take_if(|mode| other.mode != Some(*mode));
        self.is_folded |= other.is_folded;
        self.caveats.extend_from_slice(&other.caveats);
        self.descriptions.extend_from_slice(&other.descriptions);
        self.remarks.extend_from_slice(&other.remarks);

        self.table.set_events(events.clone())?;
        if !self.parts.headers.is_empty() {
            let mut with_parts = Self::new(events);
            std::mem::swap(&mut with_parts.table, &mut self.table);
            with_parts.parts = std::mem::take(&mut self.parts);
            self.absorb(&with_parts)?;
        }
        Ok(self.absorb(&other)?)
    }

    /// Adds the rows of `other`, whatever their parts, and leaves out the frames of its tasks.
    fn absorb(&mut self, other: &Self) -> Result<(), Overflow> {
        let frames = Vec::from_iter(
            other
                .frame_ids()
                .map(|id| (!other.is_task(id)).then(|| self.add_frame(other.frame(id).clone()))),
        );
        let sets = other.table.label_sets().iter();
        let labels = Vec::from_iter(sets.map(|labels| self.add_labels(labels.clone())));
        self.table.absorb(&other.table, &frames, &labels)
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
