//! What every reader returns.

use stacks::Stacks;

use crate::Warning;

/// What a reader made of a profile.
#[derive(Debug)]
#[non_exhaustive]
pub struct Import {
    /// The profile.
    pub stacks: Stacks,
    /// What was skipped, lost or left unresolved.
    pub warnings: Vec<Warning>,
}
