// Decides which rows of the profile count.

import { NONE } from "./data.js";
import { compileLikeCommands, escapePattern } from "./pattern.js";
import { UNKNOWN_PATH } from "./profile.js";

/** @import { Profile } from "./profile.js" */
/** @import { InlineMode, Steps } from "./steps.js" */

/**
 * Everything that changes the figures. The patterns are those of the flags with the same names.
 *
 * @typedef {object} Selection
 * @property {number} event
 * @property {InlineMode} inline
 * @property {string[]} focus
 * @property {string[]} ignore
 * @property {string[]} fold
 * @property {string[]} only
 * @property {number[]} threads No threads means all.
 * @property {string} label `KEY=VALUE`.
 * @property {[first: number, end: number] | null} slices
 */

/** @param {Selection} selection */
export function leavesOutSamples({ focus, ignore, threads, label, slices }) {
  return focus.length + ignore.length + threads.length > 0 || label !== "" || slices !== null;
}

/**
 * A pattern is a regular expression over a function's name or, after `file=` or `object=`, over
 * that path.
 *
 * @param {string} pattern
 */
function parsePattern(pattern) {
  const [, field = "name", source] = /^(?:(file|object)=)?(.*)$/s.exec(pattern) ?? [];
  return { field, expression: compileLikeCommands(source) };
}

/**
 * Returns why a pattern cannot be used, or null if it can.
 *
 * @param {string} pattern
 */
export function faultOf(pattern) {
  try {
    parsePattern(pattern);
    return null;
  } catch (error) {
    if (error instanceof SyntaxError) return error.message;
    throw error;
  }
}

/**
 * Returns by function whether any of `patterns` selects it.
 *
 * @param {Profile} profile
 * @param {string[]} patterns
 */
function selectedFunctions({ data, functions }, patterns) {
  const selected = new Uint8Array(functions.count);
  for (const { field, expression } of patterns.map(parsePattern)) {
    if (field === "name") {
      data.functions.name.forEach((name, fn) => (selected[fn] |= Number(expression.test(name))));
      continue;
    }
    const [paths, ofFunctions] =
      field === "file" ? [data.files.path, functions.file] : [data.objects.path, functions.object];
    const matches = paths.map((path) => Number(path !== UNKNOWN_PATH && expression.test(path)));
    ofFunctions.forEach((path, fn) => (selected[fn] |= matches[path]));
  }
  return selected;
}

/**
 * Returns by function whether it is charged to its callers, or null if no pattern asks for that.
 *
 * @param {Profile} profile
 * @param {Selection} selection
 */
export function foldedFunctions(profile, { fold, only }) {
  if (fold.length + only.length === 0) return null;
  const folded = selectedFunctions(profile, fold);
  if (only.length === 0) return folded;
  return selectedFunctions(profile, only).map((stays, fn) => Number(!stays || folded[fn] === 1));
}

/**
 * Returns by function whether a search finds it, or null without one. The text is a regular
 * expression or, since names are full of brackets, a part of the name, whole or as it is shown.
 *
 * @param {Profile} profile
 * @param {string} text
 */
export function searchFunctions({ data }, text) {
  if (text.trim() === "") return null;
  const expressions = [new RegExp(escapePattern(text.trim()).replaceAll("…", ".*"), "i")];
  const pattern = `(?i)${text.replace(/^\(\?i\)/, "")}`;
  if (faultOf(pattern) === null) expressions.push(compileLikeCommands(pattern));
  const { name: names, short } = data.functions;
  const matches = (/** @type {string} */ name) => expressions.some((it) => it.test(name));
  return Uint8Array.from(names, (name, fn) =>
    Number(matches(name) || (short[fn] !== "" && matches(short[fn]))),
  );
}

/**
 * Returns by node whether its stack has a match for each focus pattern, and for no ignore pattern.
 *
 * @param {Profile} profile
 * @param {Steps} steps Those of every function, before any is folded or hidden.
 * @param {Selection} selection
 */
export function keptNodes(profile, steps, { focus, ignore }) {
  const below = (/** @type {string} */ pattern) =>
    stepsAtOrBelow(steps, selectedFunctions(profile, [pattern]));
  const [focused, ignored] = [focus.map(below), ignore.map(below)];
  return steps.ofNode.map((step) =>
    Number(focused.every((it) => it[step]) && !ignored.some((it) => it[step])),
  );
}

/**
 * Returns by step whether it or a step above it is in one of `functions`.
 *
 * @param {Steps} steps
 * @param {Uint8Array} functions
 */
export function stepsAtOrBelow(steps, functions) {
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
