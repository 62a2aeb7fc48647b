//! What a person can change to get a call inlined.

use std::str::FromStr;

use crate::reason::{
    INLINE_SMALL_CODE, JvmLimit, MAX_INLINE_LEVEL, bytecode_limit, is_over_v8_limit,
};
use crate::tree::{Call, Inlinability, Inliner, Linkage, Outcome, is_missing_body};

/// LLVM's thresholds for calls that it takes to be cold, and for those on the way to `exit` or a
/// panic. `-inline-threshold` raises neither.
const LLVM_COLD_THRESHOLD: i64 = 45;
const LLVM_UNREACHABLE_THRESHOLD: i64 = 0;

/// The cost up to which Go inlines a function that a profile shows to be hot.
const GO_HOT_BUDGET: u32 = 2000;

const ALWAYS_INLINE: &str = "mark it always_inline";
const DEFINE_IN_HEADER: &str = "define it in a header";
const SPLIT: &str = "split off its rare paths";
const RUST_ALWAYS_INLINE: &str = "mark it #[inline(always)]";
const NO_INTERPOSITION: &str = "build with -fno-semantic-interposition or -fvisibility=hidden";

/// The ways around one refusal. Edits to library code are kept apart, since few people can make them.
#[derive(Default)]
struct Remedy {
    in_callee: Option<&'static str>,
    in_caller: Option<&'static str>,
    /// A change to how the program is built or run.
    in_options: Option<String>,
}

impl Remedy {
    fn callee(edit: &'static str) -> Self {
        Self { in_callee: Some(edit), ..Self::default() }
    }

    fn caller(edit: &'static str) -> Self {
        Self { in_caller: Some(edit), ..Self::default() }
    }

    fn options(change: impl Into<String>) -> Self {
        Self::default().or(change)
    }

    fn or(self, change_of_options: impl Into<String>) -> Self {
        Self { in_options: Some(change_of_options.into()), ..self }
    }
}

impl Call {
    /// Returns a change to the source or to the compiler's options that may get the call inlined.
    /// It never asks for an edit to a standard library or an installed package.
    pub fn remedy(&self) -> Option<String> {
        let message = self.deciding_message().filter(|_| self.outcome == Outcome::Called)?;
        let remedy = match self.inliner? {
            // No attribute or flag gets a recursive function inlined, and some stop the build.
            Inliner::Clang | Inliner::Rustc | Inliner::Gcc
                if self.inlinability == Some(Inlinability::Recursive) =>
            {
                None
            }
            Inliner::Clang => clang(message, self.linkage),
            Inliner::Rustc => rustc(message, self),
            Inliner::Gcc => gcc(message, self),
            Inliner::Go => go(message),
            Inliner::C1 => c1(message, self),
            Inliner::C2 => hotspot(message, self.bytecode_size),
            Inliner::V8 => v8(message),
        }?;
        let ways = [
            remedy.in_callee.filter(|_| !self.is_callee_in_library),
            remedy.in_caller.filter(|_| !self.is_caller_in_library),
            remedy.in_options.as_deref(),
        ];
        let ways: Vec<&str> = ways.into_iter().flatten().collect();
        (!ways.is_empty()).then(|| ways.join(", or "))
    }
}

/// Reads the two numbers of `too costly to inline (cost=340, threshold=225)`.
fn cost_and_threshold(message: &str) -> Option<(i64, i64)> {
    let (_, rest) = message.split_once("too costly to inline (cost=")?;
    let (cost, rest) = rest.split_once(", threshold=")?;
    let (threshold, _) = rest.split_once(')')?;
    Some((cost.parse().ok()?, threshold.parse().ok()?))
}

/// LLVM inlines a call whose cost is below the threshold. `flag` passes an option on to LLVM.
fn too_costly(edit: &'static str, (cost, threshold): (i64, i64), flag: &str) -> Remedy {
    let edit = Remedy::callee(edit);
    match threshold {
        LLVM_COLD_THRESHOLD | LLVM_UNREACHABLE_THRESHOLD => edit,
        _ => edit.or(format!("use {flag}-inline-threshold={}", cost.saturating_add(1))),
    }
}

/// The callee of a C or C++ call is defined in another unit.
fn missing_body(linkage: Linkage) -> Remedy {
    let edit = Remedy::callee(DEFINE_IN_HEADER);
    if linkage == Linkage::Local { edit } else { edit.or("build with -flto") }
}

/// Another definition could replace the callee's, when the program is linked or loaded.
fn replaceable(linkage: Linkage) -> Remedy {
    match linkage {
        Linkage::Weak => Remedy::callee("remove its weak attribute"),
        Linkage::Unknown => Remedy::options(format!("unless it is weak, {NO_INTERPOSITION}")),
        Linkage::Global | Linkage::Local => Remedy::options(NO_INTERPOSITION),
    }
}

fn clang(message: &str, linkage: Linkage) -> Option<Remedy> {
    Some(if let Some(figures) = cost_and_threshold(message) {
        too_costly(ALWAYS_INLINE, figures, "-mllvm ")
    } else if is_missing_body(message) {
        missing_body(linkage)
    } else if message.contains("noinline") {
        Remedy::callee("remove its noinline attribute")
    } else if message.contains("interposable") {
        replaceable(linkage)
    } else if message.contains("conflicting attributes") {
        Remedy::options("compile the caller and the callee for the same target features")
    } else {
        return None;
    })
}

