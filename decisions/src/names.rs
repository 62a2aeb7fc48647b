//! Makes the names in logs comparable with those in profiles.

use std::path::{Component, Path};

use callgrind_fmt::Name;
use inlinegrind_text::names::{ShortName, components, java_primitive};
use stacks::demangle;

/// What V8's functions without a name are called.
pub(super) const ANONYMOUS: &str = "(anonymous)";
/// The stem of every closure, lambda and call operator.
const CALL_OPERATOR: &str = "operator()";

/// Turns `a/B/0x7f00::m(I)V` into `a.B.m`. The address of a hidden class differs between sources.
pub(super) fn java(name: &str) -> String {
    let (class, method) = name.split_once("::").unwrap_or((name, ""));
    let class = before(before(class, "/0x"), "+0x");
    format!("{}.{}", class.replace('/', "."), before(method, "("))
}

/// Returns a Java method's class and name, without its types.
pub(super) fn java_method(name: &str) -> &str {
    before(name, "(").rsplit(' ').next().unwrap_or(name)
}

/// Whether `path` is where a profile puts the source of a method such as `shop.Cart$Item.price`.
pub(super) fn is_java_source_of(path: &str, method: &str) -> bool {
    let class = before(method.rsplit_once('.').map_or(method, |(class, _)| class), "$");
    path.strip_suffix(".java").is_some_and(|stem| stem.split('/').eq(class.split('.')))
}

/// Appends a type of HotSpot's, such as `java/lang/String` or `[[I`, as Java source spells it.
pub(super) fn push_java_type(list: &mut String, name: &str) {
    let element = name.trim_start_matches('[');
    let dimensions = name.len() - element.len();
    let class = || element.strip_prefix('L').unwrap_or(element).trim_end_matches(';');
    let element =
        if dimensions == 0 { element } else { java_primitive(element).unwrap_or_else(class) };
    list.push_str(&element.replace('/', "."));
    list.push_str(&"[]".repeat(dimensions));
}

/// Whether the Java method `name` of a profile can have the parameters `logged`. A profile may
/// leave out the packages of the types, or have no parameters at all.
pub(super) fn has_java_parameters(name: &str, logged: &str) -> bool {
    let Some((_, list)) = name.split_once('(') else { return true };
    let shown = before(list, ")").split(',').map(str::trim);
    let logged = logged.split(", ");
    let is_same_type = |(shown, logged): (&str, &str)| {
        let package = logged.strip_suffix(shown);
        package.is_some_and(|package| package.is_empty() || package.ends_with(['.', '$']))
    };
    shown.clone().count() == logged.clone().count() && shown.zip(logged).all(is_same_type)
}

/// Returns the name that V8's trace has for a function of a profile. That lacks the `:LINE` or
/// `:LINE:COLUMN` by which a profile tells namesakes apart.
pub(super) fn javascript(name: &str) -> &str {
    if name.starts_with("(anonymous") {
        return ANONYMOUS;
    }
    let mut rest = name;
    while let Some((front, number)) = rest.rsplit_once(':')
        && number.parse::<u32>().is_ok()
    {
        rest = front;
    }
    rest
}

/// Splits the Go name `example.org/shop.(*Cart).Total` into `shop` and `(*Cart).Total`.
pub(super) fn go(name: &str) -> (&str, &str) {
    // Type arguments have paths of their own.
    let start = before(name, "[").rfind('/').map_or(0, |slash| slash + 1);
    name[start..].split_once('.').unwrap_or(("", name))
}

/// Drops the `[with T = int]` that GCC appends to the name of a template.
pub(super) fn without_bindings(name: &str) -> &str {
    before(name, " [with ")
}

/// Returns the bare identifier of a C, C++ or Rust function, which all spellings have in common.
pub(super) fn stem(name: &str) -> String {
    let components = components(before(without_bindings(name), "@"));
    let Some(last) = components.last() else { return String::new() };
    if last.is_closure() {
        return CALL_OPERATOR.to_owned();
    }
    // What follows a dot is the suffix of a clone, as in `parse.isra`.
    let identifier = before(last.identifier.trim_start_matches(['*', '&']), ".").trim_end();
    match demangle(identifier) {
        // GCC names the part that it splits off a function after that function's symbol.
        demangled if identifier.starts_with("_Z") && !demangled.contains("_Z") => stem(&demangled),
        // The type of a conversion operator has too many spellings to be of use.
        _ => before(identifier, " ").to_owned(),
    }
}

