//! The lines of `-XX:+PrintCompilation` and `-XX:+PrintInlining`.
//!
//! ```text
//! 239   81 %     4       Hot::start @ 2 (53 bytes)
//!                               @ 9   Hot::level1 (7 bytes)   inline (hot)
//!                !m               @ 1   Hot::big (406 bytes)   failed to inline: hot method too big
//! ```

use super::resolution::{awaits_target, change_of_callee};
use crate::model::{Decisions, Task, Text};
use crate::read::split::split_at;
use crate::tree::Outcome;

/// The most targets that one call may have. C2 has two receivers and a fallback.
pub(super) const MAX_TARGETS: usize = 8;

const MESSAGE_SEPARATOR: &str = "   ";
const FAILED: &str = "failed to inline: ";
const TYPE_PROFILE: &str = "\\-> TypeProfile ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Method {
    pub(super) name: Text,
    /// The length of its bytecode, which also tells most overloads apart. 0 if it has none.
    pub(super) size: u32,
}

impl Method {
    /// Whether a call, which takes three bytes, can be at this index.
    pub(super) fn has_room_for_call_at(self, index: u32) -> bool {
        index.saturating_add(3) <= self.size
    }
}

/// HotSpot's two compilers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Jit {
    C1,
    C2,
}

impl Jit {
    pub(super) fn of(task: Task) -> Self {
        if task.tier == Task::C2 { Self::C2 } else { Self::C1 }
    }

    /// Who wrote a message, where only one of them uses those words.
    fn of_message(message: &str) -> Option<Self> {
        match message.strip_prefix(FAILED).unwrap_or(message) {
            "inline"
            | "intrinsic"
            | "callee is too large"
            | "callee uses too much stack"
            | "no static binding"
            | "not inlineable"
            | "callee's klass not linked yet"
            | "callee's klass not initialized yet"
            | "don't inline Throwable constructors"
            | "inlining prohibited by policy"
            | "MemberName not constant" => Some(Self::C1),
            "inline (hot)"
            | "accessor"
            | "(intrinsic)"
            | "(intrinsic, virtual)"
            | "too big"
            | "hot method too big"
            | "virtual call"
            | "low call site frequency"
            | "never executed"
            | "call site not reached"
            | "member_name not constant"
            | "already compiled into a big method"
            | "already compiled into a medium method"
            | "executed < MinInliningThreshold times"
            | "unloaded signature classes" => Some(Self::C2),
            other => (other.starts_with("late ") && !is_torn(other)).then_some(Self::C2),
        }
    }
}

/// Splits off the decorations of `-Xlog`, and gives the thread among them.
pub(super) fn undecorate(line: &str) -> (Option<u64>, &str) {
    let (mut thread, mut rest) = (None, line);
    while let Some((decoration, after)) = rest.strip_prefix('[').and_then(|it| it.split_once(']')) {
        // Only the process and the thread are plain numbers, and the thread comes last.
        thread = decoration.trim_ascii_end().parse().ok().or(thread);
        rest = after;
    }
    (thread, rest.strip_prefix(' ').filter(|_| rest.len() < line.len()).unwrap_or(rest))
}

/// A line of `-XX:+PrintCompilation`.
pub(super) struct Heading {
    pub(super) method: Method,
    pub(super) task: Task,
    /// False for news of older code, and for the wrappers of native methods.
    pub(super) starts_compilation: bool,
    /// Whether the program waits for this compilation, as under `-Xbatch`.
    pub(super) is_blocking: bool,
    /// The column of the `@` of its outermost sites.
    pub(super) margin: usize,
    /// Whether the line has nothing in front of the heading.
    pub(super) is_whole: bool,
    /// Whether the time has spaces in front, as it has on JDK 17 and not on 25.
    pub(super) is_padded: bool,
}

impl Heading {
    pub(super) const TIERED_MARGIN: usize = 30;
    const UNTIERED_MARGIN: usize = 28;

