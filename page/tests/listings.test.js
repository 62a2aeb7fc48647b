// Source and disassembly: all of the text, and the right message and the right code for each line.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { ROOT, run } from "../tools/browser.js";
import {
  FIXTURES,
  choose,
  convert,
  doubleClick,
  folded,
  go,
  grid,
  isInSight,
  open,
  profileProgram,
  program,
  remarkOf,
  rowsOf,
  selectedLine,
  stateOf,
  subjectOf,
  view,
  write,
} from "./support.js";

/** @import { Page } from "playwright-core" */

const twoCalls = profileProgram("two", { "two.c": program("two_calls.c") });
const withLog = view(twoCalls.profile, "--decisions", twoCalls.log);

/**
 * Opens the calls on the line with some text, and returns what each of those to `mix` says.
 *
 * @param {Page} page
 * @param {string} text
 */
async function callsOn(page, text) {
  const line = (await rowsOf(page, "Source")).find(({ cells }) =>
    cells.content.text.includes(text),
  );
  const key = line?.key ?? assert.fail(text);
  await go(page, { ...(await stateOf(page)), line: key, open: key });
  const rows = (await rowsOf(page, "Source")).filter((row) => row.key.startsWith(`${key}/`));
  return rows.map(({ cells }) => cells.content.text);
}

test("a long line wraps, and can be selected and copied", async () => {
  const long = `total += ${Array.from({ length: 20 }, (_, at) => `weight_${at} * x`).join(" + ")};`;
  const source = write("long.c", `int f() {\n${long}\nreturn total;\n}\n`);
  const page = await open(view(write("long.out", `events: Ir\nfl=${source}\nfn=f\n2 5\n3 9\n`)));
  const code = grid(page, "Source").locator('[data-key="2"] .code');
  assert.ok(await isInSight(code));

  const box = (await code.boundingBox()) ?? assert.fail();
  await page.mouse.move(box.x + 1, box.y + 5);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width, box.y + box.height - 5, { steps: 4 });
  await page.mouse.up();
  await page.mouse.move(0, 0);
  assert.equal((await page.evaluate(() => `${getSelection()}`)).trim(), long);

  await go(page, { view: "lines" });
  assert.ok(await isInSight(grid(page, "Lines").locator(".code", { hasText: "weight_19" })));
});

test("a long message wraps wherever it stands", async () => {
  const ending = `${"and so on ".repeat(12)}to its end`;
  const log = write(
    "long.log",
    readFileSync(join(ROOT, FIXTURES, "diff/gcc.log"), "utf8").replaceAll(
      "function not inlinable",
      ending,
    ),
  );
  const [old, now] = ["old", "new"].map((side) => `${FIXTURES}/diff/${side}.out.gz`);
  const page = await open(view(now, "--baseline", old, "--decisions", log));
  assert.ok(await isInSight(grid(page, "Inlining changes").getByText(ending)));
  assert.ok(await isInSight(grid(page, "Source").getByText(ending).last()));
  await page.getByRole("tab", { name: "Callers and callees" }).click();
  assert.ok(await isInSight(grid(page, "Callees").getByText(ending)));
});

test("two calls on one line each have their own decision", async () => {
  const page = await open(withLog);
  await choose(page, "work");
  const [called, inlined] = await callsOn(page, "t += mix");
  assert.match(called, /2,000 calls.*limit reached/);
  assert.doesNotMatch(called, /inlined;/);
  assert.match(inlined, /inlined/);
  assert.doesNotMatch(inlined, /limit reached/);
});

test("a call that is inlined in some copies has both outcomes, with the remedy", async () => {
  const page = await open(withLog);
  await choose(page, "step");
  const text = (await callsOn(page, "return mix")).join("\n");
  const { sites } = JSON.parse(
    run("callgrind-why", "--json", twoCalls.profile, "-d", twoCalls.log).stdout,
  );
  const ofStep = sites.filter((/** @type {any} */ it) => it.caller === "step");
  assert.equal(new Set(ofStep.map((/** @type {any} */ it) => it.outcome)).size, 2);
  assert.ok(ofStep.some((/** @type {any} */ it) => it.remedy));
  for (const { reason, remedy } of ofStep) {
    assert.ok(text.includes(reason ?? "") && text.includes(remedy ?? ""), `${reason} ${remedy}`);
  }
});

test("a line shows the copy that has its code, and copies without code are named", async () => {
  const { profile } = profileProgram("copies", { "copies.c": program("copies.c") });
  const page = await open(view(profile));
  await choose(page, "pick");
  const copy = page.getByLabel("Which copy to show").locator("option:checked");
  for (const [text, host] of [
    ["sink ^= i", /right/],
    ["sink += i", /left/],
  ]) {
    await grid(page, "Source").getByText(text).click();
    assert.match((await copy.textContent()) ?? "", /** @type {RegExp} */ (host));
    const lit = (await rowsOf(page, "Disassembly")).filter((row) => row.isLit);
    const line = (await rowsOf(page, "Source")).find((row) => row.isSelected);
    assert.equal(
      lit.reduce((sum, { cells }) => sum + (cells.Total.value ?? 0), 0),
      line?.cells.Total.value,
    );
  }

  const abridged = await open(view(profile, "--listings=1"));
  await choose(abridged, "pick");
  assert.match(
    await remarkOf(abridged),
    /No disassembly of other copies, with [\d,]+: .*--listings/,
  );
});

