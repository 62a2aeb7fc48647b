//! Reads folded stacks.

use std::io::BufRead;
use std::sync::Arc;

use bstr::ByteSlice;
use callgrind_fmt::Overflow;
use indexmap::IndexMap;
use inlinegrind_text::{Lines, decode};
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::{Frame, FrameId, Labels, Object, Stacks};

use super::count::{Count, Scale};
use super::{INLINED, KERNEL, names};
use crate::limits::check_depth;
use crate::rewrite::KERNEL_OBJECT;
use crate::{Error, Format, Import, Warning};

const MAX_LINE_LENGTH: usize = 16 << 20;

/// A file is differential if every stack in this many bytes at its start has two counts.
const DIFFERENTIAL_EVIDENCE: usize = 1 << 20;

/// Reads folded stacks as the event `Samples`.
///
/// If the counts have fractions, the event is `MilliSamples`, `MicroSamples` or `NanoSamples`. A
/// differential file has a second event, such as `SamplesBefore`, for the first of its two counts.
pub fn read(reader: impl BufRead) -> Result<Import, Error> {
    let mut folded = Reader::default();
    let mut lines = Lines::new(decode(reader), MAX_LINE_LENGTH);
    let mut unended = None;
    let mut last_number = 0;
    while let Some(line) = lines.next_line()? {
        last_number = line.number;
        let text = line.text.to_str_lossy();
        if line.is_whole {
            folded.add_text(line.number, &text)?;
        } else {
            unended = Some(text.into_owned());
        }
    }
    // People leave out the last newline, but a compressed stream that stops early has lost digits.
    let cut_off = lines.is_truncated().then_some(Warning::CutOffInLine(last_number));
    if let Some(text) = unended.filter(|_| cut_off.is_none()) {
        folded.add_text(last_number, &text)?;
    }
    let mut import = folded.finish()?;
    import.warnings.extend(cut_off);
    Ok(import)
}

/// Whether at least half of the lines in `head` are stacks, or it is the start of one long stack.
pub(crate) fn starts(head: &[u8], is_partial: bool) -> bool {
    let text = head.to_str_lossy();
    let lines = text.split(['\n', '\r']).filter(|line| !is_blank_or_comment(line));
    let (stacks, others): (Vec<_>, Vec<_>) = lines.partition(|line| split_count(line).is_some());
    let is_long_stack = is_partial && !text.contains('\n') && text.contains(';');
    !text.contains('\0') && (is_long_stack || stacks.len() >= others.len().max(1))
}

fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim_ascii();
    line.is_empty() || line == "#" || line.starts_with("# ")
}

/// Whether the end of `name` would be read as a count.
pub(super) fn ends_in_count(name: &str) -> bool {
    split_count(name).is_some()
}

/// Splits a line into its stack and its last count.
fn split_count(line: &str) -> Option<(&str, Count)> {
    let (stack, count) = line.trim_ascii_end().rsplit_once([' ', '\t'])?;
    Some((stack.trim_ascii(), Count::parse(count)?))
}

/// Whether there are callers in `lines`, and each ends in a number, as in `work - app.rb line 12`.
/// The number before the count then belongs to a name too.
fn names_end_in_numbers(lines: &[(u64, String)]) -> bool {
    let callers = lines.iter().filter_map(|(_, line)| Some(line.rsplit_once(';')?.0));
    let mut names = callers.flat_map(|callers| callers.split(';')).peekable();
    names.peek().is_some() && names.all(|name| split_count(name).is_some())
}

/// How many lines had some fault, and which was the first.
#[derive(Default)]
struct FaultyLines {
    count: u64,
    first: Option<u64>,
}

impl FaultyLines {
    fn add(&mut self, line: u64) {
        self.count += 1;
        self.first.get_or_insert(line);
    }
}

/// How many counts the lines of a file have. A name may end in a number, so one line cannot tell.
enum Columns {
    /// All lines so far had two. They wait here with their numbers.
    Undecided {
        lines: Vec<(u64, String)>,
        length: usize,
    },
    One,
    Two,
}

impl Default for Columns {
    fn default() -> Self {
        Self::Undecided { lines: Vec::new(), length: 0 }
    }
}

#[derive(Default)]
struct Reader {
    columns: Columns,
    frames: Vec<Frame>,
    /// Indexes among the frames, by the text of a real function and of those inlined into it.
    frame_indexes: FxHashMap<Box<str>, u32>,
    /// For each stack, the sums of the last count and of the one before it, in billionths.
    sums: IndexMap<Box<[u32]>, [i128; 2], FxBuildHasher>,
    /// The sum of the sizes of all counts, which bounds every figure of the profile.
    magnitude: [i128; 2],
    /// For each scale, the lines that it would round.
    rounded: [FaultyLines; Scale::ALL.len()],
    skipped: FaultyLines,
}

impl Reader {
    /// Adds what lies between two line feeds, which is many lines if carriage returns end them.
    fn add_text(&mut self, number: u64, text: &str) -> Result<(), Error> {
        let mut lines = text.split('\r').filter(|line| !is_blank_or_comment(line));
        lines.try_for_each(|line| self.add_line(number, line))
    }

