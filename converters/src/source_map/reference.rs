//! The comment with which a script names its map, and the names that a map gives its sources.

use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;

/// The URL in the comment that names the map of `script`. The last one counts.
pub(super) fn map_url(script: &str) -> Option<&str> {
    let (before, after) = script.rsplit_once("sourceMappingURL=")?;
    let opening = before.trim_end_matches([' ', '\t']).strip_suffix(['#', '@'])?;
    let line = after.split(['\n', '\r', '\u{2028}', '\u{2029}']).next()?;
    let url = match opening.get(opening.len().checked_sub(2)?..)? {
        "//" => line.trim(),
        "/*" => line.split("*/").next()?.trim(),
        _ => return None,
    };
    // A bundler's own code holds the same words in a string.
    let is_in_string = url.contains(['"', '`']) || url.contains("' ") || url.ends_with('\'');
    let is_data = url.starts_with("data:") && url.contains("mappings");
    (!url.is_empty() && (is_data || !is_in_string && !url.starts_with('\''))).then_some(url)
}

/// The path of a source that a map in `folder` calls `url`.
pub(super) fn source_path(folder: &Path, url: &str) -> String {
    let decoded = |path: &str| PathBuf::from(&*percent_decode_str(path).decode_utf8_lossy());
    let path = match url.split_once("://") {
        // Some compilers write a plain path where a URL is due.
        None if url.contains('%') && folder.join(url).is_file() => folder.join(url),
        None => folder.join(decoded(url)),
        Some(("file", rest)) => decoded(rest.strip_prefix("localhost").unwrap_or(rest)),
        Some(("webpack" | "webpack-internal", rest)) => in_webpack_project(rest).into(),
        Some(("turbopack", rest)) => decoded(rest.strip_prefix("/[project]/").unwrap_or(rest)),
        Some(_) => return url.to_owned(),
    };
    let mut normal = PathBuf::new();
    for component in path.components().filter(|&component| component != Component::CurDir) {
        if component == Component::ParentDir && normal.file_name().is_some() {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal.to_string_lossy().into_owned()
}

/// The path in `NAMESPACE/./src/a.ts?LOADER`. The namespace is a package's name, or empty.
fn in_webpack_project(rest: &str) -> &str {
    let rest = rest.split('?').next().unwrap_or(rest);
    let dots = ["/./", "/../"].iter().filter_map(|dots| rest.find(dots)).min();
    let slashes_in_namespace = usize::from(rest.starts_with('@'));
    let slash = || rest.match_indices('/').nth(slashes_in_namespace).map(|(at, _)| at);
    dots.or_else(slash).map_or(rest, |at| &rest[at + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_the_comment_names_the_map() {
        for comment in [
            "//# sourceMappingURL=a.map\r\n",
            "//@ sourceMappingURL=a.map\u{2028}",
            "//#sourceMappingURL=a.map ",
            "/*#\tsourceMappingURL=a.map*/",
        ] {
            assert_eq!(map_url(&format!("f();{comment}")), Some("a.map"), "{comment}");
        }
        for code in ["'//# sourceMappingURL=' + url", "`//# sourceMappingURL=data:${map}`;"] {
            assert_eq!(map_url(code), None, "{code}");
        }
    }

    #[test]
    fn sources_are_urls_relative_to_the_map() {
        assert_eq!(source_path(Path::new("dist"), "../../a.ts"), "../a.ts");
        for (url, expected) in [
            ("../src/./%5Bid%5D.ts", "/app/src/[id].ts"),
            ("file:///my%20app/a.ts", "/my app/a.ts"),
            ("webpack://shop/./src/a.vue?1f2e", "src/a.vue"),
            ("webpack:///./src/a.ts", "src/a.ts"),
            ("webpack://@acme/shop/../lib/a.ts", "../lib/a.ts"),
            ("webpack://@acme/shop/webpack/bootstrap", "webpack/bootstrap"),
            ("turbopack:///[project]/src/a.ts", "src/a.ts"),
        ] {
            assert_eq!(source_path(Path::new("/app/dist"), url), expected);
        }
    }
}
