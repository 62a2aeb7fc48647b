// What a reader sees and does: the first screen, the links between views, the keys and the history.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { VIEWPORT } from "../tools/browser.js";
import {
  FIXTURES,
  convert,
  go,
  grid,
  open,
  press,
  remarkOf,
  rowsOf,
  selectedLine,
  stateOf,
  subjectOf,
  view,
  viewExample,
  write,
} from "./support.js";

/** @import { Page } from "playwright-core" */

const example = viewExample();

/** The height of a box in the flame graph. */
const BOX_HEIGHT = 19;

/**
 * Returns the name in the tooltip of a box of the flame graph.
 *
 * @param {Page} page
 * @param {number} x
 * @param {number} depth
 */
async function frameAt(page, x, depth) {
  await page.locator(".flame .scroller").evaluate((scroller) => (scroller.scrollTop = 0));
  await page.locator(".flame canvas").hover({ position: { x, y: (depth + 0.5) * BOX_HEIGHT } });
  return page.getByRole("tooltip").locator(".name").textContent();
}

test("the first screen shows the hottest function, line and instruction", async () => {
  const page = await open(example);
  const hottest = [
    grid(page, "Hottest functions").getByRole("row").nth(1).getByText("roll"),
    grid(page, "Source").getByText("total += seed"),
    grid(page, "Disassembly").getByText("89.0ms"),
  ];
  for (const locator of hottest) {
    const box = await locator.boundingBox();
    assert.ok(box && box.y + box.height <= VIEWPORT.height, `${locator}`);
  }
  assert.equal(await page.evaluate(() => document.body.scrollWidth), VIEWPORT.width);
});

test("an inlined call opens in place, level by level, and closes", async () => {
  const page = await open(example);
  const source = grid(page, "Source");
  await source.locator(".chip", { hasText: "mix" }).click();
  const line = (await rowsOf(page, "Source")).find((it) =>
    it.cells.content.text.includes("0x7fb5"),
  );
  assert.match(line?.key ?? "", /^35\/f\d+\/21\/f\d+\/14$/);
  assert.ok(line?.cells.Self.value);

  await source.locator('[data-key="35"] .twisty').click();
  assert.ok((await rowsOf(page, "Source")).every(({ key }) => !key.includes("/")));
});

test("a line lights its instructions, and an instruction selects its line", async () => {
  const page = await open(example);
  await grid(page, "Source").getByText("total += seed").click();
  const lit = (await rowsOf(page, "Disassembly")).filter((row) => row.isLit);
  assert.ok(lit.every(({ cells }) => cells.content.text.endsWith("ranking.cc:22")));
  const line = (await rowsOf(page, "Source")).find((row) => row.isSelected);
  const sum = lit.reduce((sum, { cells }) => sum + (cells.Total.value ?? 0), 0);
  assert.equal(sum, line?.cells.Total.value);

  await grid(page, "Source").getByText("seed = mix").click();
  // An instruction without cost opens no call, so it selects the line that holds the call.
  await grid(page, "Disassembly").getByText("40061c").click();
  assert.match(await selectedLine(page), /seed = mix/);
  await grid(page, "Disassembly").getByText("400618").click();
  assert.match(await selectedLine(page), /return x \^/);
});

test("the flame graph marks inlined frames, selects, zooms, searches and inverts", async () => {
  const page = await open(example);
  assert.equal(await frameAt(page, 20, 4), "rollinlined");
  await page.mouse.down();
  await page.mouse.up();
  assert.equal(await subjectOf(page), "roll");

  await page.locator(".flame canvas").dblclick({ position: { x: 620, y: 4.5 * BOX_HEIGHT } });
  assert.equal(await frameAt(page, 20, 4), "rankinlined");
  await page.getByRole("button", { name: "Reset zoom" }).click();

  await page.getByLabel("Search").fill("^(roll|mix)$");
  assert.match(await page.locator(".flame footer").innerText(), /Matches: 302ms \(59\.3%\)/);
  await page.getByRole("button", { name: "Invert" }).click();
  assert.equal(await frameAt(page, 20, 1), "rollinlined");
  assert.match(`${await frameAt(page, 20, 2)}`, /^play_round/);
});

test("tables sort by any column, and a row selects its function or line", async () => {
  const page = await open(example, { view: "functions" });
  const heading = grid(page, "Functions").getByRole("button", { name: "Total" });
  for (const sign of [-1, 1]) {
    await heading.click();
    const totals = (await rowsOf(page, "Functions")).map(({ cells }) => cells.Total.value ?? 0);
    assert.deepEqual(
      totals,
      totals.toSorted((a, b) => sign * (a - b)),
    );
  }

  await page.getByRole("tab", { name: "Lines" }).click();
  await page.getByLabel("Search").fill("mix");
  await grid(page, "Lines").getByText("ranking.cc:15").click();
  assert.equal(await subjectOf(page), "mix");
  assert.match(await selectedLine(page), /return x \^/);

  await page.getByRole("tab", { name: "Callers and callees" }).click();
  await grid(page, "Callers").getByText("ranking.cc:21").click();
  assert.equal(await subjectOf(page), "roll");
  assert.match(await selectedLine(page), /seed = mix/);
});

