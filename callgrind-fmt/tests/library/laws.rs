//! What holds for every profile.

use std::collections::HashSet;

use std::slice;

use callgrind_fmt::{Diff, Filter, Grouping, Merger, Profile, Reader, Summary};
use proptest::prelude::*;

use crate::generate::{profile, seeded};
use crate::{read, written};

/// Merges through text, as separate processes would.
fn merge(profiles: &[&Profile]) -> Profile {
    let mut merger = Merger::new();
    profiles.iter().for_each(|profile| merger.add(profile).unwrap());
    read(written(&merger.finish().unwrap().0))
}

fn text(profile: &Profile) -> String {
    written(profile).escape_ascii().to_string().replace("\\n", "\n")
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn what_is_written_reads_back_equal(profile in profile()) {
        let mut expanded = Vec::new();
        profile.write_expanded(&mut expanded).unwrap();
        for form in [written(&profile), expanded] {
            let back = read(&form);
            prop_assert_eq!(text(&back), text(&profile));
            prop_assert_eq!(&back, &profile);
        }
    }

    #[test]
    fn merging_is_commutative_and_associative(a in profile(), b in profile(), c in profile()) {
        let flat = text(&merge(&[&a, &b, &c]));
        prop_assert_eq!(text(&merge(&[&c, &a, &b])), flat.clone());
        prop_assert_eq!(text(&merge(&[&merge(&[&a, &b]), &c])), flat.clone());
        prop_assert_eq!(text(&merge(&[&merge(&[&c, &b]), &merge(&[&a])])), flat);
    }

    #[test]
    fn merging_aggregates_the_totals(a in profile(), b in profile()) {
        let merged = merge(&[&a, &b]);
        for (index, event) in merged.events().iter().enumerate() {
            let total = |side: &Profile| Some(side.totals().get(side.events().index_of(&event.name).ok()?));
            if let (Some(a), Some(b)) = (total(&a), total(&b)) {
                prop_assert_eq!(merged.totals().get(index), event.aggregate.combine(a, b).unwrap());
            }
        }
    }

    #[test]
    fn a_profile_does_not_differ_from_itself(profile in profile()) {
        let diff = Diff::of_runs(slice::from_ref(&profile), slice::from_ref(&profile)).unwrap();
        prop_assert!(!diff.functions().iter().any(|row| row.is_changed()));
        prop_assert_eq!(&diff.totals().old, &diff.totals().new);
    }

    #[test]
    fn an_empty_filter_changes_nothing(profile in profile()) {
        prop_assert_eq!(Filter::default().apply(&profile).unwrap(), profile);
    }

    #[test]
    fn an_outline_has_the_costs_of_the_whole(profile in profile()) {
        let wanted = |name: &callgrind_fmt::Name| name.as_bytes() == b"g";
        let (outline, _) = Reader::new().read_outline(&written(&profile)[..], &wanted).unwrap();
        let costs = |profile: &Profile| -> HashSet<_> {
            let summary = Summary::new(profile, Grouping::Function).unwrap();
            let entries = summary.entries().iter().cloned();
            entries.map(|e| (e.name, e.file, e.object, e.self_cost, e.inclusive)).collect()
        };
        // An outline lacks the functions that only the jumps of other functions lead to.
        let mut filter = Filter::default();
        filter.drop_jumps = true;
        let [outline, whole] = [outline, profile].map(|it| filter.apply(&it).unwrap());
        prop_assert_eq!(costs(&outline), costs(&whole));
    }

    #[test]
    fn kcachegrind_can_tell_all_functions_apart(profile in profile()) {
        let mut expanded = Vec::new();
        merge(&[&profile]).write_expanded(&mut expanded).unwrap();
        let expanded = String::from_utf8_lossy(&expanded);
        let (mut object, mut file, mut seen) = ("", "", HashSet::new());
        for (key, value) in expanded.lines().filter_map(|line| line.split_once('=')) {
            let basename = value.rsplit('/').next().unwrap();
            match key {
                "ob" => object = basename,
                "fl" => file = basename,
                "fn" => prop_assert!(seen.insert((object, file, value)), "{value} twice in {expanded}"),
                _ => {}
            }
        }
    }

    #[test]
    fn damaged_text_never_panics(
        profile in profile(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..12usize, "[-+*.#:=()0-9x \n]{0,3}|9{19}"), 1..4),
    ) {
        let mut text = written(&profile);
        for (index, removed, inserted) in edits {
            let start = index.index(text.len());
            text.splice(start..text.len().min(start + removed), inserted.bytes());
        }
        if let Ok((damaged, _)) = Reader::new().read(&text[..]) {
            prop_assert_eq!(&read(written(&damaged)), &damaged);
            Summary::new(&damaged, Grouping::Function).ok();
            Diff::of_runs(slice::from_ref(&profile), slice::from_ref(&damaged)).and_then(|diff| diff.to_profile()).ok();
            damaged.to_stock().ok();
        }
    }
}
