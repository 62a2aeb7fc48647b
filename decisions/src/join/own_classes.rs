//! Tells the user's Java classes from those of the libraries on the class path.
//!
//! No recording says where a class was loaded from, and the user's classes are often in a jar too.

use callgrind_fmt::{FileId, Profile};
use rustc_hash::FxHashSet;
use symbols::{Finder, PACKAGE_ROOTS};

use super::observed::is_on_jvm;

/// The packages whose `main` only starts the user's code.
const LAUNCHERS: [&str; 8] = [
    "com/sun",
    "com/intellij",
    "org/apache/maven",
    "org/gradle",
    "org/junit",
    "org/openjdk",
    "org/springframework",
    "worker/org",
];

/// The source files of the classes that are not the user's.
///
/// A class is the user's if its source is at hand, or if its package starts as that of such a class
/// or of the main class does. If no class is known to be the user's, none is ruled out.
pub(super) fn foreign_classes(profile: &Profile, finder: &Finder) -> FxHashSet<FileId> {
    let symbols = profile.symbols();
    let methods = || symbols.routines().filter(|&(id, _)| is_on_jvm(id, symbols)).map(|it| it.1);
    let mut files: FxHashSet<_> = methods().map(|method| method.file).collect();
    files.retain(|&file| !symbols[file].is_unknown());

    let path = |file: FileId| symbols[file].to_str().into_owned();
    let mains = methods().filter(|method| method.name.as_bytes().ends_with(b".main(String[])"));
    let mains = mains.map(|main| path(main.file));
    let mains = mains.filter(|path| !LAUNCHERS.iter().any(|it| path.starts_with(it)));
    let at_hand = files.iter().map(|&file| path(file)).filter(|path| {
        PACKAGE_ROOTS.iter().any(|root| finder.has_source(format!("{root}{path}").as_ref()))
    });
    let own: FxHashSet<_> =
        mains.chain(at_hand).map(|path| organisation(&path).to_owned()).collect();
    files.retain(|&file| !own.is_empty() && !own.contains(organisation(&path(file))));
    files
}

/// The first two parts of a file's package: `com/shop` for `com/shop/cart/Item.java`.
fn organisation(path: &str) -> &str {
    let end = path.match_indices('/').take(2).last();
    &path[..end.map_or(0, |(index, _)| index)]
}
