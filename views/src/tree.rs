//! The inline tree of each real function.

use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::{Entry, ObjectId, Overflow, Profile, RoutineId, Site, Summary};

use super::Files;
use super::layout::Marks;

/// A real function and the copies that were inlined into it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InlineTree {
    /// The real function first, and each copy after its parent.
    pub nodes: Vec<InlineNode>,
    /// The self cost of all nodes together, by event.
    pub own: Vec<Option<i64>>,
}

/// A real function or an inlined copy, over all its recursion levels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InlineNode {
    /// Its name, call site and probe are in the profile's symbols.
    pub routine: RoutineId,
    /// The indexes in the tree of what is inlined directly into it.
    pub children: Vec<usize>,
    /// The cost of its own instructions, by event.
    pub own: Vec<Option<i64>>,
    /// The cost with its inlined and real calls. Where those recurse, it is an upper bound.
    pub inclusive: Vec<Option<i64>>,
    /// The size of its code with that of its children, after [`InlineTree::measure`].
    pub code_bytes: Option<u64>,
}

impl InlineTree {
    /// The tree of every real function, even if nothing is inlined into it.
    ///
    /// With `function`, only the branches that lead to it and what is below it.
    pub fn all(summary: &Summary<'_>, function: Option<&Entry>) -> Result<Vec<Self>, Overflow> {
        let (symbols, events) = (summary.profile().symbols(), summary.profile().events());
        let is_shown = shown_routines(summary.profile(), function);
        let mut bounds = vec![None; is_shown.len()];
        symbols
            .functions()
            .for_each(|(id, node)| bounds[node.routine.index()] = Some(summary.entry_of(id)));

        let mut trees: Vec<Self> = Vec::new();
        let mut places = vec![0; is_shown.len()];
        // The routines of a profile are in the order of a depth-first walk.
        for mut node in nodes(summary.profile(), &is_shown)? {
            let routine = node.routine;
            bounds[routine.index()]
                .inspect(|entry| events.cap(&mut node.inclusive, &entry.inclusive));
            match (symbols[routine].inlined, trees.last_mut()) {
                (Some(copy), Some(tree)) => {
                    places[routine.index()] = tree.nodes.len();
                    let parent = &mut tree.nodes[places[copy.parent.index()]];
                    parent.children.push(places[routine.index()]);
                    events.cap(&mut node.inclusive, &parent.inclusive);
                    events.combine(&mut tree.own, node.own.iter().copied())?;
                    tree.nodes.push(node);
                }
                _ => trees.push(Self { own: node.own.clone(), nodes: vec![node] }),
            }
        }
        Ok(trees)
    }

    /// Fills in the code bytes of `trees` from the binaries that are at hand.
    pub fn measure(trees: &mut [Self], profile: &Profile, files: &mut Files<'_>) {
        let symbols = profile.symbols();
        let nodes = trees.iter().flat_map(|tree| &tree.nodes);
        let mut addresses: BTreeMap<RoutineId, BTreeSet<u64>> =
            nodes.map(|node| (node.routine, BTreeSet::new())).collect();
        let mut marks = BTreeMap::<ObjectId, Marks>::new();
        let mut note = |routine: RoutineId, site: &Site| {
            if let Some(addresses) =
                addresses.get_mut(&routine).filter(|_| site.position.instr != 0)
            {
                addresses.insert(site.position.instr);
                marks.entry(symbols[routine].object).or_default().add(symbols, site);
            }
        };
        for part in profile.parts() {
            part.costs().for_each(|(site, _)| note(symbols[site.function].routine, site));
            for (call, _) in part.calls() {
                note(symbols[call.site.function].routine, &call.site);
                if symbols.routine_of(call.callee).inlined.is_some() {
                    note(symbols[call.callee].routine, &call.site);
                }
            }
        }
        for (object, marks) in marks {
            let Some(layout) = files.layout(object, &marks, "code sizes") else { continue };
            let nodes = trees.iter_mut().flat_map(|tree| &mut tree.nodes);
            for node in nodes.filter(|node| symbols[node.routine].object == object) {
                node.code_bytes = layout.size(symbols, node.routine, &addresses[&node.routine]);
            }
        }
    }
}

/// By routine id, whether it is a copy of `function`, above one or below one.
fn shown_routines(profile: &Profile, function: Option<&Entry>) -> Vec<bool> {
    let symbols = profile.symbols();
    let mut is_shown = vec![function.is_none(); symbols.routines().len()];
    let copies = function.iter().flat_map(|entry| &entry.functions).map(|&id| symbols[id].routine);
    copies.clone().for_each(|copy| is_shown[copy.index()] = true);
    for (id, routine) in symbols.routines() {
        is_shown[id.index()] |= routine.inlined.is_some_and(|copy| is_shown[copy.parent.index()]);
    }
    copies
        .flat_map(|copy| symbols.inline_chain(copy))
        .for_each(|above| is_shown[above.index()] = true);
    is_shown
}

fn nodes(
    profile: &Profile,
    is_shown: &[bool],
) -> Result<impl Iterator<Item = InlineNode> + use<>, Overflow> {
    let (symbols, events) = (profile.symbols(), profile.events());
    let new = |routine| {
        let (own, inclusive) = (events.empty_row(), events.empty_row());
        InlineNode { routine, children: Vec::new(), own, inclusive, code_bytes: None }
    };
    let mut nodes: Vec<_> =
        symbols.routines().map(|(id, _)| is_shown[id.index()].then(|| new(id))).collect();
    for part in profile.parts() {
        for (site, values) in part.costs() {
            if let Some(node) = &mut nodes[symbols[site.function].routine.index()] {
                events.combine(&mut node.own, values.iter())?;
                events.combine(&mut node.inclusive, values.iter())?;
            }
        }
        for (call, values) in part.calls() {
            let (from, to) = (symbols[call.site.function].routine, symbols[call.callee].routine);
            if let Some(node) = nodes[from.index()].as_mut().filter(|_| from != to) {
                events.combine(&mut node.inclusive, values.iter())?;
            }
        }
    }
    Ok(nodes.into_iter().flatten())
}
