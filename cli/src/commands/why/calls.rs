//! The functions that were not inlined, each with its call sites, reasons and remedies.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use callgrind_fmt::Symbols;
use decisions::{Call, Callee, Cause, Coverage, Inlinability};
use stacks::shorten::Shortener;
use unicode_width::UnicodeWidthStr;
use views::percent;

use super::figures::{Figures, PERCENT_WIDTH};
use super::layout::{Layout, Span, dim};
use crate::toolkit::{TerminalStyle, grouped};

/// How many call sites a function shows, unless all were asked for.
const MAX_SITES: usize = 3;

/// The calls that are written in one place and have one explanation. There are several if the
/// caller was inlined into several functions, or if its code was duplicated.
struct Site<'a> {
    calls: Vec<&'a Call>,
    own: i64,
    explanation: Explanation,
}

/// What to say about a call. Sites that share it are listed together.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone)]
struct Explanation {
    why: String,
    remedy: Option<String>,
}

pub(super) struct CallList<'a> {
    pub(super) style: TerminalStyle,
    pub(super) figures: Figures<'a>,
    pub(super) symbols: &'a Symbols,
    pub(super) names: &'a Shortener,
    pub(super) shows_all_sites: bool,
}

impl CallList<'_> {
    /// Lists the first `top` of `callees`.
    pub(super) fn write(
        &self,
        out: &mut dyn Write,
        callees: &[Callee],
        top: usize,
    ) -> io::Result<()> {
        if callees.is_empty() {
            return self.style.line(out, Style::new(), "Found no call that could be inlined.");
        }
        let event = self.figures.metric.name();
        let title = format!("Calls that were not inlined, by the likely gain in {event}");
        self.style.line(out, Style::new(), title)?;
        writeln!(out)?;

        let columns =
            [("Gain", PERCENT_WIDTH), ("Self", self.figures.width()), ("%", PERCENT_WIDTH)];
        let mut layout =
            Layout::start(out, self.style, self.names, &columns, "Callee and callers")?;
        for (index, callee) in callees.iter().take(top).enumerate() {
            if index > 0 {
                layout.blank_line()?;
            }
            self.write_callee(&mut layout, callee)?;
        }
        self.style.more(out, callees.len().saturating_sub(top))
    }

    fn write_callee(&self, layout: &mut Layout, callee: &Callee) -> io::Result<()> {
        let [own, share] = self.figures.value_and_share(callee.own, callee.own_is_estimate);
        let routine = &self.symbols[callee.routine];
        let name = (layout.name(&routine.name.to_str(), routine.line, 0), Style::new().bold());
        layout.row(&[self.figures.rough_share(callee.gain), own, share], &[name])?;

        let mut sites = sites(&callee.calls);
        let has_several = sites.len() > 1;
        let with_cost = sites.iter().filter(|site| site.own != 0).count();
        let shown = if self.shows_all_sites { sites.len() } else { with_cost.clamp(1, MAX_SITES) };
        let hidden = sites.len().saturating_sub(shown);
        sites.truncate(sites.len() - hidden);
        while let Some(first) = sites.first() {
            let explanation = first.explanation.clone();
            let alike: Vec<_> =
                sites.extract_if(.., |site| site.explanation == explanation).collect();
            for site in &alike {
                self.write_site(layout, site, has_several)?;
            }
            layout.prose("  why: ", (explanation.why, Style::new()))?;
            if let Some(remedy) = explanation.remedy {
                layout.prose("  try: ", (remedy, AnsiColor::Green.on_default()))?;
            }
        }
        match hidden {
            0 => Ok(()),
            1 => layout.prose("  ", dim("and 1 more site")),
            _ => layout.prose("  ", dim(format!("and {} more sites", grouped(hidden as u64)))),
        }
    }

    fn write_site(&self, layout: &mut Layout, site: &Site, shows_cost: bool) -> io::Result<()> {
        let call = site.calls[0];
        let mut figures: Vec<Span> = Vec::new();
        if shows_cost {
            let costs = || site.calls.iter().filter_map(|call| call.cost);
            let is_estimate = costs().any(|cost| cost.own_is_estimate);
            let values = self.figures.value_and_share(site.own, is_estimate);
            figures = [dim("")].into_iter().chain(values.map(|(text, _)| dim(text))).collect();
        }
        let Some(caller) = call.caller_id else { return Ok(()) };
        match &call.cause {
            Some(Cause::CallerLost) => {
                return layout
                    .row(&figures, &[dim("  from a caller that the stacks seem to lack")]);
            }
            Some(Cause::Through(function)) => {
                return write_caller(layout, &figures, function, ", which left no frame");
            }
            _ => {}
        }
        // The line says as much as the bytecode index, and leaves more room for the name.
        let mut place = call.place.clone();
        place.bytecode_index.take_if(|_| place.line.is_some());
        let place = layout.place(&place).map(|it| format!(" at {it}")).unwrap_or_default();
        write_caller(layout, &figures, &self.symbols[caller].name.to_str(), &place)?;

        // One more line says how sure the join is, or else which real function made the call.
        let mut hosts: Vec<_> = site.calls.iter().filter_map(|call| call.caller_id).collect();
        hosts.retain(|&caller| self.symbols[caller].inlined.is_some());
        hosts.iter_mut().for_each(|caller| *caller = self.symbols.host(*caller));
        let first_host = hosts.first().copied();
        hosts.sort_unstable();
        hosts.dedup();
        let detail = if call.is_joined_by_name_only() {
            "    joined by name only".to_owned()
        } else if let Some(host) = first_host {
            let front = "    inlined in ";
            let more = if hosts.len() > 1 {
                format!(" and {} more", hosts.len() - 1)
            } else {
                String::new()
            };
            let host = self.symbols[host].name.to_str();
            format!("{front}{}{more}", layout.brief_name(&host, front.len() + more.len()))
        } else {
            return Ok(());
        };
        layout.row(&[], &[dim(detail)])
    }

    /// Says what the gain is, and how much own cost is behind each kind of call that is left out.
    pub(super) fn write_footer(
        &self,
        out: &mut dyn Write,
        has_callees: bool,
        left_out: &BTreeMap<Inlinability, i64>,
    ) -> io::Result<()> {
        writeln!(out)?;
        if has_callees {
            let legend = "Gain roughly estimates the cost of calling. What inlining would enable comes on top.";
            self.style.line(out, Style::new().dimmed(), legend)?;
        }
        // A kind that would round to 0.0% is not worth a mention.
        let kinds: Vec<String> = left_out
            .iter()
            .filter(|&(_, &cost)| {
                cost.saturating_abs() > self.figures.total.saturating_abs() / 2000
            })
            .map(|(&inlinability, &cost)| {
                format!("{} {}", self.figures.percent(cost), kind(inlinability))
            })
            .collect();
        if kinds.is_empty() {
            return Ok(());
        }
        let text = format!("Left out (--all shows them): {}.", kinds.join(", "));
        self.style.line(out, Style::new().dimmed(), text)
    }
}

