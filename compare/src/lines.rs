//! The old and new cost of a function's source lines, side by side.

use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::{Diff, Name, Overflow, Pair, Side, SourceVersion, bare_name};
use serde::Serialize;

use crate::align::{EDIT_PENALTY, align, declaration_shift};
use crate::comparison::Comparison;
use crate::delta::{BySide, Delta, SIDES, mean_per_run};
use views::{FileLines, SourceText, line_text};

/// The costs of all lines at once would take several times the memory of the profiles. So they are
/// gathered in up to this many passes, each for at least so many functions.
const MAX_PASSES: usize = 8;
const MIN_BATCH: usize = 500;

/// How far below its expected place the text of a line is looked for.
const MAX_INSERTED_LINES: usize = 20;

/// Gives the text of a file of either build, or nothing.
pub type SourceReader<'r> = dyn FnMut(Side, &Name) -> SourceText + 'r;

/// Where the lines of a function that are in one source file have moved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MovedLines {
    /// The file, on each side where the function has lines in it.
    pub path: BySide<Option<Name>>,
    /// The numbers of each line that has a cost on either side, in the order of the source.
    pub lines: Vec<BySide<Option<u32>>>,
}

/// The lines of a function that are in one source file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileChange {
    /// The path in the new build, or else in the old.
    pub file: String,
    /// The lines that have a cost, in the order of the source.
    pub lines: Vec<LineChange>,
    /// The text of the new file, by line. It is empty if the file is not at hand.
    #[serde(skip)]
    pub text: Vec<String>,
}

/// One line in both builds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LineChange {
    /// Its number on each side that has it. Line 0 holds the cost whose line is not known.
    pub line: BySide<Option<u32>>,
    /// Its text, if the source is at hand.
    pub text: Option<String>,
    /// Its own cost in the comparison's event.
    #[serde(rename = "self")]
    pub self_cost: Delta,
    /// Its cost with that of its calls.
    pub inclusive: Delta,
    /// The real calls that it makes in a run. Sampling cannot count them.
    pub calls: Option<BySide<i64>>,
}

/// The costs of one line over the runs of one side, by the diff's events.
struct Line {
    own: Vec<Option<i64>>,
    inclusive: Vec<Option<i64>>,
    is_bound: bool,
    calls: i128,
    callees: BTreeSet<String>,
}

/// One side's share of a [`FileChange`].
#[derive(Default)]
struct File {
    path: Option<Name>,
    lines: BTreeMap<u32, Line>,
    text: SourceText,
}

impl File {
    fn text_of(&self, line: u32) -> Option<&str> {
        line_text(&self.text, line)
    }
}

