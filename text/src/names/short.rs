//! Matches a name as a person types it, or as a table shows it, with the full name.

use super::components::{Component, compact, components, fingerprint, split_callers, words};

/// A name that may lack leading namespaces, template arguments and parameters.
///
/// What it does give must agree with the full name. A list may be in its [`compact`] form,
/// `<…word…>` or `(…word…)` asks for a word anywhere in the name, `#1a2b` at the end for the start
/// of its [`fingerprint`], and `…` after the start of an identifier for the rest of it. Three dots
/// stand for `…`.
#[derive(Clone, Debug)]
pub struct ShortName<'a> {
    components: Vec<Component<'a>>,
    fingerprint: &'a str,
}

/// How much of a full name a [`ShortName`] spells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Every namespace.
    Whole,
    /// Only the last components.
    End,
    /// The full name is one of the calling contexts that Valgrind made of the function.
    InContext,
}

impl<'a> ShortName<'a> {
    /// Parses `text`.
    pub fn new(text: &'a str) -> Self {
        let is_fingerprint = |digits: &str| {
            matches!(digits.len(), 4 | 8) && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let split = text.rsplit_once('#').filter(|(_, digits)| is_fingerprint(digits));
        let (text, fingerprint) = split.unwrap_or((text, ""));
        Self { components: components(text), fingerprint }
    }

    /// How this fits the full `name`, if it does.
    ///
    /// ```
    /// use inlinegrind_text::names::{Fit, ShortName};
    ///
    /// let name = "std::map<int, long>::operator[](int const&)";
    /// assert_eq!(ShortName::new("std::map::operator[]").fit(name), Some(Fit::Whole));
    /// assert_eq!(ShortName::new("map<int, long>::operator[]").fit(name), Some(Fit::End));
    /// assert_eq!(ShortName::new("map<char>::operator[]").fit(name), None);
    /// ```
    pub fn fit(&self, name: &str) -> Option<Fit> {
        // Searching for one word is much faster than parsing, and rules out most names.
        let word = words(&self.components.last()?.identifier).next().unwrap_or_default();
        let (function, callers) = split_callers(name);
        if !function.contains(word) {
            return None;
        }
        let full = components(name);
        let skipped = full.len().checked_sub(self.components.len())?;
        let agrees = |(short, full): (&Component<'_>, &Component<'_>)| {
            // With a fingerprint the lists add nothing, so they may be cut anywhere.
            let lists_agree = !self.fingerprint.is_empty()
                || (list_agrees(short.arguments, full.arguments, name)
                    && list_agrees(short.parameters, full.parameters, name));
            lists_agree && identifier_agrees(&short.identifier, &full.identifier)
        };
        let fits = self.components.iter().zip(&full[skipped..]).all(agrees)
            && (self.fingerprint.is_empty() || fingerprint(name).starts_with(self.fingerprint));
        fits.then_some(match (skipped, callers) {
            (0, "") => Fit::Whole,
            (_, "") => Fit::End,
            _ => Fit::InContext,
        })
    }
}

fn identifier_agrees(typed: &str, full: &str) -> bool {
    let start = typed.strip_suffix('…').or(typed.strip_suffix("..."));
    typed == full || start.is_some_and(|start| full.starts_with(start))
}

/// Whether the template arguments or parameters that were typed agree with the `full` ones of `name`.
fn list_agrees(typed: &str, full: &str, name: &str) -> bool {
    if typed.is_empty() || typed == full {
        return true;
    }
    if ["<…", "<...", "(…", "(..."].iter().any(|start| typed.starts_with(start)) {
        return words(typed).all(|typed| words(name).any(|word| word == typed));
    }
    let without_spaces = |list: &str| list.replace(' ', "");
    [full, &compact(full)].into_iter().any(|list| without_spaces(list) == without_spaces(typed))
}
