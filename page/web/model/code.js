// The machine code of a function, and the links between its instructions and its source lines.

import { NONE } from "./data.js";
import { heaviestStep } from "./flat.js";
import { keyOfCall, keyOfLine } from "./listing.js";
import { INLINED } from "./steps.js";

/** @import { Analysis, Group } from "./analysis.js" */
/** @import { Body, Row, Site } from "./listing.js" */
/** @import { Profile } from "./profile.js" */

/**
 * The part of a body that lies in one real function.
 *
 * @typedef {{ listing: number, host: number, group: Group }} Placement
 */

/**
 * @typedef {object} Instruction
 * @property {number} index Its place in the embedded instructions.
 * @property {boolean} followsGap
 * @property {(Site & { fn: number })[]} chain The listed function and those inlined into it here.
 * @property {Group | null} group
 */

/**
 * Returns the real functions that hold code of a body and have a listing, heaviest first.
 *
 * @param {Analysis} analysis
 * @param {Body} body
 * @returns {Placement[]}
 */
export function placements(analysis, body) {
  const { profile, steps } = analysis;
  const hostOf = (/** @type {number} */ step) => profile.host(steps.routine[step]);
  const listings = analysis.group(body.steps, (step) => profile.routines.listing[hostOf(step)]);
  listings.delete(NONE);
  return Array.from(listings, ([listing, group]) => {
    analysis.cap(group, body.fn);
    return { listing, host: profile.routines.function[hostOf(group.steps[0])], group };
  }).sort((a, b) => b.group.total.weight - a.group.total.weight);
}

/**
 * Returns the instructions of the function `fn` within one real function.
 *
 * @param {Analysis} analysis
 * @param {number} fn
 * @param {Placement} placement
 */
export function instructionsOf(analysis, fn, { listing, host, group }) {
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
    // Debug info knows functions by name alone, so the listing's ids may be those of namesakes.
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
export function belongsTo({ profile, steps }, row) {
  const isCall = row.kind === "call";
  const callee = isCall ? profile.name(row.calls[0].fn) : null;
  // The profile itself tells for an instruction with cost, even if there is no debug info.
  const charged = new Set(
    row.group?.steps.map((step) => {
      const inBody = isCall ? steps.parent[step] : step;
      return profile.frames.instruction[steps.frame[inBody]];
    }),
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
    prefix = keyOfCall(key, steps.fn[next]);
    step = next;
  }
}
