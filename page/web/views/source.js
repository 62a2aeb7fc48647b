// The source of the selected function beside its disassembly.

import { keyOfInstruction } from "../model/code.js";
import { Listing, keysAbove } from "../model/listing.js";
import { Memo } from "../model/memo.js";
import { UNKNOWN_PATH } from "../model/profile.js";
import { selectFunction, weightOf } from "../state.js";
import {
  SELF_HELP,
  TOTAL_HELP,
  changeCell,
  costCell,
  inliningBadge,
  shrinkingName,
  twisty,
} from "../widgets/cells.js";
import { element, paragraph, setChildren } from "../widgets/dom.js";
import { counted } from "../widgets/format.js";
import { RowList } from "../widgets/rows.js";
import { highlight } from "../widgets/syntax.js";
import { Disassembly } from "./disassembly.js";
import { whyNoDisassembly, whyNoSource } from "./omissions.js";

/** @import { Instruction } from "../model/code.js" */
/** @import { Body, Call, Row } from "../model/listing.js" */
/** @import { Navigate, Scene } from "../state.js" */

/** The value of `open` that says that nothing is open, since an empty one asks for the default. */
const ALL_CLOSED = "none";

export class SourceView {
  #go;
  /** @type {Scene | null} */
  #scene = null;
  /** @type {Memo<number[]>} */
  #steps = new Memo();
  /** @type {Memo<Listing>} */
  #listings = new Memo();
  /** @type {Listing | null} */
  #listing = null;
  /** @type {Set<string>} The keys of the rows that the instruction under the pointer comes from. */
  #lit = new Set();
  #header = element("div", { class: "row heading", role: "row" });
  #remark = element("div", "remark");
  /** @type {RowList<Row>} */
  #list;
  #disassembly;

