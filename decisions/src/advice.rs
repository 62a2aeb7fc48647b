//! Turns a compiler's messages into one reason with its numbers, and something to try.

use crate::tree::{Call, Cause, Inliner, Outcome, Receiver, is_missing_body, is_provisional};

/// An option of the JVM that limits inlining, with its default on x86-64 and AArch64.
#[derive(Clone, Copy)]
struct JvmLimit {
    option: &'static str,
    default: u32,
}

const FREQ_INLINE_SIZE: JvmLimit = JvmLimit { option: "FreqInlineSize", default: 325 };
const MAX_INLINE_SIZE: JvmLimit = JvmLimit { option: "MaxInlineSize", default: 35 };
const C1_MAX_INLINE_SIZE: JvmLimit = JvmLimit { option: "C1MaxInlineSize", default: 35 };
const INLINE_SMALL_CODE: JvmLimit = JvmLimit { option: "InlineSmallCode", default: 2500 };
const MAX_INLINE_LEVEL: JvmLimit = JvmLimit { option: "MaxInlineLevel", default: 15 };

/// The default of V8's `--max-inlined-bytecode-size`.
const V8_MAX_BYTECODE_SIZE: u32 = 460;

const NOINLINE: &str = "remove the callee's noinline attribute";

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

    /// Returns a change to the source or to the compiler's options that may get the call inlined.
    pub fn remedy(&self) -> Option<String> {
        let message = self.deciding_message().filter(|_| self.outcome == Outcome::Called)?;
        match self.inliner? {
            Inliner::Clang => clang_remedy(message),
            Inliner::Rustc => rustc_remedy(message).map(str::to_owned),
            Inliner::Gcc => gcc_remedy(message),
            Inliner::Go => go_remedy(message).map(str::to_owned),
            Inliner::C1 | Inliner::C2 => self.hotspot_remedy(message),
            Inliner::V8 => v8_remedy(message).map(str::to_owned),
        }
    }

    fn deciding_message(&self) -> Option<&str> {
        // These causes put the caller in doubt, but not the reason.
        let is_reason = matches!(
            self.cause,
            None | Some(Cause::Through(_) | Cause::CallerLost | Cause::Namesakes)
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

    /// The numbers that a JIT leaves out of its message.
    fn figures(&self, message: &str) -> Option<String> {
        match (self.inliner?, message) {
            (Inliner::V8, _) if is_over_v8_limit(message) => {
                Some(format!("the default limit is {V8_MAX_BYTECODE_SIZE} bytes"))
            }
            (Inliner::C2, "virtual call") => receivers(&self.receivers),
            (Inliner::C2, "already compiled into a big method") => {
                Some(format!("over {} bytes", self.limit_text(INLINE_SMALL_CODE)))
            }
            (Inliner::C1 | Inliner::C2, _) => {
                let limit = self.limit_text(bytecode_limit(message)?);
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
        let prefix = format!("-XX:{}=", limit.option);
        let set = options.rsplit(' ').find_map(|option| option.strip_prefix(&prefix));
        format!("the limit of {}", set.map_or(limit.default.to_string(), str::to_owned))
    }

    fn hotspot_remedy(&self, message: &str) -> Option<String> {
        let raise = |limit: JvmLimit| format!("raise -XX:{}", limit.option);
        if let Some(limit) = bytecode_limit(message) {
            let option = match self.bytecode_size {
                Some(size) => format!("use -XX:{}={size}", limit.option),
                None => raise(limit),
            };
            return Some(format!("move its rare paths to another method, or {option}"));
        }
        Some(match message {
            "already compiled into a big method" | "already compiled into a medium method" => {
                format!("split the callee, or {}", raise(INLINE_SMALL_CODE))
            }
            "inlining too deep" => raise(MAX_INLINE_LEVEL),
            "recursive inlining is too deep" => "raise -XX:MaxRecursiveInlineLevel".to_owned(),
            "virtual call" => "give the commonest class a call site of its own".to_owned(),
            "NodeCountInliningCutoff" | "size > DesiredMethodLimit" => {
                "split the compiled method, which has inlined all that it may".to_owned()
            }
            "receiver not constant" | "member_name not constant" => {
                "keep the method handle in a static final field".to_owned()
            }
            "never executed"
            | "call site not reached"
            | "low call site frequency"
            | "executed < MinInliningThreshold times"
            | "unloaded signature classes" => {
                "exercise this path during warm-up; it was rare when C2 compiled it".to_owned()
            }
            "disallowed by CompileCommand" => "remove the -XX:CompileCommand".to_owned(),
            _ => return None,
        })
    }
}

/// The option that limits the callee's bytecode, if `message` says that it is too long.
fn bytecode_limit(message: &str) -> Option<JvmLimit> {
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
    if others > 0 {
        shares.push(format!("others {}%", percent(others)));
    }
    Some(format!("the receivers are {}", shares.join(", ")))
}

fn clang_remedy(message: &str) -> Option<String> {
    if let Some((_, rest)) = message.split_once("too costly to inline (cost=") {
        // A call is inlined if its cost is below the threshold.
        let cost: i64 = rest.split(',').next()?.parse().ok()?;
        let threshold = cost.saturating_add(1);
        return Some(format!("mark it always_inline, or use -mllvm -inline-threshold={threshold}"));
    }
    let remedy = if is_missing_body(message) {
        "build with -flto, or define the callee in a header"
    } else if message.contains("noinline") {
        NOINLINE
    } else if message.contains("interposable") {
        "build with -fno-semantic-interposition or -fvisibility=hidden"
    } else if message.contains("conflicting attributes") {
        "compile the caller and the callee for the same target features"
    } else {
        return None;
    };
    Some(remedy.to_owned())
}

fn rustc_remedy(message: &str) -> Option<&'static str> {
    if message.contains("too costly") {
        Some("mark it #[inline(always)], or move its rare paths out of it")
    } else if is_missing_body(message) {
        Some("mark it #[inline], or build with lto = true and codegen-units = 1")
    } else if message.contains("noinline") {
        Some("remove the callee's #[inline(never)]")
    } else if message.contains("conflicting attributes") {
        Some("give the caller the callee's #[target_feature]")
    } else {
        None
    }
}

fn gcc_remedy(message: &str) -> Option<String> {
    if let Some((_, rest)) = message.split_once("--param ") {
        let parameter = rest.split(' ').next()?;
        // This is the limit for functions that are not declared inline, which is the lower one.
        let mark = if parameter == "max-inline-insns-auto" { "inline" } else { "always_inline" };
        return Some(format!("mark it {mark}, or raise --param {parameter}"));
    }
    let remedy = match message {
        _ if is_missing_body(message) => "build with -flto, or define the callee in a header",
        "function not inlinable" => "remove the callee's noinline attribute, if it has one",
        "call is unlikely and code size would grow" => {
            "mark it always_inline, or show GCC that the call is hot with -fprofile-use"
        }
        "function body can be overwritten at link time" => {
            "build with -fno-semantic-interposition or -fvisibility=hidden"
        }
        _ if message.contains("not declared inline") => "declare the callee inline",
        _ if message.contains("optimizing for size") => "mark it always_inline, or build with -O2",
        _ if message.contains("mismatch") => {
            "compile the caller and the callee with the same options"
        }
        _ => return None,
    };
    Some(remedy.to_owned())
}

fn go_remedy(message: &str) -> Option<&'static str> {
    if message.starts_with("function too complex") {
        Some("move its rare paths to another function, or build with -pgo")
    } else if message == "marked go:noinline" {
        Some("remove the //go:noinline line")
    } else if message.starts_with("unhandled op ") || message == "call to recover" {
        Some("move that statement out of the callee")
    } else {
        None
    }
}

fn is_over_v8_limit(message: &str) -> bool {
    message.contains("bytecode is too large") || message.contains("exceeds bytecode limit")
}

fn v8_remedy(message: &str) -> Option<&'static str> {
    if is_over_v8_limit(message) {
        Some("split the callee, or raise --max-inlined-bytecode-size")
    } else if message.starts_with("considered, but not chosen") {
        Some("raise --max-inlined-bytecode-size-cumulative, if the call is frequent")
    } else {
        None
    }
}
