// The cost of each step under a selection, and the one way in which steps are added up.

import { NONE } from "./data.js";
import { Measure } from "./measure.js";
import { Memo } from "./memo.js";
import { ROOT } from "./profile.js";
import { foldedFunctions, keptNodes, stepsOfRows } from "./selection.js";
import { GRAPH_CALL, INLINED, Steps } from "./steps.js";
import { Verdicts } from "./verdicts.js";

/** @import { Cost, Costs } from "./measure.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Selection } from "./selection.js" */

/**
 * Some steps, added up.
 *
 * @typedef {object} Group
 * @property {number[]} steps In ascending order.
 * @property {Cost} self
 * @property {Cost} total Each stack counts once, however often it passes through the steps.
 * @property {number} inlining The bits `RAN_REAL` and `RAN_INLINED`.
 * @property {number} end The steps before this are within one whose total is counted.
 */

export const RAN_REAL = 1;
export const RAN_INLINED = 2;

/** Makes analyses, and reuses what consecutive selections share. */
export class Analyser {
  #unfolded;
  /** @type {Memo<Steps>} */
  #steps = new Memo();
  /** @type {Memo<Int32Array>} */
  #keptNodes = new Memo();
  /** @type {Memo<{ measure: Measure, rowCosts: Costs }>} */
  #event = new Memo();
  /** @type {Memo<Analysis>} */
  #analysis = new Memo();

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.#unfolded = new Steps(profile, "frames", null);
  }

  /** @param {Selection} selection */
  analyse(selection) {
    const { profile } = this;
    const { event, inline, focus, ignore, fold, only, threads, label, slices } = selection;
    const unfolded = this.#unfolded;
    const steps = this.#steps.get([inline, JSON.stringify([fold, only])], () => {
      const folded = foldedFunctions(profile, selection);
      return folded === null && inline === "frames" ? unfolded : new Steps(profile, inline, folded);
    });
    const isNodeKept = this.#keptNodes.get([JSON.stringify([focus, ignore])], () =>
      keptNodes(profile, unfolded, selection),
    );
    const { measure, rowCosts } = this.#event.get([event], () => {
      const measure = new Measure(profile, event);
      return { measure, rowCosts: measure.read(profile.data.rows, profile.rows.node.length) };
    });
    return this.#analysis.get(
      [steps, isNodeKept, measure, String(threads), label, String(slices)],
      () => new Analysis(steps, measure, rowCosts, isNodeKept, selection),
    );
  }
}

export class Analysis {
  /** @type {Costs | null} In a graph, the inclusive cost of each function. */
  #bounds = null;
  /** @type {Memo<Map<number, number>>} */
  #calls = new Memo();

  /**
   * @param {Steps} steps
   * @param {Measure} measure
   * @param {Costs} rowCosts
   * @param {Int32Array} isNodeKept
   * @param {Selection} selection
   */
  constructor(steps, measure, rowCosts, isNodeKept, selection) {
    const { profile } = measure;
    this.profile = profile;
    this.steps = steps;
    this.measure = measure;
    this.selection = selection;
    this.rowCosts = rowCosts;
    this.isNodeKept = isNodeKept;
    this.verdicts = new Verdicts(measure);

    const targets = stepsOfRows(profile, steps, isNodeKept, selection);
    /** By step, the cost with all that is below it. */
    this.total = measure.newCosts(steps.count);
    measure.scatter(this.total, rowCosts, targets);
    measure.scatter(this.total, this.total, steps.parent);

    if (!profile.data.hasStacks) {
      for (let row = 0; row < targets.length; row++) {
        if (steps.kind[targets[row]] === GRAPH_CALL) targets[row] = NONE;
      }
      this.#bounds = readBounds(measure);
    }
    /** By step, its own cost. */
    this.self = measure.newCosts(steps.count);
    measure.scatter(this.self, rowCosts, targets);

    const whole = measure.newCosts(1);
    measure.scatter(whole, this.self, new Int32Array(steps.count));
    /** The cost of all that is selected. */
    this.whole = measure.at(whole, 0);

    /** By step, whether it or anything below it has cost. */
    this.isLive = new Uint8Array(steps.count);
    /** By step of a graph, whether its total holds the cost of a real call. */
    this.holdsCall = new Uint8Array(steps.count);
    for (let step = steps.count - 1; step > ROOT; step--) {
      this.isLive[step] ||= Number(measure.has(this.total, step));
      this.isLive[steps.parent[step]] |= this.isLive[step];
      if (steps.kind[step] === GRAPH_CALL) this.holdsCall[step] = this.isLive[step];
      this.holdsCall[steps.parent[step]] |= this.holdsCall[step];
    }
  }

