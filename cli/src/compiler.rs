//! The flags and messages of the profiles for BOLT and clang.

use converters::compiler::{self, Format};
use stacks::Stacks;
use symbols::Finder;

use crate::shell::Messages;

/// The flags that go with `--to bolt-yaml`, `--to bolt-fdata` and `--to llvm-profile`.
#[derive(Debug, clap::Args)]
#[group(id = "compiler")]
pub(crate) struct Flags {
    /// The binary that a BOLT or LLVM profile describes, by path or file name [default: the costliest]
    #[arg(long, value_name = "FILE")]
    pub(crate) object: Option<String>,
}

/// How stacks were made from a recording.
#[derive(Debug, Default)]
pub(crate) struct Origin {
    pub(crate) finder: Finder,
    pub(crate) pseudo_probes: bool,
}

impl Flags {
    /// The text of a profile for BOLT or clang.
    pub(crate) fn render(
        &self,
        stacks: &Stacks,
        format: Format,
        finder: &Finder,
        messages: &Messages,
    ) -> anyhow::Result<String> {
        let written = compiler::write(stacks, format, self.object.as_deref(), finder)?;
        if self.object.is_none() && written.samples_elsewhere > 0 {
            messages.note(format_args!(
                "describing {}, which has {} of the {} samples; --object names another binary",
                written.object,
                written.samples,
                written.samples + written.samples_elsewhere,
            ));
        }
        messages.warn_all(written.warnings);
        Ok(written.text)
    }
}
