use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use converters::{Options, v8_log};
use inlinegrind_tests::{command, fixture, program, stdout_of};
use symbols::jit::{GeneratedCode, Warning};

use crate::{assert_whole_chains, chain, chains, gunzip, import, parse_folded, refusal};

/// `outer` with `inner` inlined from offset 0x10, which the garbage collector moves after 2 ms.
/// At 5 ms `other` takes its first address.
pub(crate) const LOG: &str = r"v8-version,11,3,244,8,-node.38,0
script-source,7,/a.js,function inner() {\n  return 1;\n}\nfunction outer() {\n  inner();\n}
code-creation,JS,10,900,0x5000,16,inner /a.js:1:15,0xa0,~
code-source-info,0x5000,7,14,32,C0O14C4O21,,
sfi-move,0xa0,0xb0
code-creation,JS,13,1000,0x1000,32,outer /a.js:4:15,0xa0,*
code-source-info,0x1000,7,47,64,C0O47C16O21I0,F0O54,S0xb0
code-creation,RegExp,3,2000,0x3000,32,a\x2Cb
code-move,0x1000,0x2000
code-creation,JS,13,5000,0x1000,32,other, too /a.js:9:1,0xc0,*
";

const NODE_FLAGS: [&str; 7] = [
    "--allow-natives-syntax",
    "--max-inlined-bytecode-size=20",
    "--log-source-position",
    "--log-source-code",
    "--no-maglev",
    "--no-logfile-per-isolate",
    "--logfile=v8.log",
];

const INLINED_CHAIN: &str = ";start;level1_[i];level2_[i];level3_[i];action";

/// The committed ticks, less the native libraries, which differ between machines.
fn ticks() -> String {
    let log = String::from_utf8(gunzip("ticks.log.gz")).unwrap();
    log.split_inclusive('\n').filter(|line| !line.starts_with("shared-library")).collect()
}

#[test]
fn real_ticks_expand_to_the_chain_with_its_lines() {
    let log = ticks();
    let stacks = v8_log::read(log.as_bytes(), &Options::default()).unwrap().stacks;
    let count = log.lines().filter(|line| line.starts_with("tick,")).count();
    assert_eq!(stacks.totals().unwrap(), [Some(count as i64)]);

    let stacks = chains(&stacks, 0);
    let (hottest, _) = stacks.iter().max_by_key(|&(_, count)| count).unwrap();
    let expected = " (anonymous:1):31 start:23+level1:18+level2:14+level3:10 action:5";
    assert!(hottest.ends_with(expected), "{hottest}");
}

#[test]
fn ticks_follow_moved_and_replaced_code() {
    // The second was taken before the move, and logged after its place was reused.
    let ticks = "tick,0x2014,6000,0,0x0,0\ntick,0x1014,1500,0,0x0,0\ntick,0x1014,6000,0,0x0,0\n";
    // A return address is looked up at the call, but an interpreter's place as it is.
    let callers = "tick,0x3000,6000,0,0x0,0,0x2010,0x5004\n";
    insta::assert_snapshot!(import(format!("{LOG}{ticks}{callers}"), &["--no-stacks"]));
}

#[test]
fn copied_builtins_are_named_and_the_interpreter_is_its_functions_cost() {
    let builtins = "new,CodeRange,0x40000000,0\n\
        code-creation,Builtin,2,1,0x900000,64,Add\n\
        code-creation,BytecodeHandler,0,1,0x900040,64,Return\n\
        tick,0x5ffc0010,6000,0,0x0,0,0x5004\n\
        tick,0x5ffc0050,6000,0,0x0,0,0x5004\n";
    assert_eq!(
        import(format!("{LOG}{builtins}"), &["--to", "folded"]),
        "inner 1\ninner;[caller may be missing];Builtin:Add 1\n"
    );
}