impl Comparison<'_> {
    /// The lines of the function in a row of the diff, starting with the file that declares it.
    ///
    /// `source` gives the text of a file of either build, or nothing. With both texts, lines are
    /// aligned by what they say. Otherwise they are aligned by their calls and costs.
    pub fn lines(
        &self,
        row: usize,
        source: &mut SourceReader<'_>,
    ) -> Result<Vec<FileChange>, Overflow> {
        let function = gather(self.diff(), &[row])?.pop().unwrap_or_default();
        let changes = function.into_iter().map(|(other_file, mut files)| {
            let pairs = self.pair_lines(row, other_file.is_none(), &mut files, source);
            let lines = pairs.into_iter().map(|line| self.line_change(&files, line)).collect();
            let path = files.new.path.or(files.old.path).unwrap_or_else(Name::unknown);
            FileChange { file: path.to_string(), lines, text: files.new.text.to_vec() }
        });
        Ok(changes.collect())
    }

    /// The numbers that [`Comparison::lines`] pairs, for each of `rows`, in a few passes over each profile.
    pub fn moved_lines(
        &self,
        rows: &[usize],
        source: &mut SourceReader<'_>,
    ) -> Result<Vec<Vec<MovedLines>>, Overflow> {
        let mut moved = Vec::with_capacity(rows.len());
        for batch in rows.chunks(rows.len().div_ceil(MAX_PASSES).max(MIN_BATCH)) {
            for (&row, function) in batch.iter().zip(gather(self.diff(), batch)?) {
                let files = function.into_iter().map(|(other_file, mut files)| {
                    let lines = self.pair_lines(row, other_file.is_none(), &mut files, source);
                    MovedLines { path: BySide { old: files.old.path, new: files.new.path }, lines }
                });
                moved.push(files.collect());
            }
        }
        Ok(moved)
    }

    /// Whether both builds are known to have compiled the same text, under these paths.
    pub fn is_same_source(&self, path: BySide<&Name>) -> bool {
        let [old, new] = SIDES.map(|side| self.checksum(side, path[side]));
        old.is_some() && old == new
    }

    /// The text of the old build's file. Without a checksum, a text that the new build has too may
    /// well be that of a file which was edited since, and is left out.
    pub fn old_text(&self, path: BySide<&Name>, source: &mut SourceReader<'_>) -> SourceText {
        let text = source(Side::Old, path.old);
        let new_symbols = self.diff().runs(Side::New)[0].profile().symbols();
        let is_doubtful = !text.is_empty()
            && self.checksum(Side::Old, path.old).is_none()
            && new_symbols.files().any(|(_, named)| named == path.new)
            && text == source(Side::New, path.new);
        if is_doubtful { SourceText::default() } else { text }
    }

    fn checksum(&self, side: Side, path: &Name) -> Option<[u8; 16]> {
        let runs = self.diff().runs(side).iter();
        let versions = runs.filter_map(|run| run.profile().source_version(path));
        match versions.reduce(SourceVersion::merge)? {
            SourceVersion::Md5(checksum) => Some(checksum),
            _ => None,
        }
    }

    /// Reads the texts of `files`, and pairs their lines. `is_home` says that they declare the function.
    fn pair_lines(
        &self,
        row: usize,
        is_home: bool,
        files: &mut BySide<File>,
        source: &mut SourceReader<'_>,
    ) -> Vec<BySide<Option<u32>>> {
        if let Some(path) = &files.new.path {
            files.new.text = source(Side::New, path);
        }
        if let Some(old) = &files.old.path {
            let path = BySide { old, new: files.new.path.as_ref().unwrap_or(old) };
            files.old.text = self.old_text(path, source);
            if files.new.path.is_some() && self.is_same_source(path) {
                let numbers = files.old.lines.keys().chain(files.new.lines.keys());
                let numbers = BTreeSet::from_iter(numbers).into_iter();
                return numbers.map(|&line| BySide::from_fn(|_| Some(line))).collect();
            }
        }
        let shift = declaration_shift(self.diff(), row).filter(|_| is_home);
        align_lines(files, shift, self.is_sampled())
    }

    fn line_change(&self, files: &BySide<File>, line: BySide<Option<u32>>) -> LineChange {
        let diff = self.diff();
        let costs = BySide::from_fn(|side| files[side].lines.get(&line[side]?));
        let delta = |cost: fn(&Line) -> &Vec<Option<i64>>| {
            let [old, new] = SIDES.map(|side| {
                costs[side].map_or_else(|| diff.events().empty_row(), |it| cost(it).clone())
            });
            Delta::new(diff, self.event(), &Pair { old, new })
        };
        let calls =
            BySide::from_fn(|side| mean_per_run(diff, side, costs[side].map_or(0, |it| it.calls)));
        let is_bound = BySide::from_fn(|side| costs[side].is_some_and(|line| line.is_bound));
        let text = |side: Side| files[side].text_of(line[side]?);
        LineChange {
            line,
            text: text(Side::New).or_else(|| text(Side::Old)).map(str::to_owned),
            self_cost: delta(|line| &line.own),
            inclusive: Delta { is_bound, ..delta(|line| &line.inclusive) },
            calls: crate::sampling::counts_calls(self.diff()).then_some(calls),
        }
    }
}

/// The lines of a function by file. The key is the file's name, unless it declares the function.
type FilesOfFunction = BTreeMap<Option<Vec<u8>>, BySide<File>>;

/// Adds up the lines of the function in each of `rows` over the runs of each side.
fn gather(diff: &Diff<'_>, rows: &[usize]) -> Result<Vec<FilesOfFunction>, Overflow> {
    let events = diff.events();
    let mut functions: Vec<FilesOfFunction> = rows.iter().map(|_| BTreeMap::new()).collect();
    for (side, run) in SIDES.iter().flat_map(|&it| diff.runs(it).iter().map(move |run| (it, run))) {
        let present =
            functions.iter_mut().zip(rows).filter_map(|(it, &row)| Some((it, run.entry(row)?)));
        let (present, entries): (Vec<_>, Vec<_>) = present.unzip();
        let listings = FileLines::of_functions(run.summary(), &entries)?;
        for ((files, entry), listings) in present.into_iter().zip(entries).zip(listings) {
            for listing in listings {
                let key = (*listing.path != entry.file).then(|| listing.path.basename().to_vec());
                let file = &mut files.entry(key).or_default()[side];
                file.path = Some(listing.path.clone());
                for (&number, cost) in &listing.lines {
                    let line = file.lines.entry(number).or_insert_with(|| Line {
                        own: events.empty_row(),
                        inclusive: events.empty_row(),
                        is_bound: false,
                        calls: 0,
                        callees: BTreeSet::new(),
                    });
                    events.combine(&mut line.own, run.select(&cost.own))?;
                    events.combine(&mut line.inclusive, run.select(&cost.inclusive))?;
                    line.is_bound |= cost.is_bound;
                    for callee in &cost.callees {
                        line.callees.insert(bare_name(&callee.function.name));
                        line.calls += if callee.is_inlined { 0 } else { i128::from(callee.count) };
                    }
                }
            }
        }
    }
    Ok(functions)
}

