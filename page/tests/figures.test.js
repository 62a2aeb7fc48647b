// The page adds up costs in JavaScript, and `callgrind-report` does in Rust. They must agree.

import assert from "node:assert/strict";
import { test } from "node:test";

import { run } from "../tools/browser.js";
import {
  FIXTURES,
  choose,
  convert,
  go,
  grid,
  open,
  report,
  rowsOf,
  stateOf,
  view,
} from "./support.js";

/** @import { Page } from "playwright-core" */
/** @import { Cell } from "./support.js" */

/**
 * One selection, as the page's state and as the flags of `callgrind-report`.
 *
 * @typedef {{ state: Record<string, string>, flags: string[] }} Selection
 */

/**
 * Returns a selection whose keys in the page are the names of the flags.
 *
 * @param {Record<string, string>} state
 * @returns {Selection}
 */
function alike(state) {
  return { state, flags: Object.entries(state).map(([key, value]) => `--${key}=${value}`) };
}

/**
 * Writes a figure so that the two sides compare as text. The page leaves a sum of 0 blank.
 *
 * @param {number | null | undefined} value
 */
function figure(value) {
  return value ? `${Number(value.toPrecision(Number.isInteger(value) ? 16 : 6))}` : "none";
}

/**
 * Compares lists of a label and its figures, in any order. Those without any figure do not count,
 * and neither does the root of all stacks, which the page shows as the total.
 *
 * @param {[string, ...(number | null)[]][]} shown
 * @param {[string, ...(number | null)[]][]} reported
 * @param {string} what
 */
function assertSame(shown, reported, what) {
  const [actual, expected] = [shown, reported].map((rows) =>
    rows
      .filter(([label, ...values]) => values.some(Boolean) && !label.startsWith("(all)"))
      .map(([label, ...values]) => `${label} ${values.map(figure).join(" ")}`)
      .sort(),
  );
  const lacking = expected.filter((row) => !actual.includes(row));
  const extra = actual.filter((row) => !expected.includes(row));
  assert.deepEqual({ what, rows: extra }, { what, rows: lacking });
  assert.equal(actual.length, expected.length, what);
  return expected.length;
}

/**
 * The page spells out the controls that JSON passes on.
 *
 * @param {string} name
 */
function shownName(name) {
  return name.replace(/[\x7f-\x9f]/g, (control) => `\\u{${control.charCodeAt(0).toString(16)}}`);
}

/** @param {{ file: string, line: number | null }} place */
function placeOf({ file, line }) {
  return line ? `${file}:${line}` : file;
}

/**
 * Compares the total, the functions and the lines in every event.
 *
 * @param {Page} page
 * @param {string[]} profile The arguments that name it.
 * @param {Selection} selection
 */
async function compareTables(page, profile, { state, flags }) {
  const { events, totals, functions } = report(...profile, ...flags);
  const { lines } = report(...profile, ...flags, "--by=line");
  let compared = 0;
  for (const { name: event } of events) {
    const what = `${event} with ${flags.join(" ")}`;
    await go(page, { ...state, event, view: "functions" });
    const total = await page.locator(".total b").getAttribute("data-value");
    assert.equal(figure(Number(total)), figure(totals[event]), `the total of ${what}`);
    compared += assertSame(
      (await rowsOf(page, "Functions")).map(({ cells }) => [
        cells.Function.title,
        cells.Self.value,
        cells.Total.value,
      ]),
      functions.map((/** @type {any} */ it) => [
        shownName(it.name),
        it.self[event],
        it.inclusive[event],
      ]),
      `the functions of ${what}`,
    );

    if (!lines.some((/** @type {any} */ it) => it.line)) continue;
    await go(page, { ...state, event, view: "lines" });
    assertSame(
      (await rowsOf(page, "Lines")).map(({ cells }) => [
        cells.Line.title,
        cells.Self.value,
        cells.Total.value,
      ]),
      lines.map((/** @type {any} */ it) => [placeOf(it), it.self[event], it.inclusive[event]]),
      `the lines of ${what}`,
    );
  }
  assert.ok(compared > 0, `${flags} selects something`);
}

/**
 * Compares the callers, the callees and the source lines of a function.
 *
 * @param {Page} page
 * @param {string[]} profile
 * @param {Selection} selection
 * @param {string} name
 * @param {string} event
 */
