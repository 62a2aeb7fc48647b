//! Writes a profile so that KCachegrind, callgrind_annotate and this crate all read it right.

mod display;
mod extension;
mod header;
mod stacks;
mod text;

use std::io::{self, Write};

use self::extension::Extension;
use self::stacks::StackWriter;
use self::text::Text;
use crate::syntax::split_id;
use crate::{
    Aggregate, Call, FileId, FunctionId, Jump, ObjectId, Part, Position, Positions, Profile, Site,
    Symbols, Values,
};

/// Larger steps are written as absolute positions, which are then no longer.
const MAX_RELATIVE_STEP: u64 = 9_999;

impl Profile {
    /// Writes the canonical text, with names and positions compressed. It needs no buffer.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        Writer::new(self, true).write(&mut out)
    }

    /// Writes the profile with every name and position spelled out, for `grep` and for people.
    pub fn write_expanded(&self, mut out: impl Write) -> io::Result<()> {
        Writer::new(self, false).write(&mut out)
    }

    /// Writes a profile whose records are too many to hold in memory at once.
    ///
    /// This profile gives the symbols, headers and totals, and `pieces` give the records in place
    /// of its own. Each piece comes with the index of the part that it belongs to. They must be in
    /// order and use the ids of this profile's symbols, or the writer may panic.
    pub fn write_in_pieces(
        &self,
        pieces: impl IntoIterator<Item = io::Result<(usize, Part)>>,
        mut out: impl Write,
    ) -> io::Result<()> {
        let mut pieces = pieces.into_iter().peekable();
        Writer::new(self, true).write_parts(&mut out, |writer, index, out| {
            let is_due = |piece: &io::Result<_>| !matches!(piece, Ok((part, _)) if *part != index);
            while let Some(piece) = pieces.next_if(is_due) {
                writer.records(&piece?.1, out)?;
            }
            Ok(())
        })
    }
}

struct Writer<'a> {
    profile: &'a Profile,
    symbols: &'a Symbols,
    compress: bool,
    text: Text,
    display_names: Vec<Vec<u8>>,
    extension: Extension<'a>,
    /// The number of columns, which are the first events.
    recorded: usize,
    /// Whether every row can be written without the extension.
    only_sums: bool,
    state: PartState,
}

/// What a reader remembers at this point of a part.
#[derive(Default)]
struct PartState {
    positions: Positions,
    named_objects: Vec<bool>,
    named_files: Vec<bool>,
    named_functions: Vec<bool>,
    object: Option<ObjectId>,
    function: Option<FunctionId>,
    file: Option<FileId>,
    /// The position that the next one may be relative to, if all readers agree on one.
    base: Option<Position>,
}

impl<'a> Writer<'a> {
    fn new(profile: &'a Profile, compress: bool) -> Self {
        let display_names = display::display_names(profile.symbols());
        let events = profile.events();
        Self {
            profile,
            symbols: profile.symbols(),
            compress,
            text: Text::default(),
            extension: Extension::new(profile, &display_names),
            display_names,
            recorded: events.iter().filter(|event| event.is_recorded()).count(),
            only_sums: events
                .iter()
                .all(|e| matches!(e.aggregate, Aggregate::Sum | Aggregate::Ratio)),
            state: PartState::default(),
        }
    }

    fn write(self, out: &mut dyn Write) -> io::Result<()> {
        let parts = self.profile.parts();
        self.write_parts(out, |writer, index, out| writer.records(&parts[index], out))
    }

