// The call tree and the inline tree, as tables whose rows open.

import { RAN_INLINED, RAN_REAL } from "../model/analysis.js";
import { heaviestStep } from "../model/flat.js";
import { keyOfCall, keyOfLine, keysAbove } from "../model/listing.js";
import { Memo } from "../model/memo.js";
import { callSiteOf, callTree, codeBytes, inlineTree, invertedTree } from "../model/trees.js";
import { selectFunction, weightOf } from "../state.js";
import {
  SELF_HELP,
  TOTAL_HELP,
  costColumns,
  decisionCell,
  nameCell,
  numberCell,
  placeCell,
  textCell,
  twisty,
} from "../widgets/cells.js";
import { element } from "../widgets/dom.js";
import { exact } from "../widgets/format.js";
import { Table } from "../widgets/table.js";

/** @import { Analysis } from "../model/analysis.js" */
/** @import { TreeNode } from "../model/trees.js" */
/** @import { Navigate, Scene, State } from "../state.js" */
/** @import { TableColumn } from "../widgets/table.js" */

/**
 * What tells one tree from another.
 *
 * @typedef {object} TreeTable
 * @property {string} label
 * @property {(state: State) => (analysis: Analysis) => TreeNode} builder
 * @property {(scene: Scene, name: TableColumn<TreeNode>["cell"]) => TableColumn<TreeNode>[]} columns
 * @property {(scene: Scene, node: TreeNode) => Partial<State>} selection
 */

/** At first, the heaviest path is open for as long as it holds this much of the cost. */
const OPEN_SHARE = 0.15;

/** Deeper rows are shifted left by their common depth, so that their names stay in sight. */
const DEEPEST_INDENT = 24;

export class TreeView {
  #kind;
  #go;
  /** @type {Scene | null} */
  #scene = null;
  /** @type {Memo<TreeNode>} */
  #tree = new Memo();
  /** @type {Memo<void>} */
  #firstOpening = new Memo();
  /** @type {Set<string>} The paths of the open nodes, which outlast a change of selection. */
  #open = new Set();
  /** @type {Table<TreeNode>} */
  #table;

  /**
   * @param {TreeTable} kind
   * @param {Navigate} go
   */
  constructor(kind, go) {
    this.#kind = kind;
    this.#go = go;
    this.#table = new Table(kind.label, {
      select: (node, target) => {
        if (target?.closest(".twisty.action")) this.#toggle(node);
        this.#select(node, target);
      },
      activate: (node) => {
        this.#toggle(node);
        this.#select(node, null);
      },
      turn: (node, isOpening) => this.#turn(node, isOpening),
    });
    this.root = this.#table.root;
  }

  /** @param {Scene} scene */
  update(scene) {
    const { analysis, state, found } = scene;
    const { list } = this.#table;
    this.#scene = scene;
    const build = this.#kind.builder(state);
    const root = this.#tree.get([analysis, build], () => {
      this.#table.setColumns(this.#kind.columns(scene, (node) => this.#nameCell(node)));
      return build(analysis);
    });
    this.#firstOpening.get([build, state.inline, state.fold, state.focus], () => {
      this.#open.clear();
      if (!state.invert) this.#openHeaviestPath(root);
    });

    const cursor = root.follow(state.node);
    for (let node = cursor.parent; node !== null; node = node.parent) this.#open.add(node.path);
    const tops = root.children.filter((node) => !found || this.#leadsTo(node, found));
    const rows = this.#visibleRows(tops);
    const hasMoved = list.rows[list.cursor] !== cursor;
    list.show(rows, rows.indexOf(cursor));
    if (hasMoved) list.reveal(list.cursor);
  }

  /**
   * A search keeps the rows at the top that match, or that have a match in their code or callees.
   *
   * @param {TreeNode} node
   * @param {Uint8Array} found
   */
  #leadsTo(node, found) {
    if (found[node.fn] || this.#scene === null || this.#scene.state.invert) return found[node.fn];
    const { steps, isLive } = this.#scene.analysis;
    const isMatch =
      (/** @type {number} */ top) => (/** @type {number} */ fn, /** @type {number} */ at) =>
        found[fn] && isLive[top + at];
    return node.group.steps.some((top) =>
      steps.fn.subarray(top, steps.end[top]).some(isMatch(top)),
    );
  }

  /** @param {TreeNode[]} tops */
  #visibleRows(tops) {
    const rows = [];
    const pending = tops.map((node) => ({ node, path: node.id })).reverse();
    for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
      rows.push(next.node);
      if (!this.#open.has(next.path)) continue;
      for (const node of next.node.children.toReversed()) {
        pending.push({ node, path: `${next.path}.${node.id}` });
      }
    }
    return rows;
  }

  /** @param {TreeNode} root */
  #openHeaviestPath(root) {
    const least = Math.abs(root.group.total.weight) * OPEN_SHARE;
    for (let node = root.children[0]; node !== undefined; node = node.children[0]) {
      if (node.depth > 1 && Math.abs(node.group.total.weight) < least) break;
      this.#open.add(node.path);
    }
  }

  /** @param {TreeNode} node */
  #nameCell(node) {
    const { profile, found } = /** @type {Scene} */ (this.#scene);
    const cell = nameCell(profile, node.fn, node.group.inlining);
    const wraps = Math.floor((node.depth - 1) / DEEPEST_INDENT);
    cell.prepend(twisty(node.children.length > 0, this.#open.has(node.path)));
    if (wraps > 0) cell.prepend(element("span", "wrapped", `${node.depth}`));
    cell.style.setProperty("--depth", `${(node.depth - 1) % DEEPEST_INDENT}`);
    cell.classList.toggle("found", found?.[node.fn] === 1);
    return cell;
  }

  /** @param {TreeNode} node */
  #toggle(node) {
    if (!this.#open.delete(node.path)) this.#open.add(node.path);
  }

  /**
   * @param {TreeNode} node
   * @param {boolean} isOpening
   */
  #turn(node, isOpening) {
    const canTurn = node.children.length > 0 && this.#open.has(node.path) !== isOpening;
    if (canTurn) this.#toggle(node);
    const next = canTurn ? node : isOpening ? node.children[0] : node.parent;
    if (next?.parent) this.#select(next, null);
  }

  /**
   * @param {TreeNode} node
   * @param {Element | null} target
   */
  #select(node, target) {
    const selection = this.#kind.selection(/** @type {Scene} */ (this.#scene), node);
    this.#go({ ...selection, node: node.path }, weightOf(target));
  }
}

