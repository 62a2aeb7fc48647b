//! The three formats, from committed recordings.

use std::process::Command;

use inlinegrind_tests::{command, piped, stdout_of};
use tempfile::tempdir;

use crate::attribution::{nested, without};
use crate::{convert, convert_with, error_of, file};

fn to(name: &str, format: &str) -> Command {
    let mut convert = convert(name);
    convert.args(["--to", format, "--strict"]);
    convert
}

fn sum_of_last_words<'a>(lines: impl Iterator<Item = &'a str>) -> u64 {
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

#[test]
fn fdata() {
    insta::assert_snapshot!(stdout_of(&mut to("nested", "bolt-fdata")));
}

#[test]
fn yaml_with_probes() {
    insta::assert_snapshot!(stdout_of(to("nested", "bolt-yaml").arg("--pseudo-probes")));
}

#[test]
fn yaml_has_no_probe_keys_unless_asked() {
    let yaml = stdout_of(&mut to("nested", "bolt-yaml"));
    for key in [" probes:", "inline_tree:", "pseudo_probe", "pp:", "ppn:"] {
        assert!(!yaml.contains(key), "{key}");
    }
    insta::assert_snapshot!(yaml);
}

#[test]
fn llvm_profile_by_probes() {
    let profile = stdout_of(&mut to("nested", "llvm-profile"));
    assert!(!profile.contains("fail"), "a call that does not return counts as taken");
    insta::assert_snapshot!(profile);
}

#[test]
fn llvm_profile_by_lines() {
    insta::assert_snapshot!(stdout_of(&mut to("nested-lines", "llvm-profile")));
}

#[test]
fn a_function_is_entered_as_often_as_it_is_called() {
    for name in ["nested", "nested-lines"] {
        let profile = stdout_of(&mut to(name, "llvm-profile"));
        let (headers, bodies): (Vec<_>, Vec<_>) =
            profile.lines().partition(|it| !it.starts_with(' '));
        let mut called = 0;
        for header in headers {
            let [function, _, entries] = Vec::from_iter(header.split(':'))[..] else {
                panic!("{header}")
            };
            // A line of a body is `PLACE: COUNT CALLEE:COUNT...`.
            let targets = bodies.iter().flat_map(|line| line.split_whitespace().skip(2));
            let counts =
                targets.filter_map(|target| target.strip_prefix(function)?.strip_prefix(':'));
            let calls: u64 = counts.map(|count| count.parse::<u64>().unwrap()).sum();
            called += usize::from(calls > 0);
            assert!(calls == 0 || entries == calls.to_string(), "{header}: {calls} calls");
        }
        assert!(called > 0, "{profile}");
    }
}

#[test]
fn both_bolt_formats_keep_every_sample() {
    let samples =
        sum_of_last_words(stdout_of(to("nested", "folded").args(["--by", "Samples"])).lines());
    assert_eq!(
        sum_of_last_words(stdout_of(&mut to("nested", "bolt-fdata")).lines().skip(1)),
        samples
    );

    let yaml = stdout_of(to("nested", "bolt-yaml").arg("--pseudo-probes"));
    let mut import = command("callgrind-import");
    import.args(["--strict", "--to", "folded", "--by", "Samples", "--binary"]).arg(file("nested"));
    let folded = String::from_utf8(piped(&mut import, yaml).stdout).unwrap();
    assert_eq!(sum_of_last_words(folded.lines()), samples);
}

#[test]
fn the_inline_mode_does_not_change_what_the_compiler_is_told() {
    let plain = stdout_of(&mut to("nested-lines", "llvm-profile"));
    assert_eq!(stdout_of(to("nested-lines", "llvm-profile").args(["--inline", "off"])), plain);
}

#[test]
fn an_object_is_named_by_its_recorded_path_its_file_name_or_its_file() {
    let costliest = stdout_of(&mut to("nested", "bolt-fdata"));
    for name in ["/opt/example/probes/nested", "nested", "tests/fixtures/probes/nested"] {
        assert_eq!(stdout_of(to("nested", "bolt-fdata").args(["--object", name])), costliest);
    }
    let message = error_of(to("nested", "bolt-fdata").args(["--object", "libz.so"]));
    assert!(message.contains("sampled objects: /opt/example/probes/nested"), "{message}");
}

#[test]
fn the_costliest_binary_is_described_unless_another_is_named() {
    use converters::compiler::{Format, write};
    use symbols::binary::{Binary, Finder};

    let mut stacks = stacks::Stacks::new(vec![callgrind_fmt::Event::new("Samples")]);
    for (name, samples) in [("nested", 3), ("nested-lines", 5)] {
        let binary = Binary::open(&file(name)).unwrap();
        let main = binary.symbols().iter().find(|symbol| symbol.name == "main").unwrap();
        crate::tools::add_samples(&mut stacks, &binary, main.start, samples);
    }
    let fdata = |object| write(&stacks, Format::BoltFdata, object, &Finder::default()).unwrap();
    assert_eq!(fdata(None).text, "no_lbr Samples:\n1 main 0 5\n");
    let named = fdata(Some("nested"));
    assert_eq!(
        (named.text.as_str(), named.samples_elsewhere),
        ("no_lbr Samples:\n1 main 0 3\n", 5)
    );
}

#[test]
fn what_a_format_needs_and_the_binary_lacks_is_named() {
    let folder = tempdir().unwrap();
    let bare = without(without(nested(), ".debug_info"), ".pseudo_probe");
    let message = error_of(convert_with(folder.path(), &bare).args(["--to", "llvm-profile"]));
    assert!(message.contains("has neither pseudo probes nor DWARF"), "{message}");

    let message = error_of(to("nested-lines", "bolt-yaml").arg("--pseudo-probes"));
    assert!(message.contains("-fpseudo-probe-for-profiling"), "{message}");

    let alone = tempdir().unwrap();
    std::fs::copy(file("nested.data"), alone.path().join("perf.data")).unwrap();
    let mut convert = command("perf-callgrind");
    let message =
        error_of(convert.arg(alone.path().join("perf.data")).args(["--to", "bolt-fdata"]));
    assert!(message.contains("cannot describe /opt/example/probes/nested"), "{message}");
}

#[test]
fn flags_that_cannot_apply_are_refused() {
    assert!(error_of(to("nested", "bolt-yaml").args(["--fold", "grow"])).contains("--fold"));
    assert!(error_of(to("nested", "folded").args(["--object", "nested"])).contains("--object"));
}
