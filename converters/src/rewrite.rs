//! What the readers share in making stacks, and in changing them once all input has been seen.

use callgrind_fmt::{Event, Overflow};
use stacks::{Frame, Scope, Stacks};

/// The event that counts samples, from which a call graph takes its call counts.
pub(crate) const SAMPLES: &str = "Samples";

/// The object of the kernel's functions, as perf calls it.
pub(crate) const KERNEL_OBJECT: &str = "[kernel.kallsyms]";

/// An event whose long name is `description`. It ends in the unit, if there is one.
pub(crate) fn described_event(name: &str, description: &str) -> Event {
    let mut event = Event::new(name);
    event.long_name = Some(description.to_owned());
    event
}

/// Copies `old` with other `events`. `convert` turns the values of a row into its new ones.
pub(crate) fn with_events(
    old: &Stacks,
    events: Vec<Event>,
    time_slices: u32,
    convert: impl Fn(&[Option<i64>]) -> Result<Vec<Option<i64>>, Overflow>,
) -> Result<Stacks, Overflow> {
    let mut new = Stacks::new(events);
    let slice_width = old.slice_width().unwrap_or(1);
    new.set_time_slices(time_slices)?;
    new.widen_slices(slice_width)?;
    // The frames keep their order, and so their ids.
    for frame in old.frames() {
        new.add_frame(frame.clone());
    }
    let stacks: Vec<_> = old.iter().map(|(stack, _)| new.add_stack(stack)).collect();
    let mut new_labels = Vec::new();
    for row in old.rows() {
        let index = row.labels_id.index();
        new_labels.resize(new_labels.len().max(index + 1), None);
        let labels = *new_labels[index].get_or_insert_with(|| new.add_labels(row.labels.clone()));
        let time = row.slice.map(|slice| u64::from(slice) * slice_width);
        let stack = stacks[row.stack_id.index()];
        new.add_samples(stack, labels, time, row.samples, &convert(row.values)?)?;
    }
    Ok(new)
}

/// The scopes of all frames in the object with this `path`.
pub(crate) fn scopes_in<'s>(stacks: &'s Stacks, path: &'s str) -> impl Iterator<Item = &'s Scope> {
    stacks.frames().iter().filter(move |frame| is_in(frame, path)).flat_map(Frame::scopes)
}

/// Lets `edit` change each scope of the frames in the object with this `path`.
pub(crate) fn edit_scopes_in(stacks: &mut Stacks, path: &str, mut edit: impl FnMut(&mut Scope)) {
    for frame in stacks.frames_mut().iter_mut().filter(|frame| is_in(frame, path)) {
        let mut scopes = frame.scopes().to_vec();
        scopes.iter_mut().for_each(&mut edit);
        let mut edited = Frame::new(frame.object.take(), frame.address, scopes);
        edited.entry = frame.entry;
        *frame = edited;
    }
}

fn is_in(frame: &Frame, path: &str) -> bool {
    frame.object.as_ref().is_some_and(|object| object.path == path)
}
