// Says why something is missing from a view, and what would bring it with the profile's own profiler.
// Text between backticks is set as code.

import { heaviestStep } from "../model/flat.js";
import { figureOf } from "../widgets/format.js";

/** @import { Group } from "../model/analysis.js" */
/** @import { Data, Omission } from "../model/data.js" */
/** @import { Listing } from "../model/listing.js" */
/** @import { Scene } from "../state.js" */

const TOO_COLD = "the function is not among the hottest, and `--listings` adds more";

/** @type {Partial<Record<Omission, string>>} */
const WHY_NO_SOURCE = {
  notFound: "the file was not found, and `--source-dir` or `--remap` says where to look",
  otherVersion:
    "`--source-dir` says where the profiled version is, and `--stale-source` shows this",
  notSourceCode: "the file is not of a source language, and `--any-source` embeds it anyway",
};

/** @type {Partial<Record<Omission, string>>} */
const WHY_NO_CODE = {
  notFound: "the binary was not at hand, and `--binaries` says where to look",
  noAddresses: "the profile has no addresses here",
  noFile: "the profile names no binary for this code",
};

/** @typedef {"stacks" | "inlining" | "lines" | "addresses"} Lack */

/** @type {Record<Data["profiler"], Partial<Record<Lack, string>>>} */
const REMEDIES = {
  valgrind: {
    stacks: "Valgrind records them with `--separate-callers=100`.",
    inlining:
      "Build with `-g`, record with `--dump-instr=yes`, and pass the file through `callgrind-inline`.",
    lines: "Build with `-g`, or install the debug packages.",
    addresses: "Valgrind records them with `--dump-instr=yes`.",
  },
  converted: {
    stacks: "`perf-callgrind` and `callgrind-import` keep them unless `--no-stacks` is given.",
    inlining: "Either none ran, or the recording lacks them. Native code needs `-g` for that.",
    lines: "Native code needs `-g` or a debug package for that.",
  },
  other: {
    stacks: "Its profiler does not record them.",
    inlining: "Its profiler does not record them.",
  },
};

/**
 * Returns a sentence on how to get what a profile lacks, or nothing.
 *
 * @param {Data} data
 * @param {Lack} lack
 */
export function remedyFor({ profiler }, lack) {
  return REMEDIES[profiler][lack] ?? "";
}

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
    return `No source: the profile has no line numbers here. ${remedyFor(profile.data, "lines")}`;
  }
  if (!profile.data.embedsSource) return "No source: the page was made with `--no-source`.";
  if (profile.sources.has(placed.file)) return "No source: the file is too short for these lines.";
  const omission = profile.omittedSources.get(placed.file);
  if (profile.isOld[placed.file] && omission === "notFound") {
    return "No source: only the baseline ran this, and `--old-source-dir` says where its text is.";
  }
  return `No source: ${omission ? WHY_NO_SOURCE[omission] : TOO_COLD}.`;
}

/**
 * Returns a sentence for each file of a listing whose lines may not be where they are shown.
 *
 * @param {Scene} scene
 * @param {Listing} listing
 */
export function doubtsAbout({ profile, analysis }, { rows }) {
  const files = [...new Set(rows.map((row) => row.file))];
  const unmatched = analysis.measure.compares ? profile.data.baseline?.withoutOldText : [];
  const guess = (/** @type {number} */ file) =>
    `The old text of ${profile.place(file, 0)} is not at hand, so its lines are matched by their ` +
    "calls, costs and order. --old-source-dir says where it is.";
  return [
    ...files.flatMap((file) => profile.doubtfulSources.get(file) ?? []),
    ...files.filter((file) => unmatched?.includes(file) && profile.sources.has(file)).map(guess),
  ];
}

/**
 * Returns nothing if all that the new build ran has its disassembly.
 *
 * @param {Scene} scene
 * @param {Group | null} unlisted The part of a function that has none.
 * @param {boolean} isAll Whether that is all of it.
 */
export function whyNoDisassembly({ profile, analysis }, unlisted, isAll) {
  if (unlisted === null) return "";
  const step = heaviestStep(analysis, unlisted.steps);
  if (analysis.inliningOf(step) === 0) {
    return isAll ? "No disassembly: only the baseline ran this code." : "";
  }
  const omission = profile.omittedCode.get(profile.host(analysis.steps.routine[step]));
  const remedy = omission === "noAddresses" ? remedyFor(profile.data, "addresses") : "";
  const cost = figureOf(analysis.measure, unlisted.total);
  const which = isAll ? "" : ` of other copies, with ${cost}`;
  return `No disassembly${which}: ${omission ? WHY_NO_CODE[omission] : TOO_COLD}. ${remedy}`;
}
