//! `-XX:+LogCompilation`, which keeps each compiler thread's work together.
//!
//! HotSpot writes one tag on a line, and leaves the file malformed when it stops in the middle of
//! a compilation, so each line is parsed by itself.

use std::borrow::Cow;
use std::io::Read;
use std::str::FromStr;

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use rustc_hash::FxHashMap;

use super::resolution::{awaits_target, change_of_callee};
use crate::error::Error;
use crate::limits::{MAX_DEPTH, MAX_RECORD_SIZE};
use crate::model::{CompilationId, Compiler, Decisions, Parent, Position, SiteId, Task, Text};
use crate::names;
use crate::read::lines::TextLines;
use crate::read::skipped::Skipped;
use crate::runtime::RuntimeRemark;
use crate::tree::{Outcome, Receiver};

pub(crate) fn read(
    lines: &mut TextLines<impl Read>,
    skipped: &mut Skipped,
    decisions: &mut Decisions,
) -> Result<(), Error> {
    let mut task: Option<TaskLog> = None;
    let mut is_in_options = false;
    // A task states its tier only if that is not the highest one that the JVM may use.
    let mut top_tier = Task::C2;
    while let Some((number, line)) = lines.next()? {
        let line = line.trim_ascii_start();
        if std::mem::replace(&mut is_in_options, line == "<args>") {
            decisions.jvm_options = Some(line.into());
        }
        let understood = match (line.split([' ', '>']).next().unwrap_or_default(), &mut task) {
            ("<start_compile_thread", _) => {
                top_tier = if line.contains("name='C1 ") { Task::C1 } else { Task::C2 };
                true
            }
            ("<code_cache_full", _) => {
                decisions.add_runtime_remark(RuntimeRemark::CodeCacheFull);
                true
            }
            ("<make_not_compilable", _) => {
                let remark = Tag::parse(line).and_then(|tag| not_compilable(&tag));
                remark.into_iter().for_each(|remark| decisions.add_runtime_remark(remark));
                true
            }
            ("<task", _) => {
                task = Tag::parse(line).and_then(|tag| TaskLog::new(&tag, top_tier, decisions));
                task.is_some()
            }
            ("</task", _) => task.take().is_some(),
            (name, Some(task)) => task.read(name, line, decisions).is_some(),
            (_, None) => true,
        };
        if !understood {
            // Whatever follows in this task could hang from the line that was lost.
            task = None;
            skipped.add_torn(number, 1);
        }
        if task.as_ref().is_some_and(|task| task.frames.len().max(task.late_path.len()) > MAX_DEPTH)
        {
            return Err(Error::TooDeep { line: number });
        }
        decisions.check_limits(task.as_ref().map_or(0, TaskLog::definition_count))?;
    }
    note_overloads(decisions);
    Ok(())
}

/// Reads that a method will never get to C2. Neither C1's refusal nor that of a loop means that.
fn not_compilable(tag: &Tag) -> Option<RuntimeRemark> {
    let is_for_c1 =
        tag.number::<u8>("level").is_some_and(|tier| (Task::C1..Task::C2).contains(&tier));
    if is_for_c1 || tag.number("osr") == Some(1) {
        return None;
    }
    let method = names::java(&tag.method()?);
    Some(RuntimeRemark::NotCompilable { method, reason: tag.text("reason")?.into_owned() })
}

/// Notes the methods that the logs have with several lists of parameters.
fn note_overloads(decisions: &mut Decisions) {
    let mut first_seen: FxHashMap<Text, Text> = FxHashMap::default();
    let mut overloaded = Vec::new();
    for (_, compilation) in decisions.compilations() {
        let sites = compilation.sites.iter().map(|&site| decisions.site(site));
        let callees = sites.filter_map(|site| Some((site.callee, site.parameters?)));
        for (name, parameters) in callees.chain(compilation.function.zip(compilation.parameters)) {
            if *first_seen.entry(name).or_insert(parameters) != parameters {
                overloaded.push(name);
            }
        }
    }
    decisions.overloaded.extend(overloaded);
}

struct Tag<'a>(BytesStart<'a>);

impl<'a> Tag<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        match quick_xml::Reader::from_str(line).read_event().ok()? {
            Event::Start(tag) | Event::Empty(tag) => Some(Self(tag)),
            _ => None,
        }
    }

    fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        self.0.try_get_attribute(name).ok()??.normalized_value(XmlVersion::Implicit1_0).ok()
    }

    /// Spells the attribute `method='Class name (I)V'` as the other logs do.
    fn method(&self) -> Option<String> {
        let signature = self.text("method")?;
        let mut words = signature.split(' ');
        Some(format!("{}::{}", words.next()?, words.next()?))
    }

    fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }
}

