// Runs the project's commands and Chromium, for the tests, the benchmark and the picture.

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

/** The root of the repository. */
export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** The window of a small laptop. */
export const VIEWPORT = { width: 1366, height: 768 };

const TARGET_DIR = process.env.CARGO_TARGET_DIR ?? "target";
const BIN_DIR = resolve(ROOT, process.env.BIN_DIR ?? join(TARGET_DIR, "debug"));

/**
 * Runs one of the project's commands in the root of the repository. It must succeed.
 *
 * @param {string} command
 * @param {string[]} args
 */
export function run(command, ...args) {
  const options = { cwd: ROOT, encoding: /** @type {const} */ ("utf8"), maxBuffer: Infinity };
  const { error, status, stdout, stderr } = spawnSync(join(BIN_DIR, command), args, options);
  if (error) throw new Error(`${command} did not start; run cargo build`, { cause: error });
  if (status !== 0) throw new Error(`${command} ${args.join(" ")} failed:\n${stderr}`);
  return { stdout, stderr };
}

/** Starts the browser that `CHROMIUM` names, or else the `chromium` on the path. */
export function launch() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((it) => join(it, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (executablePath === undefined) throw new Error("install chromium, or set CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}
