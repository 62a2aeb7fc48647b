//! Profiles of `programs/import/shop`, which esbuild bundled and minified into `fixtures/import/dist`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use converters::{Import, Options, Warning};
use inlinegrind_tests::recording::{Builder, Event, Sample};
use inlinegrind_tests::{command, fixture, program, stdout_of};
use serde_json::json;
use stacks::{Scope, Stacks};

use crate::{chains, gunzip, import, read};

const RECORDED_FOLDER: &str = "/opt/example/import/dist";

/// The files of a folder, each with its name and its content.
type Files<'a> = &'a [(&'a str, &'a [u8])];

fn bundle() -> (String, String) {
    let read = |name| fs::read_to_string(fixture("import/dist").join(name)).unwrap();
    (read("shop.js"), read("shop.js.map"))
}

/// Imports a fixture as if it had run in a folder that holds these `files`.
fn import_beside(profile: &str, files: Files<'_>) -> Import {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let text = String::from_utf8(gunzip(profile)).unwrap();
    read(text.replace(RECORDED_FOLDER, folder.path().to_str().unwrap()))
}

/// The functions in TypeScript files, as `NAME FILE:LINE`.
fn typescript_functions(stacks: &Stacks) -> BTreeSet<String> {
    let scopes = stacks.frames().iter().flat_map(|frame| frame.scopes());
    let described = scopes.filter_map(|scope| {
        let function = &scope.function;
        let file = Path::new(&**function.file.as_ref()?).file_name()?.to_str()?;
        file.ends_with(".ts").then(|| format!("{} {file}:{}", function.name, function.line))
    });
    described.collect()
}

fn all_functions() -> BTreeSet<String> {
    [
        "checkout shop.ts:26",
        "discount prices.ts:9",
        "stock shop.ts:20",
        "total:13 shop.ts:13",
        "total:5 shop.ts:5",
    ]
    .map(String::from)
    .into()
}

#[test]
fn a_map_is_found_by_its_comment_beside_the_script_and_inline() {
    let (script, map) = bundle();
    let code = script.lines().next().unwrap();
    let renamed = format!("{code}\r\n//# sourceMappingURL=my%20map.json?v=2\r\n");
    let data_url = fs::read_to_string(fixture("import/dist/inline.js")).unwrap();
    let with_mark = format!("\u{feff}{map}");
    let layouts: [Files<'_>; 4] = [
        &[("shop.js", script.as_bytes()), ("shop.js.map", map.as_bytes())],
        &[("shop.js", renamed.as_bytes()), ("my map.json", with_mark.as_bytes())],
        &[("shop.js", code.as_bytes()), ("shop.js.map", map.as_bytes())],
        &[("shop.js", data_url.as_bytes())],
    ];
    for files in layouts {
        let import = import_beside("shop.cpuprofile.gz", files);
        assert_eq!(
            (typescript_functions(&import.stacks), import.warnings),
            (all_functions(), vec![])
        );
    }
}

#[test]
fn a_folder_with_the_map_alone_serves_a_script_from_the_web() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("shop.js.map"), bundle().1).unwrap();
    let text = String::from_utf8(gunzip("shop.cpuprofile.gz")).unwrap();
    let text = text.replace(
        &format!("file://{RECORDED_FOLDER}/shop.js"),
        "https://shop.example/js/shop.js?v=3",
    );
    let mut options = Options::default();
    options.source_map_folders.push(folder.path().to_owned());
    let stacks = converters::import(text.as_bytes(), &options).unwrap().stacks;
    assert_eq!(typescript_functions(&stacks), all_functions());
}

#[test]
fn the_map_in_a_folder_is_not_taken_for_that_of_another_script_with_the_same_name() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("shop.js.map"), bundle().1).unwrap();
    let mut options = Options::default();
    options.source_map_folders.push(folder.path().to_owned());
    // Says for each script whether its function was given a source.
    let mapped = |urls: &[&str]| {
        let nodes = urls.iter().zip(1..).map(|(url, id)| {
            let function = json!({"url": url, "lineNumber": 0, "columnNumber": column_of_stock()});
            json!({"id": id, "callFrame": function, "hitCount": 1})
        });
        let profile = json!({"nodes": Vec::from_iter(nodes)}).to_string();
        let stacks = converters::import(profile.as_bytes(), &options).unwrap().stacks;
        let files = stacks.frames().iter().map(|frame| frame.scopes()[0].function.file.clone());
        Vec::from_iter(files.map(|file| file.unwrap().ends_with(".ts")))
    };
    assert_eq!(mapped(&["/app/dist/shop.js", "/app/dist/old/shop.js"]), [true, false]);
    assert_eq!(mapped(&["/app/east/shop.js", "/app/west/shop.js"]), [false, false]);
    assert_eq!(mapped(&["/app/node_modules/shop/shop.js"]), [false]);
}

/// Where the parameters of `stock` are in the bundle, which calls it `p`. It counts from 0.
fn column_of_stock() -> usize {
    bundle().0.find("function p(").unwrap() + "function p".len()
}

#[test]
fn perf_callgrind_follows_the_map_of_a_script_in_a_perf_map() {
    let folder = tempfile::tempdir().unwrap();
    let script = fixture("import/dist/shop.js");
    let entry = format!("1000 100 JS:*p {}:1:{}\n", script.display(), column_of_stock() + 1);
    fs::write(folder.path().join("perf-7.map"), entry).unwrap();
    let mut recording = Builder::new([Event::new("cycles")]);
    recording.mmap(7, 0x1000, 0x1000, 0, "//anon").sample(&Sample::new(7, 5, &[0x1010]));
    fs::write(folder.path().join("perf.data"), recording.file()).unwrap();

    let folded = |flags: &[&str]| {
        let mut convert = command("perf-callgrind");
        convert.args(["perf.data", "--perf-map=perf-7.map", "--to=folded"]).args(flags);
        stdout_of(convert.current_dir(&folder))
    };
    assert_eq!([folded(&[]), folded(&["--no-source-maps"])], ["stock 5\n", "p 5\n"]);
}

