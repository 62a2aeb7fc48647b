// node trace.mjs CHROMIUM PAGE: prints a DevTools trace of PAGE, which sets its title when it is done.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";

const [chromium, page] = process.argv.slice(2);
const profile = mkdtempSync(`${tmpdir()}/trace-`);
const flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync", "--remote-debugging-pipe", `--user-data-dir=${profile}`];
if (process.getuid() === 0) flags.push("--no-sandbox");
const browser = spawn(chromium, flags, { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });

const traceEvents = [];
const waiting = new Map();
let unread = "";
browser.stdio[4].setEncoding("utf8").on("data", (text) => {
  const messages = (unread + text).split("\0");
  unread = messages.pop();
  for (const message of messages.map((text) => JSON.parse(text))) {
    if (message.method === "Tracing.dataCollected") traceEvents.push(...message.params.value);
    waiting.get(message.id ?? message.method)?.(message.result);
  }
});
let lastId = 0;
const answer = (key) => new Promise((resolve) => waiting.set(key, resolve));
function send(method, params, sessionId) {
  browser.stdio[3].write(JSON.stringify({ id: ++lastId, method, params, sessionId }) + "\0");
  return answer(lastId);
}

const { targetId } = await send("Target.createTarget", { url: "about:blank" });
const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
const includedCategories = ["v8.execute", "disabled-by-default-v8.cpu_profiler"];
await send("Tracing.start", { traceConfig: { includedCategories, excludedCategories: ["*"] } }, sessionId);
await send("Page.navigate", { url: page }, sessionId);
while ((await send("Runtime.evaluate", { expression: "document.title" }, sessionId))?.result.value !== "done") {
  await new Promise((resolve) => setTimeout(resolve, 100));
}
const complete = answer("Tracing.tracingComplete");
await send("Tracing.end", {}, sessionId);
await complete;
send("Browser.close");
await once(browser, "exit");
rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
console.log(JSON.stringify({ traceEvents }));
