//! The syntax of the lines that `perf script` prints.
//!
//! `-F` can leave out any field, and command names can hold spaces and digits, so a line is read
//! outwards from the fields that cannot be mistaken. Where that is not enough, the widths that
//! perf pads its columns to decide.

use std::ops::Range;

use bstr::ByteSlice;
use inlinegrind_text::parse_digits;
use inlinegrind_text::parse_hex;
use inlinegrind_text::time::parse_seconds;

/// The width of an address, and of a period, with the space before it.
const ADDRESS_WIDTH: usize = 17;
const PERIOD_WIDTH: usize = 11;

/// The width of the column for the command name.
const COMM_WIDTH: usize = 16;

/// The line that starts a sample.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Head<'a> {
    pub(super) comm: &'a [u8],
    pub(super) pid: Option<i32>,
    pub(super) tid: Option<i32>,
    pub(super) cpu: Option<u32>,
    pub(super) time: Option<u64>,
    pub(super) period: Option<u64>,
    pub(super) event: Option<&'a [u8]>,
    /// A tracepoint's payload, or whatever else follows the event.
    pub(super) trace: &'a [u8],
    /// The sampled instruction, when there is no call chain.
    pub(super) location: Option<&'a [u8]>,
}

/// A [`Head`] with a time, cut into the numbers that change from sample to sample and the rest.
pub(super) struct Stamped<'a> {
    pub(super) before: &'a [u8],
    pub(super) time: u64,
    pub(super) period: Option<u64>,
    pub(super) after: &'a [u8],
}

impl<'a> Stamped<'a> {
    #[inline]
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        let (mut before, after) = line.split_at(memchr::memchr(b':', line)? + 1);
        let time = pop(&mut before, time)?;
        let word = word_after(after, 0).filter(|word| word.start > 0)?;
        let period = parse_digits(&after[word.clone()]);
        Some(Self {
            before,
            time,
            period,
            after: if period.is_some() { &after[word.end..] } else { after },
        })
    }
}

/// `1139 parse+0x19 (/opt/app)`, of which all but the address can be missing.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Location<'a> {
    pub(super) address: u64,
    pub(super) symbol: Option<&'a [u8]>,
    /// How far the address is into its function.
    pub(super) symbol_offset: Option<u64>,
    pub(super) object: Option<&'a [u8]>,
    /// The offset in the object's file, which the field `dsoff` adds.
    pub(super) object_offset: Option<u64>,
    pub(super) is_inlined: bool,
}

/// A line that `-F srcline` or `-F srccode` puts under a location, such as `calc.c:9 (inlined)`.
pub(super) struct SourceLine<'a> {
    /// The file and the line, unless perf did not know them.
    pub(super) place: Option<(&'a [u8], u32)>,
    /// Whether the location above is an inlined function.
    pub(super) is_inlined: bool,
}

impl<'a> SourceLine<'a> {
    /// `as_head` is what `line` would say if it started a sample.
    pub(super) fn parse(line: &'a [u8], as_head: &Head<'_>) -> Option<Self> {
        if line.starts_with(b"|") {
            return Some(Self { place: None, is_inlined: false });
        }
        let marked = line.trim_ascii().strip_suffix(b" (inlined)");
        let text = marked.unwrap_or(line.trim_ascii());
        let place =
            text.rsplit_once_str(":").and_then(|(file, number)| Some((file, decimal(number)?)));
        let has_perfs_indent = line.strip_prefix(b"  ").is_some_and(|rest| !rest.starts_with(b" "));
        let is_one_word = place.is_some() && !text.contains(&b' ');
        let names_object = marked.is_none() && text.ends_with(b")");
        let place = place.filter(|&(file, number)| number != 0 && file != b"??");
        let is_source = is_one_word || has_perfs_indent && !names_object && !as_head.is_certain();
        is_source.then_some(Self { place, is_inlined: marked.is_some() })
    }
}

