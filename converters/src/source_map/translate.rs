//! Moves a function, and a place in it, from a generated script to its source.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::json;
use sourcemap::{SourceMap, Token};
use stacks::{Function, Location, Scope};
use symbols::jit::{name_in_script, script_function};

use super::reference::source_path;
use super::script::{Position, Script};

/// A source map, and what is needed to apply it.
pub(super) struct Map {
    map: SourceMap,
    /// The generated script, if it is at hand.
    script: Option<Script>,
    /// The folder that the map's paths are relative to.
    folder: PathBuf,
    /// The paths of the sources, by their index in the map.
    sources: FxHashMap<u32, Arc<str>>,
    /// The original of each generated function, or `None` if the bundler itself wrote it.
    functions: FxHashMap<Arc<Function>, Option<Arc<Function>>>,
}

/// A place in a source. Its numbers count from 1.
struct Original {
    file: Arc<str>,
    line: u32,
    column: u32,
}

impl Map {
    pub(super) fn new(map: SourceMap, script: Option<Script>, folder: PathBuf) -> Self {
        Self { map, script, folder, sources: FxHashMap::default(), functions: FxHashMap::default() }
    }

    /// Rewrites a scope of the generated script. One that has no source is left as it is.
    pub(super) fn translate(&mut self, scope: &mut Scope) {
        if !self.functions.contains_key(&scope.function) {
            let original = self.function(&scope.function).map(Arc::new);
            self.functions.insert(scope.function.clone(), original);
        }
        let Some(function) = self.functions[&scope.function].clone() else { return };
        // A jitdump file gives the line of inlined code, which may be in another script.
        if scope.location.file.is_some() && scope.location.file != scope.function.file {
            scope.function = function;
            return;
        }
        let Location { line, column, .. } = scope.location;
        let place = match Position::from_one(line, column) {
            Some(position) => self.original(position),
            None => line.checked_sub(1).and_then(|line| self.original_of_line(line)),
        };
        scope.location = match place {
            Some(Original { file, line, column }) => {
                let other_file = Some(file).filter(|file| function.file.as_ref() != Some(file));
                Location::new(other_file, line).at_column(column)
            }
            None => Location::default(),
        };
        scope.function = function;
    }

    /// A remark for each function that has been renamed, which keeps the name that V8's trace has.
    pub(super) fn remarks(&self) -> impl Iterator<Item = String> {
        self.functions.iter().filter_map(|(generated, original)| {
            let original = original.as_ref()?;
            let (name, generated) = (name_in_script(original), name_in_script(generated));
            let (file, line) = (original.file.as_deref()?, original.line);
            let names = json!({"file": file, "line": line, "name": name, "generated": generated});
            (name != generated).then(|| json!({"generated_name": names}).to_string())
        })
    }

    fn function(&mut self, generated: &Function) -> Option<Function> {
        let position = Position::from_one(generated.line, generated.column)?;
        let name = name_in_script(generated);
        // The top level of a bundle runs code from all its sources, and so belongs to none.
        if position == Position::default() && name.is_empty() && self.map.get_source_count() > 1 {
            return None;
        }
        let Original { file, line, column } = match self.original(position) {
            None if position == Position::default() => self.start_of_only_source()?,
            found => found?,
        };
        let name = self.original_name(position, name);
        let mut function = script_function(&name, "", line).declared_at(Some(file), line);
        function.column = column;
        Some(function)
    }

    /// The name in the source of the function at `position`. V8 may call it `get total` or
    /// `cart.total`, and a minifier may have changed each of those identifiers.
    fn original_name(&self, position: Position, name: &str) -> String {
        let (keyword, path) = name.split_at(name.rfind(' ').map_or(0, |space| space + 1));
        let mut identifiers = Vec::from_iter(path.split('.'));
        let mut next = position;
        for (index, identifier) in identifiers.iter_mut().rev().enumerate() {
            let Some(start) = self.start_of(identifier, next, index == 0) else { break };
            *identifier = self.name_at(start).unwrap_or(*identifier);
            next = start;
        }
        keyword.to_owned() + &identifiers.join(".")
    }

    /// Where an identifier of a function's name stands before `next`, which is the start of the
    /// function if the identifier `is_last`, and else that of the next identifier.
    fn start_of(&self, identifier: &str, next: Position, is_last: bool) -> Option<Position> {
        let length = u32::try_from(identifier.encode_utf16().count()).ok().filter(|&it| it > 0)?;
        match &self.script {
            Some(script) if is_last => script.name_of_function(next, identifier),
            Some(script) => script.owner_of_property(next, identifier),
            // Without the script, only `function NAME(`, `NAME=(` and `NAME.` can be recognised.
            None => [length, length.saturating_add(1)].into_iter().find_map(|distance| {
                let start = Position { column: next.column.checked_sub(distance)?, ..next };
                self.name_at(start).map(|_| start)
            }),
        }
    }

    fn name_at(&self, start: Position) -> Option<&str> {
        self.token(start).filter(|token| token.get_dst_col() == start.column)?.get_name()
    }

    /// The segment of the map that covers `position`. A segment ends with its line.
    fn token(&self, position: Position) -> Option<Token<'_>> {
        let token = self.map.lookup_token(position.line, position.column)?;
        (token.get_dst_line() == position.line && token.has_source()).then_some(token)
    }

    fn original(&mut self, position: Position) -> Option<Original> {
        let token = self.token(position)?;
        let (source, line, column) =
            (token.get_src_id(), token.get_src_line(), token.get_src_col());
        let file = self.source(source)?;
        Some(Original { file, line: line.checked_add(1)?, column: column.saturating_add(1) })
    }

    /// The line that a whole generated line came from, if it came from only one.
    fn original_of_line(&mut self, line: u32) -> Option<Original> {
        let end = Position { line, column: u32::MAX };
        let last = self.token(end)?;
        let mut tokens = self.map.tokens();
        let has_earlier = line > 0 && tokens.seek(line - 1, u32::MAX);
        if !has_earlier {
            tokens = self.map.tokens();
        }
        let first = tokens.find(|token| token.get_dst_line() == line)?;
        let source_line = |token: Token<'_>| (token.get_src_id(), token.get_src_line());
        if source_line(first) != source_line(last) {
            return None;
        }
        Some(Original { column: 0, ..self.original(end)? })
    }

    /// A compiler starts its output with lines of its own, such as `"use strict"`.
    fn start_of_only_source(&mut self) -> Option<Original> {
        Some(Original { file: self.source(0)?, line: 1, column: 1 })
    }

    fn source(&mut self, index: u32) -> Option<Arc<str>> {
        let url = self.map.get_source(index)?;
        Some(
            self.sources
                .entry(index)
                .or_insert_with(|| source_path(&self.folder, url).into())
                .clone(),
        )
    }
}
