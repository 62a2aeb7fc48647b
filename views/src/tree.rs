//! The inline tree of each real function.

use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::{Entry, ObjectId, Overflow, Profile, RoutineId, Site, Summary};
use rustc_hash::FxHashMap;

use super::layout::Marks;
use super::{Files, Ranking};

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
    /// The cost with its inlined and real calls.
    pub inclusive: Vec<Option<i64>>,
    /// Whether `inclusive` is only an upper bound.
    pub is_bound: bool,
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

        let mut trees: Vec<Self> = Vec::new();
        // By routine id, the index of its node in its tree.
        let mut index_of = vec![0; is_shown.len()];
        // The routines of a profile are in the order of a depth-first walk.
        for mut node in nodes(summary, &is_shown)? {
            let (Some(inlined), Some(tree)) = (symbols[node.routine].inlined, trees.last_mut())
            else {
                trees.push(Self { own: node.own.clone(), nodes: vec![node] });
                continue;
            };
            index_of[node.routine.index()] = tree.nodes.len();
            let parent = &mut tree.nodes[index_of[inlined.parent.index()]];
            parent.children.push(index_of[node.routine.index()]);
            if node.is_bound {
                events.cap(&mut node.inclusive, &parent.inclusive);
            }
            events.combine(&mut tree.own, node.own.iter().copied())?;
            tree.nodes.push(node);
        }
        Ok(trees)
    }

    /// Orders `trees`, and the children of each node, with the costliest first.
    pub fn rank(trees: &mut [Self], ranking: &Ranking<'_>) {
        trees.sort_by(|a, b| {
            ranking.compare([&a.own, &a.nodes[0].inclusive], [&b.own, &b.nodes[0].inclusive])
        });
        for Self { nodes, .. } in trees {
            for index in 0..nodes.len() {
                let mut children = std::mem::take(&mut nodes[index].children);
                children.sort_by(|&a, &b| {
                    ranking.rank.compare(&nodes[a].inclusive, &nodes[b].inclusive)
                });
                nodes[index].children = children;
            }
        }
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
        let mut layouts = BTreeMap::new();
        for (object, marks) in marks {
            layouts.extend(files.layout(object, &marks, "code sizes").map(|it| (object, it)));
        }
        for node in trees.iter_mut().flat_map(|tree| &mut tree.nodes) {
            if let Some(layout) = layouts.get(&symbols[node.routine].object) {
                node.code_bytes = layout.size(symbols, node.routine, &addresses[&node.routine]);
            }
        }
    }
}

/// By routine id, whether it is a copy of `function`, above one or below one.
fn shown_routines(profile: &Profile, function: Option<&Entry>) -> Vec<bool> {
    let symbols = profile.symbols();
    let Some(function) = function else { return vec![true; symbols.routines().len()] };
    let copies = function.functions.iter().map(|&id| symbols[id].routine);

    let mut is_shown = vec![false; symbols.routines().len()];
    for copy in copies.clone() {
        is_shown[copy.index()] = true;
    }
    for (id, routine) in symbols.routines() {
        is_shown[id.index()] |= routine.inlined.is_some_and(|copy| is_shown[copy.parent.index()]);
    }
    for above in copies.flat_map(|copy| symbols.inline_chain(copy)) {
        is_shown[above.index()] = true;
    }
    is_shown
}

/// A node without children for each routine that is shown, in the order of their ids.
fn nodes(summary: &Summary<'_>, is_shown: &[bool]) -> Result<Vec<InlineNode>, Overflow> {
    let (symbols, events) = (summary.profile().symbols(), summary.profile().events());
    let tallies = summary.tally(|step, routines| {
        let routine = symbols[step.site.function].routine;
        // What a routine spends in itself is counted where it is spent, and not at the call too.
        let calls_itself = step.callee.is_some_and(|callee| symbols[callee].routine == routine);
        if is_shown[routine.index()] && !calls_itself {
            routines.push(routine);
        }
    })?;
    let mut tallies: FxHashMap<_, _> = tallies.into_iter().collect();
    let shown = symbols.routines().map(|(id, _)| id).filter(|id| is_shown[id.index()]);
    let nodes = shown.map(|routine| {
        let (own, inclusive, is_bound) = match tallies.remove(&routine) {
            Some(tally) => (tally.own, tally.inclusive, tally.is_bound),
            None => (events.empty_row(), events.empty_row(), false),
        };
        InlineNode { routine, children: Vec::new(), own, inclusive, is_bound, code_bytes: None }
    });
    Ok(nodes.collect())
}
