// The source of a function as rows, in which a call opens in place to show the callee's source.
//
// A row is named by a key such as `35/f12/21`: line 35, the inlined call of function 12 there, and
// line 21 of that. A line outside the file that declares its function has the file in front, as in
// `7:21`, and a finding has its number after its line, as in `35~0`.

import { calleeKey, heaviestStep } from "./flat.js";
import { GRAPH_CALL, INLINED } from "./steps.js";

/** @import { Analysis, Group } from "./analysis.js" */
/** @import { Decision, Finding } from "./data.js" */
/** @import { Profile } from "./profile.js" */

/** @typedef {{ file: number, line: number }} Site */

/**
 * A function with some of its steps. Its machine code is what the disassembly shows.
 *
 * @typedef {{ fn: number, steps: number[], key: string }} Body
 */

/**
 * @typedef {object} Call
 * @property {string} key
 * @property {number} fn
 * @property {Group} group
 * @property {boolean} isInlined
 * @property {boolean} canOpen A graph does not say what a real callee did for this call.
 * @property {number | null} count
 * @property {string | null} kernelEntry What it is, if it is no call.
 * @property {Decision[]} decisions
 */

/**
 * @typedef {object} Row
 * @property {"line" | "finding" | "call" | "file" | "gap"} kind
 * @property {string} key
 * @property {number} fn The function that it is written in.
 * @property {number} depth The number of open calls around it.
 * @property {Body} body
 * @property {Site[]} sites The inlined calls that lead from the body to the row, and its own line.
 * @property {number} file
 * @property {number} line For a gap, the number of lines in it.
 * @property {string | null} text
 * @property {Group | null} group
 * @property {Call[]} calls Those on a line, heaviest first, or the one that a call row is for.
 * @property {boolean} isOpen
 * @property {Finding | null} finding
 */

/** @typedef {Body & Pick<Row, "depth" | "body" | "sites">} Level */

/** How many cold lines stand around a hot one, in the listed function and in an open call. */
const CONTEXT = { outer: 5, inner: 2 };

/** A gap hides at least this many lines. */
const SMALLEST_GAP = 4;

/**
 * Returns the key of a line within the function `fn`, whose own key is `prefix`.
 *
 * @param {Profile} profile
 * @param {string} prefix
 * @param {number} fn
 * @param {Site} site
 */
export function keyOfLine(profile, prefix, fn, { file, line }) {
  const place = line === 0 || file === profile.functions.file[fn] ? `${line}` : `${file}:${line}`;
  return prefix === "" ? place : `${prefix}/${place}`;
}

/**
 * @param {Analysis} analysis
 * @param {string} lineKey
 * @param {number} step The step that the call leads to.
 */
export function keyOfCall(analysis, lineKey, step) {
  return `${lineKey}/${calleeKey(analysis, step)}`;
}

/**
 * @param {Profile} profile
 * @param {Finding} finding
 * @param {string} prefix The key of its function.
 */
export function keyOfFinding(profile, finding, prefix = "") {
  const line = keyOfLine(profile, prefix, finding.function, finding);
  return `${line}~${profile.findings.indexOf(finding)}`;
}

/**
 * Returns the keys of the rows that must be open for a row to show.
 *
 * @param {string} key
 */
export function keysAbove(key) {
  const parts = key.split("/");
  return parts.slice(1).map((_, index) => parts.slice(0, index + 1).join("/"));
}

export class Listing {
  /** @type {Row[]} */
  rows = [];

  /**
   * @param {Analysis} analysis
   * @param {number} fn
   * @param {number[]} steps
   * @param {Set<string>} open The keys of the lines, calls and gaps that are open.
   */
  constructor(analysis, fn, steps, open) {
    this.analysis = analysis;
    this.open = open;
    /** @type {Body} */
    this.body = { fn, steps, key: "" };
    this.#addFunction({ ...this.body, depth: 0, body: this.body, sites: [] });
  }

