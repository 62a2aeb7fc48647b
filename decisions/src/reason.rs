//! Turns a compiler's messages into one reason with its numbers.

use crate::tree::{Call, Cause, Inliner, Join, Linkage, Receiver, is_missing_body, is_provisional};

/// An option of the JVM that limits inlining, with its default on x86-64 and AArch64.
#[derive(Clone, Copy)]
pub(crate) struct JvmLimit {
    pub(crate) option: &'static str,
    default: u32,
}

const FREQ_INLINE_SIZE: JvmLimit = JvmLimit { option: "FreqInlineSize", default: 325 };
const MAX_INLINE_SIZE: JvmLimit = JvmLimit { option: "MaxInlineSize", default: 35 };
const C1_MAX_INLINE_SIZE: JvmLimit = JvmLimit { option: "C1MaxInlineSize", default: 35 };
pub(crate) const INLINE_SMALL_CODE: JvmLimit =
    JvmLimit { option: "InlineSmallCode", default: 2500 };
pub(crate) const MAX_INLINE_LEVEL: JvmLimit = JvmLimit { option: "MaxInlineLevel", default: 15 };

/// The default of V8's `--max-inlined-bytecode-size`.
const V8_MAX_BYTECODE_SIZE: u32 = 460;

impl Call {
    /// Returns the message that settled the outcome, with the sizes and limits behind it.
    ///
    /// There is none if the logs lack the call, disagree with what ran, or have only a provisional
    /// refusal. [`Call::note`] then says why.
    pub fn reason(&self) -> Option<String> {
        let message = self.deciding_message()?;
        Some(match self.figures(message) {
            Some(figures) => format!("{message}: {figures}"),
            None => message.to_owned(),
        })
    }

    /// Returns the reason with its compiler and any doubt about it, or else what is known in its place.
    pub fn why(&self) -> String {
        let Some((reason, inliner)) = self.reason().zip(self.inliner) else {
            return self.note().unwrap_or_else(|| self.messages.join("; "));
        };
        match &self.cause {
            Some(doubt @ Cause::DuplicateName) => format!("{reason} [{inliner}; {doubt}]"),
            _ => format!("{reason} [{inliner}]"),
        }
    }

    /// Whether a reader should know that the messages may be about another call to the same function.
    /// V8's trace never has positions, so that would be said of all its calls.
    pub fn is_joined_by_name_only(&self) -> bool {
        self.join == Some(Join::Name) && self.inliner != Some(Inliner::V8)
    }

    pub(crate) fn deciding_message(&self) -> Option<&str> {
        // These causes put the caller in doubt, but not the reason.
        let is_reason = matches!(
            self.cause,
            None | Some(Cause::Through(_) | Cause::CallerLost | Cause::DuplicateName)
        );
        let is_aside = |message: &str| {
            ["TypeProfile ", "callee changed ", "late inline"]
                .iter()
                .any(|it| message.starts_with(it))
        };
        let mut messages = self.messages.iter().map(String::as_str);
        let message = messages.rfind(|message| !is_provisional(message) && !is_aside(message))?;
        let prefixes = ["not inlinable: ", "failed to inline: ", "cannot be considered: "];
        let bare = prefixes.iter().find_map(|prefix| message.strip_prefix(prefix));
        is_reason.then_some(bare.unwrap_or(message))
    }

    /// The numbers and facts that a compiler leaves out of its message.
    fn figures(&self, message: &str) -> Option<String> {
        match (self.inliner?, message) {
            (Inliner::V8, _) if is_over_v8_limit(message) => {
                Some(format!("the default limit is {V8_MAX_BYTECODE_SIZE} bytes"))
            }
            (Inliner::Rustc, _) if is_missing_body(message) && self.linkage == Linkage::Local => {
                Some(
                    "link-time optimisation then saw it, and left the call without a reason"
                        .to_owned(),
                )
            }
            (Inliner::C2, "virtual call") => receivers(&self.receivers),
            (Inliner::C2, "already compiled into a big method") => {
                Some(format!("over {} bytes", self.limit_text(INLINE_SMALL_CODE)))
            }
            (Inliner::C1 | Inliner::C2, _) => {
                let mut limit = self.limit_text(bytecode_limit(message)?);
                if self.inliner == Some(Inliner::C1) && self.logged_depth > 0 {
                    limit += ", less a tenth for each level of inlining";
                }
                Some(format!("{} bytes, against {limit}", self.bytecode_size?))
            }
            _ => None,
        }
    }

    /// Only the XML log says which options the JVM had.
    fn limit_text(&self, limit: JvmLimit) -> String {
        let Some(options) = &self.jvm_options else {
            return format!("the default limit of {}", limit.default);
        };
        let set = jvm_option(options, limit.option);
        format!("the limit of {}", set.map_or(limit.default.to_string(), str::to_owned))
    }
}

/// The value of `-XX:NAME=` on a command line. The last one counts.
pub(crate) fn jvm_option<'a>(options: &'a str, name: &str) -> Option<&'a str> {
    let value =
        |option: &'a str| option.strip_prefix("-XX:")?.strip_prefix(name)?.strip_prefix('=');
    options.rsplit(' ').find_map(value)
}

/// The option that limits the callee's bytecode, if `message` says that it is too long.
pub(crate) fn bytecode_limit(message: &str) -> Option<JvmLimit> {
    match message {
        "hot method too big" => Some(FREQ_INLINE_SIZE),
        "too big" => Some(MAX_INLINE_SIZE),
        "callee is too large" => Some(C1_MAX_INLINE_SIZE),
        _ => None,
    }
}

/// Lists receivers as `Square 58%, Strip 39%, others 3%`.
fn receivers(receivers: &[Receiver]) -> Option<String> {
    let total = receivers.first()?.calls_at_site;
    let percent = |calls: u64| (100.0 * calls as f64 / total.max(1) as f64).round();
    let mut others = total;
    let mut shares = Vec::new();
    for Receiver { class, calls, .. } in receivers {
        let simple_name = class.rsplit('.').find(|part| !part.starts_with("0x")).unwrap_or(class);
        shares.push(format!("{simple_name} {}%", percent(*calls)));
        others = others.saturating_sub(*calls);
    }
    if percent(others) > 0.0 {
        shares.push(format!("others {}%", percent(others)));
    }
    Some(format!("the receivers are {}", shares.join(", ")))
}

pub(crate) fn is_over_v8_limit(message: &str) -> bool {
    message.contains("bytecode is too large") || message.contains("exceeds bytecode limit")
}
