//! What has been released goes on working: the libraries' public items, and the files that the
//! first release wrote.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod api;
mod files;
