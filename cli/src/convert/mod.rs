//! The way out that all converters share: from stacks, through the user's choices, to a format.

mod select;
mod terminal;

use std::ops::Deref;

use anyhow::{Context, ensure};
use callgrind_fmt::{Event, Events, Profile};
use converters::compiler::Format;
use converters::{flame_graph, folded, pprof};
use stacks::select::Selection;
use stacks::{DEFAULT_TIME_SLICES, InlineMode, Inlining, Split, Stacks};

use self::select::{FunctionFlags, TaskFlags, select};
pub(crate) use self::select::{SelectionFlags, select_profile, stacks_of};
pub(crate) use self::terminal::write_profile;
use crate::compiler;
use crate::shell::{Messages, Output};

/// More slices than this would keep nearly every sample apart.
const MAX_TIME_SLICES: i64 = 1 << 16;

/// The formats that `--to` offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Target {
    /// A call graph with its stacks, for KCachegrind and the callgrind-* commands
    Callgrind,
    /// Folded stacks, with _[i] after inlined functions
    Folded,
    /// An interactive SVG picture, with inlined functions in blue
    Flamegraph,
    /// A gzipped profile for pprof
    Pprof,
    /// Block counts for llvm-bolt, with inline trees and probes under --pseudo-probes
    BoltYaml,
    /// Sampled addresses for llvm-bolt
    BoltFdata,
    /// A sample profile for clang -fprofile-sample-use
    LlvmProfile,
}

/// Where the cost of inlined code goes.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Attribution")]
pub(crate) struct InlineFlags {
    /// Where the cost of inlined code goes
    ///
    /// frames: to a callee of the function that it was written in.
    /// own: likewise, but inlined library code is charged to its caller.
    /// caller: to the real function, on the line of the outermost call site.
    /// off: to the real function, on the inlined code's own line.
    #[arg(long, value_name = "MODE", default_value_t, verbatim_doc_comment)]
    inline: InlineMode,

    /// With --inline own, take these source files for library code too
    #[arg(long, value_name = "GLOB")]
    library: Vec<String>,
}

impl InlineFlags {
    pub(crate) fn inlining(&self) -> anyhow::Result<Inlining> {
        let is_used = self.library.is_empty() || self.inline == InlineMode::Own;
        ensure!(is_used, "--library has no effect without --inline own");
        Inlining::new(self.inline, &self.library).context("--library")
    }
}

/// The flags of every command that writes a callgrind file.
#[derive(Debug, clap::Args)]
pub(crate) struct SaveFlags {
    /// Write the call graph alone, without the stacks, threads and time that it was made from
    #[arg(long)]
    pub(crate) no_stacks: bool,
}

impl SaveFlags {
    /// Returns what is to be saved of `profile`.
    pub(crate) fn apply(&self, mut profile: Profile) -> Profile {
        if self.no_stacks {
            profile.drop_stacks();
        }
        profile
    }
}

/// What to make of stacks.
#[derive(Debug, clap::Args)]
#[group(id = "conversion")]
pub(crate) struct Conversion {
    /// The format to write
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t = Target::Callgrind)]
    to: Target,

    /// The event that folded stacks or a flame graph show [default: the first that has cost]
    #[arg(long, value_name = "EVENT")]
    by: Option<String>,

    #[command(flatten)]
    saving: SaveFlags,

    /// Keep time in at most N slices, or not at all with 0 [default: 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=MAX_TIME_SLICES))]
    time_slices: Option<u32>,

    /// Give every sample this label, such as host=web-1 (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_label)]
    add_label: Vec<(String, String)>,

    #[command(flatten)]
    compiler: compiler::Flags,

    #[command(flatten)]
    inline: InlineFlags,

    #[command(flatten)]
    functions: FunctionFlags,
}

/// What to make of stacks whose samples were not tested as they were read.
#[derive(Debug, clap::Args)]
pub(crate) struct LabelledConversion {
    /// Keep processes or threads apart, each in a part or under a frame of its own
    #[arg(long, value_name = "TASK")]
    split: Option<SplitBy>,

    #[command(flatten)]
    conversion: Conversion,

    #[command(flatten)]
    tasks: TaskFlags,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum SplitBy {
    Process,
    Thread,
}

impl LabelledConversion {
    /// Returns the stacks that the flags select, as they are to be shown.
    pub(crate) fn prepare(
        &self,
        mut stacks: Stacks,
        messages: &Messages,
    ) -> anyhow::Result<Stacks> {
        let mut selection = Selection::default();
        self.tasks.add_to(&mut selection);
        self.conversion.prepare(&mut stacks, selection, messages)?;
        match self.split {
            Some(SplitBy::Process) => stacks.split(Split::Process)?,
            Some(SplitBy::Thread) => stacks.split(Split::Thread)?,
            None => {}
        }
        Ok(stacks)
    }

