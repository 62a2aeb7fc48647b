//! The ways to spell a name that still tell it from the others.

use inlinegrind_text::names::{Component, compact, words};

use super::differences::{Difference, List};
use super::text::ELLIPSIS;

/// A way to spell a name, which can begin at any component up to `latest_start`.
pub(super) struct Form<'a> {
    pub(super) latest_start: usize,
    /// The lists that are shown, in their compact form.
    lists: Vec<List>,
    /// A list and a word that stands for it, as in `sort<…Order…>` or `search(…long…)`.
    hint: Option<(List, &'a str)>,
}

impl<'a> Form<'a> {
    /// The forms of a name that need no fingerprint, best first. There may be none.
    pub(super) fn all(
        components: &[Component<'_>],
        difference: Option<&'a Difference>,
    ) -> Vec<Self> {
        let needed = difference.map_or(1, |difference| difference.components);
        let start = last_named(components).min(components.len().saturating_sub(needed));
        let forms = match difference.filter(|it| it.has_variants) {
            None => [Self::with_parameters(components), Some(Self::bare(start))],
            Some(Difference { lists, word, .. }) => [
                Self::with_lists(components, start, lists),
                word.as_deref().map(|word| Self::with_word(components, start, word)),
            ],
        };
        forms.into_iter().flatten().collect()
    }

    /// Identifiers alone: `vector::push_back`.
    pub(super) fn bare(latest_start: usize) -> Self {
        Self { latest_start, lists: Vec::new(), hint: None }
    }

    /// All identifiers and the parameters: `std::vector::push_back(pair const&)`.
    fn with_parameters(components: &[Component<'_>]) -> Option<Self> {
        let last = components.len() - 1;
        let form = Self { lists: vec![List::Parameters(last)], ..Self::bare(0) };
        (!components[last].is_closure()).then_some(form)
    }

    /// The lists in which variants differ: `Mesh<float>::area`.
    fn with_lists(components: &[Component<'_>], start: usize, lists: &[List]) -> Option<Self> {
        // Rust's `<Type as Trait>` has no place for the modules before the type.
        let hides_needed = |list: &List| match *list {
            List::Arguments(at) => components[at].is_qualified_type && at > start,
            List::Parameters(_) => false,
        };
        let first = lists.first().filter(|_| !lists.iter().any(hides_needed))?;
        Some(Self { lists: lists.to_vec(), ..Self::bare(start.min(first.component())) })
    }

    /// One word in place of the list that holds it: `sort<…Order…>`.
    fn with_word(components: &[Component<'_>], start: usize, word: &'a str) -> Self {
        let holds_word = |list: &str| words(list).any(|other| other == word);
        let last = components.len() - 1;
        let list = match components.iter().rposition(|it| holds_word(it.arguments)) {
            Some(component) => List::Arguments(component),
            None if holds_word(components[last].parameters) => List::Parameters(last),
            None => List::Arguments(last),
        };
        Self { hint: Some((list, word)), ..Self::bare(start.min(list.component())) }
    }

    /// The name in this form, from the component at `start` on.
    pub(super) fn spell(&self, components: &[Component<'_>], start: usize) -> String {
        let mut text = String::new();
        for (index, component) in components.iter().enumerate().skip(start) {
            let shows_arguments = self.lists.contains(&List::Arguments(index));
            if shows_arguments && component.is_qualified_type {
                text = compact(component.arguments);
                continue;
            }
            if index > start {
                text.push_str(component.separator);
            }
            text.push_str(&component.identifier);
            let mut arguments =
                if shows_arguments { compact(component.arguments) } else { String::new() };
            if let Some((list, word)) = self.hint.filter(|(list, _)| list.component() == index) {
                arguments = match list {
                    List::Arguments(_) => format!("<{ELLIPSIS}{word}{ELLIPSIS}>"),
                    List::Parameters(_) => format!("({ELLIPSIS}{word}{ELLIPSIS})"),
                };
            }
            // Without a space, `operator<` and its arguments would read as `operator<<`.
            if text.ends_with('<') && arguments.starts_with('<') {
                text.push(' ');
            }
            text.push_str(&arguments);
            if self.lists.contains(&List::Parameters(index)) {
                text.push_str(&compact(component.parameters));
            }
        }
        text
    }
}

/// The index of the last component that is no closure, since a closure means nothing without the
/// function around it.
pub(super) fn last_named(components: &[Component<'_>]) -> usize {
    components.iter().rposition(|component| !component.is_closure()).unwrap_or(0)
}
