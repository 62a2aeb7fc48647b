// The embedded tables, decoded, and the questions about them that need no selection.

import { NONE, decodeColumn, decodeIndexes } from "./data.js";

/** @import { Column, Data, Decision, Finding } from "./data.js" */

/** The function and the routine that every stack hangs from. */
export const ROOT = 0;

/** The path that profiles give to a file that they do not know. */
export const UNKNOWN_PATH = "???";

export class Profile {
  /** @type {Map<Column, Float64Array>} */
  #decoded = new Map();
  /** @type {Map<number, string[]>} */
  #sourceLines = new Map();
  #decisions;
  #findings;

  /** @param {Data} data */
  constructor(data) {
    const { functions, routines, frames, nodes, rows, instructions, scopes } = data;
    this.data = data;
    this.isLibrary = decodeIndexes(data.files.isLibrary);
    this.isOld = decodeIndexes(data.files.isOld);
    this.objects = decodeTable({
      isSystem: data.objects.isSystem,
      isKernel: data.objects.isKernel,
    });
    this.functions = {
      count: functions.name.length,
      file: decodeIndexes(functions.file),
      line: decodeIndexes(functions.line),
      object: decodeIndexes(functions.object),
      isOwn: decodeIndexes(functions.isOwn),
      isInterrupt: decodeIndexes(functions.isInterrupt),
    };
    this.routines = decodeTable(routines);
    this.frames = decodeTable(frames);
    this.nodes = decodeTable(nodes);
    this.scopes = decodeTable(scopes);
    this.rows = decodeTable({ node: rows.node, labels: rows.labels, slice: rows.slice });
    this.instructions = decodeTable({
      scope: instructions.scope,
      followsGap: instructions.followsGap,
    });
    this.sources = new Map(data.sources.map((source) => [source.file, source]));
    this.omittedSources = new Map(data.omittedSources);
    this.omittedCode = new Map(data.omittedCode);
    this.abridged = new Set(data.abridged);
    this.doubtfulSources = new Map(data.doubtfulSources);
    this.findings = data.findings?.list ?? [];
    /** By instruction, the costliest finding that is about it. */
    this.findingOfInstruction = new Map(
      this.findings.toReversed().flatMap((it) => it.instructions.map((index) => [index, it])),
    );
    this.hasInlinedCode = this.routines.parent.some((parent) => parent !== NONE);
    this.sliceCount = this.rows.slice.reduce((last, slice) => Math.max(last, slice), NONE) + 1;
    /** By row of the inclusive costs, its function. */
    this.inclusiveFunctions = decodeIndexes(data.inclusive.function);
    /** By function of a graph, whether its inclusive cost is only an upper bound. */
    this.isBound = this.#flagsByFunction(data.inclusive.isBound);
    /** By function of a graph, whether the costs of its calls may overlap. */
    this.mayRecurse = this.#flagsByFunction(data.inclusive.mayRecurse);
    this.#decisions = groupBy(data.decisions, (it) => [
      it.caller,
      it.line,
      it.callee,
      it.isInlined,
    ]);
    this.#findings = groupBy(this.findings, (it) => [it.function, it.line]);
  }

  /** @param {Column} column A flag for each row of the inclusive costs. */
  #flagsByFunction(column) {
    const flags = new Uint8Array(this.functions.count);
    decodeIndexes(column).forEach((flag, row) => (flags[this.inclusiveFunctions[row]] |= flag));
    return flags;
  }

  /**
   * Decodes a column of values when it is first needed, since a profile may have many events.
   *
   * @param {Column} column
   */
  values(column) {
    const values = this.#decoded.get(column) ?? decodeColumn(column);
    this.#decoded.set(column, values);
    return values;
  }

  /** @param {number} fn */
  name(fn) {
    return this.data.functions.name[fn];
  }

  /** @param {number} fn */
  shortName(fn) {
    return this.data.functions.short[fn] || this.name(fn);
  }

  /** @param {number} fn */
  object(fn) {
    return this.data.objects.path[this.functions.object[fn]];
  }

  /** @param {number} fn */
  isInKernel(fn) {
    return this.objects.isKernel[this.functions.object[fn]] === 1;
  }

  /**
   * Whether a line of `file` that is in the function `fn` is the user's.
   *
   * @param {number} fn
   * @param {number} file
   */
  isOwnLine(fn, file) {
    const isKnown = this.path(file) !== UNKNOWN_PATH;
    return isKnown && !this.isLibrary[file] && !this.objects.isSystem[this.functions.object[fn]];
  }

  /** @param {number} file */
  path(file) {
    return this.data.files.path[file];
  }

  /**
   * Returns `file.cc:12`, or as much of it as is known.
   *
   * @param {number} file
   * @param {number} line
   */
  place(file, line) {
    const path = this.path(file);
    if (path === UNKNOWN_PATH) return "";
    if (line === 0) return baseName(path);
    return `${baseName(path)}:${line}${this.isOld[file] ? " (old)" : ""}`;
  }

  /**
   * Returns where a function is declared or, without debug info, the name of its object.
   *
   * @param {number} fn
   */
  home(fn) {
    const object = this.object(fn);
    const place = this.place(this.functions.file[fn], this.functions.line[fn]);
    return place || (object === UNKNOWN_PATH ? "" : baseName(object));
  }

  /**
   * Returns the lines of a file, or null if it is not embedded.
   *
   * @param {number} file
   */
  sourceLines(file) {
    const lines = this.#sourceLines.get(file) ?? this.sources.get(file)?.text.split("\n");
    if (lines) this.#sourceLines.set(file, lines);
    return lines ?? null;
  }

  /**
   * Returns the real function that holds the code of a routine.
   *
   * @param {number} routine
   */
  host(routine) {
    while (this.routines.parent[routine] !== NONE) routine = this.routines.parent[routine];
    return routine;
  }

  /**
   * Returns what the compiler said about the calls of the function `callee` on a line of the routine
   * `caller`.
   *
   * @param {number} caller
   * @param {number} line
   * @param {number} callee
   * @param {boolean} isInlined
   * @returns {Decision[]}
   */
  decisions(caller, line, callee, isInlined) {
    return this.#decisions.get(String([caller, line, callee, isInlined])) ?? [];
  }

  /**
   * @param {number} fn
   * @param {number} file
   * @param {number} line
   * @returns {Finding[]}
   */
  findingsAt(fn, file, line) {
    if (this.findings.length === 0) return [];
    const onLine = this.#findings.get(String([fn, line])) ?? [];
    return onLine.filter((finding) => line === 0 || finding.file === file);
  }
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1) || path;
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => unknown[]} keyOf
 */
function groupBy(items, keyOf) {
  /** @type {Map<string, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = String(keyOf(item));
    groups.set(key, [...(groups.get(key) ?? []), item]);
  }
  return groups;
}

/**
 * @template {string} Name
 * @param {Record<Name, Column>} table
 */
function decodeTable(table) {
  const columns = Object.entries(table).map(([name, column]) => [name, decodeIndexes(column)]);
  return /** @type {Record<Name, Int32Array>} */ (Object.fromEntries(columns));
}