fn write_caller(layout: &mut Layout, figures: &[Span], name: &str, rest: &str) -> io::Result<()> {
    let front = "  from ";
    let name = layout.brief_name(name, front.len() + rest.width());
    layout.row(figures, &[dim(front), (name, Style::new()), dim(rest)])
}

/// Merges calls into sites, the costliest first.
fn sites(calls: &[Call]) -> Vec<Site<'_>> {
    let mut sites: BTreeMap<_, Site> = BTreeMap::new();
    for call in calls {
        let explanation = Explanation { why: why(call), remedy: call.remedy() };
        let place = &call.place;
        // Where a frame is missing, the place is that of the call to the function that left none.
        let (caller, position) = match &call.cause {
            Some(Cause::Through(function)) => (Some(function), None),
            Some(Cause::CallerLost) => (None, None),
            _ => {
                let position = (&place.file, place.line, place.column, place.bytecode_index);
                (call.caller.as_ref(), Some(position))
            }
        };
        let key = (caller, position, explanation.clone());
        let site = sites.entry(key).or_insert(Site { calls: Vec::new(), own: 0, explanation });
        site.own = site.own.saturating_add(call.cost.map_or(0, |cost| cost.own));
        site.calls.push(call);
    }
    let mut sites: Vec<_> = sites.into_values().collect();
    sites.sort_by_key(|site| std::cmp::Reverse(site.own));
    sites
}

fn why(call: &Call) -> String {
    match &call.cause {
        // The line above it names the function, which the note would name again.
        Some(Cause::Through(_)) if call.reason().is_none() => "no decision recorded".to_owned(),
        _ => call.why(),
    }
}

fn kind(inlinability: Inlinability) -> &'static str {
    match inlinability {
        Inlinability::OtherObject => "across objects",
        Inlinability::Indirect => "indirect",
        Inlinability::Recursive => "recursive",
        Inlinability::WarmUp => "before the JIT had optimised them",
        _ => "outside the logs",
    }
}

/// Says how much of the cost the logs account for.
pub(super) fn write_coverage(
    out: &mut dyn Write,
    style: TerminalStyle,
    coverage: Coverage,
) -> io::Result<()> {
    let [reason, cause, neither] =
        [coverage.with_reason, coverage.with_cause, coverage.unexplained].map(|it| it as f64);
    let whole = reason + cause + neither;
    if whole == 0.0 {
        return style.line(
            out,
            Style::new(),
            "No cost is behind a direct call within the program.",
        );
    }
    let [reason, cause] = [reason, cause].map(|it| percent(it / whole));
    let text = format!(
        "Of the cost of direct calls, {reason} has the compiler's reason, and {cause} a known cause \
         for none."
    );
    style.line(out, Style::new().dimmed(), text)
}
