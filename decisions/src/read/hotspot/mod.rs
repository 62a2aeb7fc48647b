//! HotSpot's logs: the trees of `-XX:+PrintInlining` and `-Xlog`, and `-XX:+LogCompilation`.

mod line;
mod placement;
pub(super) mod text;
pub(super) mod xml;

/// Whether a refusal is about a call whose target was not known yet. The method that a later
/// message names is then the same call's real target, and not a second receiver.
fn awaits_target(message: &str) -> bool {
    message.ends_with(" not constant") || message.ends_with("virtual call")
}

/// The message that keeps a site's first callee once it has its real target.
fn change_of_callee(first: &str) -> String {
    format!("callee changed from {first}")
}