async function compareFunction(page, profile, { state, flags }, name, event) {
  await choose(page, name, { ...state, event, open: "none" });
  const { listings } = report(...profile, ...flags, `--source=${name}`);
  const lines = (await rowsOf(page, "Source")).filter(({ key }) => /^(\d+:)?\d+$/.test(key));
  const count = assertSame(
    lines.map(({ key, cells }) => [key.replace(/.*:/, ""), cells.Self.value, cells.Total.value]),
    listings
      .flatMap((/** @type {any} */ it) => it.lines)
      .map((/** @type {any} */ it) => [`${it.line ?? 0}`, it.self[event], it.inclusive[event]]),
    `the source of ${name} with ${flags}`,
  );
  assert.ok(count > 0);

  await page.getByRole("tab", { name: "Callers and callees" }).click();
  const calls = report(...profile, ...flags, `--calls=${name}`);
  for (const side of ["Caller", "Callee"]) {
    const links = calls[`${side.toLowerCase()}s`];
    assertSame(
      (await rowsOf(page, `${side}s`)).map(({ cells }) => [
        `${cells[side].title} ${cells["Call site"].title}`,
        cells.Total.value,
      ]),
      links.map((/** @type {any} */ it) => [`${it.name} ${placeOf(it.call_site)}`, it.cost[event]]),
      `the ${side}s of ${name} with ${flags}`,
    );
  }
}

const example = convert("perf-callgrind", "example/perf.data");
const PLAY_ROUND = "play_round(std::array<Player, (unsigned long)4096>&, unsigned long)";

test("every inline mode, with every way to focus and fold", async () => {
  const page = await open(view(example));
  /** @type {Record<string, string>[]} */
  const patterns = [
    {},
    { focus: "^rank$" },
    { ignore: "partition" },
    { fold: "^roll$" },
    { fold: "introsort_loop" },
    { fold: "file=^/usr/include", focus: "(?i)SORT" },
    { fold: "^(_start|main|play_round)" },
    { fold: "." },
  ];
  for (const inline of ["frames", "own", "caller", "off"]) {
    for (const pattern of patterns) {
      await compareTables(page, [example], alike({ inline, ...pattern }));
    }
  }
});

test("the source and the calls of a function", async () => {
  const page = await open(view(example));
  for (const inline of ["frames", "own", "caller", "off"]) {
    await compareFunction(page, [example], alike({ inline }), PLAY_ROUND, "cpu_clock_u");
  }
  await compareFunction(page, [example], alike({}), "roll", "Samples");
  await compareFunction(page, [example], alike({ fold: "^mix$" }), "roll", "cpu_clock_u");
});

test("the instructions of a function", async () => {
  const page = await open(view(example, "--binaries=example"));
  await choose(page, PLAY_ROUND);
  const { copies } = report(example, "--binaries=example", `--asm=${PLAY_ROUND}`);
  const rows = await rowsOf(page, "Disassembly");
  /** @type {(cell: Cell) => string} */
  const addressOf = ({ text }) =>
    text.slice(0, copies[0].instructions[0].address.toString(16).length);
  const count = assertSame(
    rows.map(({ cells }) => [addressOf(cells.content), cells.Total.value]),
    copies[0].instructions.map((/** @type {any} */ it) => [
      it.address.toString(16),
      it.inclusive?.cpu_clock_u,
    ]),
    "instructions",
  );
  assert.ok(count > 20);
  assert.equal(rows.length, copies[0].instructions.length);
});

test("the inline tree, with its code sizes", async () => {
  const page = await open(view(example, "--binaries=example"), { view: "inlines" });
  const { nodes } = report(example, "--binaries=example", `--inlines=${PLAY_ROUND}`);
  const rolls = (await rowsOf(page, "Inline tree")).filter(
    ({ cells }) => cells["Real function, and the calls in its code"].title === "roll",
  );
  const count = assertSame(
    rolls.map(({ cells }) => [
      cells["Call site"].title,
      cells.Self.value,
      cells.Total.value,
      Number(cells.Bytes.text),
    ]),
    nodes
      .filter((/** @type {any} */ it) => it.name === "roll")
      .map((/** @type {any} */ it) => [
        placeOf(it.call_site),
        it.self.cpu_clock_u,
        it.inclusive.cpu_clock_u,
        it.code_bytes,
      ]),
    "copies",
  );
  assert.equal(count, 2);
});

test("the call tree and its inverted form", async () => {
  const page = await open(view(example), { view: "tree", invert: "1" });
  const { functions } = report(example);
  assertSame(
    (await rowsOf(page, "Call tree")).map(({ cells }) => [cells.Function.title, cells.Total.value]),
    functions.map((/** @type {any} */ it) => [it.name, it.self.cpu_clock_u]),
    "the top of the inverted tree",
  );

  await go(page, { view: "tree" });
  // Each of these is reached along one path only.
  const names = ["main", PLAY_ROUND, "roll", "mix", "rank"];
  const count = assertSame(
    (await rowsOf(page, "Call tree"))
      .filter(({ cells }) => names.includes(cells.Function.title))
      .map(({ cells }) => [cells.Function.title, cells.Self.value, cells.Total.value]),
    functions
      .filter((/** @type {any} */ it) => names.includes(it.name))
      .map((/** @type {any} */ it) => [it.name, it.self.cpu_clock_u, it.inclusive.cpu_clock_u]),
    "the call tree",
  );
  assert.equal(count, names.length);
});

