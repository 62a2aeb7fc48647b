// Decides which rows of the profile count.

import { NONE } from "./data.js";
import { UNKNOWN_PATH } from "./profile.js";

/** @import { Profile } from "./profile.js" */
/** @import { InlineMode, Steps } from "./steps.js" */

/**
 * Everything that changes the figures. A pattern that is empty selects nothing special.
 *
 * @typedef {object} Selection
 * @property {number} event
 * @property {InlineMode} inline
 * @property {string} focus
 * @property {string} ignore
 * @property {string} fold
 * @property {number[]} threads No threads means all.
 * @property {string} label `KEY=VALUE`.
 * @property {[first: number, end: number] | null} slices
 */

/** @param {Selection} selection */
export function leavesOutSamples({ focus, ignore, threads, label, slices }) {
  return focus !== "" || ignore !== "" || threads.length > 0 || label !== "" || slices !== null;
}

/**
 * Compiles a regular expression, or returns null if it is empty or malformed.
 *
 * @param {string} pattern
 * @param {string} flags
 */
export function compilePattern(pattern, flags = "") {
  // The commands take flags in this form, which JavaScript lacks.
  const ignoresCase = pattern.startsWith("(?i)");
  try {
    const source = ignoresCase ? pattern.slice("(?i)".length) : pattern;
    return source === "" ? null : new RegExp(source, ignoresCase ? "i" : flags);
  } catch {
    return null;
  }
}

/**
 * Returns a pattern that matches `text` literally.
 *
 * @param {string} text
 */
export function escapePattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/**
 * Returns by function whether its name matches, or null without a pattern.
 *
 * @param {Profile} profile
 * @param {RegExp | null} pattern
 */
export function matchingFunctions(profile, pattern) {
  if (pattern === null) return null;
  return Uint8Array.from(profile.data.functions.name, (name) => Number(pattern.test(name)));
}

/**
 * Returns by function whether a pattern selects it, or null if that is empty or malformed. It is a
 * regular expression over the name or, after `file=` or `object=`, over that path.
 *
 * @param {Profile} profile
 * @param {string} text
 */
export function selectedFunctions(profile, text) {
  const { data, functions } = profile;
  const [, field, source] = /^(?:(file|object)=)?(.*)$/s.exec(text) ?? [];
  const pattern = compilePattern(source);
  if (pattern === null || field === undefined) return matchingFunctions(profile, pattern);
  const paths = field === "file" ? data.files.path : data.objects;
  const matches = paths.map((path) => Number(path !== UNKNOWN_PATH && pattern.test(path)));
  return Uint8Array.from(field === "file" ? functions.file : functions.object, (it) => matches[it]);
}

/**
 * Returns by node whether its stack passes the focus and ignore patterns.
 *
 * @param {Profile} profile
 * @param {Steps} steps Those of every function, before any is folded or hidden.
 * @param {Selection} selection
 */
export function keptNodes(profile, steps, selection) {
  const [focused, ignored] = [selection.focus, selection.ignore].map((pattern) => {
    const matches = selectedFunctions(profile, pattern);
    return matches && stepsAtOrBelow(steps, matches);
  });
  return steps.ofNode.map((step) => Number((focused?.[step] ?? 1) && !ignored?.[step]));
}

/**
 * @param {Steps} steps
 * @param {Uint8Array} functions
 */
function stepsAtOrBelow(steps, functions) {
  const found = new Uint8Array(steps.count);
  for (let step = 1; step < steps.count; step++) {
    found[step] = functions[steps.fn[step]] | found[steps.parent[step]];
  }
  return found;
}

/**
 * Returns by row the step that gets its cost, or `NONE` if the selection leaves the row out.
 *
 * @param {Profile} profile
 * @param {Steps} steps
 * @param {Int32Array} isNodeKept
 * @param {Selection} selection
 */
export function stepsOfRows({ rows, data }, steps, isNodeKept, { threads, label, slices }) {
  const areLabelsKept = data.labels.map(
    ({ thread, pairs }) =>
      (threads.length === 0 || threads.includes(thread)) && (label === "" || pairs.includes(label)),
  );
  const [first, end] = slices ?? [NONE, Infinity];
  const targets = new Int32Array(rows.node.length);
  for (let row = 0; row < targets.length; row++) {
    const node = rows.node[row];
    const isInTime = rows.slice[row] >= first && rows.slice[row] < end;
    const isKept = isNodeKept[node] && areLabelsKept[rows.labels[row]] && isInTime;
    targets[row] = isKept ? steps.ofNode[node] : NONE;
  }
  return targets;
}
