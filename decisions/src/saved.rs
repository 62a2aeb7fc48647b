//! Keeps what the logs say about the code that has cost in the profile itself, so that no later
//! command needs them. Each record is one line of JSON, which `docs/format.md` describes.

use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::{Name, Profile};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use symbols::Finder;

use crate::join::Explanation;
use crate::limits::MAX_DEPTH;
use crate::model::{CompilationId, Compiler, Decisions, Parent, Position, SiteId, SourcePoint};
use crate::names;
use crate::remark::{Remark, SourcePlace};
use crate::runtime::{Escape, RuntimeRemark};
use crate::tree::{Outcome, Receiver};

/// A compilation with more sites than this takes several records, so that no line is too long.
const SITES_PER_RECORD: usize = 1000;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Remark(Remark),
    Compilation(SavedCompilation),
    RuntimeRemark(RuntimeRemark),
    /// Those of the JVM's options that can be limits on compiling or inlining.
    JvmOptions(String),
    /// This one is not from a log. It is written when a source map is followed.
    GeneratedName(GeneratedName),
}

/// The name under which a JavaScript function ran, which is the one that V8's trace has.
#[derive(Serialize, Deserialize)]
pub(crate) struct GeneratedName {
    /// Where the function is declared in the source.
    pub(crate) file: String,
    pub(crate) line: u32,
    /// Its name there. Both names are empty for an anonymous function.
    pub(crate) name: String,
    pub(crate) generated: String,
}

/// The functions of `profile` that a source map has renamed.
pub(crate) fn generated_names(profile: &Profile) -> impl Iterator<Item = GeneratedName> {
    let lines = profile.remarks().into_iter().map(Name::as_bytes);
    let lines = lines.filter(|line| line.starts_with(b"{\"generated_name\""));
    lines.filter_map(|line| match serde_json::from_slice(line) {
        Ok(Record::GeneratedName(name)) => Some(name),
        _ => None,
    })
}

#[derive(Serialize, Deserialize)]
struct SavedCompilation {
    /// Its place among the compilations of the logs, of which later ones can overrule earlier ones.
    order: usize,
    compiler: Compiler,
    function: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parameters: Option<String>,
    /// A site comes after the one that it hangs from.
    sites: Vec<SavedSite>,
}

#[derive(Serialize, Deserialize)]
struct SavedSite {
    parent: SavedParent,
    position: SavedPosition,
    callee: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parameters: Option<String>,
    bytecode_size: u32,
    outcome: Outcome,
    messages: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    receivers: Vec<Receiver>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_overloaded: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedParent {
    Root,
    /// By its index in the record.
    Site(usize),
    CopyOf(String),
    Unknown,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedPosition {
    Source(SourcePlace),
    Declaration(SourcePlace),
    Bytecode(u32),
    Unknown,
}

impl Decisions {
    /// Saves in `profile` the remarks and decisions on the code that ran, in place of any it had.
    pub fn save_in(&self, profile: &mut Profile, finder: &Finder) {
        let joined = Explanation::new(profile, 0, self, finder, &stacks::Libraries::default())
            .joined_sites();
        let options = self.jvm_options.as_deref().map(|options| {
            let is_limit =
                |option: &str| option.contains("Inline") || option.contains("TieredStop");
            let limits = options.split(' ').filter(|it| it.starts_with("-XX:") && is_limit(it));
            Record::JvmOptions(Vec::from_iter(limits).join(" "))
        });
        let records = self.saved_compilations(profile, &joined).map(Record::Compilation);
        let remarks = self.remarks_on_code_that_ran(profile).cloned().map(Record::Remark);
        let others = self.runtime_remarks_on_code_that_ran(profile).cloned();
        let records = records.chain(remarks).chain(others.map(Record::RuntimeRemark));
        let records =
            records.chain(options).chain(generated_names(profile).map(Record::GeneratedName));
        let lines =
            records.filter_map(|it| serde_json::to_string(&it).ok()).map(Name::from).collect();
        profile.set_remarks(lines);
    }

    /// What [`Decisions::save_in`] left in `profile`. Records of a later version are passed over.
    pub fn saved_in(profile: &Profile) -> Self {
        let mut decisions = Self::new();
        let mut compilations = Vec::new();
        for line in profile.remarks() {
            match serde_json::from_slice(line.as_bytes()) {
                Ok(Record::Remark(remark)) => decisions.add_remark(remark),
                Ok(Record::Compilation(compilation)) => compilations.push(compilation),
                Ok(Record::JvmOptions(options)) => decisions.jvm_options = Some(options.into()),
                Ok(Record::RuntimeRemark(remark)) => decisions.add_runtime_remark(remark),
                Ok(Record::GeneratedName(_)) | Err(_) => {}
            }
        }
        compilations.sort_by_key(|compilation| compilation.order);
        let mut known = FxHashMap::default();
        for saved in compilations {
            let function = saved.function.as_deref().map(|name| decisions.intern(name));
            let add = || decisions.add_compilation(saved.compiler, function);
            let id = *known.entry((saved.order, saved.compiler, function)).or_insert_with(add);
            decisions.load(id, saved);
        }
        decisions
    }

    /// A loop's own line may have no sample, so a remark is kept if any line of its file has cost.
    /// That holds only for files of a function that ran, where the log names the function.
    fn remarks_on_code_that_ran<'a>(
        &'a self,
        profile: &'a Profile,
    ) -> impl Iterator<Item = &'a Remark> {
        let symbols = profile.symbols();
        let files: FxHashSet<_> = symbols.files().map(|(_, path)| path.basename()).collect();
        let stems = stems_of_real_functions(profile);
        self.remarks().filter(move |remark| {
            files.contains(names::file_name(&remark.place.file).as_bytes())
                && remark.function.as_ref().is_none_or(|name| stems.contains(&names::stem(name)))
        })
    }

