//! Turns the lines of a part's body into records.

use std::mem;

use super::Sink;
use super::cost_lines::{LineGroup, LineShape};
use super::cursor::Cursor;
use super::diagnostics::{Malformed, Parsed, Tally};
use super::extension::Extension;
use super::header::Layout;
use super::key::Key;
use super::names::{FunctionName, Names};
use crate::{
    Aggregate, Call, FileId, FunctionId, Header, Jump, ObjectId, Position, Positions, Site,
};

/// What holds from the start of the file to its end.
#[derive(Default)]
pub(super) struct Context {
    pub(super) line: u64,
    pub(super) names: Names,
    pub(super) extension: Extension,
    pub(super) negative_lines: Tally,
}

/// The state of the body of one part.
pub(super) struct Body {
    pub(super) layout: Layout,
    /// The aggregate of the cost lines so far.
    pub(super) totals: Vec<i64>,
    positions: Positions,
    /// Whether the line after a call or jump moves the base. Valgrind writes as if it did not.
    source_moves_base: bool,
    object: ObjectId,
    /// The last `fl=`.
    function_file: Option<FileId>,
    /// The current function and file, and the base for relative positions.
    site: Site,
    callee: Target,
    jump_target: Target,
    pending: Option<Pending>,
    row: Vec<i64>,
    run: Option<Run>,
    /// The aggregate of the run so far, if the sink does not want its lines.
    sum: Vec<i64>,
    /// Whether there has been such a run.
    has_unwanted_lines: bool,
}

/// Cost lines of one function in one file, with no others between them.
#[derive(Clone, Copy)]
struct Run {
    function: FunctionId,
    file: FileId,
    wants_lines: bool,
}

/// What has been said about the target of the next call or jump.
#[derive(Default)]
struct Target {
    object: Option<ObjectId>,
    file: Option<FileId>,
    name: Option<FunctionName>,
}

/// A call or a jump that waits for the line with its source position.
enum Pending {
    Call(Call),
    Jump(Jump),
}

impl Body {
    pub(super) fn new(layout: Layout, header: &Header, names: &mut Names) -> Self {
        let (object, file) = (names.object(b"", 0), names.file(b"", 0));
        let function = names.unknown_function(object, file);
        Self {
            layout,
            totals: Vec::new(),
            positions: header.positions,
            source_moves_base: !header.is_by_valgrind(),
            object,
            function_file: None,
            site: Site { function, file, position: Position::default() },
            callee: Target::default(),
            jump_target: Target::default(),
            pending: None,
            row: Vec::new(),
            run: None,
            sum: Vec::new(),
            has_unwanted_lines: false,
        }
    }

    /// Fails if a call or a jump still lacks its second line.
    pub(super) fn check_complete(&self) -> Result<(), Malformed> {
        match self.pending {
            None => Ok(()),
            Some(Pending::Call(_)) => Err(Malformed::NoSourceLine("calls=")),
            Some(Pending::Jump(_)) => Err(Malformed::NoSourceLine("jump=")),
        }
    }

    /// What the cost lines look like, if they can be combined by adding up their columns.
    #[inline]
    pub(super) fn shape(&self) -> Option<LineShape> {
        let shape = LineShape { positions: self.positions, columns: self.layout.columns.len() };
        self.layout.is_all_sums.then_some(shape)
    }

    /// The same, once the sink has shown that it does not want every line.
    pub(super) fn shape_to_add_up(&self) -> Option<LineShape> {
        self.shape().filter(|_| self.has_unwanted_lines)
    }

    /// Takes in the lines of `group` at once. Returns `false` if they must be read one by one.
    #[inline]
    pub(super) fn add_group(
        &mut self,
        group: &LineGroup,
        sums: &[i64],
        context: &Context,
        sink: &mut impl Sink,
    ) -> Parsed<bool> {
        let starts_plainly = self.pending.is_none() && context.extension.values.is_empty();
        let Some(position) = group.end_position(&self.site.position) else { return Ok(false) };
        if !starts_plainly || self.wants_lines(context, sink)? {
            return Ok(false);
        }
        let fits = |(&a, &b): (&i64, &i64)| Aggregate::Sum.combine_stored(a, b).is_ok();
        if !self.sum.iter().zip(sums).all(fits) {
            return Ok(false);
        }
        for (sum, more) in self.sum.iter_mut().zip(sums) {
            *sum += more;
        }
        self.site.position = position;
        Ok(true)
    }

