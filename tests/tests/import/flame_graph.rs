use regex::Regex;

use crate::folded::{STACKS, stack_of};
use crate::{import, refusal};

const TO_SVG: [&str; 2] = ["--to", "flamegraph"];

/// Each box on a line: its title, colour, and where it starts and how wide it is in samples.
fn boxes(svg: &str) -> String {
    let pattern = r#"<title>([^<]*)</title><rect [^>]*fill="([^"]*)" fg:x="(\d+)" fg:w="(\d+)""#;
    let found = Regex::new(pattern).unwrap();
    found.captures_iter(svg).map(|c| format!("{} {} {}+{}\n", &c[1], &c[2], &c[3], &c[4])).collect()
}

#[test]
fn inlined_functions_are_blue() {
    let svg = import(STACKS, &TO_SVG);
    insta::assert_snapshot!(boxes(&svg));
    assert_eq!(svg, import(STACKS, &TO_SVG));
}

#[test]
fn a_function_is_one_box_whatever_sorts_beside_it() {
    let drawn = boxes(&import("f 1\nf1 2\nf;g 4\n", &TO_SVG));
    assert!(drawn.contains("f (5 Samples"), "{drawn}");
}

#[test]
fn names_stay_text() {
    let stacks = stack_of(&["</title><script>\"&", "[u8; 8]\n\0", "worker 12"], 3);
    let mut svg = Vec::new();
    converters::flame_graph::write(&stacks, 0, &mut svg).unwrap();
    let svg = String::from_utf8(svg).unwrap();
    insta::assert_snapshot!(boxes(&svg));
    assert!(!svg.contains('\0'));
    assert_eq!(svg.matches("<script").count(), import(STACKS, &TO_SVG).matches("<script").count());
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    assert!(refusal("a 0\n", &TO_SVG).contains("nothing to draw"));
    assert!(refusal("a 2\nb -1\n", &TO_SVG).contains("negative"));
    assert!(refusal(format!("a {0}\nb {0}\nc {0}\n", i64::MAX), &TO_SVG).contains("overflow"));
}
