//! Makes the inclusive costs of a graph's calls a flow without cycles, for one event.
//!
//! What flows into a node is the cost of the calls to it. That equals its self cost plus the cost
//! of the calls that it makes. Under recursion, Valgrind counts a cost again for each round through
//! a cycle. Taking the same amount off every call of a cycle keeps each node's balance, and once no
//! cycle is left, each cost is counted once.

use std::ops::Range;

/// The calls of a graph, grouped by their callers.
#[derive(Default)]
pub(super) struct Edges {
    /// By node, the indexes of the calls that it makes.
    pub(super) of_caller: Vec<Range<usize>>,
    /// By call, the node that it leads to.
    pub(super) callee: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Pending,
    /// The node is on the path of the search, at this depth.
    Open(usize),
    Done,
}

/// Takes the cycles out of `flows`, which has the cost of each call. Returns all nodes, each after
/// those that it still has flow to.
pub(super) fn cancel_cycles(edges: &Edges, flows: &mut [u64]) -> Vec<usize> {
    let node_count = edges.of_caller.len();
    let mut visits = vec![Visit::Pending; node_count];
    // For each node on the path, the first of these is the call that the search has followed.
    let mut unexplored = edges.of_caller.clone();
    let mut path = Vec::new();
    let mut callees_first = Vec::with_capacity(node_count);

    for start in 0..node_count {
        if visits[start] == Visit::Pending {
            visits[start] = Visit::Open(0);
            path.push(start);
        }
        while let Some(&node) = path.last() {
            if unexplored[node].is_empty() {
                visits[node] = Visit::Done;
                callees_first.push(node);
                path.pop();
                continue;
            }
            let call = unexplored[node].start;
            let callee = edges.callee[call];
            match if flows[call] == 0 { Visit::Done } else { visits[callee] } {
                Visit::Done => unexplored[node].start += 1,
                Visit::Pending => {
                    visits[callee] = Visit::Open(path.len());
                    path.push(callee);
                }
                Visit::Open(depth) => {
                    let cycle = || path[depth..].iter().map(|&node| unexplored[node].start);
                    let least = cycle().map(|call| flows[call]).min().unwrap_or(0);
                    cycle().for_each(|call| flows[call] -= least);
                    // The path now ends at the first call that has no flow left.
                    let emptied = cycle().position(|call| flows[call] == 0).unwrap_or(0);
                    for node in path.drain(depth + emptied + 1..) {
                        visits[node] = Visit::Pending;
                    }
                }
            }
        }
    }
    callees_first
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_loses_its_least_flow_and_every_balance_holds() {
        // 0 calls 1, which calls 2 and itself. 2 calls 1 again, and 3.
        let edges = Edges { of_caller: vec![0..1, 1..3, 3..5, 5..5], callee: vec![1, 2, 1, 1, 3] };
        let mut flows = [100, 150, 40, 90, 25];
        assert_eq!(cancel_cycles(&edges, &mut flows), [3, 2, 1, 0]);
        assert_eq!(flows, [100, 60, 0, 0, 25]);
    }
}