#[test]
fn the_caller_that_v8_skipped_is_the_one_that_other_ticks_show() {
    // `outer` calls `other` from 0x2008, and `map` from 0x200c.
    let rest = "code-creation,Builtin,2,1,0x900000,64,LoadIC\n\
        code-creation,Builtin,2,1,0x900040,64,Map\n\
        tick,0x1004,6000,0,0x0,0,0x2008\ntick,0x900010,6000,0,0x0,0,0x2008\n\
        tick,0x1004,6000,0,0x0,0,0x900050,0x200c\ntick,0x900044,6000,0,0x0,0,0x200c\n";
    assert_eq!(
        import(format!("{LOG}{rest}"), &["--to", "folded"]),
        "outer;Builtin:Map 1\nouter;Builtin:Map;other, too 1\n\
         outer;other, too 1\nouter;other, too;Builtin:LoadIC 1\n"
    );
}

#[test]
fn ticks_keep_their_state_and_the_collector_has_a_frame() {
    let log = format!("{LOG}tick,0x2004,6000,0,0x0,0\ntick,0x0,6000,0,0x0,1,0x2008\n");
    let folded = |label| crate::import_with_warnings(&log, &["--to=folded", "--label", label]).0;
    assert_eq!(folded("state=js"), "outer 1\n");
    assert_eq!(folded("state=gc"), "outer;(garbage collector);[unknown] 1\n");
}

#[test]
fn setbacks_are_counted_at_their_inlined_positions() {
    let records =
        "code-deopt,1500,32,0x1000,0,21,deopt-eager,</a.js:2:3> inlined at </a.js:5:3>,wrong map
LoadIC,0x5004,1600,2,10,P,N,0x77,price,,
LoadIC,0x5004,1700,2,10,1,P,0x77,price,,
KeyedLoadIC,0x5004,1800,2,12,1,N,0x77,secret,,
tick,0x5004,1900,0,0x0,0
";
    let log = LOG.replace("code-creation,RegExp", &format!("{records}code-creation,RegExp"));
    let stacks = v8_log::read(log.as_bytes(), &Options::default()).unwrap().stacks;
    let rows = stacks.rows().map(|row| {
        let event =
            &stacks.events()[row.values.iter().position(|value| value > Some(0)).unwrap()].name;
        let scopes = stacks.frame(row.stack.to_vec()[0]).scopes().iter();
        let places = scopes.map(|it| format!("{}:{}", it.function.name, it.location.line));
        let labels = row.labels.pairs.iter().map(|(key, value)| format!("{key}={value}"));
        format!("{event} {}", Vec::from_iter(places.chain(labels)).join(" "))
    });
    let expected = [
        "Samples inner:2 state=js tier=interpreter",
        "Deoptimizations outer:5 inner:2 action=deopt-eager reason=wrong map",
        "MegamorphicSites inner:2 cache=LoadIC property=price",
        "MegamorphicSites inner:2 cache=KeyedLoadIC",
    ];
    assert_eq!(Vec::from_iter(rows), expected);
}

#[test]
fn baseline_code_has_no_line() {
    let baseline = "code-creation,JS,11,5000,0x7000,32,outer /a.js:4:15,0xa0,^\n\
        tick,0x7010,6000,0,0x0,0\n";
    let stacks = crate::read(format!("{LOG}{baseline}")).stacks;
    assert_eq!(chains(&stacks, 0), [("outer:0".to_owned(), 1)].into());
}

#[test]
fn perf_times_are_aligned_with_the_log() {
    let mut code = GeneratedCode::from_v8_log(LOG.as_bytes()).unwrap();
    let origin = 86_400_000_000_000;
    let mut at = |address, microseconds: u64| {
        let place = code.locate(address, Some(origin + microseconds * 1000))?;
        Some(chain(&code.frame(place)))
    };
    assert_eq!(at(0x1014, 1200).unwrap(), "outer:5+inner:2");
    assert_eq!(at(0x3000, 2010).unwrap(), "RegExp:a,b:0");
    assert_eq!(at(0x1004, 4900).unwrap(), "outer:4");
    assert_eq!(at(0x1014, 5100).unwrap(), "other, too:0");
    assert_eq!(at(0x2014, 5200).unwrap(), "outer:5+inner:2");
    assert_eq!(at(0x2020, 5300), None);
}

