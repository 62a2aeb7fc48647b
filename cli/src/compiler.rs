//! The flags and messages of the profiles for BOLT and clang.

use std::io::Read;
use std::path::Path;

use anyhow::Context;
use converters::compiler::{self, Format};
use inline_attrib::binary::{Binary, Finder};
use inline_attrib::stacks::Stacks;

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

/// Reads BOLT's YAML, with the names of inlined functions from `binary`.
pub(crate) fn import(
    yaml: impl Read,
    binary: Option<&Path>,
    messages: &Messages,
) -> anyhow::Result<Stacks> {
    let open = |path| Binary::open(path).with_context(|| format!("cannot open {}", path.display()));
    let (stacks, warnings) =
        compiler::read_bolt_yaml(yaml, binary.map(open).transpose()?.as_ref())?;
    messages.warn_all(warnings);
    Ok(stacks)
}
