//! How far an explanation can be trusted.

use callgrind_fmt::FileId;
use rustc_hash::FxHashMap;

use super::explanation::{Explanation, JudgedCall};
use crate::error::Warning;
use crate::tree::{Cause, Inlinability};

/// Among more calls than this, a single one that differs is no sign of another build. Compilers
/// merge calls and misplace a few.
const FEW_CALLS: usize = 10;

/// How much of the cost of real calls the logs account for.
///
/// It adds up [`Cost::own`](crate::Cost::own) over the direct calls within each object that the
/// logs are about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// Calls with a reason from the compiler.
    pub with_reason: i64,
    /// Calls with a known [`Cause`] for having none.
    pub with_cause: i64,
    /// The other calls.
    pub unexplained: i64,
}

impl Explanation<'_> {
    /// How much the logs could explain.
    pub fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        for JudgedCall { observed, verdict, inlinability, .. } in &self.calls {
            let is_within =
                self.symbols[observed.caller].object == self.symbols[observed.callee].object;
            let share = match (&verdict.cause, verdict.join) {
                _ if observed.is_inlined || !is_within => continue,
                (Some(Cause::Indirect | Cause::OtherObject), _) => continue,
                (Some(Cause::Contradicted), _) | (None, None) => &mut coverage.unexplained,
                // C1's refusal explains a call in C1's code, but that of GCC's early pass does not.
                (Some(Cause::OnlyProvisional), _)
                    if *inlinability != Some(Inlinability::WarmUp) =>
                {
                    &mut coverage.unexplained
                }
                (Some(_), _) => &mut coverage.with_cause,
                (None, Some(_)) => &mut coverage.with_reason,
            };
            *share = share.saturating_add(observed.cost.own);
        }
        coverage
    }

    /// Signs that the logs are from another build than the profile.
    pub fn warnings(&self) -> Vec<Warning> {
        let joined = || self.calls.iter().filter(|call| call.verdict.join.is_some());
        let least = match joined().count() {
            0 if self.calls.is_empty() || self.decisions.site_count() == 0 => return Vec::new(),
            0 => return vec![Warning::NothingInCommon],
            1..=FEW_CALLS => 1,
            _ => 2,
        };
        // An edit moves the calls of one file only, so each is counted by itself.
        let mut files: FxHashMap<FileId, (usize, usize)> = FxHashMap::default();
        for JudgedCall { observed, verdict, .. } in joined() {
            let (differing, shared) = files.entry(observed.site.file).or_default();
            *differing +=
                usize::from(verdict.has_moved || verdict.cause == Some(Cause::Contradicted));
            *shared += 1;
        }
        files.retain(|_, &mut (differing, shared)| differing >= least && differing * 3 >= shared);
        let worst = files.into_iter().max_by_key(|&(file, (differing, _))| (differing, file));
        let warning = worst.map(|(file, (differing, shared))| {
            let file = self.symbols[file].to_str().into_owned();
            Warning::OtherBuild { file, differing, shared }
        });
        warning.into_iter().collect()
    }
}
