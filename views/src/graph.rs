//! The calls among a choice of functions.

use callgrind_fmt::{Entry, Overflow, Summary};

/// All inlined calls, or all real calls, from one function to another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Edge {
    /// The index of the caller among the nodes.
    pub from: usize,
    /// The index of the callee among the nodes.
    pub to: usize,
    /// Whether the calls were inlined.
    pub is_inlined: bool,
    /// Their inclusive cost, by event.
    pub cost: Vec<Option<i64>>,
    /// Whether `cost` is only an upper bound.
    pub is_bound: bool,
}

impl Edge {
    /// The edges among `nodes`, which are entries of `summary`.
    pub fn among(summary: &Summary<'_>, nodes: &[&Entry]) -> Result<Vec<Self>, Overflow> {
        let (symbols, events) = (summary.profile().symbols(), summary.profile().events());
        let mut node_of = vec![None; symbols.functions().len()];
        for (index, entry) in nodes.iter().enumerate() {
            for function in &entry.functions {
                node_of[function.index()] = Some(index);
            }
        }
        let mut tallies = summary.tally(|step, edges| {
            let caller = step.site.function;
            if let Some(callee) = step.callee
                && let (Some(from), Some(to)) = (node_of[caller.index()], node_of[callee.index()])
                // Among files or objects, the root is in the unknown one but is no part of it.
                && (!summary.is_root(caller) || nodes[from].name == symbols.routine_of(caller).name)
            {
                edges.push((from, to, symbols.routine_of(callee).inlined.is_some()));
            }
        })?;
        tallies.sort_unstable_by_key(|(edge, _)| *edge);
        let edges = tallies.into_iter().map(|((from, to, is_inlined), tally)| {
            let (mut cost, is_bound) = (tally.inclusive, tally.is_bound);
            if is_bound {
                events.cap(&mut cost, &nodes[to].inclusive);
            }
            Self { from, to, is_inlined, cost, is_bound }
        });
        Ok(edges.collect())
    }
}
