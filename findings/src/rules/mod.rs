//! The rules, one kind of finding a file.
//!
//! A rule gives all that it finds, however cheap. What is below the noise is then left out of the
//! list, but still counts in the totals by kind.

mod allocation;
mod argument;
mod code;
mod copy;
mod dynamic_cast;
mod exception;
mod formatting;
mod hashing;
mod lock;
mod not_inlined;
mod page_fault;
mod refcount;
mod search_tree;
mod system_call;

use crate::Finding;
use crate::view::View;

type Rule = fn(&View<'_>) -> Vec<Finding>;

/// Of two findings with the same cost, that of the earlier rule is listed first.
pub(crate) const ALL: &[Rule] = &[
    allocation::find,
    copy::find,
    refcount::find,
    hashing::find,
    search_tree::find,
    dynamic_cast::find,
    formatting::find,
    exception::find,
    lock::find,
    system_call::find,
    page_fault::find,
    code::find,
    not_inlined::find,
];