    /// Reads the heading that a line ends with.
    pub(super) fn parse(line: &str, decisions: &mut Decisions) -> Option<Self> {
        const GAP: &str = "       ";
        const TIME_WIDTH: usize = 7;
        let bytes = line.as_bytes();
        let colons =
            memchr::memrchr_iter(b':', bytes).find(|&at| bytes[at..].starts_with(b"::"))?;
        let name_start = memchr::memrchr(b' ', &bytes[..colons])? + 1;
        let (front, back) = line.split_at(name_start);
        let (name, size, news) = split_method(back)?;
        let (name, entry) = split_at(name, " @ ").map_or((name, None), |(a, b)| (a, Some(b)));

        let front = front.strip_suffix(GAP)?;
        let (front, tier) = match front.as_bytes() {
            [.., b' ', tier @ b'0'..=b'4'] => (&front[..front.len() - 2], Some(tier - b'0')),
            _ => (front, None),
        };
        let before_flags = front.trim_end_matches([' ', '%', 's', '!', 'b', 'n', '-']);
        let flags = &front[before_flags.len()..];
        let time = before_flags.trim_end_matches(|c: char| c.is_ascii_digit());
        let id = before_flags[time.len()..].parse().ok()?;
        let digits = time.trim_ascii_start().split(' ').next().unwrap_or_default();
        let padding = time.len() - time.trim_ascii_start().len();
        let is_padded = padding > 0 && !digits.is_empty();
        let has_known_width = !is_padded || padding + digits.len() == TIME_WIDTH;
        let is_clean = |text: &str| text.chars().all(|c| c.is_ascii_digit() || " C:".contains(c));
        Some(Self {
            method: Method { name: decisions.intern(name), size },
            task: Task {
                id,
                tier: tier.unwrap_or(Task::C2),
                on_stack_replacement: entry.is_some(),
            },
            starts_compilation: news.is_empty() && !flags.contains('n'),
            is_blocking: flags.contains('b'),
            margin: if tier.is_some() { Self::TIERED_MARGIN } else { Self::UNTIERED_MARGIN },
            is_whole: is_clean(time) && has_known_width && !news.contains('@'),
            is_padded,
        })
    }
}

/// One method that a site calls, and what was said about it.
pub(super) struct Target {
    pub(super) method: Method,
    pub(super) outcome: Outcome,
    pub(super) messages: Vec<Text>,
}

impl Target {
    fn new(method: Method) -> Self {
        Self { method, outcome: Outcome::Called, messages: Vec::new() }
    }

    /// Makes `method` the target, if the call was waiting for one.
    pub(super) fn resolve(&mut self, method: Method, decisions: &mut Decisions) -> bool {
        let waits = self.messages.last().is_some_and(|&last| awaits_target(decisions.text(last)));
        if waits && method != self.method {
            let change = change_of_callee(decisions.text(self.method.name));
            self.messages.push(decisions.intern_message(&change));
            self.method = method;
        }
        waits
    }

    fn add(&mut self, message: &str, decisions: &mut Decisions) {
        const SUCCESSES: [&str; 6] =
            ["inline", "force inline", "accessor", "intrinsic", "(intrinsic", "many throws"];
        self.messages.push(decisions.intern_message(message));
        self.outcome = if message.starts_with("late inline succeeded") {
            // After a refusal this only means that the call was bound to its target.
            if self.outcome == Outcome::Called { Outcome::Called } else { Outcome::Late }
        } else if SUCCESSES.iter().any(|success| message.starts_with(success)) {
            Outcome::Inlined
        } else {
            Outcome::Called
        };
    }
}

/// A line of `-XX:+PrintInlining`.
pub(super) struct SiteLine {
    /// Where the `@` is, two columns to a level.
    pub(super) column: usize,
    pub(super) index: u32,
    /// JDK 25 puts every receiver of a virtual call on one line.
    pub(super) targets: Vec<Target>,
    pub(super) author: Option<Jit>,
}

impl SiteLine {
    pub(super) fn parse(line: &str, decisions: &mut Decisions) -> Option<Self> {
        let (indent, rest) = split_at(line, "@ ")?;
        let flags = indent.trim_ascii().as_bytes();
        flags.iter().all(|flag| b" s!m".contains(flag)).then_some(())?;
        let (column, (index, rest)) = (indent.len(), split_at(rest, " ")?);
        let (method, messages) = take_method(rest.trim_ascii_start(), decisions)?;
        let targets = vec![Target::new(method)];
        let mut site = Self { column, index: index.parse().ok()?, targets, author: None };
        site.read_messages(messages.strip_prefix(MESSAGE_SEPARATOR)?, decisions)?;
        Some(site)
    }

