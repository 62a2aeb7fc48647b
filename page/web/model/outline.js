// The rows that a tree shows as a table. Some open by themselves, and the state holds only those that
// the reader has opened or closed.

/** @import { State } from "../state.js" */
/** @import { Tree, TreeNode } from "./trees.js" */

/** At first, the costliest path is open for as long as it holds this much of the cost. */
const OPEN_SHARE = 0.15;

/** A search opens no more rows once there are this many, and some of them match. */
const MOST_ROWS_OF_SEARCH = 2000;

export class Outline {
  /** @type {TreeNode[]} */
  rows = [];
  /** @type {Set<TreeNode>} */
  #open = new Set();
  /** @type {Set<TreeNode>} The nodes that are open only because the cursor is below them. */
  #heldOpen = new Set();
  #opened;
  #closed;

  /**
   * @param {Tree} tree
   * @param {Pick<State, "zoom" | "node" | "opened" | "closed" | "invert">} state
   * @param {Uint8Array | null} found Only these functions are shown, with what is above and below.
   * @param {(nodes: TreeNode[]) => TreeNode[]} order
   */
  constructor(tree, state, found, order) {
    const zoomed = tree.root.follow(state.zoom);
    const tops = zoomed === tree.root ? order(zoomed.children) : [zoomed];
    this.firstDepth = Math.max(zoomed.depth, 1);
    this.cursor = tree.root.follow(state.node);
    this.#opened = parseKeys(state.opened);
    this.#closed = parseKeys(state.closed);

    const aboveCursor = new Set();
    for (let node = this.cursor.parent; node !== null; node = node.parent) aboveCursor.add(node);
    const opensAtFirst = found === null && (!state.invert || zoomed !== tree.root);
    const trunk = opensAtFirst ? costliestPath(zoomed, this.firstDepth) : new Set();
    const leadsToMatch = found === null ? () => false : tree.leadsTo(found);

    let hasMatch = false;
    const pending = tops.map((node) => ({ node, isWanted: found === null })).reverse();
    for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
      const { node } = next;
      const [isMatch, isOnTheWay] = [found?.[node.fn] === 1, leadsToMatch(node)];
      const isWanted = next.isWanted || isMatch;
      if (!isWanted && !isOnTheWay) continue;
      this.rows.push(node);
      hasMatch ||= isMatch;

      const hasRoom = !hasMatch || this.rows.length + pending.length < MOST_ROWS_OF_SEARCH;
      const opensItself = trunk.has(node) || (isOnTheWay && hasRoom);
      const isChosen = this.#opened.has(node.key) || (opensItself && !this.#closed.has(node.key));
      if (!isChosen && !aboveCursor.has(node)) continue;
      this.#open.add(node);
      if (!isChosen) this.#heldOpen.add(node);
      for (const child of order(node.children).reverse()) pending.push({ node: child, isWanted });
    }
  }

  /** @param {TreeNode} node */
  isOpen(node) {
    return this.#open.has(node);
  }

  /**
   * Returns the state in which `node` is selected, and all other rows stay as they are.
   *
   * @param {TreeNode} node
   * @param {boolean} turns Whether to open or close it too.
   * @returns {Pick<State, "node" | "opened" | "closed">}
   */
  choose(node, turns) {
    const [opened, closed] = [new Set(this.#opened), new Set(this.#closed)];
    for (const { key } of this.#heldOpen) opened.add(key);
    if (turns) {
      const [from, to] = this.isOpen(node) ? [opened, closed] : [closed, opened];
      from.delete(node.key);
      to.add(node.key);
    }
    return { node: node.path, opened: formatKeys(opened), closed: formatKeys(closed) };
  }
}

/**
 * @param {TreeNode} top
 * @param {number} firstDepth That of the first row, which is open whatever it costs.
 */
function costliestPath(top, firstDepth) {
  const least = Math.abs(top.group.total.weight) * OPEN_SHARE;
  const path = new Set();
  for (let node = top; node !== undefined; node = node.children[0]) {
    if (node.depth > firstDepth && Math.abs(node.group.total.weight) < least) break;
    path.add(node);
  }
  return path;
}

/** @param {string} text */
function parseKeys(text) {
  return new Set(text === "" ? [] : text.split(",").map((key) => parseInt(key, 36)));
}

/** @param {Set<number>} keys */
function formatKeys(keys) {
  return Array.from(keys, (key) => key.toString(36)).join(",");
}
