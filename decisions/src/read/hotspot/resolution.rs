//! Calls whose target C2 learns only after it has first judged them.

/// Whether a refusal is about a call whose target was not known yet. The method that a later
/// message names is then the real target of the same call, and not a second receiver.
pub(super) fn awaits_target(message: &str) -> bool {
    message.ends_with(" not constant") || message.ends_with("virtual call")
}

/// Makes the message that records a site's first callee once the site has its real target.
pub(super) fn change_of_callee(first: &str) -> String {
    format!("callee changed from {first}")
}