  /**
   * Returns the line of the function itself that has changed most or, if none has, the costliest.
   * Some profilers know no line for a call, so cost on no line counts only if there is no other.
   */
  hottestLine() {
    const { analysis } = this;
    const { measure } = analysis;
    const lines = this.rows.flatMap((row) => {
      const { kind, depth, group, fn } = row;
      if (kind !== "line" || depth > 0 || group === null) return [];
      const hasChanged = measure.compares && analysis.judgeLine(group, fn) !== "noise";
      const change = hasChanged ? Math.abs(measure.change(group.total) ?? 0) : 0;
      return { row, cost: group.total, change, isKnown: Number(row.line > 0) };
    });
    lines.sort(
      (a, b) => b.isKnown - a.isKnown || b.change - a.change || measure.compare(a.cost, b.cost),
    );
    return lines.at(0)?.row ?? null;
  }

  /** @param {Level} level */
  #addFunction(level) {
    const { steps, profile } = this.analysis;
    const home = profile.functions.file[level.fn];
    // A file means nothing without a line, so all of a function's unknown lines go together.
    const files = this.analysis.group(level.steps, (step) =>
      steps.line[step] === 0 ? home : steps.file[step],
    );
    const weight = (/** @type {[number, Group]} */ [file, group]) =>
      file === home ? Number.MAX_VALUE : group.total.weight;
    for (const [file, group] of [...files].sort((a, b) => weight(b) - weight(a))) {
      if (file !== home) this.#push(level, { kind: "file", key: `${level.key}/${file}:`, file });
      this.#addFile(level, file, group.steps);
    }
  }

  /**
   * @param {Level} level
   * @param {number} file
   * @param {number[]} steps
   */
  #addFile(level, file, steps) {
    const { analysis } = this;
    const { profile } = analysis;
    const costs = analysis.group(steps, (step) => analysis.steps.line[step]);
    // A finding about a loop may stand on a line of it that has no cost.
    const findings = profile.findings.filter((it) => it.function === level.fn && it.file === file);
    const isWhole = level.depth === 0;
    const lines = new Set([...costs.keys(), ...(isWhole ? findings.map((it) => it.line) : [])]);
    const hot = [...lines].filter((line) => line > 0).sort((a, b) => a - b);
    const source = profile.sourceLines(file);
    const declared =
      file === profile.functions.file[level.fn] ? profile.functions.line[level.fn] : 0;
    const isRemoved = profile.isOld[file] && file !== profile.functions.file[level.fn];
    const context = level.depth === 0 ? CONTEXT.outer : CONTEXT.inner;
    // The lines around those that the new build has lost are shown as that build has them.
    const hasContext = source !== null && !isRemoved;
    const shown = !hasContext ? hot : linesToShow(source, hot, declared, context);
    const margin = source === null ? 0 : commonIndent(shown.map((line) => source[line - 1] ?? ""));

    const addLine = (/** @type {number} */ line) => {
      const text = source?.[line - 1];
      const trimmed = text === undefined ? null : text.slice(Math.min(margin, indentOf(text)));
      this.#addLine(level, { file, line }, trimmed, costs.get(line) ?? null);
    };
    for (const [index, line] of shown.entries()) {
      const first = index === 0 || !hasContext ? line : shown[index - 1] + 1;
      const key = `${keyOfLine(profile, level.key, level.fn, { file, line: first })}-`;
      const end = Math.min(line, (source?.length ?? 0) + 1);
      if (end - first >= SMALLEST_GAP && !this.open.has(key)) {
        this.#push(level, { kind: "gap", key, file, line: end - first });
      } else {
        for (let cold = first; cold < end; cold++) addLine(cold);
      }
      addLine(line);
    }
    if (lines.has(0)) addLine(0);
  }

  /**
   * @param {Level} level
   * @param {Site} site
   * @param {string | null} text
   * @param {Group | null} group
   */
  #addLine(level, site, text, group) {
    const { analysis } = this;
    const key = keyOfLine(analysis.profile, level.key, level.fn, site);
    const calls = group === null ? [] : this.#calls(level, key, group);
    const sites = [...level.sites, site];
    const isOpen = calls.length > 0 && this.open.has(key);
    if (group !== null) analysis.cap(group, level.fn);
    this.#push(level, { kind: "line", key, ...site, sites, text, group, calls, isOpen });
    for (const finding of analysis.profile.findingsAt(level.fn, site.file, site.line)) {
      const key = keyOfFinding(analysis.profile, finding, level.key);
      this.#push(level, { kind: "finding", key, ...site, sites, group, finding });
    }
    if (!isOpen) return;

    for (const call of calls) {
      const { key, fn, group } = call;
      const isOpen = call.canOpen && this.open.has(key);
      const depth = level.depth + 1;
      this.#push(level, { kind: "call", key, ...site, depth, sites, group, calls: [call], isOpen });
      if (!isOpen) continue;
      const callee = { fn, key, steps: group.steps };
      const code = call.isInlined ? { body: level.body, sites } : { body: callee, sites: [] };
      this.#addFunction({ ...callee, depth, ...code });
    }
  }

  /**
   * @param {Level} level
   * @param {string} lineKey
   * @param {Group} line
   * @returns {Call[]}
   */
  #calls(level, lineKey, line) {
    const { analysis } = this;
    const { steps } = analysis;
    const callees = analysis.group(analysis.children(line.steps), (step) =>
      keyOfCall(analysis, lineKey, step),
    );
    const calls = Array.from(callees, ([key, group]) => {
      const step = heaviestStep(analysis, group.steps);
      analysis.cap(group, level.fn);
      return {
        key,
        fn: steps.fn[step],
        group,
        isInlined: steps.kind[step] === INLINED,
        canOpen: group.steps.every((step) => steps.kind[step] !== GRAPH_CALL),
        count: analysis.callCount(group),
        kernelEntry: analysis.kernelEntry(step),
        decisions: analysis.decisionsOn(group),
      };
    });
    return calls.sort((a, b) => analysis.measure.compare(a.group.total, b.group.total));
  }

  /**
   * @param {Level} level
   * @param {Pick<Row, "kind" | "key" | "file"> & Partial<Row>} row
   */
  #push({ fn, depth, body }, row) {
    const blank = { sites: [], line: 0, text: null, group: null, calls: [], isOpen: false };
    this.rows.push({ fn, depth, body, finding: null, ...blank, ...row });
  }
}

