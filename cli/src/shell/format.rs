//! Tells what a file is from its first bytes, so that it goes to the right reader, or the user to
//! the right command.

use std::fmt;
use std::io::Read;

use anyhow::bail;
use inlinegrind_text::parse_hex;

/// This many bytes are enough to tell the formats that start with a magic number.
pub(super) const MAGIC_SIZE: usize = CALLGRIND_MAGIC.len();

/// The first line of a callgrind file, which older writers leave out.
const CALLGRIND_MAGIC: &[u8] = b"# callgrind format";

/// This many bytes are enough to tell all formats.
pub(super) const HEAD_SIZE: usize = converters::Format::HEAD_SIZE;

/// The formats that a command reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expected {
    /// Anything that a profile can be made of.
    Profile,
    /// A callgrind profile.
    Callgrind,
    /// perf.data, or the text of `perf script`.
    Recording,
    /// One of the formats of `callgrind-import`.
    Import,
    /// A compiler's log of its inlining decisions.
    Decisions,
}

impl Expected {
    /// Fails if the input is plainly of another format. One that has not been recognised passes,
    /// since the reader can say best what is wrong with it.
    pub(super) fn check(self, format: Option<Format>) -> anyhow::Result<()> {
        match format {
            Some(format) if !self.allows(format) => bail!("this is {format}: {}", format.remedy()),
            _ => Ok(()),
        }
    }

    pub(super) fn allows(self, format: Format) -> bool {
        match self {
            Self::Profile => {
                [Self::Callgrind, Self::Recording, Self::Import].iter().any(|it| it.allows(format))
            }
            Self::Callgrind => format == Format::Callgrind,
            Self::Recording => matches!(format, Format::PerfData | Format::PerfScript),
            Self::Import => matches!(format, Format::Import(_)),
            // A runtime writes its log among the program's own output, which can be any text.
            Self::Decisions => matches!(
                format,
                Format::Decisions
                    | Format::PerfScript
                    | Format::Import(converters::Format::Folded | converters::Format::V8Log)
            ),
        }
    }
}

/// A kind of file that people give to the commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Callgrind,
    PerfData,
    PerfScript,
    Import(converters::Format),
    Decisions,
    Jitdump,
    /// Compressed by something other than gzip, with the name of the tool that undoes it.
    Compressed(&'static str),
}

impl Format {
    /// The format of the input that starts with `head`, if it has a magic number.
    pub(super) fn by_magic(head: &[u8]) -> Option<Self> {
        const MAGIC_NUMBERS: [(&[u8], Format); 9] = [
            (CALLGRIND_MAGIC, Format::Callgrind),
            (b"PERFILE2", Format::PerfData),
            (b"2ELIFREP", Format::PerfData),
            (b"DTiJ\x01\0\0\0", Format::Jitdump),
            (b"\x7fELF", Format::Import(converters::Format::Elf)),
            (b"\x28\xb5\x2f\xfd", Format::Compressed("zstd")),
            (b"\xfd7zXZ\0", Format::Compressed("xz")),
            (b"BZh91AY&", Format::Compressed("bzip2")),
            (b"\x04\x22\x4d\x18", Format::Compressed("lz4")),
        ];
        let known = MAGIC_NUMBERS.iter().find(|(magic, _)| head.starts_with(magic));
        known.map(|&(_, format)| format)
    }

    /// The format of the input that starts with `head`, once gzip has been undone.
    pub(super) fn recognise(head: &[u8]) -> Option<Self> {
        if let Some(format) = Self::by_magic(head) {
            return Some(format);
        }
        let mut text = Vec::new();
        inlinegrind_text::decode(head).read_to_end(&mut text).ok()?;
        let text = String::from_utf8_lossy(&text);

        match converters::Format::recognise(head) {
            // Much text has a number at the end of each line, such as `perf script -F comm,tid`.
            // So that alone is not taken for folded stacks.
            Ok(format) if format != converters::Format::Folded || text.contains(';') => {
                Some(Self::Import(format))
            }
            _ if is_perf_script(&text) => Some(Self::PerfScript),
            Err(converters::Error::Callgrind) => Some(Self::Callgrind),
            Err(_) if is_decision_log(&text) => Some(Self::Decisions),
            _ => None,
        }
    }

