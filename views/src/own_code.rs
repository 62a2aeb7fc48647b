//! Tells the user's own code from that of libraries.

use callgrind_fmt::{Entry, Name, Overflow, Summary};
use stacks::{Frame, Libraries, Scope, Stacks};

use crate::sources::Location;
use crate::{Files, Ranking};

/// Whether code in the source `file` of `object` may be the user's, judging by their paths.
pub fn is_own_code(file: &Name, object: &Name, libraries: &Libraries) -> bool {
    !file.is_unknown() && libraries.is_own(&file.to_str(), &object.to_str())
}

/// Charges all library code to the innermost line of the user's own that leads to it. Where none
/// of the code is the user's, nothing changes.
pub fn charge_to_own_code(stacks: &mut Stacks, libraries: &Libraries) -> Result<(), Overflow> {
    let is_own = |frame: &Frame, scope: &Scope| {
        let file = scope.function.file.as_deref().or(scope.location.file.as_deref());
        let object = frame.object.as_ref().map_or("", |object| &object.path);
        file.is_some_and(|file| libraries.is_own(file, object))
    };
    let has_own_code = |frame: &Frame| frame.scopes().iter().any(|scope| is_own(frame, scope));
    if !stacks.frames().iter().any(has_own_code) {
        return Ok(());
    }
    stacks.fold_where(|frame, scope| !is_own(frame, scope))
}

/// The functions whose source is most worth reading, best first.
///
/// These are the user's own, ranked by the cost of their lines with that of the library code that
/// they call. Where the source of none is at hand, they are the costliest functions whose source is
/// at hand, or else those that name a file, or else all.
pub fn worth_listing<'s>(
    summary: &'s Summary<'_>,
    ranking: &Ranking<'_>,
    libraries: &Libraries,
    files: &mut Files<'_>,
) -> Result<Vec<&'s Entry>, Overflow> {
    let entries = summary.entries();
    // Sources in an archive are a library's.
    let is_own = |entry: &Entry| {
        is_own_code(&entry.file, &entry.object, libraries)
            && matches!(files.locate(&entry.file), Some(Location::File(_)))
    };
    let is_own: Vec<bool> = entries.iter().map(is_own).collect();
    let mut own = summary.tally(|step, functions| {
        let index = summary.index_of(step.site.function);
        let calls_own = step.callee.is_some_and(|callee| is_own[summary.index_of(callee)]);
        if is_own[index] && (ranking.is_inclusive || !calls_own) {
            functions.push(index);
        }
    })?;
    own.retain(|(_, tally)| ranking.has_cost(&tally.inclusive));
    own.sort_by(|(a, x), (b, y)| {
        ranking
            .rank
            .compare(&x.inclusive, &y.inclusive)
            .then(entries[*a].name.cmp(&entries[*b].name))
    });
    if !own.is_empty() {
        return Ok(own.into_iter().map(|(index, _)| &entries[index]).collect());
    }

    let mut ranked = ranking.first(entries.iter().collect(), 0);
    ranked.retain(|it| {
        ranking.has_cost(if ranking.is_inclusive { &it.inclusive } else { &it.self_cost })
    });
    let (named, nameless): (Vec<_>, Vec<_>) =
        ranked.into_iter().partition(|it| !it.file.is_unknown());
    let (found, missing): (Vec<_>, Vec<_>) =
        named.into_iter().partition(|entry| files.locate(&entry.file).is_some());
    Ok([found, missing, nameless].into_iter().find(|kind| !kind.is_empty()).unwrap_or_default())
}
