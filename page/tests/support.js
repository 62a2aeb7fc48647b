// Makes pages, opens them in Chromium, and reads their tables as a reader would.

import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, afterEach } from "node:test";
import { pathToFileURL } from "node:url";

import { VIEWPORT, launch, run } from "../tools/browser.js";

/** @import { Page } from "playwright-core" */

/**
 * @typedef {object} Cell
 * @property {string} text
 * @property {string} title Its tooltip, which holds a whole name or path.
 * @property {number | null} value The exact figure of a cost.
 */

/** @typedef {{ cells: Record<string, Cell>, key: string, isLit: boolean, isSelected: boolean }} Row */

export const FIXTURES = "tests/fixtures";

const folder = mkdtempSync(join(tmpdir(), "page-"));
const browser = await launch();
const context = await browser.newContext({ viewport: VIEWPORT });
let fileCount = 0;

/** @type {string[]} What went wrong in any page, and what any page asked the network for. */
export const incidents = [];
context.on("weberror", (error) => incidents.push(`${error.error().stack}`));
context.on("console", (message) => message.type() === "error" && incidents.push(message.text()));
context.on("request", (request) => {
  if (!request.isNavigationRequest()) incidents.push(`a request for ${request.url()}`);
});

afterEach(async () => {
  await Promise.all(context.pages().map((page) => page.close()));
  assert.deepEqual(incidents.splice(0), []);
});

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/**
 * Writes a temporary file, and returns its path.
 *
 * @param {string} name
 * @param {string} text
 */
export function write(name, text) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

/**
 * Runs a command that writes a profile, and returns the path of that.
 *
 * @param {string} command
 * @param {string[]} args
 */
export function convert(command, ...args) {
  const path = join(folder, `${fileCount++}.out`);
  run(command, ...args, "-o", path);
  return path;
}

/** @param {string[]} args Those of `callgrind-view`. */
export function view(...args) {
  const path = join(folder, `${fileCount++}.html`);
  const { stderr } = run("callgrind-view", ...args, "-o", path);
  return { path, url: pathToFileURL(path).href, messages: stderr };
}

/** The page of the README. */
export function viewExample() {
  return view(convert("perf-callgrind", "example/perf.data"), "--binaries", "example");
}

/**
 * @param {string[]} args Those of `callgrind-report`.
 * @returns {any}
 */
export function report(...args) {
  return JSON.parse(run("callgrind-report", "--json", ...args).stdout);
}

/**
 * @param {{ url: string }} made
 * @param {Record<string, string>} state
 */
export async function open({ url }, state = {}) {
  const page = await context.newPage();
  await page.goto(`${url}#${new URLSearchParams(state)}`);
  await page.waitForSelector("main");
  return page;
}

/**
 * Follows a link within the page.
 *
 * @param {Page} page
 * @param {Record<string, string>} state
 */
export function go(page, state) {
  return page.evaluate(
    (fragment) =>
      new Promise((done) => {
        if (location.hash === fragment) return done(null);
        addEventListener("hashchange", () => done(null), { once: true });
        location.hash = fragment;
      }),
    `#${new URLSearchParams(state)}`,
  );
}

/** @param {Page} page */
export function stateOf(page) {
  return page.evaluate(() => Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
}

/**
 * @param {Page} page
 * @param {string} name
 */
export function grid(page, name) {
  return page.getByRole("grid", { name, exact: true });
}

/**
 * Returns the name of the function in the lower pane.
 *
 * @param {Page} page
 */
export function subjectOf(page) {
  return page.locator(".subject h2").getAttribute("title");
}

/**
 * Scrolls through a table and returns all its rows. Cells go by their headings, but the wide one of
 * a listing is `content`.
 *
 * @param {Page} page
 * @param {string} name
 * @returns {Promise<Row[]>}
 */
export function rowsOf(page, name) {
  return page.locator(`[role=grid][aria-label="${name}"]:visible`).evaluate((scroller) => {
    const headings = [...scroller.querySelectorAll("[role=columnheader]")];
    /** @type {(cell: Element, index: number) => [string, Cell]} */
    const readCell = (cell, index) => {
      const value = cell.getAttribute("data-value");
      return [
        cell.matches(".content") ? "content" : (headings[index]?.textContent ?? `${index}`),
        {
          text: cell.textContent,
          title: cell.getAttribute("title") ?? "",
          value: value === null ? null : Number(value),
        },
      ];
    };
    const scrollTo = (/** @type {number} */ top) => {
      scroller.scrollTop = top;
      scroller.dispatchEvent(new Event("scroll"));
    };
    /** @type {Row[]} */
    const rows = [];
    const start = scroller.scrollTop;
    for (let top = 0; top < scroller.scrollHeight; top += scroller.clientHeight) {
      scrollTo(top);
      for (const row of scroller.querySelectorAll("[aria-rowindex]")) {
        rows[Number(row.getAttribute("aria-rowindex")) - 1] = {
          cells: Object.fromEntries([...row.children].map(readCell)),
          key: row.getAttribute("data-key") ?? "",
          isLit: row.matches(".lit"),
          isSelected: row.matches("[aria-selected=true]"),
        };
      }
    }
    scrollTo(start);
    return rows;
  });
}
