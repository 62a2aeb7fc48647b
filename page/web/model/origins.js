// The lines of the user's own code that lead to some library code.

import { lineKey } from "./flat.js";
import { ROOT } from "./profile.js";
import { GRAPH_CALL } from "./steps.js";

/** @import { Analysis } from "./analysis.js" */
/** @import { Cost } from "./measure.js" */

/** @typedef {{ fn: number, file: number, line: number, cost: Cost }} Origin */

/**
 * Returns by step the nearest one at or above it that is on a line of the user's, or else the root.
 *
 * @param {Analysis} analysis
 */
export function ownSteps({ steps, profile }) {
  const own = new Int32Array(steps.count);
  for (let step = ROOT + 1; step < steps.count; step++) {
    const fn = steps.fn[step];
    const isOwn = profile.functions.isOwn[fn] && !profile.isLibrary[steps.file[step]];
    own[step] = isOwn && steps.kind[step] !== GRAPH_CALL ? step : own[steps.parent[step]];
  }
  return own;
}

/**
 * Returns the nearest own lines above the library function `fn`, each with the cost of `fn` below
 * it, the costliest first.
 *
 * @param {Analysis} analysis
 * @param {Int32Array} own What `ownSteps` gives.
 * @param {number} fn
 * @param {Cost} total The cost of the function.
 * @param {number[] | null} frame The steps of one frame of the function, if not all are meant.
 * @returns {Origin[]}
 */
export function originsOf(analysis, own, fn, total, frame) {
  const { steps, measure, profile } = analysis;
  const all = frame ?? analysis.find((step) => steps.fn[step] === fn);
  const reached = profile.data.hasStacks ? all : withCallsToHosts(analysis, own, all);
  const lines = analysis.group(
    reached.filter((step) => own[step] !== ROOT),
    (step) => `${steps.fn[own[step]]} ${lineKey(analysis, own[step])}`,
  );
  const origins = Array.from(lines.values(), (group) => {
    const step = own[group.steps[0]];
    // A graph does not say how much of a call to another function went on to this one.
    group.total.isBound = group.steps.some((it) => steps.fn[it] !== fn);
    measure.cap(group.total, total);
    return {
      fn: steps.fn[step],
      file: steps.file[step],
      line: steps.line[step],
      cost: group.total,
    };
  });
  return origins.sort((a, b) => measure.compare(a.cost, b.cost));
}

/**
 * A graph is one call deep. Where none of its own lines is above a step, this adds the calls to the
 * real function that holds the step, and so on upwards.
 *
 * @param {Analysis} analysis
 * @param {Int32Array} own
 * @param {number[]} first
 */
function withCallsToHosts(analysis, own, first) {
  const { steps } = analysis;
  const calls = analysis.find((step) => steps.kind[step] === GRAPH_CALL);
  const callsTo = analysis.group(calls, (step) => steps.fn[step]);
  const reached = new Set(first);
  for (const step of reached) {
    if (own[step] !== ROOT) continue;
    let host = step;
    while (steps.parent[host] !== ROOT) host = steps.parent[host];
    callsTo.get(steps.fn[host])?.steps.forEach((call) => reached.add(call));
    callsTo.delete(steps.fn[host]);
  }
  return [...reached].sort((a, b) => a - b);
}
