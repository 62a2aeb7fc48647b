//! Reads the marks in the programs of `tests/programs/findings`.

/// A line that ends in `//~ KIND: words of the remedy`, in the function `slow_NAME`.
pub(crate) struct Fault<'a> {
    pub(crate) name: &'a str,
    pub(crate) line: usize,
    pub(crate) kind: &'a str,
    pub(crate) remedy: &'a str,
}

pub(crate) fn faults(source: &str) -> Vec<Fault<'_>> {
    let mut name = None;
    let mut faults = Vec::new();
    for (index, text) in source.lines().enumerate().filter(|(_, text)| !text.starts_with("//")) {
        if let Some((_, rest)) = text.split_once(" slow_") {
            name = rest.split('(').next();
        }
        if let Some((kind, remedy)) = text.split_once("//~ ").and_then(|it| it.1.split_once(": ")) {
            faults.push(Fault { name: name.unwrap(), line: index + 1, kind, remedy });
        }
    }
    faults
}
