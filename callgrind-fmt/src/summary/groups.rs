//! The names of the groups that a function belongs to.

use inlinegrind_text::names::components;

use crate::Name;

/// A function's name without template arguments and parameters.
pub(super) fn generic(function: &Name) -> Name {
    let name = function.to_str();
    let parts = components(&name);
    let bare = String::from_iter(parts.iter().flat_map(|part| [part.separator, &part.identifier]));
    bare.as_str().into()
}

pub(super) fn folder(file: &Name) -> Name {
    match file.to_str().rsplit_once('/') {
        _ if file.is_unknown() => file.clone(),
        Some(("", _)) => "/".into(),
        Some((folder, _)) => folder.into(),
        None => ".".into(),
    }
}

/// Cargo's registry has a `src` above all crates, so the last one counts. One at the top of the
/// file system, or in `/usr`, holds many packages and is none's own.
pub(super) fn package(file: &Name) -> Name {
    let path = file.to_str();
    match path.rsplit_once("/src/") {
        Some((package, _)) if !["", "/usr", "/usr/local"].contains(&package) => package.into(),
        None if path.starts_with("src/") => ".".into(),
        _ => folder(file),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_have_one_name() {
        for (instance, name) in [
            ("void std::vector<int>::push_back(int const&)", "std::vector::push_back"),
            ("core::ptr::drop_in_place<alloc::vec::Vec<u8>>", "core::ptr::drop_in_place"),
            ("main", "main"),
        ] {
            assert_eq!(generic(&instance.into()).to_str(), name);
        }
    }

    #[test]
    fn a_package_is_what_holds_the_last_src() {
        for (file, name) in [
            ("/registry/src/index/regex-1.0/src/meta/mod.rs", "/registry/src/index/regex-1.0"),
            ("src/parse/lexer.c", "."),
            ("/usr/src/zlib/inflate.c", "/usr/src/zlib"),
            ("lib/util.c", "lib"),
            ("???", "???"),
        ] {
            assert_eq!(package(&file.into()).to_str(), name);
        }
    }
}
