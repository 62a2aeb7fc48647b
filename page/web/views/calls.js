// The callers and the callees of the selected function, by call site.

import { callees, callers } from "../model/flat.js";
import { keyOfLine } from "../model/listing.js";
import { Memo } from "../model/memo.js";
import { selectFunction } from "../state.js";
import { costColumns, decisionCell, nameCell, numberCell, placeCell } from "../widgets/cells.js";
import { element } from "../widgets/dom.js";
import { exact } from "../widgets/format.js";
import { Table, sortRows } from "../widgets/table.js";

/** @import { CallRow } from "../model/flat.js" */
/** @import { Navigate, Scene } from "../state.js" */
/** @import { TableColumn } from "../widgets/table.js" */

export class CallsView {
  #sides;

  /** @param {Navigate} go */
  constructor(go) {
    this.#sides = [new CallTable("caller", go), new CallTable("callee", go)];
    this.root = element("div", "columns halves", ...this.#sides.map((side) => side.root));
  }

  /** @param {Scene} scene */
  update(scene) {
    for (const side of this.#sides) side.update(scene);
  }
}

class CallTable {
  #side;
  #sort = "Total";
  /** @type {Scene | null} */
  #scene = null;
  /** @type {Memo<void>} */
  #shown = new Memo();
  /** @type {Table<CallRow>} */
  #table;

  /**
   * @param {"caller" | "callee"} side
   * @param {Navigate} go
   */
  constructor(side, go) {
    /** @type {(call: CallRow, target: Element | null) => void} */
    const follow = (call, target) => {
      const { profile } = /** @type {Scene} */ (this.#scene);
      const line = keyOfLine(profile, "", call.caller, call);
      if (target?.closest(".link")) go({ ...selectFunction(call.caller, line), detail: "" });
      else go(side === "caller" ? selectFunction(call.caller, line) : selectFunction(call.callee));
    };
    /** @type {(sort: string) => void} */
    const onSort = (sort) => {
      this.#sort = sort;
      this.update(/** @type {Scene} */ (this.#scene));
    };
    this.#side = side;
    this.#table = new Table(
      side === "caller" ? "Callers" : "Callees",
      {
        // An arrow key only moves the cursor, since following a call replaces the table.
        select: (call, target) => (target ? follow(call, target) : this.#table.list.redraw()),
        activate: (call) => follow(call, null),
      },
      onSort,
    );
    this.root = this.#table.root;
  }

  /** @param {Scene} scene */
  update(scene) {
    const { analysis, fn } = scene;
    this.#scene = scene;
    this.#shown.get([analysis, fn, this.#sort], () => {
      const columns = this.#columns(scene);
      const calls = (this.#side === "caller" ? callers : callees)(analysis, fn);
      this.#table.setColumns(columns, this.#sort);
      this.#table.list.scrollToTop();
      this.#table.list.show(sortRows(calls, columns, this.#sort), -1);
    });
  }

  /**
   * @param {Scene} scene
   * @returns {TableColumn<CallRow>[]}
   */
  #columns({ analysis, profile }) {
    const side = this.#side;
    const help = "The cost of the calls from this line";
    /** @type {TableColumn<CallRow>} */
    const count = {
      title: "Calls",
      width: "6.5em",
      isNumeric: true,
      cell: ({ count }) => numberCell(count === null ? "" : exact(count)),
      rank: ({ count }) => count ?? 0,
    };
    /** @type {TableColumn<CallRow>} */
    const compiler = {
      title: "Compiler's message",
      width: "minmax(0, 2fr)",
      cell: ({ decision }) => decisionCell(decision),
    };
    return [
      ...costColumns(analysis, "Total", help, (/** @type {CallRow} */ call) => call.total),
      ...(profile.data.countsCalls ? [count] : []),
      {
        title: side === "caller" ? "Caller" : "Callee",
        width: "minmax(8em, 3fr)",
        cell: (call) => nameCell(profile, call[side], call.inlining),
        text: (call) => profile.shortName(call[side]),
      },
      {
        title: "Call site",
        width: "minmax(0, 9em)",
        cell: ({ file, line }) => {
          const cell = placeCell(profile, file, line);
          cell.classList.add("link");
          return cell;
        },
        text: ({ file, line }) => profile.place(file, line),
      },
      ...(profile.data.decisions.length > 0 ? [compiler] : []),
    ];
  }
}
