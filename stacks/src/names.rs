//! Turns symbols into the names that profiles use.

use std::borrow::Cow;

use inlinegrind_text::names::CloneKind;

/// The default limits of the C++ demangler refuse names that template libraries produce.
const MAX_NESTING: u32 = 256;
/// How many times one symbol is parsed in search of the constraints in it.
const MAX_ATTEMPTS: usize = 256;

/// Demangles a Rust or C++ symbol of an ELF file, and drops what differs between builds of one
/// function: Rust's hash, `.llvm.N` and its kin, and the symbol version. C++ names keep their
/// parameters, which tell overloads apart, and lose their return type.
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    match symbol.strip_suffix("@plt") {
        Some(target) => format!("{}@plt", tidy_name(without_version(target))).into(),
        None => tidy_name(without_version(symbol)),
    }
}

/// Does what [`demangle`] does for a name that is not an ELF symbol, such as one from a perf map
/// or another profiler. Only ELF symbols have versions, so an `@` is part of the name.
pub fn tidy_name(name: &str) -> Cow<'_, str> {
    let stem = without_unstable_suffix(name);
    let readable = if is_mangled(stem) {
        demangle_whole(stem).or_else(|| demangle_start(stem))
    } else {
        finish_rust_name(stem)
    };
    readable.map_or(stem.into(), Cow::from)
}

/// Demangles a Rust or C++ symbol, or returns `None` if that cannot be done in full. [`demangle`]
/// then shortens the name, so a caller that has the name from elsewhere does better with that.
pub fn demangle_whole(symbol: &str) -> Option<String> {
    let symbol = Some(without_unstable_suffix(symbol)).filter(|symbol| is_mangled(symbol))?;
    match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => Some(format!("{rust:#}")),
        Err(_) => demangle_cpp(symbol).or_else(|| demangle_without_constraints(symbol)),
    }
}

fn is_mangled(symbol: &str) -> bool {
    symbol.starts_with("_Z") || symbol.starts_with("_R")
}

/// Drops `@GLIBC_2.14` or `@@GLIBC_2.14`.
fn without_version(symbol: &str) -> &str {
    let is_version_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-@".contains(&byte);
    match symbol.split_once('@') {
        Some((name, version)) if !name.is_empty() && version.bytes().all(is_version_byte) => name,
        _ => symbol,
    }
}

fn without_unstable_suffix(symbol: &str) -> &str {
    let starts_suffix = |&dot: &usize| {
        let Some((word, rest)) = symbol[dot + 1..].split_once('.') else { return false };
        let is_unique = CloneKind::of_word(word) == Some(CloneKind::Unique);
        // Without the number, this may be a Java package such as `org.bytedeco.llvm.global`.
        dot > 0 && is_unique && rest.starts_with(|c: char| c.is_ascii_digit())
    };
    let mut dots = symbol.match_indices('.').map(|(dot, _)| dot);
    dots.find(starts_suffix).map_or(symbol, |end| &symbol[..end])
}

/// Tools that take a Rust symbol for a C++ one leave its escapes and its hash in place, as in
/// `Cart$LT$T$GT$::total::h0123456789abcdef`. Returns `None` for any other name.
fn finish_rust_name(name: &str) -> Option<String> {
    const ESCAPES: [&str; 3] = ["$LT$", "$u7b$", "$u20$"];
    let (path, last) = name.rsplit_once("::")?;
    let digits = last.strip_prefix('h').filter(|digits| digits.len() == 16);
    let has_hash = digits.is_some_and(|digits| digits.bytes().all(|it| it.is_ascii_hexdigit()));
    if !has_hash && !ESCAPES.iter().any(|escape| name.contains(escape)) {
        return None;
    }
    let path = if has_hash { path } else { name };
    // Mangling it again lets the demangler decode the escapes.
    let parts: String = path.split("::").map(|part| format!("{}{part}", part.len())).collect();
    let mangled = format!("_ZN{parts}E");
    Some(rustc_demangle::try_demangle(&mangled).map_or(path.to_owned(), |it| format!("{it:#}")))
}

fn demangle_cpp(symbol: &str) -> Option<String> {
    let parsing = cpp_demangle::ParseOptions::default().recursion_limit(MAX_NESTING);
    let printing =
        cpp_demangle::DemangleOptions::new().no_return_type().recursion_limit(MAX_NESTING);
    let parsed = cpp_demangle::Symbol::new_with_options(symbol, &parsing).ok()?;
    parsed.demangle_with_options(&printing).ok()
}

/// The C++ demangler cannot read C++20's constraints, which names do not show anyway. This drops
/// those whose removal leaves the rest of the symbol intact.
fn demangle_without_constraints(symbol: &str) -> Option<String> {
    let mut symbol = symbol.to_owned();
    let mut searched = 0;
    while let Some(found) = symbol[searched..].find('T') {
        let start = searched + found;
        match simple_constraint(&symbol[start..]) {
            Some(length) if !is_in_identifier(&symbol, start) => {
                symbol.replace_range(start..start + length, "");
                searched = start;
            }
            _ => searched = start + 1,
        }
    }
    // A `requires` clause after the parameters starts with `Q`, and runs to the end.
    let clauses = symbol.match_indices('Q').map(|(start, _)| start);
    let mut ends = [symbol.len()].into_iter().chain(clauses).take(MAX_ATTEMPTS);
    ends.find_map(|end| demangle_cpp(&symbol[..end]))
}

