//! From stacks, through the user's choices, to a format.

use anyhow::{Context, ensure};
use callgrind_fmt::{Event, Events};
use converters::compiler::Format;
use converters::flame_graph::FlameGraph;
use converters::{folded, pprof};
use stacks::select::Selection;
use stacks::{DEFAULT_TIME_SLICES, InlineMode, Stacks};

use super::flags::{InlineFlags, SaveFlags};
use super::select::{FunctionFlags, select};
use super::terminal::{self, write_profile};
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

    /// Start a flame graph at the functions that have self cost, with their callers below
    #[arg(long)]
    inverted: bool,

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

impl Conversion {
    /// Refuses flags that cannot work and an `output` that cannot be made, so that nobody waits for
    /// a long read to learn it.
    pub(crate) fn check(&self, output: &Output) -> anyhow::Result<()> {
        let has_one_event = matches!(self.to, Target::Folded | Target::Flamegraph);
        ensure!(self.by.is_none() || has_one_event, "--by is for --to folded and --to flamegraph");
        ensure!(!self.inverted || self.draws_flame_graph(), "--inverted is for --to flamegraph");
        if self.is_for_compiler() {
            ensure!(
                !self.functions.folds(),
                "--fold and --only would move samples off their instructions"
            );
        } else {
            ensure!(self.compiler.object.is_none(), "--object is for BOLT and LLVM profiles");
        }
        self.inline.inlining()?;
        // Text that people can read goes to the terminal. The other formats go to a file instead.
        let is_text = self.to == Target::Folded || self.is_for_compiler();
        if is_text { Ok(()) } else { terminal::check_folder(output) }
    }

    /// Whether the output is a flame graph.
    pub(crate) fn draws_flame_graph(&self) -> bool {
        self.to == Target::Flamegraph
    }

    /// Writes a flame graph of `stacks`, coloured by what has changed if there is a `baseline`.
    pub(crate) fn draw(
        &self,
        stacks: &Stacks,
        baseline: Option<&Stacks>,
        output: &Output,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        let event = self.event(stacks)?;
        let mut graph = FlameGraph::new(stacks, event).inverted(self.inverted);
        if let Some(old) = baseline {
            graph = graph.baseline(old, same_event(old, &stacks.events()[event])?);
        }
        let mut svg = Vec::new();
        graph.write(&mut svg)?;
        terminal::write_bytes(&svg, "flamegraph", "svg", output, messages)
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
    pub(super) fn prepare(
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
        // A saved profile may have fewer frames than the default shows, and goes on saying so.
        let inlining = self.inline.inlining()?;
        if inlining.mode() != InlineMode::Frames {
            stacks.apply(&inlining);
        }
        Ok(())
    }

    /// Writes prepared stacks in the chosen format.
    pub(super) fn render(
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
        if stacks.rows().len() == 0 {
            output.check_replaces_nothing().context("no sample is left")?;
        }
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
                let mut profile = stacks.to_profile()?;
                symbols::identity::identify(&mut profile, &origin.finder);
                write_profile(&self.saving.apply(profile), output, messages)
            }
            Target::Folded => {
                let event = self.event(stacks)?;
                output.write(messages, |out| Ok(folded::write(stacks, event, out)?))
            }
            Target::Flamegraph => self.draw(stacks, None, output, messages),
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

/// The index in the baseline `old` of the event that can be compared with `event`.
fn same_event(old: &Stacks, event: &Event) -> anyhow::Result<usize> {
    let index = Events::new(old.events().to_vec())?.index_of(&event.name).context(
        "the baseline lacks the event that is drawn; choose one that both profiles have with --by",
    )?;
    let name = event.shown_name();
    ensure!(old.events()[index].unit() == event.unit(), "the baseline has {name} in another unit");
    Ok(index)
}

fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}