pub(super) fn decimal<T: std::str::FromStr>(word: &[u8]) -> Option<T> {
    word.last().filter(|byte| byte.is_ascii_digit())?;
    str::from_utf8(word).ok()?.parse().ok()
}

/// Where the next word at or after `from` is.
fn word_after(line: &[u8], from: usize) -> Option<Range<usize>> {
    let start = from + line[from..].iter().position(|byte| !byte.is_ascii_whitespace())?;
    let length = line[start..].iter().position(u8::is_ascii_whitespace);
    Some(start..length.map_or(line.len(), |length| start + length))
}

fn words(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    std::iter::successors(word_after(line, 0), |word| word_after(line, word.end))
}

/// Takes the last word off `text` if `parse` accepts it.
fn pop<T>(text: &mut &[u8], parse: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
    let start = text.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
    let value = parse(&text[start..])?;
    *text = text[..start].trim_ascii_end();
    Some(value)
}

fn time(word: &[u8]) -> Option<u64> {
    let seconds = word.strip_suffix(b":").filter(|seconds| seconds.contains(&b'.'))?;
    parse_seconds(seconds)
}

pub(super) fn task(word: &[u8]) -> Option<(Option<i32>, i32)> {
    match word.split_once_str("/") {
        Some((pid, tid)) => Some((Some(decimal(pid)?), decimal(tid)?)),
        None => Some((None, decimal(word)?)),
    }
}

/// Whether `word` is the name of an event, in a line that has no time to go by. A command name such
/// as `tmux: server` has a colon too, but more text follows it that is not a column of addresses.
fn is_event(line: &[u8], word: &Range<usize>) -> bool {
    let Some(name) = line[word.clone()].strip_suffix(b":") else { return false };
    let follows_number = line[..word.start].trim_ascii_end().last().is_some_and(u8::is_ascii_digit);
    let next = word_after(line, word.end);
    let is_in_comm = word.end <= COMM_WIDTH
        && !follows_number
        && !name.contains(&b':')
        && next.is_some_and(|next| {
            next.end - word.end < ADDRESS_WIDTH || parse_hex(&line[next]).is_none()
        });
    !is_in_comm
}

impl<'a> Head<'a> {
    pub(super) fn parse(line: &'a [u8]) -> Self {
        let mut head = Self::default();
        let timed = words(line).find_map(|word| Some((time(&line[word.clone()])?, word)));
        if let Some((time, word)) = timed {
            head.time = Some(time);
            head.read_thread(line[..word.start].trim_ascii_end());
            let mut rest = head.take_location(&line[word.end..], 0);
            if let Some(word) = word_after(rest, 0)
                && let Some(period) = decimal(&rest[word.clone()])
            {
                head.period = Some(period);
                rest = &rest[word.end..];
            }
            head.read_event(rest);
        } else {
            // An address at the very start is a command named like `cc`, unless nothing else is.
            let first_end = word_after(line, 0).map_or(0, |word| word.end);
            let mut rest = head.take_location(line, first_end);
            let event = words(rest).find(|word| is_event(rest, word));
            if let Some(event) = event {
                head.read_event(&rest[event.start..]);
                rest = &rest[..event.start];
            } else if head.location.is_none() && first_end >= ADDRESS_WIDTH {
                rest = head.take_location(line, 0);
            }
            head.read_thread_and_period(rest.trim_ascii_end());
        }
        head
    }

    /// Whether the line can be nothing but a sample, even if no call chain follows it.
    pub(super) fn is_certain(&self) -> bool {
        let is_numbered = self.tid.is_some() || self.period.is_some();
        self.time.is_some()
            || self.location.is_some()
            || (self.event.is_some() && is_numbered && self.trace.is_empty())
    }

