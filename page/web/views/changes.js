// What a comparison leads with: the calls that the two builds inlined differently, and the functions
// whose cost changed.

import { Memo } from "../model/memo.js";
import { keyOfChange } from "../model/opening.js";
import { baseName } from "../model/profile.js";
import { selectFunction, weightOf } from "../state.js";
import { textCell } from "../widgets/cells.js";
import { element } from "../widgets/dom.js";
import { counted } from "../widgets/format.js";
import { Table } from "../widgets/table.js";
import { FUNCTIONS, FlatView } from "./flat-tables.js";

/** @import { InliningChange } from "../model/data.js" */
/** @import { Profile } from "../model/profile.js" */
/** @import { Navigate, Scene } from "../state.js" */

/** More inlining changes than this scroll, so that the functions stay in sight. */
const MOST_ROWS = 5;

export class ChangesView {
  /** @type {Table<InliningChange>} */
  #inlining;
  #functions;
  #changes;
  /** @type {Memo<void>} */
  #columns = new Memo();

  /**
   * @param {Profile} profile
   * @param {Navigate} go
   */
  constructor(profile, go) {
    this.#changes = profile.data.baseline?.inlining ?? [];
    this.#functions = new FlatView(FUNCTIONS, go);
    this.#inlining = new Table("Inlining changes", {
      select: (change, target) => {
        if (change.function === null) return this.#inlining.list.redraw();
        go(selectFunction(change.function, keyOfChange(profile, change)), weightOf(target));
      },
    });
    const shownRows = Math.min(this.#changes.length, MOST_ROWS);
    this.#inlining.root.style.flex = `0 1 calc(${shownRows + 1} * var(--row) + 8px)`;
    const none = element("p", "remark", "No call that ran in both was inlined differently.");
    const top = this.#changes.length > 0 ? this.#inlining.root : none;
    this.root = element("div", "stacked", top, this.#functions.root);
  }

  /** @param {Scene} scene */
  update(scene) {
    const { profile, state, fn } = scene;
    const changes = this.#changes;
    this.#columns.get([], () => this.#setColumns());
    const isSelected = (/** @type {InliningChange} */ change) =>
      change.function === fn && keyOfChange(profile, change) === state.line;
    // Several calls may share a line, so the list's own cursor is preferred.
    const { list } = this.#inlining;
    const isStillSelected = list.cursor >= 0 && isSelected(changes[list.cursor]);
    list.show(changes, isStillSelected ? list.cursor : changes.findIndex(isSelected));
    this.#functions.update(scene);
  }

  #setColumns() {
    /** @type {(name: string) => HTMLElement} */
    const nameCell = (name) =>
      element("div", { class: "named", title: name }, element("span", "name", name));
    this.#inlining.setColumns([
      {
        title: counted(this.#changes.length, "inlining change"),
        width: "11.5em",
        cell: ({ isInlined }) => {
          const [style, text] = isInlined ? ["", "now inlined"] : ["called", "no longer inlined"];
          return element("div", "named", element("span", `badge ${style}`, text));
        },
      },
      { title: "Callee", width: "minmax(0, 2fr)", cell: ({ callee }) => nameCell(callee) },
      { title: "Caller", width: "minmax(0, 2fr)", cell: ({ caller }) => nameCell(caller) },
      {
        title: "Call site",
        width: "minmax(0, 1fr)",
        cell: ({ file, line }) => textCell(file === null ? "" : `${baseName(file)}:${line ?? "?"}`),
      },
      {
        title: "Compiler's message",
        width: "minmax(0, 3fr)",
        cell: ({ reason }) => textCell(reason ?? ""),
      },
    ]);
  }
}
