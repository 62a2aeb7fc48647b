//! The sentences and figures that the table and the Markdown report share.

use anstyle::{AnsiColor, Style};
use callgrind_fmt::{Name, Presence, Side, Unit, Value};
use compare::{
    Blindness, BySide, CallState, Cause, Check, Comparison, CostKind, Delta, FunctionChange, Gate,
    Growth, InliningChange, Judged, Listing, Method, Standing,
};
use stacks::brief_name;
use views::Notation;

use crate::toolkit::{BOUND_MARK, inlining_mark, place};

/// A name in a sentence is shortened to this many columns.
pub(super) const NAME_WIDTH: usize = 60;

/// A report names this many findings, and its JSON has them all.
const MAX_FINDINGS: usize = 3;

/// Puts one event of a comparison into words.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a> {
    pub(super) comparison: &'a Comparison<'a>,
    event: usize,
    notation: Notation,
    /// Marks text that comes from a profile or a log, so that it stays text.
    quote: fn(&str) -> String,
}

impl<'a> Words<'a> {
    pub(crate) fn new(comparison: &'a Comparison<'a>, notation: Notation) -> Self {
        Self { comparison, event: comparison.event(), notation, quote: str::to_owned }
    }

    pub(super) fn quoting(self, quote: fn(&str) -> String) -> Self {
        Self { quote, ..self }
    }

    pub(crate) fn of_event(self, event: usize) -> Self {
        Self { event, ..self }
    }

    /// The name of the event. The usual ones need no quoting.
    pub(super) fn event(self) -> String {
        self.event_name(self.comparison.diff().events()[self.event].shown_name())
    }

    fn event_name(self, name: &str) -> String {
        let is_word = |word: &str| !word.is_empty() && word.chars().all(char::is_alphanumeric);
        let is_plain = name.split(['-', '_', ':']).all(is_word) && name.matches(':').count() < 2;
        if is_plain { name.to_owned() } else { (self.quote)(name) }
    }

    pub(super) fn value(self, value: Option<Value>) -> String {
        self.notation.value(value, self.unit())
    }

    /// The value of one side, marked if it is only an upper bound.
    pub(super) fn side(self, delta: Delta, side: Side) -> String {
        let mark = if delta.has_bound() && delta.is_bound[side] { BOUND_MARK } else { "" };
        format!("{mark}{}", self.value(delta.value(side)))
    }

    /// `+1,200`, or nothing for values that have no difference or are only bounds.
    pub(super) fn change(self, delta: Delta) -> String {
        known_change(delta).map(|change| self.signed(change)).unwrap_or_default()
    }

    /// `+12% to +31%`, or nothing for an exact count. Growth from nothing has amounts instead.
    pub(super) fn interval(self, cost: &Judged) -> String {
        let Some(interval) = cost.interval.filter(|_| known_change(cost.delta).is_some()) else {
            return String::new();
        };
        let old = cost.delta.old.map_or(0.0, Value::as_f64).abs();
        // Each end is rounded outwards, so that the change as it is printed stays between them.
        let text = |end: f64, outwards: fn(f64) -> f64| {
            if old == 0.0 {
                return self.signed(outwards(end) as i128);
            }
            // No cost falls by more than all of it.
            let percentage = (100.0 * end / old).max(-100.0);
            let decimals = match percentage.abs() {
                10.0.. => 0,
                1.0.. => 1,
                _ => 2,
            };
            let scale = 10_f64.powi(decimals as i32);
            // The first rounding keeps 18.000000001 from becoming 19.
            let scaled = (percentage * scale * 1e6).round() / 1e6;
            format!("{:+.decimals$}%", outwards(scaled) / scale)
        };
        let (low, high) = (text(interval.low, f64::floor), text(interval.high, f64::ceil));
        format!("{low} to {high}")
    }

    /// `100 to 120`, or `none to 24`.
    pub(super) fn old_to_new(self, delta: Delta) -> String {
        let text = |side| delta.value(side).map_or("none".to_owned(), |_| self.side(delta, side));
        format!("{} to {}", text(Side::Old), text(Side::New))
    }