/** @param {TreeNode} node */
const totalOf = (node) => node.group.total;
/** @param {TreeNode} node */
const selfOf = (node) => node.group.self;

/** @type {TreeTable} */
export const CALL_TREE = {
  label: "Call tree",
  builder: (state) => (state.invert ? invertedTree : callTree),
  selection: (_, node) => selectFunction(node.fn),
  columns: ({ analysis, profile }, name) => [
    ...costColumns(analysis, "Total", TOTAL_HELP, totalOf),
    ...costColumns(analysis, "Self", SELF_HELP, selfOf),
    { title: "Function", width: "minmax(12em, 1fr)", cell: name },
    {
      title: "Declared in",
      width: "minmax(0, 16em)",
      cell: ({ fn }) => textCell(profile.home(fn)),
    },
  ],
};

/** @type {TreeTable} */
export const INLINE_TREE = {
  label: "Inline tree",
  builder: () => inlineTree,
  selection: selectCallInHost,
  columns: ({ analysis, profile }, name) => {
    const { steps } = analysis;
    const selfHelp = `${SELF_HELP}. For a real function, with all that is inlined into it`;
    /** @type {TableColumn<TreeNode>} */
    const compiler = {
      title: "Compiler's message",
      width: "minmax(0, 3fr)",
      cell: (node) =>
        decisionCell(
          node.depth > 1 ? analysis.decisionAt(heaviestStep(analysis, node.group.steps)) : null,
        ),
    };
    return [
      ...costColumns(analysis, "Total", TOTAL_HELP, totalOf),
      ...costColumns(analysis, "Self", selfHelp, selfOf).slice(0, 1),
      {
        title: "Bytes",
        help: "The size of its code, with all that is inlined into it",
        width: "4.5em",
        isNumeric: true,
        cell: (node) => {
          const bytes = codeBytes(analysis, node);
          return numberCell(bytes === null ? "" : exact(bytes));
        },
      },
      {
        title: "Real function, and the calls in its code",
        width: "minmax(12em, 4fr)",
        cell: (node) => {
          const cell = name(node);
          const isCalled = node.depth > 1 && node.group.inlining === RAN_REAL;
          if (isCalled) cell.append(element("span", "badge called", "called"));
          return cell;
        },
      },
      {
        title: "Call site",
        width: "minmax(0, 12em)",
        cell: (node) => {
          if (node.depth === 1) return textCell("");
          const site = callSiteOf(analysis, node);
          return placeCell(profile, steps.file[site], steps.line[site]);
        },
      },
      ...(profile.data.decisions.length > 0 ? [compiler] : []),
    ];
  },
};

/**
 * Selects the real function that holds a call, with its source opened down to that call.
 *
 * @param {Scene} scene
 * @param {TreeNode} node
 */
function selectCallInHost({ analysis, profile }, node) {
  const calls = [];
  let host = node;
  for (; host.parent?.parent; host = host.parent) calls.unshift(host);
  let key = "";
  for (const call of calls) {
    const step = callSiteOf(analysis, call);
    const site = { file: analysis.steps.file[step], line: analysis.steps.line[step] };
    key = keyOfCall(keyOfLine(profile, key, analysis.steps.fn[step], site), call.fn);
  }
  const open = node.group.inlining & RAN_INLINED ? [...keysAbove(key), key] : keysAbove(key);
  return { ...selectFunction(host.fn, key), open: open.join(",") };
}
