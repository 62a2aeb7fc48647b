//! Why the hot lines of a profile are slow, and what to try.
//!
//! [`find`] explains one profile, and [`growth`] compares two. They join three kinds of evidence,
//! each of which is useful alone: the stacks below a line, the machine code that ran, and the compiler's remarks.
//!
//! ```
//! use callgrind_fmt::Reader;
//! use inlinegrind_findings::{Inputs, Kind, find};
//! use stacks::Libraries;
//! use symbols::{Finder, SearchPaths};
//!
//! let text = "events: Ir\nfl=list.c\nfn=push\n7 100\ncfl=???\ncfn=malloc\ncalls=9 0\n8 900\n\
//!             fl=???\nfn=malloc\n0 900\n";
//! let (profile, _) = Reader::new().read(text.as_bytes())?;
//! let (finder, libraries) = (Finder::new(SearchPaths::default()), Libraries::default());
//! let findings = find(&Inputs::new(&profile, 0, &finder, &libraries));
//!
//! let first = &findings.list[0];
//! assert_eq!((first.kind, first.place.line, first.cost), (Kind::Allocation, Some(8), 900));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod code;
mod finding;
mod findings;
mod growth;
mod library;
mod remarks;
mod rules;
mod runtimes;
pub mod view;

use callgrind_fmt::Profile;
use decisions::{Decisions, Explanation};
use stacks::Libraries;
use symbols::Finder;

pub use self::finding::{Evidence, Finding, Kind, Place};
pub use self::findings::{Findings, KindTotal};
pub use self::growth::{Growth, growth};
use self::view::View;

/// What findings are made from.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Inputs<'a> {
    /// The profile, with all its cost lines.
    pub profile: &'a Profile,
    /// The index of the event that costs are in, which should be a sum.
    pub event: usize,
    /// Finds the binaries that ran.
    pub finder: &'a Finder,
    /// Says which source files are not the user's own.
    pub libraries: &'a Libraries,
    /// The compiler's logs, joined with the profile. Without them, those saved in it are used.
    pub explanation: Option<&'a Explanation<'a>>,
}

impl<'a> Inputs<'a> {
    /// A profile without logs.
    pub fn new(
        profile: &'a Profile,
        event: usize,
        finder: &'a Finder,
        libraries: &'a Libraries,
    ) -> Self {
        Self { profile, event, finder, libraries, explanation: None }
    }

    /// These inputs, with the compiler's reasons.
    #[must_use]
    pub fn with_logs(self, explanation: Option<&'a Explanation<'a>>) -> Self {
        Self { explanation, ..self }
    }
}

/// Says why the hot lines of the user's own code are slow.
pub fn find(inputs: &Inputs<'_>) -> Findings {
    with_view(inputs, Findings::of)
}

fn with_view<T>(inputs: &Inputs<'_>, read: impl FnOnce(&View<'_>) -> T) -> T {
    match inputs.explanation {
        Some(explanation) => read(&View::new(*inputs, explanation)),
        None => {
            let Inputs { profile, event, finder, libraries, .. } = *inputs;
            let decisions = Decisions::saved_in(profile);
            read(&View::new(
                *inputs,
                &Explanation::new(profile, event, &decisions, finder, libraries),
            ))
        }
    }
}