/// The old and new number of every line that has a cost on either side, in the order of the source.
fn align_lines(
    files: &BySide<File>,
    shift: Option<i64>,
    is_sampled: bool,
) -> Vec<BySide<Option<u32>>> {
    let known = BySide::from_fn(|side| files[side].lines.range(1..).collect::<Vec<_>>());
    let numbers = BySide::from_fn(|side| known[side].iter().map(|it| *it.0).collect::<Vec<_>>());
    let has_same_text =
        |old: u32, new: u32| Some(files.old.text_of(old)?.trim() == files.new.text_of(new)?.trim());
    // Any one sign of being the same line is enough to follow a line that has moved.
    let similarity = |i: usize, j: usize| {
        let ((&old_number, old), (&new_number, new)) = (known.old[i], known.new[j]);
        let same_text = has_same_text(old_number, new_number) == Some(true);
        let same_callees = !old.callees.is_disjoint(&new.callees);
        let same_cost = !is_sampled && old.own == new.own;
        2 + EDIT_PENALTY
            * (4 * i64::from(same_text) + i64::from(same_callees) + i64::from(same_cost))
    };
    let anchors = match has_moved_as_whole(&numbers, shift, has_same_text) {
        true => (0..numbers.old.len()).map(|index| (index, index)).collect(),
        false => align(&numbers.old, &numbers.new, shift, similarity),
    };

    let mut pairs = Vec::new();
    if SIDES.iter().any(|&side| files[side].lines.contains_key(&0)) {
        pairs.push(BySide { old: Some(0), new: Some(0) });
    }
    let mut shift = shift.unwrap_or(0);
    let mut next = BySide::<usize>::default();
    for anchor in anchors.into_iter().map(Some).chain([None]) {
        let (i, j) = anchor.unwrap_or((numbers.old.len(), numbers.new.len()));
        // Between two anchors, a line has a cost on one side only. It is taken to have moved as
        // the line above it did, if there is room for that and the texts do not say otherwise. If
        // they do, lines may have been inserted above it.
        let mut between = BTreeMap::<(i64, bool), BySide<Option<u32>>>::new();
        for &new in &numbers.new[next.new..j] {
            between.insert((new.into(), true), BySide { old: None, new: Some(new) });
        }
        for &old in &numbers.old[next.old..i] {
            let place = i64::from(old) + shift;
            let has_room = |&new: &u32| new > 0 && numbers.new.get(j).is_none_or(|&end| new < end);
            let fits = |&new: &u32| has_same_text(old, new).unwrap_or(is_sampled);
            let expected = u32::try_from(place).ok().filter(has_room);
            let is_free =
                |&new: &u32| between.get(&(new.into(), true)).is_none_or(|it| it.old.is_none());
            let below = expected.into_iter().flat_map(|line| (line..).take(MAX_INSERTED_LINES));
            let new = below.take_while(has_room).filter(is_free).find(fits);
            let key = new.map_or((place, false), |new| (new.into(), true));
            between.insert(key, BySide { old: Some(old), new });
        }
        pairs.extend(between.into_values());
        if anchor.is_some() {
            pairs.push(BySide { old: Some(numbers.old[i]), new: Some(numbers.new[j]) });
            shift = i64::from(numbers.new[j]) - i64::from(numbers.old[i]);
            next = BySide { old: i + 1, new: j + 1 };
        }
    }
    pairs
}

/// Whether the same lines have a cost in both builds, all moved alike. Most functions of two builds
/// are like that, and need no search.
fn has_moved_as_whole(
    numbers: &BySide<Vec<u32>>,
    declaration_shift: Option<i64>,
    has_same_text: impl Fn(u32, u32) -> Option<bool>,
) -> bool {
    let pairs = || numbers.old.iter().copied().zip(numbers.new.iter().copied());
    let distance = |(old, new): (u32, u32)| i64::from(new) - i64::from(old);
    let shift = declaration_shift.or(pairs().next().map(distance));
    let is_kept =
        |(old, new)| Some(distance((old, new))) == shift && has_same_text(old, new) != Some(false);
    numbers.old.len() == numbers.new.len() && pairs().all(is_kept)
}
