//! Finds the same source lines in two builds, although edits have moved them.

use callgrind_fmt::{Diff, Side};
use rustc_hash::FxHashMap;

/// What it costs an alignment to assume that lines were inserted or deleted at some place.
pub(crate) const EDIT_PENALTY: i64 = 6;
/// Beyond this many pairs of lines, a function is taken to have moved as a whole.
const MAX_PAIRS: usize = 4_000_000;

/// The last pair of an alignment, and the score of all its pairs.
#[derive(Clone, Copy, Default)]
struct Ending {
    score: i64,
    /// An index into the list of steps. The empty alignment has none.
    step: Option<usize>,
}

/// A pair of lines in some alignment, and the pair before it.
struct Pairing {
    pair: (usize, usize),
    previous: Option<usize>,
}

/// How many lines the declaration of a function has moved down, if both builds give its line.
pub(crate) fn declaration_shift(diff: &Diff<'_>, row: usize) -> Option<i64> {
    let line = |side| diff.runs(side).iter().find_map(|run| run.entry(row)?.line);
    Some(i64::from(line(Side::New)?) - i64::from(line(Side::Old)?))
}

/// Pairs the sorted line numbers `old` and `new` of one function, and returns pairs of indexes.
///
/// The pairs keep their order, and maximise the sum of `similarity` less [`EDIT_PENALTY`] for each
/// place where the shift between old and new numbers changes. Lines whose similarity is 0 are never
/// paired. `first_shift` is how far the function's first line has moved down, if that is known.
pub(crate) fn align(
    old: &[u32],
    new: &[u32],
    first_shift: Option<i64>,
    similarity: impl Fn(usize, usize) -> i64,
) -> Vec<(usize, usize)> {
    if old.len().saturating_mul(new.len()) > MAX_PAIRS {
        let pair = |(i, &line): (usize, &u32)| {
            let moved = u32::try_from(i64::from(line) + first_shift.unwrap_or(0)).ok()?;
            Some((i, new.binary_search(&moved).ok()?))
        };
        return old.iter().enumerate().filter_map(pair).collect();
    }

    let mut steps: Vec<Pairing> = Vec::new();
    // The best alignment whose last pair has a given shift.
    let mut best_by_shift = FxHashMap::default();
    best_by_shift.insert(first_shift.unwrap_or(0), Ending::default());
    // At index j, the best alignment of the old lines so far with the new lines before j.
    let mut best_before = vec![Ending::default(); new.len() + 1];
    for (i, &old_line) in old.iter().enumerate() {
        let mut next_best_before = best_before.clone();
        for (j, &new_line) in new.iter().enumerate() {
            let mut best = better(best_before[j + 1], next_best_before[j]);
            let gain = similarity(i, j);
            if gain > 0 {
                let shift = i64::from(new_line) - i64::from(old_line);
                let mut after_edit = best_before[j];
                // Where the first shift is unknown, 0 is only slightly likelier than any other.
                let is_free = after_edit.step.is_none() && first_shift.is_none();
                after_edit.score -= if is_free { 1 } else { EDIT_PENALTY };
                let before =
                    best_by_shift.get(&shift).map_or(after_edit, |&it| better(it, after_edit));

                let ending = Ending { score: before.score + gain, step: Some(steps.len()) };
                steps.push(Pairing { pair: (i, j), previous: before.step });
                best_by_shift.insert(shift, ending);
                best = better(best, ending);
            }
            next_best_before[j + 1] = best;
        }
        best_before = next_best_before;
    }

    let last = best_before[new.len()].step;
    let backwards = std::iter::successors(last, |&step| steps[step].previous);
    let mut pairs: Vec<_> = backwards.map(|step| steps[step].pair).collect();
    pairs.reverse();
    pairs
}

/// The alignment with the higher score, or the first if they are equal.
fn better(first: Ending, second: Ending) -> Ending {
    if second.score > first.score { second } else { first }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(old: &[(u32, char)], new: &[(u32, char)], shift: Option<i64>) -> Vec<(u32, u32)> {
        let numbers = |lines: &[(u32, char)]| lines.iter().map(|line| line.0).collect::<Vec<_>>();
        let similarity = |i: usize, j: usize| if old[i].1 == new[j].1 { 8 } else { 0 };
        let found = align(&numbers(old), &numbers(new), shift, similarity);
        found.into_iter().map(|(i, j)| (old[i].0, new[j].0)).collect()
    }

    #[test]
    fn lines_follow_an_insertion() {
        let old = [(10, 'a'), (11, 'b'), (12, 'b')];
        let new = [(20, 'a'), (21, 'c'), (23, 'b'), (24, 'b')];
        assert_eq!(pairs(&old, &new, Some(10)), [(10, 20), (11, 23), (12, 24)]);
    }

    #[test]
    fn a_line_that_has_not_moved_beats_its_lookalike() {
        assert_eq!(pairs(&[(10, 'a'), (20, 'a')], &[(20, 'a')], Some(0)), [(20, 20)]);
        assert_eq!(pairs(&[(10, 'a'), (20, 'a')], &[(20, 'a')], None), [(20, 20)]);
        assert_eq!(pairs(&[(10, 'a'), (20, 'a')], &[(20, 'a')], Some(10)), [(10, 20)]);
    }
}
