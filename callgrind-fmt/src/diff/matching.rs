//! Recognises a function in another build.

use std::borrow::Cow;
use std::hash::Hash;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::bytes::Regex;
use rustc_hash::FxBuildHasher;

use crate::{Entry, Name};

/// `name` without the parts that change from one build to the next.
pub(super) fn stable_name(name: &Name) -> Cow<'_, Name> {
    static UNSTABLE: LazyLock<Regex> = LazyLock::new(|| {
        let parts = [
            r"::h[0-9a-f]{16}\b",                  // Rust's hash
            r"17h[0-9a-f]{16}(?<end>E)",           // the same, mangled
            r"\[[0-9a-f]{8,16}\](?<path>::)",      // a Rust crate's disambiguator
            r" ?[\[(](?:clone )?\.llvm\.\d+[\])]", // ThinLTO's suffix, demangled
            r"\.(?:llvm|lto_priv|__uniq)\.\d+",    // suffixes that make local names unique
        ];
        Regex::new(&format!("(?-u){}", parts.join("|"))).expect("the pattern is constant")
    });
    match UNSTABLE.replace_all(name.as_bytes(), b"${end}${path}") {
        Cow::Borrowed(_) => Cow::Borrowed(name),
        changed => Cow::Owned(Name::from(&*changed)),
    }
}

/// For each new entry, the index of the old one that is the same function.
///
/// Builds differ in their folders and in the names of their objects, so each round asks for less
/// agreement than the one before, among the entries that are still unmatched.
pub(super) fn match_entries(old: &[Entry], new: &[Entry]) -> Vec<Option<usize>> {
    let mut matcher =
        Matcher { old, new, is_taken: vec![false; old.len()], matches: vec![None; new.len()] };
    matcher.round(usize::MAX, |entry| (&entry.file, &entry.object));
    matcher.round(usize::MAX, |entry| (&entry.file, entry.object.basename()));
    matcher.round(usize::MAX, |entry| (entry.file.basename(), entry.object.basename()));
    matcher.round(usize::MAX, |entry| &entry.file);
    matcher.round(usize::MAX, |entry| entry.file.basename());
    matcher.round(1, |_| ());
    matcher.matches
}

struct Matcher<'a> {
    old: &'a [Entry],
    new: &'a [Entry],
    is_taken: Vec<bool>,
    matches: Vec<Option<usize>>,
}

impl<'a> Matcher<'a> {
    /// Pairs namesakes with equal keys in their order, where both sides have as many of them and that
    /// is at most `largest_group`.
    fn round<K: Hash + Eq>(&mut self, largest_group: usize, key: impl Fn(&'a Entry) -> K) {
        let mut groups = IndexMap::<_, (Vec<usize>, Vec<usize>), FxBuildHasher>::default();
        for (index, entry) in
            self.old.iter().enumerate().filter(|(index, _)| !self.is_taken[*index])
        {
            groups.entry((&entry.name, key(entry))).or_default().0.push(index);
        }
        for (index, entry) in
            self.new.iter().enumerate().filter(|(index, _)| self.matches[*index].is_none())
        {
            groups.entry((&entry.name, key(entry))).or_default().1.push(index);
        }
        for (mut old, mut new) in groups.into_values() {
            if old.len() == new.len() && old.len() <= largest_group {
                old.sort_by_key(|&index| (&self.old[index].file, &self.old[index].object));
                new.sort_by_key(|&index| (&self.new[index].file, &self.new[index].object));
                for (old, new) in old.into_iter().zip(new) {
                    self.is_taken[old] = true;
                    self.matches[new] = Some(old);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_what_changes_between_builds() {
        for (name, stable) in [
            ("app::parse::h0123456789abcdef", "app::parse"),
            ("app::parse::h0123456789abcdef.llvm.991", "app::parse"),
            ("_ZN3app5parse17h0123456789abcdefE.llvm.5", "_ZN3app5parseE"),
            ("app[3f2a9c0d11e2b7a4]::parse", "app::parse"),
            ("parse(int) [clone .llvm.123]", "parse(int)"),
            ("app::parse (.llvm.123)", "app::parse"),
            ("a::h0123456789abcdef'b::hfedcba9876543210", "a'b"),
            ("hash::hello", "hash::hello"),
            ("f<int[12345678]>", "f<int[12345678]>"),
        ] {
            assert_eq!(*stable_name(&name.into()), Name::from(stable));
        }
    }
}
