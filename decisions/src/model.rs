//! The one model that every log is read into: a tree of call sites for each compilation.

use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::limits::{MAX_ENTRIES, MAX_TEXT_SIZE};
use crate::names;
use crate::reason::jvm_option;
use crate::remark::Remark;
use crate::runtime::RuntimeRemark;
use crate::tree::{Inliner, Outcome, Receiver};

/// An interned name, path or message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Text(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct CompilationId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SiteId(u32);

/// Who decided, which settles how names are spelled and what a site is joined on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Compiler {
    Clang,
    Rustc,
    Gcc,
    Go,
    HotSpot(Task),
    V8,
}

impl Compiler {
    /// Respells the name of a function in this compiler's log as a profile would spell it.
    fn readable(self, name: &str) -> String {
        match self {
            Self::Clang | Self::Rustc | Self::Gcc => stacks::demangle(name).into_owned(),
            Self::HotSpot(_) => names::java(name),
            Self::V8 if name.is_empty() => names::ANONYMOUS.to_owned(),
            Self::V8 | Self::Go => name.to_owned(),
        }
    }

    pub(super) fn inliner(self) -> Inliner {
        match self {
            Self::Clang => Inliner::Clang,
            Self::Rustc => Inliner::Rustc,
            Self::Gcc => Inliner::Gcc,
            Self::Go => Inliner::Go,
            Self::HotSpot(task) if task.tier == Task::C2 => Inliner::C2,
            Self::HotSpot(_) => Inliner::C1,
            Self::V8 => Inliner::V8,
        }
    }
}

/// What tells one of HotSpot's compilations of a method from the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Task {
    pub(super) id: u32,
    /// 1 to 3 for C1, 4 for C2.
    pub(super) tier: u8,
    pub(super) on_stack_replacement: bool,
}

impl Task {
    pub(super) const C1: u8 = 1;
    pub(super) const C2: u8 = 4;

    pub(super) fn describe(self) -> String {
        let compiler = if self.tier == Self::C2 { "C2" } else { "C1" };
        let kind = if self.on_stack_replacement { ", OSR" } else { "" };
        format!("{compiler} compilation {}{kind}", self.id)
    }
}

/// One run of an inliner over one function.
#[derive(Debug)]
pub(super) struct Compilation {
    pub(super) compiler: Compiler,
    /// `None` gathers the messages that name no caller.
    pub(super) function: Option<Text>,
    /// The types of a Java method's parameters, such as `int, java.lang.String`, if the log has them.
    pub(super) parameters: Option<Text>,
    /// The sites of the whole tree, in the order of their first message.
    pub(super) sites: Vec<SiteId>,
}

/// A place in a source file. Column 0 means that there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SourcePoint {
    pub(super) file: Text,
    pub(super) line: u32,
    pub(super) column: u32,
}

/// Where a call is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Position {
    Source(SourcePoint),
    /// The message is about every call to the function that is declared here.
    Declaration(SourcePoint),
    Bytecode(u32),
    Unknown,
}

/// What a site hangs from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Parent {
    /// The compiled function itself.
    Root,
    Site(SiteId),
    /// Some inlined copy of this function, but the log does not say which.
    CopyOf(Text),
    /// The compiled function or anything inlined into it.
    Unknown,
}

/// A call that the compiler looked at.
#[derive(Debug)]
pub(super) struct Site {
    pub(super) compilation: CompilationId,
    pub(super) parent: Parent,
    pub(super) position: Position,
    pub(super) callee: Text,
    /// The types of the callee's parameters, as in [`Compilation::parameters`].
    pub(super) parameters: Option<Text>,
    /// The length of the callee's bytecode, or 0 if it has none or the log does not say.
    pub(super) bytecode_size: u32,
    /// What the messages add up to.
    pub(super) outcome: Outcome,
    /// Every message, in the order of the log.
    pub(super) messages: Vec<Text>,
}

/// The inlining decisions and the other remarks of any number of logs.
#[derive(Debug, Default)]
pub struct Decisions {
    texts: IndexSet<Box<str>, FxBuildHasher>,
    /// For each text that is a function's name, the name that profiles use. Few are ever needed.
    readable: Vec<OnceLock<Box<str>>>,
    compilations: Vec<Compilation>,
    sites: Vec<Site>,
    /// Compilers repeat themselves, and each remark is kept once.
    remarks: IndexSet<Remark, FxBuildHasher>,
    runtime_remarks: IndexSet<RuntimeRemark, FxBuildHasher>,
    message_count: usize,
    /// The total length of `texts` and of the remarks.
    text_size: usize,
    /// The receiver classes that HotSpot saw at the virtual calls that it did not inline.
    pub(super) receivers: FxHashMap<SiteId, Vec<Receiver>>,
    /// The Java methods that the logs have with more than one list of parameters.
    pub(super) overloaded: FxHashSet<Text>,
    /// The JVM's command line, which may have changed its inlining limits.
    pub(super) jvm_options: Option<Arc<str>>,
}

impl Decisions {
    /// No decisions yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether no log has held a decision or a remark.
    pub fn is_empty(&self) -> bool {
        self.entry_count() == 0
    }

    /// What the compilers said about loops and loads, in the order of the logs.
    pub fn remarks(&self) -> impl Iterator<Item = &Remark> {
        self.remarks.iter()
    }

    pub(super) fn add_remark(&mut self, remark: Remark) {
        let function = remark.function.as_ref().map_or(0, String::len);
        let size = remark.message.len() + remark.place.file.len() + function;
        if self.remarks.insert(remark) {
            self.text_size += size;
        }
    }

    /// What Go said about the heap, and HotSpot about whole methods, in the order of the logs.
    pub fn runtime_remarks(&self) -> impl Iterator<Item = &RuntimeRemark> {
        self.runtime_remarks.iter()
    }

