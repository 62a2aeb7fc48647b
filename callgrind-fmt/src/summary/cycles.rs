//! Finds the cycles of a call graph, by Kosaraju's algorithm and without recursion.

use crate::Profile;

/// One search gives up after this many edges, and all the searches of a graph after that many.
const EDGES_PER_SEARCH: usize = 20_000;
const EDGES_PER_GRAPH: usize = 50_000_000;

/// A directed graph and its strongly connected components.
pub(super) struct Cycles {
    graph: Graph,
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
        self.graph.successors(node)
    }

    pub(super) fn new(nodes: usize, edges: &[(usize, usize)]) -> Self {
        let forward = Graph::new(nodes, edges.iter().copied());
        let backward = Graph::new(nodes, edges.iter().map(|&(from, to)| (to, from)));
        let mut finished = Vec::with_capacity(nodes);
        let mut walk = Walk { seen: vec![false; nodes], path: Vec::new() };
        for root in 0..nodes {
            walk.visit(&forward, root, |node| finished.push(node));
        }

        let mut component = vec![0; nodes];
        let mut sizes = Vec::new();
        walk.seen.fill(false);
        for &root in finished.iter().rev() {
            let mut size = 0;
            walk.visit(&backward, root, |node| {
                component[node] = sizes.len();
                size += 1;
            });
            if size > 0 {
                sizes.push(size);
            }
        }
        let visits = Vec::new();
        Self { graph: forward, component, sizes, visits, searches: 0, edges_left: EDGES_PER_GRAPH }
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
            let next = self.graph.successors(node);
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

struct Graph {
    /// The edges of node `n` are `targets[starts[n]..starts[n + 1]]`.
    starts: Vec<usize>,
    targets: Vec<usize>,
}

impl Graph {
    fn new(nodes: usize, edges: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut starts = vec![0; nodes + 1];
        for (from, _) in edges.clone() {
            starts[from] += 1;
        }
        for node in 0..nodes {
            starts[node + 1] += starts[node];
        }
        let mut targets = vec![0; starts[nodes]];
        for (from, to) in edges {
            starts[from] -= 1;
            targets[starts[from]] = to;
        }
        Self { starts, targets }
    }

    fn successors(&self, node: usize) -> &[usize] {
        &self.targets[self.starts[node]..self.starts[node + 1]]
    }
}

/// A depth-first walk.
struct Walk {
    seen: Vec<bool>,
    /// Each node from the root down, with the number of its edges that have been followed.
    path: Vec<(usize, usize)>,
}

impl Walk {
    /// Visits what `root` reaches and was not seen before, each node after those below it.
    fn visit(&mut self, graph: &Graph, root: usize, mut finish: impl FnMut(usize)) {
        if !std::mem::replace(&mut self.seen[root], true) {
            self.path.push((root, 0));
        }
        while let Some((node, followed)) = self.path.last_mut() {
            let Some(&next) = graph.successors(*node).get(*followed) else {
                finish(*node);
                self.path.pop();
                continue;
            };
            *followed += 1;
            if !std::mem::replace(&mut self.seen[next], true) {
                self.path.push((next, 0));
            }
        }
    }
}
