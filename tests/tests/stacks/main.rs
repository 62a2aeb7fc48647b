//! The stack table: what is saved, what each operation makes of it, and selecting from it.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod commands;
mod damage;
mod generate;
mod laws;
mod memory;
mod time;

use callgrind_fmt::{Profile, Reader};

fn written(profile: &Profile) -> String {
    let mut text = Vec::new();
    profile.write(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// Reads text that must give no warning.
#[track_caller]
fn read(text: &str) -> Profile {
    let (profile, warnings) = Reader::new().read(text.as_bytes()).unwrap();
    assert_eq!(warnings, []);
    profile
}