    fn add_line(&mut self, number: u64, line: &str) -> Result<(), Error> {
        let Some((stack, count)) = split_count(line) else {
            self.skipped.add(number);
            return Ok(());
        };
        match (&mut self.columns, split_count(stack)) {
            (Columns::One, _) => self.add_stack(number, stack, &[count]),
            (Columns::Two, Some((stack, before))) => {
                self.add_stack(number, stack, &[count, before])
            }
            (Columns::Two, None) => {
                self.skipped.add(number);
                Ok(())
            }
            (Columns::Undecided { lines, length }, Some(_)) if *length < DIFFERENTIAL_EVIDENCE => {
                lines.push((number, line.to_owned()));
                *length += line.len();
                Ok(())
            }
            (Columns::Undecided { .. }, before) => {
                self.decide(if before.is_some() { Columns::Two } else { Columns::One })?;
                self.add_line(number, line)
            }
        }
    }

    /// Settles the number of counts, and reads the lines that waited for that.
    fn decide(&mut self, columns: Columns) -> Result<(), Error> {
        let Columns::Undecided { lines, .. } = &mut self.columns else { return Ok(()) };
        let waiting = std::mem::take(lines);
        self.columns = if names_end_in_numbers(&waiting) { Columns::One } else { columns };
        waiting.iter().try_for_each(|(number, line)| self.add_line(*number, line))
    }

    fn add_stack(&mut self, number: u64, stack: &str, counts: &[Count]) -> Result<(), Error> {
        check_depth(stack.bytes().filter(|&byte| byte == b';').count() + 1)?;
        let stack = machine_frames(stack).map(|text| self.frame(text)).collect();
        let sums = self.sums.entry(stack).or_default();
        for (column, count) in counts.iter().enumerate() {
            sums[column] = sums[column].saturating_add(count.billionths);
            self.magnitude[column] = self.magnitude[column].saturating_add(count.billionths.abs());
            if let Err(overflow) = Scale::Whole.convert(sums[column]) {
                return Err(Format::Folded.invalid(format_args!("line {number}: {overflow}")));
            }
        }
        for scale in Scale::ALL {
            if counts.iter().any(|count| count.is_rounded || !scale.keeps(count.billionths)) {
                self.rounded[scale as usize].add(number);
            }
        }
        Ok(())
    }

    fn frame(&mut self, text: &str) -> u32 {
        if let Some(&known) = self.frame_indexes.get(text) {
            return known;
        }
        let is_kernel = text.split(';').any(|name| name.ends_with(KERNEL));
        let object = is_kernel.then(|| Arc::new(Object::new(KERNEL_OBJECT)));
        let scopes = text.split(';').map(names::scope).collect();
        let index = self.frames.len() as u32;
        self.frames.push(Frame::new(object, None, scopes));
        self.frame_indexes.insert(text.into(), index);
        index
    }

    /// The coarsest scale that rounds nothing or, failing that, the finest that does not overflow.
    fn scale(&self) -> Scale {
        let fits = |scale: &Scale| self.magnitude.iter().all(|&sum| scale.convert(sum).is_ok());
        let fitting = Scale::ALL.into_iter().filter(fits);
        let exact = fitting.clone().find(|&scale| self.rounded[scale as usize].count == 0);
        exact.or(fitting.max()).unwrap_or(Scale::Whole)
    }

    fn finish(mut self) -> Result<Import, Error> {
        self.decide(Columns::Two)?;
        if self.sums.is_empty() {
            return Err(Error::NoSamples { advice: "no line is a stack followed by a count" });
        }
        let scale = self.scale();
        let is_differential = matches!(self.columns, Columns::Two);
        let (skipped, rounded) = (&self.skipped, &self.rounded[scale as usize]);
        let warnings = [
            skipped.first.map(|first| Warning::SkippedLines { count: skipped.count, first }),
            rounded.first.map(|first| Warning::RoundedCounts { count: rounded.count, first }),
            (scale != Scale::Whole).then(|| Warning::ScaledCounts { factor: scale.factor() }),
            is_differential.then_some(Warning::TwoCounts),
        ];
        let warnings = warnings.into_iter().flatten().collect();
        Ok(Import { stacks: self.into_stacks(scale, is_differential)?, warnings })
    }

    fn into_stacks(self, scale: Scale, is_differential: bool) -> Result<Stacks, Overflow> {
        let mut stacks = Stacks::new(scale.events(is_differential));
        let ids: Vec<FrameId> =
            self.frames.into_iter().map(|frame| stacks.add_frame(frame)).collect();
        for (stack, [count, before]) in self.sums {
            let stack: Vec<FrameId> = stack.iter().map(|&index| ids[index as usize]).collect();
            let outermost = &stacks.frame(stack[0]).scopes()[0].function.name;
            let labels = stacks.add_labels(thread_label(outermost).unwrap_or_default());
            let stack = stacks.add_stack(&stack);
            let values = [Some(scale.convert(count)?), Some(scale.convert(before)?)];
            stacks.add_row(stack, labels, None, &values[..stacks.events().len()])?;
        }
        Ok(stacks)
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

/// Reads the name with which a stack starts to say which thread it is from. That is `NAME (PID/TID)`
/// in what we write, and `[NAME tid=ID]` from async-profiler.
fn thread_label(name: &str) -> Option<Labels> {
    our_thread_label(name).or_else(|| async_profilers_thread_label(name))
}

fn our_thread_label(name: &str) -> Option<Labels> {
    let (name, ids) = name.strip_suffix(')')?.rsplit_once(" (")?;
    let (pid, tid) = ids.split_once('/')?;
    let process = Labels::default().with_process(Some(pid.parse().ok()?), "");
    Some(process.with_thread(Some(tid.parse().ok()?), name))
}

fn async_profilers_thread_label(name: &str) -> Option<Labels> {
    let (name, id) = name.strip_prefix('[')?.strip_suffix(']')?.rsplit_once("tid=")?;
    Some(Labels::default().with_thread(Some(id.parse().ok()?), name.trim_ascii_end()))
}
