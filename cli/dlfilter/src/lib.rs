//! A perf script plugin that writes callgrind profiles.
//!
//! ```sh
//! perf script --dlfilter libcallgrind_dlfilter.so --dlarg '--inline own' > callgrind.out
//! ```
//!
//! perf decodes the recording and calls in for each sample. From there on the work is that of
//! `perf-callgrind`.

#![allow(unsafe_code, reason = "perf calls plugins through a C interface")]

mod abi;
mod arguments;

use std::ffi::{c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process;

use inline_attrib::perf::Attribution;
use inlinegrind::commands::perf::{Args, explain};
use inlinegrind::shell::{Command, Messages, Outcome, check_output, exit_code};
use perf_ingest::Feed;

use crate::abi::Perf;

/// Tells perf not to print the sample.
const SUPPRESS: c_int = 1;
const FAILURE: c_int = 2;

struct Plugin {
    args: Args,
    messages: Messages,
    feed: Feed,
    attribution: Attribution,
}

impl Plugin {
    fn new(perf: &Perf) -> Self {
        let (mut args, matches) =
            arguments::parse(&perf.arguments()).unwrap_or_else(|error| error.exit());
        let messages = args.messages();
        let recording = arguments::recording();
        args.set_recording(recording.as_deref());
        or_exit(check_output(&args, &matches), &messages);
        let (attribution, options) = or_exit(args.start(recording.as_deref()), &messages);
        let feed = or_exit(Feed::new(&options, recording.as_deref()).map_err(explain), &messages);
        Self { args, messages, feed, attribution }
    }

    fn finish(self) {
        let Self { args, messages, feed, attribution } = self;
        let recording = or_exit(feed.finish().map_err(explain), &messages);
        let _: Outcome = or_exit(args.finish(attribution, &recording, &messages), &messages);
    }
}

/// Ends perf on an error, as the command would end. An error code would not do: perf ignores the
/// one from `stop`, and reports the others as damage to the recording.
fn or_exit<T>(result: Result<T, impl Into<anyhow::Error>>, messages: &Messages) -> T {
    result.unwrap_or_else(|error| process::exit(exit_code(Err(error.into()), messages).into()))
}

/// Keeps a panic from unwinding into perf. The panic hook has reported it by then.
fn guarded(result: c_int, body: impl FnOnce()) -> c_int {
    catch_unwind(AssertUnwindSafe(body)).map_or_else(|_| process::exit(FAILURE), |()| result)
}

/// Called before the first sample.
///
/// # Safety
///
/// Only perf may call this, as `perf_dlfilter.h` describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn start(data: *mut *mut c_void, context: *mut c_void) -> c_int {
    // SAFETY: `context` is this call's, and `data` is perf's place for the plugin's state.
    guarded(0, || unsafe {
        *data = Box::into_raw(Box::new(Plugin::new(&Perf::new(context)))).cast()
    })
}

/// Called for each sample that perf's own selection lets through.
///
/// # Safety
///
/// Only perf may call this, between `start` and `stop`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn filter_event(
    data: *mut c_void,
    sample: *const abi::Sample,
    context: *mut c_void,
) -> c_int {
    guarded(SUPPRESS, || {
        // SAFETY: `data` is what `start` stored, and perf calls from one thread.
        let Plugin { feed, attribution, messages, .. } = unsafe { &mut *data.cast() };
        // SAFETY: `context` is this call's.
        let perf = unsafe { Perf::new(context) };
        // SAFETY: so is `sample`.
        let sample = unsafe { perf.decode(&*sample) };
        let resolve = |address| perf.resolve(address);
        or_exit(
            feed.push(&sample, resolve, |sample, tables| attribution.add(sample, tables))
                .map_err(explain),
            messages,
        );
    })
}

/// Called after the last sample. Writes the profile.
///
/// # Safety
///
/// Only perf may call this, once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stop(data: *mut c_void, _context: *mut c_void) -> c_int {
    // perf also stops a plugin that it never came to start.
    if data.is_null() {
        return 0;
    }
    // SAFETY: `data` is the box that `start` stored, and perf does not use it again.
    guarded(0, || unsafe { Box::from_raw(data.cast::<Plugin>()) }.finish())
}

/// What `perf script --list-dlfilters` shows.
///
/// # Safety
///
/// `long_description` is null or can be written to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn filter_description(long_description: *mut *const c_char) -> *const c_char {
    // SAFETY: the caller's promise.
    if let Some(long_description) = unsafe { long_description.as_mut() } {
        *long_description = c"Give it the options of perf-callgrind with --dlarg.".as_ptr();
    }
    c"Write a callgrind profile, with inlined code charged to its call site".as_ptr()
}
