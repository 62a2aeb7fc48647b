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
use error::MAX_INLINE_DEPTH;
pub use error::{Error, Warning};
pub use perf_map::scopes_of_name;
use stacks::{Frame, Object, Scope};
use timeline::{CodeLoad, Timeline};
pub use v8::{SameNamed, name_in_script, read_v8_ticks, script_function};

/// The code that one process generated, and where each piece lay at what time.
#[derive(Debug)]
pub struct GeneratedCode {
    object: Arc<Object>,
    code: Vec<Code>,
    timeline: Timeline,
    same_named: SameNamed,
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

impl CodePlace {
    fn within(load: &CodeLoad, address: u64) -> Self {
        Self { code: load.code, offset: address - load.addresses.start }
    }
}

impl GeneratedCode {
    fn new(object: &str) -> Self {
        Self {
            object: Arc::new(Object::new(object)),
            code: Vec::new(),
            timeline: Timeline::default(),
            same_named: SameNamed::default(),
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
        let load = self.timeline.at(address, own_time)?;
        self.clock_lead = self.clock_lead.max(i128::from(load.since) - time);
        Some(CodePlace::within(load, address))
    }

    /// The function at `place`, and those inlined into it there.
    pub fn frame(&self, place: CodePlace) -> Frame {
        let code = &self.code[place.code];
        let address = code.first_address.saturating_add(place.offset);
        let mut frame = self.frame_of(Some(address), code.scopes(place.offset));
        frame.entry = Some(code.first_address);
        frame
    }

    fn frame_of(&self, address: Option<u64>, mut scopes: Vec<Scope>) -> Frame {
        for scope in &mut scopes {
            self.same_named.rename(&mut scope.function);
        }
        Frame::new(Some(self.object.clone()), address, scopes)
    }

    fn place_at(&self, address: u64, own_time: u64) -> Option<CodePlace> {
        self.timeline.at(address, own_time).map(|load| CodePlace::within(load, address))
    }

    fn load(&mut self, code: Code, size: u64, time: u64) {
        self.timeline.load(self.code.len(), code.first_address, size, time);
        self.same_named.add(&code.function);
        self.code.push(code);
    }
}
