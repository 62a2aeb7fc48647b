//! Names for sentences, in which a file and a line tell same-named functions apart.

use inlinegrind_text::names::components;

use crate::shorten::shorten_name;

/// A function with its class or module, as a person would say it: `lexer::get`. A closure comes with
/// the function that it is in.
pub fn brief_name(name: &str, width: usize) -> String {
    let parts = components(name);
    let scopes = &parts[..parts.len() - 1];
    let first = scopes.iter().rposition(|scope| !scope.is_closure()).unwrap_or(0);
    let mut brief = String::new();
    for part in &parts[first..] {
        if !brief.is_empty() {
            brief += part.separator;
        }
        brief += &part.identifier;
    }
    shorten_name(if brief.is_empty() { name } else { &brief }, width)
}

#[cfg(test)]
mod tests {
    use super::brief_name;

    #[test]
    fn a_function_keeps_one_scope() {
        for (name, brief) in [
            ("main", "main"),
            ("int json::detail::lexer<char>::get(int) const", "lexer::get"),
            ("<shop::Cart as core::fmt::Debug>::fmt", "Cart::fmt"),
            ("shop::total::{closure#0}::{closure#1}", "total::{closure#0}::{closure#1}"),
            ("java.util.HashMap.put(Object, Object)", "HashMap.put"),
            ("encoding/json.Unmarshal", "json.Unmarshal"),
        ] {
            assert_eq!(brief_name(name, 60), brief);
        }
    }
}
