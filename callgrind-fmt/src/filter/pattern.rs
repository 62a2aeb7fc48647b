//! Regular expressions over names.

use std::str::FromStr;

use regex::bytes::{Regex, RegexBuilder};

use crate::Name;

/// A regular expression that matches anywhere in a name, in the syntax of the `regex` crate.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

/// A substitution written as for sed: `s/REGEX/REPLACEMENT/`, then `g` for all matches and `i` to
/// ignore case. Any punctuation can stand for `/`, and `$1` or `${1}` is a group.
#[derive(Clone, Debug)]
pub struct Rename {
    regex: Regex,
    replacement: String,
    is_global: bool,
}

/// Why a [`Pattern`] or a [`Rename`] could not be parsed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PatternError(String);

impl Pattern {
    /// The expression as it was written.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// Whether the expression matches somewhere in `name`.
    pub fn matches(&self, name: impl AsRef<[u8]>) -> bool {
        self.0.is_match(name.as_ref())
    }
}

impl FromStr for Pattern {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        compile(text, false).map(Self)
    }
}

impl Rename {
    /// `name` after each of `renames` in turn.
    pub fn apply(renames: &[Self], name: &Name) -> Name {
        renames.iter().fold(name.clone(), |name, Self { regex, replacement, is_global }| {
            let limit = usize::from(!is_global);
            Name::from(&*regex.replacen(name.as_bytes(), limit, replacement.as_bytes()))
        })
    }
}

impl FromStr for Rename {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        let usage =
            || PatternError("write s/REGEX/REPLACEMENT/, with the flags g and i if wanted".into());
        let mut chars = text.strip_prefix('s').ok_or_else(usage)?.chars();
        let delimiter =
            chars.next().filter(|&c| c.is_ascii_punctuation() && c != '\\').ok_or_else(usage)?;
        let (mut regex, mut replacement) = (String::new(), String::new());
        loop {
            match chars.next().ok_or_else(usage)? {
                '\\' => regex.extend(['\\', chars.next().ok_or_else(usage)?]),
                c if c == delimiter => break,
                c => regex.push(c),
            }
        }
        loop {
            match chars.next().ok_or_else(usage)? {
                '\\' => match chars.next().ok_or_else(usage)? {
                    group @ '0'..='9' => replacement.extend(['$', '{', group, '}']),
                    '$' => replacement.push_str("$$"),
                    c => replacement.push(c),
                },
                c if c == delimiter => break,
                // The regex crate would take all of `$1_v2` for the name of a group.
                '$' if chars.as_str().starts_with(|c: char| c.is_ascii_digit()) => {
                    let rest = chars.as_str().trim_start_matches(|c: char| c.is_ascii_digit());
                    let digits = &chars.as_str()[..chars.as_str().len() - rest.len()];
                    replacement.extend(["${", digits, "}"]);
                    chars = rest.chars();
                }
                '$' if chars.as_str().starts_with('$') => {
                    chars.next();
                    replacement.push_str("$$");
                }
                c => replacement.push(c),
            }
        }
        let flags = chars.as_str();
        if flags.contains(|flag| !"gi".contains(flag)) {
            return Err(usage());
        }
        let regex = compile(&regex, flags.contains('i'))?;
        check_groups(&regex, &replacement)?;
        Ok(Self { regex, replacement, is_global: flags.contains('g') })
    }
}

/// Refuses a replacement that refers to a group which `regex` lacks. It would be replaced by nothing.
fn check_groups(regex: &Regex, replacement: &str) -> Result<(), PatternError> {
    let references = compile(r"\$(?:\$|\{([^}]*)\}|([0-9A-Za-z_]+))", false)?;
    for reference in references.captures_iter(replacement.as_bytes()) {
        let Some(group) = reference.get(1).or(reference.get(2)) else { continue };
        let group = &replacement[group.range()];
        let exists = match group.parse::<usize>() {
            Ok(number) => number < regex.captures_len(),
            Err(_) => regex.capture_names().any(|name| name == Some(group)),
        };
        if !exists {
            return Err(PatternError(format!(
                "the expression has no group `{group}`; write ${{1}} for a group, and \\$ for a dollar sign"
            )));
        }
    }
    Ok(())
}

fn compile(text: &str, ignores_case: bool) -> Result<Regex, PatternError> {
    let built = RegexBuilder::new(text).case_insensitive(ignores_case).build();
    built.map_err(|error| PatternError(error.to_string()))
}
