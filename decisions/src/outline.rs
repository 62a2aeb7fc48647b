//! The trees of the logs alone.

use rustc_hash::FxHashMap;

use super::model::{CompilationId, Compiler, Decisions, Parent, Position, SiteId, Text};
use super::tree::{Call, Cause, Linkage, Place, Receiver, Tree};

/// The sites of one compilation, under their parents. Those without a known one are at the top.
pub(super) struct Outline(FxHashMap<Option<SiteId>, Vec<SiteId>>);

impl Outline {
    pub(super) fn of(compilation: CompilationId, decisions: &Decisions) -> Self {
        let mut children: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for &site in &decisions.compilation(compilation).sites {
            let parent = match decisions.site(site).parent {
                Parent::Site(parent) => Some(parent),
                _ => None,
            };
            children.entry(parent).or_default().push(site);
        }
        Self(children)
    }

    pub(super) fn children(&self, parent: Option<SiteId>) -> &[SiteId] {
        self.0.get(&parent).map_or(&[], Vec::as_slice)
    }

    /// Walks `top`, which is at `depth`, and all sites below it, each with its depth.
    pub(super) fn subtree(
        &self,
        top: SiteId,
        depth: usize,
    ) -> impl Iterator<Item = (SiteId, usize)> {
        let mut waiting = vec![(top, depth)];
        std::iter::from_fn(move || {
            let (site, depth) = waiting.pop()?;
            waiting.extend(self.children(Some(site)).iter().rev().map(|&it| (it, depth + 1)));
            Some((site, depth))
        })
    }
}

impl Decisions {
    /// A tree for each compilation, in the order of the logs.
    pub fn trees(&self) -> impl Iterator<Item = Tree> {
        self.compilations().map(|(id, _)| {
            let outline = Outline::of(id, self);
            let sites = outline.children(None).iter().flat_map(|&top| outline.subtree(top, 0));
            Tree {
                function: self.shown_function(id),
                compilation: self.jit_compilation(id),
                cost: None,
                calls: sites.map(|(site, depth)| self.call(site, depth)).collect(),
            }
        })
    }

    /// Names one of HotSpot's compilations.
    pub(super) fn jit_compilation(&self, id: CompilationId) -> Option<String> {
        let compilation = self.compilation(id);
        match compilation.compiler {
            Compiler::HotSpot(task) if compilation.function.is_some() => Some(task.describe()),
            _ => None,
        }
    }

    /// Describes a site by what its log says alone.
    pub(super) fn call(&self, id: SiteId, depth: usize) -> Call {
        let site = self.site(id);
        let place = match site.position {
            Position::Source(point) | Position::Declaration(point) => Place {
                file: Some(self.text(point.file).to_owned()),
                line: Some(point.line),
                column: Some(point.column).filter(|&column| column != 0),
                bytecode_index: None,
            },
            Position::Bytecode(index) => Place { bytecode_index: Some(index), ..Place::default() },
            Position::Unknown => Place::default(),
        };
        let host = self.shown_function(site.compilation);
        let caller = match site.parent {
            Parent::Root => host.clone(),
            Parent::Site(parent) => Some(self.shown_callee(parent)),
            Parent::CopyOf(_) | Parent::Unknown => self.caller(id).map(str::to_owned),
        };
        Call {
            caller,
            host,
            callee: self.shown_callee(id),
            place,
            depth,
            outcome: site.outcome,
            messages: self.messages(id).map(str::to_owned).collect(),
            cost: None,
            join: None,
            source: None,
            cause: site.messages.is_empty().then_some(Cause::InlinedWithCaller),
            caller_id: None,
            callee_id: None,
            site: None,
            logged_depth: depth,
            linkage: Linkage::Unknown,
            inliner: Some(self.compiler(id).inliner()),
            bytecode_size: self.bytecode_size(id),
            receivers: self.receivers_at(id),
            inlinability: None,
            overhead_ppb: None,
            is_caller_in_library: false,
            is_callee_in_library: false,
            jvm_options: self.jvm_options.clone(),
        }
    }

    pub(super) fn bytecode_size(&self, site: SiteId) -> Option<u32> {
        Some(self.site(site).bytecode_size).filter(|&size| size > 0)
    }

    pub(super) fn receivers_at(&self, site: SiteId) -> Vec<Receiver> {
        self.receivers.get(&site).cloned().unwrap_or_default()
    }

    fn shown_function(&self, id: CompilationId) -> Option<String> {
        let compilation = self.compilation(id);
        Some(self.shown(compilation.function?, compilation.parameters, compilation.compiler))
    }

    fn shown_callee(&self, id: SiteId) -> String {
        let site = self.site(id);
        self.shown(site.callee, site.parameters, self.compiler(id))
    }

    /// A function's readable name. A Java method gets its parameters if it has overloads.
    fn shown(&self, name: Text, parameters: Option<Text>, compiler: Compiler) -> String {
        let readable = self.name(name, compiler);
        match parameters.filter(|_| self.overloaded.contains(&name)) {
            Some(parameters) => format!("{readable}({})", self.text(parameters)),
            None => readable.to_owned(),
        }
    }
}