    pub(super) fn add_runtime_remark(&mut self, remark: RuntimeRemark) {
        let size = remark.text_size();
        if self.runtime_remarks.insert(remark) {
            self.text_size += size;
        }
    }

    /// The value that the JVM was given for the option `-XX:NAME=`, if its log says.
    pub fn jvm_option(&self, name: &str) -> Option<&str> {
        jvm_option(self.jvm_options.as_deref()?, name)
    }

    /// Whether the JVM was told to do without C2, so that C1 has the last word.
    pub fn stops_before_c2(&self) -> bool {
        self.jvm_option("TieredStopAtLevel").is_some_and(|level| ["1", "2", "3"].contains(&level))
    }

    /// The number of call sites and remarks.
    pub(super) fn entry_count(&self) -> usize {
        self.sites.len() + self.remarks.len() + self.runtime_remarks.len()
    }

    /// Fails if the logs have grown past a limit. Readers call this after each line or record, with
    /// the number of entries that they are holding back. That also keeps every id within a `u32`.
    pub(super) fn check_limits(&self, pending: usize) -> Result<(), Error> {
        let entries = [self.entry_count() + pending, self.message_count, self.texts.len()];
        if entries.iter().any(|&count| count > MAX_ENTRIES) {
            Err(Error::TooLarge)
        } else if self.text_size > MAX_TEXT_SIZE {
            Err(Error::TooMuchText)
        } else {
            Ok(())
        }
    }

    pub(super) fn intern(&mut self, text: &str) -> Text {
        let index = self.texts.get_index_of(text).unwrap_or_else(|| {
            self.text_size += text.len();
            self.readable.push(OnceLock::new());
            self.texts.insert_full(text.into()).0
        });
        Text(index as u32)
    }

    /// Interns a message that the caller is going to add to a site.
    pub(super) fn intern_message(&mut self, message: &str) -> Text {
        self.message_count += 1;
        self.intern(message)
    }

    pub(super) fn text(&self, text: Text) -> &str {
        &self.texts[text.0 as usize]
    }

    /// A function's name as profiles spell it, as far as the log allows.
    pub(super) fn name(&self, name: Text, compiler: Compiler) -> &str {
        self.readable[name.0 as usize].get_or_init(|| compiler.readable(self.text(name)).into())
    }

    pub(super) fn add_compilation(
        &mut self,
        compiler: Compiler,
        function: Option<Text>,
    ) -> CompilationId {
        let id = CompilationId(self.compilations.len() as u32);
        self.compilations.push(Compilation {
            compiler,
            function,
            parameters: None,
            sites: Vec::new(),
        });
        id
    }

    /// Adds a site that is a call until a message says otherwise.
    pub(super) fn add_site(
        &mut self,
        compilation: CompilationId,
        parent: Parent,
        position: Position,
        callee: Text,
    ) -> SiteId {
        let id = SiteId(self.sites.len() as u32);
        self.sites.push(Site {
            compilation,
            parent,
            position,
            callee,
            parameters: None,
            bytecode_size: 0,
            outcome: Outcome::Called,
            messages: Vec::new(),
        });
        self.compilations[compilation.0 as usize].sites.push(id);
        id
    }

    /// Appends a message to a site, and notes the outcome that it leaves the site with.
    pub(super) fn record(&mut self, site: SiteId, message: &str, outcome: Outcome) {
        let message = self.intern_message(message);
        let site = self.site_mut(site);
        site.messages.push(message);
        site.outcome = outcome;
    }

    pub(super) fn site(&self, id: SiteId) -> &Site {
        &self.sites[id.0 as usize]
    }

    pub(super) fn site_mut(&mut self, id: SiteId) -> &mut Site {
        &mut self.sites[id.0 as usize]
    }

    pub(super) fn site_count(&self) -> usize {
        self.sites.len()
    }

    pub(super) fn compilation(&self, id: CompilationId) -> &Compilation {
        &self.compilations[id.0 as usize]
    }

    pub(super) fn compilation_mut(&mut self, id: CompilationId) -> &mut Compilation {
        &mut self.compilations[id.0 as usize]
    }

    pub(super) fn compilations(&self) -> impl Iterator<Item = (CompilationId, &Compilation)> {
        self.compilations.iter().enumerate().map(|(index, it)| (CompilationId(index as u32), it))
    }

    /// The name of the function that a compilation compiled.
    pub(super) fn function(&self, id: CompilationId) -> Option<&str> {
        let compilation = self.compilation(id);
        Some(self.name(compilation.function?, compilation.compiler))
    }

    pub(super) fn compiler(&self, site: SiteId) -> Compiler {
        self.compilation(self.site(site).compilation).compiler
    }

    pub(super) fn callee(&self, site: SiteId) -> &str {
        self.name(self.site(site).callee, self.compiler(site))
    }

    /// The function in whose source a site's call is written.
    pub(super) fn caller(&self, id: SiteId) -> Option<&str> {
        let site = self.site(id);
        match site.parent {
            Parent::Root => self.function(site.compilation),
            Parent::Site(parent) => Some(self.callee(parent)),
            Parent::CopyOf(function) => Some(self.name(function, self.compiler(id))),
            Parent::Unknown => None,
        }
    }

    /// The number of inlined calls that a site is within, as far as the log says.
    pub(super) fn depth(&self, site: SiteId) -> usize {
        let parent = |&site: &SiteId| match self.site(site).parent {
            Parent::Site(parent) => Some(parent),
            _ => None,
        };
        std::iter::successors(parent(&site), parent).count()
    }

    pub(super) fn messages(&self, site: SiteId) -> impl Iterator<Item = &str> {
        self.site(site).messages.iter().map(|&message| self.text(message))
    }
}
