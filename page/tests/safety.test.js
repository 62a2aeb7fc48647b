// A page is passed on, and its profile may come from anywhere. So it must hold only what it says,
// treat all of that as text, and ask for nothing.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";

import { ROOT } from "../tools/browser.js";
import {
  FIXTURES,
  convert,
  go,
  incidents,
  open,
  remarkOf,
  rowsOf,
  subjectOf,
  view,
  viewExample,
  write,
} from "./support.js";

/** @import { AddressInfo } from "node:net" */
/** @import { Page } from "playwright-core" */

const MARKUP = `</script><img src=x onerror="document.title='run'"><!--&amp;'`;

const VIEWS = ["changes", "flame", "tree", "findings", "functions", "lines", "inlines", "about"];

/**
 * Returns all that a page holds of its profile.
 *
 * @param {{ path: string }} made
 */
function dataOf({ path }) {
  const [, base64] = /id="profile">([^<]*)</.exec(readFileSync(path, "utf8")) ?? [];
  return gunzipSync(Buffer.from(base64, "base64")).toString();
}

/**
 * Goes through every view, and returns all the text that they showed.
 *
 * @param {Page} page
 */
async function tour(page) {
  let text = "";
  for (const view of VIEWS) {
    for (const detail of ["", "calls"]) {
      await go(page, { view, detail, tracks: "1" });
      assert.equal(await page.locator("img").count(), 0);
      text += await page.locator("body").innerText();
    }
  }
  assert.notEqual(await page.title(), "run");
  return text;
}

test("names, paths, sources, events and titles stay text", async () => {
  const source = write(`path${MARKUP}.c`, `int line; // source${MARKUP}\ncall();\n`);
  const profile = write(
    "markup.out",
    [
      `event: Ir : event${MARKUP}`,
      "events: Ir",
      `ob=object${MARKUP}`,
      `fl=${source}`,
      `fn=name${MARKUP}`,
      "1 50",
      `cfi=missing${MARKUP}.c`,
      "cfn=callee",
      "calls=1 1",
      "2 5",
      `fl=missing${MARKUP}.c`,
      "fn=callee",
      "1 5\n",
    ].join("\n"),
  );
  const made = view(profile, "--baseline", profile, `--title=command${MARKUP}`);
  assert.ok(!readFileSync(made.path, "utf8").includes("onerror"));
  const page = await open(made);
  assert.equal(await subjectOf(page), `name${MARKUP}`);
  const text = await tour(page);
  for (const place of ["command", "event", "path", "source", "missing"]) {
    assert.ok(text.includes(place + MARKUP), place);
  }
});

test("names in stacks, and the state in a link, stay text", async () => {
  const name = MARKUP.replace(";", "");
  const stacks = write("markup.folded", `main;${name} 3\nmain;other 1\n`);
  const page = await open(view(convert("callgrind-import", stacks)));
  assert.equal(await subjectOf(page), name);
  await page.locator(".flame canvas").hover({ position: { x: 20, y: 45 } });
  assert.match(await page.getByRole("tooltip").innerText(), /<\/script>/);
  await tour(page);

  const keys =
    "event inline focus ignore fold only threads label slices view search sort invert zoom";
  for (const key of `${keys} node opened closed kind fn detail callers callees line open code instruction theme`.split(
    " ",
  )) {
    await go(page, { [key]: `${MARKUP}(` });
    assert.equal(await page.locator("img").count(), 0);
    assert.equal(await subjectOf(page), name, key);
  }
});

test("a compiler's messages stay text", async () => {
  const log = readFileSync(join(ROOT, FIXTURES, "diff/gcc.log"), "utf8");
  const hostile = write("gcc.log", log.replaceAll("function not inlinable", `message${MARKUP}`));
  const profiles = [`${FIXTURES}/diff/new.out.gz`, "--baseline", `${FIXTURES}/diff/old.out.gz`];
  const page = await open(view(...profiles, "--decisions", hostile));
  assert.ok((await tour(page)).includes(`message${MARKUP}`));
});

test("the policy lets no request and no other script through", async () => {
  let requests = 0;
  const server = createServer((_, response) => response.end(`${requests++}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}/`;

  try {
    const page = await open(viewExample());
    await tour(page);
    assert.deepEqual(incidents, []);

    const directives = await page.evaluate(async (url) => {
      /** @type {[string, object][]} */
      const attempts = [
        ["img", { src: url }],
        ["iframe", { src: url }],
        ["script", { src: url }],
        ["script", { textContent: "document.title = 'run'" }],
        ["link", { rel: "stylesheet", href: url }],
        ["video", { src: url }],
      ];
      /** @type {() => Promise<string>} */
      const violation = () =>
        new Promise((done) => {
          addEventListener("securitypolicyviolation", (it) => done(it.effectiveDirective));
        });
      const directives = [];
      for (const [tag, properties] of attempts) {
        const refused = violation();
        document.body.append(Object.assign(document.createElement(tag), properties));
        directives.push(await refused);
      }
      const refused = violation();
      fetch(url).catch(() => {});
      return [...directives, await refused];
    }, url);

    const scripts = ["script-src-elem", "script-src-elem"];
    const others = ["style-src-elem", "media-src", "connect-src"];
    assert.deepEqual(directives, ["img-src", "frame-src", ...scripts, ...others]);
    assert.notEqual(await page.title(), "run");
    await page.close();
    assert.equal(requests, 0);
    // The browser has reported each refusal as an error.
    incidents.length = 0;
  } finally {
    server.close();
  }
});

const code = write("files/main.c", "int public_code;\n");
const secret = write("files/credentials", "private_key\n");
const link = join(dirname(code), "link.c");
symlinkSync(secret, link);
const functions = [code, secret, link].map((path, index) => `fl=${path}\nfn=f${index}\n1 10\n`);
const profile = write("files.out", `events: Ir\n${functions.join("")}`);

test("only files of a source language go in, and the page and the command name them", async () => {
  const made = view(profile);
  assert.match(dataOf(made), /public_code/);
  assert.doesNotMatch(dataOf(made), /private_key/);
  assert.ok(made.messages.includes(`holds the source code of ${code};`));
  assert.ok(made.messages.includes(`not of a source language: ${secret}, ${link};`));

  const page = await open(made, { view: "about" });
  const holds = page.locator(".about section", { hasText: "What this page holds" });
  assert.deepEqual(await holds.getByRole("listitem").allTextContents(), [code]);
  await go(page, { view: "functions" });
  await page.getByText("f2", { exact: true }).click();
  assert.match(await remarkOf(page), /not of a source language/);
});

test("--any-source embeds whatever the profile names", () => {
  assert.match(dataOf(view(profile, "--any-source")), /private_key/);
});

test("--no-source embeds none, and keeps the cost of each line", async () => {
  const made = view(profile, "--no-source");
  assert.doesNotMatch(dataOf(made), /public_code|private_key/);
  assert.equal(made.messages, "");
  const page = await open(made);
  assert.match(await remarkOf(page), /made with --no-source/);
  const totals = (await rowsOf(page, "Source")).map(({ cells }) => cells.Total.value);
  assert.deepEqual(totals, [10]);
});
