// The data that the Rust side embeds in the page. `page/src/data.rs` has the same types, and
// describes each field.

/** @typedef {string} Column Integers, as `decodeColumn` reads them. */

/**
 * @typedef {object} Unit
 * @property {"count" | "fraction" | "nanoseconds" | "bytes"} kind
 * @property {number} scale
 */

/** @typedef {[factor: number, event: number]} Term */

/**
 * @typedef {object} EventData
 * @property {string} name
 * @property {string} label
 * @property {string | null} description
 * @property {"sum" | "min" | "max" | "ratio"} aggregate
 * @property {Unit} unit
 * @property {Term[]} dividend
 * @property {Term[]} divisor
 * @property {boolean} inBaseline
 */

/**
 * @typedef {object} Decision
 * @property {number} caller
 * @property {number} line
 * @property {number} callee
 * @property {string} summary
 * @property {string[]} details
 */

/**
 * @typedef {object} InliningChange
 * @property {string} caller
 * @property {string} callee
 * @property {number | null} function
 * @property {string | null} file
 * @property {number | null} line
 * @property {boolean} isInlined
 * @property {string | null} reason
 */

/**
 * @typedef {object} Baseline
 * @property {string} title
 * @property {InliningChange[]} inlining
 * @property {number[]} noise
 */

/** @typedef {{ values: Column[], firstOfBaseline: number }} Values */
/** @typedef {{ file: number, foundAt: string, text: string }} Source */
/** @typedef {{ thread: number, pairs: string[] }} Labels */
/** @typedef {{ start: number, end: number }} Listing */
/** @typedef {"notFound" | "notSourceCode" | "noAddresses" | "noFile"} Omission */

/**
 * @typedef {object} Data
 * @property {string} title
 * @property {string[]} notes
 * @property {EventData[]} events
 * @property {number} defaultEvent
 * @property {boolean} hasStacks
 * @property {boolean} countsCalls
 * @property {string[]} objects
 * @property {{ path: string[], isLibrary: Column }} files
 * @property {Source[]} sources
 * @property {boolean} embedsSource
 * @property {[file: number, why: Omission][]} omittedSources
 * @property {{ name: string[], short: string[] } & Record<"file" | "line" | "object" | "isOwn", Column>} functions
 * @property {Record<"function" | "parent" | "callFile" | "callLine" | "codeBytes" | "listing", Column>} routines
 * @property {Record<"routine" | "file" | "line" | "instruction", Column>} frames
 * @property {Record<"parent" | "frame", Column>} nodes
 * @property {Values & Record<"node" | "labels" | "slice" | "calls", Column>} rows
 * @property {Values & Record<"function" | "isBound" | "mayRecurse", Column>} inclusive
 * @property {number[]} abridged
 * @property {string[]} threads
 * @property {Labels[]} labels
 * @property {number | null} sliceWidth
 * @property {Listing[]} listings
 * @property {[routine: number, why: Omission][]} omittedCode
 * @property {Record<"address" | "text" | "target", string[]> & Record<"scope" | "followsGap", Column>} instructions
 * @property {Record<"parent" | "function" | "file" | "line", Column>} scopes
 * @property {Decision[]} decisions
 * @property {Baseline | null} baseline
 */

/** Stands for a missing index, such as the parent of a root. */
export const NONE = -1;

const FIRST_DIGIT = "?".charCodeAt(0);
const BASE = 32;

/**
 * Reads the integers of a column. A missing value becomes NaN.
 *
 * Each character holds five bits, lowest first, and a sixth that says whether more follow. The
 * lowest bit of an integer is its sign, and minus zero means that it is missing.
 *
 * @param {Column} column
 */
export function decodeColumn(column) {
  const values = new Float64Array(column.length);
  let count = 0;
  let at = 0;
  while (at < column.length) {
    let digit = column.charCodeAt(at++) - FIRST_DIGIT;
    const isNegative = (digit & 1) === 1;
    let size = (digit % BASE) >> 1;
    // Values have up to 64 bits, which is too many for JavaScript's shifts.
    for (let scale = BASE / 2; digit >= BASE; scale *= BASE) {
      digit = column.charCodeAt(at++) - FIRST_DIGIT;
      size += (digit % BASE) * scale;
    }
    values[count++] = isNegative ? -size || NaN : size;
  }
  return values.subarray(0, count);
}

/**
 * Reads a column of indexes or line numbers. A missing one becomes `NONE`.
 *
 * @param {Column} column
 */
export function decodeIndexes(column) {
  const values = decodeColumn(column);
  const indexes = new Int32Array(values.length);
  for (let at = 0; at < values.length; at++) {
    indexes[at] = Number.isNaN(values[at]) ? NONE : values[at];
  }
  return indexes;
}

/**
 * Unpacks the data, which is gzipped JSON in base64.
 *
 * @param {string} base64
 * @returns {Promise<Data>}
 */
export async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) {
    bytes[at] = binary.charCodeAt(at);
  }
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}
