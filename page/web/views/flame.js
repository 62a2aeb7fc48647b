// The flame graph, with its root at the top.

import { RAN_INLINED } from "../model/analysis.js";
import { Memo } from "../model/memo.js";
import { pathToMatch } from "../model/trees.js";
import { selectFunction } from "../state.js";
import { inliningBadge } from "../widgets/cells.js";
import { element, prepareCanvas, setChildren, themeValue } from "../widgets/dom.js";
import { NAMESPACE, figureWithShare, figure, share } from "../widgets/format.js";
import { costLine, hideTooltip, showTooltip } from "../widgets/tooltip.js";
import { FindingList, areFindingsOfSelection } from "./findings.js";
import { Hottest } from "./hottest.js";
import { Palette } from "./palette.js";

/** @import { Profile } from "../model/profile.js" */
/** @import { TreeNode } from "../model/trees.js" */
/** @import { Navigate, Scene } from "../state.js" */

/** @typedef {{ node: TreeNode, left: number, width: number }} Box */

const BOX_HEIGHT = 19;
const NARROWEST_BOX = 0.6;
const NARROWEST_LABEL = 24;
/** The first match of a search is drawn at least this wide. */
const NARROWEST_MATCH = 3;
const TEXT_PADDING = 4;

/** The trunk is the frames that hold at least this much of the cost. */
const TRUNK_SHARE = 0.8;

export class FlameView {
  #go;
  /** @type {Scene | null} */
  #scene = null;
  /** @type {Memo<TreeNode[]>} */
  #toMatch = new Memo();
  /** @type {Memo<Box[][]>} */
  #layout = new Memo();
  /** @type {Memo<string>} */
  #matches = new Memo();
  /** @type {Memo<void>} */
  #scroll = new Memo();
  /** @type {Box[][]} By depth. */
  #boxes = [];
  #canvas = element("canvas");
  #spacer = element("div", "spacer", this.#canvas);
  #legend = element("div", "legend");
  #status = element("span", { class: "muted", "aria-live": "polite" });
  #spoken = element("span", { class: "unseen", "aria-live": "polite" });

