use converters::{Warning, cpuprofile};
use serde_json::{Value, json};

use crate::{assert_whole_chains, chains, gunzip, import, parse_folded, refusal};

fn node(id: u64, name: &str, line: i64, children: &[u64]) -> Value {
    let frame =
        json!({"functionName": name, "url": "file:///my%20app/%C3%A4.js", "lineNumber": line});
    json!({"id": id, "callFrame": frame, "children": children})
}

/// Hit counts that disagree with the samples, and a sample out of order.
fn profile() -> Value {
    let mut leaf = node(3, "leaf", 9, &[]);
    leaf["hitCount"] = json!(6);
    leaf["positionTicks"] = json!([{"line": 11, "ticks": 4}, {"line": 12, "ticks": 2}]);
    json!({
        "nodes": [node(1, "(root)", -1, &[2]), node(2, "", 0, &[3]), leaf],
        "startTime": 1000, "endTime": 1500,
        "samples": [3, 3, 2, 3], "timeDeltas": [100, 200, -100, 200],
    })
}

#[test]
fn samples_are_spread_over_lines_and_last_until_the_next() {
    insta::assert_snapshot!(import(profile().to_string(), &[]));
}

#[test]
fn a_real_profile_keeps_every_sample() {
    let bytes = gunzip("chain.cpuprofile.gz");
    let folded = import(&bytes, &["--to", "folded", "--by", "Samples"]);
    assert_whole_chains(&folded);

    let json: Value = serde_json::from_slice(&bytes).unwrap();
    let (nodes, samples) = (json["nodes"].as_array().unwrap(), json["samples"].as_array().unwrap());
    let action = nodes.iter().find(|node| node["callFrame"]["functionName"] == "action").unwrap();
    let in_action = samples.iter().filter(|&id| *id == action["id"]).count();
    let stacks = parse_folded(&folded);
    let total = |leaf| {
        stacks.iter().filter(|(stack, _)| stack.ends_with(leaf)).map(|(_, n)| n).sum::<i64>()
    };
    assert_eq!((total(""), total(";action")), (samples.len() as i64, in_action as i64));
}

#[test]
fn without_samples_the_hit_counts_serve() {
    let mut profile = profile();
    profile["samples"] = json!([]);
    let stacks = cpuprofile::read(profile.to_string().as_bytes()).unwrap().stacks;
    let expected =
        [("(anonymous:1):1 leaf:11".to_owned(), 4), ("(anonymous:1):1 leaf:12".to_owned(), 2)];
    assert_eq!(chains(&stacks, 0), expected.into());
}

#[test]
fn a_sample_of_no_node_is_kept_and_reported() {
    let mut profile = profile();
    profile["samples"][0] = json!(99);
    let import = cpuprofile::read(profile.to_string().as_bytes()).unwrap();
    assert_eq!(import.stacks.totals().unwrap(), [Some(400), Some(4)]);
    assert_eq!(import.warnings, [Warning::WithoutStack { count: 1, total: 4 }]);
}

#[test]
fn a_cycle_of_nodes_is_refused() {
    let mut profile = profile();
    profile["nodes"][2]["children"] = json!([1]);
    assert!(refusal(profile.to_string(), &[]).contains("exceeds the limit of 4096 calls"));
}
