//! Each limit from both sides. Those that take seconds to reach are in `bench/limits.py`.

use converters::{Options, import};
use serde_json::json;

use crate::pprof_messages::{Encoder, field, numbers};
use crate::v8_log::LOG;

/// Checks that the input of size `limit` is read, and that one more gets an error with `message`.
#[track_caller]
fn assert_limit(limit: usize, message: &str, input: impl Fn(usize) -> Vec<u8>) {
    let error =
        |size| import(&input(size)[..], &Options::default()).err().map(|error| error.to_string());
    assert_eq!(error(limit), None);
    let error = error(limit + 1).unwrap();
    assert!(error.contains(message), "{error}");
}

#[test]
fn frames_in_a_stack() {
    let message = "a stack exceeds the limit of 65536 frames";
    assert_limit(65_536, message, |depth| format!("{}f 1\n", "f;".repeat(depth - 1)).into());
    assert_limit(65_536, message, |depth| {
        let mut profile = Encoder::new();
        profile.location(1, &["f"]);
        profile.sample(&vec![1; depth], 1, &[]);
        profile.bytes
    });
}

#[test]
fn frames_in_a_tick() {
    assert_limit(4096, "line 11: a tick exceeds the limit of 4096 frames", |depth| {
        format!("{LOG}tick,0x2014,6000,0,0x0,0{}\n", ",0x5004".repeat(depth - 1)).into()
    });
}

#[test]
fn inlined_calls_in_generated_code() {
    let message = "a chain of inlined calls exceeds the limit of 1000 frames";
    assert_limit(1000, message, |depth| {
        let calls: String = (0..depth - 1).map(|parent| format!("FO1I{parent}")).collect();
        format!("{LOG}code-source-info,0x1000,7,0,9,C0O1,FO1{calls},\ntick,0x1000,6000,0,0x0,0\n")
            .into()
    });
    let map = |depth: usize| {
        symbols::jit::GeneratedCode::from_perf_map(
            format!("10 10 f{}\n", "->g".repeat(depth)).as_bytes(),
        )
    };
    assert!(map(1000).is_ok());
    assert!(map(1001).unwrap_err().to_string().contains(message));
}

#[test]
fn calls_in_v8s_trees() {
    let message = "exceeds the limit of 4096 calls";
    assert_limit(4096, message, |depth| {
        let name = |id| if id == 0 { "(root)" } else { "f" };
        let nodes = (0..=depth).map(
            |id| json!({"id": id, "callFrame": {"functionName": name(id)}, "children": [id + 1]}),
        );
        json!({"nodes": Vec::from_iter(nodes), "samples": [depth]}).to_string().into()
    });
    let heap_profile = |depth: usize| {
        let node = r#"{"callFrame":{"functionName":"f"},"selfSize":0,"children":["#;
        let leaf = r#"{"callFrame":{"functionName":"f"},"selfSize":8}"#;
        format!(r#"{{"head":{}{leaf}{}}}"#, node.repeat(depth - 1), "]}".repeat(depth - 1))
            .into_bytes()
    };
    assert_limit(4096, message, heap_profile);
    let far_deeper = import(&heap_profile(100_000)[..], &Options::default());
    assert!(far_deeper.unwrap_err().to_string().contains(message));
}

#[test]
fn the_size_of_a_pprof_sample() {
    assert_limit(1 << 20, "a sample exceeds the limit of 1048576 bytes", |size| {
        // A value takes two bytes, and the key and the length of an unknown field take four.
        let sample = [numbers(&[(2, 1)]), field(9, &vec![0; size - 6])].concat();
        [Encoder::new().bytes, field(2, &sample)].concat()
    });
}

#[test]
fn the_mappings_and_sample_types_of_a_pprof_profile() {
    assert_limit(65_536, "exceeds the limit of 65536 mappings", |count| {
        let mut profile = Encoder::new();
        profile.location(1, &["f"]);
        profile.sample(&[1], 1, &[]);
        profile.bytes.extend((1..=count as u64).flat_map(|id| field(3, &numbers(&[(1, id)]))));
        profile.bytes
    });
    assert_limit(1024, "exceeds the limit of 1024 sample types", |count| {
        // The encoder starts with one type.
        let types = field(1, &numbers(&[(1, 1), (2, 2)])).repeat(count - 1);
        [Encoder::new().bytes, types, field(2, &field(2, &vec![1; count]))].concat()
    });
}

#[test]
fn a_small_pprof_profile_cannot_expand_without_bound() {
    let mut profile = Encoder::new();
    let name = profile.string(&"x".repeat(1 << 20));
    profile.sample(&[], 1, &[]);
    for id in 1..=600 {
        profile.bytes.extend(field(3, &numbers(&[(1, id), (5, name)])));
    }
    let error =
        converters::pprof::read(&profile.bytes[..], &Options::default()).unwrap_err().to_string();
    assert!(error.ends_with("written out, exceeds the limit of 512 MiB"), "{error}");
}
