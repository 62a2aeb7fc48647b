//! Turns symbols into the names that profiles use.

use std::borrow::Cow;

use inlinegrind_text::names::UNSTABLE_SUFFIXES;

/// Demangles a Rust or C++ symbol, and drops what differs between builds of one function: Rust's
/// hash, `.llvm.N` and its kin, and the symbol version. C++ names keep their parameters, which
/// tell overloads apart, and lose their return type.
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    if let Some(target) = symbol.strip_suffix("@plt") {
        return format!("{}@plt", demangle_stem(stem(target))).into();
    }
    demangle_stem(stem(symbol))
}

fn stem(symbol: &str) -> &str {
    let marks = symbol.match_indices(['.', '@']).map(|(at, _)| at).filter(|&at| at > 0);
    let mut ends = marks.filter(|&at| {
        let rest = &symbol[at..];
        rest.starts_with('@') || UNSTABLE_SUFFIXES.iter().any(|suffix| rest.starts_with(suffix))
    });
    ends.next().map_or(symbol, |end| &symbol[..end])
}

fn demangle_stem(stem: &str) -> Cow<'_, str> {
    if !stem.starts_with("_Z") && !stem.starts_with("_R") {
        return stem.into();
    }
    if let Ok(rust) = rustc_demangle::try_demangle(stem) {
        return format!("{rust:#}").into();
    }
    demangle_cpp(stem).map_or(stem.into(), Cow::from)
}

fn demangle_cpp(symbol: &str) -> Option<String> {
    // The default limits refuse names that template libraries produce.
    const NESTING: u32 = 256;
    let parsing = cpp_demangle::ParseOptions::default().recursion_limit(NESTING);
    let printing = cpp_demangle::DemangleOptions::new().no_return_type().recursion_limit(NESTING);
    let parsed = cpp_demangle::Symbol::new_with_options(symbol, &parsing).ok()?;
    parsed.demangle_with_options(&printing).ok()
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn names_lose_what_differs_between_builds() {
        assert_eq!(demangle("_ZN4core3ptr4read17h0123456789abcdefE.llvm.42"), "core::ptr::read");
        assert_eq!(demangle("_Z3maxIiET_S0_S0_"), "max<int>(int, int)");
        assert_eq!(demangle("_ZL6level1m.__uniq.123"), "level1(unsigned long)");
        assert_eq!(demangle("memcpy@@GLIBC_2.14"), "memcpy");
        assert_eq!(demangle("_Znwm@plt"), "operator new(unsigned long)@plt");
    }
}
