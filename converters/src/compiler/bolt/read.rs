//! Reads BOLT's YAML into stacks.

use std::fmt::Display;
use std::io::Read;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_saphyr::UserMessageFormatter;
use stacks::{Frame, Function, Index, Object, ProbeDescriptor, Scope, Stacks};
use symbols::binary::{Binary, Symbol};
use symbols::probes::{ProbeTable, guid_of};

use super::costs::{self, Charge, Columns};
use super::error::{Fault, ImportError};
use super::names::{self, Names};
use super::schema::{self, Document};
use super::tree::{Node, Tree};

/// How large a profile may be.
#[derive(Clone, Copy)]
struct Limits {
    bytes: u64,
    /// The maps, lists and scalars. A map becomes a struct of up to 150 bytes, however short it is.
    nodes: usize,
}

const LIMITS: Limits = Limits { bytes: 256 << 20, nodes: 1 << 24 };

/// How deeply a document may nest. BOLT's profiles have seven levels.
const MAX_DEPTH: usize = 32;

/// Whether a file that starts with `head` is a BOLT YAML profile.
pub(crate) fn is_bolt_yaml(head: &[u8]) -> bool {
    let mut lines = head.split(|&byte| byte == b'\n');
    lines.any(|line| line.trim_ascii_start().starts_with(b"profile-version:"))
}

/// Reads a profile in any of BOLT's schemas, and gives it with warnings.
///
/// The file knows inlined functions only by GUID. `binary` gives them names, and blocks addresses.
pub fn read_bolt_yaml(
    input: impl Read,
    binary: Option<&Binary>,
) -> Result<(Stacks, Vec<String>), ImportError> {
    let document = parse(input, LIMITS)?;
    let columns = Columns::used_by(&document).ok_or(ImportError::NoCounts)?;
    let build = binary.map(|binary| Build::new(binary, &document)).transpose()?;
    let no_probes = ProbeTable::default();
    let mut importer = Importer {
        object: Arc::new(object_of(&document, binary)),
        table: build.as_ref().and_then(|build| build.table.as_ref()).unwrap_or(&no_probes),
        build: build.as_ref(),
        by_id: FxHashMap::default(),
        by_guid: FxHashMap::default(),
        unnamed: 0,
        stacks: Stacks::new(columns.events()),
        columns,
    };
    importer.stacks.command = Some(document.header.binary_name.clone());

    let hosts = document.functions.iter().map(|function| importer.declare(function, &document));
    for host in hosts.collect::<Result<Vec<_>, _>>()? {
        let function = host.entry;
        importer.charge(host).map_err(|fault| fault.within(&function.name))?;
    }
    let unnamed = importer.unnamed;
    let warning = format!("inlined functions that are known only by their GUID: {unnamed}");
    Ok((importer.stacks, Vec::from_iter((unnamed > 0).then_some(warning))))
}

fn parse(input: impl Read, limits: Limits) -> Result<Document, ImportError> {
    let unreadable = |error: &dyn Display| ImportError::Schema(error.to_string());
    let mut bytes = Vec::new();
    let mut input = inlinegrind_text::decode(input).take(limits.bytes + 1);
    if input.read_to_end(&mut bytes).map_err(|error| unreadable(&error))? as u64 > limits.bytes {
        return Err(ImportError::TooLarge(limits.bytes));
    }
    let options = serde_saphyr::options! {
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: limits.nodes,
            max_depth: MAX_DEPTH,
            max_aliases: 0,
            // The limits for the bytes and the nodes bound these.
            max_events: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
        },
    };
    let document: Document =
        serde_saphyr::from_str_with_options(&String::from_utf8_lossy(&bytes), options)
            .map_err(|error| unreadable(&error.render_with_formatter(&UserMessageFormatter)))?;
    match document.header.profile_version {
        1 => Ok(document),
        version => Err(ImportError::Version(version)),
    }
}

fn object_of(document: &Document, binary: Option<&Binary>) -> Object {
    let Some(binary) = binary else { return Object::new(&document.header.binary_name) };
    let mut object = Object::new(binary.path().to_string_lossy());
    object.build_id = binary.build_id().map(<[u8]>::to_vec);
    object.found = Some(binary.path().to_owned());
    object
}

/// The binary that the profile should describe.
struct Build<'a> {
    path: String,
    names: Names<'a>,
    table: Option<ProbeTable>,
}

impl<'a> Build<'a> {
    fn new(binary: &'a Binary, document: &'a Document) -> Result<Self, ImportError> {
        let path = binary.path().display().to_string();
        let table = ProbeTable::read(binary).map_err(|e| ImportError::Probes(path.clone(), e))?;
        let build = Self { path, names: Names::new(binary), table };
        let recorded = document.header.binary_build_id.as_deref();
        let recorded = recorded.filter(|id| !["", "<unknown>"].contains(id));
        let difference = match (recorded, binary.build_id().map(hex::encode)) {
            (Some(recorded), Some(own)) => (!recorded.eq_ignore_ascii_case(&own))
                .then(|| format!("its build id is {recorded}, and the binary's is {own}")),
            _ => (document.functions.iter().map(|function| &function.name))
                .find(|name| !names::is_invented(name) && build.names.find(name).is_none())
                .map(|name| format!("the binary has no function {name}")),
        };
        difference.map_or(Ok(()), |difference| Err(build.differs(difference)))?;
        Ok(build)
    }

