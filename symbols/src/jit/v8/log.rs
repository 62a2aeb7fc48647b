//! The records of V8's log that describe code.

use std::io::BufRead;
use std::ops::Range;
use std::sync::Arc;

use inlinegrind_text::parse_hex;
use rustc_hash::FxHashMap;
use stacks::{Function, Location};

use super::names::{Declaration, without_osr_mark};
use super::script::{Script, unescape};
use super::source_info::{ScriptPosition, SourceInfo};
use crate::jit::code::{Code, InlinedCall, Kind, Site};
use crate::jit::lines::{MAX_LINE_LENGTH, Verdict, read_lines};
use crate::jit::{Error, GeneratedCode, MAX_INLINE_DEPTH, Warning};

/// V8 logs a whole script, which may be a bundle, on one line.
const MAX_SCRIPT_LINE_LENGTH: usize = 256 << 20;

/// The default of V8's `--max-optimized-bytecode-size`.
const MAX_OPTIMIZED_BYTECODE_SIZE: u64 = 60 << 10;

impl GeneratedCode {
    /// Reads a log written with `--log-code`.
    pub fn from_v8_log(reader: impl BufRead) -> Result<Self, Error> {
        read_log(reader, |_, _| Ok(Verdict::Read))
    }
}

/// One line of the log.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub(super) kind: &'a str,
    /// All that follows the first comma.
    pub(super) fields: &'a str,
    pub(super) line: u64,
}