#[test]
fn what_a_log_lacks_is_named_with_the_flag_for_it() {
    let without = |record: &str| {
        let log: String =
            LOG.split_inclusive('\n').filter(|line| !line.starts_with(record)).collect();
        GeneratedCode::from_v8_log(log.as_bytes()).unwrap().warnings().to_vec()
    };
    assert_eq!(without("code-source-info"), [Warning::NoSourcePositions]);
    assert_eq!(without("script-source"), [Warning::NoScripts]);
    let maglev = GeneratedCode::from_v8_log(LOG.replace("0xc0,*", "0xc0,+'").as_bytes()).unwrap();
    assert_eq!(maglev.warnings(), [Warning::NoMaglevPositions]);
    let in_a_loop = GeneratedCode::from_v8_log(LOG.replace("0xc0,*", "0xc0,o+").as_bytes());
    assert_eq!(in_a_loop.unwrap().warnings(), [Warning::NoMaglevPositions]);
    assert!(refusal(LOG, &[]).contains("run node with --prof"));
}

#[test]
fn a_loss_of_under_a_thousandth_does_not_fail_a_strict_run() {
    let log = |known: usize| {
        format!("{LOG}{}tick,0x9,6000,0,0x0,0\n", "tick,0x2014,6000,0,0x0,0\n".repeat(known))
    };
    let (_, note) = crate::import_with_warnings(log(2500), &["--strict"]);
    assert_eq!(
        note,
        "callgrind-import: standard input: minor losses, under 0.1% in all: ticks in unknown code\n"
    );
    assert!(refusal(log(999), &["--strict"]).contains("warning: standard input: 1 of 1000 ticks"));
}

#[test]
fn ticks_that_v8_gave_no_address_are_noted_and_do_not_fail_a_strict_run() {
    let log = format!("{LOG}tick,0x2014,6000,0,0x0,0\ntick,0x0,7000,0,0x0,5\n");
    let (folded, note) = crate::import_with_warnings(log, &["--strict", "--to=folded"]);
    assert!(folded.starts_with("[unknown] 1\n"), "{folded}");
    assert!(note.contains("V8 logged no address for 1 of 2 ticks"), "{note}");
}

#[test]
fn losses_are_counted() {
    let rest = "shared-library,/no/such/node,0x400000,0x500000,0\n\
        tick,0x400010,6000,0,0x0,0,overflow\ntick,0x9,6000,0,0x0,0\ntick,0x20\ntick,0x2014,6000,0,0x0,0,0x50";
    let (folded, warnings) =
        crate::import_with_warnings(format!("{LOG}{rest}"), &["--to", "folded"]);
    insta::assert_snapshot!(folded + &warnings);
}

#[test]
fn a_cut_anywhere_within_a_line_is_reported() {
    let whole = format!("{LOG}tick,0x2014,6000,0,0x0,0\n");
    let last = "tick,0x3000,7000,0,0x0,0,0x2010,0x5004";
    for length in 1..=last.len() {
        let import = crate::read(format!("{whole}{}", &last[..length]));
        assert_eq!(import.warnings, [Warning::CutOffInLine(12).into()]);
        assert_eq!(import.stacks.totals().unwrap(), [Some(1)]);
    }
}

#[test]
fn same_named_functions_stay_apart() {
    let rest = "code-creation,JS,13,5000,0x7000,32,outer /a.js:20:3,0xd0,*\n\
        tick,0x2004,6000,0,0x0,0\ntick,0x7004,6000,0,0x0,0\n";
    assert_eq!(import(format!("{LOG}{rest}"), &["--to", "folded"]), "outer:20 1\nouter:4 1\n");
}

#[test]
fn ticks_keep_their_time() {
    let log = format!("{LOG}tick,0x2004,1000000,0,0x0,0\ntick,0x3000,9000000,0,0x0,0\n");
    let span = |span| crate::import_with_warnings(&log, &["--to", "folded", "--time", span]).0;
    assert_eq!([span("0,5"), span("5,10")], ["outer 1\n", "RegExp:a,b 1\n"]);
}