    /// Reads the next line, which starts with a position.
    #[inline(always)]
    pub(super) fn cost_line(
        &mut self,
        cursor: &mut Cursor<'_>,
        context: &mut Context,
        sink: &mut impl Sink,
    ) -> Parsed<()> {
        let position = self.position(cursor, context)?;
        cursor.values(&self.layout.columns, &mut self.row)?;
        cursor.take_line();
        if self.pending.is_some() {
            return self.source_line(position, context, sink);
        }
        self.site.position = position;
        self.self_cost(context, sink)
    }

    #[inline(always)]
    fn self_cost(&mut self, context: &mut Context, sink: &mut impl Sink) -> Parsed<()> {
        self.complete_row(&mut context.extension)?;
        if !self.wants_lines(context, sink)? {
            return Ok(self.layout.events.combine_stored(&mut self.sum, &self.row)?);
        }
        let events = &self.layout.events;
        events.combine_stored(&mut self.totals, &self.row)?;
        Ok(sink.cost(&context.names.symbols, &self.site, events.values(&self.row))?)
    }

    /// Whether the sink wants the cost line that comes next. It is asked once for each run.
    #[inline(always)]
    fn wants_lines(&mut self, context: &Context, sink: &mut impl Sink) -> Parsed<bool> {
        let Site { function, file, .. } = self.site;
        if let Some(run) = self.run.filter(|run| (run.function, run.file) == (function, file)) {
            return Ok(run.wants_lines);
        }
        let wants_lines = sink.wants_lines(&context.names.symbols, function, file);
        // Code that is inlined from another file adds to the same sum.
        let adds_to_sum = |run: Run| run.function == function && !run.wants_lines && !wants_lines;
        if !self.run.is_some_and(adds_to_sum) {
            self.end_run(context, sink)?;
        }
        self.has_unwanted_lines |= !wants_lines;
        self.run = Some(Run { function, file, wants_lines });
        Ok(wants_lines)
    }

    /// Hands over the lines that have been added up.
    #[inline(never)]
    pub(super) fn end_run(&mut self, context: &Context, sink: &mut impl Sink) -> Parsed<()> {
        let (symbols, events) = (&context.names.symbols, &self.layout.events);
        if let Some(Run { function, wants_lines: false, .. }) = self.run.take() {
            events.combine_stored(&mut self.totals, &self.sum)?;
            let site = Site {
                function,
                file: symbols.routine_of(function).file,
                position: Position::default(),
            };
            sink.cost(symbols, &site, events.values(&self.sum))?;
        }
        self.sum.clear();
        events.widen(&mut self.sum, events.len());
        Ok(())
    }

    #[inline(never)]
    fn source_line(
        &mut self,
        at: Position,
        context: &mut Context,
        sink: &mut impl Sink,
    ) -> Parsed<()> {
        let base = mem::replace(&mut self.site.position, at);
        match self.pending.take() {
            Some(Pending::Call(call)) => {
                self.complete_row(&mut context.extension)?;
                let column = mem::take(&mut context.extension.column);
                let call = Call { site: self.site, column, ..call };
                sink.call(&context.names.symbols, &call, self.layout.events.values(&self.row))?;
            }
            Some(Pending::Jump(jump)) => {
                sink.jump(&context.names.symbols, &Jump { site: self.site, ..jump })?;
                if !self.row.is_empty() {
                    return self.self_cost(context, sink);
                }
            }
            None => {}
        }
        if !self.source_moves_base {
            self.site.position = base;
        }
        Ok(())
    }

