// What a comparison leads with, as `callgrind-diff` does: the causes of the change, the calls that
// the two builds inlined differently, and the functions that changed by more than noise.

import { Measure } from "../model/measure.js";
import { keyOfChange } from "../model/opening.js";
import { leavesOutSamples } from "../model/selection.js";
import { selectFunction, weightOf } from "../state.js";
import { note, numberCell, placeCell } from "../widgets/cells.js";
import { button, element } from "../widgets/dom.js";
import { counted, exact, signedFigure } from "../widgets/format.js";
import { Table } from "../widgets/table.js";
import { FUNCTIONS, FlatView } from "./flat-tables.js";

/** @import { Baseline, InliningChange } from "../model/data.js" */
/** @import { Profile } from "../model/profile.js" */
/** @import { Navigate, Scene } from "../state.js" */
/** @import { TableColumn } from "../widgets/table.js" */

export class ChangesView {
  #baseline;
  /** @type {Table<InliningChange>} */
  #inlining;
  #functions;

  /**
   * @param {Profile} profile
   * @param {Baseline} baseline
   * @param {Navigate} go
   */
  constructor(profile, baseline, go) {
    const changes = baseline.inlining;
    this.#baseline = baseline;
    this.#functions = new FlatView({ ...FUNCTIONS, content: changedFunctions }, go);
    this.#inlining = new Table("Inlining changes", {
      mayWrap: () => true,
      select: (change, target) => {
        if (change.function === null) return this.#inlining.list.redraw();
        const selection = selectFunction(change.function, keyOfChange(profile, change));
        go({ ...selection, detail: "" }, weightOf(target));
      },
    });
    this.#inlining.setColumns(inliningColumns(profile, changes));
    this.#inlining.root.classList.add("fitted");
    this.root = element(
      "div",
      "stacked",
      summaryOf(baseline, go),
      changes.length > 0 && this.#inlining.root,
      this.#functions.root,
    );
  }

  /** @param {Scene} scene */
  update(scene) {
    const { profile, state, fn } = scene;
    const changes = this.#baseline.inlining;
    const isSelected = (/** @type {InliningChange} */ change) =>
      change.function === fn && keyOfChange(profile, change) === state.line;
    // Several calls may share a line, so the list's own cursor is preferred.
    const { list } = this.#inlining;
    const isStillSelected = list.cursor >= 0 && isSelected(changes[list.cursor]);
    list.show(changes, isStillSelected ? list.cursor : changes.findIndex(isSelected));
    this.#functions.update(scene);
  }
}

/** @param {Scene} scene */
function changedFunctions({ analysis, functions, profile }) {
  const { selection, steps } = analysis;
  const { changed, withinNoise, method } = /** @type {Baseline} */ (profile.data.baseline);
  const isSameEvent = selection.event === profile.data.defaultEvent;
  if (isSameEvent && !steps.isReshaped && !leavesOutSamples(selection)) {
    const listed = new Set(changed);
    const noise =
      withinNoise > 0 && `Not listed: ${counted(withinNoise, "function")} within noise.`;
    const remark = [changed.length === 0 && "No function has changed significantly.", noise, method]
      .filter(Boolean)
      .join(" ");
    return { rows: functions.live.filter((fn) => listed.has(fn)), remark };
  }
  const hasChanged = (/** @type {number} */ fn) =>
    analysis.judge(functions.selfOf(fn), fn, "self") !== "noise" ||
    analysis.judge(functions.totalOf(fn), fn, "total") !== "noise";
  const { label } = profile.data.events[profile.data.defaultEvent];
  const remark = `Only this table follows the selection. What is above it is of the whole runs, in ${label}.`;
  return { rows: functions.live.filter(hasChanged), remark };
}

/**
 * @param {Baseline} baseline
 * @param {Navigate} go
 */
function summaryOf({ total, causes, inlining, blindness }, go) {
  const allClear = inlining.length === 0 && "No call that ran in both was inlined differently.";
  const links = causes.map((cause) => {
    const follow = () => go({ ...selectFunction(cause.function), detail: "" });
    return element("p", {}, button(cause.text, "Go to this function", follow, { class: "link" }));
  });
  const onInlining = element("span", "muted", blindness ?? allClear);
  return element("div", "verdict", element("p", {}, `${total}. `, onInlining), ...links);
}

/**
 * @param {Profile} profile
 * @param {InliningChange[]} changes
 * @returns {TableColumn<InliningChange>[]}
 */
function inliningColumns(profile, changes) {
  const measure = new Measure(profile, profile.data.defaultEvent);
  const nameCell = (/** @type {string} */ name) => element("div", { title: name }, note("", name));
  /** @type {TableColumn<InliningChange>} */
  const calls = {
    title: "Calls",
    help: "The real calls in a run, before and now",
    width: "11em",
    isNumeric: true,
    cell: ({ calls }) => numberCell(calls?.map(exact).join(" → ") ?? ""),
  };
  /** @type {TableColumn<InliningChange>} */
  const compiler = {
    title: "Compiler's message",
    width: "minmax(0, 4fr)",
    cell: ({ reason, remedy }) =>
      element("div", "text", note("", reason ?? ""), remedy && note("Try", remedy, "remedy")),
  };
  return [
    {
      title: counted(changes.length, "inlining change"),
      width: "11em",
      cell: ({ isInlined }) => {
        const [style, text] = isInlined ? ["", "now inlined"] : ["called", "no longer inlined"];
        return element("div", {}, element("span", `badge ${style}`, text));
      },
    },
    {
      title: "Cost",
      help: `What the change has added to ${measure.event.label}, for the same work`,
      width: "7em",
      isNumeric: true,
      cell: ({ cost }) => {
        const title = cost === null ? "The calls are too few to explain the change in cost" : null;
        const attributes = { class: "numeric", title, "data-value": cost };
        return element("div", attributes, signedFigure(measure, cost));
      },
    },
    ...(changes.some((it) => it.calls !== null) ? [calls] : []),
    { title: "Callee", width: "minmax(0, 2fr)", cell: ({ callee }) => nameCell(callee) },
    { title: "Caller", width: "minmax(0, 2fr)", cell: ({ caller }) => nameCell(caller) },
    {
      title: "Call site",
      width: "minmax(0, 1.2fr)",
      cell: ({ file, line }) => {
        const cell = placeCell(profile, file, line);
        cell.classList.add("link");
        return cell;
      },
    },
    ...(changes.some((it) => it.reason !== null) ? [compiler] : []),
  ];
}
