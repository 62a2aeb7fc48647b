//! Chooses from a profile, and renames what is in it.

mod pattern;

use rustc_hash::FxHashSet;

pub use self::pattern::{Pattern, PatternError, Rename};
use crate::model::sources::add_version;
use crate::rewrite::{Copier, Edit};
use crate::{
    Aggregate, Builder, Call, Caveat, Error, Event, EventError, Events, Header, Name, Object,
    PathMap, Profile, Routine, RoutineId, Site, Symbols,
};

/// What to keep of a profile and what to rename. The default changes nothing.
///
/// Patterns see the plain names, from before any renaming. An empty list chooses everything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// The events to keep, in their new order. A ratio brings along the events that it divides. Any
    /// other derived event that loses a term becomes a column.
    pub events: Vec<String>,
    /// The dumps to keep, by their `part:` numbers, or by their places if they have none.
    pub parts: Vec<u64>,
    /// The threads to keep.
    pub threads: Vec<u64>,
    /// The processes to keep.
    pub pids: Vec<u64>,
    /// The functions whose lines and calls are kept, with those of the code inlined into them.
    pub functions: Vec<Pattern>,
    /// The functions whose lines and calls are dropped. Calls to them keep their cost.
    pub excluded_functions: Vec<Pattern>,
    /// Substitutions on the names of functions. Functions that become equal are added up.
    pub function_renames: Vec<Rename>,
    /// Substitutions on the paths of source files.
    pub file_renames: Vec<Rename>,
    /// Substitutions on the paths of objects.
    pub object_renames: Vec<Rename>,
    /// Moves source files, before `file_renames`.
    pub path_maps: Vec<PathMap>,
    /// Drops addresses, and the build ids that go with them.
    pub drop_addresses: bool,
    /// Drops line numbers and columns.
    pub drop_lines: bool,
    /// Drops jumps.
    pub drop_jumps: bool,
}

impl Filter {
    /// The filtered profile. It keeps its stacks unless some functions are dropped.
    pub fn apply(&self, profile: &Profile) -> Result<Profile, Error> {
        let symbols = profile.symbols();
        let edit = FilterEdit { filter: self, symbols, is_kept: self.kept_routines(symbols) };
        if !edit.is_kept.is_empty() && !edit.is_kept.contains(&true) {
            return Err(Error::NothingLeft("no function is left"));
        }
        let numbered = (1..).zip(profile.parts());
        let parts: Vec<_> =
            numbered.filter(|(place, part)| self.keeps(*place, part.header())).collect();
        if parts.is_empty() {
            return Err(Error::NothingLeft("no part has such a number, thread and process"));
        }

        let mut builder = Builder::new(choose_events(profile.events(), &self.events)?);
        let mut copier = Copier::new(profile, profile.events(), &edit, &mut builder);
        let joins_functions = edit.joins_functions();
        let drops_parts = parts.len() < profile.parts().len();
        let caveats =
            [(drops_parts, "some parts"), (edit.is_kept.contains(&false), "some functions")];
        let caveats = caveats.into_iter().filter(|&(applies, _)| applies);
        let caveats: Vec<_> = caveats.map(|(_, kept)| Caveat::Selection(kept.to_owned())).collect();
        for (_, part) in parts {
            let mut header = part.header().clone();
            header.summary = header.summary.filter(|_| !edit.is_kept.contains(&false));
            header.summary = header.summary.map(|row| copier.columns.select(&row));
            header.call_counts = Some(part.call_counts());
            header.positions.instr &= !self.drop_addresses;
            header.positions.bb &= !self.drop_addresses;
            header.positions.line &= !self.drop_lines;
            for (path, version) in std::mem::take(&mut header.sources) {
                add_version(&mut header.sources, edit.file(&path), version);
            }
            for caveat in &caveats {
                header.add_caveat(caveat);
            }
            // Levels can be worked out again only from stacks.
            if joins_functions && !(part.stacks().is_some() && edit.keeps_stacks()) {
                header.mark_joined_levels();
            }
            builder.start_part(header);
            copier.copy(part, &mut builder)?;
        }
        let mut filtered = builder.finish()?;
        // Remarks spell out names and paths, which must not outlive their renaming or removal.
        let keeps_remarks = !self.renames() && !self.drop_lines && !edit.is_kept.contains(&false);
        let remarks = profile.remarks().into_iter().filter(|_| keeps_remarks);
        filtered.set_remarks(remarks.cloned().collect());
        Ok(filtered)
    }

    fn renames(&self) -> bool {
        !(self.function_renames.is_empty()
            && self.file_renames.is_empty()
            && self.path_maps.is_empty())
    }

