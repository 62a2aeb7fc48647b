//! The suffixes that compilers add to the names of a function's clones and split-off parts.

use std::borrow::Cow;

/// Why a compiler gave a function a suffix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloneKind {
    /// To keep a local symbol unique. The number changes from build to build.
    Unique,
    /// It is the whole function, specialised for some of its arguments.
    Specialised,
    /// It holds a part of the function: its cold blocks, or the body of a coroutine.
    Part,
}

/// The word after the dot, as in `parse.isra.0`.
const WORDS: [(&str, CloneKind); 15] = [
    ("llvm", CloneKind::Unique),
    ("__uniq", CloneKind::Unique),
    ("lto_priv", CloneKind::Unique),
    ("isra", CloneKind::Specialised),
    ("constprop", CloneKind::Specialised),
    ("specialized", CloneKind::Specialised),
    ("localalias", CloneKind::Specialised),
    ("part", CloneKind::Part),
    ("cold", CloneKind::Part),
    ("warm", CloneKind::Part),
    ("_omp_fn", CloneKind::Part),
    ("actor", CloneKind::Part),
    ("resume", CloneKind::Part),
    ("destroy", CloneKind::Part),
    ("cleanup", CloneKind::Part),
];

/// These are also the names of methods in languages whose paths have dots, as in `task.resume`. So
/// they count only after a mangled name or within a demangler's brackets.
const ALSO_METHODS: [&str; 5] = ["actor", "resume", "destroy", "cleanup", "warm"];

impl CloneKind {
    /// The kind of suffix that starts with `word`, in a name that may be of any language.
    pub fn of_word(word: &str) -> Option<Self> {
        Self::of_native_word(word).filter(|_| !ALSO_METHODS.contains(&word))
    }

    fn of_native_word(word: &str) -> Option<Self> {
        WORDS.iter().find(|(known, _)| *known == word).map(|&(_, kind)| kind)
    }
}

/// `name` without any suffix of a clone.
pub fn without_clone_suffixes(name: &str) -> Cow<'_, str> {
    without_suffixes(name, |_| true)
}

/// `name` without the suffixes whose kind `is_dropped` accepts. They may be bare, as in
/// `parse.isra.0`, or in a demangler's brackets: `parse(int) [clone .isra.0]`, `parse (.llvm.7)`.
pub fn without_suffixes(name: &str, is_dropped: impl Fn(CloneKind) -> bool) -> Cow<'_, str> {
    let mut kept: Vec<Cow<'_, str>> = Vec::new();
    let mut rest = name;
    while let Some((before, open, inside, close)) = last_brackets(rest) {
        match strip_bare(inside, true, &is_dropped) {
            left if left.is_empty() => {}
            left => kept.push(format!("{open}{left}{close}").into()),
        }
        rest = before;
    }
    let is_mangled = rest.starts_with("_Z") || rest.starts_with("_R");
    let stem = strip_bare(rest, is_mangled, &is_dropped);
    if stem.is_empty() {
        return name.into();
    }
    match kept.is_empty() {
        true => stem,
        false => [stem].into_iter().chain(kept.into_iter().rev()).collect::<String>().into(),
    }
}

/// Splits `f [clone .cold]` into `f`, the opening, `.cold` and the closing bracket.
fn last_brackets(name: &str) -> Option<(&str, &str, &str, &str)> {
    [(" [clone ", "]"), (" (", ")")].into_iter().find_map(|(open, close)| {
        let (before, inside) = name.strip_suffix(close)?.rsplit_once(open)?;
        let is_suffix = inside.starts_with('.') && !inside.contains(['/', ' ']);
        is_suffix.then_some((before, open, inside, close))
    })
}

/// Drops suffixes such as `.isra.0` and `.cold` from the end of `text`.
fn strip_bare<'a>(
    text: &'a str,
    is_native: bool,
    is_dropped: &impl Fn(CloneKind) -> bool,
) -> Cow<'a, str> {
    let kind_of = if is_native { CloneKind::of_native_word } else { CloneKind::of_word };
    let mut kept = Vec::new();
    let mut rest = text;
    loop {
        let numbered = rest.rsplit_once('.').filter(|(_, last)| is_number(last));
        let without_number = numbered.map_or(rest, |(before, _)| before);
        let Some((before, word)) = without_number.rsplit_once('.') else { break };
        let Some(kind) = kind_of(word) else { break };
        // Only these come without a number, and `Engine.part` is a method.
        if numbered.is_none() && !is_native && !["cold", "localalias"].contains(&word) {
            break;
        }
        if !is_dropped(kind) {
            kept.push(&rest[before.len()..]);
        }
        rest = before;
    }
    match kept.is_empty() {
        true => rest.into(),
        false => [rest].into_iter().chain(kept.into_iter().rev()).collect::<String>().into(),
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_hexdigit() && !byte.is_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_are_dropped_by_kind() {
        for (name, unique_dropped, all_dropped) in [
            ("parse.isra.0.cold", "parse.isra.0.cold", "parse"),
            ("parse.llvm.991.part.0", "parse.part.0", "parse"),
            ("f(int) [clone .__uniq.22] [clone .cold]", "f(int) [clone .cold]", "f(int)"),
            ("app::parse (.llvm.123)", "app::parse", "app::parse"),
            ("serve(int) [clone .resume]", "serve(int) [clone .resume]", "serve(int)"),
            ("_Z5servei.resume", "_Z5servei.resume", "_Z5servei"),
            ("task.resume", "task.resume", "task.resume"),
            ("Engine.part", "Engine.part", "Engine.part"),
            ("run (./app.py:3)", "run (./app.py:3)", "run (./app.py:3)"),
            (".cold", ".cold", ".cold"),
        ] {
            assert_eq!(without_suffixes(name, |kind| kind == CloneKind::Unique), unique_dropped);
            assert_eq!(without_clone_suffixes(name), all_dropped);
        }
    }
}
