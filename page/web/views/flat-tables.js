// The sortable tables of functions and of source lines.

import { lineRows } from "../model/flat.js";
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
import { element } from "../widgets/dom.js";
import { highlight } from "../widgets/syntax.js";
import { Table, sortRows } from "../widgets/table.js";

/** @import { LineRow } from "../model/flat.js" */
/** @import { Navigate, Scene } from "../state.js" */
/** @import { TableColumn } from "../widgets/table.js" */

/**
 * What tells one flat table from another.
 *
 * @template Row
 * @typedef {object} FlatTable
 * @property {string} label
 * @property {(scene: Scene) => Row[]} rows
 * @property {(scene: Scene) => TableColumn<Row>[]} columns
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
    this.#kind = kind;
    this.#table = new Table(kind.label, { select }, (sort) => go({ sort }));
    this.root = this.#table.root;
  }

  /** @param {Scene} scene */
  update(scene) {
    const { analysis, state, found } = scene;
    const kind = this.#kind;
    const { list } = this.#table;
    const previous = this.#scene;
    this.#scene = scene;
    const all = this.#all.get([analysis], () => kind.rows(scene));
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
  rows: ({ functions }) => functions.live,
  functionOf: (fn) => fn,
  lineOf: () => "",
  columns: ({ analysis, functions, profile }) => {
    const objectOf = (/** @type {number} */ fn) =>
      profile.object(fn) === UNKNOWN_PATH ? "" : baseName(profile.object(fn));
    const { file, line } = profile.functions;
    /** @type {(fn: number) => boolean} */
    const isNoise = (fn) => functions.isNoise(fn);
    return [
      ...costColumns(analysis, "Self", SELF_HELP, (fn) => functions.selfOf(fn), isNoise),
      ...costColumns(analysis, "Total", TOTAL_HELP, (/** @type {number} */ fn) =>
        functions.totalOf(fn),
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

/** @type {FlatTable<LineRow>} */
export const LINES = {
  label: "Lines",
  // Whoever folds inlined library code into their own lines wants to know which of those cost most.
  rows: ({ analysis }) =>
    lineRows(analysis.selection.inline === "own" ? analysis.chargedToOwnCode() : analysis),
  functionOf: (row) => row.fn,
  lineOf: ({ profile }, row) => keyOfLine(profile, "", row.fn, row),
  columns: ({ analysis, profile }) => [
    ...costColumns(analysis, "Self", SELF_HELP, (/** @type {LineRow} */ row) => row.self),
    ...costColumns(analysis, "Total", TOTAL_HELP, (/** @type {LineRow} */ row) => row.total),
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
