//! Works out what tells each name from the others that end in the same identifier.
//!
//! `a::Mesh::area` differs from `b::Mesh::area` in a component. Overloads and instantiations have
//! all the same identifiers, and are called *variants* here. They differ in a list of template
//! arguments or parameters, or at least in a word within one.

use std::collections::BTreeSet;
use std::hash::Hash;

use inlinegrind_text::names::{Component, compact, fingerprint, words};
use rustc_hash::FxHashMap;

/// The digits of a fingerprint, and those of one whose start another name has too.
pub(super) const SHORT_FINGERPRINT: usize = 4;
const LONG_FINGERPRINT: usize = 8;

/// What tells a name from the others that end in the same identifier.
#[derive(Clone, Debug, Default)]
pub(super) struct Difference {
    /// How many components must be shown, counted from the end.
    pub(super) components: usize,
    pub(super) has_variants: bool,
    /// The lists that tell the name from its variants even in their compact form, if there are any.
    pub(super) lists: Vec<List>,
    /// A word that none of its variants has.
    pub(super) word: Option<String>,
    /// How much of the name's fingerprint to show, which is the last resort.
    pub(super) fingerprint_digits: usize,
}

/// The template arguments or the parameters of the component with this index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum List {
    Arguments(usize),
    Parameters(usize),
}

impl List {
    pub(super) fn component(self) -> usize {
        match self {
            Self::Arguments(index) | Self::Parameters(index) => index,
        }
    }

    fn text<'a>(self, components: &[Component<'a>]) -> &'a str {
        match self {
            Self::Arguments(index) => components[index].arguments,
            Self::Parameters(index) => components[index].parameters,
        }
    }
}

/// A name with its components.
pub(super) struct Parsed<'a> {
    pub(super) name: &'a str,
    pub(super) components: Vec<Component<'a>>,
}

impl Parsed<'_> {
    pub(super) fn identifiers_from_end(&self) -> impl Iterator<Item = &str> {
        self.components.iter().rev().map(|component| &*component.identifier)
    }

    /// How many identifiers the two names have in common at their ends.
    pub(super) fn common_end(&self, other: &Self) -> usize {
        let pairs = self.identifiers_from_end().zip(other.identifiers_from_end());
        pairs.take_while(|(a, b)| a == b).count()
    }
}

/// The difference of each of `names`, which have the same last identifier and are sorted by their
/// identifiers from the end.
pub(super) fn among(names: &[Parsed<'_>]) -> Vec<(String, Difference)> {
    let short_fingerprint = |name| fingerprint(name)[..SHORT_FINGERPRINT].to_owned();
    let fingerprints = count_each(names.iter().map(|it| short_fingerprint(it.name)));
    let are_variants =
        |a: &Parsed<'_>, b: &Parsed<'_>| a.identifiers_from_end().eq(b.identifiers_from_end());
    let groups: Vec<&[Parsed<'_>]> = names.chunk_by(are_variants).collect();

    let mut differences = Vec::new();
    for (index, variants) in groups.iter().enumerate() {
        // The groups that end most like this one are its neighbours.
        let neighbours = [index.wrapping_sub(1), index + 1].map(|index| groups.get(index));
        let common = neighbours.iter().flatten().map(|other| other[0].common_end(&variants[0]));
        let components = common.max().unwrap_or(0) + 1;

        let lists_and_words =
            distinguishing_lists(variants).into_iter().zip(unique_words(variants));
        for (Parsed { name, .. }, (lists, word)) in variants.iter().zip(lists_and_words) {
            let is_unique = fingerprints[&short_fingerprint(name)] == 1;
            let difference = Difference {
                components,
                has_variants: variants.len() > 1,
                lists,
                word,
                fingerprint_digits: if is_unique { SHORT_FINGERPRINT } else { LONG_FINGERPRINT },
            };
            differences.push(((*name).to_owned(), difference));
        }
    }
    differences
}

/// For each variant, the lists in which the variants differ, or none if these do not tell it apart.
fn distinguishing_lists(variants: &[Parsed<'_>]) -> Vec<Vec<List>> {
    let count = variants[0].components.len();
    let text = |variant: &Parsed<'_>, list: List| compact(list.text(&variant.components));
    let differs = |&list: &List| {
        let first = text(&variants[0], list);
        variants[1..].iter().any(|variant| text(variant, list) != first)
    };
    let differing = |list: fn(usize) -> List| (0..count).map(list).filter(differs).collect();
    let arguments: Vec<List> = differing(List::Arguments);
    let parameters: Vec<List> = differing(List::Parameters);
    let mut both = [arguments.clone(), parameters.clone()].concat();
    both.sort_by_key(|list| list.component());

    let mut chosen = vec![Vec::new(); variants.len()];
    for lists in [arguments, parameters, both] {
        let key = |variant| lists.iter().map(|&list| text(variant, list)).collect::<Vec<_>>();
        let keys: Vec<Vec<String>> = variants.iter().map(key).collect();
        let counts = count_each(&keys);
        for (choice, key) in chosen.iter_mut().zip(&keys) {
            // A list that is left out matches any, so an empty one tells nothing.
            let is_unique = counts[key] == 1 && key.iter().all(|list| !list.is_empty());
            if choice.is_empty() && is_unique {
                choice.clone_from(&lists);
            }
        }
    }
    chosen
}

/// For each variant, the first word in it that no other variant has.
fn unique_words(variants: &[Parsed<'_>]) -> Vec<Option<String>> {
    if variants.len() == 1 {
        return vec![None];
    }
    let distinct = variants.iter().flat_map(|variant| words(variant.name).collect::<BTreeSet<_>>());
    let counts = count_each(distinct);
    let unique =
        |variant: &Parsed<'_>| words(variant.name).find(|word| counts[word] == 1).map(Into::into);
    variants.iter().map(unique).collect()
}

fn count_each<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> FxHashMap<T, usize> {
    let mut counts = FxHashMap::default();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}
