// The short list of the functions with the most self cost, beside the flame graph.

import { Memo } from "../model/memo.js";
import { selectFunction, weightOf } from "../state.js";
import { SELF_HELP, changeCell, costCell, nameCell } from "../widgets/cells.js";
import { Table, sortRows } from "../widgets/table.js";

/** @import { Navigate, Scene } from "../state.js" */
/** @import { TableColumn } from "../widgets/table.js" */

const LENGTH = 100;

export class Hottest {
  /** @type {Memo<number[]>} */
  #rows = new Memo();
  /** @type {Table<number>} */
  #table;

  /** @param {Navigate} go */
  constructor(go) {
    this.#table = new Table("Hottest functions", {
      select: (fn, target) => go(selectFunction(fn), weightOf(target)),
    });
    this.root = this.#table.root;
  }

  /** @param {Scene} scene */
  update({ analysis, functions, profile, found, fn: selected }) {
    const { measure } = analysis;
    const superlative = measure.event.describesCode ? "Largest" : "Hottest";
    const rows = this.#rows.get([functions, found], () => {
      const self = (/** @type {number} */ fn) => functions.selfOf(fn);
      /** @type {TableColumn<number>} */
      const name = {
        title: measure.compares ? "Largest differences" : `${superlative} functions`,
        width: "minmax(0, 1fr)",
        cell: (fn) => nameCell(profile, fn),
      };
      /** @type {TableColumn<number>} */
      const cost = {
        title: "Self",
        help: SELF_HELP,
        width: measure.compares ? "var(--change)" : "var(--cost)",
        isNumeric: true,
        cell: (fn) =>
          measure.compares
            ? changeCell(analysis, self(fn), analysis.judge(self(fn), fn, "self"))
            : costCell(analysis, self(fn)),
        rank: (fn) =>
          measure.compares ? Math.abs(measure.change(self(fn)) ?? 0) : measure.rank(self(fn)),
      };
      this.#table.setColumns([name, cost]);
      const hot = functions.live.filter(
        (fn) => measure.has(functions.self, fn) && (found?.[fn] ?? 1),
      );
      const sorted = sortRows(hot, [cost], cost.title);
      if (!measure.compares) return sorted.slice(0, LENGTH);
      const isNoise = (/** @type {number} */ fn) =>
        analysis.judge(self(fn), fn, "self") === "noise";
      return [...sorted.filter((fn) => !isNoise(fn)), ...sorted.filter(isNoise)].slice(0, LENGTH);
    });
    this.#table.list.show(rows, rows.indexOf(selected));
  }
}
