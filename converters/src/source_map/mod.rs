//! Shows JavaScript as it was written, before it was compiled, bundled or minified.
//!
//! Only local files are read. A script whose functions are not where the profile says is another
//! build than the one that ran. Its map is not used, and neither are the profile's lines.

mod find;
mod reference;
mod script;
mod translate;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use stacks::{Location, Scope, Stacks};
use symbols::Finder;
use symbols::jit::name_in_script;

use self::find::{Search, Unusable};
use self::script::Position;
use crate::Warning;
use crate::cpuprofile::separate_same_named;
use crate::rewrite::{edit_scopes, is_javascript};

/// Gives V8's frames the names, files and lines that their scripts' source maps have for them.
///
/// A map is looked for in `folders`, and then through the script, which `finder` finds: inline, by
/// the script's `sourceMappingURL`, or beside it as `SCRIPT.map`. Scripts without one are left
/// alone. The warnings are about maps that exist but cannot be used.
pub fn follow(stacks: &mut Stacks, finder: &Finder, folders: &[PathBuf]) -> Vec<Warning> {
    let scripts = scripts_in(stacks);
    let search = Search::new(finder, folders, scripts.keys().map(|url| &**url));
    let mut warnings = Vec::new();
    let mut has_changed = false;
    // A map can be large, so only one is held at a time.
    for (url, uses) in &scripts {
        match search.map_of(url, &uses.declarations) {
            Ok(None) => {}
            Ok(Some(mut map)) => {
                has_changed = true;
                uses.edit(stacks, |scope| map.translate(scope));
                stacks.remarks.extend(map.remarks());
            }
            Err(cause) => {
                if matches!(cause, Unusable::OtherBuild(_) | Unusable::OtherScript) {
                    uses.edit(stacks, forget_lines);
                }
                let script = url.to_string();
                warnings.push(match cause {
                    Unusable::OtherScript => Warning::OtherScript(script),
                    cause => Warning::SourceMap { script, cause: cause.to_string() },
                });
            }
        }
    }
    if has_changed {
        separate_same_named(stacks);
    }
    warnings
}

/// What a profile holds of one script.
#[derive(Default)]
struct Uses {
    /// Where its functions start.
    declarations: BTreeSet<Position>,
    /// The scopes in those functions, each as the index of a frame and a depth in that frame.
    scopes: Vec<(usize, usize)>,
}

impl Uses {
    fn edit(&self, stacks: &mut Stacks, mut edit: impl FnMut(&mut Scope)) {
        for &(frame, depth) in &self.scopes {
            edit_scopes(&mut stacks.frames_mut()[frame], |scopes| edit(&mut scopes[depth]));
        }
    }
}

/// Keeps positions in the code that ran from being shown against a file that holds other code.
fn forget_lines(scope: &mut Scope) {
    let function = Arc::make_mut(&mut scope.function);
    (function.line, function.column) = (0, 0);
    scope.location = Location::default();
}

/// The scripts that ran, by their URLs.
fn scripts_in(stacks: &Stacks) -> BTreeMap<Arc<str>, Uses> {
    let mut scripts = BTreeMap::<_, Uses>::new();
    let frames = stacks.frames().iter().enumerate();
    for (index, frame) in frames.filter(|(_, frame)| is_javascript(frame)) {
        for (depth, scope) in frame.scopes().iter().enumerate() {
            let function = &scope.function;
            let Some(url) = &function.file else { continue };
            let Some(start) = Position::from_one(function.line, function.column) else { continue };
            let uses = scripts.entry(url.clone()).or_default();
            uses.scopes.push((index, depth));
            // V8 makes up functions such as `<static_initializer>`, which start anywhere in a class.
            if !name_in_script(function).starts_with('<') {
                uses.declarations.insert(start);
            }
        }
    }
    scripts
}
