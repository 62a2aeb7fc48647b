// The cells that all tables and listings share: costs, changes and the names of functions.

import { RAN_INLINED, RAN_REAL } from "../model/analysis.js";
import { element } from "./dom.js";
import {
  NAMESPACE,
  counted,
  exact,
  figure,
  figureOf,
  relativeChange,
  share,
  signedFigure,
} from "./format.js";

/** @import { Analysis } from "../model/analysis.js" */
/** @import { Decision } from "../model/data.js" */
/** @import { Cost } from "../model/measure.js" */
/** @import { Profile } from "../model/profile.js" */
/** @import { Verdict } from "../model/verdicts.js" */
/** @import { TableColumn } from "./table.js" */

export const SELF_HELP = "The cost of its own instructions";
export const TOTAL_HELP = "Its cost with that of everything it calls, inlined or not";
const BOUND_HELP = "Without stacks, the cost of calls that may recurse cannot be told apart.";

/**
 * Shows a cost and its share of the whole, over a bar. The exact value is in its tooltip.
 *
 * @param {Pick<Analysis, "measure" | "whole">} analysis
 * @param {Cost | null} cost
 * @param {Cost} scale The cost that fills the bar.
 */
export function costCell({ measure, whole }, cost, scale = whole) {
  const value = cost && measure.value(cost);
  if (cost === null || value === null || (value === 0 && measure.isSum)) {
    return element("div", "cost");
  }
  const amount = `${measure.isRatio ? value : exact(value)} ${measure.event.label}`;
  const title = cost.isBound && measure.isSum ? `At most ${amount}. ${BOUND_HELP}` : amount;
  const cell = element(
    "div",
    { class: "cost", title, "data-value": value },
    element("span", "value", figureOf(measure, cost)),
    measure.isSum && element("span", "share", share(measure, cost, whole)),
  );
  cell.style.setProperty("--bar", `${measure.heat(cost, scale)}`);
  return cell;
}

/**
 * Shows the change from the baseline.
 *
 * @param {Analysis} analysis
 * @param {Cost | null} cost
 * @param {Verdict} verdict
 */
export function changeCell({ measure }, cost, verdict) {
  if (cost === null || relativeChange(measure, cost) === "") return element("div", "cost");
  const change = measure.change(cost);
  const [old, now] = [measure.oldValue(cost), measure.value(cost)].map((it) => figure(measure, it));
  const isNoise = verdict === "noise";
  const doubt = cost.isBound
    ? ", which are only upper bounds"
    : ", which cannot be told from noise";
  const title = `From ${old} to ${now}${isNoise ? doubt : ""}`;
  return element(
    "div",
    { class: `cost change ${verdict}`, title, "data-value": change },
    element("span", "value", `${isNoise ? "~ " : ""}${signedFigure(measure, change)}`),
    element("span", "share", relativeChange(measure, cost)),
  );
}

/**
 * Returns the column for a cost and, in a comparison, one for its change.
 *
 * @template Row
 * @param {Analysis} analysis
 * @param {string} title
 * @param {string} help
 * @param {(row: Row) => Cost} costOf
 * @param {(row: Row) => Verdict} judge
 * @returns {TableColumn<Row>[]}
 */
export function costColumns(analysis, title, help, costOf, judge) {
  const { measure } = analysis;
  /** @type {TableColumn<Row>} */
  const cost = {
    title,
    help,
    width: measure.isSum ? "var(--cost)" : "var(--value)",
    isNumeric: true,
    cell: (row) => costCell(analysis, costOf(row)),
    rank: (row) => measure.rank(costOf(row)),
  };
  /** @type {TableColumn<Row>} */
  const change = {
    title: `${title} change`,
    help: "The change from the baseline",
    width: "var(--change)",
    isNumeric: true,
    cell: (row) => changeCell(analysis, costOf(row), judge(row)),
    rank: (row) => Math.abs(measure.change(costOf(row)) ?? 0),
  };
  return measure.compares ? [cost, change] : [cost];
}

/**
 * Returns the column for the number of calls, or none if the profile does not count them.
 *
 * @template Row
 * @param {Profile} profile
 * @param {(row: Row) => number | null} countOf
 * @returns {TableColumn<Row>[]}
 */
