//! Reads V8's `.heapprofile`: a tree of calls, with the bytes that each allocated itself.

use std::io::Read;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use stacks::LabelsId;

use super::json::{parse, read_json};
use super::tree::{Builder, CallFrame, Node, Tree};
use crate::rewrite::described_event;
use crate::{Error, Format, Import};

#[derive(Deserialize)]
struct HeapProfile {
    head: HeapNode,
    #[serde(default)]
    samples: Vec<HeapSample>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HeapNode {
    id: Option<u64>,
    call_frame: CallFrame,
    /// V8's estimate, from its samples, of the bytes that this call allocated itself.
    self_size: f64,
    #[serde(default)]
    children: Vec<HeapNode>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HeapSample {
    node_id: u64,
}

/// What a node allocated itself.
struct Allocation {
    bytes: i64,
    samples: u64,
}

/// Reads a heap profile as the event `allocated`.
pub(crate) fn read_heap_profile(reader: impl Read) -> Result<Import, Error> {
    let (nodes, allocations) = parse(&read_json(reader)?, Format::HeapProfile, flatten)?;
    let mut builder = Builder::new(vec![described_event("allocated", "allocated (bytes)")]);
    let mut tree = Tree::new(&nodes, &mut builder)?;
    for (node, Allocation { bytes, samples }) in allocations.into_iter().enumerate() {
        if bytes != 0 {
            let stack = tree.stack(node, None, &mut builder)?;
            builder.stacks.add_samples(
                stack,
                LabelsId::default(),
                None,
                samples,
                &[Some(bytes)],
            )?;
        }
    }
    builder.finish("lower node's --heap-prof-interval, or profile a longer run")
}

/// Lists the nodes and what each allocated.
fn flatten(profile: HeapProfile) -> (Vec<Node>, Vec<Allocation>) {
    let mut sample_counts = FxHashMap::<Option<u64>, u64>::default();
    for sample in profile.samples {
        *sample_counts.entry(Some(sample.node_id)).or_default() += 1;
    }
    let mut nodes = Vec::new();
    let mut allocations = Vec::new();
    let mut unvisited = vec![(profile.head, None)];
    while let Some((nested, parent)) = unvisited.pop() {
        // Older profiles have no ids, so the nodes are numbered anew.
        let id = nodes.len() as u64;
        unvisited.extend(nested.children.into_iter().rev().map(|child| (child, Some(id))));
        let samples = sample_counts.get(&nested.id).copied().unwrap_or(1);
        allocations.push(Allocation { bytes: nested.self_size.round() as i64, samples });
        nodes.push(Node {
            id,
            call_frame: nested.call_frame,
            children: Vec::new(),
            parent,
            hit_count: 0,
            position_ticks: Vec::new(),
        });
    }
    (nodes, allocations)
}
