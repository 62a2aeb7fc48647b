//! `--source`: the old and new cost of each line of a function.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstyle::Style;
use anyhow::ensure;
use callgrind_fmt::{Name, Side};
use compare::{BySide, Comparison, Delta, FileChange, LineChange};
use symbols::binary::Finder;
use views::{Files, SourcePaths};

use super::words::{Words, colour};
use crate::shell::Messages;
use crate::toolkit::{BOUND_FOOTNOTE, Cell, Column, Table, TerminalStyle};

/// A run of lines without cost is shown if it is no longer than this.
const MAX_CONTEXT: u32 = 3;

/// A function and its aligned lines.
pub(super) struct Listing {
    name: Name,
    pub(super) files: Vec<FileChange>,
}

impl Listing {
    /// Sources are looked for in `folders`, where they were compiled, and beside the `profiles`.
    pub(super) fn find(
        comparison: &Comparison<'_>,
        query: &str,
        folders: BySide<&[PathBuf]>,
        profiles: &BySide<Vec<PathBuf>>,
        messages: &Messages,
    ) -> anyhow::Result<Self> {
        for folder in folders.old.iter().chain(folders.new) {
            ensure!(folder.is_dir(), "cannot search {}: it is not a folder", folder.display());
        }
        let diff = comparison.diff();
        let row = diff.find_row(query)?;
        let mut sources = BySide::from_fn(|side| {
            let mut paths = SourcePaths::default();
            paths.folders = folders[side].to_vec();
            paths.beside = profiles[side][0].parent().map(Path::to_owned);
            Files::new(diff.runs(side)[0].profile(), Finder::default(), paths)
        });
        let mut text = |side: Side, path: &Name| sources[side].text_if_present(path);
        let files = comparison.lines(row, &mut text)?;

        for file in files.iter().filter(|file| file.lines.iter().all(|line| line.text.is_none())) {
            if Name::from(file.file.as_str()).is_unknown() {
                messages.warn("some cost has no source file: build with -g");
            } else {
                messages.warn(format_args!(
                    "{}: the source was not found; name its folder with --source-dir DIR",
                    file.file
                ));
            }
        }
        Ok(Self { name: diff.functions()[row].function.name.clone(), files })
    }

    pub(super) fn write(
        &self,
        comparison: &Comparison<'_>,
        style: TerminalStyle,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let words = Words::new(comparison, style.notation);
        let name = style.name(&self.name, 0);
        style.line(out, Style::new().bold(), format!("{name}, by {} with calls", words.event()))?;
        if comparison.is_sampled() {
            let caution = "These are samples, so small differences are noise.";
            style.line(out, Style::new().dimmed(), caution)?;
        }
        for file in &self.files {
            writeln!(out)?;
            style.line(out, Style::new().dimmed(), &file.file)?;
            line_table(words, file).write(out, style)?;
        }
        if self.files.iter().flat_map(|file| &file.lines).any(|line| line.inclusive.has_bound()) {
            style.line(out, Style::new().dimmed(), BOUND_FOOTNOTE)?;
        }
        Ok(())
    }
}

fn line_table(words: Words<'_>, file: &FileChange) -> Table {
    let mut table = Table::default();
    for title in ["Old", "New", "Change", "Self change", "Calls", "Old line", "New line"] {
        table.column(title, Column::Number);
    }
    table.column("Source", Column::Text);

    let has_calls = file.lines.iter().any(|line| line.self_cost != line.inclusive);
    let mut previous = None;
    for line in &file.lines {
        if let Some(number) = line.line.new.filter(|&number| number > 0) {
            add_context(&mut table, file, previous.map_or(number, |it: u32| it + 1), number);
            previous = Some(number);
        }
        table.row(line_cells(words, line, has_calls));
    }
    table
}

fn line_cells(words: Words<'_>, line: &LineChange, has_calls: bool) -> [Cell; 8] {
    let change = |delta: Delta| match delta.is_changed() {
        true => Cell::styled(words.change(delta), colour(delta)),
        false => Cell::default(),
    };
    let number = |number: Option<u32>| match number {
        None => Cell::default(),
        Some(0) => Cell::dim("?"),
        Some(number) => Cell::dim(number),
    };
    [
        words.side(line.inclusive, Side::Old).into(),
        words.side(line.inclusive, Side::New).into(),
        change(line.inclusive),
        if has_calls { change(line.self_cost) } else { Cell::default() },
        words.calls(line.calls).into(),
        number(line.line.old),
        number(line.line.new),
        line.text.as_deref().map(expand_tabs).unwrap_or_default().into(),
    ]
}

/// Adds the new file's lines from `first` up to `end`, which have no cost, or a mark in their place.
fn add_context(table: &mut Table, file: &FileChange, first: u32, end: u32) {
    let mut add = |number: Cell, text: Cell| {
        table.row(std::iter::repeat_n(Cell::default(), 6).chain([number, text]));
    };
    if file.text.is_empty() {
        return;
    }
    if end.saturating_sub(first) > MAX_CONTEXT {
        return add(Cell::dim("⋮"), Cell::default());
    }
    for number in first..end {
        if let Some(text) = file.text.get(number as usize - 1) {
            add(Cell::dim(number), expand_tabs(text).into());
        }
    }
}

fn expand_tabs(text: &str) -> String {
    text.trim_end().replace('\t', "    ")
}
