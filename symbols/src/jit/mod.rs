//! Names the code that a runtime generated, from a perf map, a jitdump file or V8's log.
//!
//! ```
//! use inlinegrind_symbols::jit::GeneratedCode;
//!
//! let map = "7f0000001000 80 JS:*start /srv/app.js:21:15\n";
//! let mut code = GeneratedCode::from_perf_map(map.as_bytes())?;
//! let place = code.locate(0x7f00_0000_1040, None).expect("the map covers this address");
//! assert_eq!(code.frame(place).scopes()[0].function.name, "start");
//! # Ok::<(), inlinegrind_symbols::jit::Error>(())
//! ```

mod code;
mod error;
mod jitdump;
mod lines;
mod perf_map;
mod timeline;
mod v8;

use std::sync::Arc;

use code::Code;
pub use error::{Error, Warning};
use timeline::Timeline;
pub use v8::{read_v8_ticks, script_function};

use stacks::{Frame, Object};

/// The code that one process generated, and where each piece lay at what time.
#[derive(Debug)]
pub struct GeneratedCode {
    object: Arc<Object>,
    code: Vec<Code>,
    timeline: Timeline,
    /// The least by which the timeline's clock is known to be ahead of the samples'.
    clock_lead: i128,
    warnings: Vec<Warning>,
}

/// An instruction in generated code, wherever that code has been moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CodePlace {
    code: usize,
    offset: u64,
}

impl GeneratedCode {
    fn new(object: &str) -> Self {
        Self {
            object: Arc::new(Object::new(object)),
            code: Vec::new(),
            timeline: Timeline::default(),
            clock_lead: 0,
            warnings: Vec::new(),
        }
    }

    /// What the reader skipped or found missing.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Finds the code that was at `address` at `time`, in nanoseconds on the recording's clock, or
    /// without a time the last code to be there. Ask in the order of time.
    ///
    /// V8's clock starts at a moment that nothing records. But code cannot run before it exists,
    /// so each sample sets a bound on the difference between the clocks, and since code is mostly
    /// compiled just before it runs, that bound is soon within a sampling period of the truth.
    pub fn locate(&mut self, address: u64, time: Option<u64>) -> Option<CodePlace> {
        let Some(time) = time.map(i128::from) else { return self.place_at(address, u64::MAX) };
        let own_time = (time + self.clock_lead).clamp(0, u64::MAX.into()) as u64;
        let tenancy = self.timeline.at(address, own_time)?;
        self.clock_lead = self.clock_lead.max(i128::from(tenancy.since) - time);
        Some(tenancy.place(address))
    }

    /// The function at `place`, and those inlined into it there.
    pub fn frame(&self, place: CodePlace) -> Frame {
        let code = &self.code[place.code];
        let address = code.first_address.saturating_add(place.offset);
        let mut frame =
            Frame::new(Some(self.object.clone()), Some(address), code.scopes(place.offset));
        frame.entry = Some(code.first_address);
        frame
    }

    fn place_at(&self, address: u64, own_time: u64) -> Option<CodePlace> {
        self.timeline.at(address, own_time).map(|tenancy| tenancy.place(address))
    }

    fn load(&mut self, code: Code, size: u64, time: u64) {
        self.timeline.load(self.code.len(), code.first_address, size, time);
        self.code.push(code);
    }
}

/// Reads hexadecimal, with or without `0x`.
fn address(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x").unwrap_or(text), 16).ok()
}