test("a name that is too long for its cell keeps its last part in sight", async () => {
  const name = "outermost_namespace::another_namespace::SomeLongType::method";
  const folded = write("long.folded", `main;${name} 5\n`);
  const page = await open(view(convert("callgrind-import", folded)));
  const cell = grid(page, "Hottest functions").getByTitle(name);
  const isCut = (/** @type {Element} */ part) => part.scrollWidth > part.clientWidth;
  assert.equal(await cell.locator(".namespaces").evaluate(isCut), true);
  assert.equal(await cell.locator(".last").evaluate(isCut), false);
  assert.equal(await cell.locator(".last").textContent(), "method");
});

test("the toolbar changes the event, the mode, the focus and the fold", async () => {
  const page = await open(example);
  await page.getByLabel("Event").selectOption("Samples");
  assert.equal(await page.locator(".total").textContent(), "1,018");
  await page.getByRole("searchbox", { name: "Focus" }).fill("^roll$");
  await press(page, "Enter");
  assert.equal(await page.locator(".total").textContent(), "60459.3% of all");

  const hottest = async () =>
    (await rowsOf(page, "Hottest functions")).map(({ cells }) => cells.Self.value);
  assert.deepEqual(await hottest(), [513, 91]);
  await page.getByRole("searchbox", { name: "Fold" }).fill("mix");
  await press(page, "Enter");
  assert.deepEqual(await hottest(), [604]);
  await page.getByLabel("Inlined code").selectOption("caller");
  const [{ cells }] = await rowsOf(page, "Hottest functions");
  assert.match(cells["Hottest functions"].text, /^play_round/);
});

test("a link, a reload, Back and Forward give the same screen", async () => {
  const page = await open(example);
  const screenOf = (/** @type {Page} */ page) => page.locator("body").innerText();
  await page.getByRole("tab", { name: "Functions" }).click();
  const before = await screenOf(page);
  await page.getByLabel("Event").selectOption("Samples");
  await grid(page, "Functions").getByText("mix", { exact: true }).click();
  const after = await screenOf(page);
  assert.notEqual(after, before);

  assert.equal(await screenOf(await open(example, await stateOf(page))), after);
  await page.reload();
  await page.waitForSelector("main");
  assert.equal(await screenOf(page), after);

  await page.goBack();
  await page.goBack();
  await page.getByText("509ms", { exact: true }).first().waitFor();
  assert.equal(await screenOf(page), before);
  await page.goForward();
  await page.goForward();
  await page.locator(".subject h2", { hasText: "mix" }).waitFor();
  assert.equal(await screenOf(page), after);
});