    /// The escapes on lines that are in some stack, and the remarks on methods that ran.
    fn runtime_remarks_on_code_that_ran(
        &self,
        profile: &Profile,
    ) -> impl Iterator<Item = &RuntimeRemark> {
        let symbols = profile.symbols();
        let tables = profile.parts().iter().filter_map(|part| part.stacks());
        let places = tables.flat_map(|table| table.frames()).map(|frame| frame.at);
        let inlined = symbols.routines().filter_map(|(_, routine)| Some(routine.inlined?.site));
        let lines: FxHashSet<_> =
            places.chain(inlined).map(|at| (symbols[at.file].basename(), at.line)).collect();
        let names = symbols.routines().map(|(_, routine)| routine.name.to_str());
        let methods: FxHashSet<_> = names.map(|it| names::java_method(&it).to_owned()).collect();
        self.runtime_remarks().filter(move |remark| match remark {
            RuntimeRemark::Escape(Escape { place, .. }) => {
                lines.contains(&(names::file_name(&place.file).as_bytes(), place.line))
            }
            RuntimeRemark::NotCompilable { method, .. } => methods.contains(method),
            RuntimeRemark::CodeCacheFull => true,
        })
    }

    /// The compilations that have a joined site. One of a function that ran is kept even without,
    /// since it shows that the logs cover the function.
    fn saved_compilations(
        &self,
        profile: &Profile,
        joined: &BTreeSet<SiteId>,
    ) -> impl Iterator<Item = SavedCompilation> {
        let stems = stems_of_real_functions(profile);
        self.compilations().enumerate().flat_map(move |(order, (id, compilation))| {
            let sites =
                Vec::from_iter(compilation.sites.iter().copied().filter(|it| joined.contains(it)));
            let mut chunks = Vec::from_iter(sites.chunks(SITES_PER_RECORD));
            if chunks.is_empty()
                && self.function(id).is_some_and(|it| stems.contains(&names::stem(it)))
            {
                chunks.push(&[]);
            }
            let record = |sites| SavedCompilation {
                order,
                compiler: compilation.compiler,
                function: compilation.function.map(|name| self.text(name).to_owned()),
                parameters: compilation.parameters.map(|list| self.text(list).to_owned()),
                sites: self.saved_sites(sites),
            };
            Vec::from_iter(chunks.into_iter().map(record))
        })
    }

