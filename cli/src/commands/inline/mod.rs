//! `callgrind-inline`.

use std::path::PathBuf;

use callgrind_fmt::{Header, Part};

use crate::convert::{InlineFlags, SaveFlags, write_profile};
use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::Load;

const EXAMPLES: &str = "\
Examples:
  valgrind --tool=callgrind --dump-instr=yes --separate-callers=100 ./app
  callgrind-inline callgrind.out.1234 | callgrind-report --inlines
  callgrind-inline callgrind.out.1234 | callgrind-export -o flame.svg
  callgrind-inline frames.out --inline caller -o caller.out";

/// Charge inlined code to its call site in a callgrind profile that has addresses
///
/// Takes a Valgrind profile made with --dump-instr=yes and attributes it from the binaries' DWARF,
/// or changes the mode of a profile that has inlined functions already. If Valgrind also had
/// --separate-callers=100, the result has stacks.
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-inline", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile. Several are merged [default: standard input, or else callgrind.out]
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
        let (inlining, finder) = (self.inline.inlining()?, self.load.finder(first)?);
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
        let has_stacks = profile.has_stacks();
        let (result, warnings) = inline_attrib::Reattribution::new(profile, &finder, &inlining)?;
        messages.report(&warnings);
        let output = &self.common.output;
        // Dropping stacks needs the whole profile, and so does the summary for a terminal.
        if has_stacks || output.defaults_to_terminal() {
            let mut attributed = result.into_profile()?;
            // Inlined functions bring source files of their own.
            symbols::identity::identify(&mut attributed, &finder);
            write_profile(&self.saving.apply(attributed), output, messages)?;
        } else {
            output.write(messages, |out| Ok(result.write(out)?))?;
        }
        Ok(Outcome::Success)
    }
}
