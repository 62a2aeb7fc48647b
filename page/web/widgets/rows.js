// A scrolling list that has elements only for the rows in sight, so it can hold a million.

import { Memo } from "../model/memo.js";
import { element, prepareCanvas, themeValue } from "./dom.js";
import { Heights, ROW_HEIGHT } from "./heights.js";

/** Browsers ignore or cut a much greater height, so a longer list scrolls by more than its bar. */
const GREATEST_HEIGHT = 8_000_000;

/** Each row that wraps must be laid out to learn its height, so any beyond this many are cut. */
const MOST_WRAPPING_ROWS = 2000;

/** A press that moves the pointer by more pixels than this selects text, and not a row. */
const LEAST_DRAG = 4;

/** The width of the strip that shows where the hot rows are. */
const OVERVIEW_WIDTH = 5;

/**
 * @template Row
 * @typedef {object} RowHandlers
 * @property {(row: Row, index: number) => HTMLElement} render
 * @property {(row: Row, target: Element | null) => void} select For a click or an arrow key.
 * @property {(row: Row, width: number) => boolean} [mayWrap] Whether its text may need more than
 *   one line, in a list that is so many pixels wide.
 * @property {(row: Row) => void} [activate] For a double click or Enter.
 * @property {(row: Row) => void} [tick] For the space bar.
 * @property {(row: Row, isOpening: boolean) => void} [turn] For the right and left arrow keys.
 * @property {(row: Row | null) => void} [hover]
 */

/**
 * The rows from `first` up to `end` are in sight, in `height` pixels below the header. The first
 * stands at `top` in what scrolls.
 *
 * @typedef {{ first: number, end: number, top: number, height: number }} Sight
 */

let listCount = 0;

/** @template Row */
export class RowList {
  /** @type {Set<RowList<any>>} The lists that wait to be drawn. */
  static #stale = new Set();
  /** @type {Row[]} */
  rows = [];
  /** The index of the selected row, or -1. */
  cursor = -1;
  #handlers;
  #id = `list-${listCount++}`;
  #hovered = -1;
  #window = element("div", "window");
  #spacer = element("div", "spacer", this.#window);
  #overview = element("canvas", "overview");
  /** @type {((row: Row) => { heat: number, isLit: boolean }) | null} */
  #markOf = null;
  #isOverviewStale = false;
  /** @type {(() => void)[]} */
  #pendingScrolls = [];
  /** @type {Sight} */
  #drawn = { first: 0, end: 0, top: 0, height: 0 };
  #heights = new Heights(0, new Map());
  /** @type {Memo<Heights>} */
  #measuring = new Memo();
  /** @type {Map<string, (row: Row) => boolean>} Which rows have each of these classes. */
  #flags = new Map();
  /** @type {unknown} What the rows are about. */
  #subject = null;
  /** @type {{ subject: unknown, x: number, y: number }} Where the last series of clicks began. */
  #press = { subject: null, x: 0, y: 0 };