    /// Some sites, with all those that they hang from.
    fn saved_sites(&self, sites: &[SiteId]) -> Vec<SavedSite> {
        let parent = |&site: &SiteId| match self.site(site).parent {
            Parent::Site(parent) => Some(parent),
            _ => None,
        };
        let mut indexes = BTreeMap::new();
        let mut saved = Vec::new();
        for &site in sites {
            let chain = std::iter::successors(Some(site), parent);
            let missing = Vec::from_iter(chain.take_while(|site| !indexes.contains_key(site)));
            for site in missing.into_iter().rev() {
                saved.push(self.saved_site(site, &indexes));
                indexes.insert(site, indexes.len());
            }
        }
        saved
    }

    fn saved_site(&self, id: SiteId, indexes: &BTreeMap<SiteId, usize>) -> SavedSite {
        let site = self.site(id);
        let text = |text| self.text(text).to_owned();
        let place =
            |SourcePoint { file, line, column }| SourcePlace { file: text(file), line, column };
        SavedSite {
            parent: match site.parent {
                Parent::Root => SavedParent::Root,
                Parent::Site(parent) => SavedParent::Site(indexes[&parent]),
                Parent::CopyOf(function) => SavedParent::CopyOf(text(function)),
                Parent::Unknown => SavedParent::Unknown,
            },
            position: match site.position {
                Position::Source(point) => SavedPosition::Source(place(point)),
                Position::Declaration(point) => SavedPosition::Declaration(place(point)),
                Position::Bytecode(index) => SavedPosition::Bytecode(index),
                Position::Unknown => SavedPosition::Unknown,
            },
            callee: text(site.callee),
            parameters: site.parameters.map(text),
            bytecode_size: site.bytecode_size,
            outcome: site.outcome,
            messages: self.messages(id).map(str::to_owned).collect(),
            receivers: self.receivers.get(&id).cloned().unwrap_or_default(),
            is_overloaded: self.overloaded.contains(&site.callee),
        }
    }

    fn load(&mut self, compilation: CompilationId, saved: SavedCompilation) {
        self.compilation_mut(compilation).parameters = saved.parameters.map(|it| self.intern(&it));
        // Each site so far, with the number of sites above it.
        let mut loaded: Vec<(SiteId, usize)> = Vec::new();
        for site in saved.sites {
            let (parent, depth) = match &site.parent {
                SavedParent::Root => (Parent::Root, 0),
                SavedParent::Site(index) => match loaded.get(*index) {
                    Some(&(parent, depth)) if depth < MAX_DEPTH => {
                        (Parent::Site(parent), depth + 1)
                    }
                    _ => (Parent::Unknown, 0),
                },
                SavedParent::CopyOf(function) => (Parent::CopyOf(self.intern(function)), 0),
                SavedParent::Unknown => (Parent::Unknown, 0),
            };
            loaded.push((self.load_site(compilation, parent, site), depth));
        }
    }

    fn load_site(
        &mut self,
        compilation: CompilationId,
        parent: Parent,
        saved: SavedSite,
    ) -> SiteId {
        let mut point = |SourcePlace { file, line, column }| SourcePoint {
            file: self.intern(&file),
            line,
            column,
        };
        let position = match saved.position {
            SavedPosition::Source(place) => Position::Source(point(place)),
            SavedPosition::Declaration(place) => Position::Declaration(point(place)),
            SavedPosition::Bytecode(index) => Position::Bytecode(index),
            SavedPosition::Unknown => Position::Unknown,
        };
        let callee = self.intern(&saved.callee);
        let id = self.add_site(compilation, parent, position, callee);
        for message in &saved.messages {
            self.record(id, message, saved.outcome);
        }
        let parameters = saved.parameters.map(|list| self.intern(&list));
        let site = self.site_mut(id);
        site.parameters = parameters;
        site.bytecode_size = saved.bytecode_size;
        site.outcome = saved.outcome;
        if !saved.receivers.is_empty() {
            self.receivers.insert(id, saved.receivers);
        }
        if saved.is_overloaded {
            self.overloaded.insert(callee);
        }
        id
    }
}

fn stems_of_real_functions(profile: &Profile) -> FxHashSet<String> {
    let real = profile.symbols().routines().filter(|(_, routine)| routine.inlined.is_none());
    real.map(|(_, routine)| names::stem(&routine.name.to_str())).collect()
}
