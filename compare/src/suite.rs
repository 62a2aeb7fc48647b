//! Tells which files of a suite's folder belong to one benchmark.

use std::path::{Path, PathBuf};

use callgrind_fmt::Header;

/// Whether gungraun keeps this file as an earlier run, in `NAME.old` or `NAME.base@BASELINE`.
pub fn is_earlier_run(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".old") || name.contains(".base@")
}

/// The name of the benchmark that the profile at `path`, which starts with `header`, is part of.
///
/// Valgrind and gungraun write a file for each process, thread and dump, with its numbers in the
/// name. A number is dropped only if the header confirms it, so `sort.100.out` keeps its own.
pub fn benchmark_name(path: &Path, header: &Header) -> PathBuf {
    let is = |text: &str, prefix: &str, number: Option<u64>| {
        let digits = text.strip_prefix(prefix).and_then(|digits| digits.parse::<u64>().ok());
        digits.is_some() && digits == number
    };
    let mut follows_pid = false;
    let mut is_number_of_file = |word: &str| {
        // Valgrind's own names end in `PID.DUMP-THREAD`, of which the last two are optional.
        let with_thread = word.rsplit_once('-').filter(|(_, thread)| is(thread, "", header.thread));
        let word = with_thread.map_or(word, |(before, _)| before);
        let is_dump = follows_pid && is(word, "", header.part);
        follows_pid = is(word, "", header.pid);
        follows_pid || is_dump || is(word, "t", header.thread) || is(word, "p", header.part)
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let words: Vec<&str> = name.split('.').filter(|word| !is_number_of_file(word)).collect();
    path.with_file_name(if words.is_empty() { "callgrind.out".into() } else { words.join(".") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_that_the_header_confirms_are_dropped() {
        let mut header = Header::default();
        (header.pid, header.thread, header.part) = (Some(4101), Some(2), Some(1));
        for (file, benchmark) in [
            ("sum/callgrind.sum.t2.p1.out", "sum/callgrind.sum.out"),
            ("callgrind.run.4101.t02.p1.out", "callgrind.run.out"),
            ("callgrind.out.4101.1-02", "callgrind.out"),
            ("sort.100.out", "sort.100.out"),
            ("sort.1.out", "sort.1.out"),
            ("sort-2.t3.out", "sort-2.t3.out"),
        ] {
            assert_eq!(benchmark_name(Path::new(file), &header), Path::new(benchmark));
        }
    }
}
