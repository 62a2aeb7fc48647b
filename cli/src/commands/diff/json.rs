//! A diff as JSON.

use std::borrow::Cow;
use std::io::Write;

use callgrind_fmt::{Change, Diff, Pair, Presence};
use serde::{Serialize, Serializer};

use super::delta::Delta;
use crate::toolkit::{JsonValue, first_rows, json_events, write_json};

#[derive(Serialize)]
struct Document<'a> {
    events: serde_json::Value,
    totals: ByEvent<'a>,
    functions: Vec<Function<'a>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: Cow<'a, str>,
    file: Cow<'a, str>,
    object: Cow<'a, str>,
    status: &'static str,
    #[serde(rename = "self")]
    self_cost: ByEvent<'a>,
    inclusive: ByEvent<'a>,
}

struct ByEvent<'a>(&'a Diff<'a>, &'a Pair);

#[derive(Serialize)]
struct OldAndNew {
    old: JsonValue,
    new: JsonValue,
    change: Option<i128>,
}

impl Serialize for ByEvent<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.events().iter().enumerate().map(|(index, event)| {
            let delta = Delta::new(self.0, index, self.1);
            (
                &event.name,
                OldAndNew {
                    old: JsonValue(delta.old),
                    new: JsonValue(delta.new),
                    change: delta.change(),
                },
            )
        }))
    }
}

pub(super) fn write(
    diff: &Diff<'_>,
    changes: &[&Change],
    top: Option<usize>,
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    let functions = first_rows(changes, top.unwrap_or(0)).iter().map(|change| Function {
        name: change.function.name.to_str(),
        file: change.function.file.to_str(),
        object: change.function.object.to_str(),
        status: match change.presence {
            Presence::Both => "changed",
            Presence::Added => "added",
            Presence::Removed => "removed",
        },
        self_cost: ByEvent(diff, &change.self_cost),
        inclusive: ByEvent(diff, &change.inclusive),
    });
    let (events, totals) = (json_events(diff.events()), ByEvent(diff, diff.totals()));
    write_json(out, &Document { events, totals, functions: functions.collect() })
}
