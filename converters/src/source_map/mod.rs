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

use stacks::Stacks;
use symbols::Finder;
use symbols::jit::name_in_script;

use self::find::Search;
use self::script::Position;
use crate::Warning;
use crate::cpuprofile::separate_namesakes;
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
                for &(frame, depth) in &uses.scopes {
                    let frame = &mut stacks.frames_mut()[frame];
                    edit_scopes(frame, |scopes| map.translate(&mut scopes[depth]));
                }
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

/// What a profile holds of one script.
#[derive(Default)]
struct Uses {
    /// Where its functions start.
    declarations: BTreeSet<Position>,
    /// The scopes in those functions, each as the index of a frame and a depth in that frame.
    scopes: Vec<(usize, usize)>,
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