    /// `100 to 120 (+20, +20.00%)`, with the interval if there is one.
    pub(super) fn movement(self, cost: &Judged) -> String {
        let values = self.old_to_new(cost.delta);
        let interval = self.interval(cost);
        let interval = if interval.is_empty() { interval } else { format!("interval {interval}") };
        let mut details = vec![self.change(cost.delta), percentage(cost.delta), interval];
        details.extend(cost.is_median.then(|| "medians, since a run is an outlier".to_owned()));
        details.retain(|detail| !detail.is_empty());
        match details.is_empty() || !cost.delta.is_changed() {
            true => values,
            false => format!("{values} ({})", details.join(", ")),
        }
    }

    /// `Total Ir: 100 to 120 (+20, +20.00%)`.
    pub(crate) fn total(self) -> String {
        let total = self.comparison.total(self.event);
        let is_noise = total.interval.is_some() && !total.is_significant;
        let verdict = if is_noise { ", within noise" } else { "" };
        format!("Total {}: {}{verdict}", self.event(), self.movement(&total))
    }

    /// A sentence for each event that only one side has.
    pub(crate) fn unshared_events(self) -> Vec<String> {
        let sentences = self.comparison.unshared_events().into_iter().map(|event| {
            let text = |side: Side| match event.total[side] {
                None => "not recorded".to_owned(),
                total => self.notation.value(total, event.unit),
            };
            let name = self.event_name(event.name);
            format!("Total {name}: {} to {}", text(Side::Old), text(Side::New))
        });
        sentences.collect()
    }

    /// The totals of the other events that have dropped to 0, and of those that one side lacks.
    pub(super) fn lost_events(self) -> Vec<String> {
        let has_vanished = |&event: &usize| {
            let total = self.comparison.total(event).delta;
            event != self.event && total.is_changed() && total.new == Some(Value::Integer(0))
        };
        let vanished = (0..self.comparison.diff().events().len()).filter(has_vanished);
        vanished.map(|event| self.of_event(event).total()).chain(self.unshared_events()).collect()
    }

    /// Says so if a lack of inlining changes is no all-clear.
    pub(crate) fn blindness(self) -> Option<String> {
        let all = self.comparison.blindness();
        // Nobody expects inlining of a profiler that never records it, such as PHP's.
        let is_expected = |side| !all.contains(&Blindness::Profiler(side));
        let first = all.first().filter(|_| is_expected(Side::Old) || is_expected(Side::New))?;
        let reason = match first {
            Blindness::RawValgrind(Side::Old)
                if all.contains(&Blindness::RawValgrind(Side::New)) =>
            {
                "both profiles are as Valgrind wrote them".to_owned()
            }
            _ => first.describe(&self.quote),
        };
        Some(format!("Whether inlining changed cannot be told, since {reason}."))
    }

