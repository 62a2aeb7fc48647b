// The machine code of a function, and the links between its instructions and its source lines.

import { NONE } from "./data.js";
import { heaviestStep } from "./flat.js";
import { keyOfCall, keyOfLine } from "./listing.js";
import { INLINED } from "./steps.js";

/** @import { Analysis, Group } from "./analysis.js" */
/** @import { Finding } from "./data.js" */
/** @import { Body, Row, Site } from "./listing.js" */
/** @import { Profile } from "./profile.js" */

/**
 * @typedef {object} Instruction
 * @property {number} index Its place in the embedded instructions.
 * @property {boolean} followsGap
 * @property {(Site & { fn: number })[]} chain The listed function and those inlined into it here.
 * @property {Group | null} group
 */

/** The part of a body that lies in one real function. */
export class Placement {
  /** @type {Instruction[] | null} */
  #instructions = null;

  /**
   * @param {Analysis} analysis
   * @param {number} fn The function of the body.
   * @param {number} listing
   * @param {Group} group
   */
  constructor(analysis, fn, listing, group) {
    const { profile, steps } = analysis;
    this.analysis = analysis;
    this.fn = fn;
    this.listing = listing;
    this.group = group;
    this.host = profile.routines.function[profile.host(steps.routine[group.steps[0]])];
  }

  get instructions() {
    return (this.#instructions ??= instructionsOf(this));
  }

  /**
   * Whether some of its instructions come from a row of the source.
   *
   * @param {Row} row
   */
  holds(row) {
    return this.instructions.some(belongsTo(this.analysis, row));
  }

  /**
   * Whether some of the cost of a row is here.
   *
   * @param {Row} row
   */
  ran(row) {
    const { analysis, listing } = this;
    return stepsInBody(analysis, row).some((step) => listingOf(analysis, step) === listing);
  }
}

/**
 * Returns the real functions that hold code of a body and have a listing, the costliest first, and
 * the rest of the body.
 *
 * @param {Analysis} analysis
 * @param {Body} body
 */
export function placements(analysis, body) {
  const listings = analysis.group(body.steps, (step) => listingOf(analysis, step));
  for (const group of listings.values()) analysis.cap(group, body.fn);
  const unlisted = listings.get(NONE) ?? null;
  listings.delete(NONE);
  const listed = Array.from(listings, ([at, group]) => new Placement(analysis, body.fn, at, group));
  listed.sort((a, b) => analysis.measure.compare(a.group.total, b.group.total));
  return { listed, unlisted };
}

/**
 * Returns the costliest of some placements that has instructions of a row, if any has.
 *
 * @param {Placement[]} listed
 * @param {Row} row
 */
export function placementOf(listed, row) {
  return listed.find((it) => it.ran(row) && it.holds(row)) ?? listed.find((it) => it.holds(row));
}

/**
 * Returns the real function that holds the instructions of a finding, if that is a library's and not
 * the one that the finding stands in. Otherwise it returns `NONE`.
 *
 * @param {Profile} profile
 * @param {Finding} finding
 */
export function foreignHostOf(profile, { function: fn, instructions }) {
  const isInFunction = (/** @type {number} */ index) =>
    chainAt(profile, index).some((it) => profile.name(it.fn) === profile.name(fn));
  if (instructions.length === 0 || instructions.some(isInFunction)) return NONE;
  const listing = profile.data.listings.findIndex(({ end }) => instructions[0] < end);
  const host = profile.routines.function[profile.routines.listing.indexOf(listing)];
  return host === fn ? NONE : host;
}

/**
 * @param {Analysis} analysis
 * @param {number} step
 */
function listingOf({ profile, steps }, step) {
  return profile.routines.listing[profile.host(steps.routine[step])];
}

/**
 * Returns the steps of a row's body that the row's cost is at.
 *
 * @param {Analysis} analysis
 * @param {Row} row
 */
function stepsInBody({ steps }, { kind, group }) {
  return group?.steps.map((step) => (kind === "call" ? steps.parent[step] : step)) ?? [];
}

/** @param {Placement} placement */
function instructionsOf({ analysis, fn, listing, host, group }) {
  const { profile, steps } = analysis;
  const costs = analysis.group(
    group.steps,
    (step) => profile.frames.instruction[steps.frame[step]],
  );
  const { start, end } = profile.data.listings[listing];
  /** @type {Instruction[]} */
  const instructions = [];
  for (let index = start; index < end; index++) {
    const chain = chainAt(profile, index);
    // Debug info knows functions by name alone, so the listing's ids may be of same-named ones.
    const depth =
      fn === host ? 0 : chain.findIndex((it) => profile.name(it.fn) === profile.name(fn));
    const cost = costs.get(index) ?? null;
    if (depth < 0 && cost === null) continue;
    if (cost !== null) analysis.cap(cost, fn);
    const previous = instructions.at(-1)?.index ?? index - 1;
    instructions.push({
      index,
      followsGap: previous !== index - 1 || profile.instructions.followsGap[index] === 1,
      chain: chain.slice(Math.max(depth, 0)),
      group: cost,
    });
  }
  return instructions;
}

/**
 * @param {Profile} profile
 * @param {number} instruction
 */
function chainAt({ instructions, scopes }, instruction) {
  const chain = [];
  for (let scope = instructions.scope[instruction]; scope !== NONE; scope = scopes.parent[scope]) {
    chain.push({ fn: scopes.function[scope], file: scopes.file[scope], line: scopes.line[scope] });
  }
  return chain.reverse();
}

/**
 * Returns a test for whether an instruction comes from a row of the source.
 *
 * @param {Analysis} analysis
 * @param {Row} row
 * @returns {(instruction: Instruction) => boolean}
 */
export function belongsTo(analysis, row) {
  const { profile, steps } = analysis;
  if (row.finding?.instructions.length && foreignHostOf(profile, row.finding) === NONE) {
    const blamed = new Set(row.finding.instructions);
    return ({ index }) => blamed.has(index);
  }
  const isCall = row.kind === "call";
  const callee = isCall && row.calls[0].isInlined ? profile.name(row.calls[0].fn) : null;
  // The profile itself tells for an instruction with cost, even if there is no debug info.
  const charged = new Set(
    stepsInBody(analysis, row).map((step) => profile.frames.instruction[steps.frame[step]]),
  );
  return ({ index, chain, group }) => {
    if (group !== null) return charged.has(index);
    // The inline mode may hide some calls of the chain, so the row's sites need not be adjacent.
    let matched = 0;
    for (const { fn, file, line } of chain) {
      const site = row.sites[matched];
      if (site === undefined && profile.name(fn) === callee) return true;
      if (site?.file === file && site.line === line) matched++;
    }
    return !isCall && matched > 0 && matched === row.sites.length;
  };
}

/**
 * Returns the key of the innermost source line of an instruction that has cost, or null.
 *
 * @param {Analysis} analysis
 * @param {Body} body
 * @param {Instruction} instruction
 */
export function keyOfInstruction(analysis, body, { group }) {
  if (group === null) return null;
  const { profile, steps } = analysis;
  let step = heaviestStep(analysis, group.steps);
  let prefix = body.key;
  for (;;) {
    const site = { file: steps.file[step], line: steps.line[step] };
    const key = keyOfLine(profile, prefix, steps.fn[step], site);
    // The functions that are inlined at one address follow each other.
    const next = step + 1;
    const isInlinedHere = steps.kind[next] === INLINED && steps.frame[next] === steps.frame[step];
    if (next >= steps.end[step] || !isInlinedHere) return key;
    prefix = keyOfCall(analysis, key, next);
    step = next;
  }
}
