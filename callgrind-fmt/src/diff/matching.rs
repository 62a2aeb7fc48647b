//! Recognises a function in another build.

use std::borrow::Cow;
use std::hash::Hash;
use std::sync::LazyLock;

use indexmap::IndexMap;
use inlinegrind_text::names::{CloneKind, components, without_suffixes};
use regex::bytes::Regex;
use rustc_hash::FxBuildHasher;

use crate::{Entry, Inlining, Name};

/// `name` without the parts that change from one build to the next: Rust's hashes, the numbers of
/// Java's lambda classes, and suffixes such as `.llvm.N`.
pub fn stable_name(name: &Name) -> Cow<'_, Name> {
    static UNSTABLE: LazyLock<Regex> = LazyLock::new(|| {
        let parts = [
            r"::h[0-9a-f]{16}\b",             // Rust's hash
            r"17h[0-9a-f]{16}(?<end>E)",      // the same, mangled
            r"\[[0-9a-f]{8,16}\](?<path>::)", // a Rust crate's disambiguator
            r"(?<lambda>\$\$Lambda)\$\d+",    // the number of a Java lambda's class
        ];
        constant_regex(&parts.join("|"))
    });
    let without_hashes = UNSTABLE.replace_all(name.as_bytes(), b"${end}${path}${lambda}");
    let text = String::from_utf8_lossy(&without_hashes);
    match without_suffixes(&text, |kind| kind == CloneKind::Unique) {
        stable if stable.len() < text.len() => Cow::Owned(Name::from(&*stable)),
        _ if matches!(without_hashes, Cow::Borrowed(_)) => Cow::Borrowed(name),
        _ => Cow::Owned(Name::from(&*without_hashes)),
    }
}

/// The qualified name of a function without its return type, template arguments, parameters or the
/// suffix of a clone or stub.
///
/// A profile may spell a real function and its inlined copies differently, since the first name
/// comes from a symbol and the second from debug info. They have the same bare name.
pub fn bare_name(name: &Name) -> String {
    let name = stable_name(name);
    let name = without_clone_suffix(&name);
    let name = name.strip_suffix("@plt").unwrap_or(&name);
    let identifiers: Vec<_> = components(name).into_iter().map(|part| part.identifier).collect();
    identifiers.join("::")
}

/// A name with its template arguments and parameters, but without what demanglers differ in: the
/// return type and white space.
fn signature(name: &Name) -> String {
    let name = without_clone_suffix(name);
    let parts = components(&name);
    let texts =
        parts.iter().flat_map(|it| [it.separator, &it.identifier, it.arguments, it.parameters]);
    texts.flat_map(str::split_whitespace).collect()
}

/// Drops what GCC adds to a function whose parameters it has specialised.
fn without_clone_suffix(name: &Name) -> String {
    without_suffixes(&name.to_str(), |kind| kind == CloneKind::Specialised).into_owned()
}

/// Whether a function has an address in place of a name, as Valgrind gives to a stub.
fn is_unnamed(entry: &Entry) -> bool {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"^(?:\[unknown .*)?0x[0-9a-f]+(?:\]| in .*\])?$"));
    ADDRESS.is_match(entry.name.as_bytes())
}

fn constant_regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the pattern is constant")
}

