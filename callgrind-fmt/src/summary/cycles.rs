//! Finds the cycles of a call graph.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::Profile;

/// One search gives up after this many edges, and all the searches of a graph after that many.
const EDGES_PER_SEARCH: usize = 20_000;
const EDGES_PER_GRAPH: usize = 50_000_000;

/// A directed graph and its strongly connected components.
pub(super) struct Cycles {
    /// For each node, those that it leads to directly.
    successors: Vec<Vec<usize>>,
    /// For each node, a number that it shares with exactly the nodes that it is in a cycle with. No
    /// edge leads to a lower number.
    component: Vec<usize>,
    /// The number of nodes in each component.
    sizes: Vec<usize>,
    /// For each node, the number of the last search that came to it.
    visits: Vec<usize>,
    searches: usize,
    edges_left: usize,
}

impl Cycles {
    /// The graph whose nodes are the function ids of `profile`.
    pub(super) fn of_nodes(profile: &Profile) -> Self {
        let calls = profile.parts().iter().flat_map(|part| part.calls());
        let edges = calls.map(|(call, _)| (call.site.function.index(), call.callee.index()));
        Self::new(profile.symbols().functions().len(), &edges.collect::<Vec<_>>())
    }

    /// The nodes that `node` leads to directly.
    pub(super) fn successors(&self, node: usize) -> &[usize] {
        &self.successors[node]
    }

    pub(super) fn new(nodes: usize, edges: &[(usize, usize)]) -> Self {
        let mut graph = DiGraph::<(), ()>::with_capacity(nodes, edges.len());
        let ids = Vec::from_iter((0..nodes).map(|_| graph.add_node(())));
        let mut successors = vec![Vec::new(); nodes];
        for &(from, to) in edges {
            graph.add_edge(ids[from], ids[to], ());
            successors[from].push(to);
        }

        // This algorithm does not recurse, and so a deep graph cannot overflow the stack.
        let mut component = vec![0; nodes];
        let mut sizes = Vec::new();
        for members in kosaraju_scc(&graph).into_iter().rev() {
            members.iter().for_each(|member| component[member.index()] = sizes.len());
            sizes.push(members.len());
        }
        let visits = Vec::new();
        Self { successors, component, sizes, visits, searches: 0, edges_left: EDGES_PER_GRAPH }
    }

    pub(super) fn component(&self, node: usize) -> usize {
        self.component[node]
    }

    pub(super) fn component_count(&self) -> usize {
        self.sizes.len()
    }

    /// Whether `node` is in a cycle with another node.
    pub(super) fn is_in_cycle(&self, node: usize) -> bool {
        self.sizes[self.component[node]] > 1
    }

    /// Whether any of `sources` is, or may lead to, any of `targets`. To keep the time linear, it
    /// says yes once a search grows long.
    pub(super) fn may_reach(&mut self, sources: &[usize], targets: &[usize]) -> bool {
        let mut components: Vec<usize> = targets.iter().map(|&it| self.component[it]).collect();
        components.sort_unstable();
        let Some(&furthest) = components.last() else { return false };

        self.visits.resize(self.component.len(), 0);
        self.searches += 1;
        let give_up_at = self.edges_left.saturating_sub(EDGES_PER_SEARCH);
        let mut pending = sources.to_vec();
        while let Some(node) = pending.pop() {
            if self.component[node] > furthest || self.visits[node] == self.searches {
                continue;
            }
            self.visits[node] = self.searches;
            let next = &self.successors[node];
            let is_too_long = self.edges_left < give_up_at + next.len();
            if is_too_long || components.binary_search(&self.component[node]).is_ok() {
                return true;
            }
            self.edges_left -= next.len();
            pending.extend(next);
        }
        false
    }
}