#[test]
fn inlined_frames_get_their_names_and_the_lines_of_their_calls() {
    let (script, map) = bundle();
    let files = [("shop.js", script.as_bytes()), ("shop.js.map", map.as_bytes())];
    let stacks = chains(&import_beside("shop.log.gz", &files).stacks, 0);
    assert!(
        stacks.keys().any(|stack| stack.ends_with(" checkout:28 total:5:7+discount:11")),
        "{stacks:#?}"
    );
}

#[test]
fn the_flags_name_a_folder_or_turn_maps_off() {
    let profile = gunzip("shop.heapprofile.gz");
    assert!(
        import(&profile, &["--to=folded", "--source-maps=tests/fixtures/import/dist"])
            .contains(";stock ")
    );
    let local = String::from_utf8(profile)
        .unwrap()
        .replace(RECORDED_FOLDER, fixture("import/dist").to_str().unwrap());
    assert!(import(&local, &["--to=folded"]).contains(";stock "));
    assert!(!import(&local, &["--to=folded", "--no-source-maps"]).contains("stock"));
}

#[test]
fn a_map_that_cannot_be_trusted_is_not_used_and_is_reported() {
    let (script, map) = bundle();
    let rebuilt = format!("var version=2;{script}");
    let cases: [(Files<'_>, _); 3] = [
        (
            &[("shop.js", rebuilt.as_bytes()), ("shop.js.map", map.as_bytes())],
            "is not the build that ran",
        ),
        (
            &[("shop.js", script.as_bytes()), ("shop.js.map", &map.as_bytes()[..100])],
            "holds no valid source map",
        ),
        (&[("shop.js", script.as_bytes())], "shop.js.map is not a file on this machine"),
    ];
    for (files, expected) in cases {
        let Import { stacks, warnings, .. } = import_beside("shop.cpuprofile.gz", files);
        assert!(
            matches!(&warnings[..], [Warning::SourceMap { cause, .. }] if cause.contains(expected)),
            "{warnings:?}"
        );
        assert_eq!(typescript_functions(&stacks), BTreeSet::new());
    }
}

/// The first function of a profile in which `name` runs on the line and column of `|` in `script`.
fn function_in(script: &str, file: &str, name: &str) -> (Scope, Vec<Warning>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(file);
    fs::write(&path, script.replace('|', "")).unwrap();
    let before = Vec::from_iter(script.split_once('|').unwrap().0.split(['\r', '\u{2028}']));
    let (line, column) = (before.len() - 1, before.last().unwrap().len());
    let function =
        json!({"functionName": name, "url": path, "lineNumber": line, "columnNumber": column});
    let ticks = json!([{"line": line + 1, "ticks": 1}]);
    let node = json!({"id": 1, "callFrame": function, "hitCount": 1, "positionTicks": ticks});
    let Import { stacks, warnings, .. } = read(json!({"nodes": [node]}).to_string());
    (stacks.frames()[0].scopes()[0].clone(), warnings)
}

#[test]
fn a_method_that_is_assigned_to_a_property_gets_each_part_of_its_name() {
    // Columns 0 and 12 of the third line are `Cart` and `total`.
    let map = json!({"version": 3, "sources": ["a.ts"], "names": ["Cart", "total"], "mappings": ";;AAAAA,YAAeC"});
    let comment = format!("/*#sourceMappingURL=data:application/json,{map} */");
    let script = format!("a();\rb();\u{2028}c.prototype.t=function|(){{}}\n{comment}");
    let (scope, warnings) = function_in(&script, "a.js", "c.t");
    assert_eq!((scope.function.name.as_str(), warnings), ("Cart.total", vec![]));
}

#[test]
fn positions_in_code_that_was_compiled_in_memory_are_not_shown() {
    let (scope, warnings) = function_in("// A comment| that costs nothing.", "a.ts", "total");
    assert_eq!((scope.function.line, scope.location.line), (0, 0));
    assert!(matches!(warnings[..], [Warning::OtherScript(_)]), "{warnings:?}");
    let (scope, warnings) = function_in("function total|(n: number) {}", "a.ts", "total");
    assert_eq!((scope.location.line, warnings), (1, vec![]));
}

#[test]
fn a_damaged_map_causes_no_panic() {
    let (script, map) = bundle();
    crate::bad_input::mutate(map.as_bytes(), 60, |map| {
        import_beside(
            "shop.heapprofile.gz",
            &[("shop.js", script.as_bytes()), ("shop.js.map", map)],
        )
        .warnings
        .is_empty()
    });
}

#[test]
#[ignore = "needs node and tsc"]
fn the_lines_of_tscs_output_become_those_of_the_source() {
    let folder = tempfile::tempdir().unwrap();
    let mut tsc = Command::new("tsc");
    tsc.args(["--sourceMap", "--target", "es2020", "--module", "commonjs", "--outDir", "."]);
    stdout_of(tsc.arg(program("import/shop/shop.ts")).current_dir(&folder));
    stdout_of(
        Command::new("node")
            .args(["--cpu-prof", "--cpu-prof-name=p", "shop.js"])
            .current_dir(&folder),
    );
    let stacks = read(fs::read(folder.path().join("p")).unwrap()).stacks;
    // `Receipt.total` is declared on line 13, and its loop, which takes most of the time, is on 15.
    let stacks = chains(&stacks, 1);
    assert!(stacks.keys().any(|stack| stack.ends_with(" total:13:15")), "{stacks:#?}");
}
