//! Splits a qualified name into its namespaces, types and function.

use std::borrow::Cow;

use super::brackets::{Piece, pieces};
use super::clones::CloneKind;

/// A namespace, package, type or function within a qualified name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Component<'a> {
    /// What comes between the previous component and this one: `::`, `.`, `/` or nothing.
    pub separator: &'a str,
    /// The bare name, such as `vector`, `operator[]` or `{closure#0}`.
    pub identifier: Cow<'a, str>,
    /// The template arguments with their brackets. For Rust's `<Type as Trait>` it is all of that.
    pub arguments: &'a str,
    /// The parameters with their brackets and what follows them, such as `(int) const`, or the
    /// callers that Valgrind appends to a name.
    pub parameters: &'a str,
    /// Whether `arguments` is Rust's `<Type as Trait>`, and so spells the identifier too.
    pub is_qualified_type: bool,
}

impl Component<'_> {
    /// Whether this is a closure, a lambda or another function that has no name in the source.
    pub fn is_closure(&self) -> bool {
        const STARTS: [&str; 6] =
            ["{closure", "{lambda", "{async_", "$_", "lambda$", "(anonymous)"];
        STARTS.iter().any(|start| self.identifier.starts_with(start))
    }
}

/// Splits a name into its components, outermost first. There is at least one. A return type is
/// left out, and so is the `operator()` of a lambda.
///
/// ```
/// use inlinegrind_text::names::components;
///
/// let found = components("void std::vector<int>::push_back(int const&)");
/// let identifiers: Vec<_> = found.iter().map(|component| &component.identifier).collect();
/// assert_eq!(identifiers, ["std", "vector", "push_back"]);
/// assert_eq!((found[1].arguments, found[2].parameters), ("<int>", "(int const&)"));
/// ```
pub fn components(name: &str) -> Vec<Component<'_>> {
    if is_regex(name) {
        return vec![Component { identifier: name.into(), ..Component::default() }];
    }
    let (function, callers) = split_callers(name);
    let stub_target = function.strip_suffix("@plt");
    let mut found: Vec<Component<'_>> = Vec::new();
    for (separator, text) in split(without_return_type(stub_target.unwrap_or(function))) {
        let is_bracketed = text.starts_with('<') && separator != ".";
        let is_type = is_bracketed && !text.starts_with("<lambda") && text.len() < function.len();
        match found.last_mut() {
            // This is Rust's `function::<T>`.
            Some(last) if is_type && !text.starts_with("<impl ") => last.arguments = text,
            _ if is_type => found = qualified_type(text),
            Some(last) if last.is_closure() && text.starts_with("operator()") => {
                last.parameters = &text["operator()".len()..];
            }
            _ => found.push(component(separator, text)),
        }
    }
    if let Some(last) = found.last_mut() {
        if stub_target.is_some() {
            last.identifier += "@plt";
        }
        if !callers.is_empty() {
            let has_parameters = function.ends_with(last.parameters);
            let start = function.len() - if has_parameters { last.parameters.len() } else { 0 };
            last.parameters = &name[start..];
        }
    }
    found
}

/// Whether this is V8's name for the code of a regular expression, whose brackets mean nothing here.
fn is_regex(name: &str) -> bool {
    name.strip_prefix("RegExp:").is_some_and(|pattern| !pattern.starts_with(':'))
}

/// Splits off the callers that Valgrind's `--separate-callers` appends, as in `parse'main`.
pub fn split_callers(name: &str) -> (&str, &str) {
    let end = match name.find('\'') {
        _ if is_regex(name) => None,
        // A Rust lifetime is within brackets, and most names have none before their first quote.
        Some(quote) if !name[..quote].contains(['<', '(', '[', '{']) => Some(quote),
        Some(_) => split_outside_brackets(name, "'").map(|(function, _)| function.len()),
        None => None,
    };
    name.split_at(end.filter(|&end| end > 0 && end + 1 < name.len()).unwrap_or(name.len()))
}

/// Drops the words before a name that has parameters, such as `int` in `int Cart.total(long)`.
fn without_return_type(name: &str) -> &str {
    let mut start = 0;
    let mut offset = 0;
    for piece in pieces(name) {
        match piece {
            Piece::Text(text) => {
                // The spaces in `operator new` and `operator char const*` are part of the name.
                let operator = operator_keyword(text);
                let words = &text[..operator.unwrap_or(text.len())];
                if let Some(space) = words.rfind(' ') {
                    start = offset + space + 1;
                }
                if operator.is_some() {
                    return &name[start..];
                }
            }
            Piece::Bracketed(text) => {
                let follows_name = offset > start && !name[..offset].ends_with([':', '.']);
                if text.starts_with('(') && follows_name {
                    return &name[start..];
                }
            }
        }
        offset += piece.as_str().len();
    }
    name
}