    fn check(&self, node: &Node) -> Result<(), ImportError> {
        let lacking = || self.differs("the binary has no pseudo probes".to_owned());
        match (self.table.as_ref().ok_or_else(lacking)?.descriptor(node.guid), node.hash) {
            (Some(own), Some(hash)) if own.hash != hash => Err(self.differs(format!(
                "its probe hash for {} is {hash:#x}, and the binary's is {:#x}",
                own.name, own.hash
            ))),
            _ => Ok(()),
        }
    }

    fn differs(&self, difference: String) -> ImportError {
        ImportError::OtherBuild { binary: self.path.clone(), difference }
    }
}

/// A real function of the profile.
struct Host<'a> {
    entry: &'a schema::Function,
    function: Arc<Function>,
    symbol: Option<Symbol<'a>>,
    tree: Tree<'a>,
}

struct Importer<'a> {
    object: Arc<Object>,
    build: Option<&'a Build<'a>>,
    table: &'a ProbeTable,
    /// The frame of each function as a callee.
    by_id: FxHashMap<u32, Frame>,
    by_guid: FxHashMap<u64, Arc<Function>>,
    unnamed: usize,
    columns: Columns,
    stacks: Stacks,
}

impl<'a> Importer<'a> {
    fn declare(
        &mut self,
        entry: &'a schema::Function,
        document: &Document,
    ) -> Result<Host<'a>, ImportError> {
        let symbol = self.build.and_then(|build| build.names.find(&entry.name));
        let tree = Tree::new(entry, &document.pseudo_probe_desc, symbol.map(|s| (self.table, s)));
        let tree = tree.map_err(|fault| fault.within(&entry.name))?;
        if let Some(build) = self.build {
            tree.nodes().iter().try_for_each(|node| build.check(node))?;
        }
        let name = names::symbol_in(&entry.name);
        let mut function = Function::from_symbol(name);
        function.probe =
            tree.nodes().first().map(|n| ProbeDescriptor { guid: n.guid, hash: n.hash });
        let function = Arc::new(function);
        let (object, start) = (Arc::clone(&self.object), symbol.map(|symbol| symbol.start.0));
        let mut callee = Frame::new(Some(object), start, vec![Scope::of(Arc::clone(&function))]);
        callee.entry = start;
        self.by_id.insert(entry.fid, callee);
        if function.probe.is_some() {
            self.by_guid.insert(guid_of(name), Arc::clone(&function));
        }
        Ok(Host { entry, function, symbol, tree })
    }

    fn charge(&mut self, mut host: Host<'_>) -> Result<(), Fault> {
        for charge in costs::of(host.entry, &mut host.tree)? {
            let mut stack = vec![self.frame(&host, &charge)];
            let unknown = || Frame::new(None, None, Vec::new());
            stack.extend(
                charge.callee.map(|id| self.by_id.get(&id).map_or_else(unknown, Frame::clone)),
            );
            let stack: Vec<_> = stack.into_iter().map(|f| self.stacks.add_frame(f)).collect();
            let added = self.stacks.add(&stack, &self.columns.row(charge.cost)?);
            added.or(Err(Fault::Overflow))?;
        }
        Ok(())
    }

    fn frame(&mut self, host: &Host<'_>, charge: &Charge) -> Frame {
        let mut scopes = Vec::new();
        let mut probe = charge.probe;
        let mut push = |function, probe: u32| {
            let mut scope = Scope::of(function);
            scope.location.index = (probe > 0).then_some(Index::Probe(probe));
            scopes.push(scope);
        };
        let mut inlined: Vec<_> = host.tree.ancestors(charge.node).collect();
        inlined.pop();
        for node in inlined {
            push(self.inlined_function(node), probe);
            probe = node.call_site;
        }
        push(Arc::clone(&host.function), probe);
        scopes.reverse();

        // Offsets have 16 bits, which in a longer function name no one place.
        let symbol = host.symbol.filter(|symbol| symbol.end.0 - symbol.start.0 <= 1 << 16);
        let address = symbol.map(|symbol| symbol.start.0.saturating_add(charge.offset));
        let mut frame = Frame::new(Some(Arc::clone(&self.object)), address, scopes);
        frame.entry = symbol.map(|symbol| symbol.start.0);
        frame
    }

    fn inlined_function(&mut self, node: &Node) -> Arc<Function> {
        Arc::clone(self.by_guid.entry(node.guid).or_insert_with(|| {
            let mut function = self.table.function(node.guid);
            if self.table.descriptor(node.guid).is_none() {
                function.probe = Some(ProbeDescriptor { guid: node.guid, hash: node.hash });
                self.unnamed += 1;
            }
            Arc::new(function)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_may_reach_its_limits_but_not_pass_them() {
        let text = "header: { profile-version: 1, binary-name: app }\nfunctions: []";
        let error = |bytes, nodes| parse(text.as_bytes(), Limits { bytes, nodes }).err();
        let size = text.len() as u64;
        assert!(error(size, 9).is_none());
        assert!(matches!(error(size - 1, 9), Some(ImportError::TooLarge(_))));
        assert!(matches!(error(size, 8), Some(ImportError::Schema(_))));
    }
}
