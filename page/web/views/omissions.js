// Says why a function is shown without its source or its disassembly, and what would bring them.
// Text between backticks is set as code.

import { heaviestStep } from "../model/flat.js";

/** @import { Omission } from "../model/data.js" */
/** @import { Body, Listing } from "../model/listing.js" */
/** @import { Scene } from "../state.js" */

const TOO_COLD = "the function is not among the hottest, and `--listings` adds more";

/** @type {Partial<Record<Omission, string>>} */
const WHY_NO_SOURCE = {
  notFound: "the file was not found, and `--source-dir` or `--remap` says where to look",
  notSourceCode: "the file is not of a source language, and `--any-source` embeds it anyway",
};

/** @type {Partial<Record<Omission, string>>} */
const WHY_NO_CODE = {
  notFound: "the binary was not at hand, and `--binaries` says where to look",
  noAddresses: "the profile has no addresses here, which Valgrind records with `--dump-instr=yes`",
  noFile: "the profile names no binary for this code",
};

/**
 * Returns nothing if the listing has its text.
 *
 * @param {Scene} scene
 * @param {Listing} listing
 */
export function whyNoSource({ profile, fn }, { rows }) {
  const lines = rows.filter((row) => row.kind === "line" && row.depth === 0);
  if (lines.length === 0) return "No source: the profile has only the calls to this function.";
  if (profile.abridged.has(fn)) return `Some cost is shown without its line: ${TOO_COLD}.`;
  if (lines.some((row) => row.text !== null)) return "";
  const placed = lines.find((row) => row.line > 0);
  if (placed === undefined) {
    return "No source: the profile has no line numbers here, which need `-g` or a debug package.";
  }
  if (!profile.data.embedsSource) return "No source: the page was made with `--no-source`.";
  if (profile.sources.has(placed.file)) return "No source: the file is too short for these lines.";
  const omission = profile.omittedSources.get(placed.file);
  return `No source: ${omission ? WHY_NO_SOURCE[omission] : TOO_COLD}.`;
}

/**
 * @param {Scene} scene
 * @param {Body} body One that has no disassembly.
 */
export function whyNoDisassembly({ profile, analysis }, { steps }) {
  if (steps.length === 0) return "";
  const step = heaviestStep(analysis, steps);
  if (analysis.inliningOf(step) === 0) return "No disassembly: only the baseline ran this code.";
  const omission = profile.omittedCode.get(profile.host(analysis.steps.routine[step]));
  return `No disassembly: ${omission ? WHY_NO_CODE[omission] : TOO_COLD}.`;
}