    fn keeps(&self, place: u64, header: &Header) -> bool {
        let is_among = |wanted: &[u64], number: Option<u64>| {
            wanted.is_empty() || number.is_some_and(|number| wanted.contains(&number))
        };
        is_among(&self.parts, header.part.or(Some(place)))
            && is_among(&self.threads, header.thread)
            && is_among(&self.pids, header.pid)
    }

    /// By routine id, whether its records are kept. An inlined copy follows its parent unless a
    /// pattern names it.
    fn kept_routines(&self, symbols: &Symbols) -> Vec<bool> {
        let mut is_kept: Vec<bool> = Vec::new();
        for (_, routine) in symbols.routines() {
            let matches =
                |patterns: &[Pattern]| patterns.iter().any(|p| p.matches(routine.name.as_bytes()));
            let inherited = routine.inlined.map(|inlined| is_kept[inlined.parent.index()]);
            let is_chosen =
                matches(&self.functions) || inherited.unwrap_or(self.functions.is_empty());
            is_kept.push(is_chosen && !matches(&self.excluded_functions));
        }
        is_kept
    }
}

/// The named events. A derived event that loses a term becomes a column of its own.
pub(crate) fn choose_events(all: &Events, names: &[String]) -> Result<Events, EventError> {
    if names.is_empty() {
        return Ok(all.clone());
    }
    let named = |name: &str| Ok(all[all.index_of(name)?].clone());
    let mut events = names.iter().map(|name| named(name)).collect::<Result<Vec<Event>, _>>()?;
    for ratio in events.clone().iter().filter(|event| event.aggregate == Aggregate::Ratio) {
        for term in ratio.formula.iter().flat_map(|formula| formula.all_terms()) {
            if events.iter().all(|event| event.name != term.event) {
                events.push(named(&term.event)?);
            }
        }
    }
    let kept: Vec<String> = events.iter().map(|event| event.name.clone()).collect();
    for event in &mut events {
        event
            .formula
            .take_if(|formula| formula.all_terms().any(|term| !kept.contains(&term.event)));
    }
    Events::new(events)
}

struct FilterEdit<'a> {
    filter: &'a Filter,
    symbols: &'a Symbols,
    is_kept: Vec<bool>,
}

impl FilterEdit<'_> {
    /// Whether the renames make one function of several. One of those may have called another, and
    /// the graph then shows a recursion without levels.
    fn joins_functions(&self) -> bool {
        let Filter { function_renames, file_renames, object_renames, path_maps, .. } = self.filter;
        let renames = [function_renames, file_renames, object_renames];
        if renames.iter().all(|renames| renames.is_empty()) && path_maps.is_empty() {
            return false;
        }
        let symbols = self.symbols;
        let objects: Vec<Name> = symbols.objects().map(|(_, it)| self.object(it).path).collect();
        let files: Vec<Name> = symbols.files().map(|(_, path)| self.file(path)).collect();
        let routines = symbols.routines().map(|(_, it)| (it.object, it.file, &it.name));
        let before: FxHashSet<_> = routines.collect();
        let after: FxHashSet<_> = (before.iter())
            .map(|&(object, file, name)| {
                (
                    &objects[object.index()],
                    &files[file.index()],
                    Rename::apply(function_renames, name),
                )
            })
            .collect();
        after.len() < before.len()
    }
}

impl Edit for FilterEdit<'_> {
    fn object(&self, object: &Object) -> Object {
        let build_id =
            if self.filter.drop_addresses { Vec::new() } else { object.build_id.clone() };
        Object { path: Rename::apply(&self.filter.object_renames, &object.path), build_id }
    }

    fn file(&self, path: &Name) -> Name {
        Rename::apply(&self.filter.file_renames, &PathMap::apply(&self.filter.path_maps, path))
    }

    fn routine(&self, _: RoutineId, routine: &mut Routine, _: &mut Symbols) {
        routine.name = Rename::apply(&self.filter.function_renames, &routine.name);
        if self.filter.drop_lines {
            routine.line = None;
            routine.inlined.iter_mut().for_each(|copy| (copy.site.line, copy.site.column) = (0, 0));
        }
    }

    fn site(&self, site: &mut Site) -> bool {
        self.is_kept[self.symbols[site.function].routine.index()]
    }

    fn call(&self, call: &mut Call) {
        if self.filter.drop_lines {
            call.column = 0;
        }
    }

    fn keeps_jumps(&self) -> bool {
        !self.filter.drop_jumps
    }

    /// Calls to a dropped function keep their cost, which no set of stacks would give.
    fn keeps_stacks(&self) -> bool {
        !self.is_kept.contains(&false)
    }
}
