//! Old and new values.

use std::ops::{Index, IndexMut};

use callgrind_fmt::{Aggregate, Diff, Pair, Side, Value};
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use views::json::JsonValue;

use crate::noise::{Series, mean};

/// Both sides, in the order in which they are shown.
pub(crate) const SIDES: [Side; 2] = [Side::Old, Side::New];

/// Something that each of the two builds has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct BySide<T> {
    /// The baseline's.
    pub old: T,
    /// That of the build which is judged.
    pub new: T,
}

impl<T> BySide<T> {
    /// Calls `of` for the old side and then for the new.
    pub fn from_fn(mut of: impl FnMut(Side) -> T) -> Self {
        Self { old: of(Side::Old), new: of(Side::New) }
    }
}

impl<T> Index<Side> for BySide<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Old => &self.old,
            Side::New => &self.new,
        }
    }
}

impl<T> IndexMut<Side> for BySide<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Old => &mut self.old,
            Side::New => &mut self.new,
        }
    }
}

/// The old and the new value of one event. Over several runs, a sum is the rounded mean of the
/// runs, and any other event is combined by its aggregate.
///
/// It is serialised as `{"old", "new", "change"}`, with `"upper_bound": true` if either is one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delta {
    /// The baseline's value. A minimum, maximum or ratio may have none.
    pub old: Option<Value>,
    /// The new value.
    pub new: Option<Value>,
    /// Whether each value is only an upper bound.
    pub is_bound: BySide<bool>,
    pub(crate) is_sum: bool,
}

impl Delta {
    /// The values of the event with this index in `pair`.
    pub fn new(diff: &Diff<'_>, event: usize, pair: &Pair) -> Self {
        let events = diff.events();
        let is_sum = events[event].aggregate == Aggregate::Sum;
        let value = |side, row| match events.value(event, row) {
            Some(Value::Integer(sum)) if is_sum => {
                Some(Value::Integer(mean_per_run(diff, side, sum.into())))
            }
            value => value,
        };
        let (old, new) = (value(Side::Old, &pair.old), value(Side::New, &pair.new));
        Self { old, new, is_bound: BySide::default(), is_sum }
    }

    /// Two amounts of a summed event, rounded.
    pub(crate) fn of_amounts(amounts: BySide<f64>) -> Self {
        let [old, new] = SIDES.map(|side| Some(Value::Integer(amounts[side].round() as i64)));
        Self { old, new, is_bound: BySide::default(), is_sum: true }
    }

    /// The mean of each side's runs in a summed event.
    pub(crate) fn of_means(values: &Series) -> Self {
        Self::of_amounts(BySide::from_fn(|side| mean(&values[side])))
    }

    /// The value of one side.
    pub fn value(self, side: Side) -> Option<Value> {
        if side == Side::Old { self.old } else { self.new }
    }

    /// Whether either value is only an upper bound, so that their difference says little.
    pub fn has_bound(self) -> bool {
        self.is_sum && (self.is_bound.old || self.is_bound.new)
    }

    /// New minus old, which means something for sums only.
    pub fn change(self) -> Option<i128> {
        match (self.old?, self.new?) {
            (Value::Integer(old), Value::Integer(new)) if self.is_sum => {
                Some(i128::from(new) - i128::from(old))
            }
            _ => None,
        }
    }

    /// The change as a fraction of the old value, unless that is 0.
    pub fn relative_change(self) -> Option<f64> {
        let old = self.old?.as_f64();
        (old != 0.0).then_some(self.change()? as f64 / old.abs())
    }

    /// Whether the values differ.
    pub fn is_changed(self) -> bool {
        self.old != self.new
    }

    /// How far apart the values are, for ranking.
    pub fn size(self) -> f64 {
        let [old, new] = [self.old, self.new].map(|value| value.map_or(0.0, Value::as_f64));
        self.change().map_or(new - old, |change| change as f64).abs()
    }
}

impl Serialize for Delta {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("Delta", 3)?;
        object.serialize_field("old", &JsonValue(self.old))?;
        object.serialize_field("new", &JsonValue(self.new))?;
        object.serialize_field("change", &self.change())?;
        if self.has_bound() {
            object.serialize_field("upper_bound", &true)?;
        }
        object.end()
    }
}

/// Divides a sum over the runs of one side by their number, and rounds.
pub(crate) fn mean_per_run(diff: &Diff<'_>, side: Side, sum: i128) -> i64 {
    let runs = diff.runs(side).len() as i128;
    let mean = (2 * sum + runs).div_euclid(2 * runs);
    mean.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
