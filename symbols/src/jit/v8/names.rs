//! V8's names for functions, made the same whichever of its outputs they come from.

use std::sync::Arc;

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

/// Splits `NAME URL:LINE:COLUMN`, in which both the name and the URL may be empty or hold spaces.
pub(super) fn split_declaration(text: &str) -> Option<(&str, &str, u32)> {
    let (text, column) = text.rsplit_once(':')?;
    let (text, line) = text.rsplit_once(':')?;
    let _: u32 = column.parse().ok()?;
    let path = [" /", " file://"].iter().filter_map(|start| text.find(start)).min();
    let space = path.or_else(|| text.rfind(' '))?;
    Some((&text[..space], &text[space + 1..], line.parse().ok()?))
}

/// Reads a name such as `JS:*start /app.js:21:15` from a perf map or jitdump file. All tiers of a
/// function are one function, so the mark after the colon is dropped.
pub(in crate::jit) fn perf_symbol(symbol: &str) -> Option<Function> {
    const KINDS: [&str; 6] =
        ["JS", "Eval", "Script", "Function", "LazyCompile", "InterpretedFunction"];
    let (_, marked) = symbol.split_once(':').filter(|(kind, _)| KINDS.contains(kind))?;
    let (name, url, line) =
        split_declaration(marked.trim_start_matches(['~', '^', '+', '*', '\'']))?;
    Some(script_function(name, url, line))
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
    }

    #[test]
    fn other_runtimes_names_are_left_alone() {
        assert_eq!(parts("py::main:/app.py"), None);
        assert_eq!(parts("RegExp:a b:1:2"), None);
    }
}