/// The offset of the keyword in the name of a C++ operator.
fn operator_keyword(text: &str) -> Option<usize> {
    let (before, after) = text.split_once("operator")?;
    let is_word = !before.ends_with(is_word_character) && !after.starts_with(is_word_character);
    let is_operator = is_word && !after.is_empty() && !after.starts_with([':', '.']);
    is_operator.then_some(before.len())
}

/// Splits at `::` or, in a name without any, at dots and slashes. Returns each piece with the
/// separator before it.
fn split(name: &str) -> Vec<(&str, &str)> {
    let has_colons = pieces(name).any(|it| matches!(it, Piece::Text(text) if text.contains("::")));
    let mut parts = Vec::new();
    let mut separator = "";
    let mut start = 0;
    let mut offset = 0;
    'name: for piece in pieces(name) {
        if let Piece::Text(text) = piece {
            for (at, byte) in text.bytes().enumerate() {
                let at = offset + at;
                let length = match byte {
                    // A space starts free text, or the type of a conversion operator.
                    b' ' if !has_colons || name[..at].ends_with("operator") => break 'name,
                    b':' if name[at..].starts_with("::") => 2,
                    b'.' | b'/' if !has_colons && starts_component(&name[at + 1..]) => 1,
                    _ => continue,
                };
                if at > start && at + length < name.len() {
                    parts.push((separator, &name[start..at]));
                    separator = &name[at..at + length];
                    start = at + length;
                }
            }
        }
        offset += piece.as_str().len();
    }
    parts.push((separator, &name[start..]));
    parts
}

/// Whether what follows a dot is a name, and not the suffix of a clone or an operator's parameters.
fn starts_component(rest: &str) -> bool {
    let word = rest.split(|c| !is_word_character(c)).next().unwrap_or_default();
    let is_clone = CloneKind::of_word(word).is_some() && !rest[word.len()..].starts_with('(');
    let starts_name = rest.starts_with(|c: char| c.is_alphabetic() || "_$<".contains(c));
    (starts_name && !is_clone) || rest.starts_with("(*")
}

fn component<'a>(separator: &'a str, text: &'a str) -> Component<'a> {
    let mut arguments_start = None;
    let mut parameters_start = text.len();
    let mut offset = 0;
    for piece in pieces(text) {
        let before = &text[..offset];
        // A bracket that starts the name or follows a space is part of the identifier, as in
        // `(anonymous namespace)` and `run (app.py:3)`. The exception is `operator< <T>`.
        let follows_name = offset > 0 && (!before.ends_with(' ') || before.ends_with("< "));
        match piece {
            Piece::Bracketed(group) if follows_name && group.starts_with('(') => {
                parameters_start = offset;
                break;
            }
            Piece::Bracketed(_) if follows_name => {
                arguments_start.get_or_insert(offset);
            }
            // Text after brackets shows that they held no arguments.
            _ => arguments_start = None,
        }
        offset += piece.as_str().len();
    }
    let arguments_start = arguments_start.unwrap_or(parameters_start);
    Component {
        separator,
        identifier: plain_identifier(text[..arguments_start].trim_end()),
        arguments: &text[arguments_start..parameters_start],
        parameters: &text[parameters_start..],
        is_qualified_type: false,
    }
}

/// Turns `{lambda(int)#1}` into `{lambda#1}`, GCC's `<lambda(int)>` into `{lambda}`, and
/// `{{closure}}` into `{closure}`.
fn plain_identifier(identifier: &str) -> Cow<'_, str> {
    match identifier.rsplit_once('#') {
        Some((lambda, number)) if lambda.starts_with("{lambda") => {
            format!("{{lambda#{number}").into()
        }
        _ if identifier.starts_with("<lambda") => "{lambda}".into(),
        _ if identifier == "{{closure}}" => "{closure}".into(),
        _ => identifier.into(),
    }
}

/// The path of the type in Rust's `<Type>`, `<Type as Trait>` or `<impl Trait for Type>`. Where the
/// type is only a parameter such as `T`, the trait says more, and takes its place.
fn qualified_type(text: &str) -> Vec<Component<'_>> {
    let inside = text[1..].strip_suffix('>').unwrap_or(text);
    let (mut own_type, its_trait) = match inside.strip_prefix("impl ") {
        Some(rest) => split_outside_brackets(rest, " for ").map_or((rest, ""), |(a, b)| (b, a)),
        None => split_outside_brackets(inside, " as ").unwrap_or((inside, "")),
    };
    for prefix in ["&", "mut ", "dyn ", "*const ", "*mut "] {
        own_type = own_type.trim_start_matches(prefix);
    }
    // A trait object goes by its first trait, since the others are only markers such as `Send`.
    own_type = split_outside_brackets(own_type, " + ").map_or(own_type, |(first, _)| first);
    let is_parameter = own_type.len() == 1 || own_type.starts_with(['<', '(']);
    let path = if is_parameter && !its_trait.is_empty() { its_trait } else { own_type };
    let mut found: Vec<_> =
        split(path).into_iter().map(|(separator, text)| component(separator, text)).collect();
    if let Some(last) = found.last_mut() {
        last.arguments = text;
        last.parameters = "";
        last.is_qualified_type = true;
    }
    found
}

