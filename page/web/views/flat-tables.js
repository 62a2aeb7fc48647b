// The sortable tables of functions and of source lines.

import { lineRows, ownLineRows } from "../model/flat.js";
import { keyOfLine } from "../model/listing.js";
import { Memo } from "../model/memo.js";
import { UNKNOWN_PATH, baseName } from "../model/profile.js";
import { selectFunction, weightOf } from "../state.js";
import {
  SELF_HELP,
  TOTAL_HELP,
  costColumns,
  nameCell,
  placeCell,
  textCell,
} from "../widgets/cells.js";
import { element, setChildren } from "../widgets/dom.js";
import { figureWithShare } from "../widgets/format.js";
import { highlight } from "../widgets/syntax.js";
import { Table, sortRows } from "../widgets/table.js";

/** @import { Analysis } from "../model/analysis.js" */
/** @import { LineRow } from "../model/flat.js" */
/** @import { Navigate, Scene } from "../state.js" */
/** @import { TableColumn } from "../widgets/table.js" */

/**
 * What tells one flat table from another.
 *
 * @template Row
 * @typedef {object} FlatTable
 * @property {string} label
 * @property {(scene: Scene) => { rows: Row[], remark?: string }} content
 * @property {(scene: Scene) => TableColumn<Row>[]} columns
 * @property {(scene: Scene, row: Row, width: number) => boolean} [mayWrap]
 * @property {(row: Row) => number} functionOf
 * @property {(scene: Scene, row: Row) => string} lineOf The key of the row in the source, if any.
 */

/** @template Row */
export class FlatView {
  #kind;
  /** @type {Scene | null} */
  #scene = null;
  /** @type {Memo<Row[]>} */
  #all = new Memo();
  /** @type {Memo<Row[]>} */
  #sorted = new Memo();
  /** @type {Table<Row>} */
  #table;
  #remark = element("div", "remark");

  /**
   * @param {FlatTable<Row>} kind
   * @param {Navigate} go
   */
  constructor(kind, go) {
    /** @type {(row: Row, target: Element | null) => void} */
    const select = (row, target) => {
      const line = this.#scene === null ? "" : kind.lineOf(this.#scene, row);
      go(selectFunction(kind.functionOf(row), line), weightOf(target));
    };
    /** @type {(row: Row, width: number) => boolean} */
    const mayWrap = (row, width) => Boolean(this.#scene && kind.mayWrap?.(this.#scene, row, width));
    this.#kind = kind;
    this.#table = new Table(kind.label, { select, mayWrap }, (sort) => go({ sort }));
    this.root = element("div", "stacked", this.#table.root, this.#remark);
  }

  /** @param {Scene} scene */
  update(scene) {
    const { analysis, state, found } = scene;
    const kind = this.#kind;
    const { list } = this.#table;
    const previous = this.#scene;
    this.#scene = scene;
    const all = this.#all.get([analysis], () => {
      const { rows, remark } = kind.content(scene);
      setChildren(this.#remark, remark ? element("p", {}, remark) : null);
      return rows;
    });
    const rows = this.#sorted.get([all, state.sort, found], () => {
      const columns = kind.columns(scene);
      const isColumn = columns.some(({ title }) => title === state.sort.replace(/^-/, ""));
      const sort = isColumn ? state.sort : analysis.measure.compares ? "Self change" : "Self";
      this.#table.setColumns(columns, sort);
      list.scrollToTop();
      return sortRows(
        found ? all.filter((row) => found[kind.functionOf(row)]) : all,
        columns,
        sort,
      );
    });
    const isSelected = (/** @type {Row} */ row) =>
      kind.functionOf(row) === scene.fn && ["", state.line].includes(kind.lineOf(scene, row));
    list.show(rows, rows.findIndex(isSelected));
    if (previous !== null && previous.state.fn !== state.fn) list.reveal(list.cursor);
  }
}

