// The source of the selected function beside its disassembly.

import { RAN_INLINED } from "../model/analysis.js";
import { foreignHostOf, keyOfInstruction } from "../model/code.js";
import { NONE } from "../model/data.js";
import { Listing, keysAbove } from "../model/listing.js";
import { Memo } from "../model/memo.js";
import { UNKNOWN_PATH } from "../model/profile.js";
import { selectFunction, weightOf } from "../state.js";
import {
  SELF_HELP,
  TOTAL_HELP,
  callBadge,
  changeCell,
  costCell,
  decisionNotes,
  inliningBadge,
  shrinkingName,
  twisty,
} from "../widgets/cells.js";
import { element, paragraph, setChildren } from "../widgets/dom.js";
import { counted } from "../widgets/format.js";
import { RowList } from "../widgets/rows.js";
import { CHARACTER_WIDTH, highlight } from "../widgets/syntax.js";
import { Disassembly } from "./disassembly.js";
import { describeFinding } from "./findings.js";
import { doubtsAbout, whyNoDisassembly, whyNoSource } from "./omissions.js";

/** @import { Analysis } from "../model/analysis.js" */
/** @import { Instruction } from "../model/code.js" */
/** @import { Finding } from "../model/data.js" */
/** @import { Body, Call, Row } from "../model/listing.js" */
/** @import { Navigate, Scene } from "../state.js" */

/** The value of `open` that says that nothing is open, since an empty one asks for the default. */
const ALL_CLOSED = "none";

