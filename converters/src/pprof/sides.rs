//! Shows the two sides of a profile from which a base was subtracted.
//!
//! The total of such a profile is a difference, which may be near zero, so shares of it mean
//! nothing. Each event with negative values therefore gets two more, whose difference it is.

use callgrind_fmt::{Event, Events};
use stacks::{Labels, Stacks};

use crate::{Error, Warning};

/// `pprof -diff_base` gives this label to the samples of the base.
const BASE_LABEL: &str = "pprof::base";

/// What ends the names of the two sides if samples have that label.
const PROFILES: [&str; 2] = ["_new", "_base"];
/// `pprof -base` leaves only what each stack has gained or lost.
const CHANGES: [&str; 2] = ["_gained", "_lost"];

fn is_base(labels: &Labels) -> bool {
    labels.values(BASE_LABEL).next().is_some()
}

/// Adds the sides of each event that has negative values. Those of the first event come first.
pub(super) fn add(stacks: &mut Stacks) -> Result<Option<Warning>, Error> {
    let events = stacks.events();
    let is_negative =
        |&event: &usize| stacks.rows().any(|row| row.values.get(event).unwrap_or(0) < 0);
    let split = Vec::from_iter((0..events.len()).filter(is_negative));
    let Some(&first) = split.first() else { return Ok(None) };
    let has_base = stacks.rows().any(|row| is_base(row.labels));
    let suffixes = if has_base { PROFILES } else { CHANGES };

    let side_events = split.iter().flat_map(|&event| suffixes.map(|it| side(&events[event], it)));
    let new_events = Events::new(arrange(events, side_events.collect(), first))?.to_vec();
    let [plus, minus] = suffixes.map(|suffix| side(&events[first], suffix).name);
    let warning = Warning::Subtracted { event: events[first].name.clone(), plus, minus };
    stacks.map_values(new_events, |labels, values| {
        let sides = split.iter().flat_map(|&event| {
            let value = values.get(event).unwrap_or(0);
            let is_subtracted = if has_base { is_base(labels) } else { value < 0 };
            if is_subtracted { [0, value.saturating_neg()] } else { [value, 0] }
        });
        Ok(arrange(&values.to_vec(), sides.map(Some).collect(), first))
    })?;
    Ok(Some(warning))
}

/// Puts the two sides of the default event, if it is the `first` to have any, before all else.
fn arrange<T: Clone>(whole: &[T], sides: Vec<T>, first: usize) -> Vec<T> {
    let (leading, trailing) = sides.split_at(if first == 0 { 2 } else { 0 });
    [leading, whole, trailing].concat()
}

fn side(whole: &Event, suffix: &str) -> Event {
    let mut event = Event::new(format!("{}{suffix}", whole.name));
    let unit = whole.long_name.as_deref().and_then(|name| name.rsplit_once(" ("));
    event.long_name = unit.map(|(name, unit)| format!("{name}{suffix} ({unit}"));
    event
}

/// Whether an event is one that [`add`] made, and so no part of the profile that pprof wrote.
pub(super) fn is_side(events: &[Event], totals: &[Option<i64>], event: &Event) -> bool {
    let total = |name: &str| totals[events.iter().position(|event| event.name == name)?];
    let is_side_in = |suffixes: &[&str; 2]| {
        let whole = suffixes.iter().find_map(|suffix| event.name.strip_suffix(suffix))?;
        let [plus, minus] = suffixes.map(|suffix| total(&format!("{whole}{suffix}")));
        Some(plus?.checked_sub(minus?)? == total(whole)?)
    };
    [PROFILES, CHANGES].iter().any(|suffixes| is_side_in(suffixes) == Some(true))
}
