//! Writes the comment lines that say what the format cannot. `docs/format.md` specifies them.

use super::text::Text;
use crate::syntax::{EXTENSION_PREFIX, EXTENSION_VERSION, split_id, split_level};
use crate::{CallCounts, FileId, FunctionId, ObjectId, Part, Profile, RoutineId, Symbols, Values};

/// Remembers what has been declared, so that each thing is declared once, before its first use.
pub(super) struct Extension<'a> {
    symbols: &'a Symbols,
    announced: bool,
    objects: Vec<bool>,
    files: Vec<bool>,
    routines: Vec<bool>,
    /// The functions that a reader could not tell from the stock lines alone.
    needs_node: Vec<bool>,
}

impl<'a> Extension<'a> {
    pub(super) fn new(profile: &'a Profile, display_names: &[Vec<u8>]) -> Self {
        let symbols = profile.symbols();
        let needs_node = symbols.functions().zip(display_names).map(|((id, function), shown)| {
            let routine = symbols.routine_of(id);
            routine.name.as_bytes() != shown
                || function.level != split_level(shown).1
                || split_id(shown).is_some()
                || routine.line.is_some()
                || routine.probe.is_some()
                || !symbols[routine.object].build_id.is_empty()
        });
        let mut needs_node: Vec<bool> = needs_node.collect();
        // `jfn=` has no way to name the object or the declaring file of its function.
        for jump in profile.parts().iter().flat_map(|part| part.jumps()) {
            let (from, to) = (jump.site.function, jump.target.function);
            let target = symbols.routine_of(to);
            needs_node[to.index()] |= from != to
                && (target.file, target.object)
                    != (jump.target.file, symbols.routine_of(from).object);
        }
        Self {
            symbols,
            announced: false,
            objects: vec![false; symbols.objects().len()],
            files: vec![false; symbols.files().len()],
            routines: vec![false; symbols.routines().len()],
            needs_node,
        }
    }

    /// Says which function the name on the next line stands for, unless that is plain.
    pub(super) fn node(&mut self, text: &mut Text, id: FunctionId) {
        if !self.needs_node[id.index()] {
            return;
        }
        let function = self.symbols[id];
        self.declare(text, function.routine);
        self.start(text, "node ").number(function.routine.index() + 1);
        if function.level > 1 {
            text.put(" level=").number(function.level);
        }
        text.end_line();
    }

    /// Declares a routine and those that it was inlined into, unless that has been done.
    pub(super) fn declare(&mut self, text: &mut Text, routine: RoutineId) {
        let chain = self.symbols.inline_chain(routine);
        let undeclared: Vec<_> = chain.take_while(|id| !self.routines[id.index()]).collect();
        undeclared.into_iter().rev().for_each(|routine| self.routine(text, routine));
    }

    /// Says in a part's header what its `calls=` lines count, which sources it is of, and that it
    /// has stacks.
    pub(super) fn header(&mut self, text: &mut Text, part: &Part) {
        if part.header().call_counts.is_some() || part.stacks().is_some() {
            let counts = match part.call_counts() {
                CallCounts::Calls => "calls",
                CallCounts::Samples => "samples",
                CallCounts::Unknown => "unknown",
            };
            self.start(text, "calls ").put(counts).end_line();
        }
        for (path, version) in &part.header().sources {
            let line = self.start(text, "source ").put(version.to_string());
            line.put(" name=").put(path.as_bytes()).end_line();
        }
        for remark in &part.header().remarks {
            self.start(text, "remark ").put(remark.as_bytes()).end_line();
        }
        if let Some(table) = part.stacks() {
            self.start(text, "stacks");
            if let Some(width) = table.slice_width() {
                text.put(" slice=").number(width);
            }
            text.end_line();
        }
    }

    /// Gives the column of the next call.
    pub(super) fn column(&mut self, text: &mut Text, column: u32) {
        self.start(text, "column ").number(column).end_line();
    }

    /// Gives the values that the next cost line cannot: gaps among its first `columns` values, and
    /// derived values that its formulas would not give.
    pub(super) fn values(&mut self, text: &mut Text, values: Values<'_>, columns: usize) {
        let events = values.events;
        let mut started = false;
        for (index, event) in events.iter().enumerate() {
            let value = values.get(index);
            let is_plain = if event.is_recorded() {
                index >= columns || value.is_some()
            } else {
                let stored = value.unwrap_or(event.aggregate.blank());
                event.aggregate == crate::Aggregate::Ratio
                    || events.evaluate(index, values.stored) == Ok(stored)
            };
            if is_plain {
                continue;
            }
            if !std::mem::replace(&mut started, true) {
                self.start(text, "values");
            }
            text.put(" ").put(&event.name).put("=");
            match value {
                Some(value) => text.number(value),
                None => text.put("."),
            };
        }
        if started {
            text.end_line();
        }
    }

    fn routine(&mut self, text: &mut Text, id: RoutineId) {
        let routine = &self.symbols[id];
        self.routines[id.index()] = true;
        self.object(text, routine.object);
        self.file(text, routine.file);
        routine.inlined.iter().for_each(|inlined| self.file(text, inlined.site.file));

        self.start(text, "routine ").number(id.index() + 1);
        text.put(" object=").number(routine.object.index() + 1);
        text.put(" file=").number(routine.file.index() + 1);
        if let Some(line) = routine.line {
            text.put(" line=").number(line);
        }
        if let Some(probe) = routine.probe {
            text.put(" guid=").hex(probe.guid);
            if let Some(hash) = probe.hash {
                text.put(" hash=").hex(hash);
            }
        }
        if let Some(inlined) = routine.inlined {
            let site = inlined.site;
            text.put(" parent=").number(inlined.parent.index() + 1);
            text.put(" site=").number(site.file.index() + 1);
            text.put(":").number(site.line).put(":").number(site.column);
            if let Some(index) = site.index {
                text.put(" index=").number(index);
            }
        }
        text.put(" name=").put(routine.name.as_bytes()).end_line();
    }

    fn object(&mut self, text: &mut Text, id: ObjectId) {
        if std::mem::replace(&mut self.objects[id.index()], true) {
            return;
        }
        let object = &self.symbols[id];
        self.start(text, "object ").number(id.index() + 1);
        if !object.build_id.is_empty() {
            text.put(" build=").put(hex::encode(&object.build_id));
        }
        text.put(" name=").put(object.path.as_bytes()).end_line();
    }

    /// Declares a source file, unless that has been done.
    pub(super) fn file(&mut self, text: &mut Text, id: FileId) {
        if !std::mem::replace(&mut self.files[id.index()], true) {
            self.start(text, "file ").number(id.index() + 1);
            text.put(" name=").put(self.symbols[id].as_bytes()).end_line();
        }
    }

    /// Starts a comment line, after the version line if this is the first.
    pub(super) fn start<'t>(&mut self, text: &'t mut Text, keyword: &str) -> &'t mut Text {
        if !std::mem::replace(&mut self.announced, true) {
            text.put(EXTENSION_PREFIX).put("inlinegrind ").number(EXTENSION_VERSION).end_line();
        }
        text.put(EXTENSION_PREFIX).put(keyword)
    }
}
