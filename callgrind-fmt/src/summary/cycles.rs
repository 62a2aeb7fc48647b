//! Finds the cycles of a call graph, by Kosaraju's algorithm and without recursion.

/// For each node, a number that it shares with exactly those nodes that it is in a cycle with.
pub(super) fn components(nodes: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let forward = Graph::new(nodes, edges.iter().copied());
    let backward = Graph::new(nodes, edges.iter().map(|&(from, to)| (to, from)));
    let mut finished = Vec::with_capacity(nodes);
    let mut seen = vec![false; nodes];
    (0..nodes).for_each(|root| forward.search(root, &mut seen, |node| finished.push(node)));

    let mut component = vec![0; nodes];
    seen.fill(false);
    for &root in finished.iter().rev() {
        backward.search(root, &mut seen, |node| component[node] = root);
    }
    component
}

struct Graph {
    /// The edges of node `n` are `targets[starts[n]..starts[n + 1]]`.
    starts: Vec<usize>,
    targets: Vec<usize>,
}

impl Graph {
    fn new(nodes: usize, edges: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut starts = vec![0; nodes + 1];
        edges.clone().for_each(|(from, _)| starts[from] += 1);
        (0..nodes).for_each(|node| starts[node + 1] += starts[node]);
        let mut targets = vec![0; starts[nodes]];
        for (from, to) in edges {
            starts[from] -= 1;
            targets[starts[from]] = to;
        }
        Self { starts, targets }
    }

    /// Visits what `root` reaches and was not seen before, each node after those below it.
    fn search(&self, root: usize, seen: &mut [bool], mut finish: impl FnMut(usize)) {
        if std::mem::replace(&mut seen[root], true) {
            return;
        }
        let edges = |node: usize| self.targets[self.starts[node]..self.starts[node + 1]].iter();
        let mut path = vec![(root, edges(root))];
        while let Some((node, rest)) = path.last_mut() {
            if let Some(&next) = rest.find(|&&next| !seen[next]) {
                seen[next] = true;
                path.push((next, edges(next)));
            } else {
                finish(*node);
                path.pop();
            }
        }
    }
}
