//! Minima, maxima, ratios and formulas.

use callgrind_fmt::{Event, Profile, Reader, Value};

use crate::{costs, expanded, read, row, written};

const RANGES: &str = "\
event: low(min)
event: high(max)
event: range(max) = high - low
events: n low high
fn=f
";

fn with(definitions: &[&str], text: impl AsRef<[u8]>) -> Profile {
    let events = definitions.iter().map(|text| text.parse::<Event>().unwrap());
    Reader::new().define(events).read(text.as_ref()).unwrap().0
}

#[test]
fn a_formula_holds_for_each_line_even_after_lines_are_combined() {
    let profile = read(format!("{RANGES}1 1 10 20\n1 1 70 80\n"));
    assert_eq!(profile.totals().to_vec(), row([2, 10, 80, 10]));
    assert!(expanded(&profile).contains("#: values range=10\n1 2 10 80\n"));
    assert_eq!(read(written(&profile)).totals().to_vec(), row([2, 10, 80, 10]));
}

#[test]
fn no_value_is_not_zero() {
    let profile = read(format!("{RANGES}1 1\n2 1 . -5\n3 1 4\n"));
    assert_eq!(profile.totals().to_vec(), [Some(3), Some(4), Some(-5), None]);
    assert!(expanded(&profile).contains("#: values low=.\n2 1 0 -5\n"));
}

#[test]
fn calls_count_towards_inclusive_extremes() {
    let profile = read(format!("{RANGES}1 1 10 20\ncfn=g\ncalls=1 1\n2 5 3 9\nfn=g\n1 5 4 9\n"));
    assert_eq!(costs(&profile, "f"), [row([1, 10, 20, 10]), row([6, 3, 20, 10])]);
}

#[test]
fn a_ratio_divides_sums_and_has_no_value_without_a_divisor() {
    let profile = with(&["IPC(ratio) = i / c"], "events: i c\nfn=f\n1 1 1\n2 5 3\nfn=g\n1 9 0\n");
    let value = |function| profile.events().value(2, &costs(&profile, function)[0]);
    assert_eq!((value("f"), value("g")), (Some(Value::Ratio(1.5)), None));
}

#[test]
fn a_redefinition_applies_before_lines_are_combined() {
    let profile =
        with(&["depth(max)", "twice = 2 depth"], "events: depth\nfn=f\n1 4\n1 9\ntotals: 13\n");
    assert_eq!(profile.totals().to_vec(), row([9, 26]));
}

#[test]
fn a_new_formula_does_not_keep_the_values_of_the_old() {
    let combined = written(&read(format!("{RANGES}1 1 10 20\n1 1 70 80\n")));
    assert_eq!(with(&["range(max) = high"], combined).totals().get(3), Some(80));
}

#[test]
fn names_in_the_events_line_are_never_split() {
    let profile = read(
        "event: cpu(ms) : CPU\nevent: a:u(max)\nevent: t = 2 * cpu(ms)\nevents: cpu(ms) a:u\n",
    );
    let events: Vec<_> = profile.events().iter().map(Event::to_string).collect();
    assert_eq!(events, ["cpu(ms) : CPU", "a:u(max)", "t = 2 * cpu(ms)"]);
}

#[test]
fn bad_definitions_are_refused_with_their_lines() {
    let errors = [
        "a(median)",
        "x = a + nothing",
        "x = y\nevent: y = x",
        "x = a / a",
        "x(ratio) = a",
        "x = a a",
        "x = a + 1",
        "a(max)\nevent: x(ratio) = a / a",
        "x(ratio) = a / a\nevent: y = x",
    ]
    .map(|definition| {
        let text = format!("events: a\nevent: {definition}\n");
        Reader::new().read(text.as_bytes()).unwrap_err().to_string()
    });
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn names_are_made_legal() {
    let legal = ["cpu-clock", "cycles:u", "cpu(ms)", "4k", "é"].map(Event::legal_name);
    assert_eq!(legal, ["cpu_clock", "cycles_u", "cpu_ms", "_4k", "_"]);
}
