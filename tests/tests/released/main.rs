//! What has been released goes on working: the libraries' public items, the files that the first
//! release wrote, and other programs' reading of ours.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod api;
mod files;
mod viewers;
