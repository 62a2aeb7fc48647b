//! Finds the profiled program in the command line of `perf record`.

use std::path::Path;

use perf_ingest::Recording;

/// The one-letter options of `perf record` that can take the next word as their value.
const SHORT_WITH_VALUE: &str = "CDFGcejkmoprtu";
/// Those whose value is optional, and so has to be attached.
const SHORT_WITH_OPTIONAL_VALUE: &str = "ISz";

/// The long options that can take the next word as their value.
const LONG_WITH_VALUE: [&str; 33] = [
    "affinity",
    "branch-filter",
    "call-graph",
    "cgroup",
    "clang-opt",
    "clang-path",
    "clockid",
    "control",
    "count",
    "cpu",
    "delay",
    "event",
    "filter",
    "freq",
    "ldlat",
    "max-size",
    "mmap-flush",
    "mmap-pages",
    "num-thread-synthesize",
    "off-cpu-thresh",
    "output",
    "pfm-events",
    "pid",
    "proc-map-timeout",
    "realtime",
    "setup-filter",
    "switch-max-files",
    "switch-output-event",
    "synth",
    "tid",
    "type",
    "uid",
    "vmlinux",
];

/// The program that perf ran, with its arguments. If perf attached to running processes instead,
/// this is their name, provided that they have only one.
pub(super) fn profiled_command(recording: &Recording) -> Option<String> {
    if recording.command_line.is_empty() {
        return None;
    }
    let workload = workload(&recording.command_line);
    // `sleep` is the usual way to say how long to record something else.
    let is_timer = workload.first().is_none_or(|program| Path::new(program).ends_with("sleep"));
    if !is_timer {
        return Some(workload.join(" "));
    }
    let main_threads = recording.threads().filter(|(_, thread)| thread.pid == thread.tid);
    let mut names = main_threads.map(|(_, thread)| thread.comm.as_str());
    let mut names = names.by_ref().filter(|&name| name != "sleep" && name != "perf-exec");
    match names.next() {
        None => Some(workload.join(" ")).filter(|command| !command.is_empty()),
        Some(first) => names.all(|name| name == first).then(|| first.to_owned()),
    }
}

/// The words after the options of `perf record`.
fn workload(words: &[String]) -> &[String] {
    let record = words.iter().position(|word| word == "record" || word == "--");
    let mut rest = &words[record.unwrap_or(words.len())..];
    if rest.first().is_some_and(|word| word == "record") {
        rest = &rest[1..];
    }
    while let Some((word, after)) = rest.split_first() {
        let has_value = match word.strip_prefix("--") {
            Some("") => return after,
            Some(long) => LONG_WITH_VALUE.contains(&long),
            None if word.starts_with('-') => ends_in_option_with_value(word),
            None => break,
        };
        rest = after.get(usize::from(has_value)..).unwrap_or_default();
    }
    rest
}

/// Whether the value of a group of letters, such as `-ago`, is in the next word.
fn ends_in_option_with_value(group: &str) -> bool {
    let takes_rest = |c| SHORT_WITH_VALUE.contains(c) || SHORT_WITH_OPTIONAL_VALUE.contains(c);
    let rest = group.find(takes_rest).map_or("", |at| &group[at..]);
    rest.len() == 1 && SHORT_WITH_VALUE.contains(rest)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_workload_follows_perfs_options() {
        for (line, expected) in [
            ("perf record -q -g -o perf.data ./orders -o 12", "./orders -o 12"),
            ("perf record -go app -F99 --call-graph dwarf --freq=9 -z app", "app"),
            ("perf record -e cycles -- cargo run -- -x", "cargo run -- -x"),
            ("perf mem -t load record -o - ./app", "./app"),
            ("perf record -a -p 12", ""),
        ] {
            let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
            assert_eq!(super::workload(&words).join(" "), expected);
        }
    }
}