    #[inline(always)]
    fn complete_row(&mut self, extension: &mut Extension) -> Parsed<()> {
        if extension.values.is_empty() {
            self.layout.events.derive_stored(&mut self.row, |_| false)?;
        } else {
            self.layout.amend(&mut self.row, &extension.values)?;
            extension.values.clear();
        }
        Ok(())
    }

    /// Takes in a line such as `fn=main`.
    pub(super) fn key_line(&mut self, key: Key, value: &[u8], context: &mut Context) -> Parsed<()> {
        self.check_complete()?;
        let Context { names, extension, line, .. } = context;
        let mut function = || names.function(value, extension.node.take(), *line);
        match key {
            Key::Function => {
                let name = function()?;
                self.enter(name, names);
            }
            Key::Callee => self.callee.name = Some(function()?),
            Key::JumpFunction => self.jump_target.name = Some(function()?),
            Key::Object => self.object = names.object(value, *line),
            Key::CalleeObject => self.callee.object = Some(names.object(value, *line)),
            Key::FunctionFile => {
                self.site.file = names.file(value, *line);
                self.function_file = Some(self.site.file);
            }
            Key::File => self.site.file = names.file(value, *line),
            Key::CalleeFile => self.callee.file = Some(names.file(value, *line)),
            Key::JumpFile => self.jump_target.file = Some(names.file(value, *line)),
            Key::Calls => self.call(Cursor(value), context)?,
            Key::Jump => self.jump(false, Cursor(value), context)?,
            Key::ConditionalJump => self.jump(true, Cursor(value), context)?,
        }
        Ok(())
    }

    fn enter(&mut self, name: FunctionName, names: &mut Names) {
        // Some profilers write `fi=` where they mean `fl=`.
        self.site.file = self.function_file.unwrap_or(self.site.file);
        self.site.function = names.resolve(name, self.object, self.site.file);
        (self.callee.object, self.callee.file) = (None, None);
    }

    fn call(&mut self, mut cursor: Cursor<'_>, context: &mut Context) -> Parsed<()> {
        let count = cursor.field("the number of calls")?;
        // The target may be missing, and Xdebug puts one more field after it.
        let has_target = !cursor.at_line_end();
        let target =
            if has_target { self.position(&mut cursor, context)? } else { Position::default() };
        let name = self.callee.name.ok_or(Malformed::NoCallee)?;
        let object = self.callee.object.take().unwrap_or(self.object);
        let file = self.callee.file.take().unwrap_or(self.site.file);
        let callee = context.names.resolve(name, object, file);
        self.pending = Some(Pending::Call(Call { target, ..Call::new(self.site, callee, count) }));
        Ok(())
    }

    fn jump(
        &mut self,
        is_conditional: bool,
        mut cursor: Cursor<'_>,
        context: &mut Context,
    ) -> Parsed<()> {
        const COUNT: &str = "the number of jumps";
        let (taken, executed) = if is_conditional {
            let first = cursor.number(COUNT)?;
            // Valgrind writes `taken/executed`, and the specification says `executed taken`.
            let is_taken_first = cursor.eat(b'/');
            cursor.skip_blanks();
            let second = cursor.field(COUNT)?;
            if is_taken_first { (first, Some(second)) } else { (second, Some(first)) }
        } else {
            (cursor.field(COUNT)?, None)
        };
        let position = self.position(&mut cursor, context)?;
        let file = self.jump_target.file.take().unwrap_or(self.site.file);
        let name = self.jump_target.name.take();
        let function: Option<FunctionId> =
            name.map(|name| context.names.resolve(name, self.object, file));
        let target = Site { function: function.unwrap_or(self.site.function), file, position };
        self.pending = Some(Pending::Jump(Jump { site: self.site, target, taken, executed }));
        Ok(())
    }

    #[inline(always)]
    fn position(&self, cursor: &mut Cursor<'_>, context: &mut Context) -> Parsed<Position> {
        let located = cursor.position(self.positions, &self.site.position)?;
        if located.was_negative {
            context.negative_lines.add(context.line);
        }
        Ok(located.position)
    }
}
