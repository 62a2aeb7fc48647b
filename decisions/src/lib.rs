//! Why a compiler did or did not inline each call, and what that call cost.
//!
//! [`Decisions::read_paths`] and [`Decisions::read`] take any of these logs, and tell them apart by
//! their content:
//!
//! | Compiler | Logs |
//! |---|---|
//! | clang | `-Rpass=inline -Rpass-missed=inline`, `-fsave-optimization-record` |
//! | GCC | `-fopt-info-inline-all`, `-fsave-optimization-record` |
//! | rustc | `-Cremark=inline` |
//! | Go | `-gcflags=-m=2` |
//! | HotSpot | `-XX:+PrintInlining`, `-Xlog:jit+inlining`, `-XX:+LogCompilation` |
//! | V8 | `--trace-turbo-inlining` |
//!
//! [`Decisions::trees`] gives what they say, and [`Explanation`] joins that with a profile.
//! [`Decisions::remarks`] gives what clang, GCC and rustc say about loops, and
//! [`Decisions::runtime_remarks`] what Go says about the heap and HotSpot about whole methods.
//!
//! ```
//! use inlinegrind_decisions::{Decisions, Outcome};
//!
//! let log = "a.c:9:5: missed:   not inlinable: main/2 -> hash/1, function body not available";
//! let mut decisions = Decisions::new();
//! decisions.read(log.as_bytes())?;
//!
//! let tree = decisions.trees().next().unwrap();
//! assert_eq!(tree.function.as_deref(), Some("main"));
//! assert_eq!(tree.calls[0].callee, "hash");
//! assert_eq!(tree.calls[0].outcome, Outcome::Called);
//! assert_eq!(tree.calls[0].messages, ["not inlinable: function body not available"]);
//! # Ok::<(), inlinegrind_decisions::Error>(())
//! ```

mod error;
mod files;
mod join;
pub mod json;
mod limits;
mod model;
mod names;
mod outline;
mod read;
mod reason;
mod remark;
mod remedy;
mod runtime;
mod saved;
mod tree;

pub use error::{Error, Warning};
pub use files::{FileError, FileWarning};
pub use join::{Callee, Coverage, Explanation, measures_running};
pub use model::Decisions;
pub use read::Summary;
pub use remark::{Obstacle, Pass, Remark, SourcePlace};
pub use runtime::{Escape, EscapeStep, RuntimeRemark};
pub use tree::{Call, Cause, Cost, Inlinability, Inliner, Join, Outcome, Place, Receiver, Tree};
