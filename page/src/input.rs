//! One profile, and how much of its detail the page keeps.

use callgrind_fmt::Profile;

use crate::catalog::Build;
use crate::code::Code;
use crate::hosts::Hosts;

/// A graph keeps the lines of its hottest functions until it has this many cost records. Those of
/// the listed functions are always kept.
const RECORD_BUDGET: usize = 250_000;

pub(crate) struct Input<'a> {
    pub(crate) build: &'a Build<'a>,
    /// The instructions of the listed functions. A baseline has none.
    pub(crate) code: Option<&'a Code>,
    /// By routine, whether it gets source and disassembly.
    pub(crate) is_listed: Vec<bool>,
    /// By routine, whether a graph's self cost keeps its lines.
    pub(crate) keeps_lines: Vec<bool>,
}

impl<'a> Input<'a> {
    /// The first `listings` of `hosts` are listed.
    pub(crate) fn new(
        build: &'a Build<'a>,
        hosts: &Hosts,
        listings: usize,
        code: Option<&'a Code>,
    ) -> Self {
        let with_lines = hosts_within_budget(build.profile(), hosts).max(listings);
        let routines_of_first = |count| hosts.routines_in(hosts.hottest(count));
        let (is_listed, keeps_lines) = (routines_of_first(listings), routines_of_first(with_lines));
        Self { build, code, is_listed, keeps_lines }
    }
}

fn hosts_within_budget(profile: &Profile, hosts: &Hosts) -> usize {
    let symbols = profile.symbols();
    let mut records = vec![0_usize; symbols.routines().len()];
    for (site, _) in profile.parts().iter().flat_map(|part| part.costs()) {
        records[hosts.of(symbols[site.function].routine).index()] += 1;
    }
    let mut spent = 0;
    let affordable = hosts.ranked.iter().take_while(|host| {
        spent += records[host.index()];
        spent <= RECORD_BUDGET
    });
    affordable.count()
}
