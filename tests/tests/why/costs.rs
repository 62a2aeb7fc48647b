//! The cost of a site, on graphs small enough to work out on paper.

use inlinegrind_tests::{command, piped};
use serde_json::{Value, json};

use crate::why;

/// The line, cost, mark of an estimate and inclusive cost of each site.
fn costs(body: &str) -> (Value, Value) {
    let profile = format!("events: Ir\nfl=hot.cpp\n{body}");
    let output = piped(&mut why(["--decisions", "gcc.txt", "--json"]), profile);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let row = |it: &Value| json!([it["line"], it["cost"], it["cost_is_estimate"], it["inclusive"]]);
    (report["sites"].as_array().unwrap().iter().map(row).collect(), report["coverage"].clone())
}

#[test]
fn own_cost_is_shared_between_sites_by_their_inclusive_cost() {
    let (sites, coverage) = costs(
        "fn=main\ncfn=big\ncalls=1 1\n19 150\ncfn=big\ncalls=1 1\n32 50\n\
         fn=big\n12 40\ncfn=leaf\ncalls=2 1\n13 160\nfn=leaf\n1 160\n",
    );
    assert_eq!(sites, json!([[13, 160, false, 160], [19, 30, true, 150], [32, 10, true, 50]]));
    assert_eq!(coverage, json!({"with_reason": 40, "with_cause": 160, "unexplained": 0}));
}

#[test]
fn recursion_is_not_counted_twice() {
    let (sites, _) = costs(
        "fn=main\ncfn=big\ncalls=1 1\n32 100\nfn=big\n12 10\ncfn=big'2\ncalls=1 1\n13 90\n\
         fn=big'2\n12 90\ncfn=big'2\ncalls=8 1\n13 360\n",
    );
    // The first level's 10 came from line 32, and the 90 of the deeper ones from line 13.
    assert_eq!(sites, json!([[13, 90, false, 90], [32, 10, false, 100]]));
}

#[test]
fn stacks_give_each_site_its_exact_own_cost() {
    // A graph would share the 40 of `big` by inclusive cost, as 8 and 32.
    let folded = "main;one;big 30\nmain;one;big;leaf 10\nmain;two;big 10\nmain;two;big;leaf 150\n";
    let profile = piped(command("callgrind-import").args(["--from", "folded"]), folded).stdout;
    let output = piped(&mut why(["--decisions", "gcc.txt", "--json"]), profile);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let to_big = report["sites"].as_array().unwrap().iter().filter(|site| site["callee"] == "big");
    let row =
        |it: &Value| json!([it["caller"], it["cost"], it["cost_is_estimate"], it["inclusive"]]);
    assert_eq!(
        to_big.map(row).collect::<Value>(),
        json!([["one", 30, false, 40], ["two", 10, false, 160]])
    );
}
