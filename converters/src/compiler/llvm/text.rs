//! The nested records of a sample profile, and their text.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

use symbols::binary::whole_of;

use crate::compiler::counts::{Call, CountedFunction};

/// A place in a function: a probe id or a line offset, and a discriminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Site(pub(super) u32, pub(super) u32);

/// Names a function, or one inlined copy of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Context(usize);

impl Context {
    /// Holds the real functions as if they were inlined into it.
    pub(super) const TOP: Self = Self(0);
}

#[derive(Debug, Default)]
pub(super) struct Line {
    pub(super) count: u64,
    callees: BTreeMap<String, u64>,
}

#[derive(Debug, Default)]
pub(super) struct Body {
    /// What this context adds to its own total and to those around it.
    pub(super) weight: u64,
    pub(super) checksum: Option<u64>,
    entries: u64,
    lines: BTreeMap<Site, Line>,
    inlined: BTreeMap<(Site, String), Context>,
}

/// A context comes after the one that it is inlined into.
#[derive(Debug)]
pub(super) struct Profile(Vec<Body>);

impl Default for Profile {
    fn default() -> Self {
        Self(vec![Body::default()])
    }
}

impl Line {
    pub(super) fn add_call(&mut self, call: &Call<'_>) {
        *self.callees.entry(word(call.callee.name)).or_default() += call.count;
    }
}

impl Body {
    pub(super) fn line(&mut self, site: Site) -> &mut Line {
        self.lines.entry(site).or_default()
    }

    pub(super) fn add_entries(&mut self, function: &CountedFunction<'_>) {
        // Control enters a split-off part from the function itself.
        if whole_of(function.symbol.name).is_none() {
            self.entries += function.entries;
        }
    }
}

impl Profile {
    /// The copy of the function `name` that is inlined at `site` of `parent`.
    pub(super) fn enter(&mut self, parent: Context, site: Site, name: &str) -> Context {
        let fresh = Context(self.0.len());
        let context = *self.body(parent).inlined.entry((site, word(name))).or_insert(fresh);
        if context == fresh {
            self.0.push(Body::default());
        }
        context
    }

    pub(super) fn body(&mut self, context: Context) -> &mut Body {
        &mut self.0[context.0]
    }

    pub(super) fn into_text(mut self) -> String {
        // Each weight becomes a total, and a copy that never ran becomes a line that never ran.
        for index in (0..self.0.len()).rev() {
            let (outer, inner) = self.0.split_at_mut(index + 1);
            let Body { weight, lines, inlined, .. } = &mut outer[index];
            inlined.retain(|(site, _), copy| {
                let total = inner[copy.0 - index - 1].weight;
                *weight += total;
                if total == 0 {
                    lines.entry(*site).or_default();
                }
                total > 0
            });
        }
        self.to_string()
    }

    fn write_function(&self, f: &mut fmt::Formatter<'_>, name: &str, root: &Body) -> fmt::Result {
        writeln!(f, "{name}:{}:{}", root.weight, root.entries)?;
        write_lines(f, root, 1)?;
        let mut open = vec![(root, root.inlined.iter())];
        while let (depth, Some((body, copies))) = (open.len(), open.last_mut()) {
            if let Some(((site, name), copy)) = copies.next() {
                let copy = &self.0[copy.0];
                writeln!(f, "{:depth$}{site}: {name}:{}", "", copy.weight)?;
                write_lines(f, copy, depth + 1)?;
                open.push((copy, copy.inlined.iter()));
                continue;
            }
            if let Some(checksum) = body.checksum {
                writeln!(f, "{:depth$}!CFGChecksum: {checksum}", "")?;
            }
            open.pop();
        }
        Ok(())
    }
}

impl Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let top = &self.0[Context::TOP.0].inlined;
        let mut functions: Vec<_> =
            top.iter().map(|((_, name), at)| (name, &self.0[at.0])).collect();
        functions.sort_by_key(|(_, body)| Reverse(body.weight));
        functions.into_iter().try_for_each(|(name, body)| self.write_function(f, name, body))
    }
}

fn write_lines(f: &mut fmt::Formatter<'_>, body: &Body, depth: usize) -> fmt::Result {
    for (site, line) in &body.lines {
        write!(f, "{:depth$}{site}: {}", "", line.count)?;
        line.callees.iter().try_for_each(|(callee, count)| write!(f, " {callee}:{count}"))?;
        writeln!(f)?;
    }
    Ok(())
}

impl Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(place, 0) => write!(f, "{place}"),
            Self(place, discriminator) => write!(f, "{place}.{discriminator}"),
        }
    }
}

/// A symbol as the compiler knows it, before the linker's suffixes. The format has no quoting.
fn word(symbol: &str) -> String {
    let stem = ["@", ".llvm."]
        .iter()
        .fold(symbol, |name, suffix| name.split_once(suffix).map_or(name, |(stem, _)| stem));
    stem.replace(|c: char| c.is_whitespace() || c.is_control(), "_")
}
