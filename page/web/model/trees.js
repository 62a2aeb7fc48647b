// The call tree, its inverted form and the inline tree. A node finds its children when it is first
// asked for them, so a large profile costs only what is on the screen.

import { NONE } from "./data.js";
import { calleeKey, heaviestStep, lineKey } from "./flat.js";
import { ROOT } from "./profile.js";
import { stepsAtOrBelow } from "./selection.js";
import { GRAPH_CALL, INLINED, REAL } from "./steps.js";

/** @import { Analysis, Group } from "./analysis.js" */
/** @import { Verdict } from "./verdicts.js" */

/**
 * @typedef {object} Tree
 * @property {TreeNode} root
 * @property {(found: Uint8Array) => (node: TreeNode) => boolean} leadsTo Returns a test for whether
 *   one of the `found` functions is somewhere below a node, which opens no node to tell.
 * @property {(node: TreeNode) => Verdict} judge Judges the change in a node's total.
 */

export class TreeNode {
  /** @type {TreeNode[] | null} */
  #children = null;
  #expand;

  /**
   * @param {TreeNode | null} parent
   * @param {string} id What tells the node from its siblings.
   * @param {number} fn
   * @param {Group} group
   * @param {(node: TreeNode) => TreeNode[]} expand
   */
  constructor(parent, id, fn, group, expand) {
    this.parent = parent;
    this.id = id;
    this.fn = fn;
    this.group = group;
    this.#expand = expand;
    /** @type {number} */
    this.depth = parent === null ? 0 : parent.depth + 1;
    /** @type {number} A hash of its path, which unlike that is short however deep the node is. */
    this.key = hash(parent?.key ?? 0, id);
    /** @type {number} The function of the node at the top of its branch. */
    this.top = parent?.parent ? parent.top : fn;
  }

