// The instructions of the function whose source is shown.

import { belongsTo, placementOf, placements } from "../model/code.js";
import { Memo } from "../model/memo.js";
import { parseIndex } from "../state.js";
import { costCell } from "../widgets/cells.js";
import { element, menu, setChildren } from "../widgets/dom.js";
import { figureWithShare } from "../widgets/format.js";
import { RowList } from "../widgets/rows.js";
import { CHARACTER_WIDTH } from "../widgets/syntax.js";

/** @import { Instruction, Placement } from "../model/code.js" */
/** @import { Body, Row } from "../model/listing.js" */
/** @import { Cost } from "../model/measure.js" */
/** @import { Navigate, Scene } from "../state.js" */

/**
 * @typedef {object} InstructionHandlers
 * @property {(body: Body, instruction: Instruction, target: Element | null) => void} select
 * @property {(body: Body, instruction: Instruction | null) => void} hover
 */

/** @typedef {{ scene: Scene, body: Body, placement: Placement, hottest: Cost }} Shown */

/** How many pixels of a row the cost and the address take. */
const MARGINS = 200;

export class Disassembly {
  #go;
  /** @type {Shown | null} */
  #shown = null;
  /** @type {Memo<ReturnType<typeof placements>>} */
  #placements = new Memo();
  /** @type {Memo<void>} */
  #heading = new Memo();
  /** @type {Memo<void>} */
  #scroll = new Memo();
  #header = element("div", { class: "row heading", role: "row" });
  /** @type {RowList<Instruction>} */
  #list;