    fn read_messages(&mut self, text: &str, decisions: &mut Decisions) -> Option<()> {
        let mut current = 0;
        let mut messages = Messages(Some(text)).peekable();
        while let Some(message) = messages.next() {
            if self.targets.len() > MAX_TARGETS {
                return None;
            }
            if let Some(changed) = message.strip_prefix("callee changed to ") {
                let (method, "") = take_method(changed.trim_ascii_start(), decisions)? else {
                    return None;
                };
                // A type profile is filed under the compiled method, which is no target.
                if !messages.peek()?.starts_with(TYPE_PROFILE) {
                    current = self.change_target(current, method, decisions);
                }
            } else if message.starts_with(TYPE_PROFILE) {
                let targets = self.targets.iter().map(|target| target.method);
                let receiver = receiver_of(message, targets, decisions).unwrap_or(current);
                self.targets[receiver].messages.push(intern_type_profile(message, decisions));
            } else {
                let author = Jit::of_message(message);
                if author.is_none() && is_torn(message) {
                    return None;
                }
                self.author = self.author.or(author);
                self.targets[current].add(message, decisions);
            }
        }
        Some(())
    }

    /// Gives the target that the messages after `callee changed to` are about.
    fn change_target(
        &mut self,
        current: usize,
        method: Method,
        decisions: &mut Decisions,
    ) -> usize {
        self.author = Some(Jit::C2);
        if let Some(known) = self.targets.iter().position(|target| target.method == method) {
            return known;
        }
        if self.targets[current].resolve(method, decisions) {
            return current;
        }
        self.targets.push(Target::new(method));
        self.targets.len() - 1
    }
}

/// The messages of one line.
struct Messages<'a>(Option<&'a str>);

impl<'a> Iterator for Messages<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.0.take()?;
        let Some((first, rest)) = split_at(text, MESSAGE_SEPARATOR) else {
            return Some(text.trim_ascii_start());
        };
        self.0 = Some(rest);
        Some(first.trim_ascii_start())
    }
}

/// Whether a line says how often the site above it saw one class of receiver.
pub(super) fn is_type_profile(line: &str) -> bool {
    line.trim_ascii_start().strip_prefix(TYPE_PROFILE).is_some_and(|rest| !is_torn(rest))
}

pub(super) fn intern_type_profile(message: &str, decisions: &mut Decisions) -> Text {
    decisions.intern_message(message.trim_ascii_start().trim_start_matches("\\-> "))
}

/// Finds the method that belongs to the class of a type profile.
pub(super) fn receiver_of(
    type_profile: &str,
    mut methods: impl Iterator<Item = Method>,
    decisions: &Decisions,
) -> Option<usize> {
    let prefix = format!("{}::", type_profile.rsplit(' ').next()?.replace('/', "."));
    methods.position(|method| decisions.text(method.name).starts_with(&prefix))
}

/// Whether a message holds a piece of another thread's line.
fn is_torn(message: &str) -> bool {
    message.is_empty()
        || message.ends_with(|c: char| c.is_ascii_digit()) && !message.contains(" = ")
        || split_at(message, "@").is_some()
        || split_at(message, "::").is_some()
}

/// Splits off `Class::method (12 bytes)`.
fn take_method<'a>(text: &'a str, decisions: &mut Decisions) -> Option<(Method, &'a str)> {
    let (name, size, rest) = split_method(text)?;
    let (_, member) = split_at(name, "::")?;
    let is_whole = split_at(name, " ").or(split_at(member, ":")).is_none();
    is_whole.then(|| (Method { name: decisions.intern(name), size }, rest))
}

fn split_method(text: &str) -> Option<(&str, u32, &str)> {
    let (name, rest) = split_at(text, " (")?;
    let (size, rest) = split_at(rest, ")")?;
    let size = match size {
        "native" | "not loaded" => 0,
        _ => size.strip_suffix(" bytes")?.parse().ok()?,
    };
    Some((name, size, rest))
}
