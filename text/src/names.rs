//! How the names of functions are spelled.
//!
//! [`pieces`] splits a name at its outermost brackets. [`components`] builds on it to split a C++,
//! Rust, Java or Go name into its namespaces, types and function, and a [`ShortName`] finds a name
//! by some of those.

mod brackets;
mod clones;
mod components;
mod short;

pub use self::brackets::{Piece, outside_brackets, pieces};
pub use self::clones::{CloneKind, without_clone_suffixes, without_suffixes};
pub use self::components::{Component, compact, components, fingerprint, split_callers, words};
pub use self::short::{Fit, ShortName};

/// The primitive type that a letter stands for in one of the JVM's type descriptors.
pub fn java_primitive(letter: &str) -> Option<&'static str> {
    Some(match letter {
        "B" => "byte",
        "C" => "char",
        "D" => "double",
        "F" => "float",
        "I" => "int",
        "J" => "long",
        "S" => "short",
        "Z" => "boolean",
        _ => return None,
    })
}