  /**
   * @param {Profile} profile
   * @param {Navigate} go
   */
  constructor(profile, go) {
    this.#go = go;
    const label = "Flame graph. The arrow keys select a frame, and Enter zooms in on it.";
    const attributes = { class: "scroller", tabindex: 0, role: "application", "aria-label": label };
    this.scroller = element("div", attributes, this.#spacer);
    this.findings = profile.findings.length > 0 ? new FindingList(profile, go, "brief") : null;
    this.findings?.root.classList.add("fitted");
    this.hottest = new Hottest(go);
    const footer = element("footer", {}, this.#legend, this.#status, this.#spoken);
    const graph = element("div", "flame", this.scroller, footer);
    const aside = element("div", "stacked aside", this.findings?.root ?? null, this.hottest.root);
    this.root = element("div", "columns", graph, aside);

    this.scroller.addEventListener("scroll", () => this.#draw());
    this.scroller.addEventListener("keydown", (event) => this.#onKey(event));
    this.#canvas.addEventListener("mousemove", (event) => this.#describe(event));
    this.#canvas.addEventListener("mouseleave", hideTooltip);
    this.#canvas.addEventListener("click", (event) => this.#select(this.#nodeAt(event), "major"));
    this.#canvas.addEventListener("dblclick", (event) => {
      const node = this.#nodeAt(event);
      if (node !== null) go({ zoom: node.path });
    });
    new ResizeObserver(() => this.#draw()).observe(this.scroller);
  }

  /** @param {Scene} scene */
  update(scene) {
    this.#scene = scene;
    setChildren(this.#legend, ...new Palette(scene).legend());
    this.#status.textContent = this.#matches.get([scene.analysis, scene.found], () =>
      describeMatches(scene),
    );
    if (this.findings !== null) {
      const { analysis, found } = scene;
      const isWanted =
        areFindingsOfSelection(scene) && found === null && !analysis.measure.compares;
      this.findings.root.hidden = !isWanted;
      this.findings.update(scene, "");
    }
    this.hottest.update(scene);
    this.#draw();
  }

  /** Selects the first match, and zooms in until it can be read. */
  selectMatch() {
    const match = this.#scene && this.#pathToMatch(this.#scene).at(-1);
    if (!match) return;
    const box = this.#boxes[match.depth]?.find(({ node }) => node === match);
    if (box === undefined || box.width < NARROWEST_LABEL) this.#go({ zoom: match.path });
    this.#select(match, "minor");
  }

  /** @param {Scene} scene */
  #pathToMatch({ tree, state, found }) {
    return this.#toMatch.get([tree, state.zoom, found], () =>
      found === null ? [] : pathToMatch(tree, tree.root.follow(state.zoom), found),
    );
  }

  #draw() {
    const scene = this.#scene;
    const { clientWidth: width, clientHeight: height } = this.scroller;
    if (scene === null || width === 0) return;
    const zoomed = scene.tree.root.follow(scene.state.zoom);
    const toMatch = this.#pathToMatch(scene);
    this.#boxes = this.#layout.get([zoomed, width, toMatch], () => layOut(zoomed, width, toMatch));
    this.#spacer.style.height = `${Math.max(this.#boxes.length * BOX_HEIGHT, height)}px`;
    const { zoom, invert, inline, focus, fold, only, search } = scene.state;
    this.#scroll.get([zoom, invert, inline, focus, fold, only, search], () => {
      const { depth } = toMatch.at(-1) ?? endOfTrunk(zoomed);
      const isInSight = depth * BOX_HEIGHT < height / 2;
      this.scroller.scrollTop = isInSight ? 0 : (depth - 2) * BOX_HEIGHT;
    });

    const context = prepareCanvas(this.#canvas, width, height);
    const painter = new Painter(context, scene, zoomed, this.#cursor(scene));
    const { scrollTop } = this.scroller;
    const end = Math.min(this.#boxes.length, (scrollTop + height) / BOX_HEIGHT);
    for (let depth = Math.floor(scrollTop / BOX_HEIGHT); depth < end; depth++) {
      for (const box of this.#boxes[depth]) painter.paint(box, depth * BOX_HEIGHT - scrollTop);
    }
  }

  /** @param {Scene} scene */
  #cursor(scene) {
    return scene.state.node === "" ? null : scene.tree.root.follow(scene.state.node);
  }

  /** @param {MouseEvent} event */
  #nodeAt({ offsetX, offsetY }) {
    const boxes = this.#boxes[Math.floor((offsetY + this.scroller.scrollTop) / BOX_HEIGHT)];
    return (
      boxes?.findLast(({ left, width }) => left <= offsetX && offsetX < left + width)?.node ?? null
    );
  }

  /**
   * @param {TreeNode | null | undefined} node
   * @param {"major" | "minor"} weight
   */
  #select(node, weight) {
    if (!node || node.parent === null || this.#scene === null) return;
    const { profile, analysis } = this.#scene;
    const cost = figureWithShare(analysis.measure, node.group.total, analysis.whole);
    this.#spoken.textContent = `${profile.shortName(node.fn)}, ${cost}`;
    this.#go({ ...selectFunction(node.fn), node: node.path }, weight);
  }

  /** @param {MouseEvent} event */
  #describe(event) {
    const node = this.#nodeAt(event);
    this.#canvas.style.cursor = node === null ? "" : "pointer";
    if (node === null || this.#scene === null) return hideTooltip();
    const { profile, analysis } = this.#scene;
    showTooltip(
      event,
      element("div", "name", profile.shortName(node.fn), inliningBadge(node.group.inlining)),
      element("div", "muted", profile.home(node.fn)),
      costLine(analysis, "Total", node.group.total),
      costLine(analysis, "Self", node.group.self),
      element("div", "hint", "Click for the source. Double-click to zoom."),
    );
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (this.#scene === null || event.ctrlKey || event.metaKey || event.altKey) return;
    const zoomed = this.#scene.tree.root.follow(this.#scene.state.zoom);
    const node = this.#cursor(this.#scene) ?? zoomed;
    const level = (this.#boxes[node.depth] ?? []).map((box) => box.node);
    /** @type {Record<string, TreeNode | null | undefined>} */
    const neighbours = {
      ArrowUp: node.parent,
      ArrowDown: widestFirst(node).at(0),
      ArrowLeft: level[level.indexOf(node) - 1],
      ArrowRight: level[level.indexOf(node) + 1],
    };
    if (event.key === "Enter") {
      this.#go({ zoom: node.path });
    } else if (event.key in neighbours) {
      const next = neighbours[event.key];
      const top = (next ?? node).depth * BOX_HEIGHT;
      const { scrollTop, clientHeight } = this.scroller;
      this.scroller.scrollTop = Math.min(top, Math.max(scrollTop, top + BOX_HEIGHT - clientHeight));
      this.#select(next, "minor");
    } else {
      return;
    }
    event.preventDefault();
  }
}

/** Draws boxes with their labels. */
class Painter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Scene} scene
   * @param {TreeNode} zoomed
   * @param {TreeNode | null} cursor
   */
  constructor(context, scene, zoomed, cursor) {
    this.context = context;
    this.scene = scene;
    this.zoomed = zoomed;
    this.cursor = cursor;
    this.palette = new Palette(scene);
    this.ink = themeValue("box-ink");
    this.font = `11.5px ${themeValue("sans")}`;
    context.textBaseline = "middle";
  }

  /**
   * @param {Box} box
   * @param {number} top
   */
  paint({ node, left, width }, top) {
    const { context, scene, palette } = this;
    const isDimmed = scene.found !== null && !scene.found[node.fn];
    const inner = width > 3 ? width - 1 : width;
    context.globalAlpha = node.depth < this.zoomed.depth || isDimmed ? 0.55 : 1;
    context.fillStyle = isDimmed ? palette.dimmed : palette.fill(node);
    context.fillRect(left, top, inner, BOX_HEIGHT - 1);
    if (node.fn === scene.fn && width > 3) {
      const line = node === this.cursor ? 2 : 1;
      context.strokeStyle = this.ink;
      context.lineWidth = line;
      context.strokeRect(left + line / 2, top + line / 2, inner - line, BOX_HEIGHT - 1 - line);
    }
    if (width >= NARROWEST_LABEL) this.#label(node, left, inner, top + BOX_HEIGHT / 2);
  }

  /**
   * @param {TreeNode} node
   * @param {number} left
   * @param {number} width
   * @param {number} middle
   */
  #label({ fn, group }, left, width, middle) {
    const { context } = this;
    const { profile, analysis } = this.scene;
    const { measure, whole } = analysis;
    const room = width - 2 * TEXT_PADDING;
    context.fillStyle = this.ink;
    context.font = group.inlining === RAN_INLINED ? `italic ${this.font}` : this.font;
    const name = this.#fit(profile.shortName(fn), room);
    context.fillText(name, left + TEXT_PADDING, middle);

    const cost = share(measure, group.total, whole) || figure(measure, measure.value(group.total));
    const costWidth = context.measureText(cost).width;
    if (context.measureText(name).width + costWidth + 3 * TEXT_PADDING > room) return;
    context.font = this.font;
    context.globalAlpha *= 0.7;
    context.fillText(cost, left + TEXT_PADDING + room - costWidth, middle);
  }

  /**
   * Drops a name's parameters and then its namespaces, since its last word says the most.
   *
   * @param {string} name
   * @param {number} room
   */
  #fit(name, room) {
    const widthOf = (/** @type {string} */ text) => this.context.measureText(text).width;
    if (widthOf(name) <= room) return name;
    let text = name.replace(/(?<=\w)\([^()]*\)[ \w&]*$/, "");
    while (widthOf(text) > room && NAMESPACE.test(text)) text = text.replace(NAMESPACE, "");
    if (widthOf(text) <= room) return text;
    let length = Math.floor((text.length * room) / widthOf(text));
    while (length > 0 && widthOf(`${text.slice(0, length)}…`) > room) length--;
    return length > 1 ? `${text.slice(0, length)}…` : "";
  }
}