/// For each of `entries`, the index of the same function among `known`.
///
/// Builds differ in their folders and in the names of their objects, so each round asks for less
/// agreement than the one before, among the entries that are still unmatched.
pub(super) fn match_entries(
    known: &[&Entry],
    entries: &[Entry],
    costs_are_exact: bool,
) -> Vec<Option<usize>> {
    let is_taken = vec![false; known.len()];
    let mut matcher = Matcher { known, entries, is_taken, matches: vec![None; entries.len()] };
    let same_number = |a: &[&Entry], b: &[&Entry]| a.len() == b.len();
    let only_one = |a: &[&Entry], b: &[&Entry]| a.len() == 1 && b.len() == 1;

    // Stubs move when code is added, even to each other's addresses, but their costs stay.
    if costs_are_exact {
        matcher.round(same_number, |it| is_unnamed(it).then_some((&it.self_cost, &it.inclusive)));
    }
    matcher.round(same_number, |it| Some((&it.name, &it.file, &it.object)));
    matcher.round(same_number, |it| Some((&it.name, &it.file, it.object.basename())));
    matcher.round(same_number, |it| Some((&it.name, it.file.basename(), it.object.basename())));
    matcher.round(same_number, |it| Some((&it.name, &it.file)));
    matcher.round(same_number, |it| Some((&it.name, it.file.basename())));
    matcher.round(only_one, |it| Some(&it.name));
    matcher.round(only_one, |it| Some(signature(&it.name)));

    // Overloads share a bare name too, so it counts only where inlining explains the new spelling.
    let is_inlined = |it: &Entry| it.inlining == Inlining::Always;
    let one_is_inlined =
        |a: &[&Entry], b: &[&Entry]| only_one(a, b) && is_inlined(a[0]) != is_inlined(b[0]);
    matcher.round(one_is_inlined, |it| Some(bare_name(&it.name)));
    // Overloads have lines of their own, so on the same line it is the parameters that have changed.
    matcher.round(only_one, |it| Some((it.line?, it.file.basename(), bare_name(&it.name))));
    if costs_are_exact {
        matcher.round(same_number, |it| is_unnamed(it).then_some(it.object.basename()));
    }
    matcher.matches
}

struct Matcher<'a> {
    known: &'a [&'a Entry],
    entries: &'a [Entry],
    is_taken: Vec<bool>,
    matches: Vec<Option<usize>>,
}

impl<'a> Matcher<'a> {
    /// Groups the unmatched entries of both sides by `key`, and pairs those of each group in order
    /// if `accepts` its two halves. An entry without a key takes no part.
    fn round<K: Hash + Eq>(
        &mut self,
        accepts: impl Fn(&[&Entry], &[&Entry]) -> bool,
        key: impl Fn(&'a Entry) -> Option<K>,
    ) {
        if self.is_taken.iter().all(|&taken| taken) || self.matches.iter().all(Option::is_some) {
            return;
        }
        let mut groups = IndexMap::<K, [Vec<(usize, &Entry)>; 2], FxBuildHasher>::default();
        for (index, &entry) in self.known.iter().enumerate() {
            if !self.is_taken[index]
                && let Some(key) = key(entry)
            {
                groups.entry(key).or_default()[0].push((index, entry));
            }
        }
        for (index, entry) in self.entries.iter().enumerate() {
            if self.matches[index].is_none()
                && let Some(group) = key(entry).and_then(|key| groups.get_mut(&key))
            {
                group[1].push((index, entry));
            }
        }
        for mut halves in groups.into_values() {
            let [known, entries] = halves.each_mut().map(|half| {
                half.sort_by_key(|(_, entry)| (&entry.file, &entry.object, &entry.name));
                half.iter().map(|&(_, entry)| entry).collect::<Vec<_>>()
            });
            if accepts(&known, &entries) {
                for (&(known, _), &(entry, _)) in halves[0].iter().zip(&halves[1]) {
                    self.is_taken[known] = true;
                    self.matches[entry] = Some(known);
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
            ("work(int) [clone .__uniq.2207]", "work(int)"),
            ("work(int) [clone .__uniq.2207] [clone .llvm.5]", "work(int)"),
            ("work(int) [clone .lto_priv.0]", "work(int)"),
            ("work(int) [clone .cold]", "work(int) [clone .cold]"),
            ("app::parse (.llvm.123)", "app::parse"),
            ("a::h0123456789abcdef'b::hfedcba9876543210", "a'b"),
            ("Shop$$Lambda$115.run()", "Shop$$Lambda.run()"),
            ("hash::hello", "hash::hello"),
            ("f<int[12345678]>", "f<int[12345678]>"),
        ] {
            assert_eq!(*stable_name(&name.into()), Name::from(stable));
        }
    }
}
