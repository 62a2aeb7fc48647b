// A scrolling list that has elements only for the rows in sight, so it can hold a million.

import { element, prepareCanvas, themeValue } from "./dom.js";

/** The height of a row in pixels. The style sheet has the same as `--row`. */
const ROW_HEIGHT = 22;

/** The width of the strip that shows where the hot rows are. */
const OVERVIEW_WIDTH = 5;

/**
 * @template Row
 * @typedef {object} RowHandlers
 * @property {(row: Row, index: number) => HTMLElement} render
 * @property {(row: Row, target: Element | null) => void} select For a click or an arrow key.
 * @property {(row: Row) => void} [activate] For a double click or Enter.
 * @property {(row: Row, isOpening: boolean) => void} [turn] For the right and left arrow keys.
 * @property {(row: Row | null) => void} [hover]
 */

/**
 * The rows from `first` up to `end` are in sight, in `height` pixels below the header.
 *
 * @typedef {{ first: number, end: number, height: number }} Sight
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
  #drawn = { first: 0, end: 0, height: 0 };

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
    this.#spacer.addEventListener("mousemove", (event) => this.#hover(this.#indexAt(event)));
    this.#spacer.addEventListener("mouseleave", () => this.#hover(-1));
    new ResizeObserver(() => this.#onScrollOrResize()).observe(this.scroller);
  }

  /**
   * @param {Row[]} rows
   * @param {number} cursor
   */
  show(rows, cursor) {
    this.rows = rows;
    this.cursor = cursor;
    this.#spacer.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.scroller.setAttribute("aria-rowcount", `${rows.length}`);
    this.redraw();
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
      const height = this.#heightInSight();
      const [top, scrolled] = [index * ROW_HEIGHT, this.scroller.scrollTop];
      const isInSight = top >= scrolled && top + ROW_HEIGHT <= scrolled + height;
      if (index < 0 || isInSight) return;
      const nearest = top < scrolled ? top : top + ROW_HEIGHT - height;
      const middle = top - Math.floor(height / 3 / ROW_HEIGHT) * ROW_HEIGHT;
      this.scroller.scrollTop = where === "nearest" ? nearest : middle;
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
    lists.forEach((list, index) => list.#drawRows(sights[index]));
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
    const scrolls = this.#pendingScrolls.splice(0);
    // A hidden list cannot scroll, so the latest wish waits until it is shown.
    if (height > 0) scrolls.forEach((scroll) => scroll());
    else this.#pendingScrolls = scrolls.slice(-1);
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    return { first, end: Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + 1, height };
  }

  #onScrollOrResize() {
    const sight = this.#settle();
    if (sight.height !== this.#drawn.height) this.#isOverviewStale = true;
    this.#drawOverview(sight.height);
    if (sight.first !== this.#drawn.first || sight.end !== this.#drawn.end) this.#drawRows(sight);
    this.#drawn = sight;
  }

  /** @param {Sight} sight */
  #drawRows(sight) {
    const { first, end } = sight;
    this.#drawn = sight;
    const nodes = this.rows.slice(first, end).map((row, offset) => {
      const index = first + offset;
      const node = this.#handlers.render(row, index);
      node.classList.add("row");
      node.id = `${this.#id}-${index}`;
      node.setAttribute("role", "row");
      node.setAttribute("aria-rowindex", `${index + 1}`);
      node.setAttribute("aria-selected", `${index === this.cursor}`);
      for (const cell of node.children) cell.setAttribute("role", "gridcell");
      return node;
    });
    this.#window.style.top = `${first * ROW_HEIGHT}px`;
    this.#window.replaceChildren(...nodes);
    const isCursorInSight = this.cursor >= first && this.cursor < end;
    const active = isCursorInSight ? `${this.#id}-${this.cursor}` : "";
    this.scroller.setAttribute("aria-activedescendant", active);
  }

  #heightInSight() {
    return this.scroller.clientHeight - (this.header?.offsetHeight ?? 0);
  }

  /** @param {number} height */
  #drawOverview(height) {
    if (!this.#isOverviewStale || this.#markOf === null || height <= 0) return;
    this.#isOverviewStale = false;
    const context = prepareCanvas(this.#overview, OVERVIEW_WIDTH, height);
    if (this.rows.length * ROW_HEIGHT <= height) return;
    const colours = { hot: themeValue("heat"), lit: themeValue("accent") };
    const step = height / this.rows.length;
    for (const [index, row] of this.rows.entries()) {
      const { heat, isLit } = this.#markOf(row);
      if (heat === 0 && !isLit) continue;
      context.globalAlpha = isLit ? 1 : 0.15 + 0.85 * heat;
      context.fillStyle = isLit ? colours.lit : colours.hot;
      context.fillRect(0, index * step, OVERVIEW_WIDTH, Math.max(step, 2));
    }
  }

  /** @param {MouseEvent} event */
  #indexAt(event) {
    return Math.floor((event.clientY - this.#spacer.getBoundingClientRect().top) / ROW_HEIGHT);
  }

  /** @param {number} index */
  #hover(index) {
    if (index === this.#hovered) return;
    this.#hovered = index;
    this.#handlers.hover?.(this.rows[index] ?? null);
  }

  /**
   * Selecting a row replaces its element, after which the browser would report no click on it.
   *
   * @param {MouseEvent} event
   */
  #onPress(event) {
    const row = this.rows[this.#indexAt(event)];
    if (row === undefined || event.button !== 0) return;
    event.preventDefault();
    this.scroller.focus({ preventScroll: true });
    const target = event.target instanceof Element ? event.target : null;
    const isSecondClick = event.detail === 2 && !target?.closest(".action");
    if (isSecondClick) this.#handlers.activate?.(row);
    else this.#handlers.select(row, target);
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
    const { turn, activate } = this.#handlers;
    if (move !== undefined) {
      const index = Math.max(0, Math.min(this.cursor + move, this.rows.length - 1));
      this.reveal(index, "nearest");
      this.cursor = index;
      this.#handlers.select(this.rows[index], null);
    } else if (row !== undefined && event.key === "Enter" && activate) {
      activate(row);
    } else if (row !== undefined && ["ArrowRight", "ArrowLeft"].includes(event.key) && turn) {
      turn(row, event.key === "ArrowRight");
    } else {
      return;
    }
    event.preventDefault();
  }
}
