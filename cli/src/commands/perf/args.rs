//! The flags of `perf-callgrind`.

use std::path::PathBuf;

use callgrind_fmt::Event;
use perf_ingest::{CpuRange, Selection, TimeRanges};

use crate::convert::Conversion;
use crate::search::SearchFlags;
use crate::shell::Common;
use crate::source_maps::SourceMapFlags;

const EXAMPLES: &str = "\
Examples:
  perf record -g -o - ./app | perf-callgrind > callgrind.out
  perf-callgrind perf.data --inline own --to flamegraph -o app.svg
  perf-callgrind --event 'largest(max) = count : Largest write' | callgrind-report";

/// Convert a perf recording to callgrind, with inlined code charged to its call site
#[derive(Debug, clap::Parser)]
#[command(name = "perf-callgrind", version, after_help = EXAMPLES)]
pub struct Args {
    /// perf.data, or the text of `perf script`. Several are added up [default: standard input if it
    /// is redirected, else ./perf.data]
    #[arg(value_name = "FILE")]
    pub(super) files: Vec<PathBuf>,

    /// The same as FILE, spelled as in perf
    #[arg(short, long, value_name = "FILE", conflicts_with = "files")]
    pub(super) input: Vec<PathBuf>,

    #[command(flatten)]
    pub(super) common: Common,

    /// Add an event made from sample fields, such as 'worst(max) = weight' (repeatable)
    #[arg(long = "event", value_name = "DEFINITION")]
    pub(super) events: Vec<Event>,

    /// List the fields that --event can use, and stop
    #[arg(long)]
    pub(super) list_fields: bool,

    /// Keep processes or threads apart, each in a part of its own
    #[arg(long, value_name = "TASK")]
    pub(super) split: Option<Split>,

    #[command(flatten)]
    pub(super) convert: Conversion,

    #[command(flatten)]
    pub(super) selection: SelectionFlags,

    #[command(flatten)]
    pub(super) search: SearchFlags,

    /// The recorded kernel's image, for its lines and inlined calls
    #[arg(long, value_name = "FILE")]
    pub(super) vmlinux: Option<PathBuf>,

    /// A copy of the recorded kernel's /proc/kallsyms
    #[arg(long, value_name = "FILE")]
    pub(super) kallsyms: Option<PathBuf>,

    /// V8's code log, for the inline chains and lines of JavaScript
    #[arg(long, value_name = "FILE")]
    pub(super) v8_log: Option<PathBuf>,

    /// A perf map for generated code, if it is not found by its process id (repeatable)
    #[arg(long, value_name = "FILE")]
    pub(super) perf_map: Vec<PathBuf>,

    /// Take inline chains from LLVM's pseudo probes even where there is DWARF
    #[arg(long)]
    pub(super) pseudo_probes: bool,

    #[command(flatten)]
    pub(super) source_maps: SourceMapFlags,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(super) enum Split {
    Process,
    Thread,
}

impl From<Split> for inline_attrib::perf::Split {
    fn from(split: Split) -> Self {
        match split {
            Split::Process => Self::Process,
            Split::Thread => Self::Thread,
        }
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Selecting samples")]
pub(super) struct SelectionFlags {
    /// Only these processes
    #[arg(long, value_name = "PID,...", value_delimiter = ',')]
    pid: Vec<i32>,

    /// Only these threads
    #[arg(long, value_name = "TID,...", value_delimiter = ',')]
    tid: Vec<i32>,

    /// Only threads with these names, in which * and ? are wildcards
    #[arg(long, alias = "comms", value_name = "NAME,...", value_delimiter = ',')]
    comm: Vec<String>,

    /// Only these CPUs, such as 0,2-3
    #[arg(long, value_name = "CPU,...", value_delimiter = ',')]
    cpu: Vec<CpuRange>,

    /// Only this time: 2s,5s from the start, START,STOP on perf's clock, or shares such as 10%/2
    #[arg(long, value_name = "RANGE")]
    pub(super) time: Option<TimeRanges>,
}

impl SelectionFlags {
    pub(super) fn selection(&self) -> Selection {
        let mut selection = Selection::default();
        selection.pids = self.pid.clone();
        selection.tids = self.tid.clone();
        selection.comms = self.comm.clone();
        selection.cpus = self.cpu.clone();
        selection.times = self.time.clone();
        selection
    }
}
