//! Flame graphs have the right boxes, readable labels, and a script that works in a browser.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use callgrind_fmt::{Aggregate, Event};
use converters::flame_graph::FlameGraph;
use converters::{Error, folded};
use inlinegrind_tests::stdout_of;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regex::Regex;
use stacks::{Frame, Function, Scope, Stacks};

use crate::folded::{STACKS, stack_of};
use crate::{import, refusal};

const TO_SVG: [&str; 2] = ["--to", "flamegraph"];

/// One box of a picture. Its place and width are in the unit of the event.
#[derive(Debug)]
struct Drawn {
    hover: String,
    label: String,
    colour: String,
    y: u64,
    left: u64,
    width: u64,
}

fn boxes(svg: &str) -> Vec<Drawn> {
    let pattern = Regex::new(concat!(
        r#"<title>([^<]*)</title><rect [^>]* y="(\d+)"[^>]* fill="([^"]*)" "#,
        r#"fg:x="(\d+)" fg:w="(\d+)"[^>]*><text[^>]*>([^<]*)<"#,
    ));
    let pattern = pattern.unwrap();
    let drawn = pattern.captures_iter(svg).map(|found| Drawn {
        hover: found[1].to_owned(),
        y: found[2].parse().unwrap(),
        colour: found[3].to_owned(),
        left: found[4].parse().unwrap(),
        width: found[5].parse().unwrap(),
        label: found[6].to_owned(),
    });
    drawn.collect()
}

/// Each box on a line.
fn listing(svg: &str) -> String {
    let line = |Drawn { hover, colour, y, left, width, .. }: Drawn| {
        format!("y={y} {left}+{width} {colour} {hover}\n")
    };
    boxes(svg).into_iter().map(line).collect()
}

fn read(text: &str) -> Stacks {
    folded::read(text.as_bytes()).unwrap().stacks
}

fn draw(graph: FlameGraph<'_>) -> String {
    let mut svg = Vec::new();
    graph.write(&mut svg).unwrap();
    String::from_utf8(svg).unwrap()
}

/// The width of each box, by the labels of the boxes that lead down to it.
fn widths_by_path(svg: &str) -> BTreeMap<String, u64> {
    let drawn = boxes(svg);
    let name = |it: &Drawn| it.hover.split(' ').next().unwrap().to_owned();
    let path = |inner: &Drawn| {
        let holds = |outer: &&Drawn| {
            outer.y <= inner.y
                && outer.left <= inner.left
                && inner.left + inner.width <= outer.left + outer.width
        };
        drawn[1..].iter().filter(holds).map(name).collect::<String>()
    };
    let widths: BTreeMap<_, _> = drawn.iter().map(|it| (path(it), it.width)).collect();
    assert_eq!(widths.len(), drawn.len(), "two boxes have one path");
    widths
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_box_is_as_wide_as_the_stacks_that_start_with_its_path(
        stacks in prop::collection::vec(("[abc]{1,5}", 1..50_u64), 1..20),
        is_inverted: bool,
    ) {
        let mut text = String::new();
        let mut expected = BTreeMap::<String, u64>::new();
        for (letters, cost) in &stacks {
            let names: Vec<String> = letters.chars().map(String::from).collect();
            text += &format!("{} {cost}\n", names.join(";"));
            let path = if is_inverted { letters.chars().rev().collect() } else { letters.clone() };
            for length in 0..=path.len() {
                *expected.entry(path[..length].to_owned()).or_default() += cost;
            }
        }
        let svg = draw(FlameGraph::new(&read(&text), 0).inverted(is_inverted));
        prop_assert_eq!(widths_by_path(&svg), expected);
    }
}

#[test]
fn inlined_functions_are_blue() {
    let svg = import(STACKS, &TO_SVG);
    insta::assert_snapshot!(listing(&svg));

    let reordered: String = STACKS.lines().rev().flat_map(|line| [line, "\n"]).collect();
    assert_eq!(svg, import(reordered, &TO_SVG));
}

