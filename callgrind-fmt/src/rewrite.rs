//! Copies the records of one profile into another, which is how all operations are made.

use crate::event::Columns;
use crate::stack_table::StackTable;
use crate::{
    Builder, Call, Error, Events, FileId, FunctionId, Jump, Name, Object, Overflow, Part, Profile,
    Routine, RoutineId, Site, Symbols,
};

/// What changes on the way. By default, nothing does.
pub(crate) trait Edit {
    fn object(&self, object: &Object) -> Object {
        object.clone()
    }

    fn file(&self, path: &Name) -> Name {
        path.clone()
    }

    /// `routine` has the ids of `_symbols` already, and `_id` is its old id.
    fn routine(&self, _id: RoutineId, _routine: &mut Routine, _symbols: &mut Symbols) {}

    /// The new recursion level of a function of the old profile, which has `level` there.
    fn level(&self, _function: FunctionId, level: u32) -> u32 {
        level
    }

    /// Whether to keep the records at a site of the old profile, which this may move.
    fn site(&self, _site: &mut Site) -> bool {
        true
    }

    /// Whether to keep a call of the old profile whose site is kept.
    fn keeps_call(&self, _call: &Call) -> bool {
        true
    }

    fn call(&self, _call: &mut Call) {}

    fn keeps_jumps(&self) -> bool {
        true
    }

    /// Whether a part with stacks is copied as those, and gets its graph from them again. An edit
    /// may say so only if all that it does to sites and calls is to drop kinds of position.
    fn keeps_stacks(&self) -> bool {
        false
    }
}

pub(crate) struct Unchanged;

impl Edit for Unchanged {
    fn keeps_stacks(&self) -> bool {
        true
    }
}

/// A copy of `profile` with the same events and parts, as `edit` changes it.
pub(crate) fn edited(profile: &Profile, edit: &impl Edit) -> Result<Profile, Error> {
    let mut builder = Builder::new(profile.events().clone());
    let mut copier = Copier::new(profile, profile.events(), edit, &mut builder);
    for part in profile.parts() {
        builder.start_part(part.header().clone());
        copier.copy(part, &mut builder)?;
    }
    builder.finish()
}

/// The way from the ids and events of a profile to those of a builder.
pub(crate) struct Copier<'a, E> {
    edit: &'a E,
    pub(crate) columns: Columns,
    files: Vec<FileId>,
    routines: Vec<RoutineId>,
    functions: Vec<FunctionId>,
}

impl<'a, E: Edit> Copier<'a, E> {
    /// `events` are those of `from`, under the names that the builder knows them by.
    pub(crate) fn new(from: &Profile, events: &Events, edit: &'a E, to: &mut Builder) -> Self {
        let columns = Columns::new(events, to.events());
        let (old, new) = (from.symbols(), to.symbols_mut());
        let objects: Vec<_> =
            old.objects().map(|(_, object)| new.add_object(edit.object(object))).collect();
        let files: Vec<_> = old.files().map(|(_, path)| new.add_file(edit.file(path))).collect();
        let mut routines: Vec<RoutineId> = Vec::new();
        for (id, routine) in old.routines() {
            let mut routine = routine.clone();
            routine.object = objects[routine.object.index()];
            routine.file = files[routine.file.index()];
            if let Some(inlined) = &mut routine.inlined {
                inlined.parent = routines[inlined.parent.index()];
                inlined.site.file = files[inlined.site.file.index()];
            }
            edit.routine(id, &mut routine, new);
            routines.push(new.add_routine(routine));
        }
        let functions = old
            .functions()
            .map(|(id, f)| new.add_function(routines[f.routine.index()], edit.level(id, f.level)));
        let functions = functions.collect();
        Self { edit, columns, files, routines, functions }
    }

    /// Adds the records of `part` to the builder's last part.
    pub(crate) fn copy(&mut self, part: &Part, to: &mut Builder) -> Result<(), Error> {
        if let Some(table) = part.stacks().filter(|_| self.edit.keeps_stacks()) {
            return Ok(self.copy_stacks(table, to.stacks_mut())?);
        }
        for (&site, values) in part.costs() {
            if let Some(site) = self.site(site) {
                to.push_cost(site, self.columns.convert(values.stored)?);
            }
        }
        for (call, values) in part.calls().filter(|(call, _)| self.edit.keeps_call(call)) {
            if let Some(site) = self.site(call.site) {
                let mut call = Call { site, callee: self.functions[call.callee.index()], ..*call };
                self.edit.call(&mut call);
                to.push_call(call, self.columns.convert(values.stored)?);
            }
        }
        for jump in part.jumps().iter().filter(|_| self.edit.keeps_jumps()) {
            if let (Some(site), Some(target)) = (self.site(jump.site), self.site(jump.target)) {
                to.add_jump(Jump { site, target, ..*jump });
            }
        }
        Ok(())
    }

    fn copy_stacks(&mut self, from: &StackTable, to: &mut StackTable) -> Result<(), Overflow> {
        let frames = from.frames().iter().copied().map(|mut frame| {
            frame.routine = self.routines[frame.routine.index()];
            frame.at.file = self.files[frame.at.file.index()];
            Some(to.add_frame(frame))
        });
        let frames = Vec::from_iter(frames);
        let labels = Vec::from_iter(from.label_sets().iter().map(|it| to.add_labels(it.clone())));
        to.absorb_columns(from, &frames, &labels, &mut self.columns)
    }

    fn site(&self, mut site: Site) -> Option<Site> {
        self.edit.site(&mut site).then(|| Site {
            function: self.functions[site.function.index()],
            file: self.files[site.file.index()],
            position: site.position,
        })
    }
}
