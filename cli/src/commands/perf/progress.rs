//! A progress bar that appears only on a terminal, and only once reading has taken a while.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const DELAY: Duration = Duration::from_millis(250);
/// A pipe may come from a program that is still running, and writing to the same terminal.
const LONG_PIPE: u64 = 64 << 20;

/// Gives a function to call with the bytes read so far. Dropping it clears the bar.
pub(super) fn reporter(size: Option<u64>) -> Box<dyn Fn(u64)> {
    let template = match size {
        Some(_) => "reading {wide_bar} {bytes}/{total_bytes}, {eta} left",
        None => "reading {spinner} {bytes}",
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar = ProgressBar::with_draw_target(size, ProgressDrawTarget::hidden());
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    Box::new(move |bytes| {
        if bar.is_hidden() && bar.elapsed() > DELAY && (size.is_some() || bytes > LONG_PIPE) {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.set_position(bytes);
    })
}
