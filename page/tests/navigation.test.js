// Finding one's way: the search, patterns, the history and the keyboard.

import assert from "node:assert/strict";
import { test } from "node:test";

import { run } from "../tools/browser.js";
import {
  choose,
  convert,
  doubleClick,
  folded,
  go,
  grid,
  isInSight,
  open,
  press,
  recorded,
  report,
  rowsOf,
  stateOf,
  subjectOf,
  view,
  write,
} from "./support.js";

/** @import { Page } from "playwright-core" */

const example = convert("perf-callgrind", "example/perf.data");

/** @param {Page} page */
async function totalOf(page) {
  return Number(await page.locator(".total b").getAttribute("data-value"));
}

/**
 * @param {Page} page
 * @param {string} field
 * @param {string} text
 */
async function type(page, field, text) {
  await page.getByRole("searchbox", { name: field }).selectText();
  await page.keyboard.type(text);
  await press(page, "Enter");
}

/** A stack of 60 functions that ends in a rare one, beside 100 others. */
const deep = view(
  folded(
    ...Array.from({ length: 100 }, (_, at) => `main;wide${at};below${at} ${2000 - at}`),
    `main;${Array.from({ length: 60 }, (_, at) => `level${at}`).join(";")};needle 1`,
  ),
);

test("every name is found as the page shows it", async () => {
  const page = await open(view(example), { view: "functions" });
  const names = (await rowsOf(page, "Functions")).map(({ cells }) => cells.Function);
  const shown = names.map(({ text, title }) => [text.replace(/(partly )?inlined$/, ""), title]);
  const shortened = shown.filter(([text, title]) => text !== title);
  assert.ok(shortened.length > 5);
  for (const [text, title] of shortened) {
    await go(page, { view: "functions", search: text });
    assert.ok(
      (await rowsOf(page, "Functions")).some(({ cells }) => cells.Function.title === title),
      text,
    );
  }
});

test("a match is opened and scrolled to in the trees and the flame graph", async () => {
  const page = await open(deep, { view: "tree" });
  await page.getByLabel("Search").fill("needle");
  assert.ok(await isInSight(grid(page, "Call tree").getByText("needle")));
  await go(page, { view: "tree", invert: "1", search: "level3$" });
  assert.ok(await isInSight(grid(page, "Call tree").getByText("level3", { exact: true })));

  await go(page, { search: "needle" });
  const scrolled = await page
    .locator(".flame .scroller")
    .evaluate((it) => it.scrollTop + it.clientHeight);
  assert.ok(scrolled >= 63 * 19);
  await type(page, "Search", "needle");
  assert.equal(await subjectOf(page), "needle");
  assert.ok((await stateOf(page)).zoom);

  const inlined = await open(view(example), { view: "inlines", search: "unguarded_linear" });
  assert.ok(await isInSight(grid(inlined, "Inline tree").locator(".found .last").first()));
});

test("a pattern selects what it does on the command line, or is refused", async () => {
  const names = [
    "alpha",
    "Beta",
    "größe",
    "a]b",
    "x_1",
    "A-z",
    "p{L}",
    "Aalpha",
    "<lambda>",
    "{closure}",
  ];
  const profile = folded(...names.map((name, at) => `0;${name} ${2 ** at}`));
  const page = await open(view(profile));
  const understood = String.raw`(?i)^b \Aalpha\z ^\w+$ \bße \<alpha\> []x] a] closure} (?P<n>al)pha [^\d] \-z \{c`;
  const refused = String.raw`[[:upper:]] \p{Lu} a|(?i)BETA (?i:beta) [a-z&&[^a]] \x{41} \b{start}a (?x)a`;
  for (const pattern of understood.split(" ")) {
    await go(page, { focus: pattern });
    assert.equal(await page.locator(".banner").innerText(), "", pattern);
    assert.equal(
      await totalOf(page),
      report(profile, `--focus=${pattern}`).totals.Samples,
      pattern,
    );
  }
  for (const pattern of [...refused.split(" "), "a(?=l)", "(a)\\1", "(a", "file=("]) {
    await type(page, "Focus", pattern);
    assert.match(await page.locator(".banner").innerText(), /is not applied/, pattern);
  }
});

test("Ignore and Fold add to a pattern over paths, and Only has a field", async () => {
  const page = await open(view(example));
  await choose(page, "roll", { ignore: "file=stl_heap", fold: "object=libc" });
  await page.getByRole("button", { name: "Ignore" }).click();
  const flags = ["--ignore=file=stl_heap", "--ignore=^roll$"];
  assert.equal(await totalOf(page), report(example, ...flags).totals.cpu_clock_u);
  await page.getByRole("button", { name: "Remove ^roll$" }).click();
  assert.equal((await stateOf(page)).ignore, "file=stl_heap");

  await choose(page, "mix", { fold: "file=^/usr" });
  await page.getByRole("button", { name: "Fold" }).click();
  assert.deepEqual(await rowsOf(page, "Functions"), []);

  await go(page, { view: "functions" });
  await type(page, "Only", "file=ranking");
  const { functions } = report(example, "--only=file=ranking");
  const expected = functions.map((/** @type {any} */ it) => [it.name, it.self.cpu_clock_u]);
  const shown = (await rowsOf(page, "Functions")).map(({ cells }) => [
    cells.Function.title,
    cells.Self.value,
  ]);
  const withCost = (/** @type {any[][]} */ rows) => rows.filter(([, cost]) => cost).sort();
  assert.deepEqual(withCost(shown), withCost(expected));
});