/// The number that a task gives to a method.
type MethodId = u32;

/// A method as a `<method>` tag defines it.
#[derive(Clone, Copy)]
struct Method {
    name: Text,
    parameters: Option<Text>,
    bytecode_size: u32,
}

impl Method {
    fn make_callee_of(self, site: SiteId, decisions: &mut Decisions) {
        let site = decisions.site_mut(site);
        site.callee = self.name;
        site.parameters = self.parameters;
        site.bytecode_size = self.bytecode_size;
    }
}

/// A method whose bytecode is being parsed.
struct OpenMethod {
    site: Parent,
    /// The index of the current bytecode.
    index: u32,
}

/// What is known so far of one compilation.
struct TaskLog {
    task: Task,
    function: Text,
    compilation: Option<CompilationId>,
    /// The parameters of the compiled method, once its parsing has begun.
    parameters: Option<Text>,
    /// The names of classes and primitive types, by the number that the task gives them.
    types: FxHashMap<u32, Text>,
    methods: FxHashMap<MethodId, Method>,
    sites: FxHashMap<(Parent, u32, MethodId), SiteId>,
    frames: Vec<OpenMethod>,
    /// The method that the latest `<call>` named.
    callee: MethodId,
    /// The receiver classes that it named.
    receivers: Vec<Receiver>,
    /// The indexes and methods that lead to a late inline, innermost first.
    late_path: Vec<(u32, MethodId)>,
    /// Whether `<jvms>` tags belong to `late_path`.
    is_late: bool,
    /// The site of a late inline, until its real target is named.
    unresolved: Option<SiteId>,
}

impl TaskLog {
    fn new(tag: &Tag, top_tier: u8, decisions: &mut Decisions) -> Option<Self> {
        let function = decisions.intern(&tag.method()?);
        let task = Task {
            id: tag.number("compile_id")?,
            tier: tag.number("level").unwrap_or(top_tier),
            on_stack_replacement: tag.text("osr_bci").is_some(),
        };
        Some(Self {
            task,
            function,
            compilation: None,
            parameters: None,
            types: FxHashMap::default(),
            methods: FxHashMap::default(),
            sites: FxHashMap::default(),
            frames: Vec::new(),
            callee: 0,
            receivers: Vec::new(),
            late_path: Vec::new(),
            is_late: false,
            unresolved: None,
        })
    }

    fn read(&mut self, name: &str, line: &str, decisions: &mut Decisions) -> Option<()> {
        let tag = || Tag::parse(line);
        match name {
            "<klass" | "<type" => self.define_type(&tag()?, decisions)?,
            "<method" => self.define_method(&tag()?, decisions)?,
            "<bc" => {
                let index = tag()?.number("bci")?;
                self.frames.last_mut().into_iter().for_each(|frame| frame.index = index);
            }
            "<call" => self.read_call(&tag()?, decisions)?,
            "<inline_success" => {
                self.record(&tag()?.text("reason")?, Outcome::Inlined, decisions)?
            }
            "<inline_fail" => self.record(&tag()?.text("reason")?, Outcome::Called, decisions)?,
            "<intrinsic" => self.record("(intrinsic)", Outcome::Inlined, decisions)?,
            "<parse" => self.enter(tag()?.number("method")?, decisions)?,
            "</parse" => _ = self.frames.pop()?,
            "<late_inline" => {
                self.callee = tag()?.number("method")?;
                self.late_path.clear();
                self.is_late = true;
            }
            "<jvms" if self.is_late => {
                let tag = tag()?;
                self.late_path.push((tag.number("bci")?, tag.number("method")?));
            }
            "</late_inline" => self.return_to_late_call()?,
            // C2 starts again from the top when an optimisation fails.
            "<failure" => (self.compilation, self.frames) = (None, Vec::new()),
            _ => {}
        }
        Some(())
    }

    fn define_type(&mut self, tag: &Tag, decisions: &mut Decisions) -> Option<()> {
        self.types.insert(tag.number("id")?, decisions.intern(&tag.text("name")?));
        Some(())
    }

    fn define_method(&mut self, tag: &Tag, decisions: &mut Decisions) -> Option<()> {
        let class = decisions.text(*self.types.get(&tag.number("holder")?)?);
        let name = [class, "::", &tag.text("name")?].concat();
        let method = Method {
            name: decisions.intern(&name),
            parameters: self.parameters_of(tag, decisions).map(|list| decisions.intern(&list)),
            bytecode_size: tag.number("bytes").unwrap_or(0),
        };
        self.methods.insert(tag.number("id")?, method);
        Some(())
    }

