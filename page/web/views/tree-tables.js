// The call tree and the inline tree, as tables whose rows open.

import { RAN_INLINED, RAN_REAL } from "../model/analysis.js";
import { keyOfCall, keyOfLine, keysAbove } from "../model/listing.js";
import { Memo } from "../model/memo.js";
import { Outline } from "../model/outline.js";
import { callSiteOf, codeBytes, inlineTree } from "../model/trees.js";
import { selectFunction, weightOf } from "../state.js";
import {
  SELF_HELP,
  TOTAL_HELP,
  callBadge,
  callsColumn,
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
import { Table, sortRows } from "../widgets/table.js";

/** @import { Tree, TreeNode } from "../model/trees.js" */
/** @import { Navigate, Scene, State } from "../state.js" */
/** @import { RowHandlers } from "../widgets/rows.js" */
/** @import { TableColumn } from "../widgets/table.js" */

/**
 * What tells one tree from another.
 *
 * @typedef {object} TreeTable
 * @property {string} label
 * @property {(scene: Scene) => Tree} tree
 * @property {boolean} zooms Whether it has the flame graph's nodes, and so follows its zoom.
 * @property {(scene: Scene, tree: Tree, name: TableColumn<TreeNode>["cell"]) => TableColumn<TreeNode>[]} columns
 * @property {(scene: Scene, node: TreeNode) => boolean} mayWrap
 * @property {(scene: Scene, node: TreeNode) => Partial<State>} selection
 */

/** Deeper rows are shifted left by their common depth, so that their names stay in sight. */
const DEEPEST_INDENT = 24;

export class TreeView {
  #kind;
  #go;
  /** @type {{ scene: Scene, outline: Outline } | null} */
  #shown = null;
  /** @type {Memo<Tree>} */
  #tree = new Memo();
  /** @type {Memo<TableColumn<TreeNode>[]>} */
  #columns = new Memo();
  /** @type {Memo<Outline>} */
  #outline = new Memo();
  /** @type {Memo<void>} */
  #searchScroll = new Memo();
  /** @type {Table<TreeNode>} */
  #table;

  /**
   * @param {TreeTable} kind
   * @param {Navigate} go
   */
  constructor(kind, go) {
    this.#kind = kind;
    this.#go = go;
    /** @type {Omit<RowHandlers<TreeNode>, "render">} */
    const handlers = {
      mayWrap: (node) => kind.mayWrap(this.#current.scene, node),
      select: (node, target) => {
        const isOnTwisty = Boolean(target?.closest(".twisty.action"));
        this.#select(node, isOnTwisty, weightOf(target));
      },
      activate: (node) => this.#select(node, true, "minor"),
      turn: (node, isOpening) => this.#turn(node, isOpening),
    };
    this.#table = new Table(kind.label, handlers, (sort) => go({ sort }));
    this.root = this.#table.root;
  }

  get #current() {
    return /** @type {{ scene: Scene, outline: Outline }} */ (this.#shown);
  }

  /** @param {Scene} scene */
  update(scene) {
    const { state, found } = scene;
    const { list } = this.#table;
    const tree = this.#tree.get([scene.tree], () => this.#kind.tree(scene));
    const columns = this.#columns.get([tree, state.sort], () => {
      const columns = this.#kind.columns(scene, tree, (node) => this.#nameCell(node));
      this.#table.setColumns(columns, state.sort);
      return columns;
    });
    const zoom = this.#kind.zooms ? state.zoom : "";
    const { node, opened, closed } = state;
    const outline = this.#outline.get([columns, found, zoom, node, opened, closed], () => {
      const order = (/** @type {TreeNode[]} */ nodes) => sortRows(nodes, columns, state.sort);
      return new Outline(tree, { ...state, zoom }, found, order);
    });
    this.#shown = { scene, outline };

    const { rows, cursor } = outline;
    const hasMoved = list.rows[list.cursor] !== cursor;
    list.show(rows, rows.indexOf(cursor));
    if (hasMoved) list.reveal(list.cursor);
    this.#searchScroll.get([found], () => {
      if (found !== null) list.reveal(rows.findIndex((row) => found[row.fn]));
    });
  }

  selectMatch() {
    const { scene, outline } = this.#current;
    const match = outline.rows.find((row) => scene.found?.[row.fn]);
    if (match !== undefined) this.#select(match, false, "minor");
  }

  /** @param {TreeNode} node */
  #nameCell(node) {
    const { scene, outline } = this.#current;
    const cell = nameCell(scene.profile, node.fn, node.group.inlining);
    const level = node.depth - outline.firstDepth;
    cell.prepend(twisty(node.children.length > 0, outline.isOpen(node)));
    if (level >= DEEPEST_INDENT) cell.prepend(element("span", "wrapped", `${node.depth}`));
    cell.style.setProperty("--depth", `${level % DEEPEST_INDENT}`);
    cell.classList.toggle("found", scene.found?.[node.fn] === 1);
    return cell;
  }

  /**
   * @param {TreeNode} node
   * @param {boolean} isOpening
   */
  #turn(node, isOpening) {
    const { outline } = this.#current;
    const canTurn = node.children.length > 0 && outline.isOpen(node) !== isOpening;
    const firstChild = outline.rows[outline.rows.indexOf(node) + 1];
    const inner = firstChild?.parent === node ? firstChild : null;
    const next = canTurn ? node : isOpening ? inner : node.parent;
    if (next && next.depth >= outline.firstDepth) this.#select(next, canTurn, "minor");
  }

  /**
   * @param {TreeNode} node
   * @param {boolean} turns Whether to open or close it too.
   * @param {"major" | "minor"} weight
   */
  #select(node, turns, weight) {
    const { scene, outline } = this.#current;
    this.#go({ ...this.#kind.selection(scene, node), ...outline.choose(node, turns) }, weight);
  }
}

