// Chooses the function that the lower pane shows before the reader has selected one.

import { NONE } from "./data.js";
import { keyOfFinding, keyOfLine } from "./listing.js";
import { ROOT } from "./profile.js";
import { leavesOutSamples } from "./selection.js";
import { GRAPH_CALL, REAL } from "./steps.js";

/** @import { Analysis } from "./analysis.js" */
/** @import { InliningChange } from "./data.js" */
/** @import { FunctionCosts } from "./flat.js" */
/** @import { Profile } from "./profile.js" */

/** @typedef {{ fn: number, line: string }} Opening A function or `NONE`, and the key of a row. */

/** How many times as much a function must cost to be shown before one that has source. */
const SOURCE_PREFERENCE = 10;

/**
 * A comparison opens at what explains most of its change, and any other page at its first finding.
 * Without those, it opens at the user's function that costs most with the library code that it runs.
 *
 * @param {FunctionCosts} functions
 * @returns {Opening}
 */
export function openingOf(functions) {
  const { analysis, live } = functions;
  const lead = leadsOf(analysis).find(({ fn }) => live.includes(fn));
  return lead ?? { fn: costliest(functions), line: "" };
}

/**
 * Returns the key of the line with a change in inlining, within its caller.
 *
 * @param {Profile} profile
 * @param {InliningChange} change
 */
export function keyOfChange(profile, change) {
  return change.function === null ? "" : keyOfLine(profile, "", change.function, change);
}

/**
 * Returns the places that the commands have pointed out, if they looked at what is selected.
 *
 * @param {Analysis} analysis
 * @returns {Opening[]}
 */
function leadsOf({ profile, selection }) {
  const { baseline, defaultEvent } = profile.data;
  if (selection.event !== defaultEvent || leavesOutSamples(selection)) return [];
  if (baseline === null) {
    return profile.findings.map((it) => ({ fn: it.function, line: keyOfFinding(profile, it) }));
  }
  const calls = baseline.inlining.map((it) => ({
    fn: it.function ?? NONE,
    line: keyOfChange(profile, it),
  }));
  const causes = baseline.causes.map((it) => ({ fn: it.function, line: "" }));
  return baseline.leadsWithInlining ? [...calls, ...causes] : [...causes, ...calls];
}

/** @param {FunctionCosts} functions */
function costliest({ analysis, live }) {
  const { profile, measure } = analysis;
  const { isOwn } = profile.functions;
  const costs = readableCosts(analysis);
  const own = live.filter((fn) => isOwn[fn] && measure.has(costs, fn));
  let [best, highest] = [NONE, -Infinity];
  for (const fn of own.length > 0 ? own : live) {
    const cost = measure.at(costs, fn);
    let rank = measure.isSum ? Math.abs(cost.weight) : measure.heat(cost, analysis.whole);
    if (hasSource(profile, fn)) rank *= SOURCE_PREFERENCE;
    if (rank > highest) [best, highest] = [fn, rank];
  }
  return best;
}

/**
 * Charges each cost to the nearest function that is the user's or, failing that, has source. A wait
 * in the kernel then counts for the function that made the system call. Inlined code counts for its
 * host, in whose source it opens, unless that is less readable.
 *
 * @param {Analysis} analysis
 */
function readableCosts({ steps, measure, profile, self, total }) {
  const { isOwn, count } = profile.functions;
  const readability = (/** @type {number} */ fn) =>
    isOwn[fn] ? 2 : Number(hasSource(profile, fn));
  const owners = new Int32Array(steps.count).fill(NONE);
  // A graph has the cost of a library call only at the call.
  const ownersOfCalls = new Int32Array(steps.count).fill(NONE);
  for (let step = ROOT + 1; step < steps.count; step++) {
    const [fn, above] = [steps.fn[step], owners[steps.parent[step]]];
    const gain = above === NONE ? 1 : readability(fn) - readability(above);
    owners[step] = gain > 0 || (gain === 0 && steps.kind[step] === REAL) ? fn : above;
    if (steps.kind[step] === GRAPH_CALL && isOwn[above] && !isOwn[fn]) ownersOfCalls[step] = above;
  }
  const costs = measure.newCosts(count);
  measure.scatter(costs, self, owners);
  measure.scatter(costs, total, ownersOfCalls);
  return costs;
}

/**
 * @param {Profile} profile
 * @param {number} fn
 */
function hasSource(profile, fn) {
  return profile.sources.has(profile.functions.file[fn]);
}