  /** The children, the costliest first. */
  get children() {
    return (this.#children ??= this.#expand(this));
  }

  /** The ids from the root to here, which name the node in a link. */
  get path() {
    const ids = [];
    for (let node = /** @type {TreeNode} */ (this); node.parent; node = node.parent) {
      ids.push(node.id);
    }
    return ids.reverse().join(".");
  }

  /**
   * Follows a path for as long as this tree has it.
   *
   * @param {string} path
   */
  follow(path) {
    let node = /** @type {TreeNode} */ (this);
    for (const id of path.split(".")) {
      const child = node.children.find((child) => child.id === id);
      if (child === undefined) break;
      node = child;
    }
    return node;
  }
}

/**
 * Returns the tree of callees: each function is below its caller.
 *
 * @param {Analysis} analysis
 * @returns {Tree}
 */
export function callTree(analysis) {
  /** @type {(node: TreeNode) => TreeNode[]} */
  const expand = (node) => {
    const steps = analysis.children(node.group.steps);
    const callees = analysis.group(steps, (step) => analysis.steps.fn[step]);
    const nodes = Array.from(callees, ([fn, it]) => new TreeNode(node, `${fn}`, fn, it, expand));
    return byTotal(analysis, nodes);
  };
  return {
    root: new TreeNode(null, "calls", ROOT, rootGroup(analysis), expand),
    leadsTo: (found) => {
      const isAbove = stepsAbove(analysis, found, () => true);
      return (node) => node.group.steps.some((step) => isAbove[step]);
    },
    judge: (node) => analysis.judge(node.group.total, node.fn, "total"),
  };
}

/**
 * Returns the tree of callers: the functions with self cost are at the top, and each is above its
 * callers.
 *
 * @param {Analysis} analysis
 * @returns {Tree}
 */
export function invertedTree(analysis) {
  const { steps, measure } = analysis;

  /**
   * @param {TreeNode} parent
   * @param {number[]} leaves The steps whose self cost is in the parent.
   * @param {number[]} reached For each leaf, the step above it that is next.
   */
  const branch = (parent, leaves, reached) => {
    /** @type {Map<number, { group: Group, leaves: number[] }>} */
    const branches = new Map();
    for (const [index, step] of reached.entries()) {
      if (step === ROOT) continue;
      const branch = branches.get(steps.fn[step]) ?? { group: analysis.newGroup(), leaves: [] };
      branches.set(steps.fn[step], branch);
      branch.leaves.push(leaves[index]);
      branch.group.steps.push(step);
      branch.group.inlining |= analysis.inliningOf(step);
      measure.add(branch.group.total, analysis.self, leaves[index]);
      if (step === leaves[index]) measure.add(branch.group.self, analysis.self, step);
    }
    const nodes = Array.from(branches, ([fn, { group, leaves }]) => {
      const callers = () => group.steps.map((step) => steps.parent[step]);
      /** @type {TreeNode} */
      const node = new TreeNode(parent, `${fn}`, fn, group, () => branch(node, leaves, callers()));
      return node;
    });
    return byTotal(analysis, nodes);
  };

  const root = new TreeNode(null, "callers", ROOT, rootGroup(analysis), (root) => {
    const leaves = analysis.find((step) => measure.has(analysis.self, step));
    return branch(root, leaves, leaves);
  });
  return {
    root,
    leadsTo: (found) => {
      const isBelow = stepsAtOrBelow(steps, found);
      return (node) => node === root || node.group.steps.some((it) => isBelow[steps.parent[it]]);
    },
    judge: (node) => analysis.judge(node.group.total, node.top, node === root ? "total" : "self"),
  };
}

/**
 * Returns the real functions, each above the calls in its code. An inlined call has the calls in the
 * callee's code below it, and a real call is a leaf.
 *
 * The self cost of a real function here includes all that is inlined into it.
 *
 * @param {Analysis} analysis
 * @returns {Tree}
 */
export function inlineTree(analysis) {
  const { steps, measure } = analysis;
  const isInlined = (/** @type {number} */ step) => steps.kind[step] === INLINED;
  const stepsWithCode = (/** @type {TreeNode} */ { depth, group }) =>
    depth === 1 ? group.steps : group.steps.filter(isInlined);

  /** @type {(node: TreeNode) => TreeNode[]} */
  const expand = (node) => {
    const calls = analysis.group(
      analysis.children(stepsWithCode(node)),
      (step) => `${calleeKey(analysis, step)}-${lineKey(analysis, steps.parent[step])}`,
    );
    const nodes = Array.from(calls, ([id, group]) => {
      analysis.cap(group, node.fn);
      return new TreeNode(node, id, steps.fn[group.steps[0]], group, expand);
    });
    return byTotal(analysis, nodes);
  };

  const root = new TreeNode(null, "inlines", ROOT, rootGroup(analysis), (root) => {
    const own = hostCosts(analysis);
    const real = analysis.find((step) => steps.kind[step] === REAL);
    const nodes = Array.from(
      analysis.group(real, (step) => steps.fn[step]),
      ([fn, group]) => {
        analysis.cap(group, fn);
        group.self = analysis.measure.at(own, fn);
        return new TreeNode(root, `${fn}`, fn, group, expand);
      },
    );
    return nodes.sort((a, b) => measure.compare(a.group.self, b.group.self));
  });
  return {
    root,
    leadsTo: (found) => {
      const isAbove = stepsAbove(analysis, found, isInlined);
      return (node) => stepsWithCode(node).some((step) => isAbove[step]);
    },
    judge: (node) => analysis.judge(node.group.total, node.fn, "total"),
  };
}

/**
 * Returns the path from below `from` to the first node of a `found` function, by the costliest
 * branch that has one. It is empty if there is none.
 *
 * @param {Tree} tree
 * @param {TreeNode} from
 * @param {Uint8Array} found
 */
export function pathToMatch(tree, from, found) {
  const leadsToMatch = tree.leadsTo(found);
  const path = [];
  for (let node = from; node === from || !found[node.fn]; path.push(node)) {
    const next = node.children.find((child) => found[child.fn] || leadsToMatch(child));
    if (next === undefined) return [];
    node = next;
  }
  return path;
}

/**
 * Returns by step whether one of the `found` functions has cost below it.
 *
 * @param {Analysis} analysis
 * @param {Uint8Array} found
 * @param {(step: number) => boolean} isPassable Whether what is below a step is below its parent.
 */
function stepsAbove({ steps, isLive }, found, isPassable) {
  const isAbove = new Uint8Array(steps.count);
  for (let step = steps.count - 1; step > ROOT; step--) {
    const holdsMatch = found[steps.fn[step]] || (isAbove[step] && isPassable(step));
    if (isLive[step] && holdsMatch) isAbove[steps.parent[step]] = 1;
  }
  return isAbove;
}

/**
 * Returns by function the cost of its real body, with the code that is inlined into it.
 *
 * @param {Analysis} analysis
 */
function hostCosts({ steps, measure, profile, self }) {
  const hostOf = new Int32Array(steps.count).fill(NONE);
  for (let step = ROOT + 1; step < steps.count; step++) {
    hostOf[step] = steps.kind[step] === INLINED ? hostOf[steps.parent[step]] : steps.fn[step];
  }
  const costs = measure.newCosts(profile.functions.count);
  measure.scatter(costs, self, hostOf);
  return costs;
}

/**
 * Returns the bytes of code in a node of the inline tree, or null if that is not known.
 *
 * @param {Analysis} analysis
 * @param {TreeNode} node
 */
export function codeBytes({ steps, profile }, node) {
  const hasCode = (/** @type {number} */ step) =>
    node.depth === 1 ? steps.kind[step] !== GRAPH_CALL : steps.kind[step] === INLINED;
  const copies = new Set(node.group.steps.filter(hasCode).map((step) => steps.routine[step]));
  const sizes = Array.from(copies, (copy) => profile.routines.codeBytes[copy]);
  const known = sizes.filter((bytes) => bytes !== NONE);
  return known.length === 0 ? null : known.reduce((sum, bytes) => sum + bytes);
}

/**
 * Returns the step of the call that leads to a node.
 *
 * @param {Analysis} analysis
 * @param {TreeNode} node
 */
export function callSiteOf(analysis, node) {
  return analysis.steps.parent[heaviestStep(analysis, node.group.steps)];
}

/** @param {Analysis} analysis */
function rootGroup(analysis) {
  const group = analysis.newGroup();
  group.steps.push(ROOT);
  group.total = analysis.whole;
  return group;
}

/**
 * @param {Analysis} analysis
 * @param {TreeNode[]} nodes
 */
function byTotal({ measure }, nodes) {
  return nodes.sort((a, b) => measure.compare(a.group.total, b.group.total) || a.fn - b.fn);
}

/**
 * Continues an FNV-1a hash with one more id of a path.
 *
 * @param {number} before
 * @param {string} id
 */
function hash(before, id) {
  const prime = 0x01000193;
  const step = (/** @type {number} */ sum, /** @type {string} */ character) =>
    Math.imul(sum ^ character.charCodeAt(0), prime) >>> 0;
  return [...`.${id}`].reduce(step, before);
}