  /**
   * Returns the same samples with all library code charged to the user's code that leads to it.
   * Nothing changes without stacks, or where none of the code is the user's.
   *
   * @returns {Analysis}
   */
  chargedToOwnCode() {
    const { profile, measure, rowCosts, isNodeKept, selection } = this;
    const { isOwn } = profile.functions;
    const hasOwnCode = this.steps.fn.some((fn, step) => isOwn[fn] && this.isLive[step]);
    if (!profile.data.hasStacks || !hasOwnCode) return this;
    const chosen = foldedFunctions(profile, selection);
    const folded = Uint8Array.from(isOwn, (own, fn) => Number(!own || chosen?.[fn] === 1));
    const steps = new Steps(profile, selection.inline, folded);
    return new Analysis(steps, measure, rowCosts, isNodeKept, selection);
  }

  /** @returns {Group} */
  newGroup() {
    const { measure } = this;
    return { steps: [], self: measure.newCost(), total: measure.newCost(), inlining: 0, end: 0 };
  }

  /**
   * Adds a step to a group, whose steps must all come before it.
   *
   * @param {Group} group
   * @param {number} step
   */
  addStep(group, step) {
    group.steps.push(step);
    this.measure.add(group.self, this.self, step);
    if (step >= group.end) {
      this.measure.add(group.total, this.total, step);
      group.end = this.steps.end[step];
    }
    group.inlining |= this.inliningOf(step);
  }

  /**
   * Returns `RAN_REAL` or `RAN_INLINED`, or 0 for a step that only the baseline has.
   *
   * @param {number} step
   */
  inliningOf(step) {
    const { old } = this.total;
    if (old !== null && old.weight[step] !== 0) return 0;
    return this.steps.kind[step] === INLINED ? RAN_INLINED : RAN_REAL;
  }

  /**
   * Groups steps, which must be in ascending order.
   *
   * @template Key
   * @param {number[]} steps
   * @param {(step: number) => Key} keyOf
   */
  group(steps, keyOf) {
    /** @type {Map<Key, Group>} */
    const groups = new Map();
    for (const step of steps) {
      const key = keyOf(step);
      let group = groups.get(key);
      if (group === undefined) groups.set(key, (group = this.newGroup()));
      this.addStep(group, step);
    }
    return groups;
  }

  /**
   * Returns the steps that have cost and pass a test, without the root.
   *
   * @param {(step: number) => boolean} isWanted
   */
  find(isWanted) {
    const found = [];
    for (let step = ROOT + 1; step < this.steps.count; step++) {
      if (this.isLive[step] && isWanted(step)) found.push(step);
    }
    return found;
  }

  /**
   * Returns the steps at which the code of a function runs.
   *
   * @param {number} fn
   */
  stepsIn(fn) {
    const { steps } = this;
    return this.find((step) => steps.fn[step] === fn && steps.kind[step] !== GRAPH_CALL);
  }

  /**
   * Returns the steps with cost that are directly below any of `parents`, in ascending order.
   *
   * @param {number[]} parents
   */
  children(parents) {
    const { end } = this.steps;
    const children = [];
    let isSorted = true;
    for (const parent of parents) {
      // Under recursion, a parent lies below an earlier one.
      isSorted &&= children.length === 0 || children[children.length - 1] <= parent;
      for (let child = parent + 1; child < end[parent]; child = end[child]) {
        if (this.isLive[child]) children.push(child);
      }
    }
    return isSorted ? children : children.sort((a, b) => a - b);
  }

