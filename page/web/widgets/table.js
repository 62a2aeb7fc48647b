// A list of rows under column headings, which sort it.

import { button, element, setChildren } from "./dom.js";
import { RowList } from "./rows.js";

/** @import { RowHandlers } from "./rows.js" */

/**
 * @template Row
 * @typedef {object} TableColumn
 * @property {string} title
 * @property {string} width A track of a CSS grid.
 * @property {(row: Row) => HTMLElement} cell
 * @property {string} [help]
 * @property {boolean} [isNumeric]
 * @property {(row: Row) => number} [rank] Sorts the highest first.
 * @property {(row: Row) => string} [text] Sorts alphabetically.
 * @property {boolean} [isBelow] Its cell has no heading, and takes the whole width below the others.
 */

/** @template Row */
export class Table {
  /** @type {TableColumn<Row>[]} */
  #columns = [];
  #header = element("div", { class: "row heading", role: "row" });
  #onSort;

  /**
   * @param {string} label
   * @param {Omit<RowHandlers<Row>, "render">} handlers
   * @param {((sort: string) => void) | null} onSort
   */
  constructor(label, handlers, onSort = null) {
    const render = (/** @type {Row} */ row) => {
      const cells = this.#columns.map((column) => {
        const cell = column.cell(row);
        cell.classList.toggle("below", column.isBelow === true);
        return cell;
      });
      return element("div", {}, ...cells);
    };
    this.#onSort = onSort;
    /** @type {RowList<Row>} */
    this.list = new RowList(label, { ...handlers, render }, this.#header);
    this.root = this.list.root;
    this.root.classList.add("table");
  }

  /**
   * @param {TableColumn<Row>[]} columns
   * @param {string} sort The title of the sorting column, after a `-` for the reverse order.
   */
  setColumns(columns, sort = "") {
    const headings = [...this.#header.children];
    const focused = headings.findIndex((it) => it.contains(document.activeElement));
    this.#columns = columns;
    const beside = columns.filter((column) => !column.isBelow);
    this.root.style.setProperty("--columns", beside.map((column) => column.width).join(" "));
    setChildren(this.#header, ...beside.map((column) => this.#heading(column, sort)));
    this.#header.children[focused]?.querySelector("button")?.focus();
  }

  /**
   * @param {TableColumn<Row>} column
   * @param {string} sort
   */
  #heading({ title, help = "", isNumeric, rank, text }, sort) {
    const onSort = this.#onSort;
    const cell = element("div", { role: "columnheader", class: isNumeric ? "numeric" : null });
    if (onSort === null || !(rank || text)) {
      cell.append(element("span", { title: help }, title));
      return cell;
    }
    if (sort === title || sort === `-${title}`) {
      const isDescending = (sort === title) === Boolean(rank);
      cell.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    }
    cell.append(button(title, help, () => onSort(sort === title ? `-${title}` : title)));
    return cell;
  }
}

/**
 * Returns rows in the order that `sort` names: the title of a column, after a `-` for the reverse.
 *
 * @template Row
 * @param {Row[]} rows
 * @param {TableColumn<Row>[]} columns
 * @param {string} sort
 */
export function sortRows(rows, columns, sort) {
  const { rank, text } = columns.find(({ title }) => [title, `-${title}`].includes(sort)) ?? {};
  const order = rows.map((_, index) => index);
  if (rank) {
    const ranks = new Float64Array(rows.map(rank));
    order.sort((a, b) => ranks[b] - ranks[a]);
  } else if (text) {
    const texts = rows.map(text);
    order.sort((a, b) => (texts[a] < texts[b] ? -1 : Number(texts[a] > texts[b])));
  }
  if (sort.startsWith("-")) order.reverse();
  return order.map((index) => rows[index]);
}
