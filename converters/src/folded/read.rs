//! Reads folded stacks.

use std::io::{BufRead, Read};
use std::sync::Arc;

use callgrind_fmt::{Event, Overflow};
use rustc_hash::FxHashMap;
use stacks::{Frame, FrameId, Function, Object, Scope, Stacks};

use super::{INLINED, SEMICOLON_IN_NAME};
use crate::format::without_bom;
use crate::limits::check_depth;
use crate::{Error, Format, Import, SAMPLES, Warning};

const MAX_LINE_MIB: u64 = 16;

const KERNEL: &str = "_[k]";
/// The others say how a function was compiled, and all its tiers are one function here.
const MARKS: [&str; 6] = [INLINED, KERNEL, "_[j]", "_[w]", "_[0]", "_[1]"];

/// Reads folded stacks as one event, `Samples`.
pub fn read(mut reader: impl BufRead) -> Result<Import, Error> {
    let mut folded = Reader::new();
    let mut line = Vec::new();
    let limit = MAX_LINE_MIB << 20;
    for number in 1.. {
        line.clear();
        let length = reader.by_ref().take(limit).read_until(b'\n', &mut line)? as u64;
        if length == 0 {
            break;
        } else if length == limit {
            let what = format!("line {number}");
            return Err(Error::Limit { what, limit: MAX_LINE_MIB, unit: "MiB" });
        }
        let text = String::from_utf8_lossy(without_bom(&line));
        text.split('\r').try_for_each(|text| folded.line(number, text))?;
    }
    folded.finish()
}

/// Whether at least half of the lines in `head` are stacks, or it is the start of one long stack.
pub(crate) fn starts(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let lines = text.lines().filter(|line| !is_blank_or_comment(line));
    let (stacks, others): (Vec<_>, Vec<_>) = lines.partition(|line| split_count(line).is_some());
    let is_long_stack =
        head.len() >= Format::HEAD_SIZE && !text.contains('\n') && text.contains(';');
    !text.contains('\0') && (is_long_stack || stacks.len() >= others.len().max(1))
}

fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim_ascii();
    line.is_empty() || line == "#" || line.starts_with("# ")
}

/// Splits a line into its stack and its count, which is digits with perhaps a sign and a fraction.
fn split_count(line: &str) -> Option<(&str, &str)> {
    let (stack, count) = line.trim_ascii_end().rsplit_once([' ', '\t'])?;
    let magnitude = count.strip_prefix('-').unwrap_or(count);
    let (whole, fraction) = magnitude.split_once('.').unwrap_or((magnitude, "0"));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    (is_digits(whole) && is_digits(fraction)).then_some((stack.trim_ascii(), count))
}

/// How many lines had something the matter, and which was the first.
#[derive(Default)]
struct Lines {
    count: u64,
    first: Option<u64>,
}

impl Lines {
    fn add(&mut self, line: u64) {
        self.count += 1;
        self.first.get_or_insert(line);
    }
}

struct Reader {
    stacks: Stacks,
    /// By the text of a real function and of those inlined into it.
    frames: FxHashMap<Box<str>, FrameId>,
    kernel: Arc<Object>,
    skipped: Lines,
    rounded: Lines,
    has_single_count: bool,
}

impl Reader {
    fn new() -> Self {
        Self {
            stacks: Stacks::new(vec![Event::new(SAMPLES)]),
            frames: FxHashMap::default(),
            kernel: Object::new("[kernel.kallsyms]").into(),
            skipped: Lines::default(),
            rounded: Lines::default(),
            has_single_count: false,
        }
    }

    fn line(&mut self, number: u64, line: &str) -> Result<(), Error> {
        if is_blank_or_comment(line) {
            return Ok(());
        }
        let Some((stack, count)) = split_count(line) else {
            self.skipped.add(number);
            return Ok(());
        };
        self.has_single_count |= split_count(stack).is_none();
        check_depth(stack.split(';').count())?;
        let frames: Vec<FrameId> = machine_frames(stack).map(|text| self.frame(text)).collect();
        let added =
            self.count(number, count).and_then(|count| self.stacks.add(&frames, &[Some(count)]));
        added.map_err(|overflow| Format::Folded.invalid(format_args!("line {number}: {overflow}")))
    }

    fn count(&mut self, number: u64, text: &str) -> Result<i64, Overflow> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        if fraction.bytes().any(|digit| digit != b'0') {
            self.rounded.add(number);
        }
        let away_from_zero = if text.starts_with('-') { -1 } else { 1 };
        let carry = if fraction >= "5" { away_from_zero } else { 0 };
        whole.parse::<i64>().ok().and_then(|whole| whole.checked_add(carry)).ok_or(Overflow)
    }

    fn frame(&mut self, text: &str) -> FrameId {
        if let Some(&known) = self.frames.get(text) {
            return known;
        }
        let is_kernel = text.split(';').any(|name| name.ends_with(KERNEL));
        let scopes = text.split(';').map(|name| Scope::of(function(name))).collect();
        let frame = Frame::new(is_kernel.then(|| self.kernel.clone()), None, scopes);
        let id = self.stacks.add_frame(frame);
        self.frames.insert(text.into(), id);
        id
    }

    fn finish(self) -> Result<Import, Error> {
        let Self { stacks, skipped, rounded, has_single_count, .. } = self;
        if stacks.iter().len() == 0 {
            return Err(Error::NoSamples { advice: "no line is a stack followed by a count" });
        }
        let warnings = [
            skipped.first.map(|first| Warning::SkippedLines { count: skipped.count, first }),
            rounded.first.map(|first| Warning::RoundedCounts { count: rounded.count, first }),
            (!has_single_count).then_some(Warning::TwoCounts),
        ];
        Ok(Import { stacks, warnings: warnings.into_iter().flatten().collect() })
    }
}

/// Splits a stack before each function that was not inlined.
fn machine_frames(stack: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(stack);
    std::iter::from_fn(move || {
        let text = rest?;
        let mut names = text.split(';');
        let host = names.next()?.len();
        let inlined = names.take_while(|name| name.ends_with(INLINED));
        let length = inlined.fold(host, |length, name| length + 1 + name.len());
        rest = text.get(length + 1..);
        Some(&text[..length])
    })
}

fn function(marked: &str) -> Function {
    match MARKS.iter().find_map(|mark| marked.strip_suffix(mark)).unwrap_or(marked).trim_ascii() {
        "" => Function::unknown(None),
        name => Function::new(name.replace(SEMICOLON_IN_NAME, ";")),
    }
}
