//! Joins the JavaScript modules into one script, so that building needs no Node.
//!
//! A page that is one file cannot import others. Each module therefore becomes a function that
//! returns its exports. That works for the only two forms that the modules use, which ESLint
//! enforces: `import { a, b } from "./file.js";`, and `export` before a declaration.

use std::fmt::Write;

macro_rules! modules {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../web/", $path))),)*]
    };
}

/// The path and text of each module, after those that it imports. File names are unique.
const MODULES: &[(&str, &str)] = modules![
    "model/data.js",
    "model/measure.js",
    "model/memo.js",
    "model/profile.js",
    "model/pattern.js",
    "model/selection.js",
    "model/steps.js",
    "model/verdicts.js",
    "model/analysis.js",
    "model/flat.js",
    "model/trees.js",
    "model/outline.js",
    "model/origins.js",
    "model/listing.js",
    "model/code.js",
    "model/tracks.js",
    "model/opening.js",
    "widgets/dom.js",
    "widgets/format.js",
    "widgets/cells.js",
    "widgets/tabs.js",
    "widgets/tooltip.js",
    "widgets/heights.js",
    "widgets/rows.js",
    "widgets/table.js",
    "widgets/syntax.js",
    "widgets/splitter.js",
    "state.js",
    "history.js",
    "views/banner.js",
    "views/findings.js",
    "views/caused-by.js",
    "views/calls.js",
    "views/omissions.js",
    "views/disassembly.js",
    "views/source.js",
    "views/detail.js",
    "views/about.js",
    "views/flat-tables.js",
    "views/changes.js",
    "views/hottest.js",
    "views/palette.js",
    "views/flame.js",
    "views/tree-tables.js",
    "views/overview.js",
    "views/timeline.js",
    "views/toolbar.js",
    "app.js",
    "main.js",
];

pub(crate) fn bundle() -> String {
    let mut script = String::from("\nconst modules = {};\n");
    for (path, text) in MODULES {
        let (body, exports) = rewrite(text);
        let (name, exports) = (file_name(path), exports.join(", "));
        let module = format_args!("(() => {{\n{body}return {{ {exports} }};\n}})()");
        // Writing to a string cannot fail.
        let _ = writeln!(script, "modules[\"{name}\"] = {module};");
    }
    script
}

/// Returns a module as the body of a function, and the names that it exports.
fn rewrite(module: &str) -> (String, Vec<&str>) {
    let (mut body, mut exports) = (String::new(), Vec::new());
    let mut is_in_import = false;
    for mut line in module.lines() {
        if let Some(declaration) = line.strip_prefix("export ") {
            exports.extend(declared_name(declaration));
            line = declaration;
        } else if let Some(names) = line.strip_prefix("import ") {
            body.push_str("const ");
            (line, is_in_import) = (names, true);
        }
        match line.split_once(" from \"").filter(|_| is_in_import) {
            Some((names, path)) => {
                let name = file_name(path.trim_end_matches("\";"));
                body.extend([names, " = modules[\"", name, "\"];"]);
                is_in_import = false;
            }
            None => body.push_str(line),
        }
        body.push('\n');
    }
    (body, exports)
}

fn declared_name(declaration: &str) -> Option<&str> {
    let mut words = declaration.split([' ', '(']);
    words.find(|word| !["async", "class", "const", "function"].contains(word))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_and_exports_become_plain_statements() {
        let module = "import {\n  a,\n} from \"../x/a.js\";\nexport async function f(b) {}\n";
        let body = "const {\n  a,\n} = modules[\"a.js\"];\nasync function f(b) {}\n";
        assert_eq!(rewrite(module), (body.to_owned(), vec!["f"]));
    }

    #[test]
    fn each_module_is_defined_once_and_before_its_use() {
        let script = bundle();
        let mut defined = Vec::new();
        for mention in script.split("modules[\"").skip(1) {
            let (name, rest) = mention.split_once("\"]").expect("a name ends with a quote");
            let is_definition = rest.starts_with(" = ");
            assert_eq!(defined.contains(&name), !is_definition, "{name}");
            defined.push(name);
        }
        assert!(defined.len() > MODULES.len());
    }

    #[test]
    fn the_script_cannot_end_its_element() {
        let script = bundle().to_ascii_lowercase();
        assert!(!script.contains("</script") && !script.contains("<!--"));
    }
}
