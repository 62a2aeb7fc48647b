//! `callgrind-inline`.

use std::path::PathBuf;

use callgrind_fmt::{Header, Part};
use symbols::Finder;

use crate::convert::{InlineFlags, SaveFlags, write_profile};
use crate::search::SearchFlags;
use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::Load;

const EXAMPLES: &str = "\
Examples:
  valgrind --tool=callgrind --dump-instr=yes --separate-callers=100 \\
    --callgrind-out-file=raw.out ./app
  callgrind-inline raw.out | callgrind-report --inlines
  callgrind-inline raw.out | callgrind-export -o flame.svg
  callgrind-inline frames.out --inline caller -o caller.out";

/// Charge inlined code to its call site in a callgrind profile that has addresses
///
/// Takes a Valgrind profile made with --dump-instr=yes and attributes it from the binaries' DWARF,
/// or changes the mode of a profile that has inlined functions already. If Valgrind also had
/// --separate-callers=100, the result has stacks.
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-inline", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile. Several are merged [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    saving: SaveFlags,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    inline: InlineFlags,

    #[command(flatten)]
    search: SearchFlags,
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn writes_profile(&self) -> bool {
        true
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let first = self.files.first().map(PathBuf::as_path);
        let (inlining, finder) = (self.inline.inlining()?, Finder::new(self.search.paths(first)?));
        let mut profile =
            self.load.with_stacks(!self.saving.no_stacks).merged(&self.files, messages)?;
        let had_jumps =
            |part: &Part| part.header().descriptions.contains(&Header::JUMPS_DROPPED.into());
        if profile.parts().iter().any(had_jumps) {
            messages.note("left out the jumps, which belong to no stack; --no-stacks keeps them");
        }
        symbols::identity::identify(&mut profile, &finder);
        let has_copies = profile.symbols().routines().any(|(_, routine)| routine.inlined.is_some());
        if !profile.positions().instr && !has_copies {
            messages.warn(
                "the profile has no addresses, so it is left as it is; \
                 run Valgrind with --dump-instr=yes",
            );
        }
        let (result, warnings) = inline_attrib::Reattribution::new(&profile, &finder, &inlining)?;
        messages.report(&warnings);
        let output = &self.common.output;
        // Dropping stacks needs the whole profile, and so does the summary for a terminal.
        if profile.has_stacks() || output.defaults_to_terminal() {
            write_profile(&self.saving.apply(result.to_profile()?), output, messages)?;
        } else {
            output.write(messages, |out| Ok(result.write(out)?))?;
        }
        Ok(Outcome::Success)
    }
}
