// Times a page in Chromium, and speedscope on the same profile. `bench/page.sh` runs this.
//
//   node tools/bench.js page PAGE.html
//   node tools/bench.js speedscope SPEEDSCOPE_FOLDER PROFILE

import { readFileSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

import { VIEWPORT, launch } from "./browser.js";

/** @import { Locator, Page } from "playwright-core" */

const LOADS = Number(process.env.LOADS ?? 5);
const PATIENCE_SECONDS = 60;

const browser = await launch();

/** Opens a tab, with a clock for the CPU time of its main thread in milliseconds. */
async function newTab() {
  const page = await browser.newPage({ viewport: VIEWPORT });
  page.setDefaultTimeout(PATIENCE_SECONDS * 1000);
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const cpuTime = async () => {
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN);
  };
  return { page, cpuTime };
}

/**
 * @param {string} label
 * @param {number} wall
 * @param {number} cpu
 */
function print(label, wall, cpu) {
  const [first, second] = [wall, cpu].map((it) => it.toFixed(0).padStart(6));
  console.log(`  ${label.padEnd(32)} ${first} ms ${second} ms CPU of the main thread`);
}

/** @param {number[]} values */
function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/**
 * Prints the median time from the start of navigation to the mark `usable`.
 *
 * @param {string} label
 * @param {string} url
 * @param {() => void} script Runs in the page before anything else does.
 */
async function timeLoading(label, url, script) {
  const walls = [];
  const cpus = [];
  for (let load = 0; load < LOADS; load++) {
    const { page, cpuTime } = await newTab();
    await page.addInitScript(script);
    await page.goto(url, { waitUntil: "commit" });
    const mark = await page.waitForFunction(
      () => performance.getEntriesByName("usable")[0]?.startTime,
      null,
      { polling: 100 },
    );
    walls.push(await mark.jsonValue());
    cpus.push(await cpuTime());
    await page.close();
  }
  print(label, median(walls), median(cpus));
}

/** Marks the moment when the page's first screen has been drawn. */
function markFirstScreen() {
  new MutationObserver((_, observer) => {
    if (document.querySelector("main") === null) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => performance.mark("usable")));
  }).observe(document, { childList: true, subtree: true });
}

/** Marks the moment when speedscope names the profile in its title, which is before it draws. */
function markSpeedscopeTitle() {
  new MutationObserver((_, observer) => {
    if (!document.title.endsWith(" - speedscope")) return;
    observer.disconnect();
    performance.mark("usable");
  }).observe(document, { childList: true, subtree: true });
}

/** Measures from each input to the end of the next frame. */
function measureInputs() {
  for (const type of ["mousedown", "click", "dblclick", "input", "change"]) {
    const measure = () => {
      const start = performance.now();
      requestAnimationFrame(() => setTimeout(() => performance.measure("input", { start })));
    };
    addEventListener(type, measure, { capture: true });
  }
}

/**
 * Returns what a reader does, in order. A step whose element is not there is skipped.
 *
 * @param {Page} page
 * @returns {[label: string, target: Locator, value?: string | number][]}
 */
