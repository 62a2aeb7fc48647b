// Makes pages, opens them in a browser, and reads their tables as a reader would.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, afterEach } from "node:test";
import { pathToFileURL } from "node:url";

import { VIEWPORT, launch, run } from "../tools/browser.js";

/** @import { Locator, Page } from "playwright-core" */

/**
 * @typedef {object} Cell
 * @property {string} text
 * @property {string} title Its tooltip, which holds a whole name or path.
 * @property {number | null} value The exact figure of a cost.
 * @property {string} verdict Whether a change is coloured as `more` or `less`, or else nothing.
 */

/** @typedef {{ cells: Record<string, Cell>, key: string, isLit: boolean, isSelected: boolean }} Row */

export const FIXTURES = "tests/fixtures";

/** How many milliseconds a step may take. The largest page is slow to open on a busy machine. */
const PATIENCE = 180_000;

const folder = mkdtempSync(join(tmpdir(), "page-"));
const browser = await launch();
const context = await browser.newContext({ viewport: VIEWPORT });
context.setDefaultTimeout(PATIENCE);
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

/**
 * Builds a program in a temporary folder, and runs it under Valgrind. It returns the paths of
 * Valgrind's file, of that with its inlined calls, of the compiler's log and of the binary.
 *
 * @param {string} name That of the folder.
 * @param {Record<string, string>} files The text of each source file. The first is compiled.
 * @param {string[]} valgrindFlags
 */
export function profileProgram(name, files, ...valgrindFlags) {
  const [main] = Object.entries(files).map(([file, text]) => write(join(name, file), text));
  const cwd = dirname(main);
  const [raw, log] = ["out", "log"].map((ending) => join(folder, `${fileCount++}.${ending}`));
  execFileSync(
    "gcc",
    [
      "-O2",
      "-g",
      "-fno-partial-inlining",
      `-fopt-info-inline-all=${log}`,
      main,
      "-o",
      "app",
      "-lm",
    ],
    {
      cwd,
    },
  );
  const flags = ["-q", "--tool=callgrind", "--dump-instr=yes", `--callgrind-out-file=${raw}`];
  execFileSync("valgrind", [...flags, ...valgrindFlags, "./app"], { cwd });
  return { raw, profile: convert("callgrind-inline", raw), log, binary: join(cwd, "app") };
}

/**
 * Returns the text of one of the programs beside the tests.
 *
 * @param {string} name
 */
export function program(name) {
  return readFileSync(new URL(`programs/${name}`, import.meta.url), "utf8");
}

/**
 * Makes a profile of folded stacks, whose frames may be written as `name (file:line)`.
 *
 * @param {string[]} stacks
 */
export function folded(...stacks) {
  return convert("callgrind-import", write(`${fileCount++}.folded`, `${stacks.join("\n")}\n`));
}

/**
 * Makes a profile of the samples that `perf script` would print.
 *
 * @param {{ comm: string, tid?: number, stack: [name: string, object: string][] }[]} samples Each
 *   has its innermost frame first.
 */
export function recorded(samples) {
  const text = samples.map(({ comm, tid = 7, stack }, index) => {
    const frames = stack.map(([name, object]) => {
      const address = object.startsWith("[kernel") ? "ffffffff81000000" : "1000";
      return `\t${address} ${name}+0x0 (${object})\n`;
    });
    return `${comm} 7/${tid} ${(1 + index / 1000).toFixed(6)}: 1000000 cpu-clock:\n${frames.join("")}\n`;
  });
  return convert("perf-callgrind", write(`${fileCount++}.txt`, text.join("")));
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
 * Clicks on a function in the table of all.
 *
 * @param {Page} page
 * @param {string} name
 * @param {Record<string, string>} state
 */
export async function choose(page, name, state = {}) {
  await go(page, { ...state, view: "functions", search: name });
  await grid(page, "Functions").getByTitle(name, { exact: true }).first().click();
}

/**
 * Returns the text of the selected row of the source.
 *
 * @param {Page} page
 */
export async function selectedLine(page) {
  return (await rowsOf(page, "Source")).find((row) => row.isSelected)?.cells.content.text ?? "";
}

/**
 * Returns what is said above and below the source.
 *
 * @param {Page} page
 */
export async function remarkOf(page) {
  return (await page.locator(".source .remark").allTextContents()).join("\n");
}

/**
 * @param {Page} page
 * @param {string[]} keys
 */
export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/**
 * Clicks twice in one place. Playwright's own double click is two single ones in Firefox.
 *
 * @param {Locator} locator
 */
export async function doubleClick(locator) {
  if (browser.browserType().name() === "chromium") return locator.dblclick();
  const { x, y, width, height } = (await locator.boundingBox()) ?? assert.fail("it is hidden");
  const place = { clientX: x + width / 2, clientY: y + height / 2 };
  await locator.click();
  await locator.page().evaluate((place) => {
    for (const type of ["mousedown", "click"]) {
      const event = new MouseEvent(type, { ...place, detail: 2, bubbles: true });
      document.elementFromPoint(place.clientX, place.clientY)?.dispatchEvent(event);
    }
  }, place);
}

/**
 * Whether all of an element can be seen, and none of its text is cut off.
 *
 * @param {Locator} locator
 */
export function isInSight(locator) {
  return locator.evaluate((node) => {
    const range = document.createRange();
    range.selectNodeContents(node);
    const text = range.getBoundingClientRect();
    for (let box = /** @type {Element | null} */ (node); box !== null; box = box.parentElement) {
      const { left, right, top, bottom } = box.getBoundingClientRect();
      const overhang = Math.max(
        left - text.left,
        text.right - right,
        top - text.top,
        text.bottom - bottom,
      );
      if (getComputedStyle(box).overflow !== "visible" && overhang > 1) return false;
    }
    return text.width > 0;
  });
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
          verdict: ["more", "less"].find((it) => cell.classList.contains(it)) ?? "",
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
