use converters::{Options, Warning, cpuprofile};
use serde_json::{Value, json};

use crate::{
    assert_whole_chains, by_label, chains, gunzip, import, parse_folded, read, refusal, sum_by_key,
    thread_name,
};

const SAMPLES_FOLDED: [&str; 4] = ["--to", "folded", "--by", "Samples"];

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
    insta::assert_snapshot!(import(profile().to_string(), &["--no-stacks"]));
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
    let stacks =
        cpuprofile::read(profile.to_string().as_bytes(), &Options::default()).unwrap().stacks;
    let expected =
        [("(anonymous:1):0 leaf:11".to_owned(), 4), ("(anonymous:1):0 leaf:12".to_owned(), 2)];
    assert_eq!(chains(&stacks, 0), expected.into());
}

#[test]
fn a_sample_of_no_node_is_kept_and_reported() {
    let mut profile = profile();
    profile["samples"][0] = json!(99);
    let import = cpuprofile::read(profile.to_string().as_bytes(), &Options::default()).unwrap();
    assert_eq!(import.stacks.totals().unwrap(), [Some(400), Some(4)]);
    assert_eq!(import.warnings, [Warning::WithoutStack { count: 1, total: 4 }]);
}

#[test]
fn a_cycle_of_nodes_is_refused() {
    let mut profile = profile();
    profile["nodes"][2]["children"] = json!([1]);
    assert!(refusal(profile.to_string(), &[]).contains("exceeds the limit of 4096 calls"));
}

/// A profile with one sample in each of these functions of one script: a name, a line and a column.
pub(crate) fn profile_of(functions: &[(&str, i64, i64)]) -> String {
    let nodes = (1..).zip(functions).map(|(id, &(name, line, column))| {
        let mut node = node(id, name, line - 1, &[]);
        node["callFrame"]["columnNumber"] = json!(column - 1);
        node
    });
    let samples = Vec::from_iter(1..=functions.len());
    json!({"nodes": Vec::from_iter(nodes), "samples": samples}).to_string()
}

#[test]
fn same_named_functions_get_as_much_of_their_position_as_tells_them_apart() {
    let functions = [
        ("run", 2, 6),
        ("run", 5, 6),
        ("", 7, 9),
        ("", 7, 40),
        ("", 8, 1),
        ("get", 9, 3),
        ("get", 9, 20),
        ("main", 10, 1),
    ];
    assert_eq!(
        import(profile_of(&functions), &SAMPLES_FOLDED),
        "(anonymous:7:40) 1\n(anonymous:7:9) 1\n(anonymous:8) 1\nget:9:20 1\nget:9:3 1\nmain 1\nrun:2 1\nrun:5 1\n"
    );
}

#[test]
fn the_nested_form_is_read() {
    let leaf =
        json!({"functionName": "inner", "url": "a.js", "lineNumber": 7, "id": 3, "hitCount": 2});
    let top = json!({"functionName": "outer", "url": "a.js", "lineNumber": 2, "id": 2, "hitCount": 1, "children": [leaf]});
    let mut profile = json!({"head": {"functionName": "(root)", "id": 1, "children": [top]}, "startTime": 5, "endTime": 6});
    let expected = [("outer:0".to_owned(), 1), ("outer:0 inner:0".to_owned(), 2)].into();
    assert_eq!(chains(&read(profile.to_string()).stacks, 0), expected);

    profile["samples"] = json!([3, 2, 3]);
    profile["timestamps"] = json!([5_000_100, 5_000_300, 5_000_500]);
    let stacks = read(profile.to_string()).stacks;
    assert_eq!(chains(&stacks, 0), expected);
    assert_eq!(stacks.totals().unwrap(), [Some(3), Some(600)]);
}

#[test]
fn each_sample_is_in_its_slice_and_each_line_is_spread_over_time() {
    let mut profile = profile();
    profile["samples"] = json!([[2; 300], [3; 300], [3; 300]].concat());
    profile["timeDeltas"] = json!(vec![1000; 900]);
    let stacks = read(profile.to_string()).stacks;
    let width = stacks.slice_width().unwrap();
    let expected =
        sum_by_key((1..=900).map(|sample| ((sample * 1_000_000 / width, sample > 300), 1)));
    let found = stacks.rows().map(|row| {
        ((row.slice.unwrap().into(), row.stack.outwards().count() == 2), row.samples as i64)
    });
    assert_eq!(sum_by_key(found), expected);

    let lines = chains(&stacks, 1);
    assert_eq!([11, 12].map(|line| lines[&format!("(anonymous:1):0 leaf:{line}")]), [400, 200]);
    // A slice has 16 or 17 samples, of which a third are on line 12.
    let on_line_12 = |row: &stacks::Row<'_>| {
        stacks.frame(row.stack.innermost().unwrap()).scopes()[0].location.line == 12
    };
    assert!(stacks.rows().filter(on_line_12).all(|row| row.samples <= 7));
}