  /**
   * @param {string} label
   * @param {RowHandlers<Row>} handlers
   * @param {HTMLElement | null} header
   */
  constructor(label, handlers, header = null) {
    this.#handlers = handlers;
    this.header = header;
    const attributes = { class: "scroller", role: "grid", "aria-label": label, tabindex: 0 };
    this.scroller = element("div", attributes, header, this.#spacer);
    this.root = element("div", "rows", this.scroller, this.#overview);

    this.scroller.addEventListener("scroll", () => this.#onScrollOrResize());
    this.scroller.addEventListener("keydown", (event) => this.#onKey(event));
    this.#spacer.addEventListener("mousedown", (event) => this.#onPress(event));
    this.#spacer.addEventListener("click", (event) => this.#onClick(event));
    this.#spacer.addEventListener("mousemove", (event) => this.#hover(this.#indexAt(event)));
    this.#spacer.addEventListener("mouseleave", () => this.#hover(-1));
    new ResizeObserver(() => this.#onScrollOrResize()).observe(this.scroller);
  }

  /**
   * @param {Row[]} rows
   * @param {number} cursor
   * @param {unknown} subject What the rows are about. If a click changes that, the second half of a
   *   double click would fall on a row that nobody chose, and does nothing.
   */
  show(rows, cursor, subject = null) {
    this.rows = rows;
    this.cursor = cursor;
    this.#subject = subject;
    this.scroller.setAttribute("aria-rowcount", `${rows.length}`);
    this.redraw();
  }

  /**
   * Gives some rows a class. Unlike drawing them again, that keeps any text in them selected.
   *
   * @param {string} name
   * @param {(row: Row) => boolean} hasClass
   */
  flag(name, hasClass) {
    this.#flags.set(name, hasClass);
    if (RowList.#stale.has(this)) return;
    for (const [offset, node] of [...this.#window.children].entries()) {
      node.classList.toggle(name, hasClass(this.rows[this.#drawn.first + offset]));
    }
  }

  /**
   * Marks the hot and the lit rows beside the scroll bar.
   *
   * @param {(row: Row) => { heat: number, isLit: boolean }} markOf
   */
  mark(markOf) {
    this.#markOf = markOf;
    this.#isOverviewStale = true;
    this.redraw();
  }

  /**
   * Scrolls a row into sight, unless it is there already.
   *
   * @param {number} index
   * @param {"nearest" | "middle"} where
   */
  reveal(index, where = "middle") {
    this.#scrollLater(() => {
      if (index < 0) return;
      const height = this.#heightInSight();
      const [top, bottom] = [index, index + 1].map((it) => this.#heights.topOf(it));
      const scrolled = this.scroller.scrollTop * this.#gearing();
      if (top >= scrolled && bottom <= scrolled + height) return;
      const third = Math.floor(height / 3 / ROW_HEIGHT) * ROW_HEIGHT;
      const nearest = top < scrolled ? top : bottom - height;
      const wanted = where === "nearest" ? nearest : Math.max(top - third, bottom - height);
      this.scroller.scrollTop = Math.min(wanted, top) / this.#gearing();
    });
  }

  scrollToTop() {
    this.#scrollLater(() => (this.scroller.scrollTop = 0));
  }

  /** Draws the rows again, once the current event has been handled. */
  redraw() {
    if (RowList.#stale.size === 0) queueMicrotask(RowList.#drawStale);
    RowList.#stale.add(this);
  }

  /**
   * A click changes several lists, and measuring one after changing another makes the browser lay
   * out the page again. So all are measured first.
   */
  static #drawStale() {
    const lists = [...RowList.#stale];
    RowList.#stale.clear();
    const sights = lists.map((list) => list.#settle());
    lists.forEach((list, index) => list.#drawOverview(sights[index].height));
    lists.forEach((list, index) => list.#drawRows(sights[index], []));
  }

  /** @param {() => void} scroll */
  #scrollLater(scroll) {
    this.#pendingScrolls.push(scroll);
    this.redraw();
  }

  /**
   * Does the scrolling that was asked for, and measures the result.
   *
   * @returns {Sight}
   */
  #settle() {
    const height = this.#heightInSight();
    // A hidden list has no size and cannot scroll, so the latest wish waits until it is shown.
    if (height <= 0) {
      this.#pendingScrolls = this.#pendingScrolls.slice(-1);
      return { first: 0, end: 0, top: 0, height };
    }
    const width = this.scroller.clientWidth;
    const heights = this.#measuring.get([this.rows, width], () => this.#measure(width));
    this.#heights = heights;
    this.#spacer.style.height = `${Math.min(heights.total, GREATEST_HEIGHT)}px`;
    this.#pendingScrolls.splice(0).forEach((scroll) => scroll());

    const { scrollTop } = this.scroller;
    const offset = scrollTop * this.#gearing();
    const first = heights.indexAt(offset);
    const end = Math.min(heights.indexAt(offset + height) + 2, heights.count);
    return { first, end, top: scrollTop - (offset - heights.topOf(first)), height };
  }

  /** How many pixels the rows move for each that the browser scrolls. */
  #gearing() {
    const { total } = this.#heights;
    if (total <= GREATEST_HEIGHT) return 1;
    const height = this.#heightInSight();
    return (total - height) / (GREATEST_HEIGHT - height);
  }

  /** @param {number} width */
  #measure(width) {
    const { mayWrap } = this.#handlers;
    const wrapping = [];
    for (let index = 0; mayWrap && index < this.rows.length; index++) {
      if (wrapping.length < MOST_WRAPPING_ROWS && mayWrap(this.rows[index], width)) {
        wrapping.push(index);
      }
    }
    const nodes = wrapping.map((index) => this.#render(index, true));
    const probe = element("div", "window", ...nodes);
    this.#spacer.append(probe);
    const heights = nodes.map((node) => node.getBoundingClientRect().height);
    probe.remove();
    return new Heights(this.rows.length, new Map(wrapping.map((it, at) => [it, heights[at]])));
  }

  #onScrollOrResize() {
    const before = this.#heights;
    const sight = this.#settle();
    const isSame = before === this.#heights && !RowList.#stale.has(this);
    if (sight.height !== this.#drawn.height || !isSame) this.#isOverviewStale = true;
    this.#drawOverview(sight.height);
    this.#drawRows(sight, isSame ? [...this.#window.children] : []);
  }

  /**
   * @param {Sight} sight
   * @param {Element[]} valid The elements that were drawn last, if they still hold. Those that stay
   *   in sight are left alone, so that text in them stays selected.
   */
  #drawRows(sight, valid) {
    const { first, end, top } = sight;
    const kept = valid.filter(
      (_, at) => at + this.#drawn.first >= first && at + this.#drawn.first < end,
    );
    const firstKept = kept.length === 0 ? end : Math.max(first, this.#drawn.first);
    /** @type {(from: number, to: number) => HTMLElement[]} */
    const render = (from, to) =>
      Array.from({ length: to - from }, (_, at) =>
        this.#render(from + at, this.#heights.wrapping.has(from + at)),
      );
    [...this.#window.children].filter((node) => !kept.includes(node)).forEach((it) => it.remove());
    this.#window.prepend(...render(first, firstKept));
    this.#window.append(...render(firstKept + kept.length, end));
    this.#window.style.top = `${top}px`;
    this.#drawn = sight;
    const isCursorInSight = this.cursor >= first && this.cursor < end;
    const active = isCursorInSight ? `${this.#id}-${this.cursor}` : "";
    this.scroller.setAttribute("aria-activedescendant", active);
  }

  /**
   * @param {number} index
   * @param {boolean} wraps
   */
  #render(index, wraps) {
    const row = this.rows[index];
    const node = this.#handlers.render(row, index);
    node.classList.add("row");
    node.classList.toggle("wraps", wraps);
    for (const [name, hasClass] of this.#flags) node.classList.toggle(name, hasClass(row));
    node.id = `${this.#id}-${index}`;
    node.setAttribute("role", "row");
    node.setAttribute("aria-rowindex", `${index + 1}`);
    node.setAttribute("aria-selected", `${index === this.cursor}`);
    for (const cell of node.children) cell.setAttribute("role", "gridcell");
    return node;
  }

  #heightInSight() {
    return this.scroller.clientHeight - (this.header?.offsetHeight ?? 0);
  }

  /** @param {number} height */
  #drawOverview(height) {
    if (!this.#isOverviewStale || this.#markOf === null || height <= 0) return;
    this.#isOverviewStale = false;
    const context = prepareCanvas(this.#overview, OVERVIEW_WIDTH, height);
    if (this.#heights.total <= height) return;
    const colours = { hot: themeValue("heat"), lit: themeValue("accent") };
    const scale = height / this.#heights.total;
    for (const [index, row] of this.rows.entries()) {
      const { heat, isLit } = this.#markOf(row);
      if (heat === 0 && !isLit) continue;
      context.globalAlpha = isLit ? 1 : 0.15 + 0.85 * heat;
      context.fillStyle = isLit ? colours.lit : colours.hot;
      const top = this.#heights.topOf(index) * scale;
      context.fillRect(0, top, OVERVIEW_WIDTH, Math.max(ROW_HEIGHT * scale, 2));
    }
  }

  /** @param {MouseEvent} event */
  #indexAt({ target }) {
    const row = target instanceof Element ? target.closest(".row") : null;
    return Number(row?.getAttribute("aria-rowindex") ?? 0) - 1;
  }

  /** @param {number} index */
  #hover(index) {
    if (index === this.#hovered) return;
    this.#hovered = index;
    this.#handlers.hover?.(this.rows[index] ?? null);
  }

  /** @param {MouseEvent} event */
  #onPress({ detail, clientX: x, clientY: y }) {
    if (detail <= 1) this.#press = { subject: this.#subject, x, y };
  }

  /** @param {MouseEvent} event */
  #onClick(event) {
    const { subject, x, y } = this.#press;
    const row = this.rows[this.#indexAt(event)];
    const hasMoved = Math.hypot(event.clientX - x, event.clientY - y) > LEAST_DRAG;
    const selectsText = hasMoved && !getSelection()?.isCollapsed;
    if (row === undefined || selectsText || (event.detail > 1 && subject !== this.#subject)) return;
    const target = event.target instanceof Element ? event.target : null;
    if (event.detail <= 1 || target?.closest(".action")) this.#handlers.select(row, target);
    else if (event.detail === 2) this.#handlers.activate?.(row);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    if (hasModifier || event.target !== this.scroller || this.rows.length === 0) return;
    const page = Math.floor(this.#heightInSight() / ROW_HEIGHT);
    /** @type {Record<string, number | undefined>} */
    const moves = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
    };
    const move = moves[event.key];
    const row = this.rows[this.cursor];
    const { turn, activate, tick } = this.#handlers;
    if (move !== undefined) {
      const index = Math.max(0, Math.min(this.cursor + move, this.rows.length - 1));
      this.reveal(index, "nearest");
      this.cursor = index;
      this.#handlers.select(this.rows[index], null);
    } else if (row !== undefined && event.key === "Enter" && activate) {
      activate(row);
    } else if (row !== undefined && event.key === " " && tick) {
      tick(row);
    } else if (row !== undefined && ["ArrowRight", "ArrowLeft"].includes(event.key) && turn) {
      turn(row, event.key === "ArrowRight");
    } else {
      return;
    }
    event.preventDefault();
  }
}
