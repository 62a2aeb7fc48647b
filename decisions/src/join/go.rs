//! Finds the Go compiler's messages about a call.

use callgrind_fmt::{CallSite, RoutineId, Symbols};
use rustc_hash::{FxHashMap, FxHashSet};

use super::observed::ObservedCall;
use super::verdict::{Verdict, agrees};
use crate::model::{Compiler, Decisions, Position, SiteId, SourcePoint};
use crate::names;
use crate::tree::{Cause, Join};

pub(super) struct Index<'a> {
    decisions: &'a Decisions,
    symbols: &'a Symbols,
    /// The messages about one call, by its line and the callee's name in the log.
    calls: FxHashMap<(u32, &'a str), Vec<(SiteId, SourcePoint)>>,
    /// The refusals of a function as such, by its name without the package.
    refusals: FxHashMap<&'a str, Vec<(SiteId, SourcePoint)>>,
    /// The paths in the log, by the name of the file.
    files: FxHashMap<&'a [u8], FxHashSet<&'a str>>,
}

impl<'a> Index<'a> {
    pub(super) fn new(decisions: &'a Decisions, symbols: &'a Symbols) -> Self {
        let (calls, refusals, files) = Default::default();
        let mut index = Self { decisions, symbols, calls, refusals, files };
        let compilations = decisions.compilations().filter(|(_, it)| it.compiler == Compiler::Go);
        for &site in compilations.flat_map(|(_, compilation)| &compilation.sites) {
            let callee = decisions.callee(site);
            let (sites, point) = match decisions.site(site).position {
                Position::Source(point) => {
                    (index.calls.entry((point.line, callee)).or_default(), point)
                }
                Position::Declaration(point) => (index.refusals.entry(callee).or_default(), point),
                _ => continue,
            };
            sites.push((site, point));
            let path = decisions.text(point.file);
            index.files.entry(names::file_name(path).as_bytes()).or_default().insert(path);
        }
        index
    }

    /// `detour` is what the call instruction says, if it does not lead straight to the callee.
    pub(super) fn judge(&self, call: &ObservedCall, detour: Option<Cause>) -> Verdict {
        let sites = self.messages_at_call(call);
        if !sites.is_empty() {
            return Verdict::found(sites, Join::Position);
        }
        let file = &self.symbols[call.site.file];
        let mut paths = self.files.get(file.basename()).into_iter().flatten();
        let is_caller_logged = paths.any(|path| names::is_same_file(path, file));
        // The runtime calls `main.main` and nothing else of the program. Any other function that
        // seems to be called from there has no frame, and so hides its caller.
        let is_from_runtime = self.symbols[call.caller].name.as_bytes() == b"runtime.main";
        let cause = match detour {
            _ if is_from_runtime && !is_caller_logged => Some(Cause::CallerLost),
            Some(Cause::Indirect) => return Verdict::none(Cause::Indirect),
            detour => detour,
        };
        match self.refusal_of(call.callee).filter(|_| !call.is_inlined) {
            Some((site, join)) => Verdict {
                is_from_host: is_caller_logged,
                cause,
                ..Verdict::found(vec![site], join)
            },
            None if is_caller_logged => Verdict::none(Cause::CalleeNotLogged),
            None => Verdict::none(Cause::CallerNotLogged),
        }
    }

    /// Go reports a call within inlined code at the position of the outermost call.
    fn messages_at_call(&self, call: &ObservedCall) -> Vec<SiteId> {
        let symbols = self.symbols;
        let enclosing = symbols.inline_chain(call.caller).filter_map(|copy| symbols[copy].inlined);
        let outermost: CallSite = enclosing.last().map_or(call.site, |inlined| inlined.site);
        let name = symbols[call.callee].name.to_str();
        let (package, function) = names::go(&name);
        // The log names the package only if it is another than the caller's.
        let qualified = format!("{package}.{function}");
        let mut sites = Vec::new();
        for spelling in [function, &qualified] {
            for &(site, point) in self.calls.get(&(outermost.line, spelling)).into_iter().flatten()
            {
                let path = self.decisions.text(point.file);
                if agrees(self.decisions, site, call)
                    && names::is_same_file(path, &symbols[outermost.file])
                {
                    sites.push(site);
                }
            }
        }
        sites
    }

    /// Functions of one name in several packages are told apart by their file.
    fn refusal_of(&self, callee: RoutineId) -> Option<(SiteId, Join)> {
        let routine = &self.symbols[callee];
        let name = routine.name.to_str();
        let file = &self.symbols[routine.file];
        let (package, function) = names::go(&name);
        // A generic function is compiled where it is used, and there it has its package's name.
        let spellings = [function, &format!("{package}.{function}")];
        let found = spellings.into_iter().filter_map(|spelling| self.refusals.get(spelling));
        let refusals = Vec::from_iter(found.flatten());
        if file.is_unknown() {
            return (refusals.len() == 1).then(|| (refusals[0].0, Join::Name));
        }
        let is_in_file =
            |point: &SourcePoint| names::is_same_file(self.decisions.text(point.file), file);
        let candidates = refusals.iter().filter(|(_, point)| is_in_file(point));
        let (site, _) = candidates.max_by_key(|(_, point)| Some(point.line) == routine.line)?;
        Some((*site, Join::Position))
    }
}
