//! V8's names for functions, made the same whichever of its outputs they come from.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use stacks::Function;

/// The function that V8 calls `name`, declared on `line` of the script at `url`.
///
/// One without a name is called after its line, to keep it apart from its script's others.
pub fn script_function(name: &str, url: &str, line: u32) -> Function {
    let name = match (name, line) {
        ("", 0) => "(anonymous)".to_owned(),
        ("", line) => format!("(anonymous:{line})"),
        (name, _) => name.to_owned(),
    };
    let file = match url.strip_prefix("file://") {
        Some(path) => percent_encoding::percent_decode_str(path).decode_utf8_lossy(),
        None => url.into(),
    };
    Function::new(name).declared_at((!file.is_empty()).then(|| Arc::from(file)), line)
}

/// The name that V8 gave a script's function, without the position that [`script_function`] or
/// [`SameNamed`] added. It is empty for an anonymous function.
pub fn name_in_script(function: &Function) -> &str {
    let Function { name, line, column, .. } = function;
    if name == "(anonymous)" || name.starts_with("(anonymous:") {
        return "";
    }
    if !name.contains(':') {
        return name;
    }
    let without_position = name.strip_suffix(&format!(":{line}:{column}"));
    without_position.or_else(|| name.strip_suffix(&format!(":{line}"))).unwrap_or(name)
}

/// Tells apart the functions of one script that share a name, such as the methods of two classes.
///
/// They become `run:LINE`, or `run:LINE:COLUMN` if they share the line too. Other functions keep
/// their plain names, which survive edits to the script.
#[derive(Debug, Default)]
pub struct SameNamed {
    /// The lines and columns at which each name is declared in each script.
    declarations: FxHashMap<NameInScript, BTreeSet<(u32, u32)>>,
}

type NameInScript = (Option<Arc<str>>, String);

impl SameNamed {
    /// Takes note of a function. One whose line is unknown cannot be told from any other.
    pub fn add(&mut self, function: &Function) {
        if function.line != 0 {
            let positions = self.declarations.entry(Self::key(function)).or_default();
            positions.insert((function.line, function.column));
        }
    }

    /// Adds to the name of `function` what it takes to set it apart from those added so far.
    pub fn rename(&self, function: &mut Arc<Function>) {
        let Function { line, column, .. } = **function;
        let Some(positions) = self.declarations.get(&Self::key(function)) else { return };
        let shares_line = positions.range((line, 0)..=(line, u32::MAX)).nth(1).is_some();
        let unique = match name_in_script(function) {
            _ if line == 0 => return,
            "" if shares_line => format!("(anonymous:{line}:{column})"),
            "" => return,
            name if shares_line => format!("{name}:{line}:{column}"),
            name if positions.len() > 1 => format!("{name}:{line}"),
            _ => return,
        };
        Arc::make_mut(function).name = unique;
    }

    fn key(function: &Function) -> NameInScript {
        (function.file.clone(), name_in_script(function).to_owned())
    }
}

/// A function as V8's log and perf maps describe it.
pub(super) struct Declaration<'a> {
    pub(super) name: &'a str,
    pub(super) url: &'a str,
    pub(super) line: u32,
    pub(super) column: u32,
}

impl<'a> Declaration<'a> {
    /// Parses `NAME URL:LINE:COLUMN`. Both the name and the URL may be empty or hold spaces.
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let (text, column) = text.rsplit_once(':')?;
        let (text, line) = text.rsplit_once(':')?;
        let path = [" /", " file://"].iter().filter_map(|start| text.find(start)).min();
        let space = path.or_else(|| text.rfind(' '))?;
        Some(Self {
            name: &text[..space],
            url: &text[space + 1..],
            line: line.parse().ok()?,
            column: column.parse().ok()?,
        })
    }

    pub(super) fn function(&self) -> Function {
        let mut function = script_function(self.name, self.url, self.line);
        function.column = self.column;
        function
    }
}

/// Drops the `o` with which V8 marks code that was compiled for a running loop (on-stack
/// replacement). It comes before the mark of an optimising tier.
pub(super) fn without_osr_mark(marked: &str) -> &str {
    marked.strip_prefix('o').filter(|rest| rest.starts_with(['+', '*'])).unwrap_or(marked)
}

/// Reads a name such as `JS:*start /app.js:21:15` from a perf map or jitdump file. All tiers of a
/// function are one function, so the mark after the colon is dropped.
pub(in crate::jit) fn perf_symbol(symbol: &str) -> Option<Function> {
    const KINDS: [&str; 6] =
        ["JS", "Eval", "Script", "Function", "LazyCompile", "InterpretedFunction"];
    let (_, marked) = symbol.split_once(':').filter(|(kind, _)| KINDS.contains(kind))?;
    let declaration = without_osr_mark(marked).trim_start_matches(['~', '^', '+', '*', '\'']);
    Some(Declaration::parse(declaration)?.function())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(symbol: &str) -> Option<(String, Option<String>, u32)> {
        perf_symbol(symbol).map(|f| (f.name, f.file.map(|file| file.to_string()), f.line))
    }

    #[test]
    fn names_and_paths_may_hold_spaces_or_be_empty() {
        let expect =
            |name: &str, file: Option<&str>, line| Some((name.into(), file.map(Into::into), line));
        assert_eq!(parts("JS:*'get a /my app/b.js:3:9"), expect("get a", Some("/my app/b.js"), 3));
        assert_eq!(parts("JS:^f file:///a%20b.mjs:3:9"), expect("f", Some("/a b.mjs"), 3));
        assert_eq!(parts("Eval:~ node:path:7:1"), expect("(anonymous:7)", Some("node:path"), 7));
        assert_eq!(parts("JS:+f :2:1"), expect("f", None, 2));
        assert_eq!(parts("JS:o*f :2:1"), expect("f", None, 2));
        assert_eq!(parts("JS:o+ :2:1"), expect("(anonymous:2)", None, 2));
        assert_eq!(parts("JS:*open :2:1"), expect("open", None, 2));
    }

    #[test]
    fn other_runtimes_names_are_left_alone() {
        assert_eq!(parts("py::main:/app.py"), None);
        assert_eq!(parts("RegExp:a b:1:2"), None);
    }
}
