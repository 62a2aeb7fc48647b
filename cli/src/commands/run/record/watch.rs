//! Looks after a profiler's files while the program runs.

use std::panic;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

/// Calls `run`, and meanwhile calls `look` on another thread after each `interval`.
pub(super) fn during<R>(
    run: impl FnOnce() -> anyhow::Result<R>,
    interval: Duration,
    mut look: impl FnMut() -> anyhow::Result<()> + Send,
) -> anyhow::Result<R> {
    let (is_running, end) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let watcher = scope.spawn(move || {
            while end.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                look()?;
            }
            anyhow::Ok(())
        });
        let result = run();
        drop(is_running);
        join(watcher).and(result)
    })
}

/// The result of a thread, whose panic is passed on.
pub(super) fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
}
