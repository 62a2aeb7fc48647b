//! The way out that all converters share: from stacks, through the user's choices, to a format.

mod terminal;

use anyhow::{Context, ensure};
use callgrind_fmt::{Events, Pattern};
use converters::compiler::Format;
use converters::{flame_graph, folded, pprof};
use inline_attrib::stacks::Stacks;
use inline_attrib::{InlineMode, Inlining};
pub(crate) use terminal::write_profile;

use crate::compiler;
use crate::shell::{Messages, Output};

/// The formats that `--to` offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Target {
    /// A call graph, for KCachegrind and the callgrind-* commands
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

/// What to make of stacks.
#[derive(Debug, clap::Args)]
#[group(id = "conversion")]
pub(crate) struct Conversion {
    /// The format to write
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t = Target::Callgrind)]
    to: Target,

    /// The event that folded stacks or a flame graph show [default: the first]
    #[arg(long, value_name = "EVENT")]
    by: Option<String>,

    #[command(flatten)]
    compiler: compiler::Flags,

    #[command(flatten)]
    inline: InlineFlags,

    /// Keep only the stacks that hold a matching function, real or inlined
    #[arg(long, value_name = "REGEX")]
    focus: Vec<Pattern>,

    /// Drop the stacks that hold a matching function
    #[arg(long, value_name = "REGEX")]
    ignore: Vec<Pattern>,

    /// Charge matching functions to their callers
    #[arg(long, value_name = "REGEX")]
    fold: Vec<Pattern>,
}

impl Conversion {
    /// Refuses flags that cannot work, so that nobody waits for a long read to learn it.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        let has_one_event = matches!(self.to, Target::Folded | Target::Flamegraph);
        ensure!(self.by.is_none() || has_one_event, "--by is for --to folded and --to flamegraph");
        if matches!(self.to, Target::BoltYaml | Target::BoltFdata | Target::LlvmProfile) {
            ensure!(self.fold.is_empty(), "--fold would move samples off their instructions");
        } else {
            ensure!(self.compiler.object.is_none(), "--object is for BOLT and LLVM profiles");
        }
        self.inline.inlining().map(drop)
    }

    pub(crate) fn write(
        &self,
        mut stacks: Stacks,
        origin: &compiler::Origin,
        output: &Output,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        // Functions are chosen first, so that inlined ones can be whatever the mode.
        self.select(&mut stacks, messages)?;
        stacks.apply(&self.inline.inlining()?);
        let for_compiler = |format| {
            let text = self.compiler.render(&stacks, format, &origin.finder, messages)?;
            output.write(messages, |out| Ok(out.write_all(text.as_bytes())?))
        };
        match self.to {
            Target::BoltYaml => {
                for_compiler(Format::BoltYaml { pseudo_probes: origin.pseudo_probes })
            }
            Target::BoltFdata => for_compiler(Format::BoltFdata),
            Target::LlvmProfile => for_compiler(Format::LlvmProfile),
            Target::Callgrind => write_profile(&stacks.to_profile()?, output, messages),
            Target::Folded => {
                let event = self.event(&stacks)?;
                output.write(messages, |out| Ok(folded::write(&stacks, event, out)?))
            }
            Target::Flamegraph => {
                let mut svg = Vec::new();
                flame_graph::write(&stacks, self.event(&stacks)?, &mut svg)?;
                terminal::write_bytes(&svg, "flamegraph", "svg", output, messages)
            }
            Target::Pprof => {
                let mut gzipped = Vec::new();
                messages.warn_all(pprof::write(&stacks, &mut gzipped)?);
                terminal::write_bytes(&gzipped, "pprof", "pb.gz", output, messages)
            }
        }
    }

    /// The index of the event that a format with one value for each stack shows.
    fn event(&self, stacks: &Stacks) -> anyhow::Result<usize> {
        let Some(name) = &self.by else { return Ok(0) };
        Events::new(stacks.events().to_vec())?.index_of(name).context("--by")
    }

    fn select(&self, stacks: &mut Stacks, messages: &Messages) -> anyhow::Result<()> {
        let had_stacks = stacks.iter().len() > 0;
        self.focus.iter().for_each(|pattern| stacks.focus(pattern));
        self.ignore.iter().for_each(|pattern| stacks.ignore(pattern));
        if had_stacks && stacks.iter().len() == 0 {
            messages.warn(
                "--focus and --ignore leave no stack; `--to folded` without them lists the names",
            );
        }
        Ok(self.fold.iter().try_for_each(|pattern| stacks.fold(pattern))?)
    }
}