/** @param {TreeNode} node */
const totalOf = (node) => node.group.total;
/** @param {TreeNode} node */
const selfOf = (node) => node.group.self;

/** @type {TreeTable} */
export const CALL_TREE = {
  label: "Call tree",
  tree: (scene) => scene.tree,
  zooms: true,
  mayWrap: () => false,
  selection: (_, node) => selectFunction(node.fn),
  columns: ({ analysis, profile, state }, tree, name) => [
    ...costColumns(analysis, "Total", TOTAL_HELP, totalOf, tree.judge),
    ...costColumns(analysis, "Self", SELF_HELP, selfOf, (node) =>
      analysis.judge(selfOf(node), node.fn, "self"),
    ),
    // The nodes of an inverted tree hold only those calls that end in the function at their top.
    ...(state.invert
      ? []
      : callsColumn(profile, (/** @type {TreeNode} */ node) => analysis.callCount(node.group))),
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
  tree: (scene) => inlineTree(scene.analysis),
  zooms: false,
  mayWrap: (scene, node) => decisionsOn(scene, node).length > 0,
  selection: selectCallInHost,
  columns: (scene, tree, name) => {
    const { analysis, profile } = scene;
    const { steps } = analysis;
    const selfHelp = `${SELF_HELP}. For a real function, with all that is inlined into it`;
    /** @type {TableColumn<TreeNode>} */
    const compiler = {
      title: "Compiler's message",
      width: "minmax(0, 3fr)",
      cell: (node) => decisionCell(decisionsOn(scene, node)),
    };
    return [
      ...costColumns(analysis, "Total", TOTAL_HELP, totalOf, tree.judge),
      ...costColumns(analysis, "Self", selfHelp, selfOf, tree.judge).slice(0, 1),
      {
        title: "Bytes",
        help: "The size of its code, with all that is inlined into it",
        width: "4.5em",
        isNumeric: true,
        cell: (node) => {
          const bytes = codeBytes(analysis, node);
          return numberCell(bytes === null ? "" : exact(bytes));
        },
        rank: (node) => codeBytes(analysis, node) ?? 0,
      },
      {
        title: "Real function, and the calls in its code",
        width: "minmax(12em, 4fr)",
        cell: (node) => {
          const cell = name(node);
          const isCalled = node.depth > 1 && node.group.inlining === RAN_REAL;
          const kernelEntry = analysis.kernelEntry(node.group.steps[0]);
          if (isCalled)
            cell.append(callBadge({ kernelEntry, count: analysis.callCount(node.group) }));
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
 * @param {Scene} scene
 * @param {TreeNode} node One of the inline tree.
 */
function decisionsOn({ analysis }, { depth, group }) {
  return depth > 1 ? analysis.decisionsOn(group) : [];
}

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
    const line = keyOfLine(profile, key, analysis.steps.fn[step], site);
    key = keyOfCall(analysis, line, call.group.steps[0]);
  }
  const open = node.group.inlining & RAN_INLINED ? [...keysAbove(key), key] : keysAbove(key);
  return { ...selectFunction(host.fn, key), open: open.join(",") };
}