#[test]
fn an_inverted_graph_starts_with_the_costliest_leaf() {
    let stacks = read("main;a;copy_[i] 2\nmain;b;copy_[i] 3\nmain;a 4\n");
    insta::assert_snapshot!(listing(&draw(FlameGraph::new(&stacks, 0).inverted(true))));
}

#[test]
fn a_comparison_shows_what_grew_shrank_came_and_went() {
    let old = read("main;tax_[i] 10\nmain;same 20\nmain;faster 40\nmain;gone 5\n");
    let new = read("main;tax 30\nmain;same 20\nmain;faster_[i] 10\nmain;fresh 5\n");
    let svg = draw(FlameGraph::new(&new, 0).baseline(&old, 0));
    insta::assert_snapshot!(listing(&svg));
    assert!(svg.contains("75 → 65 Samples (-13.33%)</text>"));
}

#[test]
fn a_comparison_matches_names_whose_suffixes_differ_between_builds() {
    let (old, new) = (stack_of(&["work.llvm.123"], 10), stack_of(&["work.llvm.456"], 20));
    let drawn = boxes(&draw(FlameGraph::new(&new, 0).baseline(&old, 0)));
    assert_eq!(drawn[1].hover, "work.llvm.456 (10 → 20 Samples, +100.00%)");
}

#[test]
fn the_title_has_the_program_and_the_event_in_its_unit() {
    let mut stacks = Stacks::new(vec![Event::legalized("cpu-clock:u")]);
    stacks.command = Some("./app --fast".to_owned());
    let frame = stacks.add_frame(Frame::new(None, None, vec![Scope::of(Function::new("main"))]));
    stacks.add(&[frame], &[Some(509_000_000)]).unwrap();

    let svg = draw(FlameGraph::new(&stacks, 0));
    assert!(svg.contains(">./app — 509ms cpu-clock:u</text>"));
    assert_eq!(boxes(&svg)[1].hover, "main (509ms cpu-clock:u, 100.00%)");
}

const MESH_AREA: &str = "geometry::Mesh<std::vector<float, std::allocator<float> >, \
                         geometry::Winding<geometry::Clockwise> >::area(int) const";

#[test]
fn labels_are_short_and_hovering_shows_the_whole_name() {
    for (cost, label) in
        [(900, "geometry::Mesh::area(int) const"), (80, "Mesh::area"), (30, "area")]
    {
        let stacks = read(&format!("{MESH_AREA} {cost}\nother {}\n", 1000 - cost));
        let drawn = boxes(&draw(FlameGraph::new(&stacks, 0))).remove(1);
        assert_eq!(drawn.label, label);
        assert!(drawn.hover.starts_with(&MESH_AREA.replace('<', "&lt;").replace('>', "&gt;")));
    }
}

#[test]
fn a_closure_shows_its_line() {
    let mut stacks = Stacks::new(vec![Event::new("Samples")]);
    let closure = Function::new("shop::total::{{closure}}").declared_at(None, 17);
    let frame = stacks.add_frame(Frame::new(None, None, vec![Scope::of(closure)]));
    stacks.add(&[frame], &[Some(1)]).unwrap();
    assert!(boxes(&draw(FlameGraph::new(&stacks, 0)))[1].label.ends_with("}:17"));
}

#[test]
fn a_label_is_cut_only_at_its_end_and_only_if_a_few_letters_remain() {
    let label = |name: &str, cost: u32| {
        let stacks = read(&format!("{name} {cost}\n~other {}\n", 1000 - cost));
        boxes(&draw(FlameGraph::new(&stacks, 0))).remove(1).label
    };
    assert_eq!(label("sort::parallel_merge::{{closure}}", 110), "parallel_merge::…");
    assert_eq!([label("merge_all", 40), label("merge_all", 30)], ["merg…", ""]);
    assert_eq!(label("get", 30), "get");
}

#[test]
fn boxes_that_are_left_out_are_mentioned_and_keep_their_place() {
    assert!(!import("a 1\nb 9999\n", &TO_SVG).contains("not drawn"));

    let svg = import("a 1\nb 10000\n", &TO_SVG);
    assert!(svg.contains("Boxes of less than 0.01% are not drawn"));
    let places: Vec<_> = boxes(&svg).iter().map(|it| (it.left, it.width)).collect();
    assert_eq!(places, [(0, 10_001), (1, 10_000)]);
}

