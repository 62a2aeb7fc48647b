//! Translates between pprof's labels and ours.
//!
//! pprof has no notion of a thread. Profilers say which one a sample is from in ordinary labels.

use stacks::Labels;

/// The keys that profilers use. The first of each list is the one that is written.
const PROCESS_IDS: [&str; 2] = ["pid", "process_id"];
const PROCESS_NAMES: [&str; 2] = ["process", "comm"];
const THREAD_IDS: [&str; 3] = ["tid", "thread_id", "thread id"];
const THREAD_NAMES: [&str; 4] = ["thread", "thread_name", "thread name", "thread_comm"];

/// The units that pprof knows how to scale.
const UNITS: [&str; 7] =
    ["bytes", "kilobytes", "megabytes", "nanoseconds", "microseconds", "milliseconds", "seconds"];

/// The value of one of pprof's labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LabelValue<'a> {
    Text(&'a str),
    /// A number, and its unit or an empty string.
    Number(i64, &'a str),
}

/// Keeps every label as a pair, and takes the process and the thread from those that name them.
pub(super) fn from_pprof(stored: &[(&str, LabelValue<'_>)]) -> Labels {
    let mut labels = Labels::default();
    for &(key, value) in stored {
        let text = match value {
            LabelValue::Text(text) => text.to_owned(),
            LabelValue::Number(number, "") => number.to_string(),
            LabelValue::Number(number, unit) => format!("{number} {unit}"),
        };
        labels = labels.with_pair(key, text);
    }
    if let Some((id, name)) = task(&labels, &PROCESS_IDS, &PROCESS_NAMES) {
        labels = labels.with_process(id, name);
    }
    if let Some((id, name)) = task(&labels, &THREAD_IDS, &THREAD_NAMES) {
        labels = labels.with_thread(id, name);
    }
    labels
}

fn task(labels: &Labels, id_keys: &[&str], name_keys: &[&str]) -> Option<(Option<i64>, String)> {
    let id = id_keys.iter().find_map(|key| labels.values(key).next()?.parse().ok());
    let name = name_keys.iter().find_map(|key| labels.values(key).next());
    (id.is_some() || name.is_some()).then(|| (id, name.unwrap_or_default().to_owned()))
}

/// The labels to write, in sorted order.
pub(super) fn to_pprof(labels: &Labels) -> Vec<(&str, LabelValue<'_>)> {
    let pairs = labels.pairs.iter().map(|(key, value)| (key.as_str(), typed(key, value)));
    let mut written: Vec<_> = pairs.collect();
    let tasks = [
        (&labels.process, PROCESS_IDS[0], PROCESS_NAMES[0]),
        (&labels.thread, THREAD_IDS[0], THREAD_NAMES[0]),
    ];
    for (task, id_key, name_key) in tasks {
        let Some(task) = task else { continue };
        written.extend(task.id.map(|id| (id_key, LabelValue::Number(id, ""))));
        if !task.name.is_empty() {
            written.push((name_key, LabelValue::Text(&task.name)));
        }
    }
    written.sort_unstable();
    written.dedup();
    written
}

/// Our labels are all text. One is written as a number if it has a unit or its key implies one.
fn typed<'a>(key: &str, value: &'a str) -> LabelValue<'a> {
    let (digits, unit) = value.split_once(' ').unwrap_or((value, ""));
    let key_implies_number = ["bytes", "request", "alignment", "pid", "tid"].contains(&key);
    let is_number = UNITS.contains(&unit) || (key_implies_number && digits == value);
    match digits.parse::<i64>() {
        Ok(number) if is_number && number.to_string() == digits => LabelValue::Number(number, unit),
        _ => LabelValue::Text(value),
    }
}
