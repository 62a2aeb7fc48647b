// Whatever the page says about a change, `callgrind-diff` says too.

import assert from "node:assert/strict";
import { dirname } from "node:path";
import { test } from "node:test";

import { run } from "../tools/browser.js";
import {
  FIXTURES,
  choose,
  folded,
  go,
  grid,
  open,
  profileProgram,
  program,
  recorded,
  remarkOf,
  rowsOf,
  stateOf,
  subjectOf,
  view,
  write,
} from "./support.js";

/** @import { Page } from "playwright-core" */

/** @param {string[]} args */
function diff(...args) {
  return JSON.parse(run("callgrind-diff", "--json", ...args).stdout);
}

/**
 * Returns the share of the flame graph's pixels that have a colour, and are not just grey.
 *
 * @param {Page} page
 */
function colouredShare(page) {
  return page.locator(".flame canvas").evaluate((/** @type {HTMLCanvasElement} */ canvas) => {
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const { data } = context.getImageData(0, 0, canvas.width, canvas.height);
    let coloured = 0;
    for (let at = 0; at < data.length; at += 4) {
      if (data[at + 3] === 255 && Math.abs(data[at] - data[at + 2]) > 24) coloured++;
    }
    return coloured / (data.length / 4);
  });
}

// The second build takes the place of the first.
const before = profileProgram("moved", { "app.c": program("before.c") });
const after = profileProgram("moved", { "app.c": program("after.c") });
const oldSources = `--old-source-dir=${dirname(write("old/app.c", program("before.c")))}`;

for (const kind of /** @type {const} */ (["raw", "profile"])) {
  for (const flags of [[], [oldSources]]) {
    const which = `${kind === "raw" ? "raw" : "converted"} files ${flags.length ? "with" : "without"} the old text`;

    test(`each old cost stands beside the line that it moved to, in ${which}`, async () => {
      const page = await open(view(after[kind], "--baseline", before[kind], ...flags));
      await choose(page, "work");
      const rows = (await rowsOf(page, "Source")).filter(({ key }) => /^(\d+:)?\d+$/.test(key));
      const changed = rows.filter(({ cells }) => cells.Change.value);
      const [{ lines }] = diff(before[kind], after[kind], "--source=work", ...flags).source;
      const expected = lines.filter((/** @type {any} */ it) => it.inclusive.change);
      assert.deepEqual(
        changed
          .map(({ key, cells }) => `${key.replace(/.*:/, "old ")} ${cells.Change.value}`)
          .sort(),
        expected
          .map(
            (/** @type {any} */ it) =>
              `${it.line.new ?? `old ${it.line.old}`} ${it.inclusive.change}`,
          )
          .sort(),
      );

      const unchanged = rows.find(({ cells }) => cells.content.text.includes("a += i"));
      assert.ok(unchanged?.cells.Total.value && !unchanged.cells.Change.value);
      const removed = rows.filter(({ cells }) => cells.content.text.includes("c = c * 3"));
      assert.deepEqual(
        removed.map(({ cells }) => cells.Change.verdict),
        flags.length ? ["less"] : [],
      );
      assert.equal(/--old-source-dir/.test(await remarkOf(page)), flags.length === 0);
    });

    test(`a removed function has its old text or none, in ${which}`, async () => {
      const page = await open(view(after[kind], "--baseline", before[kind], ...flags));
      await choose(page, "legacy");
      const line = (await rowsOf(page, "Source")).find(({ key }) => key === "6");
      assert.equal(
        line?.cells.content.text.replace(/ +/, ""),
        flags.length ? "6d += i * 7;" : "6app.c:6(old)",
      );
    });
  }
}

/**
 * Makes a sampled run whose counts scatter as chance would have them.
 *
 * @param {number} seed
 * @param {number} extra Samples that `parse` has beyond those, on a line of their own.
 */
