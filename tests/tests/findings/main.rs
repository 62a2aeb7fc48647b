//! Findings. A remedy is a claim, so each is applied to a program that has the fault.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod calls;
mod code;
mod diff;
mod faults;
mod library;
mod misleading;
mod remarks;
mod runtimes;
mod samples;
mod workshop;
