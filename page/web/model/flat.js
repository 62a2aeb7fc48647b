// The flat views: functions, lines, and the callers and callees of a function.

import { NONE } from "./data.js";
import { ROOT } from "./profile.js";
import { GRAPH_CALL, INLINED } from "./steps.js";

/** @import { Analysis, Group } from "./analysis.js" */
/** @import { Decision } from "./data.js" */
/** @import { Cost } from "./measure.js" */

/** @typedef {{ fn: number, file: number, line: number, self: Cost, total: Cost }} LineRow */

/**
 * The calls between two functions from one line.
 *
 * @typedef {object} CallRow
 * @property {number} caller
 * @property {number} callee
 * @property {number} file
 * @property {number} line
 * @property {Cost} total
 * @property {number} inlining
 * @property {number | null} count The number of calls, if the profile counts them.
 * @property {string | null} kernelEntry What it is, if it is no call.
 * @property {Decision[]} decisions
 */

/** Lines are far fewer than this, so a file and a line fit in one number. */
const LINES_PER_FILE = 2 ** 32;

/** The self and inclusive cost of every function. Rows are made on demand, as there may be many. */
export class FunctionCosts {
  /** @param {Analysis} analysis */
  constructor(analysis) {
    const { steps, measure, profile } = analysis;
    const { count } = profile.functions;
    this.analysis = analysis;
    this.inlining = new Uint8Array(count);

    const isLive = new Uint8Array(count);
    const countedUntil = new Int32Array(count);
    const outermost = new Int32Array(steps.count).fill(NONE);
    for (let step = ROOT + 1; step < steps.count; step++) {
      if (!analysis.isLive[step]) continue;
      const fn = steps.fn[step];
      isLive[fn] = 1;
      this.inlining[fn] |= analysis.inliningOf(step);
      if (steps.kind[step] !== GRAPH_CALL && step >= countedUntil[fn]) {
        outermost[step] = fn;
        countedUntil[fn] = steps.end[step];
      }
    }
    this.self = measure.newCosts(count);
    measure.scatter(this.self, analysis.self, steps.fn.subarray(0, steps.count));
    this.total = measure.newCosts(count);
    measure.scatter(this.total, analysis.total, outermost);

    /** @type {number[]} The functions that have cost. */
    this.live = [];
    for (let fn = 0; fn < count; fn++) {
      if (isLive[fn]) this.live.push(fn);
    }
  }

  /** @param {number} fn */
  selfOf(fn) {
    return this.analysis.measure.at(this.self, fn);
  }

  /** @param {number} fn */
  totalOf(fn) {
    const { analysis } = this;
    if (fn === ROOT) return analysis.whole;
    const bound = analysis.bound(fn);
    // A graph's own figure is the best there is, unless some inlined copies are hidden.
    if (bound !== null && analysis.selection.inline === "frames") return bound;
    const total = analysis.measure.at(this.total, fn);
    if (bound !== null && analysis.profile.mayRecurse[fn]) {
      analysis.measure.cap(total, bound);
      total.isBound = total.amount !== this.selfOf(fn).amount;
    }
    return total;
  }
}

/**
 * Returns the cost of each source line. Each function has a line 0 for cost on no known line.
 *
 * @param {Analysis} analysis
 * @returns {LineRow[]}
 */
export function lineRows(analysis) {
  const { steps, profile } = analysis;
  // A graph that was made from stacks has a root of its own, which is no code.
  const isRoot = (/** @type {number} */ step) =>
    !analysis.measure.has(analysis.self, step) &&
    profile.name(steps.fn[step]) === profile.name(ROOT);
  const inCode = analysis.find((step) => steps.kind[step] !== GRAPH_CALL && !isRoot(step));
  const lines = analysis.group(inCode, (step) =>
    steps.line[step] > 0 ? lineKey(analysis, step) : -steps.fn[step],
  );
  return Array.from(lines.values(), (group) => {
    const step = heaviestStep(analysis, group.steps);
    const [fn, line] = [steps.fn[step], steps.line[step]];
    const file = line > 0 ? steps.file[step] : profile.functions.file[fn];
    if (!profile.data.hasStacks) capLine(analysis, group);
    return { fn, file, line, self: group.self, total: group.total };
  });
}

