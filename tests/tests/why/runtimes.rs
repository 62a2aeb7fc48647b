//! The reasons and remedies that depend on a runtime's own limits and names.

use std::fs;

use decisions::{Decisions, RuntimeRemark};
use inlinegrind_tests::{command, piped, stdout_of};
use serde_json::Value;

use crate::{read, why};

/// The sites of a profile and a log that are both given as text.
fn sites(profile: &str, log: &str) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("log"), log).unwrap();
    let output = piped(why(["--json", "-d", "log"]).current_dir(folder.path()), profile);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    report["sites"].as_array().unwrap().clone()
}

fn remedies(log: &str) -> Vec<Option<String>> {
    read(log).0.iter().flat_map(|tree| &tree.calls).map(decisions::Call::remedy).collect()
}

/// A compilation of `CLASS.run`, which inlines `wrap` and refuses the `leaf` that this calls.
fn hotspot_log(options: &str, thread: &str, class: &str, refusal: &str) -> String {
    format!(
        "<hotspot_log>\n<args>\n{options}</args>\n<start_compile_thread name='{thread} CompilerThread0'/>
        <task compile_id='1' method='{class} run ()V'>
        <klass id='1' name='{class}'/>
        <method id='2' holder='1' name='run' bytes='9'/>
        <parse method='2'>
        <bc code='184' bci='5'/>
        <method id='3' holder='1' name='wrap' bytes='7'/>
        <call method='3'/>
        <inline_success reason='inline'/>
        <parse method='3'>
        <bc code='184' bci='1'/>
        <method id='4' holder='1' name='leaf' bytes='32'/>
        <call method='4'/>
        <inline_fail reason='{refusal}'/>
        </parse>\n</parse>\n</task>\n"
    )
}

#[test]
fn c1_has_limits_of_its_own() {
    let log = |refusal| hotspot_log("-XX:TieredStopAtLevel=1 ", "C1", "Small", refusal);
    // One level down, C1 allows nine tenths of the limit: 32 of 36.
    let remedy = "split off its rare paths, or use -XX:C1MaxInlineSize=36";
    assert_eq!(remedies(&log("callee is too large"))[1].as_deref(), Some(remedy));
    assert_eq!(
        remedies(&log("inlining too deep"))[1].as_deref(),
        Some("raise -XX:C1MaxInlineLevel")
    );
}

#[test]
fn no_remedy_edits_a_class_from_another_organisation() {
    let remedy_for = |class: &str| {
        let file = class.replace('.', "/");
        let profile = format!(
            "positions: instr line\nevents: Samples\nob=[jvm]\n\
             fl=com/shop/app/Main.java\nfn=com.shop.app.Main.main(String[])\n0 3 1\n\
             fl={file}.java\nfn={class}.wrap()\ncfn={class}.leaf()\ncalls=9 0 7\n1 4 9\n\
             fn={class}.leaf()\n0 7 9\n"
        );
        sites(&profile, &hotspot_log("", "C2", class, "hot method too big"))[0]["remedy"].clone()
    };
    assert_eq!(remedy_for("org.vendor.Lib"), "use -XX:FreqInlineSize=32");
    assert_eq!(
        remedy_for("com.shop.cart.Lib"),
        "split off its rare paths, or use -XX:FreqInlineSize=32"
    );
}

#[test]
fn pgo_is_advised_only_within_its_budget() {
    let log = |cost| {
        format!("./a.go:3:6: cannot inline f: function too complex: cost {cost} exceeds budget 80")
    };
    assert!(remedies(&log(2000))[0].as_ref().unwrap().contains("-pgo=FILE"));
    assert_eq!(remedies(&log(2001))[0].as_deref(), Some("split off its rare paths"));
}

#[test]
fn a_generic_function_is_known_by_its_package_and_no_call_costs_bytes() {
    let profile = |event: &str| {
        format!(
            "{event}\nfl=/shop/main.go\nfn=main.main\ncfl=/shop/sum/sum.go\ncfn=shop/sum.Of[go.shape.int]\n\
             calls=9 3\n8 9\nfl=/shop/sum/sum.go\nfn=shop/sum.Of[go.shape.int]\n4 9\n"
        )
    };
    let log = "./sum/sum.go:3:6: cannot inline sum.Of[go.shape.int]: function too complex: cost 90 exceeds budget 80";
    let in_time = &sites(&profile("events: Samples"), log)[0];
    assert!(in_time["reason"].as_str().unwrap().starts_with("function too complex"));
    assert!(in_time["gain"].as_f64().unwrap() > 0.0);
    let in_bytes = &sites(&profile("event: space : space (bytes)\nevents: space"), log)[0];
    assert_eq!(in_bytes["gain"].as_f64(), Some(0.0));
}