function sampled(seed, extra = 0) {
  const scatter = (/** @type {number} */ at) => 400 + ((seed * 17 + at * 29 + seed * at * 7) % 31);
  const names = ["parse", "emit", "scan", "sort", "hash", "copy"];
  return folded(
    ...names.flatMap((name, at) => [
      `main (app.py:${at + 1});${name} (app.py:${at + 1}0) ${scatter(at)}`,
      `main (app.py:${at + 1});${name} (app.py:${at + 1}1);leaf_[i] ${scatter(at + 9)}`,
    ]),
    `main (app.py:1);parse (app.py:12) ${5 + extra}`,
  );
}

test("noise is neutral in every view", async () => {
  const [old, now] = [sampled(1), sampled(2)];
  assert.match(run("callgrind-diff", old, now).stdout, /No function's \S+ changed significantly/);
  const page = await open(view(now, "--baseline", old));
  assert.deepEqual(await rowsOf(page, "Functions"), []);
  /** @type {Record<string, string>[]} */
  const states = [{}, { invert: "1" }, { inline: "caller" }, { focus: "parse" }];
  for (const state of states) {
    for (const view of ["changes", "flame", "tree", "functions", "lines", "inlines"]) {
      for (const detail of ["", "calls"]) {
        await go(page, { ...state, view, detail });
        assert.equal(await page.locator(".more:visible, .less:visible").count(), 0, view);
        assert.ok((await page.locator(".noise:visible").count()) > 0);
      }
      if (view === "flame") assert.equal(await colouredShare(page), 0);
    }
  }
});

test("a change among noise is coloured where the diff finds it, over one run a side or several", async () => {
  const [olds, news] = [
    [1, 2, 3, 4, 5].map((it) => sampled(it)),
    [6, 7, 8, 9].map((it) => sampled(it, 600)),
  ];
  for (const runs of [1, 5]) {
    const sides = ["--old", ...olds.slice(0, runs), "--new", ...news.slice(0, runs)];
    const page = await open(view(...sides), { view: "functions" });
    const { event, functions } = diff(...sides);
    const rows = await rowsOf(page, "Functions");
    const verdictOf = (/** @type {any} */ it, /** @type {string} */ kind) => {
      const { low, high } = it[`${kind}_interval`];
      return low > 0 ? "more" : high < 0 ? "less" : "";
    };
    for (const it of functions.filter((/** @type {any} */ it) => it.name !== "(all)")) {
      const { cells } =
        rows.find(({ cells }) => cells.Function.title === it.name) ?? assert.fail(it.name);
      assert.deepEqual(
        [cells["Self change"], cells["Total change"]].map((cell) => [
          cell.value ?? 0,
          cell.verdict,
        ]),
        ["self", "inclusive"].map((kind) => [it[kind][event].change, verdictOf(it, kind)]),
      );
    }
    assert.equal(await page.locator(".total .more").count(), runs === 1 ? 0 : 1);

    assert.equal(await subjectOf(page), "parse");
    const coloured = (await rowsOf(page, "Source")).filter(({ cells }) => cells.Change.verdict);
    assert.deepEqual(
      coloured.map(({ key }) => key),
      ["12"],
    );
    await go(page, { view: "flame" });
    assert.ok((await colouredShare(page)) > 0);
    await go(page, { view: "changes" });
    const [total] = /^Total .*/m.exec(run("callgrind-diff", ...sides).stdout) ?? [];
    assert.ok((await page.locator(".verdict").innerText()).startsWith(`${total}`));
  }
});

test("raw files get no all-clear on inlining, and only advice that fits them", async () => {
  const valgrind = await open(view(after.raw, "--baseline", before.raw));
  assert.match(await valgrind.locator(".verdict").innerText(), /cannot be told.*--dump-instr=yes/);
  assert.doesNotMatch(await valgrind.locator("body").innerText(), /inlined differently/);

  const [old, now] = [30, 50].map((time) =>
    write(
      `xdebug${time}.out`,
      `creator: xdebug 3.2.0 (PHP 8.2.7)\nevents: Time_(10ns)\nfl=a.php\nfn={main}\n1 ${time}\n\nsummary: ${time}\n`,
    ),
  );
  const made = view(now, "--baseline", old);
  const page = await open(made);
  assert.match(await page.locator(".verdict").innerText(), /cannot be told/);
  let text = made.messages;
  for (const view of ["changes", "flame", "findings", "inlines"]) {
    await go(page, { view });
    text += await page.locator("body").innerText();
  }
  assert.doesNotMatch(text, /inlined differently|Valgrind|callgrind-inline|perf-callgrind| -g/);
});

test("binaries with different names are one program", async () => {
  const [old, now] = ["shop-old", "shop-new"].map((comm) => {
    /** @type {[string, string][]} */
    const stack = [["work", `/opt/${comm}`]];
    return recorded([
      { comm, stack },
      { comm, stack },
      { comm: "worker", tid: 8, stack },
    ]);
  });
  const page = await open(view(now, "--baseline", old), { tracks: "1" });
  const names = await grid(page, "Threads").locator(".name").allTextContents();
  assert.deepEqual(names, ["shop-new", "worker"]);
});

test("an inlining change has its cost and calls, and a link to its line", async () => {
  const [old, now] = ["old", "new"].map((side) => `${FIXTURES}/diff/${side}.out.gz`);
  const page = await open(view(now, "--baseline", old));
  const [change] = diff(old, now).inlining;
  const [{ cells }] = await rowsOf(page, "Inlining changes");
  assert.equal(cells.Cost.value, change.cost.change);
  assert.equal(cells.Calls.text, "0 → 1,000");

  await choose(page, "(below main)");
  await go(page, { ...(await stateOf(page)), view: "changes", search: "" });
  await grid(page, "Inlining changes").getByText(`prices.cc:${change.line}`).click();
  assert.equal(await subjectOf(page), change.caller);
  assert.equal((await rowsOf(page, "Source")).find((row) => row.isSelected)?.key, `${change.line}`);
});

test("a regression names the finding that came with it", async () => {
  const faster = program("slow.c").replace("churn(5000)", "churn(0)");
  const [old, now] = [faster, program("slow.c")].map(
    (text, at) =>
      profileProgram(`grown${at}`, { "slow.c": text }, "--separate-callers=100").profile,
  );
  const [sentence] = /^In churn .*/m.exec(run("callgrind-diff", old, now).stdout) ?? assert.fail();
  const page = await open(view(now, "--baseline", old));
  assert.ok((await page.locator(".verdict").innerText()).includes(sentence));
  assert.equal(await subjectOf(page), "churn");
});

test("a side that shows no inlining is compared as the diff compares it", async () => {
  const now = `${FIXTURES}/diff/new.out.gz`;
  const blind = write(
    "blind.out",
    "creator: callgrind-3.19.0\nevents: Ir\nfl=/opt/example/old/prices.cc\nfn=total(unsigned int)\n9 5000\n\ntotals: 5000\n",
  );
  const page = await open(view(now, "--baseline", blind), { view: "functions" });
  const names = (await rowsOf(page, "Functions")).map(({ cells }) => cells.Function.title);
  assert.deepEqual(
    names.sort(),
    diff(blind, now)
      .functions.map((/** @type {any} */ it) => it.name)
      .sort(),
  );
});

test("a baseline that lacks the event says so", async () => {
  const old = write("ir.out", "events: Ir\nfn=a\n1 90\n");
  const now = write("dr.out", "events: Dr Ir\nfn=a\n1 7 100\n");
  const made = view(now, "--baseline", old);
  assert.match(made.messages, /only one side has these events: Dr/);
  const page = await open(made);
  assert.equal(await page.locator(".banner").innerText(), "");
  await page.getByLabel("Event").selectOption("Dr");
  assert.match(await page.locator(".banner").innerText(), /The baseline has no Dr/);
  assert.throws(
    () => view(now, "--baseline", old, "--sort=Dr"),
    /cannot compare with the baseline/,
  );
});