    /// Finds the last column after `from` that is an address, and gives what comes before it.
    fn take_location(&mut self, text: &'a [u8], from: usize) -> &'a [u8] {
        let (mut end, mut found) = (from, None);
        while let Some(word) = word_after(text, end) {
            // A physical address can follow the object.
            let is_trailing =
                word.end == text.len() && text[..end].ends_with(b")") && found.is_some();
            if word.end - end >= ADDRESS_WIDTH
                && parse_hex(&text[word.clone()]).is_some()
                && !is_trailing
            {
                found = Some(end);
            }
            end = word.end;
        }
        let (before, location) = text.split_at(found.unwrap_or(text.len()));
        self.location = found.map(|_| location);
        before
    }

    fn read_event(&mut self, text: &'a [u8]) {
        let word = word_after(text, 0).unwrap_or_default();
        self.event = text[word.clone()].strip_suffix(b":");
        self.trace = text[if self.event.is_some() { word.end } else { 0 }..].trim_ascii();
        // Text whose spaces have been squeezed has no columns.
        let is_location = self.trace.ends_with(b")") && Location::parse(self.trace).is_some();
        if self.location.is_none() && is_location {
            self.location = Some(std::mem::take(&mut self.trace));
        }
    }

    fn read_thread_and_period(&mut self, mut text: &'a [u8]) {
        let mut before = text;
        if let Some(period) = pop(&mut before, decimal)
            && text.len() - before.len() + usize::from(before.is_empty()) >= PERIOD_WIDTH
        {
            (self.period, text) = (Some(period), before);
        }
        self.read_thread(text);
    }

    /// Reads `comm pid/tid [cpu] flags` from its end.
    fn read_thread(&mut self, mut text: &'a [u8]) {
        let cpu = |word: &[u8]| decimal(word.strip_prefix(b"[")?.strip_suffix(b"]")?);
        let flags = |word: &[u8]| word.iter().all(|byte| b"KUHGgMESp".contains(byte)).then_some(());
        let mut rest = text;
        pop(&mut rest, flags);
        self.cpu = pop(&mut rest, cpu);
        if let Some((pid, tid)) = pop(&mut rest, task) {
            (self.pid, self.tid) = (pid, Some(tid));
        }
        if self.cpu.is_some() || self.tid.is_some() {
            text = rest;
        }
        self.comm = text.trim_ascii();
    }
}

impl<'a> Location<'a> {
    pub(super) fn parse(text: &'a [u8]) -> Option<Self> {
        let word = word_after(text, 0)?;
        let mut location = Self { address: parse_hex(&text[word.clone()])?, ..Self::default() };
        let mut rest = text[word.end..].trim_ascii_end();
        if let Some((before, mut object)) = split_object(rest).or_else(|| split_bare_object(rest)) {
            if let Some((name, offset)) = object.rsplit_once_str("+0x")
                && let Some(offset) = parse_hex(offset)
            {
                (object, location.object_offset) = (name, Some(offset));
            }
            location.is_inlined = object == b"inlined";
            location.object =
                Some(object).filter(|name| !location.is_inlined && *name != b"[unknown]");
            rest = before;
        }
        let mut symbol = rest.trim_ascii();
        if let Some((name, offset)) = symbol.rsplit_once_str("+0x")
            && let Some(offset) = parse_hex(offset)
        {
            (symbol, location.symbol_offset) = (name, Some(offset));
        }
        location.symbol = Some(symbol).filter(|name| !name.is_empty() && *name != b"[unknown]");
        Some(location)
    }
}

/// Splits off ` (/opt/app)`. Both the symbol before it and the path can hold parentheses, and
/// further fields can follow.
fn split_object(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let text = &text[..text.rfind_byte(b')')?];
    let is_object =
        |name: &[u8]| name.starts_with(b"/") || name.starts_with(b"[") || name == b"inlined";
    let opening = (1..text.len()).find(|&at| {
        text[at] == b'(' && text[at - 1].is_ascii_whitespace() && is_object(&text[at + 1..])
    })?;
    Some((&text[..opening], &text[opening + 1..]))
}

/// Splits off an object that is not an absolute path, such as ` (./app)` or the name of a BPF
/// program. It has to be told from the end of a symbol such as `call(void (int))`.
fn split_bare_object(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (before, name) = text.strip_suffix(b")")?.rsplit_once_str(" (")?;
    let has_offset = before.rsplit_once_str("+0x").is_some_and(|(_, it)| parse_hex(it).is_some());
    let is_one_word = !name.is_empty() && name.find_byteset(b" ()").is_none();
    (has_offset || is_one_word).then_some((before, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(line: &str) -> String {
        let head = Head::parse(line.as_bytes());
        let address = head.location.and_then(Location::parse).map(|location| location.address);
        let (comm, event) = (head.comm.as_bstr(), head.event.map(ByteSlice::as_bstr));
        let Head { pid, tid, cpu, time, period, .. } = head;
        format!("{comm:?} {pid:?} {tid:?} {cpu:?} {time:?} {period:?} {event:?} {address:x?}")
            .replace("Some", "")
            .replace("None", "-")
    }

    #[test]
    fn heads_with_any_choice_of_fields() {
        for (line, expected) in [
            (
                "app 16880   923.770670:      25000 cpu-clock: ",
                r#""app" - (16880) - (923770670000) (25000) ("cpu-clock") -"#,
            ),
            (
                "Web Content 2  7/9     [001] U      1.5:  3 cycles:u: ",
                r#""Web Content 2" (7) (9) (1) (1500000000) (3) ("cycles:u") -"#,
            ),
            (
                "              dd    12     1.000000001:          1 faults:      7f5828b5b638 strcmp+0x0 (/lib/ld.so)",
                r#""dd" - (12) - (1000000001) (1) ("faults") (7f5828b5b638)"#,
            ),
            (
                "              cc 16880      5561d126161f add",
                r#""cc" - (16880) - - - - (5561d126161f)"#,
            ),
            (
                "    tmux: server  4001      55fac5da52b6 work (/n/app)",
                r#""tmux: server" - (4001) - - - - (55fac5da52b6)"#,
            ),
            ("sshd: me 12 cycles: ", r#""sshd: me" - (12) - - - ("cycles") -"#),
            ("app      25000 cpu-clock: ", r#""app" - - - - (25000) ("cpu-clock") -"#),
            ("app 25000 cpu-clock: ", r#""app" - (25000) - - - ("cpu-clock") -"#),
            ("     5561d126161f main", r#""" - - - - - - (5561d126161f)"#),
            (
                "echo 5 [000]  18.4: syscalls:sys_enter_write: fd: 0x1, count: 0x3",
                r#""echo" - (5) (0) (18400000000) - ("syscalls:sys_enter_write") -"#,
            ),
            (
                "app 5 1.0: 9 cycles: 401000 main+0x1 (/app)",
                r#""app" - (5) - (1000000000) (9) ("cycles") (401000)"#,
            ),
        ] {
            assert_eq!(fields(line), expected, "{line}");
        }
    }

    #[test]
    fn objects_that_are_not_absolute_paths() {
        let object = |line: &'static str| Location::parse(line.as_bytes()).unwrap().object;
        assert_eq!(object("1f work+0x4 (./my out/app)").unwrap(), b"./my out/app");
        assert_eq!(object("1f count (bpf_prog_01_count)").unwrap(), b"bpf_prog_01_count");
        assert_eq!(object("1f call(void (int))"), None);
    }

    #[test]
    fn parentheses_in_symbols_and_paths() {
        let location = Location::parse(
            b"\t  1f (anonymous namespace)::f(int (*)())+0xa (/opt/a (b)/app (deleted))",
        )
        .unwrap();
        assert_eq!(location.symbol.unwrap(), b"(anonymous namespace)::f(int (*)())");
        assert_eq!(location.object.unwrap(), b"/opt/a (b)/app (deleted)");
        assert_eq!((location.address, location.symbol_offset), (0x1f, Some(10)));
    }
}
