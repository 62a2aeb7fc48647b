//! From stacks, through the user's choices, to a format.

use anyhow::{Context, ensure};
use callgrind_fmt::{Event, Events};
use converters::compiler::Format;
use converters::flame_graph::FlameGraph;
use converters::{folded, pprof};
use stacks::select::Selection;
use stacks::{DEFAULT_TIME_SLICES, InlineMode, Inlining, Split, Stacks};

use super::flags::{InlineFlags, SaveFlags};
use super::select::{SelectionFlags, select};
use super::target::Target;
use super::terminal::{self, write_profile};
use crate::compiler;
use crate::shell::{Messages, Output};

/// More slices than this would keep nearly every sample apart.
const MAX_TIME_SLICES: i64 = 1 << 16;

/// What to make of stacks.
#[derive(Debug, clap::Args)]
#[group(id = "conversion")]
pub(crate) struct ConversionFlags {
    /// The format to write [default: the one that the name after -o stands for, or else callgrind]
    #[arg(long, value_name = "FORMAT", value_enum)]
    to: Option<Target>,

    /// The event that folded stacks or a flame graph show [default: the first that has cost]
    #[arg(long, value_name = "EVENT")]
    by: Option<String>,

    /// Start a flame graph at the functions that have self cost, with their callers below
    #[arg(long)]
    inverted: bool,

    /// Keep processes or threads apart, each in a part or under a frame of its own
    #[arg(long, value_name = "TASK")]
    split: Option<SplitBy>,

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
    pub(crate) selection: SelectionFlags,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum SplitBy {
    Process,
    Thread,
}

impl ConversionFlags {
    /// The format that goes to `output`.
    pub(crate) fn target(&self, output: &Output, default: Target) -> Target {
        self.to.or_else(|| Target::of_file(output.path()?)).unwrap_or(default)
    }

    /// Refuses flags that cannot work and an `output` that cannot be made. Call it first, so that
    /// nobody waits for a long read to learn of those.
    pub(crate) fn resolve<'a>(
        &'a self,
        output: &'a Output,
        default: Target,
    ) -> anyhow::Result<Conversion<'a>> {
        let (target, selection) = (self.target(output, default), self.selection.selection());
        let has_one_event = matches!(target, Target::Folded | Target::Flamegraph);
        ensure!(self.by.is_none() || has_one_event, "--by is for --to folded and --to flamegraph");
        ensure!(
            !self.inverted || target == Target::Flamegraph,
            "--inverted is for --to flamegraph"
        );
        if target.is_for_compiler() {
            ensure!(
                selection.fold.is_empty() && selection.only.is_empty(),
                "--fold and --only would move samples off their instructions"
            );
        } else {
            ensure!(self.compiler.object.is_none(), "--object is for BOLT and LLVM profiles");
        }
        // Text that people can read goes to the terminal. The other formats go to a file instead.
        if target != Target::Folded && !target.is_for_compiler() {
            terminal::check_folder(output)?;
        }
        Ok(Conversion { flags: self, output, target, selection, inlining: self.inline.inlining()? })
    }

    /// The event that was asked for by name.
    pub(crate) fn by(&self) -> Option<&str> {
        self.by.as_deref()
    }

    /// The most slices that a reader should cut the run into.
    pub(crate) fn time_slices(&self) -> u32 {
        self.time_slices.unwrap_or(DEFAULT_TIME_SLICES)
    }

    /// Whether tasks are to be kept apart.
    pub(crate) fn splits(&self) -> bool {
        self.split.is_some()
    }
}

/// Flags that have been found to work together, and where their result goes.
pub(crate) struct Conversion<'a> {
    flags: &'a ConversionFlags,
    output: &'a Output,
    pub(crate) target: Target,
    pub(crate) selection: Selection,
    inlining: Inlining,
}

impl Conversion<'_> {
    pub(crate) fn write(
        &self,
        stacks: Stacks,
        origin: &compiler::Origin,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        self.render(self.prepare(stacks, messages)?, origin, messages)
    }

    /// Returns the stacks that the flags select, as they are to be shown.
    pub(crate) fn prepare(
        &self,
        mut stacks: Stacks,
        messages: &Messages,
    ) -> anyhow::Result<Stacks> {
        for (key, value) in &self.flags.add_label {
            stacks.add_label_to_all(key, value);
        }
        // Functions are chosen before the mode hides any, so that a pattern can name an inlined one.
        select(&mut stacks, &self.selection, messages)?;
        if let Some(limit) = self.flags.time_slices {
            stacks.set_time_slices(limit)?;
        }
        // A saved profile may have fewer frames than the default shows, and goes on saying so.
        if self.inlining.mode() != InlineMode::Frames {
            stacks.apply(&self.inlining);
        }
        match self.flags.split {
            Some(SplitBy::Process) => stacks.split(Split::Process)?,
            Some(SplitBy::Thread) => stacks.split(Split::Thread)?,
            None => {}
        }
        Ok(stacks)
    }

    /// Writes a flame graph of `stacks`, coloured by what has changed if there is a `baseline`.
    pub(crate) fn draw(
        &self,
        stacks: &Stacks,
        baseline: Option<&Stacks>,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        let event = self.event(stacks)?;
        let mut graph = FlameGraph::new(stacks, event).inverted(self.flags.inverted);
        if let Some(old) = baseline {
            graph = graph.baseline(old, same_event(old, &stacks.events()[event])?);
        }
        let mut svg = Vec::new();
        graph.write(&mut svg)?;
        terminal::write_bytes(&svg, "flamegraph", "svg", self.output, messages)
    }

    /// Writes prepared stacks in the chosen format.
    fn render(
        &self,
        stacks: Stacks,
        origin: &compiler::Origin,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        let Self { flags, output, target, .. } = *self;
        ensure!(
            !(target.is_for_compiler() && stacks.is_folded()),
            "the profile was made with --fold or --only, which moved samples off their instructions"
        );
        if stacks.rows().len() == 0 {
            output.check_replaces_nothing().context("no sample is left")?;
        }
        let for_compiler = |format| {
            let text = flags.compiler.render(&stacks, format, &origin.finder, messages)?;
            output.write(messages, |out| Ok(out.write_all(text.as_bytes())?))
        };
        match target {
            Target::BoltYaml => {
                for_compiler(Format::BoltYaml { pseudo_probes: origin.pseudo_probes })
            }
            Target::BoltFdata => for_compiler(Format::BoltFdata),
            Target::LlvmProfile => for_compiler(Format::LlvmProfile),
            Target::Callgrind => {
                let profile = symbols::identity::identified_profile(stacks, &origin.finder)?;
                write_profile(&flags.saving.apply(profile), output, messages)
            }
            Target::Folded => {
                let event = self.event(&stacks)?;
                output.write(messages, |out| Ok(folded::write(&stacks, event, out)?))
            }
            Target::Flamegraph => self.draw(&stacks, None, messages),
            Target::Pprof => {
                let mut gzipped = Vec::new();
                messages.warn_all(pprof::write(&stacks, &mut gzipped)?);
                terminal::write_bytes(&gzipped, "pprof", "pb.gz", output, messages)
            }
        }
    }

    /// The index of the event that a format with one value for each stack shows.
    fn event(&self, stacks: &Stacks) -> anyhow::Result<usize> {
        let Some(name) = self.flags.by() else { return Ok(Event::default_index(stacks.totals()?)) };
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
