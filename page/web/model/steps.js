// Expands the machine's stacks into a tree with a step for each function, real or inlined.
//
// The steps are numbered depth first, so those below a step are the ones up to its `end`. Every
// view is a way to group them.
//
// A profile without stacks has the same tree, but only one call deep: each function is a child of
// the root, and the calls that it makes are leaves that hold their inclusive cost.

import { NONE } from "./data.js";
import { ROOT, UNKNOWN_PATH } from "./profile.js";

/** @import { Profile } from "./profile.js" */

/** @typedef {"frames" | "own" | "caller" | "off"} InlineMode */

/** @typedef {{ routine: number, file: number, line: number }} Scope */

/** A real function on a stack. */
export const REAL = 0;
/** A function that is inlined into the step above it. */
export const INLINED = 1;
/** A call in a graph. Its cost is inclusive, and nothing is known about what is below it. */
export const GRAPH_CALL = 2;

export class Steps {
  /**
   * @param {Profile} profile
   * @param {InlineMode} mode
   * @param {Uint8Array | null} folded By function, whether it is charged to its caller.
   */
  constructor(profile, mode, folded) {
    const { nodes, routines, data } = profile;
    const plan = new Plan(profile, mode, folded);
    const nodeCount = nodes.frame.length;
    /** Whether some cost has become the self cost of other functions than in the profile. */
    this.isReshaped =
      folded !== null || !(mode === "frames" || (mode === "own" && data.hasOwnMode));
    this.count = plan.routine.length + 1;
    this.parent = new Int32Array(this.count).fill(NONE);
    this.end = new Int32Array(this.count).fill(this.count);
    this.kind = new Uint8Array(this.count);
    this.fn = new Int32Array(this.count);
    this.routine = new Int32Array(this.count);
    this.file = new Int32Array(this.count);
    this.line = new Int32Array(this.count);
    this.frame = new Int32Array(this.count).fill(NONE);
    /** By node of the machine's stacks, the step that gets its self cost. */
    this.ofNode = new Int32Array(nodeCount);

    const sizes = plan.subtreeSizes();
    // By step, the number that its next child will get.
    const nextChild = new Int32Array(this.count).fill(ROOT + 1);
    for (let node = 0; node < nodeCount; node++) {
      const [first, end] = [plan.start[node], plan.start[node + 1]];
      if (first === end) {
        this.ofNode[node] = this.ofNode[nodes.parent[node]];
        continue;
      }
      /** @type {number} */
      let parent = plan.above[node] === NONE ? ROOT : this.ofNode[plan.above[node]];
      const start = nextChild[parent];
      nextChild[parent] += sizes[node];
      const isGraphCall = !data.hasStacks && parent !== ROOT;
      const firstKind = plan.isAdopted[node] ? INLINED : isGraphCall ? GRAPH_CALL : REAL;
      for (let scope = first; scope < end; scope++) {
        const step = start + scope - first;
        this.parent[step] = parent;
        this.end[step] = start + sizes[node];
        this.kind[step] = scope === first ? firstKind : INLINED;
        this.fn[step] = routines.function[plan.routine[scope]];
        this.routine[step] = plan.routine[scope];
        this.file[step] = plan.file[scope];
        this.line[step] = plan.line[scope];
        this.frame[step] = nodes.frame[node];
        parent = step;
      }
      this.ofNode[node] = parent;
      nextChild[parent] = parent + 1;
    }
  }
}

/**
 * Which functions each node of the machine's stacks shows, and which node it hangs from. Functions
 * are folded as by `--fold`, and then reduced as by `--inline`.
 */
class Plan {
  /** @type {number[]} The scopes of all nodes, outermost first in each. */
  routine = [];
  /** @type {number[]} */
  file = [];
  /** @type {number[]} */
  line = [];
  #profile;

