//! Tests of the public interface.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod aggregates;
mod bad_input;
mod blocks;
mod contexts;
mod dialects;
mod generate;
mod laws;
mod operations;
mod summaries;

use callgrind_fmt::{Grouping, Profile, Reader, Summary};

/// Reads text that must give no warning.
#[track_caller]
fn read(text: impl AsRef<[u8]>) -> Profile {
    let (profile, warnings) = Reader::new().read(text.as_ref()).unwrap();
    assert_eq!(warnings, []);
    profile
}

fn written(profile: &Profile) -> Vec<u8> {
    let mut text = Vec::new();
    profile.write(&mut text).unwrap();
    text
}

fn expanded(profile: &Profile) -> String {
    let mut text = Vec::new();
    profile.write_expanded(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// The lines of the expanded text that start with one of `prefixes`.
fn lines_starting(profile: &Profile, prefixes: &[&str]) -> Vec<String> {
    let text = expanded(profile);
    let wanted = |line: &&str| prefixes.iter().any(|prefix| line.starts_with(prefix));
    text.lines().filter(wanted).map(str::to_owned).collect()
}

/// The self and the inclusive cost of a function.
#[track_caller]
fn costs(profile: &Profile, function: &str) -> [Vec<Option<i64>>; 2] {
    let summary = Summary::new(profile, Grouping::Function).unwrap();
    let entry = summary.find(function).unwrap();
    [entry.self_cost.clone(), entry.inclusive.clone()]
}

fn row<const N: usize>(values: [i64; N]) -> Vec<Option<i64>> {
    values.map(Some).to_vec()
}