  /**
   * @param {Navigate} go
   * @param {InstructionHandlers} handlers
   */
  constructor(go, { select, hover }) {
    this.#go = go;
    const body = () => /** @type {Shown} */ (this.#shown).body;
    this.#list = new RowList(
      "Disassembly",
      {
        render: (instruction) => this.#render(instruction),
        mayWrap: (instruction, width) => this.#mayWrap(instruction, width),
        select: (instruction, target) => {
          const jumpsTo = target?.closest(".link") && this.#targetOf(instruction);
          select(body(), jumpsTo || instruction, target);
        },
        activate: (instruction) => select(body(), this.#targetOf(instruction) ?? instruction, null),
        hover: (instruction) => hover(body(), instruction),
      },
      this.#header,
    );
    this.root = element("div", "stacked disassembly", this.#list.root);
  }

  /**
   * @param {Scene} scene
   * @param {Body} body
   * @param {Row | null} row The selected row of the source, whose instructions are lit.
   * @returns The part of the body that has no disassembly, if any.
   */
  update(scene, body, row) {
    const { analysis, profile, state } = scene;
    const { measure } = analysis;
    const list = this.#list;
    const { listed, unlisted } = this.#placements.get([analysis, scene.fn, body.key], () =>
      placements(analysis, body),
    );
    const chosen = parseIndex(state.code, profile.data.listings.length);
    const placement =
      listed.find(({ listing }) => listing === chosen) ??
      (row && placementOf(listed, row)) ??
      listed.at(0);
    this.root.hidden = placement === undefined;
    if (placement === undefined) {
      this.#shown = null;
      list.show([], -1);
      return unlisted;
    }

    const rows = placement.instructions;
    this.#heading.get([placement], () => {
      this.#drawHeader(scene, body, listed, placement);
      list.scrollToTop();
    });
    const hottestOf = (/** @type {Instruction[]} */ instructions) => {
      const rank = (/** @type {Instruction} */ { group }) =>
        group ? measure.rank(group.total) : -Infinity;
      return instructions.reduce((a, b) => (rank(b) > rank(a) ? b : a), instructions[0]);
    };
    this.#shown = {
      scene,
      body,
      placement,
      hottest: hottestOf(rows)?.group?.total ?? analysis.whole,
    };
    const isLit = row === null ? () => false : belongsTo(analysis, row);

    const selected = parseIndex(state.instruction, Infinity);
    list.show(
      rows,
      rows.findIndex(({ index }) => index === selected),
    );
    list.flag("lit", isLit);
    list.mark((instruction) => ({
      heat: this.#heat(instruction),
      isLit: isLit(instruction),
    }));
    this.#scroll.get([placement, row?.key, selected], () => {
      const focus = rows[list.cursor] ?? hottestOf(rows.filter(isLit));
      list.reveal(rows.indexOf(focus));
    });
    return unlisted;
  }

  /** The copy that is shown. */
  get placement() {
    return this.#shown?.placement ?? null;
  }

  /**
   * Lights the instructions of the row under the pointer, without scrolling to them.
   *
   * @param {Row | null} row
   */
  preview(row) {
    if (this.#shown === null) return;
    const { scene, body } = this.#shown;
    const isOfThisCode = row !== null && row.body.key === body.key;
    this.#list.flag("previewed", isOfThisCode ? belongsTo(scene.analysis, row) : () => false);
  }

  /**
   * @param {Scene} scene
   * @param {Body} body
   * @param {Placement[]} all
   * @param {Placement} placement
   */
  #drawHeader({ profile, analysis: { measure, whole } }, body, all, placement) {
    const describe = (/** @type {Placement} */ { host }) =>
      host === body.fn
        ? `Code of ${profile.shortName(host)}`
        : `Inlined into ${profile.shortName(host)}`;
    /** @type {(it: Placement) => [string, string]} */
    const option = (it) => [
      `${it.listing}`,
      `${figureWithShare(measure, it.group.total, whole)} · ${describe(it)}`,
    ];
    const choice = menu("Which copy to show", all.map(option), (code) =>
      this.#go({ code, instruction: "" }),
    );
    choice.value = `${placement.listing}`;
    const hadFocus = this.#header.contains(document.activeElement);
    setChildren(
      this.#header,
      element("div", { role: "columnheader", class: "numeric" }, "Total"),
      element("div", { role: "columnheader" }, all.length > 1 ? choice : describe(placement)),
    );
    if (hadFocus) choice.focus();
    const cost = measure.isSum ? "var(--cost)" : "var(--value)";
    this.#list.root.style.setProperty("--columns", `${cost} minmax(0, 1fr)`);
  }

  /** @param {Instruction} instruction */
  #heat({ group }) {
    const { scene, hottest } = /** @type {Shown} */ (this.#shown);
    return group === null ? 0 : scene.analysis.measure.heat(group.total, hottest);
  }

  /**
   * Returns the instruction that a jump within the listing leads to.
   *
   * @param {Instruction} jump
   */
  #targetOf({ index }) {
    const { text, address } = /** @type {Shown} */ (this.#shown).scene.profile.data.instructions;
    const operand = /\s(?:0x)?0*([0-9a-f]+)$/i.exec(text[index])?.[1].toLowerCase();
    return this.#list.rows.find((it) => address[it.index] === operand) ?? null;
  }

  /**
   * @param {Instruction} instruction
   * @param {number} width
   */
  #mayWrap({ index }, width) {
    const { text, target } = /** @type {Shown} */ (this.#shown).scene.profile.data.instructions;
    return (text[index].length + target[index].length) * CHARACTER_WIDTH > width - MARGINS;
  }

  /** @param {Instruction} instruction */
  #render(instruction) {
    const { scene, hottest } = /** @type {Shown} */ (this.#shown);
    const { analysis, profile } = scene;
    const { index, chain, group, followsGap } = instruction;
    const { address, text, target } = profile.data.instructions;
    const [, mnemonic = "", operands = ""] = /^(\S*)\s*(.*)$/.exec(text[index]) ?? [];
    const isJump = target[index].startsWith("+") && this.#targetOf(instruction) !== null;
    const innermost = chain.at(-1);
    const finding = profile.findingOfInstruction.get(index);
    const origin = chain.map(
      (it) => `${profile.shortName(it.fn)} at ${profile.place(it.file, it.line)}`,
    );

    const content = element(
      "div",
      "content",
      element("span", { class: "address", title: finding?.summary ?? null }, address[index]),
      element("span", "mnemonic", mnemonic),
      element(
        "span",
        { class: isJump ? "code link action" : "code", title: target[index] || null },
        target[index] === "" || target[index].startsWith("+") ? operands : target[index],
      ),
      innermost !== undefined &&
        element(
          "span",
          { class: "origin", title: origin.join("\n") },
          profile.place(innermost.file, innermost.line),
        ),
    );
    content.style.setProperty("--warmth", `${Math.sqrt(this.#heat(instruction))}`);
    const node = element("div", {}, costCell(analysis, group?.total ?? null, hottest), content);
    node.classList.toggle("after-gap", followsGap);
    node.classList.toggle("blamed", finding !== undefined);
    return node;
  }
}
