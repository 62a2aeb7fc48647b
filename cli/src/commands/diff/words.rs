//! The sentences and figures that the table and the Markdown report share.

use anstyle::{AnsiColor, Style};
use callgrind_fmt::{Name, Presence, Side, Unit, Value};
use compare::{
    BySide, CallState, Check, Comparison, Delta, FunctionChange, Gate, InliningChange, Judged,
    Listing, Method, Standing,
};
use stacks::brief_name;
use views::Notation;

use crate::toolkit::{inlining_mark, place};

/// A name in a sentence is shortened to this many columns.
pub(super) const NAME_WIDTH: usize = 60;

/// Puts one event of a comparison into words.
#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    pub(super) comparison: &'a Comparison<'a>,
    event: usize,
    notation: Notation,
    /// Marks text that comes from a profile or a log, so that it stays text.
    quote: fn(&str) -> String,
}

impl<'a> Words<'a> {
    pub(super) fn new(comparison: &'a Comparison<'a>, notation: Notation) -> Self {
        Self { comparison, event: comparison.event(), notation, quote: str::to_owned }
    }

    pub(super) fn quoting(self, quote: fn(&str) -> String) -> Self {
        Self { quote, ..self }
    }

    pub(super) fn of_event(self, event: usize) -> Self {
        Self { event, ..self }
    }

    /// The name of the event. The usual ones need no quoting.
    pub(super) fn event(self) -> String {
        let name = self.comparison.diff().events()[self.event].shown_name();
        let is_word = |word: &str| !word.is_empty() && word.chars().all(char::is_alphanumeric);
        let is_plain = name.split(['-', '_', ':']).all(is_word) && name.matches(':').count() < 2;
        if is_plain { name.to_owned() } else { (self.quote)(name) }
    }

    pub(super) fn value(self, value: Option<Value>) -> String {
        self.notation.value(value, self.unit())
    }

    /// `+1,200`, or nothing for an event whose values have no difference.
    pub(super) fn change(self, delta: Delta) -> String {
        delta.change().map(|change| self.signed(change)).unwrap_or_default()
    }

    /// `+12% to +31%`, or nothing for an exact count. Growth from nothing has amounts instead.
    pub(super) fn interval(self, cost: &Judged) -> String {
        let Some(interval) = cost.interval.filter(|_| cost.delta.change().is_some()) else {
            return String::new();
        };
        let old = cost.delta.old.map_or(0.0, Value::as_f64).abs();
        let [low, high] = [interval.low, interval.high].map(|end| {
            // No cost falls by more than all of it.
            let percentage = (100.0 * end / old).max(-100.0);
            match percentage.abs() {
                _ if old == 0.0 => self.signed(end.round() as i128),
                10.0.. => format!("{percentage:+.0}%"),
                1.0.. => format!("{percentage:+.1}%"),
                _ => format!("{percentage:+.2}%"),
            }
        });
        format!("{low} to {high}")
    }

    /// `100 to 120`, or `none to 24`.
    pub(super) fn old_to_new(self, delta: Delta) -> String {
        let text = |value: Option<Value>| value.map_or("none".to_owned(), |_| self.value(value));
        format!("{} to {}", text(delta.old), text(delta.new))
    }

    /// `100 to 120 (+20, +20.00%)`, with the interval if there is one.
    pub(super) fn movement(self, cost: &Judged) -> String {
        let values = self.old_to_new(cost.delta);
        let interval = self.interval(cost);
        let interval = if interval.is_empty() { interval } else { format!("interval {interval}") };
        let mut details = vec![self.change(cost.delta), percentage(cost.delta), interval];
        details.retain(|detail| !detail.is_empty());
        match details.is_empty() || !cost.delta.is_changed() {
            true => values,
            false => format!("{values} ({})", details.join(", ")),
        }
    }

    /// `Total Ir: 100 to 120 (+20, +20.00%)`.
    pub(super) fn total(self) -> String {
        let total = self.comparison.total(self.event);
        let is_noise = total.interval.is_some() && !total.is_significant;
        let verdict = if is_noise { ", within noise" } else { "" };
        format!("Total {}: {}{verdict}", self.event(), self.movement(&total))
    }

    /// What a reader must know of how change was told from noise.
    pub(super) fn method(self) -> Option<String> {
        let runs = BySide::from_fn(|side: Side| self.comparison.diff().runs(side).len());
        let rest = match self.comparison.method() {
            Method::Exact => return None,
            Method::Runs => {
                let BySide { old, new } = runs;
                return Some(format!("Sums are means over {old} old and {new} new runs."));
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
    pub(super) fn inlining(self, change: &InliningChange) -> String {
        let (callee, caller) = (self.name(&change.callee), self.name(&change.caller));
        let place = self.place(&change.file.as_str().into(), change.line);
        let verb = if change.new == CallState::Called { "no longer" } else { "now" };
        let calls = change.calls.map(|calls| {
            let count = calls.new.abs_diff(calls.old);
            let fewer = if calls.new < calls.old { " fewer" } else { "" };
            format!("{}{fewer} {}, ", Unit::exact(count), if count == 1 { "call" } else { "calls" })
        });
        let cost = match change.cost.change() {
            Some(amount) => format!("{} {}", self.signed(amount), self.event()),
            None => format!("{} {}", self.event(), self.old_to_new(change.cost)),
        };
        let reason = change.compiler.as_ref().zip(change.reason.as_ref());
        let reason =
            reason.map(|(compiler, reason)| format!(" {compiler}: {}", (self.quote)(reason)));
        let (calls, reason) = (calls.unwrap_or_default(), reason.unwrap_or_default());
        format!("{callee} is {verb} inlined into {caller}{place}: {calls}{cost}.{reason}")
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

/// `+2.50%` of the old value, or nothing.
pub(super) fn percentage(delta: Delta) -> String {
    let change = delta.relative_change().filter(|&change| change != 0.0);
    change.map(|change| format!("{:+.2}%", change * 100.0)).unwrap_or_default()
}

/// Red for more and green for less.
pub(super) fn colour(delta: Delta) -> Style {
    match delta.change() {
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