/** @type {FlatTable<number>} */
export const FUNCTIONS = {
  label: "Functions",
  content: ({ functions }) => ({ rows: functions.live }),
  functionOf: (fn) => fn,
  lineOf: () => "",
  columns: ({ analysis, functions, profile }) => {
    const objectOf = (/** @type {number} */ fn) =>
      profile.object(fn) === UNKNOWN_PATH ? "" : baseName(profile.object(fn));
    const { file, line } = profile.functions;
    const selfOf = (/** @type {number} */ fn) => functions.selfOf(fn);
    const totalOf = (/** @type {number} */ fn) => functions.totalOf(fn);
    return [
      ...costColumns(analysis, "Self", SELF_HELP, selfOf, (fn) =>
        analysis.judge(selfOf(fn), fn, "self"),
      ),
      ...costColumns(analysis, "Total", TOTAL_HELP, totalOf, (fn) =>
        analysis.judge(totalOf(fn), fn, "total"),
      ),
      {
        title: "Function",
        width: "minmax(12em, 4fr)",
        cell: (fn) => nameCell(profile, fn, functions.inlining[fn]),
        text: (fn) => profile.shortName(fn),
      },
      {
        title: "Declared in",
        width: "minmax(0, 1.2fr)",
        cell: (fn) => placeCell(profile, file[fn], line[fn]),
        text: (fn) => profile.place(file[fn], line[fn]),
      },
      {
        title: "Object",
        width: "minmax(0, 1fr)",
        cell: (fn) => textCell(objectOf(fn), profile.object(fn)),
        text: objectOf,
      },
    ];
  },
};

/**
 * Whoever folds inlined library code into their own lines wants to know which of those cost most.
 *
 * @param {Scene} scene
 */
function linesOf({ analysis, profile }) {
  if (analysis.selection.inline !== "own") return { rows: lineRows(analysis) };
  const { lines, elsewhere } = ownLineRows(analysis);
  const rest = elsewhere && figureWithShare(analysis.measure, elsewhere, analysis.whole);
  const remarks = [
    profile.data.hasStacks && "Self includes the library code that the line calls.",
    rest && `${rest} is in other library code.`,
  ];
  return { rows: lines, remark: remarks.filter(Boolean).join(" ") };
}

/**
 * @param {Analysis} analysis
 * @param {LineRow} row
 * @param {"self" | "total"} kind
 */
function judgeLine(analysis, row, kind) {
  if (kind === "total") return analysis.judgeLine(row, row.fn);
  // In this mode, the self cost of a line holds calls.
  return analysis.judge(row.self, row.fn, analysis.selection.inline === "own" ? "total" : "self");
}

/** @type {FlatTable<LineRow>} */
export const LINES = {
  label: "Lines",
  content: linesOf,
  // The text has at least a quarter of the width, at some 7 pixels a character.
  mayWrap: ({ profile }, { file, line }, width) =>
    (profile.sourceLines(file)?.[line - 1]?.trim().length ?? 0) > width / 30,
  functionOf: (row) => row.fn,
  lineOf: ({ profile }, row) => keyOfLine(profile, "", row.fn, row),
  columns: ({ analysis, profile }) => [
    ...costColumns(
      analysis,
      "Self",
      SELF_HELP,
      (/** @type {LineRow} */ row) => row.self,
      (row) => judgeLine(analysis, row, "self"),
    ),
    ...costColumns(
      analysis,
      "Total",
      TOTAL_HELP,
      (/** @type {LineRow} */ row) => row.total,
      (row) => judgeLine(analysis, row, "total"),
    ),
    {
      title: "Line",
      width: "minmax(8em, 1fr)",
      cell: ({ file, line }) => placeCell(profile, file, line),
      text: ({ file, line }) => `${baseName(profile.path(file))} ${`${line}`.padStart(10)}`,
    },
    {
      title: "Source",
      width: "minmax(0, 3fr)",
      cell: ({ file, line }) => {
        if (line === 0) return element("div", "absent", "On no known line");
        const text = profile.sourceLines(file)?.[line - 1] ?? "";
        return element("div", "code", ...highlight(text.trim()));
      },
    },
    {
      title: "Function",
      width: "minmax(0, 2fr)",
      cell: ({ fn }) => nameCell(profile, fn),
      text: ({ fn }) => profile.shortName(fn),
    },
  ],
};
