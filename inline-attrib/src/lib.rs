//! Charges the cost of inlined code to its call site.
//!
//! Readers make [`Stacks`](stacks::Stacks), whose frames carry whole inline chains. An
//! [`Inlining`](stacks::Inlining) chooses which of those scopes to show, and the call graph is derived from the rest.
//!
//! ```
//! use callgrind_fmt::Event;
//! use stacks::{Frame, Function, InlineMode, Inlining, Location, Scope, Stacks};
//!
//! let scope = |name, line| Scope {
//!     function: Function::new(name).into(),
//!     location: Location::new(Some("sum.c".into()), line),
//! };
//! // `square` is inlined into `main` on line 12.
//! let mut stacks = Stacks::new(vec![Event::new("Samples")]);
//! let frame = stacks.add_frame(Frame::new(None, None, vec![scope("main", 12), scope("square", 3)]));
//! stacks.add(&[frame], &[Some(7)])?;
//!
//! stacks.apply(&Inlining::new(InlineMode::Caller, &[])?);
//! let profile = stacks.to_profile()?;
//! let (site, cost) = profile.parts()[0].costs().next().ok_or("no cost")?;
//! assert_eq!((site.position.line, cost.get(0)), (12, Some(7)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod perf;
mod reattribute;

pub use reattribute::{Reattribution, reattribute};
