// Runs the project's commands and a browser, for the tests, the benchmark and the picture.

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { chromium, firefox } from "playwright-core";

/** The root of the repository. */
export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** The window of a small laptop. */
export const VIEWPORT = { width: 1280, height: 720 };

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

/** Starts Firefox if `TEST_BROWSER` says `firefox`, and else Chromium. */
export function launch() {
  if (process.env.TEST_BROWSER === "firefox") {
    // This channel drives an ordinary Firefox, and not Playwright's own build of it.
    const executablePath = locate("FIREFOX", "firefox-esr", "firefox");
    return firefox.launch({ executablePath, channel: "moz-firefox" });
  }
  const executablePath = locate("CHROMIUM", "chromium");
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}

/**
 * Returns the program that an environment variable names, or else one of `names` on the path.
 *
 * @param {string} variable
 * @param {string[]} names
 */
function locate(variable, ...names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const path = process.env[variable] ?? onPath.find(existsSync);
  if (path === undefined) throw new Error(`install ${names[0]}, or set ${variable}`);
  return path;
}