test("the keyboard reaches every view, and opens calls", async () => {
  const page = await open(example);
  await press(page, "1", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight");
  assert.equal(await subjectOf(page), "rank");
  await press(page, "Enter");
  assert.ok((await stateOf(page)).zoom);
  await press(page, "Escape", "f");
  assert.equal((await stateOf(page)).zoom, undefined);
  assert.equal((await stateOf(page)).focus, "^rank$");

  await go(page, {});
  await press(page, "4", "Home");
  assert.equal(await subjectOf(page), "roll");
  await press(page, "s", "ArrowUp", "ArrowRight", "ArrowRight", "ArrowRight");
  assert.match(await selectedLine(page), /0x7fb5d329728ea185/);
  await press(page, "ArrowLeft", "ArrowLeft", "ArrowLeft");
  assert.match(await selectedLine(page), /seed = mix/);
  await press(page, "Tab");
  await grid(page, "Disassembly").press("Home");
  assert.ok((await stateOf(page)).instruction);

  await press(page, "/");
  await page.keyboard.type("memmove");
  await press(page, "Enter", "ArrowDown");
  assert.equal(await subjectOf(page), "memmove");

  for (const [index, id] of [
    "flame",
    "tree",
    "findings",
    "functions",
    "lines",
    "inlines",
    "about",
  ].entries()) {
    await press(page, `${index + 1}`);
    assert.equal((await stateOf(page)).view, id);
  }
  await page.locator(".summary .chart").focus();
  await press(page, "ArrowRight", "ArrowRight", "Shift+ArrowRight");
  assert.equal((await stateOf(page)).slices, "1-3");
});

test("the theme follows the browser until the reader switches it", async () => {
  const page = await open(example);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.waitForSelector("[data-theme=dark]");
  await page.getByLabel("Theme").click();
  await page.reload();
  await page.waitForSelector("[data-theme=light]");
  const paper = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(paper, "rgb(255, 255, 255)");
});

test("a profile without stacks, sources or binaries says what is missing", async () => {
  const profile = "positions: instr line\nevents: Ir\nob=/gone/app\nfl=/gone/a.c\nfn=f\n0x10 3 7\n";
  const page = await open(view(write("gone.out", profile)));
  assert.equal((await rowsOf(page, "Functions")).length, 1);
  assert.match(await remarkOf(page), /No source: the file was not found/);
  assert.match(await remarkOf(page), /No disassembly: the binary was not at hand/);
  for (const name of ["Flame graph", "Call tree"]) {
    await page.getByRole("tab", { name }).click();
    assert.match(await page.locator(".notice:visible").innerText(), /This profile has no stacks/);
  }
  assert.ok(await page.getByRole("searchbox", { name: "Focus" }).isDisabled());
});

test("a profile without any cost, and a selection of none, still open", async () => {
  const pages = [
    await open(view(write("empty.out", "events: Ir\n"))),
    await open(example, { focus: "no such function" }),
  ];
  for (const page of pages) {
    const state = await stateOf(page);
    for (const view of ["flame", "tree", "functions", "lines", "inlines"]) {
      await go(page, { ...state, view });
      assert.ok(await page.getByText("Nothing is selected").isVisible());
    }
  }
});

test("a file that is cut short says so", async () => {
  const html = readFileSync(example.path, "utf8");
  const page = await open(example);
  await page.goto(
    `file://${write("short.html", html.slice(0, html.indexOf('id="profile"') + 99))}`,
  );
  assert.match(await page.locator("body").innerText(), /the file is cut short/);
});

test("--listings leaves out code but no cost", async () => {
  const profile = convert("perf-callgrind", "example/perf.data");
  const page = await open(view(profile, "--binaries=example", "--listings=1"), { view: "lines" });
  const whole = await open(example, { view: "lines" });
  const costsOf = async (/** @type {Page} */ page) =>
    (await rowsOf(page, "Lines")).map(({ cells }) => [cells.Line, cells.Self, cells.Total]);
  assert.deepEqual(await costsOf(page), await costsOf(whole));
  await grid(page, "Lines").getByText("stl_algo.h:1870").click();
  assert.match(await remarkOf(page), /No disassembly: .* --listings adds more/);
});

test("a graph too large for all its lines keeps every total", async () => {
  // The page keeps 250,000 cost records, which is one fewer than these.
  const lines = Array.from({ length: 249_999 }, (_, line) => `${line + 1} 1\n`).join("");
  const hot = `events: Ir\nfl=a.c\nfn=hot\n${lines}`;
  const fits = view(write("fits.out", `${hot}fn=cold\n1 2\n`), "--listings=1");
  assert.doesNotMatch(fits.messages, /without its lines/);
  const made = view(write("large.out", `${hot}fn=cold\n1 2\n2 3\n`), "--listings=1");
  assert.match(made.messages, /without its lines/);

  const page = await open(made, { fn: "1" });
  const costs = (await rowsOf(page, "Functions")).map(({ cells }) => cells.Self.value);
  assert.deepEqual(costs, [249_999, 5]);
  assert.equal(await subjectOf(page), "cold");
  assert.match(await remarkOf(page), /shown without its line/);
});

test("a comparison leads with the change in inlining, on a line that has moved", async () => {
  const profiles = [`${FIXTURES}/diff/new.out.gz`, "--baseline", `${FIXTURES}/diff/old.out.gz`];
  const page = await open(view(...profiles, "--decisions", `${FIXTURES}/diff/gcc.log`));
  const [{ cells }] = await rowsOf(page, "Inlining changes");
  assert.equal(cells["1 inlining change"].text, "no longer inlined");
  assert.match(cells["Compiler's message"].text, /^function not inlinableTry: /);

  assert.equal(await subjectOf(page), "total(unsigned int)");
  const rows = await rowsOf(page, "Source");
  assert.equal(rows.find((row) => row.isSelected)?.key, "21");
  const call = rows.find(({ key }) => key.startsWith("21/f"));
  assert.equal(call?.cells.Change.value, 998);
  assert.match(call.cells.content.text, /1,000 calls.*function not inlinable/);
});

test("the compiler's messages are in the inline tree", async () => {
  const log = `${FIXTURES}/diff/gcc.log`;
  const made = view(`${FIXTURES}/diff/new.out.gz`, "--decisions", log);
  const page = await open(made, { view: "inlines", search: "total" });
  await grid(page, "Inline tree").getByTitle("total(unsigned int)").first().dblclick();
  const messages = (await rowsOf(page, "Inline tree")).map((it) => it.cells["Compiler's message"]);
  assert.ok(messages.some(({ text }) => text.startsWith("function not inlinable [GCC]")));
});

test("the same input gives the same bytes", () => {
  assert.ok(readFileSync(viewExample().path).equals(readFileSync(example.path)));
});
