//! Source maps, applied to a profile of a small script. The input is the map, or else the script.

#![no_main]

use std::fs;

use converters::{Options, import};

const SCRIPT: &str = "function e(t){return t}var n=t=>e(t);\nclass r{constructor(){n(1)}}\n";
const PROFILE: &str = r#"{"samples": [1, 2, 3], "nodes": [
    {"id": 1, "callFrame": {"functionName": "e", "url": "a.js", "lineNumber": 0, "columnNumber": 10},
     "hitCount": 1, "positionTicks": [{"line": 2, "ticks": 1}]},
    {"id": 2, "callFrame": {"functionName": "n", "url": "a.js", "lineNumber": 0, "columnNumber": 29}},
    {"id": 3, "callFrame": {"functionName": "r", "url": "a.js", "lineNumber": 1, "columnNumber": 19}}
]}"#;
const MAP: &str =
    r#"{"version": 3, "sources": ["a.ts"], "names": ["f"], "mappings": "AAAA,SAASA;AACA"}"#;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let folder = tempfile::tempdir().expect("there is a folder for temporary files");
    let mut options = Options::default();
    options.source_map_folders.push(folder.path().to_owned());
    for (script, map) in [(SCRIPT.as_bytes(), data), (data, MAP.as_bytes())] {
        fs::write(folder.path().join("a.js"), script).expect("the folder is writable");
        fs::write(folder.path().join("a.js.map"), map).expect("the folder is writable");
        let stacks = import(PROFILE.as_bytes(), &options).expect("the profile is valid").stacks;
        assert_eq!(stacks.totals().ok(), Some(vec![Some(3)]));
    }
});
