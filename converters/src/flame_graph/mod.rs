//! Flame graphs, as interactive SVG with inlined functions in blue and real ones in warm colours.
//!
//! The outermost functions are at the top, so the first screen of a deep graph is never empty.
//!
//! ```
//! use inlinegrind_converters::flame_graph::FlameGraph;
//! use inlinegrind_converters::folded;
//!
//! let old = folded::read("main;parse 10\n".as_bytes())?.stacks;
//! let new = folded::read("main;parse 30\n".as_bytes())?.stacks;
//!
//! let mut svg = Vec::new();
//! FlameGraph::new(&new, 0).baseline(&old, 0).write(&mut svg)?;
//! assert!(String::from_utf8(svg)?.contains("parse (10 → 30 Samples, +200.00%)"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod functions;
mod layout;
mod svg;
mod text;

use std::io::Write;

use callgrind_fmt::{Event, Overflow};
use stacks::{FrameId, Stacks};

use self::functions::{FrameFunctions, Functions};
use self::layout::{Cost, Layout, Path};
use self::svg::Picture;
use self::text::Wording;
use crate::Error;
use crate::spelled::sums_by_look;

/// Draws the values of the event with this index.
pub fn write(stacks: &Stacks, event: usize, out: impl Write) -> Result<(), Error> {
    FlameGraph::new(stacks, event).write(out)
}

/// A flame graph that is yet to be drawn.
#[derive(Clone, Copy, Debug)]
pub struct FlameGraph<'a> {
    profile: Values<'a>,
    baseline: Option<Values<'a>>,
    is_inverted: bool,
}

impl<'a> FlameGraph<'a> {
    /// A graph of the event with this index.
    pub fn new(stacks: &'a Stacks, event: usize) -> Self {
        Self { profile: Values { stacks, event }, baseline: None, is_inverted: false }
    }

    /// An inverted graph starts with the functions that have cost of their own, and shows their
    /// callers below them.
    #[must_use]
    pub fn inverted(self, is_inverted: bool) -> Self {
        Self { is_inverted, ..self }
    }

    /// Colours each box by how its cost differs from that in `old`, whose event with this index
    /// must be in the same unit. Stacks that only `old` has are drawn too.
    #[must_use]
    pub fn baseline(self, old: &'a Stacks, event: usize) -> Self {
        Self { baseline: Some(Values { stacks: old, event }), ..self }
    }

    /// Writes the SVG.
    pub fn write(&self, out: impl Write) -> Result<(), Error> {
        let is_comparison = self.baseline.is_some();
        let mut functions = Functions::new(is_comparison);
        let new_frames = functions.add_frames(self.profile.stacks);
        let old_frames = self.baseline.map(|old| functions.add_frames(old.stacks));

        let mut paths = self.paths(self.profile, &new_frames, Cost::only_new)?;
        if let (Some(old), Some(old_frames)) = (self.baseline, &old_frames) {
            paths.extend(self.paths(old, old_frames, Cost::only_old)?);
        }
        if paths.is_empty() {
            return Err(Error::NothingToDraw(self.profile.event().name.clone()));
        }

        let layout = Layout::new(paths, &functions, self.is_inverted);
        let wording = Wording {
            command: self.profile.stacks.command.as_deref(),
            event: self.profile.event(),
            total: layout.root().cost,
            is_comparison,
            is_inverted: self.is_inverted,
        };
        Ok(Picture::new(&layout, &functions, &wording).write(out)?)
    }

    /// Each stack that has cost, as the functions that lead from the top of the picture down.
    fn paths<'s>(
        &self,
        values: Values<'s>,
        frames: &'s FrameFunctions,
        cost: fn(u64) -> Cost,
    ) -> Result<Vec<Path<'s>>, Error> {
        let paths = values.sums(frames)?.into_iter().map(|(stack, sum)| {
            let steps = stack.into_iter().flat_map(|frame| frames.of(frame)).copied();
            let cost = cost(sum.unsigned_abs());
            if self.is_inverted { Path::new(steps.rev(), cost) } else { Path::new(steps, cost) }
        });
        Ok(paths.collect())
    }
}

/// The values of one event in one profile.
#[derive(Clone, Copy, Debug)]
struct Values<'a> {
    stacks: &'a Stacks,
    event: usize,
}

impl<'a> Values<'a> {
    fn event(&self) -> &'a Event {
        &self.stacks.events()[self.event]
    }

    /// A box is as wide as the sum of what is below it, so the values must be ones that add up.
    fn sums(&self, frames: &FrameFunctions) -> Result<Vec<(Vec<FrameId>, i64)>, Error> {
        let sums = sums_by_look(self.stacks, self.event, &frames.0)?;
        if sums.iter().any(|(_, sum)| sum.is_negative()) {
            return Err(Error::Negative(self.event().name.clone()));
        }
        // Once the total is known to fit, the layout can add up parts of it unchecked.
        sums.iter().try_fold(0_i64, |total, &(_, sum)| total.checked_add(sum)).ok_or(Overflow)?;
        Ok(sums)
    }
}
