//! Files that a release wrote go on opening, and other programs go on reading ours.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod files;
mod viewers;