    pub(crate) fn write(
        &self,
        stacks: Stacks,
        origin: &compiler::Origin,
        output: &Output,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        self.conversion.render(&self.prepare(stacks, messages)?, origin, output, messages)
    }
}

impl Deref for LabelledConversion {
    type Target = Conversion;

    fn deref(&self) -> &Conversion {
        &self.conversion
    }
}

impl Conversion {
    /// Refuses flags that cannot work, so that nobody waits for a long read to learn it.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        let has_one_event = matches!(self.to, Target::Folded | Target::Flamegraph);
        ensure!(self.by.is_none() || has_one_event, "--by is for --to folded and --to flamegraph");
        if self.is_for_compiler() {
            ensure!(
                !self.functions.folds(),
                "--fold and --only would move samples off their instructions"
            );
        } else {
            ensure!(self.compiler.object.is_none(), "--object is for BOLT and LLVM profiles");
        }
        self.inline.inlining().map(drop)
    }

    /// The event that was asked for by name.
    pub(crate) fn by(&self) -> Option<&str> {
        self.by.as_deref()
    }

    /// The most slices that a reader should cut the run into.
    pub(crate) fn time_slices(&self) -> u32 {
        self.time_slices.unwrap_or(DEFAULT_TIME_SLICES)
    }

    /// Whether the output is a callgrind file.
    pub(crate) fn writes_profile(&self) -> bool {
        self.to == Target::Callgrind
    }

    pub(crate) fn write(
        &self,
        mut stacks: Stacks,
        origin: &compiler::Origin,
        output: &Output,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        self.prepare(&mut stacks, Selection::default(), messages)?;
        self.render(&stacks, origin, output, messages)
    }

    fn is_for_compiler(&self) -> bool {
        matches!(self.to, Target::BoltYaml | Target::BoltFdata | Target::LlvmProfile)
    }

    /// Keeps what these flags and `selection` ask for, and applies the inline mode.
    fn prepare(
        &self,
        stacks: &mut Stacks,
        mut selection: Selection,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        for (key, value) in &self.add_label {
            stacks.add_label_to_all(key, value)?;
        }
        // Functions are chosen before the mode hides any, so that a pattern can name an inlined one.
        self.functions.add_to(&mut selection);
        select(stacks, &selection, messages)?;
        if let Some(limit) = self.time_slices {
            stacks.set_time_slices(limit)?;
        }
        if self.inline.inline != InlineMode::Frames {
            stacks.apply(&self.inline.inlining()?);
        }
        Ok(())
    }

    fn render(
        &self,
        stacks: &Stacks,
        origin: &compiler::Origin,
        output: &Output,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        ensure!(
            !(self.is_for_compiler() && stacks.is_folded()),
            "the profile was made with --fold or --only, which moved samples off their instructions"
        );
        let for_compiler = |format| {
            let text = self.compiler.render(stacks, format, &origin.finder, messages)?;
            output.write(messages, |out| Ok(out.write_all(text.as_bytes())?))
        };
        match self.to {
            Target::BoltYaml => {
                for_compiler(Format::BoltYaml { pseudo_probes: origin.pseudo_probes })
            }
            Target::BoltFdata => for_compiler(Format::BoltFdata),
            Target::LlvmProfile => for_compiler(Format::LlvmProfile),
            Target::Callgrind => {
                write_profile(&self.saving.apply(stacks.to_profile()?), output, messages)
            }
            Target::Folded => {
                let event = self.event(stacks)?;
                output.write(messages, |out| Ok(folded::write(stacks, event, out)?))
            }
            Target::Flamegraph => {
                let mut svg = Vec::new();
                flame_graph::write(stacks, self.event(stacks)?, &mut svg)?;
                terminal::write_bytes(&svg, "flamegraph", "svg", output, messages)
            }
            Target::Pprof => {
                let mut gzipped = Vec::new();
                messages.warn_all(pprof::write(stacks, &mut gzipped)?);
                terminal::write_bytes(&gzipped, "pprof", "pb.gz", output, messages)
            }
        }
    }

    /// The index of the event that a format with one value for each stack shows.
    fn event(&self, stacks: &Stacks) -> anyhow::Result<usize> {
        let Some(name) = &self.by else { return Ok(Event::default_index(stacks.totals()?)) };
        Events::new(stacks.events().to_vec())?.index_of(name).context("--by")
    }
}

fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}
