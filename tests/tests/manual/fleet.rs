//! The recipe for many machines gives one profile that still knows each host's stacks.

use std::fs;
use std::path::Path;

use inlinegrind_tests::{command, root, stdout_of};
use tempfile::TempDir;

use crate::pages::{blocks, run_script};

/// More than one merge of the recipe takes.
const HOSTS: u64 = 103;

/// The number of samples in each stack of a profile, after `flags` have selected some.
fn stacks(profile: &Path, flags: &[&str]) -> Vec<(String, u64)> {
    let mut export = command("callgrind-export");
    export.arg(profile).args(["--strict", "--to", "folded", "--by", "Samples"]).args(flags);
    let parse = |line: &str| {
        let (stack, samples) = line.rsplit_once(' ').unwrap();
        (stack.to_owned(), samples.parse().unwrap())
    };
    stdout_of(&mut export).lines().map(parse).collect()
}

#[test]
#[ignore = "needs GNU parallel"]
fn recordings_become_one_profile_with_a_label_for_each_host() {
    let folder = TempDir::new().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("builds")).unwrap();
    fs::create_dir(path("fleet")).unwrap();
    fs::copy(root().join("example/ranking"), path("builds/ranking")).unwrap();
    let hosts = (1..HOSTS).map(|number| format!("web-{number}.example.org"));
    for host in hosts.chain(["the batch host".to_owned()]) {
        fs::copy(root().join("example/perf.data"), path(&format!("fleet/{host}.data"))).unwrap();
    }

    let recipes = blocks("docs/recipes.md", "sh");
    run_script(recipes.iter().find(|block| block.contains("parallel")).unwrap(), folder.path());

    let (fleet, one) = (path("fleet.out"), path("one.out"));
    stdout_of(command("callgrind-fmt").arg(&fleet).args(["--strict", "--check"]));
    stdout_of(command("perf-callgrind").args(["example/perf.data", "-o"]).arg(&one));
    let of_one = stacks(&one, &[]);
    assert!(of_one.len() > 10);
    let of_many = |hosts: u64| -> Vec<_> {
        of_one.iter().map(|(stack, samples)| (stack.clone(), samples * hosts)).collect()
    };
    assert_eq!(stacks(&fleet, &[]), of_many(HOSTS));
    assert_eq!(stacks(&fleet, &["--label", "host=web-*"]), of_many(HOSTS - 1));
    assert_eq!(stacks(&fleet, &["--label", "host=web-7.example.org"]), of_one);
    assert_eq!(stacks(&fleet, &["--label", "host=the batch host"]), of_one);

    let hosts = fs::read_dir(path("hosts")).unwrap().map(|entry| entry.unwrap().path());
    let at_once = stdout_of(command("callgrind-merge").args(hosts));
    assert!(at_once == fs::read_to_string(&fleet).unwrap(), "the grouping has changed the result");
}
