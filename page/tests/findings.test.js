// Findings, and the way from library code to the user's own.

import assert from "node:assert/strict";
import { test } from "node:test";

import { run } from "../tools/browser.js";
import {
  choose,
  convert,
  folded,
  go,
  grid,
  isInSight,
  open,
  press,
  profileProgram,
  program,
  report,
  rowsOf,
  selectedLine,
  subjectOf,
  view,
  write,
} from "./support.js";

/** @import { Row } from "./support.js" */

const slow = profileProgram("slow", { "slow.c": program("slow.c") }, "--separate-callers=100");
const made = view(slow.profile);
const why = JSON.parse(run("callgrind-why", "--json", slow.profile).stdout);

test("the findings and their totals by kind are those of callgrind-why", async () => {
  const page = await open(made, { view: "findings" });
  const listed = async () =>
    (await rowsOf(page, "Findings")).map(({ cells }) => [
      cells.Finding.text,
      cells.Line.title,
      cells.Cost.value,
    ]);
  const expected = why.findings.map((/** @type {any} */ it) => [
    it.summary,
    `${it.file}:${it.line}`,
    it.cost,
  ]);
  assert.ok(why.kinds.length >= 2);
  assert.deepEqual(await listed(), expected);
  assert.deepEqual(
    (await rowsOf(page, "Kinds of finding")).map(({ cells }) => [
      cells.Kind.text,
      cells.Cost.value,
    ]),
    why.kinds.map((/** @type {any} */ it) => [it.kind.replace("_", " "), it.cost]),
  );

  await grid(page, "Kinds of finding").getByText("allocation").click();
  const isAllocation = (/** @type {unknown} */ _, /** @type {number} */ at) =>
    why.findings[at].kind === "allocation";
  assert.deepEqual(await listed(), expected.filter(isAllocation));
});

test("the first screen has the first finding at its line, with its instructions lit", async () => {
  const page = await open(made);
  const [first] = why.findings;
  assert.equal(first.kind, "scalar_loop");
  assert.equal(await subjectOf(page), "brighten");
  const source = grid(page, "Source");
  assert.ok(await isInSight(grid(page, "First findings").getByText(first.summary)));
  for (const text of [first.reason, first.remedy])
    assert.ok(await isInSight(source.getByText(text)), text);

  const rows = await rowsOf(page, "Source");
  assert.equal(rows[rows.findIndex((row) => row.isSelected) - 1].key, `${first.line}`);
  const lit = (await rowsOf(page, "Disassembly")).filter((row) => row.isLit);
  assert.equal(
    lit.reduce((sum, { cells }) => sum + (cells.Total.value ?? 0), 0),
    first.cost,
  );
});

test("a finding goes to its line, even if the selection hides that", async () => {
  const page = await open(made, { view: "findings", focus: "brighten" });
  await grid(page, "Findings").getByText("allocation").first().click();
  assert.equal(await subjectOf(page), "churn");
  assert.match(await selectedLine(page), /^allocation.*Why: /);
});

test("a profile without stacks opens on its findings", async () => {
  const graph = profileProgram("graph", { "slow.c": program("slow.c") });
  const page = await open(view(graph.raw));
  assert.ok(await isInSight(grid(page, "Findings").getByText("scalar loop")));

  await choose(page, "malloc");
  await page.getByRole("group", { name: "Own lines" }).getByRole("button").first().click();
  assert.match(await selectedLine(page), /kept = malloc\(64\)/);
});

test("the page opens on the user's own code, however hot a library is", async () => {
  const source = write("node_modules/lib/index.js", "function sort() {\n  work();\n}\n");
  const own = write("own/app.js", "function main() {\n  a();\n  sort();\n}\n");
  const profile = folded(`main (${own}:3);sort (${source}:2) 990`, `main (${own}:2) 10`);
  const page = await open(view(profile));
  assert.equal(await subjectOf(page), "main");
  assert.match(await selectedLine(page), /sort\(\)/);
});

test("one step leads from a library frame to the own lines that caused it", async () => {
  const [outer, inner] = ["outer", "inner"].map((name) => `${name} (node_modules/lib/index.js:5)`);
  const profile = folded(
    `main (app.js:1);load (app.js:10);${outer};${inner} 70`,
    `main (app.js:2);save (app.js:20);${outer};${inner} 30`,
  );
  const page = await open(view(profile));
  const links = page.getByRole("group", { name: "Own lines" }).getByRole("button");
  await choose(page, "inner");
  assert.deepEqual(await links.allTextContents(), ["app.js:10 70 (70.0%)", "app.js:20 30 (30.0%)"]);
  await press(page, "o");
  assert.equal(await subjectOf(page), "load");
  assert.equal(await links.count(), 0);

  await go(page, {});
  await press(page, "1", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight");
  assert.deepEqual(await links.allTextContents(), ["app.js:20 30 (30.0%)"]);
});

test("Valgrind's stacks have their exact costs and calls", async () => {
  const page = await open(made);
  await choose(page, "churn");
  await page.getByRole("tab", { name: "Callers and callees" }).click();
  const shown = (await rowsOf(page, "Callees")).map(({ cells }) => [
    cells.Callee.title,
    cells.Total.value,
    cells.Calls.text,
  ]);
  const { callees } = report(slow.profile, "--calls=churn");
  for (const name of ["malloc", "free"]) {
    const reported = callees.find((/** @type {any} */ it) => it.name === name);
    const row = shown.find(([callee]) => callee === name);
    assert.deepEqual(row, [name, reported.cost.Ir, reported.calls.toLocaleString("en")]);
  }

  await go(page, { view: "tree", search: "brighten" });
  const last = (await rowsOf(page, "Call tree")).at(-1);
  assert.deepEqual([last?.cells.Function.title, last?.cells.Calls.text], ["brighten", "200"]);
});

test("--sort names the event to open on", async () => {
  const profile = write("two.out", "events: Ir Dr\nfn=a\n1 90 1\nfn=b\n1 10 7\n");
  const page = await open(view(profile, "--sort=Dr"));
  assert.equal(await page.getByLabel("Event").inputValue(), "Dr");
  assert.equal(await subjectOf(page), "b");
});

test("code size has its figures in the tables, the trees and the source", async () => {
  const size = convert(
    "callgrind-import",
    profileProgram("size", { "copies.c": program("copies.c") }).binary,
  );
  const page = await open(view(size));
  const { totals, functions } = report(size);
  const pick = functions.find((/** @type {any} */ it) => it.name === "pick").self.bytes;
  assert.equal(Number(await page.locator(".total b").getAttribute("data-value")), totals.bytes);
  /** @type {(table: string, isWanted: (row: Row) => boolean) => Promise<number>} */
  const selfIn = async (table, isWanted) =>
    (await rowsOf(page, table))
      .filter(isWanted)
      .reduce((sum, { cells }) => sum + (cells.Self.value ?? 0), 0);
  const isPick = (/** @type {Row} */ { cells }) =>
    Object.values(cells).some(({ title }) => title === "pick");

  const tables = {
    tree: "Call tree",
    inlines: "Inline tree",
    functions: "Functions",
    lines: "Lines",
  };
  for (const [view, table] of Object.entries(tables)) {
    await go(page, { view, search: "pick" });
    assert.equal(await selfIn(table, isPick), pick, table);
  }
  await choose(page, "pick");
  assert.equal(await selfIn("Source", () => true), pick);
  await go(page, { view: "findings" });
  assert.ok(await page.getByText("There are no findings").isVisible());
});