fn split_outside_brackets<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let mut offset = 0;
    for piece in pieces(text) {
        if let Piece::Text(outside) = piece
            && let Some(at) = outside.find(mark)
        {
            return Some((&text[..offset + at], &text[offset + at + mark.len()..]));
        }
        offset += piece.as_str().len();
    }
    None
}

/// Shortens template arguments or parameters by dropping the namespaces and template arguments of
/// the types in them: `(std::vector<int> const&, long)` becomes `(vector const&, long)`.
pub fn compact(list: &str) -> String {
    let mut short = String::new();
    for piece in pieces(list) {
        match piece {
            Piece::Bracketed(group) => {
                short.push_str(&group[..1]);
                push_types(&mut short, group[1..group.len() - 1].trim_end());
                short.push_str(&group[group.len() - 1..]);
            }
            Piece::Text(text) => short.push_str(text),
        }
    }
    short
}

fn push_types(short: &mut String, types: &str) {
    let mut path_start = short.len();
    for piece in pieces(types) {
        match piece {
            Piece::Text(text) => {
                for (index, piece) in text.split("::").enumerate() {
                    if index > 0 {
                        short.truncate(path_start);
                    }
                    if let Some(gap) = piece.rfind([' ', '&', '*', ',']) {
                        path_start = short.len() + gap + 1;
                    }
                    short.push_str(piece);
                }
            }
            Piece::Bracketed(group) if group.starts_with('<') && !group.starts_with("<lambda") => {}
            Piece::Bracketed(group) => short.push_str(&plain_identifier(group)),
        }
    }
}

/// The identifiers and numbers in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_character(c)).filter(|word| !word.is_empty())
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// Eight hexadecimal digits that stand for `name`, and are the same on every machine and in every
/// version. Their start tells apart names that look alike once they are shortened.
pub fn fingerprint(name: &str) -> String {
    // This is the 32-bit FNV-1a hash. Its low digits depend most on the end of the name.
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{:08x}", name.bytes().fold(0x811c_9dc5, step).swap_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_each_language_are_split() {
        let cases = [
            ("std::map<int, A<B>>::operator[](int const&)", "std|map|operator[]"),
            ("std::vector<int> a::make<int>(int)", "a|make"),
            ("A::operator std::string() const", "A|operator std::string"),
            ("operator new(unsigned long)@plt", "operator new@plt"),
            ("bool operator< <A>(A, A)", "operator<"),
            ("operator/(A, A)", "operator/"),
            ("(anonymous namespace)::A::name[abi:cxx11]() const", "(anonymous namespace)|A|name"),
            ("main::{lambda(int)#1}::operator()(int) const", "main|{lambda#1}"),
            ("A::parse(int)'B::read()'main", "A|parse"),
            ("parse.isra.0", "parse.isra.0"),
            ("<a::B<fn() -> u8> as c::D>::run::<u8>", "a|B|run"),
            ("<&dyn a::Fn<()> + b::Sync as c::FnOnce<()>>::call_once", "a|Fn|call_once"),
            ("core::ops::impls::<impl core::ops::FnMut<A> for &F>::call", "core|ops|FnMut|call"),
            ("core::slice::<impl [T]>::len", "[T]|len"),
            ("a::run::{{closure}}", "a|run|{closure}"),
            ("int java.util.HashMap$Node.<init>(int, Object)", "java|util|HashMap$Node|<init>"),
            ("example.org/shop.(*Cart).Total[go.shape.int]", "example|org|shop|(*Cart)|Total"),
            ("[unknown in libc.so.6]", "[unknown in libc.so.6]"),
            ("run (app.py:3)", "run (app.py:3)"),
            ("<module>", "<module>"),
            ("RegExp:^a.b(?:'c)", "RegExp:^a.b(?:'c)"),
            ("RegExp::Exec(int)", "RegExp|Exec"),
            ("", ""),
        ];
        for (name, expected) in cases {
            let found: Vec<_> = components(name).into_iter().map(|it| it.identifier).collect();
            assert_eq!(found.join("|"), expected, "{name}");
        }
    }

    #[test]
    fn compact_lists_keep_the_last_name_of_each_type() {
        assert_eq!(
            compact("(std::vector<int> const&, a::B<c>::D*) const"),
            "(vector const&, D*) const"
        );
        assert_eq!(compact("<a::Map<I, F> as b::Iterator>"), "<Map as Iterator>");
        assert_eq!(compact("<main::{lambda(int)#2}>"), "<{lambda#2}>");
    }
}
