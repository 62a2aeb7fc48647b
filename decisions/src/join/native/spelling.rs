//! Compares GCC's names for C++ functions with the demangler's.
//!
//! GCC's logs have no linkage names, and spell a template with its parameters unexpanded:
//!
//! ```text
//! void std::vector<_Tp, _Alloc>::push_back(value_type&&) [with _Tp = Order; _Alloc = ...]
//! std::vector<Order, std::allocator<Order> >::push_back(Order&&)
//! ```
//!
//! They also leave out default arguments and keep typedefs, so the two never match exactly. But
//! among the instantiations of one template, the right one has the most types in common.

use std::collections::BTreeSet;

use inlinegrind_text::names::{Piece, components, outside_brackets, pieces, words};

/// The parts of a name that both spellings have.
pub(super) struct Spelling {
    /// The class or namespace that directly holds the function, or nothing.
    scope: String,
    /// The types that the template is instantiated with, each as [`short_type`] gives it.
    arguments: BTreeSet<String>,
    /// All words in those types, at any depth.
    argument_words: BTreeSet<String>,
    parameters: Vec<String>,
}

impl Spelling {
    pub(super) fn of_gcc(name: &str) -> Self {
        let (template, bindings) = name.split_once(" [with ").unwrap_or((name, "]"));
        let bindings = bindings.strip_suffix(']').unwrap_or(bindings).split("; ");
        let values = bindings.filter_map(|binding| binding.split_once(" = "));
        // A name with a scope is a typedef that the signature uses, and no template parameter.
        let values = values.filter(|(name, _)| !name.contains("::")).map(|(_, value)| value);
        let types = values.flat_map(|value| match value.strip_prefix('{') {
            Some(pack) if !pack.starts_with("anonymous}") => items(value),
            _ => vec![value],
        });
        Self::new(template, types)
    }

    pub(super) fn of_demangled(name: &str) -> Self {
        let lists = components(name).into_iter().map(|component| component.arguments);
        Self::new(name, lists.flat_map(items))
    }

    fn new<'a>(name: &str, types: impl Iterator<Item = &'a str>) -> Self {
        let types: Vec<&str> = types.collect();
        let mut path = components(name);
        let function = path.pop().unwrap_or_default();
        let scope = path.pop().filter(|scope| {
            !function.is_closure() && !scope.is_closure() && !scope.identifier.contains("anonymous")
        });
        Self {
            scope: scope.map(|scope| scope.identifier.into_owned()).unwrap_or_default(),
            arguments: types.iter().map(|it| short_type(it)).collect(),
            argument_words: types.iter().flat_map(|it| words(it)).map(str::to_owned).collect(),
            parameters: items(function.parameters).into_iter().map(short_type).collect(),
        }
    }

    /// Whether GCC's function is not known to be in another class than the demangled one. The
    /// demangler writes `ostream` for `basic_ostream`.
    pub(super) fn may_share_scope(&self, demangled: &Self) -> bool {
        self.scope.is_empty() || self.scope.ends_with(&demangled.scope)
    }

    pub(super) fn has_same_parameters(&self, demangled: &Self) -> bool {
        self.parameters == demangled.parameters
    }

    /// How far GCC's instantiation is from the demangled one. This can only be compared with the
    /// distance of another instantiation of the same template.
    pub(super) fn distance(&self, demangled: &Self) -> (usize, usize) {
        (
            self.arguments.difference(&demangled.arguments).count(),
            self.argument_words.symmetric_difference(&demangled.argument_words).count(),
        )
    }
}

/// Splits the first bracketed list in `text` at its commas.
fn items(text: &str) -> Vec<&str> {
    let Some(Piece::Bracketed(list)) = pieces(text).next() else { return Vec::new() };
    let inside = &list[1..list.len() - 1];
    let mut items = Vec::new();
    let mut start = 0;
    let mut offset = 0;
    for piece in pieces(inside) {
        if let Piece::Text(text) = piece {
            for (comma, _) in text.match_indices(',') {
                items.push(inside[start..offset + comma].trim());
                start = offset + comma + 1;
            }
        }
        offset += piece.as_str().len();
    }
    items.push(inside[start..].trim());
    items.retain(|item| !item.is_empty());
    items
}

/// Reduces a type to what both spell alike: `const a::List<b>*` and `a::List<b> const*` become
/// `List*`, and `long unsigned int` and `unsigned long` become `long unsigned`.
fn short_type(text: &str) -> String {
    let outside = outside_brackets(text);
    let unscoped = outside.rsplit("::").next().unwrap_or_default();
    let mut parts: Vec<&str> = words(unscoped).filter(|word| *word != "const").collect();
    if parts.len() > 1 {
        parts.retain(|word| *word != "int");
    }
    parts.sort_unstable();
    // The demangler gives a number the suffix of its type, as in `4ul`.
    if let [number] = &mut parts[..]
        && number.starts_with(|c: char| c.is_ascii_digit())
    {
        *number = number.trim_end_matches(['u', 'l']);
    }
    parts.join(" ") + &"*".repeat(unscoped.matches('*').count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_instantiation_is_nearest_to_its_own_demangled_name() {
        let types = [
            ("char", "char"),
            ("long unsigned int", "unsigned long"),
            ("long int", "long"),
            ("a::Doc<>", "a::Doc<char, long>"),
            ("const a::Doc<>*", "a::Doc<char, long> const*"),
            ("std::pair<int, Order>", "std::pair<int, Order>"),
            ("std::pair<int, Item>", "std::pair<int, Item>"),
        ];
        let logged = types.map(|(gcc, _)| {
            Spelling::of_gcc(&format!("void List<T>::add(value_type&&) [with T = {gcc}]"))
        });
        for (own, (_, argument)) in types.iter().enumerate() {
            let demangled =
                Spelling::of_demangled(&format!("List<{argument} >::add({argument}&&)"));
            let distances = logged.each_ref().map(|it| it.distance(&demangled));
            let nearest = |&index: &usize| distances[index] <= distances[own];
            assert_eq!((0..types.len()).filter(nearest).collect::<Vec<_>>(), [own], "{argument}");
        }
    }
}
