//! Profiles that BOLT and clang optimise with, made from time samples.
//!
//! Each describes one binary. Its sampled functions are split into blocks, and how often each
//! block ran is estimated from where the samples fell.

mod agreement;
mod bolt;
mod counts;
mod flow;
mod llvm;
mod samples;

use std::path::Path;

use stacks::Stacks;
use symbols::binary::{Finder, NotFound};
use symbols::probes::{self, ProbeTable};

pub(crate) use self::bolt::is_bolt_yaml;
pub use self::bolt::{ImportError, read_bolt_yaml};
use self::samples::Samples;

/// Which kind of profile to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// BOLT's list of sampled addresses.
    BoltFdata,
    /// BOLT 22's YAML, with the counts of blocks, edges and calls.
    BoltYaml {
        /// Whether to add the inline tree and the probes, by which BOLT matches blocks.
        pseudo_probes: bool,
    },
    /// LLVM's text sample profile, keyed by probes if the binary has them and else by lines.
    LlvmProfile,
}

/// A finished profile.
#[derive(Debug)]
#[non_exhaustive]
pub struct Written {
    /// The contents of the file.
    pub text: String,
    /// The path of the binary that it describes.
    pub object: String,
    /// How many samples fell in that binary.
    pub samples: u64,
    /// How many fell elsewhere.
    pub samples_elsewhere: u64,
    /// What was left out.
    pub warnings: Vec<String>,
}

/// Why no profile can be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The stacks are too many and too deep.
    #[error(transparent)]
    TooManyFrames(#[from] crate::TooManyFrames),
    /// The stacks have no addresses in any executable or library.
    #[error("no sample fell in an executable or a library")]
    NoSamples,
    /// The object that was asked for is not among the sampled ones, or is more than one of them.
    #[error("{wanted} must name exactly one of the sampled objects: {}", sampled.join(", "))]
    NoSuchObject {
        /// What was asked for.
        wanted: String,
        /// The sampled objects, costliest first.
        sampled: Vec<String>,
    },
    /// The binary is not on this machine.
    #[error("cannot describe {0}")]
    NotFound(String, #[source] NotFound),
    /// The binary's probes do not decode.
    #[error("cannot read the pseudo probes of {0}")]
    Probes(String, #[source] probes::Error),
    /// Probes were asked for, and the binary has none.
    #[error("{0} has no pseudo probes; compile it with -g -fpseudo-probe-for-profiling")]
    NoProbes(String),
    /// Nothing ties the binary's code to its source.
    #[error("{0} has neither pseudo probes nor DWARF; compile it with -g")]
    NoSource(String),
    /// Every sample had to be left out.
    #[error("none of the samples in {0} can be used: {1}")]
    NothingUsable(String, String),
}

/// Describes the binary that `object` names by path or by file name, or else the costliest.
///
/// The first event of `stacks` counts. The probes and the DWARF are read afresh, so it does not
/// matter what the frames were attributed with.
pub fn write(
    stacks: &Stacks,
    format: Format,
    object: Option<&str>,
    finder: &Finder,
) -> Result<Written, Error> {
    let samples = Samples::gather(stacks, object)?;
    let path = || samples.object.path.clone();
    let find = |path: &Path| finder.find(path, samples.object.build_id.as_deref());
    let found = samples.object.found.as_deref().and_then(|found| find(found).ok());
    let binary = found.map_or_else(|| find(samples.object.path.as_ref()), Ok);
    let binary = binary.map_err(|cause| Error::NotFound(path(), cause))?;
    let probes = || ProbeTable::read(&binary).map_err(|cause| Error::Probes(path(), cause));

    let mut losses = samples::Losses::default();
    let mut warnings = Vec::new();
    let text = match format {
        Format::BoltFdata => bolt::fdata(&binary, &samples, &mut losses),
        Format::BoltYaml { pseudo_probes } => {
            let required = || probes()?.ok_or_else(|| Error::NoProbes(path()));
            let table = pseudo_probes.then(required).transpose()?;
            let functions = counts::estimate(&binary, &samples, &mut losses);
            bolt::yaml(&binary, &samples, &functions, table.as_ref())
        }
        Format::LlvmProfile => {
            let functions = counts::estimate(&binary, &samples, &mut losses);
            match probes()? {
                Some(table) => {
                    warnings
                        .extend(table.problem().map(|problem| format!("{}: {problem}", path())));
                    llvm::by_probes(&table, &functions, &mut losses)
                }
                None => {
                    let code = functions.iter().flat_map(|f| &f.blocks).map(|block| &block.code);
                    let addresses = code.flat_map(|block| &block.instructions).map(|it| it.address);
                    let chains = symbols::dwarf_chains(&binary, finder, addresses.collect());
                    let chains = chains.ok_or_else(|| Error::NoSource(path()))?;
                    llvm::by_lines(&chains, &functions, &mut losses)
                }
            }
        }
    };
    if losses.total() == samples.total() {
        return Err(Error::NothingUsable(path(), losses.causes().join("; ")));
    }
    let left_out = |cause| format!("left out of the profile of {}: {cause}", path());
    warnings.extend(losses.causes().into_iter().map(left_out));
    Ok(Written {
        text,
        object: path(),
        samples: samples.total(),
        samples_elsewhere: samples.elsewhere,
        warnings,
    })
}