test("Lines for own code are those of callgrind-report, rounded alike", async () => {
  const libc = "/usr/include/string.h";
  const stacks = [
    `main (app.c:1);copy (${libc}:5) 24`,
    `start (${libc}:9) 327`,
    "main (app.c:1) 1",
    "main (app.c:2) 48",
  ];
  const profiles = [example, folded(...stacks)];
  for (const profile of profiles) {
    const own = convert("callgrind-export", profile, "--to=callgrind", "--inline=own");
    const text = run("callgrind-report", own, "--by=line", "-n0").stdout;
    const reported = [...text.matchAll(/^ *(\S+) +(\S+%) +\S+ +\S+% +(\S+:\d+)/gm)];
    const expected = reported
      .filter(([, cost]) => cost !== "0")
      .map(([, cost, share, place]) => `${place} ${cost.replace("us", "µs")}${share}`);
    assert.ok(expected.length > 1);
    const switched = await open(view(profile), { view: "lines" });
    await switched.getByRole("button", { name: "Own code" }).click();
    for (const page of [switched, await open(view(own), { view: "lines" })]) {
      const rows = (await rowsOf(page, "Lines")).filter(
        ({ cells }) => cells.Self.value && /:\d+$/.test(cells.Line.title),
      );
      assert.deepEqual(
        rows.map(({ cells }) => `${cells.Line.title} ${cells.Self.text}`).sort(),
        expected.sort(),
      );
    }
  }
});

test("a page that was made with a selection says what was selected", async () => {
  const page = await open(view(example, "--focus=file=ranking", "--time=10%-50%"));
  assert.ok(await isInSight(page.getByText("--focus file=ranking --time 10%-50%")));
});

test("Back and a reload keep the open rows and the scroll position", async () => {
  const page = await open(deep, { view: "tree" });
  const tree = grid(page, "Call tree");
  const screen = () => tree.evaluate((it) => [it.scrollTop, it.getAttribute("aria-rowcount")]);
  await doubleClick(tree.getByText("wide3", { exact: true }));
  await doubleClick(tree.getByText("wide1", { exact: true }));
  await tree.evaluate((it) => (it.scrollTop = 900));
  const before = await screen();
  assert.deepEqual(before, [900, "104"]);

  await page.getByRole("button", { name: "Invert" }).click();
  await tree.evaluate((it) => (it.scrollTop = 0));
  await page.evaluate(() => history.back());
  await page.locator("button[aria-pressed=false]", { hasText: "Invert" }).waitFor();
  assert.deepEqual(await screen(), before);

  await tree.evaluate((it) => (it.scrollTop = 700));
  await page.reload();
  await tree.waitFor();
  assert.deepEqual(await screen(), [700, "104"]);
});

test("the call tree follows the zoom", async () => {
  const page = await open(deep);
  await press(page, "1", "ArrowDown", "ArrowDown", "Enter", "2");
  const names = async () =>
    (await rowsOf(page, "Call tree")).map(({ cells }) => cells.Function.title);
  assert.deepEqual(await names(), ["wide0", "below0"]);
  await page.getByRole("button", { name: "Reset zoom" }).click();
  assert.equal((await names())[0], "main");
});

test("the keyboard chooses one thread, and its keys act on a pane that is in sight", async () => {
  const samples = [1, 2, 2, 3, 3, 3].map((tid) => ({
    comm: `t${tid}`,
    tid,
    stack: /** @type {[string, string][]} */ ([[`work${tid}`, "/opt/app"]]),
  }));
  const page = await open(view(recorded(samples)));
  await press(page, "t", "ArrowDown", "ArrowDown", "Enter");
  assert.equal(await totalOf(page), 2e6);
  await press(page, "ArrowDown", " ");
  assert.equal(await totalOf(page), 3e6);

  await press(page, "e");
  assert.ok(await grid(page, "Source").evaluate((it) => it === document.activeElement));
  await press(page, "4", "End");
  assert.ok(await grid(page, "Functions").isVisible());
  assert.equal(await subjectOf(page), "work1");
  await press(page, "e", "/");
  await page.keyboard.type("work2");
  assert.equal((await rowsOf(page, "Functions")).length, 1);
});

test("a list that is higher than browsers allow scrolls to its end", async () => {
  const [files, count] = [1000, 850];
  const functions = Array.from({ length: files }, (_, file) => {
    const costs = Array.from(
      { length: count },
      (_, at) => `${at + 1} ${(files - file) * count - at}`,
    );
    return `fl=${file}.c\nfn=f${file}\n${costs.join("\n")}\n`;
  });
  const profile = write("high.out", `events: Ir\n${functions.join("")}`);
  const page = await open(view(profile, "--listings=0"), { view: "lines" });
  const list = grid(page, "Lines");
  await list.evaluate((it) => (it.scrollTop = it.scrollHeight));
  const last = list.getByText(`${files - 1}.c:${count}`);
  assert.ok(await isInSight(last));
  await last.click();
  assert.equal(await subjectOf(page), `f${files - 1}`);
});