/// Returns a symbol without the suffix that marks a clone, a cold part or a local copy.
pub(super) fn without_clone_suffix(symbol: &str) -> &str {
    // Without all of its suffixes, a name is one that it starts with.
    &symbol[..inlinegrind_text::names::without_clone_suffixes(symbol).len()]
}

/// Whether a person who types `typed` can mean the function `name` of a profile or a log.
pub(super) fn answers_to(name: &str, typed: &str) -> bool {
    name == typed || ShortName::new(typed).fit(without_bindings(name)).is_some()
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether one path ends with the other. A log's paths are often relative to a folder that it omits.
pub(super) fn is_same_file(logged: &str, file: &Name) -> bool {
    fn from_the_end(path: &Path) -> impl Iterator<Item = Component<'_>> {
        path.components().rev().take_while(|part| matches!(part, Component::Normal(_)))
    }
    from_the_end(Path::new(logged)).zip(from_the_end(&file.to_path())).all(|(a, b)| a == b)
}

fn before<'a>(text: &'a str, mark: &str) -> &'a str {
    text.split_once(mark).map_or(text, |(front, _)| front)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gcc_and_the_demangler_agree_on_stems() {
        let pairs = [
            (
                "T hash::rotate(T) [with T = unsigned int]",
                "hash::rotate<unsigned int>(unsigned int)",
                "rotate",
            ),
            (
                "const char* A< <anonymous> >::name() const",
                "A<true>::name[abi:cxx11]() const",
                "name",
            ),
            (
                "emplace_back.isra",
                "std::vector<int>::emplace_back<int>(int&&) [clone .isra.0]",
                "emplace_back",
            ),
            ("main()::<lambda(int)>", "main::{lambda(int)#1}::operator()(int) const", "operator()"),
            ("bool operator<(const A&, const A&)", "operator<(A const&, A const&)", "operator<"),
            ("operator[].isra", "std::map<int, int>::operator[](int const&)", "operator[]"),
            ("A::~A()", "(anonymous namespace)::A::~A()", "~A"),
            (
                "char C::_ZNKSt5ctypeIcE5widenEc.part.0(char) const",
                "std::ctype<char>::widen(char) const",
                "widen",
            ),
            ("void cooperator(int)", "cooperator@plt", "cooperator"),
        ];
        for (gcc, demangled, expected) in pairs {
            assert_eq!([stem(gcc), stem(demangled)], [expected; 2]);
        }
    }

    #[test]
    fn both_rust_manglings_agree_on_stems() {
        assert_eq!(stem("<a::B<fn() -> u8> as c::D>::run::<u8>"), "run");
        assert_eq!(stem("a::operator::run"), "run");
        assert_eq!(stem("a::run::{{closure}}"), stem("a::run::<u8>::{closure#0}"));
    }

    #[test]
    fn java_names_lose_what_differs_between_sources() {
        assert_eq!(java("java/lang/String::charAt"), "java.lang.String.charAt");
        assert_eq!(java("A$$Lambda/0x000000001e040a68::run"), "A$$Lambda.run");
        assert_eq!(java("a.Handle::invokeBasic(I)I"), "a.Handle.invokeBasic");
        assert_eq!(java_method("int a.B.m(int, long)"), "a.B.m");
    }

    #[test]
    fn java_parameters_match_with_or_without_packages() {
        let mut logged = String::new();
        push_java_type(&mut logged, "[[Ljava/sql/Date;");
        assert_eq!(logged, "java.sql.Date[][]");
        assert!(has_java_parameters("A.m(Date[][])", &logged));
        assert!(!has_java_parameters("A.m(java.util.Date[][])", &logged));
        assert!(!has_java_parameters("A.m()", "int"));
        assert!(has_java_parameters("A.m()", ""));
    }

    #[test]
    fn go_and_javascript_names_lose_what_the_logs_lack() {
        assert_eq!(go("example.org/shop.(*Cart).Total"), ("shop", "(*Cart).Total"));
        assert_eq!(go("main.max[example.org/shop.Cart]"), ("main", "max[example.org/shop.Cart]"));
        assert_eq!(["run:2:6", "run", "(anonymous:1)"].map(javascript), ["run", "run", ANONYMOUS]);
    }
}