/** How many pixels of a row the costs and the line's number take at most, and each open call. */
const MARGINS = { row: 350, depth: 14 };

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
  #header = element("div", { class: "row heading", role: "row" });
  #doubts = element("div", "remark doubts");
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
      mayWrap,
      select: (/** @type {Row} */ row, /** @type {Element | null} */ target) =>
        this.#select(row, target),
      activate: (/** @type {Row} */ row) => this.#turn(row, !row.isOpen),
      turn: (/** @type {Row} */ row, /** @type {boolean} */ isOpening) =>
        this.#turn(row, isOpening),
      hover: (/** @type {Row | null} */ row) => this.#disassembly.preview(row),
    };
    this.#list = new RowList("Source", handlers, this.#header);
    const source = element("div", "stacked source", this.#doubts, this.#list.root, this.#remark);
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
    const unlisted = this.#disassembly.update(scene, body, selected);
    const lacksCode = this.#disassembly.placement === null;
    const remarks = [whyNoSource(scene, listing), whyNoDisassembly(scene, unlisted, lacksCode)];
    setChildren(this.#doubts, ...doubtsAbout(scene, listing).map((it) => element("p", {}, it)));
    setChildren(this.#remark, ...remarks.filter((text) => text !== "").map(paragraph));
    if (isNewFunction) list.scrollToTop();
    list.show(rows, selected === null ? -1 : rows.indexOf(selected), fn);
    if (isNewFunction || selected?.key !== previousKey) {
      // A finding is read with its line.
      list.reveal(rows.findLastIndex(({ kind }, at) => at <= list.cursor && kind !== "finding"));
      list.reveal(list.cursor, "nearest");
    }
    list.mark((row) => ({ heat: this.#heat(row), isLit: row === selected }));
  }

  /** @param {Scene} scene */
  #drawHeader({ analysis: { measure }, profile, fn }) {
    /** @type {(text: string, title: string, style?: string) => HTMLElement} */
    const heading = (text, title, style = "numeric") =>
      element("div", { role: "columnheader", class: style, title }, text);
    const path = profile.path(profile.functions.file[fn]);
    const changeHelp = "The change in the total, from the line that this one was in the baseline";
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
    const group = row.kind === "finding" ? null : row.group;
    const scale = functions.totalOf(fn);
    const second = analysis.measure.compares
      ? changeCell(analysis, group?.total ?? null, judge(analysis, row))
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
    if (canOpen(row)) node.setAttribute("aria-expanded", `${row.isOpen}`);
    return node;
  }

  /** @param {Row} row */
  #content(row) {
    const { profile } = /** @type {Scene} */ (this.#scene);
    const toggle = twisty(canOpen(row), row.isOpen);
    const where = profile.isOld[row.file] ? "Only in the baseline's" : "In";
    switch (row.kind) {
      case "gap":
        return [element("span", "elision action", `⋯ ${counted(row.line, "line")} without cost`)];
      case "file":
        return [element("span", "elision", `${where} ${profile.path(row.file)}`)];
      case "finding":
        return [this.#describeFinding(/** @type {Finding} */ (row.finding))];
      case "call":
        return [toggle, element("div", "flow", ...this.#describeCall(row.calls[0]))];
      case "line": {
        const number = element("span", "line-number", row.line > 0 ? `${row.line}` : "");
        const place = row.line > 0 ? profile.place(row.file, row.line) : "On no known line";
        const text =
          row.text === null
            ? element("span", "absent", place)
            : element("span", "code", ...highlight(row.text));
        const calls = row.isOpen ? [] : this.#previewCalls(row.calls);
        return [number, toggle, element("div", "flow", text, ...calls)];
      }
    }
  }

  /** @param {Finding} finding */
  #describeFinding(finding) {
    const { profile } = /** @type {Scene} */ (this.#scene);
    const host = foreignHostOf(profile, finding);
    const link =
      host !== NONE &&
      element("div", "note link action", `Its instructions are in ${profile.shortName(host)}`);
    return element("div", "flow", ...describeFinding(profile, finding), link);
  }

  /** @param {Call} call */
  #describeCall(call) {
    const { profile } = /** @type {Scene} */ (this.#scene);
    const { fn, group, decisions } = call;
    const title = `${profile.name(fn)}\n\nClick to go to this function.`;
    const home = `${profile.path(profile.functions.file[fn])}`;
    // The group says nothing of a call that only the baseline has.
    const inlining = group.inlining || (call.isInlined ? RAN_INLINED : 0);
    return [
      element("span", { class: "name link action", title }, profile.shortName(fn)),
      inliningBadge(inlining) ?? callBadge(call),
      element("span", { class: "muted", title: home }, profile.home(fn)),
      ...decisionNotes(decisions),
    ];
  }

  /** @param {Call[]} calls */
  #previewCalls(calls) {
    if (calls.length === 0) return [];
    const { profile } = /** @type {Scene} */ (this.#scene);
    const { fn, isInlined, kernelEntry, decisions } = calls[0];
    const title = `${kernelEntry ?? (isInlined ? "inlines" : "calls")}: ${profile.name(fn)}`;
    const style = `badge chip action ${isInlined ? "" : "called"}`;
    const name = kernelEntry === "interrupt" ? kernelEntry : shrinkingName(profile, fn);
    return [
      element("span", { class: style, title }, name),
      calls.length > 1 && element("span", "muted more-calls", `+${calls.length - 1}`),
      !isInlined && decisions.length > 0 && element("span", "message", decisions[0].summary),
    ];
  }

  /**
   * @param {Row} row
   * @param {Element | null} target
   */
  #select(row, target) {
    if (target?.closest(".link")) this.#follow(row);
    else if (target?.closest(".action")) this.#turn(row, !row.isOpen);
    else this.#show(row.key, [], [], weightOf(target));
  }

  /**
   * Goes to the function that a row calls, or that holds the instructions of its finding.
   *
   * @param {Row} row
   */
  #follow({ finding, calls }) {
    if (finding === null) return this.#go(selectFunction(calls[0].fn));
    const host = foreignHostOf(/** @type {Scene} */ (this.#scene).profile, finding);
    this.#go({ ...selectFunction(host), instruction: `${finding.instructions[0]}` });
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
      this.#follow(row);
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
    // A copy that the reader has chosen stays for as long as it has some of the selected row.
    const { placement } = this.#disassembly;
    const row = this.#list.rows.find(({ key }) => key === line);
    const isChosen = this.#scene?.state.code !== "" && row !== undefined && placement?.holds(row);
    const code = instruction !== "" || isChosen ? `${placement?.listing}` : "";
    this.#go({ fn: `${this.#scene?.fn}`, line, open, code, instruction }, weight);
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
    const lit = key === null ? [] : [...keysAbove(key), key];
    this.#list.flag("lit", (row) => lit.includes(row.key));
  }
}

/**
 * @param {Row} row
 * @param {number} width
 */
function mayWrap({ kind, text, calls, depth }, width) {
  if (kind !== "line" || calls.length > 0) return kind !== "gap";
  return (text?.length ?? 0) * CHARACTER_WIDTH > width - MARGINS.row - depth * MARGINS.depth;
}

/**
 * @param {Analysis} analysis
 * @param {Row} row
 */
function judge(analysis, { kind, group, fn, calls }) {
  if (group === null) return "noise";
  if (kind === "call") return analysis.judge(group.total, calls[0].fn, "total");
  return analysis.judgeLine(group, fn);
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