    /// A sentence that has to come before any figure, if the figures are estimates.
    pub(crate) fn estimates(self) -> Option<&'static str> {
        self.comparison.has_estimated_parts().then_some(
            "The figures for functions and calls are estimates, and can change although the work \
             did not: the selection cuts through cost that was shared out between call sites.",
        )
    }

    /// How to make raw Valgrind files show their inlining, if a side has one.
    pub(crate) fn advice_on_raw_files(self) -> Option<String> {
        let is_raw = |side| self.comparison.blindness().contains(&Blindness::RawValgrind(side));
        let which = match (is_raw(Side::Old), is_raw(Side::New)) {
            (true, true) => "each",
            (true, false) => "the old profile too",
            (false, true) => "the new profile too",
            (false, false) => return None,
        };
        Some(format!(
            "to see what changed in inlining, record with --dump-instr=yes, and run \
             callgrind-inline on {which}"
        ))
    }

    /// One of the causes of the change, as a sentence.
    pub(crate) fn cause(self, cause: Cause<'_>) -> String {
        let cost = |change: &FunctionChange, kind: CostKind| {
            let label = if kind == CostKind::Inclusive { "inclusive" } else { "self" };
            format!("{label} cost {}", self.movement(change.cost(kind)))
        };
        match cause {
            Cause::Inlining(change) => self.inlining(change),
            Cause::Part(change, kind) => {
                format!("{}: {}.", self.function(change), cost(change, kind))
            }
            Cause::Most { function, kind, caller } => {
                let name_of = |it| self.name(&self.comparison.function(it).0.name.to_str());
                let under = caller.map(|it| format!(", under {}", name_of(it))).unwrap_or_default();
                let calls = self.calls(function.calls);
                let calls = if calls.is_empty() { calls } else { format!("; calls {calls}") };
                let (name, cost) = (self.function(function), cost(function, kind));
                format!("Most of the change is in {name}{under}: {cost}{calls}.")
            }
        }
    }

    /// A sentence for each of the findings that explain most of a regression.
    pub(crate) fn findings(self) -> Vec<String> {
        let sentence = |Growth { finding, old_cost, .. }: &Growth| {
            let place =
                self.place(&finding.place.file.as_str().into(), finding.place.line.unwrap_or(0));
            let amount = |cost| self.notation.integer(cost, self.unit());
            let (cost, event) = (amount(finding.cost), self.event());
            let cost = match *old_cost {
                Some(0) => format!("{cost} {event}, and no finding before"),
                Some(old) => format!("{cost} {event}, up from {}", amount(old)),
                None => {
                    format!("{cost} {event}; only the old binary could tell whether that is new")
                }
            };
            let [summary, reason] = [&finding.summary, &finding.reason].map(|it| (self.quote)(it));
            let remedy = finding.remedy.as_ref().map(|it| format!(" Try: {}.", (self.quote)(it)));
            let (function, remedy) =
                (self.name(&finding.place.function), remedy.unwrap_or_default());
            format!("In {function}{place}, {summary}: {cost}. Why: {reason}.{remedy}")
        };
        self.comparison.findings().iter().take(MAX_FINDINGS).map(sentence).collect()
    }

    /// What a reader must know of how change was told from noise.
    pub(crate) fn method(self, is_gated: bool) -> Option<String> {
        let runs = BySide::from_fn(|side: Side| self.comparison.diff().runs(side).len());
        let rest = match self.comparison.method() {
            Method::Exact => return None,
            Method::Runs => {
                let BySide { old, new } = runs;
                let few = match self.comparison.has_enough_runs() {
                    true => "",
                    false => {
                        " With so few, a limit fails if each new run exceeds it against each old one."
                    }
                };
                let few = if is_gated { few } else { "" };
                return Some(format!("Sums are means over {old} old and {new} new runs.{few}"));
            }
            Method::Shares => {
                "Each function is judged by its share, against those that did not change."
            }
            Method::Waits => "A waiting time is listed if it moved by more than waits usually do.",
            Method::Unjudged => {
                "Nor can the functions in this event, so any of these may be noise."
            }
        };
        Some(format!("With one run a side, the total cannot be judged. {rest}"))
    }

    /// `tax is no longer inlined into total (orders.cc:40): 27,567 calls, +227,009 Ir. GCC: …`.
    pub(crate) fn inlining(self, change: &InliningChange) -> String {
        let (callee, caller) = (self.name(&change.callee), self.name(&change.caller));
        let place = self.place(&change.file.as_str().into(), change.line);
        let verb = if change.new == CallState::Called { "no longer" } else { "now" };
        let calls = change.calls.map(|calls| {
            let count = calls.new.abs_diff(calls.old);
            let fewer = if calls.new < calls.old { " fewer" } else { "" };
            format!("{}{fewer} {}, ", Unit::exact(count), if count == 1 { "call" } else { "calls" })
        });
        let cost = match change.cost.map(|cost| (cost, cost.change())) {
            Some((_, Some(amount))) => format!("{} {}", self.signed(amount), self.event()),
            Some((cost, None)) => format!("{} {}", self.event(), self.old_to_new(cost)),
            None => "too few to explain the change in its cost".to_owned(),
        };
        let runs = change.inlined_runs.map(|runs| {
            let times =
                if runs == 1 { "once".to_owned() } else { format!("{} times", Unit::exact(runs)) };
            format!(" The inlined code ran only {times}.")
        });
        let reason = change.compiler.as_ref().zip(change.reason.as_ref());
        let reason =
            reason.map(|(compiler, reason)| format!(" {compiler}: {}", (self.quote)(reason)));
        let [calls, runs, reason] = [calls, runs, reason].map(Option::unwrap_or_default);
        format!("{callee} is {verb} inlined into {caller}{place}: {calls}{cost}.{runs}{reason}")
    }

    /// `parse (json.h:12)`.
    pub(super) fn function(self, change: &FunctionChange) -> String {
        let (function, _) = self.comparison.function(change);
        let place = self.place(&function.file, function.line.unwrap_or(0));
        format!("{}{place}", self.name(&function.name.to_str()))
    }

    /// A function's name without its arguments. The place beside it tells overloads apart.
    pub(super) fn name(self, name: &str) -> String {
        (self.quote)(&brief_name(name, NAME_WIDTH))
    }

    /// `[inlined]`, `[added]` and the like, each after a space.
    pub(super) fn marks(self, change: &FunctionChange) -> String {
        let (function, presence) = self.comparison.function(change);
        let presence = match presence {
            Presence::Both => "",
            Presence::Added => " [added]",
            Presence::Removed => " [removed]",
        };
        format!("{}{presence}", inlining_mark(function.inlining))
    }

    /// `100 to 200` if a number of calls has changed, and otherwise nothing.
    pub(super) fn calls(self, calls: Option<BySide<i64>>) -> String {
        let count = |count| self.notation.integer(count, Unit::Count);
        let changed = calls.filter(|calls| calls.old != calls.new);
        changed
            .map(|calls| format!("{} to {}", count(calls.old), count(calls.new)))
            .unwrap_or_default()
    }

    /// A sentence for each check that failed, or passed only because of noise.
    pub(super) fn checks(self, gate: &Gate) -> Vec<String> {
        let doubtful = gate.checks.iter().filter(|check| check.standing != Standing::Within);
        doubtful.map(|check| self.of_event(check.event).check(check)).collect()
    }

    fn check(self, check: &Check) -> String {
        let subject = match &check.function {
            None => format!("the total of {}", self.event()),
            Some(function) => format!("the inclusive {} of {}", self.event(), self.name(function)),
        };
        let standing = match check.standing {
            Standing::Above => "above",
            Standing::WithinNoise => "not significantly above",
            Standing::Within => "within",
        };
        // Rounding could hide the very difference that passes a limit.
        let is_hidden = self.value(check.cost.delta.old) == self.value(check.cost.delta.new);
        let words = if is_hidden { Self { notation: Notation::Raw, ..self } } else { self };
        let movement = words.movement(&check.cost);
        format!("{subject} went from {movement}, which is {standing} the limit of {}", check.limit)
    }

    /// ` (orders.cc:40)`, or nothing.
    fn place(self, file: &Name, line: u32) -> String {
        match file.is_unknown() {
            true => String::new(),
            false => format!(" ({})", (self.quote)(&place(&file.basename().into(), line))),
        }
    }

    fn signed(self, amount: i128) -> String {
        format!(
            "{}{}",
            if amount > 0 { "+" } else { "" },
            self.notation.integer(amount, self.unit())
        )
    }

    fn unit(self) -> Unit {
        self.comparison.diff().events().unit(self.event)
    }
}

