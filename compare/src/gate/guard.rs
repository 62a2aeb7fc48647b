//! Finds the function that a rule guards, with all the code that does its work.

use callgrind_fmt::{Diff, Entry, LookupError, Name, Overflow, Presence, Query, Run, stable_name};
use inlinegrind_text::names::{components, without_clone_suffixes};
use rustc_hash::FxHashMap;

use crate::delta::{BySide, SIDES};
use crate::noise::Series;

/// A function of the source. A profile may have several for it: the compiler's clones and cold
/// parts, its closures, and the body of an `async fn` or a coroutine.
pub(super) struct Guarded {
    pub(super) name: String,
    /// The rows of the diff. The first stands for the function where only one can.
    pub(super) rows: Vec<usize>,
}

/// The least and the most that something can have cost in each run.
pub(super) struct Bounds {
    pub(super) least: Series,
    pub(super) most: Series,
}

impl Guarded {
    /// The function that `query` names. If `is_whole_name`, a part of a name will not do.
    pub(super) fn find(
        diff: &Diff<'_>,
        query: &str,
        is_whole_name: bool,
    ) -> Result<Self, LookupError> {
        let text = stable_name(&query.into()).to_string();
        let query = if is_whole_name { Query::whole_name(&text) } else { Query::new(&text) };
        let entries: Vec<&Entry> = diff.functions().iter().map(|row| &row.function).collect();

        // Someone who names a closure or a clone itself means that one alone.
        if owner_of(&text) != text {
            let row = query.find(&entries)?;
            return Ok(Self { name: entries[row].name.to_string(), rows: vec![row] });
        }
        let (owners, rows) = group_by_owner(&entries);
        let index = query.find(&owners.iter().collect::<Vec<_>>())?;
        Ok(Self { name: owners[index].name.to_string(), rows: rows[index].clone() })
    }

    pub(super) fn is_gone(&self, diff: &Diff<'_>) -> bool {
        self.rows.iter().all(|&row| diff.functions()[row].presence == Presence::Removed)
    }

    /// The inclusive cost in a summed `event`.
    pub(super) fn cost(&self, diff: &Diff<'_>, event: usize) -> Result<Bounds, Overflow> {
        let mut bounds = Bounds { least: BySide::default(), most: BySide::default() };
        for side in SIDES {
            for run in diff.runs(side) {
                let cost = run.summary().cost_through(&self.entries(run), run.event(event))?;
                bounds.least[side].push(*cost.start() as f64);
                bounds.most[side].push(*cost.end() as f64);
            }
        }
        Ok(bounds)
    }

    /// Whether neither the function nor anything that it leads to differs in `event`.
    pub(super) fn is_untouched(&self, diff: &Diff<'_>, event: usize) -> bool {
        let mut runs = SIDES.iter().flat_map(|&side| diff.runs(side));
        runs.all(|run| {
            run.summary().at_or_below(&self.entries(run)).iter().all(|entry| {
                let row = &diff.functions()[run.row_of(entry.functions[0])];
                let costs = [&row.self_cost, &row.inclusive];
                costs.iter().all(|pair| !crate::Delta::new(diff, event, pair).is_changed())
            })
        })
    }

    fn entries<'r>(&self, run: &'r Run<'_>) -> Vec<&'r Entry> {
        self.rows.iter().filter_map(|&row| run.entry(row)).collect()
    }
}

/// Returns an entry for each function of the source, and the rows that belong to it.
fn group_by_owner(entries: &[&Entry]) -> (Vec<Entry>, Vec<Vec<usize>>) {
    let names: Vec<String> = entries.iter().map(|entry| owner_of(&entry.name.to_str())).collect();
    let is_whole = |row: usize| names[row].as_bytes() == entries[row].name.as_bytes();
    let (whole, pieces): (Vec<usize>, Vec<usize>) =
        (0..entries.len()).partition(|&it| is_whole(it));

    let mut rows: Vec<Vec<usize>> = Vec::new();
    let mut by_name = FxHashMap::<&str, Vec<usize>>::default();
    for row in whole.into_iter().chain(pieces) {
        let same_named = by_name.entry(&names[row]).or_default();
        // Valgrind gives a function the file of its first instruction, so files only break ties.
        let in_same_file = |&&owner: &&usize| entries[rows[owner][0]].file == entries[row].file;
        let owner = same_named.iter().find(in_same_file).or(same_named.first());
        match owner.filter(|_| !is_whole(row)) {
            Some(&owner) => rows[owner].push(row),
            None => {
                same_named.push(rows.len());
                rows.push(vec![row]);
            }
        }
    }
    let owners = rows.iter().map(|rows| {
        let mut owner = entries[rows[0]].clone();
        owner.name = Name::from(names[rows[0]].as_str());
        owner
    });
    (owners.collect(), rows)
}

/// The name of the function of the source that this one is a piece of, or else its own name.
fn owner_of(name: &str) -> String {
    let name = without_clone_suffixes(name);
    // A closure of Rust has a path that continues its function's.
    let is_closure =
        name.contains("::{") && components(&name).last().is_some_and(|it| it.is_closure());
    let starts = ["::{{closure}}", "::{closure", "::{async_"].iter().filter_map(|it| name.find(it));
    let is_outside_brackets = |&at: &usize| {
        let before = &name[..at];
        before.matches('<').count() + before.matches("->").count() == before.matches('>').count()
    };
    match starts.filter(is_outside_brackets).min().filter(|_| is_closure) {
        Some(end) => name[..end].to_owned(),
        None => name.into_owned(),
    }
}
