// Makes docs/images/page.png from the example. Needs `cargo build`, Chromium, pngquant, and the
// fonts Inter and JetBrains Mono.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { ROOT, launch, run } from "./browser.js";

const folder = mkdtempSync(join(tmpdir(), "picture-"));
const [profile, html] = ["example.out", "example.html"].map((name) => join(folder, name));
run("perf-callgrind", "example/perf.data", "-o", profile);
run("callgrind-view", profile, "--binaries", "example", "-o", html);

const browser = await launch();
const page = await browser.newPage({
  viewport: { width: 1280, height: 808 },
  deviceScaleFactor: 1.5,
});
await page.goto(pathToFileURL(html).href);
await page.getByText("total += seed").click();
await page.mouse.move(0, 0);
const input = await page.screenshot();
await browser.close();
rmSync(folder, { recursive: true });

const output = join(ROOT, "docs/images/page.png");
execFileSync("pngquant", ["--nofs", "--strip", "--force", "--output", output, "-"], { input });
