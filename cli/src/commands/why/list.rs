//! The functions that were not inlined, each with its call sites, reasons and remedies.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use callgrind_fmt::{RoutineId, Symbols};
use decisions::{Call, Cause, Coverage, Finding, Inliner, Join, Prospect};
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

pub(super) struct List<'a> {
    pub(super) style: TerminalStyle,
    pub(super) figures: Figures<'a>,
    pub(super) symbols: &'a Symbols,
    pub(super) names: &'a Shortener,
    pub(super) shows_all_sites: bool,
}

impl List<'_> {
    /// Lists the first `top` of `findings`.
    pub(super) fn write(
        &self,
        out: &mut dyn Write,
        findings: &[Finding],
        top: usize,
    ) -> io::Result<()> {
        if findings.is_empty() {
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
        for (index, finding) in findings.iter().take(top).enumerate() {
            if index > 0 {
                layout.blank_line()?;
            }
            self.write_finding(&mut layout, finding)?;
        }
        self.style.more(out, findings.len().saturating_sub(top))
    }

    fn write_finding(&self, layout: &mut Layout, finding: &Finding) -> io::Result<()> {
        let [own, share] = self.figures.value_and_share(finding.own, finding.own_is_estimate);
        let callee = (self.name(layout, finding.callee, 0), Style::new().bold());
        layout.row(&[self.figures.rough_share(finding.gain), own, share], &[callee])?;

        let mut sites = sites(&finding.calls);
        let has_several = sites.len() > 1;
        let hidden = if self.shows_all_sites { 0 } else { sites.len().saturating_sub(MAX_SITES) };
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
        if call.cause == Some(Cause::CallerLost) {
            return layout.row(&figures, &[dim("  from a caller that the stacks seem to lack")]);
        }
        // The line says as much as the bytecode index, and leaves more room for the name.
        let mut place = call.place.clone();
        place.bytecode_index.take_if(|_| place.line.is_some());
        let place = layout.place(&place).map(|it| format!(" at {it}")).unwrap_or_default();
        let name = self.name(layout, caller, "  from ".len() + place.width());
        layout.row(&figures, &[dim("  from "), (name, Style::new()), dim(place)])?;

        // One more line says what lies between the call in the source and the call that ran.
        let mut hosts: Vec<_> = site.calls.iter().filter_map(|call| call.caller_id).collect();
        hosts.retain(|&caller| self.symbols[caller].inlined.is_some());
        hosts.iter_mut().for_each(|caller| *caller = self.symbols.host(*caller));
        let first_host = hosts.first().copied();
        hosts.sort_unstable();
        hosts.dedup();
        let detail = if let Some(Cause::Through(function)) = &call.cause {
            let front = "    by way of ";
            format!("{front}{}", layout.name(function, None, front.len()))
        } else if call.join == Some(Join::Name) && call.inliner != Some(Inliner::V8) {
            // V8's trace never has positions, so this would be said of all its calls.
            "    joined by name only".to_owned()
        } else if let Some(host) = first_host {
            let front = "    inlined in ";
            let more = if hosts.len() > 1 {
                format!(" and {} more", hosts.len() - 1)
            } else {
                String::new()
            };
            format!("{front}{}{more}", self.name(layout, host, front.len() + more.len()))
        } else {
            return Ok(());
        };
        layout.row(&[], &[dim(detail)])
    }

    fn name(&self, layout: &Layout, routine: RoutineId, taken: usize) -> String {
        let routine = &self.symbols[routine];
        layout.name(&routine.name.to_str(), routine.line, taken)
    }

    /// Says what the gain is, and how much own cost is behind each kind of call that is left out.
    pub(super) fn write_footer(
        &self,
        out: &mut dyn Write,
        has_findings: bool,
        left_out: &BTreeMap<Prospect, i64>,
    ) -> io::Result<()> {
        writeln!(out)?;
        if has_findings {
            let legend = "Gain roughly estimates the cost of calling. What inlining would enable comes on top.";
            self.style.line(out, Style::new().dimmed(), legend)?;
        }
        // A kind that would round to 0.0% is not worth a mention.
        let kinds: Vec<String> = left_out
            .iter()
            .filter(|&(_, &cost)| {
                cost.saturating_abs() > self.figures.total.saturating_abs() / 2000
            })
            .map(|(&prospect, &cost)| format!("{} {}", self.figures.percent(cost), kind(prospect)))
            .collect();
        if kinds.is_empty() {
            return Ok(());
        }
        let text = format!("Left out (--all shows them): {}.", kinds.join(", "));
        self.style.line(out, Style::new().dimmed(), text)
    }
}

/// Merges calls into sites, the costliest first.
fn sites(calls: &[Call]) -> Vec<Site<'_>> {
    let mut sites: BTreeMap<_, Site> = BTreeMap::new();
    for call in calls {
        let explanation = Explanation { why: why(call), remedy: call.remedy() };
        let place = &call.place;
        let through = match &call.cause {
            Some(Cause::Through(function)) => Some(function),
            _ => None,
        };
        let position = (&place.file, place.line, place.column, place.bytecode_index);
        let key = (&call.caller, position, through, explanation.clone());
        let site = sites.entry(key).or_insert(Site { calls: Vec::new(), own: 0, explanation });
        site.own = site.own.saturating_add(call.cost.map_or(0, |cost| cost.own));
        site.calls.push(call);
    }
    let mut sites: Vec<_> = sites.into_values().collect();
    sites.sort_by_key(|site| std::cmp::Reverse(site.own));
    sites
}

/// The compiler's reason, or else what is known in its place.
fn why(call: &Call) -> String {
    let Some((reason, inliner)) = call.reason().zip(call.inliner) else {
        return match &call.cause {
            // The line above it names the function.
            Some(Cause::Through(_)) => "no decision recorded".to_owned(),
            _ => call.note().unwrap_or_else(|| call.messages.join("; ")),
        };
    };
    match &call.cause {
        Some(doubt @ Cause::Namesakes) => format!("{reason} [{inliner}; {doubt}]"),
        _ => format!("{reason} [{inliner}]"),
    }
}

fn kind(prospect: Prospect) -> &'static str {
    match prospect {
        Prospect::OtherObject => "across objects",
        Prospect::Indirect => "indirect",
        Prospect::Recursive => "recursive",
        Prospect::WarmUp => "before the JIT had optimised them",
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
    let [explained, reason, cause] = [reason + cause, reason, cause].map(|it| percent(it / whole));
    let sum = format!("Explained {explained} of the cost of direct calls within the program:");
    style.line(out, Style::new(), sum)?;
    let parts =
        format!("{reason} by the compiler's reasons, {cause} by a known cause for having none.");
    style.line(out, Style::new(), parts)
}