    /// Spells the types of a method's parameters as in Java source.
    fn parameters_of(&self, method: &Tag, decisions: &Decisions) -> Option<String> {
        let ids = method.text("arguments").unwrap_or_default();
        let mut list = String::new();
        for id in ids.split_ascii_whitespace() {
            if !list.is_empty() {
                list.push_str(", ");
            }
            names::push_java_type(&mut list, decisions.text(*self.types.get(&id.parse().ok()?)?));
            // A few ids of very long names must not add up to more than a line may hold.
            if list.len() > MAX_RECORD_SIZE {
                return None;
            }
        }
        Some(list)
    }

    fn read_call(&mut self, tag: &Tag, decisions: &Decisions) -> Option<()> {
        self.callee = tag.number("method")?;
        let receiver = |(class, count): (&str, &str)| {
            Some(Receiver {
                class: decisions.text(*self.types.get(&tag.number(class)?)?).replace('/', "."),
                calls: tag.number(count)?,
                calls_at_site: tag.number("count")?,
            })
        };
        let attributes = [("receiver", "receiver_count"), ("receiver2", "receiver2_count")];
        self.receivers = attributes.into_iter().map_while(receiver).collect();
        Some(())
    }

    fn definition_count(&self) -> usize {
        self.types.len() + self.methods.len()
    }

    /// Puts the parser where it was when it met the call that is now inlined late.
    fn return_to_late_call(&mut self) -> Option<()> {
        self.is_late = false;
        let mut site = Parent::Root;
        for pair in self.late_path.windows(2).rev() {
            let [(_, method), (index, _)] = *pair else { return None };
            site = Parent::Site(*self.sites.get(&(site, index, method))?);
        }
        self.frames = vec![OpenMethod { site, index: self.late_path.first()?.0 }];
        // A method handle or virtual call is about to get its real target.
        let key = (site, self.late_path.first()?.0, self.callee);
        self.unresolved = self.sites.get(&key).copied();
        Some(())
    }

    fn enter(&mut self, method: MethodId, decisions: &mut Decisions) -> Option<()> {
        let site = match self.frames.last() {
            None => {
                self.parameters = self.methods.get(&method).and_then(|method| method.parameters);
                Parent::Root
            }
            Some(frame) => {
                // C1 logs a virtual call under the declared method, and then parses the real one.
                let key = (frame.site, frame.index, method);
                if !self.sites.contains_key(&key) {
                    let site = *self.sites.get(&(frame.site, frame.index, self.callee))?;
                    self.methods.get(&method)?.make_callee_of(site, decisions);
                    self.sites.insert(key, site);
                }
                let site = self.site(method, decisions)?;
                if self.frames.len() == 1 && !self.late_path.is_empty() {
                    decisions.record(site, "late inline", Outcome::Late);
                }
                Parent::Site(site)
            }
        };
        if site == Parent::Root {
            self.sites.clear();
            self.late_path.clear();
        }
        self.frames.push(OpenMethod { site, index: 0 });
        Some(())
    }

    fn record(&mut self, message: &str, outcome: Outcome, decisions: &mut Decisions) -> Option<()> {
        let site = self.site(self.callee, decisions)?;
        decisions.record(site, message, outcome);
        if outcome == Outcome::Called && !self.receivers.is_empty() {
            decisions.receivers.insert(site, std::mem::take(&mut self.receivers));
        }
        Some(())
    }

    /// The site at which the current bytecode calls a method.
    fn site(&mut self, method: MethodId, decisions: &mut Decisions) -> Option<SiteId> {
        let frame = self.frames.last()?;
        let key = (frame.site, frame.index, method);
        let unresolved = self.unresolved.take();
        if let Some(&site) = self.sites.get(&key) {
            return Some(site);
        }
        let callee = *self.methods.get(&method)?;
        let site = match unresolved.filter(|&it| decisions.messages(it).any(awaits_target)) {
            Some(site) => {
                let change = change_of_callee(decisions.text(decisions.site(site).callee));
                decisions.record(site, &change, Outcome::Called);
                site
            }
            None => {
                let (compiler, function) = (Compiler::HotSpot(self.task), Some(self.function));
                let add = || decisions.add_compilation(compiler, function);
                let compilation = *self.compilation.get_or_insert_with(add);
                decisions.compilation_mut(compilation).parameters = self.parameters;
                let position = Position::Bytecode(frame.index);
                decisions.add_site(compilation, frame.site, position, callee.name)
            }
        };
        callee.make_callee_of(site, decisions);
        self.sites.insert(key, site);
        Some(site)
    }
}