function tourOf(page) {
  const tab = (/** @type {string} */ name) =>
    page.locator("[role=tab]:not(.missing)", { hasText: name });
  const button = (/** @type {string} */ name) =>
    page.locator(`button:text-is("${name}"):enabled:visible`).first();
  /** @type {(table: string, index: number) => Locator} */
  const row = (table, index) =>
    page.locator(`[aria-label="${table}"]:visible [aria-rowindex]`).nth(index);
  const field = (/** @type {string} */ name) => page.locator(`[aria-label="${name}"]:enabled`);
  return [
    ["a frame", page.locator(".flame .scroller:visible")],
    ["the hottest function", row("Hottest functions", 0)],
    ["invert", button("Invert")],
    ["invert back", button("Invert")],
    ["Call tree", tab("Call tree")],
    ["a node", row("Call tree", 3)],
    ["Inline tree", tab("Inline tree")],
    ["a real function", row("Inline tree", 0)],
    ["a source line", row("Source", 4)],
    ["open a call", page.locator(".source .twisty.closed").first()],
    ["an instruction", row("Disassembly", 4)],
    ["Lines", tab("Lines")],
    ["a line", row("Lines", 1)],
    ["sort lines by total", button("Total")],
    ["sort lines by name", button("Function")],
    ["Functions", tab("Functions")],
    ["sort functions by total", button("Total")],
    ["a function", row("Functions", 6)],
    ["Callers and callees", tab("Callers and callees")],
    ["a caller", row("Callers", 0)],
    ["Source", tab("Source")],
    ["search", field("Search"), "e"],
    ["clear the search", field("Search"), ""],
    ["Flame graph", tab("Flame graph")],
    ["another event", field("Event"), 1],
    ["another inline mode", field("Inlined code"), 2],
    ["inlined frames again", field("Inlined code"), 0],
    ["fold", field("Fold"), "^core::"],
    ["focus", button("Focus")],
    ["a slice of time", page.locator(".summary .chart")],
  ];
}

/**
 * Types a text, chooses the option with an index, or else clicks.
 *
 * @param {Page} page
 * @param {Locator} target
 * @param {string | number | undefined} value
 */
async function prepareAction(page, target, value) {
  const handle = await target.elementHandle();
  await handle?.scrollIntoViewIfNeeded();
  const box = await handle?.boundingBox();
  if (!handle || !box) throw new Error(`${target} is not in sight`);
  if (value === undefined) {
    return () => page.mouse.click(box.x + box.width / 2, box.y + box.height / 2);
  }
  return () =>
    handle.evaluate((field, value) => {
      Object.assign(field, typeof value === "number" ? { selectedIndex: value } : { value });
      field.dispatchEvent(new Event(field.ariaLabel === "Search" ? "input" : "change"));
    }, value);
}

/**
 * Prints the time of each step of the tour, which is done for the first time since the page opened.
 *
 * @param {string} url
 */
async function timeClicks(url) {
  const { page, cpuTime } = await newTab();
  await page.addInitScript(measureInputs);
  await page.goto(url);
  await page.waitForSelector("main");
  const walls = [];
  const cpus = [];
  for (const [label, target, value] of tourOf(page)) {
    if ((await target.count()) === 0) continue;
    const act = await prepareAction(page, target, value);
    const before = await cpuTime();
    await act();
    const wall = await page.evaluate(async () => {
      await new Promise((done) => requestAnimationFrame(() => setTimeout(done, 1)));
      const durations = performance.getEntriesByName("input").map((it) => it.duration);
      performance.clearMeasures();
      return Math.max(...durations);
    });
    const cpu = (await cpuTime()) - before;
    print(`  ${label}`, wall, cpu);
    walls.push(wall);
    cpus.push(cpu);
  }
  print("median click", median(walls), median(cpus));
  print("slowest click", Math.max(...walls), Math.max(...cpus));
}

/**
 * Opens a profile as speedscope's own command does: as a script beside its page.
 *
 * @param {string} folder
 * @param {string} profile
 */
async function timeSpeedscope(folder, profile) {
  const script = resolve(`${profile}.js`);
  const [name, base64] = [basename(profile), readFileSync(profile).toString("base64")];
  writeFileSync(script, `speedscope.loadFileFromBase64(${JSON.stringify(name)}, "${base64}")`);
  const url = `${pathToFileURL(join(folder, "dist/release/index.html"))}#localProfilePath=${script}`;
  await timeLoading("speedscope has read it after", url, markSpeedscopeTitle).catch((error) => {
    console.log(`  speedscope did not open it: ${error.message.split("\n")[0]}`);
  });
}

const [what, path, profile] = process.argv.slice(2);
if (what === "speedscope") {
  await timeSpeedscope(path, profile);
} else {
  const url = pathToFileURL(path).href;
  await timeLoading("usable after", url, markFirstScreen);
  await timeClicks(url);
}
await browser.close();