/// New minus old, unless the difference means nothing.
pub(super) fn known_change(delta: Delta) -> Option<i128> {
    delta.change().filter(|_| !delta.has_bound())
}

/// `+2.50%` of the old value, or nothing.
pub(super) fn percentage(delta: Delta) -> String {
    let change = delta.relative_change().filter(|&change| change != 0.0 && !delta.has_bound());
    change.map(|change| format!("{:+.2}%", change * 100.0)).unwrap_or_default()
}

/// Red for more and green for less.
pub(super) fn colour(delta: Delta) -> Style {
    match known_change(delta) {
        Some(1..) => AnsiColor::Red.on_default(),
        Some(..=-1) => AnsiColor::Green.on_default(),
        _ => Style::new(),
    }
}

/// Counts the functions that differ and are not listed, if there are any.
pub(super) fn left_out(listing: &Listing<'_>) -> Option<String> {
    let kinds = [
        (listing.within_noise, "within noise"),
        (listing.mere_callers, "with no change but in what is called"),
    ];
    let counted = kinds.into_iter().filter(|&(count, _)| count > 0).map(|(count, kind)| {
        let noun = if count == 1 { "function" } else { "functions" };
        format!("{} {noun} {kind}", Unit::exact(count as u64))
    });
    let counted: Vec<_> = counted.collect();
    (!counted.is_empty()).then(|| format!("Not listed: {}.", counted.join(", and ")))
}
