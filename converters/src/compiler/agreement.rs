//! Makes each function's entries agree with the calls to it.
//!
//! Estimated alone, the two can differ many times over: a short caller draws few samples, and a
//! callee that waits for its own results draws many. Both measure the same number, so they are
//! pooled as the blocks of one function are. Callees tell their callers first, and the callers'
//! final counts then fix how often each callee was entered.

use std::collections::BTreeMap;

use machine::Control;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use symbols::binary::ElfAddress;

use super::counts::{CountedFunction, SCALE};
use super::flow::Hint;
use super::samples::Samples;

/// The weight, in instructions, of a count that is not to be changed.
const SETTLED: f64 = 1e5;

/// A call from one block to a function that is counted too.
struct CallSite {
    caller: usize,
    block: usize,
    block_runs: f64,
    count: f64,
    samples_under: f64,
}

/// `recount` estimates a function again, in the light of hints about its blocks.
pub(super) fn reconcile<'a>(
    functions: &mut [CountedFunction<'a>],
    samples: &Samples,
    recount: impl Fn(&mut CountedFunction<'a>, &[Hint]),
) {
    let sites = call_sites(functions, samples);
    let groups = callees_first(&sites);
    let is_closed = has_only_known_callers(functions, &sites, samples);
    // The calls within a recursion say nothing about how often it is entered from outside.
    let is_poolable = |group: &[usize]| match *group {
        [only] => is_closed[only] && sites[only].iter().all(|site| site.caller != only),
        _ => false,
    };

    let mut hints = vec![Vec::new(); functions.len()];
    for group in &groups {
        for &index in group {
            if !hints[index].is_empty() {
                recount(&mut functions[index], &hints[index]);
            }
            if is_poolable(group) {
                let (entries, weight) = entries_and_weight(&functions[index], &hints[index]);
                for (caller, hint) in hints_for_callers(entries, weight, &sites[index]) {
                    hints[caller].push(hint);
                }
            }
        }
    }

    let mut calls_to = BTreeMap::<ElfAddress, u64>::new();
    for group in groups.iter().rev() {
        for &index in group {
            let function = &mut functions[index];
            if let Some(&calls) =
                calls_to.get(&function.symbol.start).filter(|_| is_poolable(group))
            {
                let growth = calls as f64 / function.entries as f64;
                let runs = growth * function.blocks[0].runs as f64 / SCALE;
                hints[index].push(Hint { block: 0, runs, instructions: SETTLED });
                recount(function, &hints[index]);
            }
            for call in function.blocks.iter().flat_map(|block| &block.calls) {
                *calls_to.entry(call.callee.start).or_default() += call.count;
            }
        }
    }
    for (function, is_closed) in functions.iter_mut().zip(is_closed) {
        let calls = calls_to.get(&function.symbol.start).copied().unwrap_or(0);
        function.entries = calls.max(if is_closed { 1 } else { function.entries });
    }
}

/// For each function, the calls to it. `functions` are in address order.
fn call_sites(functions: &[CountedFunction<'_>], samples: &Samples) -> Vec<Vec<CallSite>> {
    let mut sites = Vec::from_iter(functions.iter().map(|_| Vec::new()));
    for (caller, function) in functions.iter().enumerate() {
        for (index, block) in function.blocks.iter().enumerate() {
            for call in &block.calls {
                let start = call.callee.start;
                let Ok(callee) = functions.binary_search_by_key(&start, |it| it.symbol.start)
                else {
                    continue;
                };
                let under = samples.under.get(&call.address).and_then(|under| under.get(&start));
                sites[callee].push(CallSite {
                    caller,
                    block: index,
                    block_runs: block.runs as f64,
                    count: call.count as f64,
                    samples_under: under.copied().unwrap_or(0) as f64,
                });
            }
        }
    }
    sites
}

/// The functions in groups that call each other, each group before those that call into it.
fn callees_first(sites: &[Vec<CallSite>]) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes = Vec::from_iter(sites.iter().map(|_| graph.add_node(())));
    for (&callee, sites) in nodes.iter().zip(sites) {
        graph.extend_with_edges(sites.iter().map(|site| (nodes[site.caller], callee)));
    }
    let groups = kosaraju_scc(&graph).into_iter();
    groups.map(|group| group.into_iter().map(NodeIndex::index).collect()).collect()
}

/// For each function, whether its `sites` are all that calls it. A library may call it too and, if
/// there are no stacks to tell, so may any indirect call.
fn has_only_known_callers(
    functions: &[CountedFunction<'_>],
    sites: &[Vec<CallSite>],
    samples: &Samples,
) -> Vec<bool> {
    let ran = functions.iter().flat_map(|it| &it.blocks).filter(|block| block.samples > 0);
    let mut instructions = ran.flat_map(|block| &block.code.instructions);
    let calls_indirectly = instructions.any(|it| it.control == Control::Call(None));
    let from_inside = samples.under_each_function();
    let is_called_from_inside = |start| match samples.from_outside.get(&start) {
        _ if samples.under.is_empty() => !calls_indirectly,
        Some(&outside) => 10 * outside <= from_inside.get(&start).copied().unwrap_or(0),
        None => true,
    };
    let functions = functions.iter().zip(sites);
    functions
        .map(|(it, sites)| !sites.is_empty() && is_called_from_inside(it.symbol.start))
        .collect()
}

/// The entries of a function, and the instructions that bear them out. Those are the ones that run
/// about once for each entry, here and in its callees.
fn entries_and_weight(function: &CountedFunction<'_>, hints: &[Hint]) -> (f64, f64) {
    let entries = function.entries;
    let runs_once =
        |block: usize| (entries / 2..=entries * 2).contains(&function.blocks[block].runs);
    let blocks = (0..function.blocks.len()).filter(|&block| runs_once(block));
    let own: usize = blocks.map(|block| function.blocks[block].code.instructions.len()).sum();
    let hinted = hints.iter().filter(|hint| runs_once(hint.block)).map(|hint| hint.instructions);
    (entries as f64, own as f64 + hinted.sum::<f64>())
}

/// How often the block of each site would have to run for the calls to add up to `entries`. Calls
/// that are lacking go to the sites that have the callee's samples under them.
fn hints_for_callers(
    entries: f64,
    weight: f64,
    sites: &[CallSite],
) -> impl Iterator<Item = (usize, Hint)> {
    let calls: f64 = sites.iter().map(|site| site.count).sum();
    let samples: f64 = sites.iter().map(|site| site.samples_under).sum();
    let lacking = entries - calls;
    sites.iter().map(move |site| {
        let by_samples = lacking > 0.0 && samples > 0.0;
        let share = if by_samples { site.samples_under / samples } else { site.count / calls };
        let change = lacking * share;
        let runs = (site.block_runs + change).max(0.0) / SCALE;
        let instructions = weight * (site.count + change) / entries;
        (site.caller, Hint { block: site.block, runs, instructions })
    })
}