test("an interrupt is no call that was not inlined", async () => {
  const profile = [
    "events: Ir\nob=/opt/app\nfl=/opt/example/new/prices.cc\nfn=total(unsigned int)\n21 5",
    "cob=[kernel.kallsyms]\ncfi=???\ncfn=asm_sysvec_apic_timer_interrupt\ncalls=1 0\n21 90",
    "ob=[kernel.kallsyms]\nfl=???\nfn=asm_sysvec_apic_timer_interrupt\n0 90\n",
  ];
  const log = `${FIXTURES}/diff/gcc.log`;
  const page = await open(view(write("interrupt.out", profile.join("\n")), "--decisions", log));
  assert.equal(await subjectOf(page), "total(unsigned int)");
  assert.deepEqual(await grid(page, "Source").locator(".badge").allTextContents(), ["interrupt"]);
  assert.equal(await grid(page, "Source").locator(".note, .message").count(), 0);
  await page.getByRole("tab", { name: "Callers and callees" }).click();
  assert.deepEqual(await grid(page, "Callees").locator(".badge").allTextContents(), ["interrupt"]);
});

test("a source that has changed says so at its listing", async () => {
  const { profile } = profileProgram("edited", { "copies.c": program("copies.c") });
  write("edited/copies.c", `// One more line.\n${program("copies.c")}`);
  for (const flags of [[], ["--stale-source"]]) {
    const page = await open(view(profile, ...flags));
    await choose(page, "pick");
    assert.ok(await isInSight(page.locator(".source").getByText("not the text that was compiled")));
    assert.equal(await grid(page, "Source").getByText("sink += i").count(), flags.length);
  }
});

test("a maximum or a ratio orders every list", async () => {
  const calls = [
    ["often", "900 10 9"],
    ["once", "100 99 50"],
  ].map(([name, costs]) => ({ name, costs }));
  const text = [
    "events: time slowest misses",
    "fl=a.c\nfn=main\n1 1 1 0",
    ...calls.map(({ name, costs }) => `cfn=${name}\ncalls=1 1\n2 ${costs}`),
    ...calls.map(({ name, costs }) => `fn=${name}\n9 ${costs}`),
  ];
  const definitions = ["--event=slowest(max)", "--event=rate(ratio) = misses / time"];
  const graph = await open(view(write("max.out", `${text.join("\n")}\n`), ...definitions));
  for (const event of ["slowest", "rate"]) {
    await choose(graph, "main", { event });
    const rows = await callsOn(graph, "a.c:2");
    assert.deepEqual(
      rows.map((row) => /^once|^often/.exec(row)?.[0]),
      ["once", "often"],
    );
  }

  const java = convert("callgrind-import", `${FIXTURES}/import/async.jfr.gz`);
  const stacks = [[java, "--event=busy(ratio) = Samples / WallSamples"], ["page/tests/writes.out"]];
  for (const [profile, event, sign] of /** @type {const} */ ([
    [stacks[0], "busy", -1],
    [stacks[1], "smallest", 1],
  ])) {
    const page = await open(view(...profile), { event, view: "tree", invert: "1" });
    const values = (await rowsOf(page, "Call tree")).flatMap(
      ({ cells }) => cells.Total.value ?? [],
    );
    assert.ok(new Set(values).size > 1);
    assert.deepEqual(
      values,
      values.toSorted((a, b) => sign * (a - b)),
    );
  }
});

test("a double click on a caller goes one level up", async () => {
  const page = await open(view(folded("top;upper;lower;leaf 5")), { detail: "calls" });
  assert.equal(await subjectOf(page), "leaf");
  await doubleClick(grid(page, "Callers").getByText("lower"));
  assert.equal(await subjectOf(page), "lower");
});

test("a function of a Node profile opens at its hottest line", async () => {
  const source = write(
    "app.js",
    "function run() {\n  cheap();\n  dear();\n}\nfunction callee() {}\n",
  );
  /** @type {(functionName: string, lineNumber: number) => object} */
  const frame = (functionName, lineNumber) => ({
    functionName,
    scriptId: "1",
    url: `file://${source}`,
    lineNumber,
    columnNumber: `function ${functionName}`.length,
  });
  const samples = [...Array(10).fill(2), ...Array(30).fill(3)];
  const positionTicks = [
    { line: 2, ticks: 2 },
    { line: 3, ticks: 8 },
  ];
  const nodes = [
    { id: 1, callFrame: { ...frame("(root)", -1), url: "" }, hitCount: 0, children: [2] },
    { id: 2, callFrame: frame("run", 0), hitCount: 10, children: [3], positionTicks },
    { id: 3, callFrame: frame("callee", 4), hitCount: 30 },
  ];
  const profile = {
    nodes,
    startTime: 0,
    endTime: 41_000,
    samples,
    timeDeltas: samples.map(() => 1000),
  };
  const page = await open(
    view(convert("callgrind-import", write("app.cpuprofile", JSON.stringify(profile)))),
  );
  await choose(page, "run");
  assert.match(await selectedLine(page), /dear/);
});
