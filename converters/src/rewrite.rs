//! What the readers share in making stacks, and in changing them once all input has been seen.

use callgrind_fmt::Event;
use stacks::{Frame, Object, Scope, Stacks};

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

/// The scopes of the frames that `is_wanted` accepts.
pub(crate) fn scopes_of(
    stacks: &Stacks,
    is_wanted: fn(&Frame) -> bool,
) -> impl Iterator<Item = &Scope> {
    stacks.frames().iter().filter(move |frame| is_wanted(frame)).flat_map(Frame::scopes)
}

/// Lets `edit` change each scope of the frames that `is_wanted` accepts.
pub(crate) fn edit_scopes_of(
    stacks: &mut Stacks,
    is_wanted: fn(&Frame) -> bool,
    mut edit: impl FnMut(&mut Scope),
) {
    for frame in stacks.frames_mut().iter_mut().filter(|frame| is_wanted(frame)) {
        edit_scopes(frame, |scopes| scopes.iter_mut().for_each(&mut edit));
    }
}

/// Lets `edit` change the scopes of a frame.
pub(crate) fn edit_scopes(frame: &mut Frame, edit: impl FnOnce(&mut [Scope])) {
    let mut scopes = frame.scopes().to_vec();
    edit(&mut scopes);
    let mut edited = Frame::new(frame.object.take(), frame.address, scopes);
    edited.entry = frame.entry;
    *frame = edited;
}

/// Whether the JVM ran a frame.
pub(crate) fn is_java(frame: &Frame) -> bool {
    is_in(frame, Object::JVM)
}

/// Whether V8 ran a frame. The object of a perf map or a jitdump file does not say so, but only a
/// script's functions are declared at a column.
pub(crate) fn is_javascript(frame: &Frame) -> bool {
    is_in(frame, Object::V8) || frame.scopes()[0].function.column != 0
}

fn is_in(frame: &Frame, path: &str) -> bool {
    frame.object.as_ref().is_some_and(|object| object.path == path)
}