/** @param {TreeNode} node */
function weightOfNode(node) {
  return Math.abs(node.group.total.weight);
}

/** @param {TreeNode} node */
function widestFirst({ children }) {
  return children.toSorted((a, b) => weightOfNode(b) - weightOfNode(a));
}

/**
 * A runtime's start-up frames can fill a screen, so the graph opens where it branches.
 *
 * @param {TreeNode} zoomed
 */
function endOfTrunk(zoomed) {
  const least = weightOfNode(zoomed) * TRUNK_SHARE;
  for (let node = zoomed; ;) {
    const next = node.children.find((child) => weightOfNode(child) > least);
    if (next === undefined) return node;
    node = next;
  }
}

/**
 * Returns by depth the boxes that are wide enough to see.
 *
 * @param {TreeNode} zoomed The node that gets the whole width, as do those above it.
 * @param {number} width
 * @param {TreeNode[]} toMatch The nodes below it that are drawn however narrow they are.
 */
function layOut(zoomed, width, toMatch) {
  const needed = new Set(toMatch);
  /** @type {Box[][]} */
  const levels = [];
  for (let node = zoomed.parent; node !== null; node = node.parent) {
    levels.unshift([{ node, left: 0, width }]);
  }
  let level = [{ node: zoomed, left: 0, width }];
  while (level.length > 0) {
    levels.push(level);
    level = level.flatMap((box) => boxesBelow(box, needed));
  }
  return levels;
}

/**
 * @param {Box} parent
 * @param {Set<TreeNode>} needed
 */
function boxesBelow({ node, left, width }, needed) {
  // Where costs can be negative, the parts may be larger than the whole.
  const parts = node.children.reduce((sum, child) => sum + weightOfNode(child), 0);
  const scale = width / Math.max(parts, weightOfNode(node));
  const boxes = [];
  for (const child of widestFirst(node)) {
    const box = { node: child, left, width: weightOfNode(child) * scale };
    if (needed.has(child) && !(box.width >= NARROWEST_MATCH)) {
      const right = Math.max(left + box.width || 0, NARROWEST_MATCH);
      boxes.push({ node: child, left: right - NARROWEST_MATCH, width: NARROWEST_MATCH });
    } else if (box.width >= NARROWEST_BOX) {
      boxes.push(box);
    }
    left += box.width;
  }
  return boxes;
}

/** @param {Scene} scene */
function describeMatches({ analysis, found }) {
  if (found === null) return "";
  const steps = analysis.find((step) => found[analysis.steps.fn[step]] === 1);
  const matched = analysis.group(steps, () => true).get(true);
  if (matched === undefined) return "Nothing matches";
  return `Matches: ${figureWithShare(analysis.measure, matched.total, analysis.whole)}`;
}
