//! Tells where a walk of frame pointers skips a caller.

use super::arch::Arch;
use super::rule::Rule;
use super::{Unwinder, architecture};
use crate::{Binaries, FrameId, Recording};

/// A function that has pushed only its return address is this far from its caller's stack.
const RETURN_ADDRESS_SIZE: i32 = 8;

/// Asks the unwind tables of a recording's binaries about frame pointers.
pub struct FramePointers<'a> {
    unwinder: Unwinder<'a>,
    recording: &'a Recording,
}

impl<'a> FramePointers<'a> {
    /// Returns `None` unless the recording is from x86-64. On AArch64, perf records the link
    /// register, and the reader has put the caller back already.
    pub fn new(recording: &'a Recording, binaries: &'a dyn Binaries) -> Option<Self> {
        let is_x86 = architecture(recording).is_ok_and(|arch| arch == Arch::X86_64);
        is_x86.then(|| Self { unwinder: Unwinder::new(binaries), recording })
    }

    /// Whether the code at `frame` is known to have set up no frame. The frame pointer is then
    /// still its caller's, and leads straight to that function's caller.
    pub fn is_frameless(&mut self, frame: FrameId) -> bool {
        let arch = Arch::X86_64;
        let rule = self.unwinder.rule(arch, frame, self.recording);
        let Rule::Offsets { base, offset, .. } = *rule else { return false };
        // Go's tables count from the stack pointer even where there is a frame pointer, which is
        // the first thing that a function pushes.
        let object = self.recording.frame(frame).object;
        let tables = object.and_then(|object| self.unwinder.tables.get(&object)?.as_ref());
        let has_go_frame = tables.is_some_and(|it| it.is_go) && offset > RETURN_ADDRESS_SIZE;
        usize::from(base) == arch.stack_pointer() && !has_go_frame
    }
}