#[test]
fn a_picture_has_at_most_30000_boxes() {
    let tower = |index| format!("t{index};{}g {index}\n", "f;".repeat(998));
    let towers: String = (1..=31).map(tower).collect();
    let svg = draw(FlameGraph::new(&read(&towers), 0));
    assert_eq!(svg.matches("<g>").count(), 30_000);
    assert!(svg.contains("Only the widest 30000 boxes are drawn"));
    assert!(svg.contains("<title>t2 (") && !svg.contains("<title>t1 ("));
}

const ODD_NAMES: [&str; 4] = ["</title><script>\"&", "[u8; 8]\n\0", "worker 12", "a]]>b"];

#[test]
fn names_stay_text() {
    let mut stacks = stack_of(&ODD_NAMES, 3);
    stacks.command = Some("./app <script>".to_owned());
    let svg = draw(FlameGraph::new(&stacks, 0));
    insta::assert_snapshot!(listing(&svg));
    assert!(!svg.contains('\0'));
    assert_eq!(svg.matches("<script").count(), 1);
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    assert!(refusal("a 0\n", &TO_SVG).contains("nothing to draw"));
    assert!(refusal("a 2\nb -1\n", &TO_SVG).contains("negative"));
    assert!(refusal(format!("a {0}\nb {0}\nc {0}\n", i64::MAX), &TO_SVG).contains("overflow"));

    let mut longest = Event::new("longest");
    longest.aggregate = Aggregate::Max;
    let refused = FlameGraph::new(&Stacks::new(vec![longest]), 0).write(Vec::new());
    assert!(matches!(refused, Err(Error::NotASum(name)) if name == "longest"));
}

/// Uses the picture as a person would, and leaves what it saw in the element `seen`.
const VISIT: &str = r##"<text id="seen"/><script><![CDATA[
const all = (selector) => [...document.querySelectorAll(selector)];
const seen = [];
const look = () => seen.push(all("#frames g:not(.hidden) text").map((it) => it.textContent).join());
const line = () => seen.push(document.getElementById("details").textContent);
const mesh = all("#frames g").find((it) => it.textContent.startsWith("geometry"));

look();
mesh.children[1].dispatchEvent(new MouseEvent("click", { bubbles: true }));
look();
dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
look();
for (const query of ["^sort$", "area(int"]) {
  all("input")[0].value = query;
  all("input")[0].dispatchEvent(new Event("input"));
  line();
}
document.getElementById("seen").textContent = seen.join("|");
]]></script></svg>"##;

#[test]
#[ignore = "needs chromium"]
fn zoom_and_search_work_in_a_browser() {
    let mut stacks = read(&format!("main;{MESH_AREA} 4\nmain;sort;sort 50\nmain;wait 46\n"));
    stacks.command = Some(ODD_NAMES.concat());
    let svg = draw(FlameGraph::new(&stacks, 0));
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("flames.svg");
    fs::write(&page, svg.trim_end().strip_suffix("</svg>").unwrap().to_owned() + VISIT).unwrap();

    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--no-first-run", "--window-size=1200,800"]);
    browser.args(["--disable-background-networking", "--disable-component-update"]);
    browser.arg(format!("--user-data-dir={}", folder.path().join("browser").display()));
    // Chromium does not start as root with its sandbox.
    if stdout_of(Command::new("id").arg("-u")).trim() == "0" {
        browser.arg("--no-sandbox");
    }
    let document = stdout_of(browser.arg("--dump-dom").arg(&page));

    let seen = Regex::new(r#"id="seen">([^<]*)<"#).unwrap();
    let seen = seen.captures(&document).expect("the scripts have run");
    let expected = [
        "all,main,area,sort,wait,sort",
        "all,main,geometry::Mesh::area(int) const",
        "all,main,area,sort,wait,sort",
        "Matches cover 50.00% of the whole width.",
        "Matches cover 4.00% of the whole width.",
    ];
    assert_eq!(seen[1].split('|').collect::<Vec<_>>(), expected);
}
