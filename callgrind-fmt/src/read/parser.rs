//! Sorts lines into headers, bodies and comments, and finds where parts begin and end.

use std::io::BufRead;

use bstr::ByteSlice;
use inlinegrind_text::{LineError, decode};

use super::blocks::{Block, Blocks};
use super::body::{Body, Context};
use super::cursor::Cursor;
use super::diagnostics::{Fault, Malformed, excerpt};
use super::extension::split_word;
use super::header::HeaderLines;
use super::key::Key;
use super::stacks::{StackReader, is_table_keyword};
use super::{ReadError, Reader, Sink, Warning};
use crate::syntax::EXTENSION_PREFIX;
use crate::{Aggregate, Header, Symbols};

pub(super) struct Parser<'a, S> {
    reader: &'a Reader,
    sink: &'a mut S,
    context: Context,
    header: HeaderLines,
    /// `None` while a header is being read.
    body: Option<Body>,
    /// The stack table of this part, if it has one and the sink wants it.
    stacks: Option<StackReader>,
    /// The text and number of this part's `totals:` line.
    totals: Option<(Vec<u8>, u64)>,
    has_text: bool,
    has_format_marker: bool,
    has_parts: bool,
    warnings: Vec<Warning>,
}

impl<'a, S: Sink> Parser<'a, S> {
    pub(super) fn new(reader: &'a Reader, sink: &'a mut S) -> Self {
        Self {
            reader,
            sink,
            context: Context::default(),
            header: HeaderLines::default(),
            body: None,
            stacks: None,
            totals: None,
            has_text: false,
            has_format_marker: false,
            has_parts: false,
            warnings: Vec::new(),
        }
    }

    pub(super) fn parse(
        mut self,
        input: impl BufRead,
    ) -> Result<(Symbols, Vec<Warning>), ReadError> {
        let mut is_cut = self.lines(input)?;
        match &self.body {
            _ if !self.has_text && !is_cut => return Err(ReadError::Empty),
            Some(body) => is_cut |= body.check_complete().is_err(),
            None if self.has_parts && self.header.summary.is_none() => is_cut = true,
            None => self.start_body()?,
        }
        self.end_part(is_cut)?;

        let Context { line, names, negative_lines, .. } = self.context;
        self.warnings.extend(is_cut.then_some(Warning::CutOff { line }));
        let (line, count) = (names.undefined.first_line, names.undefined.count);
        self.warnings.extend((count > 0).then_some(Warning::UndefinedIds { line, count }));
        let (line, count) = (negative_lines.first_line, negative_lines.count);
        self.warnings.extend((count > 0).then_some(Warning::NegativeLines { line, count }));
        self.warnings.sort_by_key(Warning::line);
        Ok((names.symbols, self.warnings))
    }

    /// Parses all of the input, and returns whether it stops in the middle of something.
    fn lines(&mut self, input: impl BufRead) -> Result<bool, ReadError> {
        let mut blocks = Blocks::new(decode(input));
        let mut block = Block::default();
        loop {
            let shape = self.body.as_ref().and_then(Body::shape_to_add_up);
            block = match blocks.next(block, shape) {
                Ok(Some(block)) => block,
                Ok(None) => return Ok(blocks.is_truncated()),
                Err(LineError::Io(error)) => return Err(error.into()),
                Err(LineError::TooLong { .. }) => {
                    return Err(at(self.context.line + 1)(Malformed::TooLong.into()));
                }
            };
            if block.text.ends_with(b"\n") {
                self.block(&block)?;
                continue;
            }
            if blocks.is_truncated() {
                return Ok(true);
            }
            return match self.block(&block) {
                Err(ReadError::Line { cause, .. }) if could_be_cut(&cause) => Ok(true),
                result => result.map(|()| false),
            };
        }
    }

    /// Parses a block, and skips the groups of cost lines whose sums will do.
    fn block(&mut self, Block { text, groups }: &Block) -> Result<(), ReadError> {
        let mut parsed = 0;
        for (group, sums) in groups.iter() {
            self.each_line(&text[parsed..group.bytes.start])?;
            parsed = group.bytes.start;

            // The block was read ahead, so a part with other columns may have begun since.
            let body = self.body.as_mut().filter(|body| body.shape() == groups.shape);
            let Some(body) = body else { continue };
            let is_added = body.add_group(group, sums, &self.context, self.sink);
            if is_added.map_err(at(self.context.line + 1))? {
                self.context.line += group.line_count;
                parsed = group.bytes.end;
            }
        }
        self.each_line(&text[parsed..])
    }