#[test]
fn a_call_that_v8_never_weighed_was_too_rare() {
    let considered = "Considering 0x1 {0x2 <SharedFunctionInfo f>} for inlining with 0x3 {0x4 <FeedbackVector[8]>}\n";
    assert_eq!(remedies(considered)[0].as_deref(), Some("lower --min-inlining-frequency"));
    let weighed = format!(
        "{considered}- candidate: JSCall node #7 with frequency 0.9, 1 target(s):\n  \
         - target: 0x1 {{0x2 <SharedFunctionInfo f>}}, bytecode size: 90\n"
    );
    assert!(remedies(&weighed)[0].as_ref().unwrap().ends_with("-size-cumulative"));
}

#[test]
fn v8s_trace_and_events_follow_a_source_map() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let script = "function a(){b()}function b(){}";
    write("min.js", script);
    // The names `outer` and `inner` are declared on lines 1 and 5, and the call is on line 2.
    let map = r#"{"version":3,"sources":["shop.js"],"names":["outer","inner"],"mappings":"SAASA,IACP,aAGOC"}"#;
    write("min.js.map", map);
    let ticks = "tick,0x2004,1000,0,0x0,0,0x1008\n".repeat(100);
    let path = folder.path().join("min.js").display().to_string();
    write(
        "v8.log",
        &format!(
            "v8-version,11,3,244,8,-node.38,0\nscript-source,7,{path},{script}\n\
             code-creation,JS,13,900,0x1000,32,a {path}:1:11,0xa0,*\ncode-source-info,0x1000,7,10,17,C0O13,,\n\
             code-creation,JS,13,950,0x2000,32,b {path}:1:28,0xb0,*\ncode-source-info,0x2000,7,27,31,C0O27,,\n\
             {ticks}code-deopt,1100,32,0x1000,-1,13,deopt-eager,<{path}:1:14>,wrong map\n"
        ),
    );
    let profile = stdout_of(command("callgrind-import").arg(folder.path().join("v8.log")));
    let trace = "Cannot consider 0x1 {0x2 <SharedFunctionInfo b>} for inlining (reason: 5)";
    let site = &sites(&profile, trace)[0];
    assert_eq!([&site["caller"], &site["callee"]], ["outer", "inner"]);
    assert!(site["reason"].to_string().contains("too large"), "{site}");

    let output = piped(&mut why(["--sort", "Deoptimizations", "--quickfix"]), &profile);
    let lines = String::from_utf8(output.stdout).unwrap();
    assert!(lines.contains("shop.js:2:") && lines.contains("wrong map"), "{lines}");
}

#[test]
fn each_escape_has_its_last_step() {
    let log = "./a.go:5:2: p escapes to heap in f:\n./a.go:5:2:   flow: {heap} ← &p:\n\
        ./a.go:5:2:     from &p (address-of) at ./a.go:6:7\n\
        ./a.go:5:2:     from keep(&p) (call parameter) at ./a.go:6:6\n\
        ./a.go:8:9: \"no\" escapes to heap in f:\n\
        ./a.go:8:9:     from panic(\"no\") (call parameter) at ./a.go:8:8\n\
        ./a.go:5:2: moved to heap: p\n./a.go:8:9: \"no\" escapes to heap\n\
        ./a.go:9:3: make([]int, n) does not escape\n./b.go:1:4: moved to heap: q\n";
    let mut decisions = Decisions::new();
    decisions.read(log.as_bytes()).unwrap();
    let escapes = decisions.runtime_remarks().map(|remark| match remark {
        RuntimeRemark::Escape(it) => {
            (&*it.value, it.exit.as_ref().map(|it| (&*it.how, it.place.line)))
        }
        other => panic!("{other:?}"),
    });
    assert_eq!(Vec::from_iter(escapes), [("p", Some(("call parameter", 6))), ("q", None)]);
}

#[test]
fn only_a_refusal_that_keeps_a_method_from_c2_is_kept() {
    let tag = |osr, level, name| {
        format!(
            "<make_not_compilable osr='{osr}' level='{level}' reason='out of nodes' method='a.B {name} ()V'/>\n"
        )
    };
    let log =
        ["<hotspot_log>\n".to_owned(), tag(0, 4, "f"), tag(1, 4, "g"), tag(0, 3, "h")].concat();
    let mut decisions = Decisions::new();
    decisions.read(log.as_bytes()).unwrap();
    let kept =
        RuntimeRemark::NotCompilable { method: "a.B.f".into(), reason: "out of nodes".into() };
    assert_eq!(Vec::from_iter(decisions.runtime_remarks()), [&kept]);
}
