//! Everything that goes to standard error.

use std::fmt::{self, Display, Write as _};
use std::io::Write as _;
use std::sync::atomic::{AtomicUsize, Ordering};

use anstyle::{AnsiColor, Style};
use anyhow::ensure;

/// Writes warnings, notes and errors, and counts the warnings for `--strict`.
#[derive(Debug)]
pub struct Messages {
    command: String,
    strict: bool,
    is_muted: bool,
    warnings: AtomicUsize,
}

impl Messages {
    pub(crate) fn new(command: &str, strict: bool) -> Self {
        Self { command: command.to_owned(), strict, is_muted: false, warnings: AtomicUsize::new(0) }
    }

    /// Says nothing, for work whose messages have been said already.
    pub(crate) fn muted() -> Self {
        Self { is_muted: true, ..Self::new("", false) }
    }

    /// Says that something was lost, skipped or left unresolved. This fails a `--strict` run.
    pub(crate) fn warn(&self, warning: impl Display) {
        self.warnings.fetch_add(1, Ordering::Relaxed);
        self.say("warning: ", AnsiColor::Yellow.on_default().bold(), warning);
    }

    pub(crate) fn warn_all(&self, warnings: impl IntoIterator<Item = impl Display>) {
        warnings.into_iter().for_each(|warning| self.warn(warning));
    }

    /// Says which code could not be named or attributed, and which flag would help.
    pub(crate) fn report(&self, warnings: &[symbols::Warning]) {
        for warning in warnings {
            let text = crate::search::with_remedy(warning);
            if warning.is_advice() { self.note(text) } else { self.warn(text) }
        }
    }

    /// Says something that is worth knowing, but does not fail a `--strict` run.
    pub(crate) fn note(&self, note: impl Display) {
        self.say("", Style::new(), note);
    }

    pub(super) fn error(&self, error: impl Display) {
        self.say("error: ", AnsiColor::Red.on_default().bold(), error);
    }

    /// Fails if there has been a warning under `--strict`.
    pub(crate) fn check_strict(&self) -> anyhow::Result<()> {
        let warned = self.warnings.load(Ordering::Relaxed) > 0;
        ensure!(!(self.strict && warned), "stopped by the warnings above, as --strict asks");
        Ok(())
    }

    fn say(&self, label: &str, style: Style, message: impl Display) {
        if self.is_muted {
            return;
        }
        let message = message.to_string();
        let mut text = format!("{}: {style}{label}{style:#}", self.command);
        for line in message.split('\n') {
            let _ = writeln!(text, "{}", Printable(line));
        }
        // With standard error gone there is nowhere left to complain.
        let _ = anstream::stderr().write_all(text.as_bytes());
    }
}

/// Shows text from a user's file with its control characters escaped, so that it cannot drive
/// the terminal.
pub(crate) struct Printable<'a>(pub(crate) &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if inlinegrind_text::is_control(c) {
                write!(f, "{}", c.escape_default())
            } else {
                f.write_char(c)
            }
        })
    }
}
