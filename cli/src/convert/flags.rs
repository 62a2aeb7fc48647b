//! The flags that converters share with the commands that rewrite a callgrind file.

use anyhow::{Context, ensure};
use callgrind_fmt::Profile;
use stacks::{InlineMode, Inlining, Libraries};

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

    #[command(flatten)]
    libraries: LibraryFlags,
}

impl InlineFlags {
    pub(crate) fn inlining(&self) -> anyhow::Result<Inlining> {
        let is_used = self.libraries.library.is_empty() || self.inline == InlineMode::Own;
        ensure!(is_used, "--library has no effect without --inline own");
        Inlining::new(self.inline, &self.libraries.library).context("--library")
    }
}

/// The flag of every command that tells the user's own code from that of libraries.
#[derive(Debug, clap::Args)]
pub(crate) struct LibraryFlags {
    /// Take these source files for library code too, and not for your own (repeatable)
    #[arg(long, value_name = "GLOB")]
    library: Vec<String>,
}

impl LibraryFlags {
    pub(crate) fn libraries(&self) -> anyhow::Result<Libraries> {
        Libraries::new(&self.library).context("--library")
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