test("a span that is dragged out on the time axis", async () => {
  const page = await open(view(example));
  const box = await page.locator(".summary .chart").boundingBox();
  assert.ok(box);
  await page.mouse.move(box.x + box.width * 0.25, box.y + 10);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width * 0.5, box.y + 10);
  await page.mouse.up();

  const { slices } = await stateOf(page);
  assert.equal(slices, "15-31");
  const sliceWidth = 2 ** 23;
  const span = slices.split("-").map((slice) => `${Number(slice) * sliceWidth}ns`);
  await compareTables(page, [example], { state: { slices }, flags: [`--time=${span}`] });
});

test("threads, labels, a maximum and a ratio over stacks", async () => {
  const java = [
    convert("callgrind-import", `${FIXTURES}/import/async.jfr.gz`),
    "--event=busy(ratio) = Samples / WallSamples",
  ];
  const page = await open(view(...java), { event: "WallSamples", tracks: "1" });
  const { threads } = report(...java, "--by=thread");
  assertSame(
    (await rowsOf(page, "Threads")).map(({ cells }) => {
      const [, name, samples] = /^(.*\))(\d+)$/.exec(cells[0].text) ?? [];
      return [name, Number(samples)];
    }),
    threads.map((/** @type {any} */ it) => [`${it.name} (${it.id})`, it.self.WallSamples]),
    "threads",
  );
  await compareTables(page, java, alike({}));
  await compareTables(page, java, alike({ fold: "^java\\.", inline: "off" }));

  const { id } = threads.find((/** @type {any} */ it) => it.self.longest_wait);
  await go(page, { event: "lock_wait", tracks: "1" });
  await grid(page, "Threads").getByText(`(${id})`).click();
  const state = { threads: (await stateOf(page)).threads };
  await compareTables(page, java, { state, flags: [`--tid=${id}`] });

  const label = await page.getByLabel("Label").locator("option").last().textContent();
  await compareTables(page, java, alike({ label: `${label}` }));
});

test("a minimum over stacks", async () => {
  const writes = "page/tests/writes.out";
  const page = await open(view(writes));
  await compareTables(page, [writes], alike({}));
  await compareTables(page, [writes], alike({ ignore: "send" }));
  await compareTables(page, [writes], alike({ fold: "flush" }));
});

for (const name of ["checksum.out", "depths.out", "threads.out", "names.out"]) {
  test(`the graph ${name}`, async () => {
    const path = `${FIXTURES}/toolkit/${name}`;
    await compareTables(await open(view(path)), [path], alike({}));
  });
}

test("a graph with inlined calls, in every mode", async () => {
  const inline = (/** @type {string} */ mode) =>
    convert(
      "callgrind-inline",
      `${FIXTURES}/toolkit/checksum.out`,
      `--binaries=${FIXTURES}/toolkit`,
      `--inline=${mode}`,
    );
  const page = await open(view(inline("frames")));
  for (const mode of ["frames", "caller", "off"]) {
    const [profile, selection] = [[inline(mode)], { state: { inline: mode }, flags: [] }];
    await compareTables(page, profile, selection);
    await compareFunction(page, profile, selection, "digest", "Ir");
  }
});

test("the graph of a recording without its stacks", async () => {
  const graph = convert("perf-callgrind", "example/perf.data", "--no-stacks");
  await compareTables(await open(view(graph)), [graph], alike({}));
});

test("what may count twice in a graph is marked as a bound, and nothing else is", async () => {
  const page = await open(view(`${FIXTURES}/toolkit/checksum.out`), { view: "lines" });
  const { lines } = report(`${FIXTURES}/toolkit/checksum.out`, "--by=line");
  const bounds = lines.filter((/** @type {any} */ it) => it.upper_bound).map(placeOf);
  const marked = (await rowsOf(page, "Lines")).filter(({ cells }) => cells.Total.text[0] === "≤");
  assert.ok(bounds.length > 0);
  assert.deepEqual(marked.map(({ cells }) => cells.Line.title).sort(), bounds.sort());
});

test("a comparison has the changes of callgrind-diff", async () => {
  const graphs = [`${FIXTURES}/diff/old.out.gz`, `${FIXTURES}/diff/new.out.gz`];
  const stacks = [convert("callgrind-filter", example, "--time=0%-30%"), example];
  for (const [old, now] of [graphs, stacks]) {
    const page = await open(view(now, "--baseline", old), { view: "functions" });
    const { event, functions } = JSON.parse(run("callgrind-diff", "--json", old, now).stdout);
    const count = assertSame(
      (await rowsOf(page, "Functions")).map(({ cells }) => [
        cells.Function.title,
        cells["Self change"].value,
        cells["Total change"].value,
      ]),
      functions.map((/** @type {any} */ it) => [
        it.name,
        it.self[event].change,
        it.inclusive[event].change,
      ]),
      `the changes from ${old}`,
    );
    assert.ok(count > 1);
  }
});
