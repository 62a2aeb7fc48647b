//! The committed recordings, whose samples never change.

use std::collections::BTreeSet;

use callgrind_fmt::Profile;
use inlinegrind_tests::{command, fixture, piped, stdout_of};

use crate::support::{LineCosts, converted, parse};

const MODES: [&str; 4] = ["frames", "own", "caller", "off"];
const EXAMPLE: &str = "example/perf.data";

fn chain(mode: &str) -> String {
    stdout_of(command("perf-callgrind").arg(fixture("convert/chain.data")).args(["--inline", mode]))
}

/// Each call as `caller:line > callee`, with `'2` for a deeper level and `*` for an inlined copy.
fn edges(profile: &Profile) -> BTreeSet<String> {
    let symbols = profile.symbols();
    let name = |function| {
        let routine = symbols.routine_of(function);
        let copy = if routine.inlined.is_some() { "*" } else { "" };
        let level = if symbols[function].level > 1 { "'2" } else { "" };
        format!("{}{copy}{level}", routine.name.to_str())
    };
    let calls = profile.parts()[0].calls().map(|(call, _)| call);
    calls
        .map(|c| format!("{}:{} > {}", name(c.site.function), c.site.position.line, name(c.callee)))
        .collect()
}

#[test]
fn the_chain_comes_out_whole() {
    let expected = [
        "(all):0 > _start",
        "_start:7 > main",
        "main:42 > start",
        "start:27 > level1*",
        "level1*:23 > level2*",
        "level2*:19 > level3*",
        "level3*:15 > action",
        "main:43 > descend",
        "descend:38 > step*",
        "step*:34 > descend'2",
        "descend'2:38 > step*'2",
        "step*'2:34 > descend'2",
        "descend'2:38 > action",
    ];
    assert_eq!(edges(&parse(chain("frames"))), expected.map(String::from).into());
}

#[test]
fn real_calls_leave_from_the_line_that_the_mode_gives() {
    assert!(edges(&parse(chain("caller"))).contains("start:27 > action"));
    assert!(edges(&parse(chain("off"))).contains("start:15 > action"));
}

#[test]
fn snapshots_of_each_mode() {
    for mode in ["frames", "caller", "off"] {
        let expanded = piped(command("callgrind-fmt").arg("--expand"), chain(mode));
        insta::assert_snapshot!(mode, String::from_utf8(expanded.stdout).unwrap());
    }
}

#[test]
fn own_mode_keeps_the_closure_and_drops_the_library_around_it() {
    let profile = converted(command("perf-callgrind").args([EXAMPLE, "--inline", "own"]));
    let short = |edge: String| {
        edge.replace("(std::array<Player, (unsigned long)4096>&, unsigned long)", "")
    };
    insta::assert_snapshot!(Vec::from_iter(edges(&profile).into_iter().map(short)).join("\n"));
}

#[test]
fn library_globs_fold_more() {
    let own = |glob| {
        converted(command("perf-callgrind").args([EXAMPLE, "--inline=own", "--library", glob]))
    };
    let copies =
        |profile: Profile| profile.symbols().routines().filter(|r| r.1.inlined.is_some()).count();
    assert_eq!(copies(own("example")), 0);
    assert_eq!(copies(own("*.cc")), 0);
    assert_ne!(copies(own("elsewhere/")), 0);
}

#[test]
fn callgrind_inline_turns_each_mode_into_each_other() {
    for recording in [fixture("convert/chain.data"), inlinegrind_tests::root().join(EXAMPLE)] {
        let direct =
            |mode| stdout_of(command("perf-callgrind").arg(&recording).args(["--inline", mode]));
        let profiles = MODES.map(direct);
        for (from, (to, expected)) in
            profiles.iter().flat_map(|from| MODES.iter().zip(&profiles).map(move |to| (from, to)))
        {
            let mut change = command("callgrind-inline");
            change
                .args(["--strict", "--inline", to, "--binaries"])
                .arg(recording.parent().unwrap());
            let (changed, expected) = (parse(piped(&mut change, from).stdout), parse(expected));
            assert_eq!(
                LineCosts::of(&changed, "").own,
                LineCosts::of(&expected, "").own,
                "to {to}"
            );
            assert_eq!(
                LineCosts::first_level(&changed),
                LineCosts::first_level(&expected),
                "to {to}"
            );
        }
    }
}

#[test]
fn callgrind_inline_falls_back_on_the_copies_in_the_profile() {
    let output = piped(command("callgrind-inline").args(["--inline", "caller"]), chain("frames"));
    assert_eq!(edges(&parse(output.stdout)), edges(&parse(chain("caller"))));
    insta::assert_snapshot!(String::from_utf8_lossy(&output.stderr));
}
