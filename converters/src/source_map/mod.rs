//! Shows JavaScript as it was written, before it was compiled, bundled or minified.
//!
//! Only local files are read. A script whose functions are not where the profile says is another
//! build than the one that ran, and its map is not used.

mod find;
mod script;
mod translate;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use stacks::{Object, Stacks};
use symbols::Finder;
use symbols::jit::name_in_script;

use self::script::Position;
use crate::Warning;
use crate::cpuprofile::separate_namesakes;
use crate::rewrite::{edit_scopes_in, scopes_in};

/// Gives V8's frames the names, files and lines that their scripts' source maps have for them.
///
/// A map is looked for in `folders`, and then through the script, which `finder` finds: inline, by
/// the script's `sourceMappingURL`, or beside it as `SCRIPT.map`. Scripts without one are left
/// alone. The warnings are about maps that exist but cannot be used.
pub fn follow(stacks: &mut Stacks, finder: &Finder, folders: &[PathBuf]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut has_changed = false;
    // A map can be large, so only one is held at a time.
    for (url, declarations) in declarations_by_script(stacks) {
        match find::map_of(&url, &declarations, finder, folders) {
            Ok(None) => {}
            Ok(Some(mut map)) => {
                has_changed = true;
                edit_scopes_in(stacks, Object::V8, |scope| {
                    if scope.function.file.as_ref() == Some(&url) {
                        map.translate(scope);
                    }
                });
            }
            Err(cause) => {
                warnings
                    .push(Warning::SourceMap { script: url.to_string(), cause: cause.to_string() });
            }
        }
    }
    if has_changed {
        separate_namesakes(stacks);
    }
    warnings
}

/// Where each script's functions start.
fn declarations_by_script(stacks: &Stacks) -> BTreeMap<Arc<str>, BTreeSet<Position>> {
    let mut scripts = BTreeMap::<_, BTreeSet<_>>::new();
    for scope in scopes_in(stacks, Object::V8) {
        let function = &scope.function;
        let Some(url) = &function.file else { continue };
        // V8 makes up functions such as `<static_initializer>`, which start anywhere in a class.
        let is_written = !name_in_script(function).starts_with('<');
        let position = Position::from_one(function.line, function.column).filter(|_| is_written);
        scripts.entry(url.clone()).or_default().extend(position);
    }
    scripts
}
