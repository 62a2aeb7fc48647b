// Chooses the function that the lower pane shows before the reader has selected one.

import { NONE } from "./data.js";
import { keyOfLine } from "./listing.js";
import { ROOT } from "./profile.js";
import { REAL } from "./steps.js";

/** @import { Analysis } from "./analysis.js" */
/** @import { InliningChange } from "./data.js" */
/** @import { FunctionCosts } from "./flat.js" */
/** @import { Profile } from "./profile.js" */

/** How many times as much a function must cost to be shown before one that has source. */
const SOURCE_PREFERENCE = 10;

/**
 * Returns a function, or `NONE`, and the key of a line in it. A comparison opens at its first change
 * in inlining, or else at its largest change in cost.
 *
 * @param {FunctionCosts} functions
 */
export function openingOf(functions) {
  const { analysis, live } = functions;
  const { profile, measure } = analysis;
  const change = profile.data.baseline?.inlining.find((it) => live.includes(it.function ?? NONE));
  if (change) return { fn: change.function ?? NONE, line: keyOfChange(profile, change) };

  const costs = readableCosts(analysis);
  let [best, highest] = [NONE, -Infinity];
  for (const fn of live) {
    const cost = measure.at(costs, fn);
    let rank = measure.isSum ? Math.abs(cost.weight) : measure.heat(cost, analysis.whole);
    if (measure.compares) rank = Math.abs(measure.change(cost) ?? 0);
    if (hasSource(profile, fn)) rank *= SOURCE_PREFERENCE;
    if (rank > highest) [best, highest] = [fn, rank];
  }
  return { fn: best, line: "" };
}

/**
 * Returns the key of the line with a change in inlining, within its caller.
 *
 * @param {Profile} profile
 * @param {InliningChange} change
 */
export function keyOfChange(profile, { function: fn, file, line }) {
  const site = { file: profile.data.files.path.indexOf(file ?? ""), line: line ?? 0 };
  return fn === null || site.file < 0 ? "" : keyOfLine(profile, "", fn, site);
}

/**
 * Charges each cost to the nearest real function that has source, if there is one. A wait in the
 * kernel then counts for the function that made the system call.
 *
 * @param {Analysis} analysis
 */
function readableCosts({ steps, measure, profile, self }) {
  const owners = new Int32Array(steps.count).fill(NONE);
  for (let step = ROOT + 1; step < steps.count; step++) {
    const above = owners[steps.parent[step]];
    const isReadable = () => hasSource(profile, steps.fn[step]) || !hasSource(profile, above);
    const isOwner = above === NONE || (steps.kind[step] === REAL && isReadable());
    owners[step] = isOwner ? steps.fn[step] : above;
  }
  const costs = measure.newCosts(profile.functions.count);
  measure.scatter(costs, self, owners);
  return costs;
}

/**
 * @param {Profile} profile
 * @param {number} fn
 */
function hasSource(profile, fn) {
  return profile.sources.has(profile.functions.file[fn]);
}