/// Reads the records about code. `other` gets the rest, each with the log's state at that line.
pub(super) fn read_log(
    reader: impl BufRead,
    mut other: impl FnMut(&mut Log, Record<'_>) -> Result<Verdict, Error>,
) -> Result<GeneratedCode, Error> {
    let mut log = Log::new();
    let warnings = read_lines(reader, MAX_SCRIPT_LINE_LENGTH, |text, line| {
        let (kind, fields) = text.split_once(',').unwrap_or((text, ""));
        if line.text.len() > MAX_LINE_LENGTH && kind != "script-source" {
            return Err(Error::LineTooLong { line: line.number, limit: MAX_LINE_LENGTH as u64 });
        }
        let record = Record { kind, fields, line: line.number };
        match kind {
            // Half a record often still parses, as a shorter stack or another address.
            _ if !line.is_whole => Ok(Verdict::CutOff),
            "code-creation" => Ok(log.code_creation(fields).into()),
            "code-source-info" => log.code_source_info(record),
            "script-source" => Ok(log.script_source(fields).into()),
            "code-move" => Ok(log.code_move(fields).into()),
            "sfi-move" => Ok(log.function_move(fields).into()),
            _ => other(&mut log, record),
        }
    })?;
    log.finish(warnings)
}

/// The state of V8 as far as the log has been read.
pub(super) struct Log {
    pub(super) generated: GeneratedCode,
    /// By the address of their shared function info, which all their tiers have in common.
    functions: FxHashMap<u64, ScriptFunction>,
    scripts: FxHashMap<u64, Script>,
    /// The addresses of V8's precompiled code.
    pub(super) builtins: Option<Range<u64>>,
    /// The index and the size of each piece of bytecode that V8 does not optimise by default.
    pub(super) too_long: Vec<(usize, u64)>,
    /// The latest time seen, in nanoseconds. Moves have no time of their own.
    now: u64,
    /// The shared function info of the code created last, which the next source info is about.
    last_function: Option<u64>,
}

#[derive(Clone)]
struct ScriptFunction {
    function: Arc<Function>,
    script: Option<u64>,
}

impl Log {
    fn new() -> Self {
        Self {
            generated: GeneratedCode {
                clock_lead: -i128::from(u64::MAX),
                ..GeneratedCode::new(stacks::Object::V8)
            },
            functions: FxHashMap::default(),
            scripts: FxHashMap::default(),
            builtins: None,
            too_long: Vec::new(),
            now: 0,
            last_function: None,
        }
    }

    fn finish(mut self, mut warnings: Vec<Warning>) -> Result<GeneratedCode, Error> {
        if self.generated.code.is_empty() {
            return Err(Error::NoV8Code);
        }
        warnings.extend(self.missing_flags());
        self.generated.warnings = warnings;
        Ok(self.generated)
    }

    fn missing_flags(&self) -> Vec<Warning> {
        let code = &self.generated.code;
        if !code.iter().any(Code::has_source) {
            return vec![Warning::NoSourcePositions];
        }
        let maglev = || code.iter().filter(|code| code.kind == Kind::Maglev);
        let hides_inlining = maglev().next().is_some() && !maglev().any(Code::has_source);
        let missing = [
            self.scripts.is_empty().then_some(Warning::NoScripts),
            hides_inlining.then_some(Warning::NoMaglevPositions),
        ];
        missing.into_iter().flatten().collect()
    }

    /// Parses a record's time, and returns it in nanoseconds.
    pub(super) fn time(&mut self, microseconds: &str) -> Option<u64> {
        let time = microseconds.parse::<u64>().ok()?.checked_mul(1000)?;
        self.now = self.now.max(time);
        Some(time)
    }

    /// `TAG,KIND,TIME,ADDRESS,SIZE,NAME`, and for a script's function `,SHARED_INFO,TIER`.
    fn code_creation(&mut self, fields: &str) -> Option<()> {
        let [tag, _kind, time, start, size, rest] = split(fields)?;
        let (time, start, size) = (self.time(time)?, parse_hex(start)?, size.parse().ok()?);
        // Commas in a function's name are not escaped.
        let mut from_the_end = rest.rsplitn(3, ',');
        let (tier, shared, name) = (from_the_end.next(), from_the_end.next(), from_the_end.next());
        self.last_function = shared.and_then(parse_hex);
        let mut code = match self.last_function.zip(name) {
            Some((shared, name)) => Code::new(start, self.declare(shared, name)),
            None => Code::new(start, Function::new(format!("{tag}:{}", unescape(rest))).into()),
        };
        code.kind = match (tag, self.last_function.and(tier).map(without_osr_mark)) {
            ("BytecodeHandler", _) => Kind::BytecodeHandler,
            (_, Some("" | "~")) => Kind::Bytecode,
            (_, Some("^")) => Kind::Baseline,
            (_, Some("+" | "+'")) => Kind::Maglev,
            _ => Kind::Machine,
        };
        if matches!(tag, "Builtin" | "BytecodeHandler") {
            let known = self.builtins.take().unwrap_or(start..start);
            self.builtins = Some(known.start.min(start)..known.end.max(start.saturating_add(size)));
        }
        if code.kind == Kind::Bytecode && size > MAX_OPTIMIZED_BYTECODE_SIZE {
            self.too_long.push((self.generated.code.len(), size));
        }
        self.generated.load(code, size, time);
        Some(())
    }

    fn declare(&mut self, shared: u64, declaration: &str) -> Arc<Function> {
        let function = Arc::new(match Declaration::parse(declaration) {
            Some(parsed) => Declaration { url: &unescape(parsed.url), ..parsed }.function(),
            None => Function::new(unescape(declaration)),
        });
        self.functions.insert(shared, ScriptFunction { function: function.clone(), script: None });
        function
    }

    /// `ADDRESS,SCRIPT,START,END,POSITIONS,INLINED_CALLS,INLINED_FUNCTIONS`
    fn code_source_info(&mut self, record: Record<'_>) -> Result<Verdict, Error> {
        let Some([start, script, _from, _to, positions, calls, functions]) = split(record.fields)
        else {
            return Ok(Verdict::Damaged);
        };
        match SourceInfo::parse(positions, calls, functions) {
            None => Ok(Verdict::Damaged),
            Some(info) if info.depth() > MAX_INLINE_DEPTH => {
                Err(Error::inlined_too_deeply(record.line))
            }
            Some(info) => Ok(self.set_source(start, script, &info).into()),
        }
    }

    /// Gives the code at `start` its lines and its inlined calls.
    fn set_source(&mut self, start: &str, script: &str, info: &SourceInfo) -> Option<()> {
        let code = self.generated.timeline.starting_at(parse_hex(start)?)?.code;
        let host = self.functions.get_mut(&self.last_function?)?;
        host.script = Some(script.parse().ok()?);
        let host = host.clone();

        let callee = |shared: Option<u64>| match shared.map(|shared| self.functions.get(&shared)) {
            None => host.clone(),
            Some(Some(known)) => known.clone(),
            Some(None) => ScriptFunction { function: Function::unknown(None).into(), script: None },
        };
        let callees: Vec<_> = info.calls.iter().map(|&(shared, _)| callee(shared)).collect();
        let site = |ScriptPosition { offset, inlining }| {
            let owner = inlining.map_or(&host, |index| &callees[index]);
            Site { location: self.location(owner, offset), within: inlining }
        };
        let sites = info.positions.iter().map(|&(offset, at)| (offset, site(at))).collect();
        let calls = info.calls.iter().zip(&callees);
        let calls = calls
            .map(|(&(_, at), callee)| InlinedCall {
                callee: callee.function.clone(),
                site: site(at),
            })
            .collect();
        self.generated.code[code].set_source(sites, calls);
        Some(())
    }

    fn location(&self, owner: &ScriptFunction, offset: Option<u32>) -> Location {
        let script = owner.script.and_then(|id| self.scripts.get(&id));
        let found = script.zip(offset).map(|(script, offset)| script.line_and_column(offset));
        let (line, column) = found.unwrap_or_default();
        Location::new(None, line).at_column(column)
    }

    fn script_source(&mut self, fields: &str) -> Option<()> {
        let [id, _url, text] = split(fields)?;
        self.scripts.insert(id.parse().ok()?, Script::new(text));
        Some(())
    }

    fn code_move(&mut self, fields: &str) -> Option<()> {
        let [from, to] = split(fields)?.map(parse_hex);
        self.generated.timeline.relocate(from?, to?, self.now);
        Some(())
    }

    fn function_move(&mut self, fields: &str) -> Option<()> {
        let [from, to] = split(fields)?.map(parse_hex);
        match self.functions.remove(&from?) {
            Some(function) => self.functions.insert(to?, function),
            None => self.functions.remove(&to?),
        };
        Some(())
    }
}

/// Splits off `N - 1` fields. The last item is the rest.
pub(super) fn split<const N: usize>(fields: &str) -> Option<[&str; N]> {
    let mut parts = fields.splitn(N, ',');
    let mut split = [""; N];
    for field in &mut split {
        *field = parts.next()?;
    }
    Some(split)
}