export function callsColumn(profile, countOf) {
  const cell = (/** @type {Row} */ row) => {
    const count = countOf(row);
    return numberCell(count === null ? "" : exact(count));
  };
  const rank = (/** @type {Row} */ row) => countOf(row) ?? 0;
  const column = { title: "Calls", width: "6.5em", isNumeric: true, cell, rank };
  return profile.data.countsCalls ? [column] : [];
}

/**
 * Returns a mark for a function that ran inlined, or null.
 *
 * @param {number} inlining
 */
export function inliningBadge(inlining) {
  if ((inlining & RAN_INLINED) === 0) return null;
  return element("span", "badge", inlining & RAN_REAL ? "partly inlined" : "inlined");
}

/**
 * Returns a function's name in a form that gives up its namespaces first where room is short.
 *
 * @param {Profile} profile
 * @param {number} fn
 */
export function shrinkingName(profile, fn) {
  const name = profile.shortName(fn);
  let last = name;
  while (NAMESPACE.test(last)) last = last.replace(NAMESPACE, "");
  const namespaces = element("bdi", {}, name.slice(0, -last.length));
  return element(
    "span",
    "qualified",
    element("span", "namespaces", namespaces),
    element("span", "last", last),
  );
}

/**
 * @param {Profile} profile
 * @param {number} fn
 * @param {number} inlining
 */
export function nameCell(profile, fn, inlining = 0) {
  const name = element("span", "name", shrinkingName(profile, fn));
  return element("div", { class: "named", title: profile.name(fn) }, name, inliningBadge(inlining));
}

/**
 * @param {Profile} profile
 * @param {number} file
 * @param {number} line
 */
export function placeCell(profile, file, line) {
  const path = profile.path(file);
  const place = profile.place(file, line);
  if (line === 0) return textCell(place, path);
  // Where room is short, the name of the file gives way and the line number stays.
  const end = Math.max(place.lastIndexOf(":"), 0);
  const parts = [
    element("span", {}, place.slice(0, end)),
    element("span", "last", place.slice(end)),
  ];
  return element("div", { class: "text qualified", title: `${path}:${line}` }, ...parts);
}

/**
 * Returns a mark for a real call, or for what only looks like one.
 *
 * @param {{ kernelEntry: string | null, count: number | null }} call
 */
export function callBadge({ kernelEntry, count }) {
  const called = count === null ? "called" : counted(count, "call");
  return element("span", "badge called", kernelEntry ?? called);
}

/**
 * Returns what the compiler said about a call, and what to try.
 *
 * @param {Decision[]} decisions
 */
export function decisionNotes(decisions) {
  const differ = decisions.some((it) => it.isInlined !== decisions[0].isInlined);
  return decisions.flatMap(({ isInlined, summary, remedy, details }) => {
    const outcome = isInlined ? "Where inlined" : "Where called";
    const reason = note(differ ? outcome : "", summary);
    reason.title = details.join("\n");
    return remedy === null ? [reason] : [reason, note("Try", remedy, "remedy")];
  });
}

/** @param {Decision[]} decisions */
export function decisionCell(decisions) {
  return element("div", "text", ...decisionNotes(decisions));
}

/**
 * Returns a sentence that takes as many lines as it needs, after a label unless that is empty.
 *
 * @param {string} label
 * @param {string} text
 * @param {string} style
 */
export function note(label, text, style = "") {
  return element("div", `note ${style}`, label !== "" && element("b", {}, `${label}: `), text);
}

/**
 * @param {string} text
 * @param {string} title
 */
export function textCell(text, title = text) {
  return element("div", { class: "text", title }, text);
}

/** @param {string} text */
export function numberCell(text) {
  return element("div", "text numeric", text);
}

/**
 * Returns the triangle that opens and closes a row, or the room for one.
 *
 * @param {boolean} canOpen
 * @param {boolean} isOpen
 */
export function twisty(canOpen, isOpen) {
  const state = isOpen ? "open" : "closed";
  return element("span", canOpen ? `twisty action ${state}` : "twisty");
}
