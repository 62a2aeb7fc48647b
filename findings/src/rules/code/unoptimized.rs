//! Code that was compiled without optimisation.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::code::{GccFlags, Listing};
use crate::library::Language;
use crate::view::{Descent, HotLine, View, sum};
use crate::{Evidence, Finding, Kind};

const REASON: &str = "it keeps each variable on the stack, and loads it again for each use";

const ALL_FILES: &str = "build all files and libraries with -O2; of a template's copies, the linker \
    keeps any one";

pub(super) fn applies_to(listing: &Listing<'_>) -> bool {
    listing.function.looks_unoptimized()
}

/// One finding for each function of the user's, on its costliest line. It includes the templates
/// and generics of libraries below it, which were compiled with the same flags.
pub(super) fn find(
    view: &View<'_>,
    listings: &[&Listing<'_>],
    optimized: &[&Listing<'_>],
) -> Vec<Finding> {
    let by_routine = FxHashMap::from_iter(listings.iter().map(|&it| (it.routine, it)));
    let host = |routine| by_routine.get(&view.symbols.host(routine)).copied();
    let leaf =
        |descent: &Descent| host(descent.path.last().copied().unwrap_or(descent.from.routine));
    let cost =
        |line: &HotLine| sum(line.below.iter().filter(|it| leaf(it).is_some()).map(|it| it.cost));

    let is_optimized = |routine| {
        let real = view.symbols.host(routine);
        let listing = optimized.iter().find(|listing| listing.routine == real);
        listing.is_some_and(|it| GccFlags::of(it).is_none_or(|flags| flags.level() != "-O0"))
    };

    let mut by_function = IndexMap::<_, Vec<&HotLine>>::new();
    for line in view.lines.iter().filter(|line| cost(line) > 0) {
        by_function.entry((&line.place.file, &line.place.function)).or_default().push(line);
    }
    let describe = |lines: Vec<&HotLine>| {
        let worst = lines.iter().max_by_key(|line| cost(line))?;
        let listing = worst.below.iter().find_map(leaf)?;
        let total = sum(lines.iter().map(|line| cost(line)));
        let language = Language::of(&worst.place.file, &worst.place.function);
        let mut remedy = remedy(listing, language, view.is_hot(total))?;
        let mut summary = "this function was built without optimisation".to_owned();
        if view.is_hot(total) && is_optimized(worst.below[0].from.routine) {
            let callee = view.brief_name(listing.routine);
            summary = format!("this calls {callee}, which was built without optimisation");
            remedy = if language == Language::Rust { remedy } else { ALL_FILES };
        }
        let place = worst.place.clone();
        let mut finding =
            Finding::new(Kind::Unoptimized, place, total, Evidence::MachineCode, summary, REASON);
        let mut descents =
            lines.iter().flat_map(|line| &line.below).filter(|it| leaf(it).is_some());
        finding.cost_is_estimate = descents.any(|descent| descent.is_estimate);
        Some(finding.with_remedy(remedy))
    };
    by_function.into_values().filter_map(describe).collect()
}

/// Reading the flags takes time, so it is done only for a finding that will be listed.
fn remedy(listing: &Listing<'_>, language: Language, is_listed: bool) -> Option<&'static str> {
    let is_optimized_file = || GccFlags::of(listing).is_some_and(|flags| flags.level() != "-O0");
    Some(match language {
        Language::Rust => "build with --release, or with an opt-level of 2 or 3",
        Language::Other => return None,
        _ if is_listed && is_optimized_file() => {
            "remove the pragma or attribute that turns optimisation off, or the volatile on its variables"
        }
        _ => "build this file with -O2",
    })
}