  /**
   * Returns the inclusive cost that a graph gives for a function, or null if there are stacks.
   *
   * @param {number} fn
   */
  bound(fn) {
    if (this.#bounds === null) return null;
    const cost = this.measure.at(this.#bounds, fn);
    cost.isBound = this.profile.isBound[fn] === 1;
    return cost;
  }

  /**
   * In a graph, calls that recurse count the same cost once for each round. This holds the total of a
   * group within the function `fn` to that of the function, and marks it as an upper bound.
   *
   * @param {Group} group
   * @param {number} fn
   */
  cap({ steps, total }, fn) {
    if (!this.profile.mayRecurse[fn] || !steps.some((step) => this.holdsCall[step])) return;
    this.measure.cap(total, this.bound(fn) ?? total);
    total.isBound = true;
  }

  /**
   * Judges the change in all or a part of a function's cost.
   *
   * @param {Cost} cost
   * @param {number} fn
   * @param {"self" | "total"} kind
   */
  judge(cost, fn, kind) {
    // What is folded into a function is no part of the self cost that was judged.
    return this.verdicts.of(cost, fn, this.steps.isReshaped ? "total" : kind);
  }

  /**
   * Judges the change in the total of a line, which may be that of its own instructions alone.
   *
   * @param {{ self: Cost, total: Cost }} line
   * @param {number} fn
   */
  judgeLine({ self, total }, fn) {
    const verdict = this.judge(total, fn, "total");
    const [own, all] = [self, total].map((cost) => Math.sign(this.measure.change(cost) ?? 0));
    return verdict === "noise" && own === all && !total.isBound
      ? this.judge(self, fn, "self")
      : verdict;
  }

  /**
   * Returns what the compiler said about the calls that lead to a group's steps, each thing once.
   * One line may hold several calls, and each copy of it has decisions of its own.
   *
   * @param {Group} group
   */
  decisionsOn(group) {
    if (this.profile.data.decisions.length === 0) return [];
    const all = group.steps.flatMap((step) => this.#decisionsAt(step));
    const distinct = new Map(all.map((it) => [`${it.isInlined} ${it.summary} ${it.remedy}`, it]));
    // A refusal is what the reader can act on.
    return [...distinct.values()].sort((a, b) => Number(a.isInlined) - Number(b.isInlined));
  }

  /** @param {number} step */
  #decisionsAt(step) {
    const { profile, steps } = this;
    const { routines, frames } = profile;
    const callee = steps.fn[step];
    if (steps.kind[step] === INLINED) {
      const copy = steps.routine[step];
      return profile.decisions(routines.parent[copy], routines.callLine[copy], callee, true);
    }
    const frame = steps.frame[steps.parent[step]];
    if (frame === NONE) return [];
    return profile.decisions(frames.routine[frame], frames.line[frame], callee, false);
  }

  /**
   * Returns how often the steps of a group were called in a run, or null if that is not known.
   * Samples cannot count calls, and nothing can count inlined ones.
   *
   * @param {Group} group
   */
  callCount(group) {
    const { profile, steps, measure } = this;
    if (!profile.data.countsCalls) return null;
    const calls = this.#calls.get([], () => this.#countCalls());
    const real = group.steps.filter((step) => steps.kind[step] !== INLINED);
    const keys = new Set(real.map((step) => this.#callKey(step)));
    const count = [...keys].reduce((sum, key) => sum + (calls.get(key) ?? 0), 0);
    return count === 0 ? null : Math.round(count / measure.runs.now);
  }

  #countCalls() {
    const { profile, steps } = this;
    const { rows, nodes, data } = profile;
    const ofRows = profile.values(data.rows.calls);
    const targets = stepsOfRows(profile, steps, this.isNodeKept, this.selection);
    /** @type {Map<number, number>} */
    const calls = new Map();
    for (let row = 0; row < data.rows.firstOfBaseline; row++) {
      if (ofRows[row] === 0 || targets[row] === NONE) continue;
      let step = targets[row];
      while (steps.kind[step] === INLINED) step = steps.parent[step];
      const isFolded = steps.frame[step] !== nodes.frame[rows.node[row]];
      const key = this.#callKey(step);
      if (!isFolded) calls.set(key, (calls.get(key) ?? 0) + ofRows[row]);
    }
    return calls;
  }

  /**
   * The count of a call need not be at a step that has cost, so it goes by its site and its callee.
   *
   * @param {number} step
   */
  #callKey(step) {
    return this.steps.parent[step] * this.profile.functions.count + this.steps.fn[step];
  }

  /**
   * Returns what a call is, if it only looks like one.
   *
   * @param {number} step The step that it leads to.
   */
  kernelEntry(step) {
    const { profile, steps } = this;
    const [caller, callee] = [steps.fn[steps.parent[step]], steps.fn[step]];
    if (profile.functions.isInterrupt[callee]) return "interrupt";
    const crosses = caller !== ROOT && profile.isInKernel(callee) && !profile.isInKernel(caller);
    return crosses ? "enters the kernel" : null;
  }
}

/** @param {Measure} measure */
function readBounds(measure) {
  const { data, functions, inclusiveFunctions: targets } = measure.profile;
  const bounds = measure.newCosts(functions.count);
  measure.scatter(bounds, measure.read(data.inclusive, targets.length), targets);
  return bounds;
}