/// The length of the template parameter declaration that starts `text`, if it is one that later
/// parts of the symbol cannot refer back to: `Ty`, or `Tk` and a concept without arguments.
fn simple_constraint(text: &str) -> Option<usize> {
    if text.starts_with("Ty") {
        return Some(2);
    }
    let concept = text.strip_prefix("Tk")?;
    let rest = match concept.strip_prefix("NS") {
        // The concept is in a namespace that the symbol has named before.
        Some(nested) => {
            let name = nested.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
            after_identifier(name.strip_prefix('_')?)?.strip_prefix('E')?
        }
        None => after_identifier(concept.strip_prefix("St").unwrap_or(concept))?,
    };
    (!rest.starts_with('I')).then(|| text.len() - rest.len())
}

/// What follows the identifier that starts `text`, which is written as its length and its letters.
fn after_identifier(text: &str) -> Option<&str> {
    let (length, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    rest.get(length.parse().ok()?..)
}

/// Whether the byte at `position` may be a letter of an identifier, as in `4Type`.
fn is_in_identifier(symbol: &str, position: usize) -> bool {
    let mut rest = symbol;
    while let Some(digit) = rest.find(|c: char| c.is_ascii_digit()) {
        let start = symbol.len() - rest.len() + digit;
        if start >= position {
            break;
        }
        let number = &rest[digit..];
        let after_number = number.trim_start_matches(|c: char| c.is_ascii_digit());
        // These numbers are no lengths: `S0_` and `T0_` refer back, and `C1` is a constructor.
        let is_length = !matches!(rest[..digit].bytes().last(), Some(b'S' | b'T' | b'C' | b'D'));
        rest = after_identifier(number).filter(|_| is_length).unwrap_or(after_number);
        if symbol.len() - rest.len() > position {
            return true;
        }
    }
    false
}

/// Demangles a C++ symbol up to the template arguments that cannot be read. A digest of the symbol
/// stands for those, so that the instances of one template stay apart.
fn demangle_start(symbol: &str) -> Option<String> {
    let cuts = Vec::from_iter(symbol.match_indices('I').map(|(at, _)| at).take(MAX_ATTEMPTS));
    let name = cuts.into_iter().rev().find_map(|cut| {
        // A qualified name has to be closed.
        let name = demangle_cpp(&symbol[..cut]);
        let name = name.or_else(|| demangle_cpp(&format!("{}E", &symbol[..cut])))?;
        let name = name.trim_end_matches(" const");
        // A cut inside a list of arguments or parameters would show a part of it as the whole.
        let is_operator =
            name.trim_end_matches(|c: char| c.is_ascii_punctuation()).ends_with("operator");
        (is_operator || !name.ends_with([')', '>'])).then(|| name.to_owned())
    })?;
    Some(format!("{name}<...#{:08x}>", fnv1a(symbol)))
}

/// A hash that stays the same from release to release, as names in saved profiles must.
fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use super::{demangle, demangle_whole, tidy_name};

    #[test]
    fn names_lose_what_differs_between_builds() {
        assert_eq!(demangle("_ZN4core3ptr4read17h0123456789abcdefE.llvm.42"), "core::ptr::read");
        assert_eq!(demangle("_Z3maxIiET_S0_S0_"), "max<int>(int, int)");
        assert_eq!(demangle("_ZL6level1m.__uniq.123"), "level1(unsigned long)");
        assert_eq!(demangle("memcpy@@GLIBC_2.14"), "memcpy");
        assert_eq!(demangle("_Znwm@plt"), "operator new(unsigned long)@plt");
    }

    #[test]
    fn only_elf_symbols_have_versions() {
        for name in ["$app@queue:pop/1", "App+run@7::Invoke(int32)", "tick@12", "a.llvm.Builder"] {
            assert_eq!(tidy_name(name), name);
        }
        assert_eq!(demangle("$app@queue:pop/1"), "$app@queue:pop/1");
    }

    #[test]
    fn half_demangled_rust_gets_the_name_that_its_symbol_gives() {
        let symbol =
            "_ZN3map13Grid$LT$K$GT$4fill28_$u7b$$u7b$closure$u7d$$u7d$17h00ff00ff00ff00ffE";
        let name = "map::Grid<K>::fill::{{closure}}";
        assert_eq!(demangle(symbol), name);
        for spelling in [
            "map::Grid$LT$K$GT$::fill::_$u7b$$u7b$closure$u7d$$u7d$::h00ff00ff00ff00ff",
            "map::Grid$LT$K$GT$::fill::_$u7b$$u7b$closure$u7d$$u7d$",
            "map::Grid<K>::fill::{{closure}}::h00ff00ff00ff00ff",
        ] {
            assert_eq!(tidy_name(spelling), name);
        }
        assert_eq!(tidy_name("_$LT$a..B$u20$as$u20$c..D$GT$::e"), "<a::B as c::D>::e");
        assert_eq!(tidy_name("Outer$Inner::helper"), "Outer$Inner::helper");
    }

    #[test]
    fn simple_constraints_are_dropped() {
        assert_eq!(demangle("_Z5twiceITkSt8integraliET_S0_"), "twice<int>(int)");
        assert_eq!(demangle("_Z4halfIiET_S0_Qsr3stdE8integralIS0_E"), "half<int>(int)");
        assert_eq!(demangle("_ZN3geo4areaITkNS_5ShapeE4TypeEEdT_"), "geo::area<Type>(Type)");
        assert_eq!(demangle("_Z4drawITk5Shape6QBrushEvT_"), "draw<QBrush>(QBrush)");
    }

    #[test]
    fn other_constraints_cost_the_arguments_but_keep_instances_apart() {
        let [of_int, of_long] =
            ["i", "l"].map(|it| format!("_ZNK3geo4LessclITkNS_4LikeIiEE{it}EET_S3_"));
        assert_eq!(demangle_whole(&of_int), None);
        assert!(
            demangle(&of_int).starts_with("geo::Less::operator()<...#"),
            "{}",
            demangle(&of_int)
        );
        assert_ne!(demangle(&of_int), demangle(&of_long));
    }
}
