//! `callgrind-export`: a saved profile in the formats of other tools.

use std::path::PathBuf;
use std::slice;

use anyhow::{Context, ensure};
use stacks::Stacks;

use crate::compiler::Origin;
use crate::convert::{Conversion, ConversionFlags, Target, stacks_of};
use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::Load;

const FORMAT_HELP: &str =
    "The format to write [default: the one that the name after -o stands for, or else flamegraph]";

const EXAMPLES: &str = "\
Examples:
  callgrind-export callgrind.out -o flames.svg
  callgrind-export callgrind.out --comm 'worker-*' --time 2s, -o workers.pb.gz
  callgrind-export new.out --baseline old.out -o change.svg";

/// Write a saved profile as a flame graph, folded stacks, pprof or a profile for a compiler
///
/// The profile must hold stacks, as those from perf-callgrind and callgrind-import do.
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-export", version, after_help = EXAMPLES)]
#[command(mut_arg("to", |to| to.help(FORMAT_HELP)))]
pub struct Args {
    /// The profiles. Several are added up [default: standard input, or else callgrind.out]
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,

    /// Colour the flame graph by what has changed since the profile OLD
    #[arg(long, value_name = "OLD")]
    baseline: Option<PathBuf>,

    /// Give BOLT the binary's pseudo probes, even if the profile's inlined calls are from DWARF
    #[arg(long)]
    pseudo_probes: bool,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    conversion: ConversionFlags,
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn writes_profile(&self) -> bool {
        self.conversion.target(&self.common.output, Target::Flamegraph) == Target::Callgrind
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let conversion = self.conversion.resolve(&self.common.output, Target::Flamegraph)?;
        if let Some(baseline) = &self.baseline {
            return self.compare(&conversion, baseline, messages);
        }
        let finder = self.load.finder(self.inputs.first().map(PathBuf::as_path))?;
        let stacks = self.read(&self.inputs, messages)?;
        let origin = Origin { finder, pseudo_probes: self.pseudo_probes || has_probes(&stacks) };
        conversion.write(stacks, &origin, messages)?;
        Ok(Outcome::Success)
    }
}

impl Args {
    /// Draws a differential flame graph. Both profiles get the same selection and inline mode.
    fn compare(
        &self,
        conversion: &Conversion,
        baseline: &PathBuf,
        messages: &Messages,
    ) -> anyhow::Result<Outcome> {
        ensure!(conversion.target == Target::Flamegraph, "--baseline is for --to flamegraph");
        let old = self.read(slice::from_ref(baseline), messages)?;
        let old = conversion.prepare(old, messages)?;
        let new = conversion.prepare(self.read(&self.inputs, messages)?, messages)?;
        ensure!(
            old.run_count().is_some() && old.run_count() == new.run_count(),
            "the two profiles add up different numbers of runs; `inlinegrind view --baseline` \
             compares their means"
        );
        conversion.draw(&new, Some(&old), messages)?;
        Ok(Outcome::Success)
    }

    fn read(&self, paths: &[PathBuf], messages: &Messages) -> anyhow::Result<Stacks> {
        let profile = self.load.with_stacks(true).merged(paths, messages)?;
        stacks_of(profile).with_context(|| match paths {
            [path] => format!("cannot export {}", path.display()),
            _ => "cannot export the input".to_owned(),
        })
    }
}

/// Whether the inline chains came from pseudo probes.
fn has_probes(stacks: &Stacks) -> bool {
    stacks.frames().iter().any(|frame| frame.scopes()[0].function.probe.is_some())
}