/**
 * Returns the user's own lines with the cost of the library code that they run, and the cost that
 * none of them leads to. Where no line is the user's, it returns all.
 *
 * @param {Analysis} analysis
 */
export function ownLineRows(analysis) {
  const { profile, measure } = analysis;
  const lines = lineRows(analysis.chargedToOwnCode());
  const isOwn = (/** @type {LineRow} */ { fn, file }) => profile.isOwnLine(fn, file);
  if (!lines.some(isOwn)) return { lines, elsewhere: null };
  const amount = lines.reduce((sum, line) => sum + (isOwn(line) ? 0 : line.self.amount), 0);
  const elsewhere = measure.isSum && amount !== 0 ? measure.costOf(amount) : null;
  return { lines: lines.filter(isOwn), elsewhere };
}

/**
 * Several functions can share a line, as those of a template do. In a graph, any of them may be
 * below another.
 *
 * @param {Analysis} analysis
 * @param {Group} line
 */
function capLine(analysis, line) {
  const { steps, measure } = analysis;
  const fn = steps.fn[line.steps[0]];
  if (line.steps.every((step) => steps.fn[step] === fn)) return analysis.cap(line, fn);
  if (!line.steps.some((step) => analysis.holdsCall[step])) return;
  measure.cap(line.total, analysis.whole);
  line.total.isBound = true;
}

/**
 * Returns a number that steps share if they are on the same line of the same file.
 *
 * @param {Analysis} analysis
 * @param {number} step
 */
export function lineKey({ steps }, step) {
  return steps.file[step] * LINES_PER_FILE + steps.line[step];
}

/**
 * Returns what tells the calls on one line apart: `f12` if the function 12 is inlined there, and
 * `c12` if it is called. A comparison keeps the two together, since the builds may differ in that.
 *
 * @param {Analysis} analysis
 * @param {number} step The step that a call leads to.
 */
export function calleeKey({ steps, measure }, step) {
  return `${measure.compares || steps.kind[step] === INLINED ? "f" : "c"}${steps.fn[step]}`;
}

/**
 * @param {Analysis} analysis
 * @param {number[]} steps At least one.
 */
export function heaviestStep(analysis, steps) {
  const { weight } = analysis.total.now;
  return steps.reduce((best, step) => (weight[step] > weight[best] ? step : best));
}

/**
 * Returns the calls to a function, by caller and call site.
 *
 * @param {Analysis} analysis
 * @param {number} fn
 */
export function callers(analysis, fn) {
  const { steps } = analysis;
  const called = analysis.find((step) => steps.fn[step] === fn && steps.parent[step] !== ROOT);
  return callRows(analysis, called, fn);
}

/**
 * Returns the calls that a function makes, by callee and call site.
 *
 * @param {Analysis} analysis
 * @param {number} fn
 */
export function callees(analysis, fn) {
  return callRows(analysis, analysis.children(analysis.stepsIn(fn)), fn);
}

/**
 * @param {Analysis} analysis
 * @param {number[]} called The steps that the calls lead to.
 * @param {number} subject The function whose calls these are.
 * @returns {CallRow[]}
 */
function callRows(analysis, called, subject) {
  const { steps } = analysis;
  const calls = analysis.group(called, (step) => {
    const site = steps.parent[step];
    return `${steps.fn[site]} ${lineKey(analysis, site)} ${calleeKey(analysis, step)}`;
  });
  return Array.from(calls.values(), (group) => {
    const step = heaviestStep(analysis, group.steps);
    const site = steps.parent[step];
    analysis.cap(group, subject);
    return {
      caller: steps.fn[site],
      callee: steps.fn[step],
      file: steps.file[site],
      line: steps.line[site],
      total: group.total,
      inlining: group.inlining,
      count: analysis.callCount(group),
      kernelEntry: analysis.kernelEntry(step),
      decisions: analysis.decisionsOn(group),
    };
  });
}