    /// Writes all parts. `records` writes those of the part with the index that it is given.
    fn write_parts(
        mut self,
        out: &mut dyn Write,
        mut records: impl FnMut(&mut Self, usize, &mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        self.text.put("# callgrind format");
        for (index, part) in self.profile.parts().iter().enumerate() {
            self.text.end_line();
            header::header(&mut self.text, part, self.profile.events());
            self.extension.header(&mut self.text, part);
            self.start_body(part);
            records(&mut self, index, out)?;
            if let Some(table) = part.stacks() {
                let Self { symbols, extension, text, .. } = &mut self;
                StackWriter { symbols, extension, text, out }.write(table)?;
            }
            header::totals(&mut self.text, part, self.profile.events());
        }
        self.text.flush(out)
    }

    fn start_body(&mut self, part: &Part) {
        self.state = PartState {
            positions: part.header().positions,
            named_objects: vec![false; self.symbols.objects().len()],
            named_files: vec![false; self.symbols.files().len()],
            named_functions: vec![false; self.symbols.functions().len()],
            ..PartState::default()
        };
    }

    /// Writes costs, calls and jumps together, in the order of their sites.
    fn records(&mut self, part: &Part, out: &mut dyn Write) -> io::Result<()> {
        let mut costs = part.costs().peekable();
        let mut calls = part.calls().peekable();
        let mut jumps = part.jumps().iter().peekable();
        loop {
            let call_site = calls.peek().map(|(call, _)| &call.site);
            let jump_site = jumps.peek().map(|jump| &jump.site);
            let precedes =
                |site: &Site, other: Option<&Site>| other.is_none_or(|other| site <= other);
            if let Some((site, values)) =
                costs.next_if(|(site, _)| precedes(site, call_site) && precedes(site, jump_site))
            {
                self.cost(site, values);
            } else if let Some((call, values)) =
                calls.next_if(|(c, _)| precedes(&c.site, jump_site))
            {
                self.call(call, values);
            } else if let Some(jump) = jumps.next() {
                self.jump(jump);
            } else {
                return Ok(());
            }
            self.text.flush_if_full(out)?;
        }
    }

    fn cost(&mut self, site: &Site, values: Values<'_>) {
        self.enter(site);
        self.cost_line(site.position, self.state.base, values);
        self.state.base = self.compress.then_some(site.position);
    }

    fn call(&mut self, call: &Call, values: Values<'_>) {
        self.enter(&call.site);
        let callee = self.symbols.routine_of(call.callee);
        if callee.object != self.symbols.routine_of(call.site.function).object {
            self.object("cob=", callee.object);
        }
        self.file("cfi=", callee.file);
        self.function("cfn=", call.callee);
        if call.column != 0 {
            self.extension.column(&mut self.text, call.column);
        }
        // The comment goes first, for readers that want the cost line right after `calls=`.
        let columns = self.announce_values(values);
        self.text.put("calls=").number(call.count).put(" ");
        self.position(call.target, None);
        self.text.end_line();
        self.position(call.site.position, None);
        self.columns(values, columns);
        // Readers disagree on whether that line moved the base.
        self.state.base = None;
    }

    fn jump(&mut self, jump: &Jump) {
        self.enter(&jump.site);
        if jump.target.file != jump.site.file {
            self.file("jfi=", jump.target.file);
        }
        if jump.target.function != jump.site.function {
            self.function("jfn=", jump.target.function);
        }
        match jump.executed {
            Some(executed) => self.text.put("jcnd=").number(jump.taken).put("/").number(executed),
            None => self.text.put("jump=").number(jump.taken),
        };
        self.text.put(" ");
        self.position(jump.target.position, None);
        self.text.end_line();
        self.position(jump.site.position, None);
        self.text.end_line();
        self.state.base = None;
    }

    /// Makes the function and the file of `site` the current ones.
    fn enter(&mut self, site: &Site) {
        let routine = || self.symbols.routine_of(site.function);
        if self.state.function != Some(site.function) {
            let routine = routine();
            self.text.end_line();
            let goes_without_saying =
                self.symbols.objects().len() == 1 && self.symbols[routine.object].path.is_unknown();
            if self.state.object != Some(routine.object) && !goes_without_saying {
                self.object("ob=", routine.object);
            }
            self.file("fl=", routine.file);
            self.function("fn=", site.function);
            self.state.object = Some(routine.object);
            self.state.function = Some(site.function);
            self.state.file = Some(routine.file);
            self.state.base = None;
        }
        if self.state.file != Some(site.file) {
            let is_back = site.file == self.symbols.routine_of(site.function).file;
            self.file(if is_back { "fe=" } else { "fi=" }, site.file);
            self.state.file = Some(site.file);
        }
    }

    fn object(&mut self, key: &str, id: ObjectId) {
        let named = &mut self.state.named_objects[id.index()];
        let name = self.symbols[id].path.as_bytes();
        name_line(self.text.put(key), id.index(), name, named, self.compress);
    }

    fn file(&mut self, key: &str, id: FileId) {
        let named = &mut self.state.named_files[id.index()];
        name_line(
            self.text.put(key),
            id.index(),
            self.symbols[id].as_bytes(),
            named,
            self.compress,
        );
    }

    fn function(&mut self, key: &str, id: FunctionId) {
        let named = &mut self.state.named_functions[id.index()];
        if !*named {
            self.extension.node(&mut self.text, id);
        }
        let name = &self.display_names[id.index()];
        name_line(self.text.put(key), id.index(), name, named, self.compress);
    }

    fn cost_line(&mut self, position: Position, base: Option<Position>, values: Values<'_>) {
        let columns = self.announce_values(values);
        self.position(position, base);
        self.columns(values, columns);
    }

    /// Gives the number of columns to write, after a comment on what they cannot say.
    fn announce_values(&mut self, values: Values<'_>) -> usize {
        let recorded = &values.stored[..values.stored.len().min(self.recorded)];
        let columns = values.events.trim(recorded).len().max(usize::from(values.get(0).is_some()));
        if !self.only_sums {
            self.extension.values(&mut self.text, values, columns);
        }
        columns
    }

    fn columns(&mut self, values: Values<'_>, columns: usize) {
        for column in 0..columns {
            self.text.put(" ").number(values.get(column).unwrap_or(0));
        }
        self.text.end_line();
    }

    fn position(&mut self, at: Position, base: Option<Position>) {
        let Positions { instr, bb, line } = self.state.positions;
        let text = &mut self.text;
        if instr {
            subposition(text, at.instr, at.instr_span, base.map(|base| base.instr), Text::hex);
        }
        if bb {
            text.put(if instr { " " } else { "" });
            subposition(text, at.bb, 0, base.map(|base| base.bb), Text::hex);
        }
        if line {
            text.put(if instr || bb { " " } else { "" });
            let base = base.map(|base| base.line.into());
            subposition(text, at.line.into(), at.line_span, base, Text::number);
        }
    }
}

/// Ends a line such as `fn=` with the name, its id, or both.
fn name_line(text: &mut Text, index: usize, name: &[u8], named: &mut bool, compress: bool) {
    // A name that starts like an id is only unambiguous after a real one.
    if compress || split_id(name).is_some() {
        text.put("(").number(index + 1).put(if *named { ")" } else { ") " });
    }
    if !*named {
        text.put(name);
    }
    *named = compress;
    text.end_line();
}

#[inline]
fn subposition(
    text: &mut Text,
    value: u64,
    span: u32,
    base: Option<u64>,
    absolute: impl Fn(&mut Text, u64) -> &mut Text,
) {
    match base {
        _ if span != 0 => absolute(text, value).put("+").number(span),
        Some(base) if value == base => text.put("*"),
        Some(base) if value.abs_diff(base) <= MAX_RELATIVE_STEP => {
            text.put(if value > base { "+" } else { "-" }).number(value.abs_diff(base))
        }
        _ => absolute(text, value),
    };
}