#[test]
fn a_perf_recording_expands_through_the_log() {
    let log = tempfile::NamedTempFile::new().unwrap();
    fs::write(&log, gunzip("node.log.gz")).unwrap();
    let mut convert = command("perf-callgrind");
    convert.arg(fixture("import/node.data.gz")).arg("--v8-log").arg(log.path());
    let folded = stdout_of(convert.args(["--to", "folded"]));
    assert_whole_chains(&folded);
    assert!(folded.contains(INLINED_CHAIN), "{folded}");
}

/// Runs `chain.js` in `folder`, and returns V8's log and the id of the process.
fn run_node(folder: &Path, flag: &str) -> (String, String) {
    let mut node = Command::new("sh");
    node.args(["-c", "echo $$; exec \"$@\"", "-", "node", "--log-code", flag]).args(NODE_FLAGS);
    let printed = stdout_of(node.arg(program("import/chain.js")).current_dir(folder));
    let log = String::from_utf8_lossy(&fs::read(folder.join("v8.log")).unwrap()).into_owned();
    (log, printed.lines().next().unwrap().to_owned())
}

/// The addresses of the last optimised code of a function.
fn optimised_code(log: &str, function: &str) -> Range<u64> {
    let is_wanted = |line: &&str| line.contains(&format!(",{function} /")) && line.ends_with('*');
    let fields = Vec::from_iter(log.lines().rfind(is_wanted).unwrap().split(','));
    let start = u64::from_str_radix(&fields[4][2..], 16).unwrap();
    start..start + fields[5].parse::<u64>().unwrap()
}

#[test]
#[ignore = "needs node"]
fn fresh_ticks_have_the_counts_that_node_prints() {
    let folder = tempfile::tempdir().unwrap();
    let (log, _) = run_node(folder.path(), "--prof");
    // Node charges the interpreter to its handlers, and we to the function that it runs. Neither
    // does if the log does not name them.
    let lines = log.split_inclusive('\n');
    let log =
        String::from_iter(lines.filter(|it| !it.starts_with("code-creation,BytecodeHandler")));
    fs::write(folder.path().join("v8.log"), &log).unwrap();
    let stacks = parse_folded(&crate::import_with_warnings(&log, &["--to", "folded"]).0);

    let report =
        stdout_of(Command::new("node").args(["--prof-process", "v8.log"]).current_dir(&folder));
    let flat = report.lines().take_while(|line| !line.contains("Bottom up"));
    let action =
        flat.filter(|line| line.contains("action /")).map(|line| line.split_whitespace().next());
    let action: i64 = action.map(|count| count.unwrap().parse::<i64>().unwrap()).sum();
    let total = |leaf| {
        stacks.iter().filter(|(stack, _)| stack.ends_with(leaf)).map(|(_, n)| n).sum::<i64>()
    };
    assert_eq!([total(""), total("action")], [log.matches("\ntick,").count() as i64, action]);
}

#[test]
#[ignore = "needs node"]
fn fresh_code_is_named_by_each_source() {
    for flag in ["--log-code", "--perf-prof", "--perf-basic-prof"] {
        let folder = tempfile::tempdir().unwrap();
        let (log, process) = run_node(folder.path(), flag);
        let map = format!("/tmp/perf-{process}.map");
        let dump = folder.path().join(format!("jit-{process}.dump"));
        let (code, innermost) = match flag {
            "--log-code" => {
                (GeneratedCode::from_v8_log(log.as_bytes()), "start+level1+level2+level3")
            }
            "--perf-prof" => (GeneratedCode::from_jitdump(&fs::read(dump).unwrap()[..]), "start"),
            _ => (GeneratedCode::from_perf_map(&fs::read(&map).unwrap()[..]), "start"),
        };
        fs::remove_file(map).ok();
        let mut code = code.unwrap();
        let chains = BTreeSet::from_iter(optimised_code(&log, "start").filter_map(|address| {
            let place = code.locate(address, None)?;
            let frame = code.frame(place);
            let names = frame.scopes().iter().map(|scope| scope.function.name.as_str());
            Some(Vec::from_iter(names).join("+"))
        }));
        assert_eq!(chains.last().map(String::as_str), Some(innermost), "{flag}: {chains:?}");
    }
}
