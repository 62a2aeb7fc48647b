//! Makes the names in logs comparable with those in profiles.

use stacks::demangle;

pub(super) const ANONYMOUS: &str = "(anonymous)";

/// Turns `a/B/0x7f00::m(I)V` into `a.B.m`. The address of a hidden class differs between sources.
pub(super) fn java(name: &str) -> String {
    let (class, method) = name.split_once("::").unwrap_or((name, ""));
    let class = before(before(class, "/0x"), "+0x");
    format!("{}.{}", class.replace('/', "."), before(method, "("))
}

/// A Java method's class and name, without the types that a profile has and a log lacks.
pub(super) fn java_method(name: &str) -> &str {
    before(name, "(").rsplit(' ').next().unwrap_or(name)
}

/// Whether `short` is `name`, but perhaps for outer scopes, template arguments and parameters.
pub(super) fn is_short_for(short: &str, name: &str) -> bool {
    let ends_with_short = |name: &str| {
        name.strip_suffix(short)
            .is_some_and(|scope| scope.is_empty() || scope.ends_with([':', '.', ' ']))
    };
    ends_with_short(name)
        || ends_with_short(outside_brackets(name).trim_end().trim_end_matches(" const"))
}

/// The bare identifier of a C, C++ or Rust function, which is all that GCC's spelling has in
/// common with the demangler's. All operators have one stem, as do all closures.
pub(super) fn stem(name: &str) -> String {
    let outside = outside_brackets(before(before(name, " [with "), "@"));
    let path = outside.split(' ').rfind(|word| !is_qualifier(word)).unwrap_or_default();
    let last = path.rsplit("::").find(|segment| !segment.is_empty()).unwrap_or_default();
    let identifier = before(last.trim_start_matches(['*', '&']), ".");
    // GCC names the part that it splits off a function after that function's symbol.
    match demangle(identifier) {
        demangled if identifier.starts_with("_Z") && !demangled.contains("_Z") => stem(&demangled),
        _ => identifier.to_owned(),
    }
}

fn is_qualifier(word: &str) -> bool {
    matches!(word, "" | "const" | "volatile" | "&" | "&&")
}

/// Drops parameters and template arguments, whose text would confuse the search for a name.
fn outside_brackets(name: &str) -> String {
    let mut outside = String::new();
    let mut depth = 0_usize;
    for (at, c) in name.char_indices() {
        let rest = &name[at..];
        if depth == 0 {
            if rest.starts_with("<lambda") || starts_operator(rest, &outside) {
                return "operator".to_owned();
            }
            if rest.starts_with("{{closure}}") || rest.starts_with("{closure") {
                outside.push_str("closure");
            }
        }
        match c {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' if name[..at].ends_with('-') => {}
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 => outside.push(c),
            _ => {}
        }
    }
    outside
}

fn starts_operator(rest: &str, front: &str) -> bool {
    let continues_word = |c: char| c.is_alphanumeric() || c == '_';
    let after = rest.strip_prefix("operator");
    !front.ends_with(continues_word)
        && after.is_some_and(|after| !after.starts_with(continues_word) && !after.starts_with("::"))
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
            ("main()::<lambda(int)>", "main::{lambda(int)#1}::operator()(int) const", "operator"),
            ("bool operator<(const A&, const A&)", "operator<(A const&, A const&)", "operator"),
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
}