#[test]
fn the_graph_is_the_same_however_time_is_sliced() {
    let graph =
        |slices| import(gunzip("chain.cpuprofile.gz"), &["--no-stacks", "--time-slices", slices]);
    assert_eq!([graph("0"), graph("1000")], [graph("64"), graph("64")]);
}

#[test]
fn a_trace_from_chromium_has_the_samples_of_each_thread() {
    let bytes = gunzip("page.trace.gz");
    let trace: Value = serde_json::from_slice(&bytes).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let named = |name: &'static str| events.iter().filter(move |event| event["name"] == name);
    let expected = sum_by_key(named("ProfileChunk").map(|chunk| {
        let profile = named("Profile")
            .find(|it| (&it["pid"], &it["id"]) == (&chunk["pid"], &chunk["id"]))
            .unwrap();
        let thread = named("thread_name").find(|it| it["tid"] == profile["tid"]).unwrap();
        let samples = chunk["args"]["data"]["cpuProfile"]["samples"].as_array().map_or(0, Vec::len);
        (thread["args"]["name"].as_str().unwrap().to_owned(), samples as i64)
    }));
    assert_eq!(by_label(&read(&bytes).stacks, "Samples", thread_name), expected);

    let worker = import(&bytes, &["--to", "folded", "--comm", "DedicatedWorker*"]);
    assert!(worker.contains(";crunch ") && !worker.contains("layOut"), "{worker}");
    // A trace may also be a bare array.
    assert_eq!(import(trace["traceEvents"].to_string(), &[]), import(&bytes, &[]));
}

#[test]
fn the_pieces_of_a_trace_are_put_in_order_and_keep_their_lines() {
    let event = |name, time, data| json!({"name": name, "ph": "P", "pid": 4, "tid": 5, "id": 1, "ts": time, "args": {"data": data}});
    let first = json!({"cpuProfile": {"nodes": [node(1, "f", 0, &[])], "samples": [1]}, "timeDeltas": [10], "lines": [3]});
    let second =
        json!({"cpuProfile": {"samples": [1]}, "timeDeltas": [30], "lines": [4], "endTime": 150});
    let trace = json!([
        event("ProfileChunk", 300, second),
        event("Paint", 0, json!("not an object")),
        event("ProfileChunk", 200, first),
        event("Profile", 100, json!({"startTime": 100})),
    ]);
    let expected = [("f:3".to_owned(), 30), ("f:4".to_owned(), 10)];
    assert_eq!(chains(&read(trace.to_string()).stacks, 0), expected.clone().into());
    let unfinished = format!("{},\n", trace.to_string().strip_suffix(']').unwrap());
    assert_eq!(chains(&read(unfinished).stacks, 0), expected.into());
    let without_profile = json!({"traceEvents": [event("Paint", 0, json!({}))]});
    assert!(refusal(without_profile.to_string(), &[]).contains("JavaScript samples"));
}

#[test]
fn a_heap_profile_keeps_every_byte() {
    fn bytes_below(node: &Value) -> i64 {
        let children = node["children"].as_array().unwrap().iter().map(bytes_below);
        node["selfSize"].as_i64().unwrap() + children.sum::<i64>()
    }
    let bytes = gunzip("shop.heapprofile.gz");
    let json: Value = serde_json::from_slice(&bytes).unwrap();
    let stacks = read(&bytes).stacks;
    assert_eq!(stacks.totals().unwrap(), [Some(bytes_below(&json["head"]))]);
    assert_eq!(stacks.events()[0].unit(), callgrind_fmt::Unit::Bytes(1));
}

#[test]
fn json_reads_the_same_however_it_was_saved() {
    let pretty = format!("\u{feff}{:#}\n", profile()).replace('\n', "\r\n");
    let utf16: Vec<u8> = pretty.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [pretty.into_bytes(), utf16] {
        assert_eq!(import(saved, &[]), import(profile().to_string(), &[]));
    }
}
