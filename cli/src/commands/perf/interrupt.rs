//! Lets Ctrl-C end a recording without ending its conversion.
//!
//! In `perf record -o - | perf-callgrind`, the terminal interrupts both commands. perf then sends
//! its last samples and closes the pipe, which is how a server is normally profiled.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::SIGINT;
use signal_hook::flag;

/// While this lives, only a second Ctrl-C ends the process.
pub(super) struct FirstInterruptIgnored {
    is_fatal: Arc<AtomicBool>,
}

impl FirstInterruptIgnored {
    /// Nothing without a terminal, where an interrupt was meant for this process.
    pub(super) fn on_terminal() -> io::Result<Option<Self>> {
        if !io::stderr().is_terminal() {
            return Ok(None);
        }
        let is_fatal = Arc::new(AtomicBool::new(false));
        flag::register_conditional_default(SIGINT, Arc::clone(&is_fatal))?;
        flag::register(SIGINT, Arc::clone(&is_fatal))?;
        Ok(Some(Self { is_fatal }))
    }
}

impl Drop for FirstInterruptIgnored {
    fn drop(&mut self) {
        self.is_fatal.store(true, Ordering::SeqCst);
    }
}
