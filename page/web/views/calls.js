// The callers and the callees of the selected function, by call site.

import { callees, callers } from "../model/flat.js";
import { keyOfLine } from "../model/listing.js";
import { Memo } from "../model/memo.js";
import { selectFunction } from "../state.js";
import {
  callBadge,
  callsColumn,
  costColumns,
  decisionCell,
  nameCell,
  placeCell,
} from "../widgets/cells.js";
import { element } from "../widgets/dom.js";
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
    this.#side = side;
    this.#table = new Table(
      side === "caller" ? "Callers" : "Callees",
      {
        mayWrap: (call) => call.decisions.length > 0,
        // An arrow key only moves the cursor, since following a call replaces the table.
        select: (call, target) => (target ? follow(call, target) : this.#table.list.redraw()),
        activate: (call) => follow(call, null),
      },
      (sort) => go({ [`${side}s`]: sort }),
    );
    this.root = this.#table.root;
  }

  /** @param {Scene} scene */
  update(scene) {
    const { analysis, state, fn } = scene;
    const sort = state[`${this.#side}s`] || "Total";
    this.#scene = scene;
    this.#shown.get([analysis, fn, sort], () => {
      const columns = this.#columns(scene);
      const calls = (this.#side === "caller" ? callers : callees)(analysis, fn);
      this.#table.setColumns(columns, sort);
      this.#table.list.scrollToTop();
      this.#table.list.show(sortRows(calls, columns, sort), -1, fn);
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
    const compiler = {
      title: "Compiler's message",
      width: "auto",
      isBelow: true,
      cell: ({ decisions }) => decisionCell(decisions),
    };
    return [
      ...costColumns(
        analysis,
        "Total",
        help,
        (/** @type {CallRow} */ call) => call.total,
        (call) => analysis.judge(call.total, call.callee, "total"),
      ),
      ...callsColumn(profile, (/** @type {CallRow} */ call) => call.count),
      {
        title: side === "caller" ? "Caller" : "Callee",
        width: "minmax(8em, 3fr)",
        cell: (call) => {
          const cell = nameCell(profile, call[side], call.inlining);
          if (call.kernelEntry !== null) cell.append(callBadge(call));
          return cell;
        },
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