  /** @param {Navigate} go */
  constructor(go) {
    this.#go = go;
    this.#disassembly = new Disassembly(go, {
      select: (body, instruction, target) => this.#selectInstruction(body, instruction, target),
      hover: (body, instruction) => this.#light(body, instruction),
    });
    const handlers = {
      render: (/** @type {Row} */ row) => this.#render(row),
      select: (/** @type {Row} */ row, /** @type {Element | null} */ target) =>
        this.#select(row, target),
      activate: (/** @type {Row} */ row) => this.#turn(row, !row.isOpen),
      turn: (/** @type {Row} */ row, /** @type {boolean} */ isOpening) =>
        this.#turn(row, isOpening),
      hover: (/** @type {Row | null} */ row) => this.#disassembly.preview(row),
    };
    this.#list = new RowList("Source", handlers, this.#header);
    const source = element("div", "stacked source", this.#list.root, this.#remark);
    this.root = element("div", "columns listings", source, this.#disassembly.root);
  }

  /** @param {Scene} scene */
  update(scene) {
    const { analysis, state, fn } = scene;
    const list = this.#list;
    const isNewFunction = this.#scene?.fn !== fn;
    const previousKey = list.rows[list.cursor]?.key;
    this.#scene = scene;

    const steps = this.#steps.get([analysis, fn], () => analysis.stepsIn(fn));
    const defaultLine = state.open === "" ? state.line : null;
    const listing = this.#listings.get([steps, state.open, defaultLine], () => {
      const open = state.open === "" ? defaultOpening(scene, steps) : state.open.split(",");
      return new Listing(analysis, fn, steps, new Set(open));
    });
    this.#listing = listing;
    const { rows } = listing;
    const selected = rows.find((row) => row.key === state.line) ?? listing.hottestLine();

    this.#drawHeader(scene);
    const body = selected?.body ?? listing.body;
    this.#disassembly.update(scene, body, selected);
    const hasCode = !this.#disassembly.root.hidden;
    const remarks = [whyNoSource(scene, listing), hasCode ? "" : whyNoDisassembly(scene, body)];
    setChildren(this.#remark, ...remarks.filter((text) => text !== "").map(paragraph));
    if (isNewFunction) list.scrollToTop();
    list.show(rows, selected === null ? -1 : rows.indexOf(selected));
    if (isNewFunction || selected?.key !== previousKey) list.reveal(list.cursor);
    list.mark((row) => ({ heat: this.#heat(row), isLit: row === selected }));
  }

  /** @param {Scene} scene */
  #drawHeader({ analysis: { measure }, profile, fn }) {
    /** @type {(text: string, title: string, style?: string) => HTMLElement} */
    const heading = (text, title, style = "numeric") =>
      element("div", { role: "columnheader", class: style, title }, text);
    const path = profile.path(profile.functions.file[fn]);
    const changeHelp = "The change in the total. Lines are matched by their calls, costs and order";
    setChildren(
      this.#header,
      heading("Total", TOTAL_HELP),
      measure.compares ? heading("Change", changeHelp) : heading("Self", SELF_HELP),
      heading(path === UNKNOWN_PATH ? "Source" : path, path, "path"),
    );
    const total = measure.isSum ? "var(--cost)" : "var(--value)";
    const second = measure.compares ? "var(--change)" : "var(--value)";
    this.#list.root.style.setProperty("--columns", `${total} ${second} 1fr`);
  }

  /** @param {Row} row */
  #heat({ group, kind }) {
    const { analysis, functions, fn } = /** @type {Scene} */ (this.#scene);
    if (group === null || kind !== "line") return 0;
    return analysis.measure.heat(group.total, functions.totalOf(fn));
  }

  /** @param {Row} row */
  #render(row) {
    const { analysis, functions, fn } = /** @type {Scene} */ (this.#scene);
    const { group } = row;
    const scale = functions.totalOf(fn);
    const second = analysis.measure.compares
      ? changeCell(analysis, group?.total ?? null)
      : costCell(analysis, row.kind === "line" && group ? group.self : null, scale);
    second.classList.toggle("brief", !analysis.measure.compares);
    const content = element("div", "content", ...this.#content(row));
    content.style.setProperty("--depth", `${row.depth}`);
    content.style.setProperty("--warmth", `${Math.sqrt(this.#heat(row))}`);

    const attributes = { class: row.kind, "data-key": row.key };
    const node = element(
      "div",
      attributes,
      costCell(analysis, group?.total ?? null, scale),
      second,
      content,
    );
    node.classList.toggle("lit", this.#lit.has(row.key));
    if (canOpen(row)) node.setAttribute("aria-expanded", `${row.isOpen}`);
    return node;
  }

  /** @param {Row} row */
  #content(row) {
    const { profile } = /** @type {Scene} */ (this.#scene);
    const toggle = twisty(canOpen(row), row.isOpen);
    switch (row.kind) {
      case "gap":
        return [element("span", "elision action", `⋯ ${counted(row.line, "line")} without cost`)];
      case "file":
        return [element("span", "elision", `In ${profile.path(row.file)}`)];
      case "call":
        return [toggle, ...this.#describeCall(row.calls[0])];
      case "line": {
        const number = element("span", "line-number", row.line > 0 ? `${row.line}` : "");
        const unplaced = profile.data.baseline
          ? "On no known line, or only in the baseline"
          : "On no known line";
        const place = row.line > 0 ? profile.place(row.file, row.line) : unplaced;
        const text =
          row.text === null
            ? element("span", "absent", place)
            : element("span", "code", ...highlight(row.text));
        return [number, toggle, text, ...(row.isOpen ? [] : this.#previewCalls(row.calls))];
      }
    }
  }

  /** @param {Call} call */
  #describeCall({ fn, group, count, decision }) {
    const { profile } = /** @type {Scene} */ (this.#scene);
    const title = `${profile.name(fn)}\n\nClick to go to this function.`;
    const called = count === null ? "called" : counted(count, "call");
    const home = `${profile.path(profile.functions.file[fn])}`;
    return [
      element("span", { class: "name link action", title }, shrinkingName(profile, fn)),
      inliningBadge(group.inlining) ?? element("span", "badge called", called),
      element("span", { class: "muted", title: home }, profile.home(fn)),
      decision &&
        element("span", { class: "message", title: decision.details.join("\n") }, decision.summary),
    ];
  }

  /** @param {Call[]} calls */
  #previewCalls([heaviest, ...others]) {
    if (heaviest === undefined) return [];
    const { profile } = /** @type {Scene} */ (this.#scene);
    const { fn, isInlined, decision } = heaviest;
    const title = `${isInlined ? "Inlines" : "Calls"} ${profile.name(fn)}`;
    const style = `badge chip action ${isInlined ? "" : "called"}`;
    return [
      element("span", { class: style, title }, shrinkingName(profile, fn)),
      others.length > 0 && element("span", "muted", `+${others.length}`),
      !isInlined &&
        decision &&
        element("span", { class: "message", title: decision.details.join("\n") }, decision.summary),
    ];
  }

  /**
   * @param {Row} row
   * @param {Element | null} target
   */
  #select(row, target) {
    if (target?.closest(".link")) this.#go(selectFunction(row.calls[0].fn));
    else if (target?.closest(".action")) this.#turn(row, !row.isOpen);
    else this.#show(row.key, [], [], weightOf(target));
  }

  /**
   * Opens or closes a row. Where that is done already, it steps into the row or out of it.
   *
   * @param {Row} row
   * @param {boolean} isOpening
   */
  #turn(row, isOpening) {
    const { rows } = this.#list;
    if (!isOpening) {
      const outer = keysAbove(row.key).at(-1) ?? row.key;
      this.#show(row.isOpen ? row.key : outer, [], row.isOpen ? [row.key] : [], "minor");
    } else if (row.kind === "gap") {
      this.#show(row.key.replace(/-$/, ""), [row.key], [], "minor");
    } else if (row.isOpen) {
      const inner = rows.find((it) => it.key.startsWith(`${row.key}/`) && it.group !== null);
      this.#show(inner?.key ?? row.key, [], [], "minor");
    } else if (canOpen(row)) {
      // The heaviest call opens along with its line, since that is what the reader is after.
      this.#show(row.key, [row.key, row.calls[0].key], [], "minor");
    } else if (row.kind === "call") {
      this.#go(selectFunction(row.calls[0].fn));
    }
  }

  /**
   * Selects a row, and opens and closes others.
   *
   * @param {string} line
   * @param {string[]} opened
   * @param {string[]} closed
   * @param {"major" | "minor"} weight
   * @param {string} instruction
   */
  #show(line, opened, closed, weight, instruction = "") {
    const keys = new Set([...(this.#listing?.open ?? []), ...opened]);
    const isClosed = (/** @type {string} */ key) =>
      key === ALL_CLOSED || closed.some((it) => key === it || key.startsWith(`${it}/`));
    const open = [...keys].filter((key) => !isClosed(key)).join(",") || ALL_CLOSED;
    this.#go({ fn: `${this.#scene?.fn}`, line, open, instruction }, weight);
  }

  /**
   * Returns the key of the innermost row of an instruction that the source has, or can open.
   *
   * @param {Body} body
   * @param {Instruction} instruction
   */
  #keyOf(body, instruction) {
    const { analysis } = /** @type {Scene} */ (this.#scene);
    const key = keyOfInstruction(analysis, body, instruction);
    if (key !== null) return key;
    const isAt = (/** @type {Row} */ { sites, kind, body: { key } }) =>
      kind === "line" &&
      key === body.key &&
      sites.every(
        ({ file, line }, depth) =>
          instruction.chain[depth]?.file === file && instruction.chain[depth].line === line,
      );
    return this.#list.rows.findLast(isAt)?.key ?? null;
  }

  /**
   * @param {Body} body
   * @param {Instruction} instruction
   * @param {Element | null} target
   */
  #selectInstruction(body, instruction, target) {
    const { rows, cursor } = this.#list;
    const key = this.#keyOf(body, instruction) ?? rows[cursor]?.key ?? "";
    this.#show(key, keysAbove(key), [], weightOf(target), `${instruction.index}`);
  }

  /**
   * @param {Body} body
   * @param {Instruction | null} instruction
   */
  #light(body, instruction) {
    const key = instruction && this.#keyOf(body, instruction);
    this.#lit = new Set(key === null ? [] : [...keysAbove(key), key]);
    this.#list.redraw();
  }
}

/** @param {Row} row */
function canOpen({ kind, calls }) {
  return kind === "call" ? calls[0].canOpen : calls.length > 0;
}

/**
 * Returns what is open before the reader has opened anything: the heaviest call on the selected
 * line, or else on the hottest one.
 *
 * @param {Scene} scene
 * @param {number[]} steps
 */
function defaultOpening({ analysis, fn, state }, steps) {
  const above = keysAbove(state.line);
  const closed = new Listing(analysis, fn, steps, new Set(above));
  const row = closed.rows.find(({ key }) => key === state.line) ?? closed.hottestLine();
  const call = row?.calls[0];
  if (!row || !call || call.group.total.weight < (row.group?.total.weight ?? 0) / 2) return above;
  return call.isInlined ? [...above, row.key, call.key] : [...above, row.key];
}
