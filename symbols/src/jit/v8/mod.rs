//! Reads V8's log: where its code lay and what was inlined there.

mod library;
mod names;
mod script;
mod source_info;
mod ticks;

use std::io::BufRead;
use std::ops::Range;
use std::sync::Arc;

pub(super) use names::perf_symbol;
pub use names::script_function;
use rustc_hash::FxHashMap;
use script::{Script, unescape};
use source_info::{ScriptPosition, SourceInfo};
pub use ticks::read_v8_ticks;

use super::code::{Code, InlinedCall, Kind, Site};
use super::lines::read_lines;
use super::{Error, GeneratedCode, Warning, address};
use stacks::{Function, Location};

impl GeneratedCode {
    /// Reads a log written with `--log-code`.
    pub fn from_v8_log(reader: impl BufRead) -> Result<Self, Error> {
        read_log(reader, |_, _| Some(()))
    }
}

/// Reads the records about code. `other` gets the rest, each with the log's state at that line.
fn read_log(
    reader: impl BufRead,
    mut other: impl FnMut(&mut Log, (&str, &str)) -> Option<()>,
) -> Result<GeneratedCode, Error> {
    let mut log = Log::new();
    let damage = read_lines(reader, |line| match line.split_once(',').unwrap_or((line, "")) {
        ("code-creation", fields) => log.code_creation(fields),
        ("code-source-info", fields) => log.code_source_info(fields),
        ("script-source", fields) => log.script_source(fields),
        ("code-move", fields) => log.code_move(fields),
        ("sfi-move", fields) => log.function_move(fields),
        record => other(&mut log, record),
    })?;
    log.finish(damage)
}

/// The state of V8 as far as the log has been read.
struct Log {
    generated: GeneratedCode,
    /// By the address of their shared function info, which all their tiers have in common.
    functions: FxHashMap<u64, ScriptFunction>,
    scripts: FxHashMap<u64, Script>,
    /// The addresses of V8's precompiled code.
    builtins: Option<Range<u64>>,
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
            now: 0,
            last_function: None,
        }
    }

    fn finish(mut self, damage: Option<Warning>) -> Result<GeneratedCode, Error> {
        if self.generated.code.is_empty() {
            return Err(Error::NoV8Code);
        }
        self.generated.warnings = damage.into_iter().chain(self.missing_flags()).collect();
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

    fn time(&mut self, microseconds: &str) -> Option<u64> {
        let time = microseconds.parse::<u64>().ok()?.checked_mul(1000)?;
        self.now = self.now.max(time);
        Some(time)
    }

    /// `TAG,KIND,TIME,ADDRESS,SIZE,NAME`, and for a script's function `,SHARED_INFO,TIER`.
    fn code_creation(&mut self, fields: &str) -> Option<()> {
        let [tag, _kind, time, start, size, rest] = split(fields)?;
        let (time, start, size) = (self.time(time)?, address(start)?, size.parse().ok()?);
        // Commas in a function's name are not escaped.
        let mut from_the_end = rest.rsplitn(3, ',');
        let (tier, shared, name) = (from_the_end.next(), from_the_end.next(), from_the_end.next());
        self.last_function = shared.and_then(address);
        let mut code = match self.last_function.zip(name) {
            Some((shared, name)) => Code::new(start, self.declare(shared, name)),
            None => Code::new(start, Function::new(format!("{tag}:{}", unescape(rest))).into()),
        };
        code.kind = match (tag, self.last_function.and(tier)) {
            ("BytecodeHandler", _) => Kind::BytecodeHandler,
            (_, Some("" | "~")) => Kind::Bytecode,
            (_, Some("+" | "+'")) => Kind::Maglev,
            _ => Kind::Machine,
        };
        if matches!(tag, "Builtin" | "BytecodeHandler") {
            let known = self.builtins.take().unwrap_or(start..start);
            self.builtins = Some(known.start.min(start)..known.end.max(start.saturating_add(size)));
        }
        self.generated.load(code, size, time);
        Some(())
    }

    fn declare(&mut self, shared: u64, declaration: &str) -> Arc<Function> {
        let function = Arc::new(match names::split_declaration(declaration) {
            Some((name, url, line)) => script_function(name, &unescape(url), line),
            None => Function::new(unescape(declaration)),
        });
        self.functions.insert(shared, ScriptFunction { function: function.clone(), script: None });
        function
    }

    /// `ADDRESS,SCRIPT,START,END,POSITIONS,INLINED_CALLS,INLINED_FUNCTIONS`
    fn code_source_info(&mut self, fields: &str) -> Option<()> {
        let [start, script, _from, _to, positions, calls, functions] = split(fields)?;
        let info = SourceInfo::parse(positions, calls, functions)?;
        let code = self.generated.timeline.starting_at(address(start)?)?.code;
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
        let (line, column) = found.unwrap_or((owner.function.line, 0));
        Location::new(None, line).at_column(column)
    }

    fn script_source(&mut self, fields: &str) -> Option<()> {
        let [id, _url, text] = split(fields)?;
        self.scripts.insert(id.parse().ok()?, Script::new(text));
        Some(())
    }

    fn code_move(&mut self, fields: &str) -> Option<()> {
        let [from, to] = split(fields)?.map(address);
        self.generated.timeline.relocate(from?, to?, self.now);
        Some(())
    }

    fn function_move(&mut self, fields: &str) -> Option<()> {
        let [from, to] = split(fields)?.map(address);
        match self.functions.remove(&from?) {
            Some(function) => self.functions.insert(to?, function),
            None => self.functions.remove(&to?),
        };
        Some(())
    }
}

/// Splits off `N - 1` fields. The last item is the rest.
fn split<const N: usize>(fields: &str) -> Option<[&str; N]> {
    let mut parts = fields.splitn(N, ',');
    let mut split = [""; N];
    for field in &mut split {
        *field = parts.next()?;
    }
    Some(split)
}