    fn each_line(&mut self, text: &[u8]) -> Result<(), ReadError> {
        let mut cursor = Cursor(text);
        while !cursor.0.is_empty() {
            self.context.line += 1;
            match &mut self.body {
                Some(body) if cursor.at_position() => {
                    let read = body.cost_line(&mut cursor, &mut self.context, self.sink);
                    read.map_err(at(self.context.line))?;
                }
                _ => self.other_line(cursor.take_line())?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn other_line(&mut self, line: &[u8]) -> Result<(), ReadError> {
        // Files that were joined with `cat` keep the byte-order mark of each.
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let Some(&first) = line.first() else { return Ok(()) };
        self.has_text = true;
        let here = at(self.context.line);
        if self.context.line == 1 && line.contains_str("\r") && line.contains_str("events:") {
            return Err(here(Malformed::CarriageReturns.into()));
        }
        if let Some((key, value)) = Key::split(line) {
            self.require_body()?;
            let Some(body) = &mut self.body else { return Ok(()) };
            return body.key_line(key, value, &mut self.context).map_err(here);
        }
        let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        let (key, rest) = line.split_at(line.iter().take_while(is_word).count());
        match rest {
            _ if first == b'#' => self.comment(line),
            _ if Cursor(line).at_position() => {
                self.require_body()?;
                let Some(body) = &mut self.body else { return Ok(()) };
                body.cost_line(&mut Cursor(line), &mut self.context, self.sink).map_err(here)
            }
            [b':', value @ ..] if !key.is_empty() => {
                self.header_line(key, value.trim_ascii_start())
            }
            // Xdebug puts a banner between runs.
            _ if line.starts_with(b"====") => Ok(()),
            _ if line.starts_with(b"PERFILE2") => Err(here(Malformed::PerfData.into())),
            _ => Err(here(Malformed::UnknownLine(excerpt(line)).into())),
        }
    }

    fn comment(&mut self, line: &[u8]) -> Result<(), ReadError> {
        self.has_format_marker |= line == b"# callgrind format";
        let Some(text) = line.strip_prefix(EXTENSION_PREFIX.trim_end().as_bytes()) else {
            return Ok(());
        };
        let (keyword, rest) = split_word(text);
        let is_active = self.context.extension.is_active();
        let here = at(self.context.line);
        match keyword {
            b"calls" if is_active && self.body.is_none() => self.header.call_counts(rest),
            b"source" if is_active && self.body.is_none() => self.header.source(rest),
            b"remark" if is_active && self.body.is_none() => {
                self.header.header.remarks.insert(rest.into());
            }
            b"stacks" if is_active && self.body.is_none() => {
                self.header.stacks(rest).map_err(here)?;
            }
            _ if is_active && is_table_keyword(keyword) && self.header.slice_width.is_some() => {
                self.require_body()?;
                let Some(stacks) = &mut self.stacks else { return Ok(()) };
                let Context { extension, names, .. } = &mut self.context;
                stacks.line(keyword, rest, extension, &names.symbols).map_err(here)?;
            }
            _ => {
                let Context { extension, names, line, .. } = &mut self.context;
                let warning = extension.comment(keyword, rest, &mut names.symbols, *line);
                self.warnings.extend(warning.map_err(here)?);
            }
        }
        Ok(())
    }

    fn header_line(&mut self, key: &[u8], value: &[u8]) -> Result<(), ReadError> {
        let line = self.context.line;
        if let Some(body) = &self.body {
            body.check_complete().map_err(|cause| ReadError::Line { line, cause })?;
        }
        match key {
            b"summary" => self.header.summary = Some((value.to_vec(), line)),
            b"totals" => {
                self.require_body()?;
                self.totals = Some((value.to_vec(), line));
            }
            _ => {
                if let Some(body) = &self.body {
                    let next = match key {
                        b"version" => HeaderLines::default(),
                        _ => self.header.next_part(&body.layout.events),
                    };
                    self.end_part(false)?;
                    self.header = next;
                }
                self.header.line(key, value, line).map_err(at(line))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn require_body(&mut self) -> Result<(), ReadError> {
        match self.body {
            Some(_) => Ok(()),
            None if self.header.has_events() => self.start_body(),
            None => Err(at(self.context.line)(Malformed::BodyBeforeEvents.into())),
        }
    }

    fn start_body(&mut self) -> Result<(), ReadError> {
        let layout = self.header.layout(self.reader)?;
        if let Some(slice_width) = self.header.slice_width
            && self.sink.wants_stacks()
        {
            match layout.redefined_event() {
                None => {
                    self.stacks = Some(
                        StackReader::new(&layout.events, slice_width)
                            .map_err(crate::Error::from)?,
                    )
                }
                Some(event) => {
                    let (line, event) = (self.context.line, event.name.clone());
                    self.warnings.push(Warning::StacksRedefined { line, event });
                }
            }
        }
        let started = self.sink.start_part(&self.header.header, &layout.events);
        started.map_err(|error| at(self.context.line)(error.into()))?;
        self.body = Some(Body::new(layout, &self.header.header, &mut self.context.names));
        self.has_parts = true;
        Ok(())
    }

    fn end_part(&mut self, is_cut: bool) -> Result<(), ReadError> {
        let Some(mut body) = self.body.take() else { return Ok(()) };
        body.end_run(&self.context, self.sink).map_err(at(self.context.line))?;
        let row = |(text, line): (Vec<u8>, u64)| match body.layout.header_row(&text) {
            Ok(row) => Ok((row, line)),
            Err(fault) => Err(at(line)(fault)),
        };
        let summary = self.header.summary.take().map(row).transpose()?;
        match self.totals.take().map(row).transpose()? {
            _ if is_cut => {}
            Some((stated, line)) => self.warnings.extend(first_difference(&body, &stated, line)),
            None => {
                // Other profilers leave `totals:` out, and have summaries of their own.
                let falls_short =
                    |(stated, line): &(Vec<_>, _)| first_difference(&body, stated, *line);
                let promised_more =
                    self.has_format_marker && summary.as_ref().and_then(falls_short).is_some();
                let always_has_totals =
                    self.header.header.is_by_valgrind() || self.header.slice_width.is_some();
                let line = self.context.line;
                if promised_more || always_has_totals {
                    self.warnings.push(Warning::NoTotals { line });
                } else if summary.is_none() && is_by_xdebug(&self.header.header) {
                    self.warnings.push(Warning::Unfinished { line });
                }
            }
        }
        if let Some(stacks) = self.stacks.take() {
            self.sink.stacks(stacks.table, self.context.line)?;
        }
        self.header.header.summary = summary.map(|(row, _)| row);
        Ok(self.sink.end_part(&self.header.header)?)
    }
}

/// The first sum that the cost lines do not add up to.
fn first_difference(body: &Body, stated: &[Option<i64>], line: u64) -> Option<Warning> {
    let events = &body.layout.events;
    (0..body.layout.columns.len()).find_map(|column| {
        let is_sum = events[column].aggregate == Aggregate::Sum && body.layout.as_written[column];
        let stated = stated.get(column).copied().flatten().unwrap_or(0);
        let found = events.values(&body.totals).get(column)?;
        let event = || events[column].name.clone();
        (is_sum && stated != found).then(|| Warning::TotalsDiffer {
            line,
            event: event(),
            stated,
            found,
        })
    })
}

fn is_by_xdebug(header: &Header) -> bool {
    header.creator.as_ref().is_some_and(|creator| creator.as_bytes().starts_with(b"xdebug"))
}

fn at(line: u64) -> impl Fn(Fault) -> ReadError {
    move |fault| ReadError::Line { line, cause: *fault.0 }
}

/// Whether a last line with this fault could be the start of a good one.
fn could_be_cut(cause: &Malformed) -> bool {
    const KEYS: &str = "ob fl fi fe fn cob cfi cfl cfn calls rcalls jfi jfn jump jcnd \
                        version creator pid cmd part thread desc positions events summary totals";
    match cause {
        Malformed::Missing(_) | Malformed::Undeclared { .. } => true,
        Malformed::UnknownLine(text) => KEYS.split(' ').any(|key| key.starts_with(text)),
        Malformed::Unexpected { found, .. } => {
            ["instr", "bb", "line"].iter().any(|p| p.starts_with(found))
        }
        _ => false,
    }
}
