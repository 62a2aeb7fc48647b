//! The rules, one kind of finding a file.
//!
//! A rule gives all that it finds, however cheap. What is below the noise is then left out of the
//! list, but still counts in the totals by kind.

mod allocation;

use crate::Finding;
use crate::view::View;

type Rule = fn(&View<'_>) -> Vec<Finding>;

/// Of two findings with the same cost, that of the earlier rule is listed first.
pub(crate) const ALL: &[Rule] = &[allocation::find];