/**
 * Returns the numbers of the hot lines and of some around them, but none outside the function as far
 * as its declaration and its closing brace tell.
 *
 * @param {string[]} source
 * @param {number[]} hot In ascending order.
 * @param {number} declared The line that declares the function, or 0.
 * @param {number} context
 */
function linesToShow(source, hot, declared, context) {
  if (hot.length === 0) return [];
  const isDeclaredAbove = declared > 0 && declared <= hot[0];
  const first = isDeclaredAbove ? declared : 1;
  const lastHot = hot[hot.length - 1];
  let last = Math.min(lastHot + context, source.length);
  const indent = indentOf(source[(isDeclaredAbove ? declared : hot[0]) - 1] ?? "");
  for (let line = lastHot; line < last; line++) {
    const text = source[line - 1];
    const isOneLiner = line === declared && /\}[\s);,]*$/.test(text);
    const closes = text.trimStart().startsWith("}") && indentOf(text) <= indent;
    if (isDeclaredAbove && (isOneLiner || closes)) last = line;
  }

  const shown = new Set(isDeclaredAbove ? [declared, ...hot] : hot);
  for (const line of hot) {
    const end = Math.min(line + context, last);
    for (let near = Math.max(line - context, first); near <= end; near++) shown.add(near);
  }
  return [...shown].sort((a, b) => a - b);
}

/** @param {string} text */
function indentOf(text) {
  return text.length - text.trimStart().length;
}

/** @param {string[]} lines */
function commonIndent(lines) {
  const code = lines.filter((text) => text.trim() !== "" && !text.startsWith("#"));
  return code.reduce((least, text) => Math.min(least, indentOf(text)), Infinity);
}
