//! The flags of `perf-callgrind`.

use std::path::PathBuf;

use callgrind_fmt::Event;
use perf_ingest::CpuRange;

use crate::convert::ConversionFlags;
use crate::readers::ReaderFlags;
use crate::shell::Common;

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

    #[command(flatten)]
    pub(super) convert: ConversionFlags,

    /// Only these CPUs, such as 0,2-3
    #[arg(long, value_name = "CPU,...", value_delimiter = ',')]
    pub(super) cpu: Vec<CpuRange>,

    #[command(flatten)]
    pub(super) readers: ReaderFlags,

    /// The recorded kernel's image, for its lines and inlined calls
    #[arg(long, value_name = "FILE", help_heading = "Finding binaries")]
    pub(super) vmlinux: Option<PathBuf>,

    /// A copy of the recorded kernel's /proc/kallsyms
    #[arg(long, value_name = "FILE", help_heading = "Finding binaries")]
    pub(super) kallsyms: Option<PathBuf>,

    /// V8's code log, for the inline chains and lines of JavaScript
    #[arg(long, value_name = "FILE", help_heading = "Finding binaries")]
    pub(super) v8_log: Option<PathBuf>,

    /// A perf map for generated code, if it is not found by its process id (repeatable)
    #[arg(long, value_name = "FILE", help_heading = "Finding binaries")]
    pub(super) perf_map: Vec<PathBuf>,

    /// Take inline chains from LLVM's pseudo probes even where there is DWARF
    #[arg(long, help_heading = "Finding binaries")]
    pub(super) pseudo_probes: bool,
}
