//! The calls among a choice of functions.

use std::collections::BTreeMap;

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
    /// Their inclusive cost, by event. Where they recurse, it is an upper bound.
    pub cost: Vec<Option<i64>>,
}

impl Edge {
    /// The edges among `nodes`, which are entries of `summary`.
    pub fn among(summary: &Summary<'_>, nodes: &[&Entry]) -> Result<Vec<Self>, Overflow> {
        let profile = summary.profile();
        let (symbols, events) = (profile.symbols(), profile.events());
        let mut node_of = vec![None; symbols.functions().len()];
        for (index, entry) in nodes.iter().enumerate() {
            entry.functions.iter().for_each(|function| node_of[function.index()] = Some(index));
        }
        let mut costs = BTreeMap::new();
        for (call, values) in profile.parts().iter().flat_map(|part| part.calls()) {
            if let Some(ends) =
                node_of[call.site.function.index()].zip(node_of[call.callee.index()])
            {
                let is_inlined = symbols.routine_of(call.callee).inlined.is_some();
                let cost = costs.entry((ends, is_inlined)).or_insert_with(|| events.empty_row());
                events.combine(cost, values.iter())?;
            }
        }
        let edges = costs.into_iter().map(|(((from, to), is_inlined), mut cost)| {
            events.cap(&mut cost, &nodes[from].inclusive);
            events.cap(&mut cost, &nodes[to].inclusive);
            Self { from, to, is_inlined, cost }
        });
        Ok(edges.collect())
    }
}
