//! Puts two profiles side by side in one.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Diff, Run};
use crate::rewrite::{Copier, Edit};
use crate::{
    Aggregate, Builder, Call, CallCounts, CallSite, Entry, Error, Event, Events, FileId, Header,
    Name, Object, Position, Profile, Routine, RoutineId, Site, Symbols,
};

impl Diff<'_> {
    /// One profile with the columns `EVENT_old` and `EVENT_new`, since KCachegrind cannot show
    /// negative costs. It has the paths and line numbers of the new build, and no addresses, which
    /// mean nothing across builds. Several runs of a side are added up.
    pub fn to_profile(&self) -> Result<Profile, Error> {
        let sides = [(&self.old, "old"), (&self.new, "new")];
        let [old, new] = sides.map(|(_, side)| suffixed(&self.events, side));
        let (old, new) = (old?, new?);
        let columns = old.iter().zip(new.iter()).flat_map(|(old, new)| [old.clone(), new.clone()]);
        let mut builder = Builder::new(Events::new(columns)?);
        builder.start_part(self.header());
        for (runs, side) in sides {
            for run in runs {
                let profile = run.profile();
                let events = suffixed(profile.events(), side)?;
                let edit = AsMatched::new(self, run);
                let mut copier = Copier::new(profile, &events, &edit, &mut builder);
                for part in profile.parts() {
                    copier.copy(part, &mut builder)?;
                }
            }
        }
        builder.finish()
    }

    fn header(&self) -> Header {
        let command = |runs: &[Run<'_>]| {
            runs[0].profile().parts().iter().find_map(|part| part.header().command.clone())
        };
        let mut header = Header { command: command(&self.new), ..Header::default() };
        // The new names of the events no longer show that these profiles were sampled.
        let counts = self.old.iter().chain(&self.new).map(|run| run.profile().call_counts());
        header.call_counts = counts.reduce(CallCounts::merge);
        for (side, runs) in [("Old", &self.old), ("New", &self.new)] {
            header.descriptions.extend(command(runs).map(|it| Name::from(format!("{side}: {it}"))));
        }
        for caveat in self.old.iter().chain(&self.new).flat_map(|run| run.profile().caveats()) {
            header.add_caveat(&caveat);
        }
        header
    }
}

fn column_name(event: &str, side: &str) -> String {
    format!("{}_{side}", Event::legal_name(event))
}

fn suffixed(events: &Events, side: &str) -> Result<Events, Error> {
    let events = events.iter().map(|event| Event {
        name: column_name(&event.name, side),
        long_name: Some(format!("{} ({side})", event.long_name.as_ref().unwrap_or(&event.name))),
        aggregate: event.aggregate,
        // Any other formula would be evaluated on the lines of the other side too.
        formula: (event.formula.as_ref())
            .filter(|_| event.aggregate == Aggregate::Ratio)
            .map(|formula| formula.renamed(|term| column_name(term, side))),
    });
    Ok(Events::new(events)?)
}

/// Gives the routines, files and lines of one run the identity that they have in the new build.
struct AsMatched<'a> {
    /// By routine id, the function of its row.
    rows: Vec<Option<&'a Entry>>,
    /// By function id, the file that declares it and how many lines it has moved down there.
    shifts: Vec<(FileId, i64)>,
    moved_files: FxHashMap<&'a Name, &'a Name>,
}

impl<'a> AsMatched<'a> {
    fn new(diff: &'a Diff<'_>, run: &'a Run<'_>) -> Self {
        let symbols = run.profile().symbols();
        let mut rows = vec![None; symbols.routines().len()];
        let mut shifts = Vec::new();
        let mut moved_files = moved_files(symbols, diff.new[0].profile().symbols());
        for (id, function) in symbols.functions() {
            let (own, matched) = (run.summary().entry_of(id), &diff.rows[run.row_of(id)].function);
            rows[function.routine.index()] = Some(matched);
            let lines = own.line.zip(matched.line);
            let shift = lines.map_or(0, |(own, matched)| i64::from(matched) - i64::from(own));
            shifts.push((symbols[function.routine].file, shift));
            // A matched function settles where its file went, even among files of one name.
            if own.file.basename() == matched.file.basename() && own.file != matched.file {
                moved_files.insert(&own.file, &matched.file);
            }
        }
        Self { rows, shifts, moved_files }
    }
}

impl Edit for AsMatched<'_> {
    fn file(&self, path: &Name) -> Name {
        self.moved_files.get(path).copied().unwrap_or(path).clone()
    }

    fn routine(&self, id: RoutineId, routine: &mut Routine, symbols: &mut Symbols) {
        if let Some(entry) = self.rows[id.index()] {
            routine.object = symbols.add_object(Object::new(entry.object.clone()));
            routine.file = symbols.add_file(self.file(&entry.file));
            routine.name = entry.name.clone();
            routine.line = entry.line;
            routine.probe = None;
        }
        // An edit above the call moves its line, so copies in one parent count as one.
        if let Some(inlined) = &mut routine.inlined {
            inlined.site = CallSite::new(symbols[inlined.parent].file, 0, 0);
        }
    }

    fn site(&self, site: &mut Site) -> bool {
        let (file, shift) = self.shifts[site.function.index()];
        let line = &mut site.position.line;
        if site.file == file && *line != 0 {
            *line = u32::try_from(i64::from(*line) + shift).unwrap_or(0);
        }
        true
    }

    fn call(&self, call: &mut Call) {
        call.column = 0;
        call.target = Position::default();
    }

    fn keeps_jumps(&self) -> bool {
        false
    }
}

/// For each file that only `old` has, the file of `new` whose path ends most like it. A file that
/// two paths fit equally well is left out.
fn moved_files<'a>(old: &'a Symbols, new: &'a Symbols) -> FxHashMap<&'a Name, &'a Name> {
    let (old, new) = (files_by_basename(old), files_by_basename(new));
    let mut moved = FxHashMap::default();
    for (basename, old_paths) in &old {
        let Some(new_paths) = new.get(basename) else { continue };
        for &path in old_paths.iter().filter(|path| new_paths.binary_search(path).is_err()) {
            let candidates = new_paths.iter().filter(|it| old_paths.binary_search(it).is_err());
            let mut candidates: Vec<_> =
                candidates.map(|&it| (Reverse(shared_components(path, it)), it)).collect();
            candidates.sort();
            match candidates[..] {
                [(best, _), (second, _), ..] if best == second => {}
                [(_, new_path), ..] => _ = moved.insert(path, new_path),
                [] => {}
            }
        }
    }
    moved
}

/// The paths of each name are sorted, as all the symbols of a profile are.
fn files_by_basename(symbols: &Symbols) -> FxHashMap<&[u8], Vec<&Name>> {
    let mut files = FxHashMap::<_, Vec<_>>::default();
    for (_, path) in symbols.files() {
        files.entry(path.basename()).or_default().push(path);
    }
    files
}

/// How many components two paths share at their ends.
fn shared_components(a: &Name, b: &Name) -> usize {
    let [a, b] = [a, b].map(|path| path.as_bytes().rsplit(|&byte| byte == b'/'));
    a.zip(b).take_while(|(a, b)| a == b).count()
}
