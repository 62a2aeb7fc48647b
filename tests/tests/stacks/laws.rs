//! What holds for all stacks. The oracle is counting the samples one by one.

use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::{Filter, Grouping, MergeWarning, Merger, Profile, Summary};
use proptest::prelude::*;
use stacks::select::Selection;
use stacks::{InlineMode, Inlining, Split, Stacks};

use crate::generate::{Sample, samples, seeded, stacks_of};
use crate::{read, written};

fn saved(samples: &[Sample], counts: bool) -> Profile {
    read(&written(&stacks_of(samples, counts).to_profile().unwrap()))
}

/// Merges through text, as separate processes would.
fn merge(profiles: &[&Profile]) -> Profile {
    let mut merger = Merger::new();
    for profile in profiles {
        merger.add(profile).unwrap();
    }
    read(&written(&merger.finish().unwrap().0))
}

/// Checks that neither the order nor the grouping of three profiles changes their merge.
fn check_merges(a: &Profile, b: &Profile, c: &Profile) -> Result<(), TestCaseError> {
    let flat = written(&merge(&[a, b, c]));
    prop_assert_eq!(&written(&merge(&[c, a, b])), &flat);
    prop_assert_eq!(&written(&merge(&[&merge(&[a, b]), c])), &flat);
    prop_assert_eq!(&written(&merge(&[a, &merge(&[c, b])])), &flat);
    Ok(())
}

/// The inclusive cost of each function that has some, as the graph of `profile` gives it.
fn inclusive(profile: &Profile) -> BTreeMap<String, i64> {
    let mut graph = profile.clone();
    graph.drop_stacks();
    let summary = Summary::new(&graph, Grouping::Function).unwrap();
    let costs = summary.entries().iter().map(|it| (it.name.to_string(), it.inclusive[0].unwrap()));
    costs.filter(|(name, cost)| name != "(all)" && *cost != 0).collect()
}

/// The same, by counting each sample once for each function that `names` finds in it.
fn counted(samples: &[Sample], names: impl Fn(&Sample) -> Vec<String>) -> BTreeMap<String, i64> {
    let mut costs = BTreeMap::new();
    for sample in samples.iter().filter(|sample| sample.cost != 0) {
        for name in BTreeSet::from_iter(names(sample)) {
            *costs.entry(name).or_default() += sample.cost;
        }
    }
    costs
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn what_is_saved_reads_back_equal(samples in samples(), counts: bool, splits: bool) {
        let mut stacks = stacks_of(&samples, counts);
        if splits {
            stacks.split(Split::Thread).unwrap();
        }
        let profile = stacks.to_profile().unwrap();
        let text = written(&profile);
        prop_assert_eq!(&read(&text), &profile);
        let again = Stacks::from_profile(&profile).unwrap().to_profile().unwrap();
        prop_assert_eq!(written(&again), text);
    }

    #[test]
    fn each_sample_keeps_its_stack_its_labels_and_its_slice(samples in samples()) {
        let loaded = Stacks::from_profile(&saved(&samples, true)).unwrap();
        let width = loaded.slice_width().unwrap_or(1);
        let mut expected = BTreeMap::<_, (u64, i64)>::new();
        for sample in &samples {
            let slice = sample.time.map(|time| time / width);
            prop_assert!(slice < Some(64));
            let total = expected.entry((Vec::from_iter(sample.names()), &sample.labels, slice)).or_default();
            *total = (total.0 + 1, total.1 + sample.cost);
        }
        let mut found = BTreeMap::<_, (u64, i64)>::new();
        for row in loaded.rows() {
            let scopes = row.stack.to_vec().into_iter().flat_map(|frame| loaded.frame(frame).scopes());
            let names = Vec::from_iter(scopes.map(|scope| scope.function.name.as_str()));
            let total = found.entry((names, row.labels, row.slice.map(u64::from))).or_default();
            *total = (total.0 + row.samples, total.1 + row.values.get(0).unwrap());
        }
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn a_merge_is_the_profile_of_all_samples(a in samples(), b in samples()) {
        let whole = saved(&[&a[..], &b[..]].concat(), true);
        let merged = merge(&[&saved(&a, true), &saved(&b, true)]);
        // A run without addresses has lost its entries before it meets one that has some.
        prop_assume!(saved(&a, true).positions() == saved(&b, true).positions());
        prop_assert_eq!(written(&merged), written(&whole));

        let mut stacks = stacks_of(&a, true);
        stacks.merge(stacks_of(&b, true)).unwrap();
        prop_assert_eq!(written(&stacks.to_profile().unwrap()), written(&whole));
    }

    #[test]
    fn order_and_grouping_never_change_a_merge(a in samples(), b in samples(), c in samples()) {
        let (a, b, mut c) = (saved(&a, true), saved(&b, false), saved(&c, true));
        check_merges(&a, &b, &c)?;
        c.drop_stacks();
        check_merges(&a, &b, &c)?;

        let mut merger = Merger::new();
        merger.add(&a).unwrap();
        merger.add(&c).unwrap();
        let (merged, warnings) = merger.finish().unwrap();
        prop_assert!(!merged.has_stacks() && warnings.contains(&MergeWarning::StacksDropped));
    }

    #[test]
    fn inclusive_cost_is_exact_after_a_rename(samples in samples()) {
        let mut filter = Filter::default();
        filter.function_renames.push("s/a[12]/a/".parse().unwrap());
        filter.drop_addresses = true;
        filter.drop_lines = true;
        let renamed = read(&written(&filter.apply(&saved(&samples, true)).unwrap()));
        let rename = |name: &str| if name.starts_with('a') { "a" } else { name }.to_owned();
        prop_assert!(renamed.has_stacks());
        prop_assert_eq!(inclusive(&renamed), counted(&samples, |it| it.names().map(rename).collect()));
    }

    #[test]
    fn inclusive_cost_is_exact_after_a_change_of_mode(samples in samples()) {
        let mut stacks = Stacks::from_profile(&saved(&samples, true)).unwrap();
        stacks.apply(&Inlining::new(InlineMode::Caller, &[]).unwrap());
        let hosts = |sample: &Sample| {
            sample.frames.iter().map(|frame| frame.scopes()[0].function.name.clone()).collect()
        };
        prop_assert_eq!(inclusive(&stacks.to_profile().unwrap()), counted(&samples, hosts));
    }

    #[test]
    fn a_selection_keeps_the_cost_of_what_it_names(mut samples in samples()) {
        let mut stacks = Stacks::from_profile(&saved(&samples, true)).unwrap();
        let mut selection = Selection::default();
        selection.focus.push("^b$".parse().unwrap());
        selection.ignore.push("^main$".parse().unwrap());
        selection.only.push("^a".parse().unwrap());
        stacks.select(&selection).unwrap();

        samples.retain(|it| it.names().any(|name| name == "b") && it.names().all(|name| name != "main"));
        let total: i64 = samples.iter().map(|sample| sample.cost).sum();
        prop_assert_eq!(stacks.totals().unwrap()[0].unwrap_or(0), total);
        let mut found = inclusive(&stacks.to_profile().unwrap());
        found.retain(|name, _| name.starts_with('a'));
        let own = |it: &Sample| it.names().filter(|it| it.starts_with('a')).map(str::to_owned).collect();
        prop_assert_eq!(found, counted(&samples, own));
    }
}