    /// What to do with a file of this format.
    fn remedy(self) -> String {
        match self {
            Self::Callgrind => "read it with callgrind-report, or convert it with callgrind-export",
            Self::PerfData | Self::PerfScript => "convert it with perf-callgrind",
            Self::Import(converters::Format::Elf) => {
                "record it with `perf record -g`, and give that to perf-callgrind; or give it to \
                 callgrind-import for the size of its code"
            }
            Self::Import(_) => "convert it with callgrind-import",
            Self::Decisions => "read it with `callgrind-why --decisions`",
            Self::Jitdump => "give perf-callgrind the recording that it belongs to",
            Self::Compressed(tool) => return format!("pipe it through `{tool} -dc`"),
        }
        .to_owned()
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Callgrind => f.write_str("a callgrind profile"),
            Self::PerfData => f.write_str("a perf recording"),
            Self::PerfScript => f.write_str("the text of `perf script`"),
            Self::Import(converters::Format::Pprof) => f.write_str("a pprof profile"),
            Self::Import(converters::Format::Folded) => f.write_str("a file of folded stacks"),
            Self::Import(format) => format.fmt(f),
            Self::Decisions => f.write_str("a compiler's log"),
            Self::Jitdump => f.write_str("a jitdump file"),
            Self::Compressed(tool) => write!(f, "compressed with {tool}"),
        }
    }
}

/// Whether most lines are the heading of a sample or a frame, as `perf script` prints them.
fn is_perf_script(text: &str) -> bool {
    let is_of_perf = |line: &str| is_sample_heading(line) || is_frame(line);
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    // With `-F +srcline`, each frame is followed by an indented line that can be any text, and an
    // inlined frame has no object. Such lines say nothing either way.
    let lines = lines.filter(|line| !is_indented(line) || is_of_perf(line));
    let (of_perf, others): (Vec<_>, Vec<_>) = lines.partition(|line| is_of_perf(line));
    !of_perf.is_empty() && of_perf.len() >= others.len()
}

/// Whether a line has a sample's time, as in `app 7 1.000250: 250000 cpu-clock:`.
fn is_sample_heading(line: &str) -> bool {
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    let times = line.split_whitespace().filter_map(|word| word.strip_suffix(':')?.split_once('.'));
    let mut times = times.filter(|(_, fraction)| matches!(fraction.len(), 6 | 9));
    times.any(|(seconds, fraction)| is_number(seconds) && is_number(fraction))
}

/// Whether a line is an indented address, perhaps with a symbol, and then an object in brackets.
fn is_frame(line: &str) -> bool {
    is_indented(line)
        && line.trim_end().ends_with(')')
        && line.split_whitespace().next().and_then(parse_hex).is_some()
}

fn is_indented(line: &str) -> bool {
    line.starts_with(['\t', ' '])
}

/// Whether one of the first lines is from a compiler's log of its inlining decisions.
fn is_decision_log(text: &str) -> bool {
    const MARKS: [&str; 12] = [
        // GCC's text and JSON.
        ": optimized: ",
        ": missed: ",
        r#"[{"format": "1", "generator": "#,
        // The remarks of clang and rustc, and LLVM's YAML.
        ": remark: ",
        " inline (success): ",
        " inline (missed): ",
        "--- !Passed",
        "--- !Missed",
        // HotSpot, V8 and Go.
        "<hotspot_log",
        "[jit,",
        "<SharedFunctionInfo ",
        ": can inline ",
    ];
    text.lines().take(10).any(|line| MARKS.iter().any(|mark| line.contains(mark)))
}