fn rustc(message: &str, call: &Call) -> Option<Remedy> {
    Some(if let Some(figures) = cost_and_threshold(message) {
        too_costly(RUST_ALWAYS_INLINE, figures, "-Cllvm-args=")
    } else if is_missing_body(message) {
        // Thin LTO leaves no mark, so it is offered only where there is no other way.
        if call.is_callee_in_library && call.linkage != Linkage::Local {
            Remedy::options("if LTO is off, build with lto = true")
        } else {
            Remedy::callee(RUST_ALWAYS_INLINE)
        }
    } else if message.contains("noinline") {
        Remedy::callee("remove its #[inline(never)]")
    } else if message.contains("conflicting attributes") {
        Remedy::caller("give the caller the callee's #[target_feature]")
    } else {
        return None;
    })
}

fn gcc(message: &str, call: &Call) -> Option<Remedy> {
    if let Some((_, rest)) = message.split_once("--param ") {
        let parameter = rest.split(' ').next()?;
        // Where GCC optimises for size it names this limit too, but lets no call grow the code.
        let is_cold = call.messages.iter().any(|message| message.contains("call is cold"));
        let edit = Remedy::callee(ALWAYS_INLINE);
        return Some(if is_cold { edit } else { edit.or(format!("raise --param {parameter}")) });
    }
    Some(match message {
        "function not inlinable" => Remedy::callee("remove its noinline attribute, if it has one"),
        "call is unlikely and code size would grow" => Remedy::callee(ALWAYS_INLINE),
        "function body can be overwritten at link time" => replaceable(call.linkage),
        _ if is_missing_body(message) => missing_body(call.linkage),
        _ if message.contains("not declared inline") => Remedy::callee(ALWAYS_INLINE),
        _ if message.contains("optimizing for size") => Remedy::callee(ALWAYS_INLINE),
        _ if message.contains("mismatch") => {
            Remedy::options("compile the caller and the callee with the same options")
        }
        _ => return None,
    })
}

fn go(message: &str) -> Option<Remedy> {
    Some(if message.starts_with("function too complex") {
        let cost = number_after("cost ", message);
        match cost.is_some_and(|cost: u32| cost <= GO_HOT_BUDGET) {
            true => Remedy::callee(SPLIT).or("build with -pgo=FILE, where FILE is a CPU profile"),
            false => Remedy::callee(SPLIT),
        }
    } else if message == "marked go:noinline" {
        Remedy::callee("remove the //go:noinline line")
    } else if message.starts_with("unhandled op ") || message == "call to recover" {
        Remedy::callee("move that statement out of the callee")
    } else {
        return None;
    })
}

/// Reads the number that follows `words` in a message.
fn number_after<T: FromStr>(words: &str, message: &str) -> Option<T> {
    message.split_once(words)?.1.split([' ', ',', ')']).next()?.parse().ok()
}

/// C1 has limits of its own. They count only where the JVM does without C2.
fn c1(message: &str, call: &Call) -> Option<Remedy> {
    match message {
        "inlining too deep" => Some(Remedy::options("raise -XX:C1MaxInlineLevel")),
        "recursive inlining too deep" => {
            Some(Remedy::options("raise -XX:C1MaxRecursiveInlineLevel"))
        }
        _ => {
            // At each level of inlining, C1 allows nine tenths of the size of the level above.
            let one_level_up = |size: u32, _| size.saturating_mul(10).div_ceil(9);
            let limit = call.bytecode_size.map(|it| (0..call.logged_depth).fold(it, one_level_up));
            hotspot(message, limit)
        }
    }
}

fn hotspot(message: &str, bytecode_size: Option<u32>) -> Option<Remedy> {
    let raise = |limit: JvmLimit| format!("raise -XX:{}", limit.option);
    if let Some(limit) = bytecode_limit(message) {
        return Some(Remedy::callee(SPLIT).or(match bytecode_size {
            Some(size) => format!("use -XX:{}={size}", limit.option),
            None => raise(limit),
        }));
    }
    Some(match message {
        "already compiled into a big method" | "already compiled into a medium method" => {
            Remedy::callee(SPLIT).or(raise(INLINE_SMALL_CODE))
        }
        "inlining too deep" => Remedy::options(raise(MAX_INLINE_LEVEL)),
        "recursive inlining is too deep" => Remedy::options("raise -XX:MaxRecursiveInlineLevel"),
        "virtual call" => Remedy::caller("give the commonest class a call site of its own"),
        "NodeCountInliningCutoff" | "size > DesiredMethodLimit" => {
            Remedy::caller("split the compiled method, which has inlined all that it may")
        }
        "receiver not constant" | "member_name not constant" => {
            Remedy::options("keep the method handle in a static final field")
        }
        "never executed"
        | "call site not reached"
        | "low call site frequency"
        | "executed < MinInliningThreshold times"
        | "unloaded signature classes" => {
            Remedy::options("exercise this path during warm-up; it was rare when C2 compiled it")
        }
        "disallowed by CompileCommand" => Remedy::options("remove the -XX:CompileCommand"),
        _ => return None,
    })
}

fn v8(message: &str) -> Option<Remedy> {
    Some(if is_over_v8_limit(message) {
        Remedy::callee(SPLIT).or("raise --max-inlined-bytecode-size")
    } else if message.starts_with("considered, but not chosen") {
        // V8 drops a rare call before it lists the candidates with their frequencies.
        match number_after::<f64>("(frequency ", message) {
            Some(_) => Remedy::options("raise --max-inlined-bytecode-size-cumulative"),
            None => Remedy::options("lower --min-inlining-frequency"),
        }
    } else {
        return None;
    })
}
