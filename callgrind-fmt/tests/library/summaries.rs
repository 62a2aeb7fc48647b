//! Inclusive costs, and finding functions by name.

use callgrind_fmt::{Grouping, LookupError, Summary};

use crate::{costs, read, row};

/// Calls as `(caller, callee, cost)`, then self costs.
fn graph(calls: &[(&str, &str, i64)], own: &[(&str, i64)]) -> callgrind_fmt::Profile {
    let calls =
        calls.iter().map(|(from, to, cost)| format!("fn={from}\ncfn={to}\ncalls=1 1\n1 {cost}\n"));
    let own = own.iter().map(|(function, cost)| format!("fn={function}\n1 {cost}\n"));
    read(format!("events: Ir\n{}", calls.chain(own).collect::<String>()))
}

#[test]
fn recursion_levels_give_exact_costs() {
    // main > a > b > a > b, with 1 in each frame.
    let calls = [("main", "a", 4), ("a", "b", 3), ("b", "a'2", 2), ("a'2", "b'2", 1)];
    let profile = graph(&calls, &[("main", 1), ("a", 1), ("b", 1), ("a'2", 1), ("b'2", 1)]);
    assert_eq!(costs(&profile, "a"), [row([2]), row([4])]);
    assert_eq!(costs(&profile, "b"), [row([2]), row([3])]);
}

#[test]
fn a_cycle_without_levels_never_passes_its_own_cost() {
    // The same stack. Adding up would give 6 for `a`.
    let calls = [("main", "a", 4), ("a", "b", 4), ("b", "a", 2)];
    let profile = graph(&calls, &[("main", 100), ("a", 2), ("b", 2)]);
    assert_eq!(costs(&profile, "a")[1], row([4]));
    assert_eq!(costs(&profile, "main")[1], row([104]));
}

#[test]
fn calls_to_itself_add_nothing() {
    let profile =
        graph(&[("fib", "fib", 142), ("fib", "add", 2)], &[("fib", 8), ("add", 2), ("idle", 500)]);
    assert_eq!(costs(&profile, "fib")[1], row([10]));
}

#[test]
fn a_function_without_lines_costs_what_its_calls_say() {
    let profile = graph(&[("main", "gone", 40)], &[("main", 1)]);
    assert_eq!(costs(&profile, "gone"), [row([0]), row([40])]);
    assert_eq!(costs(&profile, "main")[1], row([41]));
}

#[test]
fn calls_within_a_file_are_not_counted_again() {
    let profile = read(
        "events: Ir\nfl=a.c\nfn=main\n1 1\ncfn=f\ncalls=1 1\n1 6\n\
         fn=f\n1 2\ncfi=b.c\ncfn=g\ncalls=1 1\n1 4\nfl=b.c\nfn=g\n1 4\nfn=h\n1 50\n",
    );
    let summary = Summary::new(&profile, Grouping::File).unwrap();
    let file = summary.find("a.c").unwrap();
    assert_eq!((&file.self_cost, &file.inclusive), (&row([3]), &row([7])));
}

#[test]
fn an_exact_name_wins_and_each_candidate_is_a_name_that_works() {
    let profile = read(
        "events: Ir\nfl=a/mod.rs\nfn=new\n1 1\nfn=parse\n1 2\nfn=parse_all\n1 3\nfl=b/mod.rs\nfn=new\n1 4\n",
    );
    assert_eq!(costs(&profile, "parse")[0], row([2]));
    assert_eq!(costs(&profile, "_all")[0], row([3]));
    let summary = Summary::new(&profile, Grouping::Function).unwrap();
    assert_eq!(summary.find("zzz"), Err(LookupError::NotFound("zzz".into())));
    let Err(LookupError::Ambiguous { candidates, .. }) = summary.find("e") else { panic!() };
    assert_eq!(candidates, ["b/mod.rs:new", "parse_all", "parse", "a/mod.rs:new"]);
    let found: Vec<_> =
        candidates.iter().map(|name| costs(&profile, name)[0][0].unwrap()).collect();
    assert_eq!(found, [4, 3, 2, 1]);
}

#[test]
fn a_name_needs_no_arguments() {
    let own = [
        ("tally(std::vector<int>) const", 1),
        ("tally(int)::{lambda#1}::operator()", 2),
        ("sort<tally()>", 3),
    ];
    let profile = graph(&[], &own);
    assert_eq!(costs(&profile, "tally")[0], row([1]));
    assert_eq!(costs(&profile, "sort")[0], row([3]));
}
