//! Reads what a function's name says.

use inlinegrind_text::names::{Component, compact, components, words};

/// The namespaces that standard libraries hide between `std` and a name.
const INLINE_NAMESPACES: [&str; 4] = ["__cxx11", "__1", "__ndk1", "_V2"];

/// A name in the one spelling that `known.txt` describes.
pub(crate) fn plain_name(name: &str) -> String {
    let parts = components(name);
    if let [function] = &parts[..] {
        return without_decoration(&function.identifier).to_owned();
    }
    let identifiers = parts.iter().map(|part| &*part.identifier);
    let identifiers: Vec<_> = identifiers.filter(|it| !INLINE_NAMESPACES.contains(it)).collect();
    let plain = identifiers.join("::");
    let plain = plain.strip_suffix("@plt").unwrap_or(&plain);
    if is_copy(&parts) { format!("{plain}(copy)") } else { plain.to_owned() }
}

/// Turns `__GI___libc_free@@GLIBC_2.2.5` and `free.part.0` into `free`.
fn without_decoration(symbol: &str) -> &str {
    let mut name = symbol.split(['@', '.']).next().unwrap_or(symbol);
    for prefix in ["GI_", "libc_", ""] {
        name = name.trim_start_matches('_');
        name = name.strip_prefix(prefix).unwrap_or(name);
    }
    name
}

/// Whether this is a C++ copy constructor or copy assignment.
fn is_copy(parts: &[Component<'_>]) -> bool {
    let [.., class, function] = parts else { return false };
    let is_constructor = function.identifier == class.identifier;
    (is_constructor || function.identifier == "operator=")
        && compact(function.parameters).starts_with(&format!("({} const&)", class.identifier))
}

/// Whether this is a C++ constructor.
pub(crate) fn is_constructor(name: &str) -> bool {
    matches!(&components(name)[..], [.., class, function] if function.identifier == class.identifier)
}

/// The type that Rust's `drop_in_place<T>` drops, as [`type_of`] gives it.
pub(crate) fn dropped_type(function: &str) -> Option<String> {
    let dropped = function.split_once('<')?.1.strip_suffix('>')?;
    let is_named = dropped.starts_with(char::is_alphabetic);
    Some(components(dropped).last().filter(|_| is_named)?.identifier.to_string())
}

/// The type that a method belongs to, as a person would say it: `string`, `Vec` or `Order`.
pub(crate) fn type_of(method: &str) -> Option<String> {
    let parts = components(method);
    let [.., class, _] = &parts[..] else { return None };
    Some(spoken(&class.identifier).to_owned())
}

/// The types that a C++ function takes by value, as [`type_of`] gives them.
pub(crate) fn by_value_parameters(function: &str) -> Vec<String> {
    let list = components(function).last().map(|it| compact(it.parameters)).unwrap_or_default();
    let list = list.split(')').next().unwrap_or_default();
    let by_value = list.split(',').filter(|parameter| !parameter.contains(['&', '*']));
    by_value.filter_map(|parameter| Some(spoken(words(parameter).next()?).to_owned())).collect()
}

/// Puts "a" or "an" before the name of a type. `Rc` is spoken letter by letter.
pub(crate) fn with_article(class: &str) -> String {
    let starts_with_vowel = class.starts_with(|c| "aeiouAEIO".contains(c)) || class == "Rc";
    format!("{} {class}", if starts_with_vowel { "an" } else { "a" })
}

fn spoken(class: &str) -> &str {
    class.strip_prefix("basic_").unwrap_or(class)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_copy_is_marked_as_one() {
        assert_eq!(plain_name("shop::Cart::Cart(shop::Cart const&)"), "shop::Cart::Cart(copy)");
        assert_eq!(plain_name("Cart::operator=(Cart const&)"), "Cart::operator=(copy)");
        assert_eq!(plain_name("Cart::Cart(Cart&&)"), "Cart::Cart");
        assert_eq!(plain_name("Cart::Cart(Order const&)"), "Cart::Cart");
    }

    #[test]
    fn references_and_pointers_are_not_by_value() {
        let name =
            "f(std::vector<int, A<int> >, Cart const&, char*, std::basic_string<char>) const";
        assert_eq!(by_value_parameters(name), ["vector", "string"]);
    }
}
