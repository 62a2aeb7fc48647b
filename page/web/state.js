// Everything that a reader has chosen. It lives in the URL's fragment, so that links, reloading and
// the Back button work.

import { faultOf } from "./model/selection.js";

/** @import { Analysis } from "./model/analysis.js" */
/** @import { FunctionCosts } from "./model/flat.js" */
/** @import { Profile } from "./model/profile.js" */
/** @import { Selection } from "./model/selection.js" */
/** @import { InlineMode } from "./model/steps.js" */
/** @import { Tree } from "./model/trees.js" */

const KEYS = /** @type {const} */ ([
  // These change the figures.
  "event",
  "inline",
  "focus",
  "ignore",
  "fold",
  "only",
  "threads",
  "label",
  "slices",
  // These belong to the upper pane.
  "view",
  "search",
  "sort",
  "invert",
  "zoom",
  "node",
  "opened",
  "closed",
  "kind",
  "tracks",
  // These belong to the lower pane.
  "fn",
  "detail",
  "callers",
  "callees",
  "line",
  "open",
  "code",
  "instruction",
  "expand",
  // This overrides the browser's choice of light or dark.
  "theme",
]);

/** @typedef {Record<(typeof KEYS)[number], string>} State An empty string is the default. */

/**
 * Changes the state. A change that is `minor`, such as a step with an arrow key, replaces the
 * current entry of the browser's history.
 *
 * @typedef {(changes: Partial<State>, weight?: "major" | "minor") => void} Navigate
 */

/**
 * What every view is drawn from.
 *
 * @typedef {object} Scene
 * @property {State} state
 * @property {Profile} profile
 * @property {Analysis} analysis
 * @property {FunctionCosts} functions
 * @property {Tree} tree The call tree, inverted if the state says so.
 * @property {number} fn The selected function, or `NONE`.
 * @property {Uint8Array | null} found By function, whether the search matches it.
 */

/**
 * @typedef {object} View
 * @property {HTMLElement} root
 * @property {(scene: Scene) => void} update
 * @property {() => void} [selectMatch] Selects the first function that the search has found.
 */

/** The keys that hold patterns, of which each may have several, one a line. */
export const PATTERN_KEYS = /** @type {const} */ (["focus", "ignore", "fold", "only"]);

/** @type {Partial<State>} The changes that bring back every function and every sample. */
export const WHOLE_PROFILE = Object.fromEntries(
  ["event", "inline", ...PATTERN_KEYS, "threads", "label", "slices", "zoom"].map((key) => [
    key,
    "",
  ]),
);

/** @type {InlineMode[]} */
const INLINE_MODES = ["frames", "own", "caller", "off"];

/** @param {string} fragment */
export function parseState(fragment) {
  const parameters = new URLSearchParams(fragment.replace(/^#/, ""));
  const entries = KEYS.map((key) => [key, parameters.get(key) ?? ""]);
  return /** @type {State} */ (Object.fromEntries(entries));
}

/** @param {State} state */
export function formatState(state) {
  const chosen = KEYS.filter((key) => state[key] !== "").map((key) => [key, state[key]]);
  // These three are safe in a fragment, and keys of lines are full of them.
  return `#${new URLSearchParams(chosen)}`.replace(/%2F|%2C|%3A/g, decodeURIComponent);
}

/**
 * Returns the number in `text` if it is an index below `count`, and else null.
 *
 * @param {string} text
 * @param {number} count
 */
export function parseIndex(text, count) {
  return /^\d+$/.test(text) && Number(text) < count ? Number(text) : null;
}

/** @param {string} text The value of one of `PATTERN_KEYS`. */
export function patternsIn(text) {
  return text.split("\n").filter((pattern) => pattern !== "");
}

/**
 * Returns the selection that a state asks for. Whatever this profile cannot do is left at its
 * default, since a link may have been made for another.
 *
 * @param {State} state
 * @param {Profile} profile
 * @returns {Selection}
 */
export function selectionOf(state, { data, sliceCount }) {
  const event = data.events.findIndex(({ name }) => name === state.event);
  const threads = state.threads.split(",").map((it) => parseIndex(it, data.threads.length));
  const [first, end] = state.slices.split("-").map((it) => parseIndex(it, sliceCount + 1));
  const usable = (/** @type {string} */ text) =>
    patternsIn(text).filter((pattern) => data.hasStacks && faultOf(pattern) === null);
  const isLabel = data.labels.some(({ pairs }) => pairs.includes(state.label));
  return {
    event: event < 0 ? data.defaultEvent : event,
    inline:
      INLINE_MODES.find((mode) => mode === state.inline) ?? (data.hasOwnMode ? "own" : "frames"),
    focus: usable(state.focus),
    ignore: usable(state.ignore),
    fold: usable(state.fold),
    only: usable(state.only),
    threads: data.hasStacks ? threads.filter((thread) => thread !== null) : [],
    label: isLabel ? state.label : "",
    slices: first !== null && end && first < end ? [first, end] : null,
  };
}

/**
 * Returns the changes that select a function and, if given, the key of a row in its source.
 *
 * @param {number} fn
 * @param {string} line
 * @returns {Partial<State>}
 */
export function selectFunction(fn, line = "") {
  return { fn: `${fn}`, line, node: "", open: "", code: "", instruction: "" };
}

/**
 * Steps with the arrow keys would flood the history, so only clicks make entries in it.
 *
 * @param {Element | null} clicked
 */
export function weightOf(clicked) {
  return clicked === null ? "minor" : "major";
}