  /**
   * @param {Profile} profile
   * @param {InlineMode} mode
   * @param {Uint8Array | null} folded
   */
  constructor(profile, mode, folded) {
    const { nodes, routines } = profile;
    const nodeCount = nodes.frame.length;
    this.#profile = profile;
    /** By node, the index of its first scope. A node without any is charged to its caller. */
    this.start = new Int32Array(nodeCount + 1);
    this.above = new Int32Array(nodeCount);
    /** By node, whether its real function is folded, so that its inlined ones join the caller. */
    this.isAdopted = new Uint8Array(nodeCount);

    /** @type {(scope: Scope) => boolean} */
    const stays = (scope) => !folded?.[routines.function[scope.routine]];
    // By node, the nearest node at or above it that is left to make its calls.
    const holder = new Int32Array(nodeCount);
    for (let node = 0; node < nodeCount; node++) {
      const caller = nodes.parent[node] === NONE ? NONE : holder[nodes.parent[node]];
      const inlined = inlineChain(profile, nodes.frame[node]);
      const host = /** @type {Scope} */ (inlined.shift());
      const kept = folded === null ? inlined : inlined.filter(stays);
      this.above[node] = caller;
      // Inlined code without a caller keeps its host, or it would look like a real call.
      const keepsHost = stays(host) || (caller === NONE && kept.length > 0);
      if (keepsHost) this.#addFrame(host, kept, mode);
      else if (kept.length > 0) this.#adopt(node, kept, mode);
      holder[node] = this.routine.length > this.start[node] ? node : caller;
      // A stack that is folded away keeps its outermost frame, since its cost has nowhere else to go.
      if (holder[node] === NONE && nodes.parent[node] === NONE) this.#add(host);
      this.start[node + 1] = this.routine.length;
    }
  }

  /** Returns by node the number of its steps and of those below them. */
  subtreeSizes() {
    const sizes = new Int32Array(this.above.length);
    for (let node = sizes.length - 1; node >= 0; node--) {
      sizes[node] += this.start[node + 1] - this.start[node];
      if (this.above[node] !== NONE) sizes[this.above[node]] += sizes[node];
    }
    return sizes;
  }

  /**
   * @param {Scope} host
   * @param {Scope[]} inlined
   * @param {InlineMode} mode
   */
  #addFrame(host, inlined, mode) {
    const innermost = mode === "off" ? inlined.at(-1) : undefined;
    this.#add(innermost ? { ...innermost, routine: host.routine } : host);
    this.#addInlined(inlined, mode);
  }

  /**
   * @param {number} node
   * @param {Scope[]} orphans The inlined functions that are left of the node.
   * @param {InlineMode} mode
   */
  #adopt(node, orphans, mode) {
    const caller = this.above[node];
    if (mode === "off") {
      // The caller now stands on another line, so this node takes its place.
      this.#add({ ...orphans[orphans.length - 1], routine: this.routine[this.start[caller]] });
      this.above[node] = this.above[caller];
    } else {
      this.#addInlined(orphans, mode);
      this.isAdopted[node] = 1;
    }
  }

  /**
   * @param {Scope[]} inlined
   * @param {InlineMode} mode
   */
  #addInlined(inlined, mode) {
    for (const scope of inlined) {
      const isShown = mode === "frames" || (mode === "own" && !isLibraryCode(this.#profile, scope));
      if (isShown) this.#add(scope);
    }
  }

  /** @param {Scope} scope */
  #add({ routine, file, line }) {
    this.routine.push(routine);
    this.file.push(file);
    this.line.push(line);
  }
}

/**
 * Returns the real function of a frame and then each inlined one, with the place in each.
 *
 * @param {Profile} profile
 * @param {number} frame
 */
function inlineChain({ frames, routines }, frame) {
  let routine = frames.routine[frame];
  const chain = [{ routine, file: frames.file[frame], line: frames.line[frame] }];
  while (routines.parent[routine] !== NONE) {
    const [file, line] = [routines.callFile[routine], routines.callLine[routine]];
    routine = routines.parent[routine];
    chain.push({ routine, file, line });
  }
  return chain.reverse();
}

/**
 * @param {Profile} profile
 * @param {Scope} scope
 */
function isLibraryCode(profile, scope) {
  const declaring = profile.functions.file[profile.routines.function[scope.routine]];
  const file = profile.path(declaring) === UNKNOWN_PATH ? scope.file : declaring;
  return profile.isLibrary[file] === 1;
}
