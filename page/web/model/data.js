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
 * @property {boolean} describesCode
 * @property {Unit} unit
 * @property {Term[]} dividend
 * @property {Term[]} divisor
 */

/**
 * @typedef {object} Decision
 * @property {number} caller
 * @property {number} line
 * @property {number} callee
 * @property {boolean} isInlined
 * @property {string} summary
 * @property {string | null} remedy
 * @property {string[]} details
 */

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {number} function
 * @property {number} file
 * @property {number} line
 * @property {number} cost
 * @property {boolean} isEstimate
 * @property {string[]} evidence
 * @property {string} summary
 * @property {string} reason
 * @property {string | null} remedy
 * @property {number[]} instructions
 */

/** @typedef {{ kind: string, cost: number, lines: number }} KindTotal */

/**
 * @typedef {object} Findings
 * @property {Finding[]} list
 * @property {KindTotal[]} kinds
 * @property {number} covered
 * @property {number} own
 * @property {number} total
 */

/**
 * @typedef {object} InliningChange
 * @property {string} caller
 * @property {string} callee
 * @property {number | null} function
 * @property {number} file
 * @property {number} line
 * @property {boolean} isInlined
 * @property {number | null} cost
 * @property {[old: number, now: number] | null} calls
 * @property {string | null} reason
 * @property {string | null} remedy
 */

/** @typedef {{ isRise: boolean, margin: number }} Significant */

/**
 * @typedef {object} EventVerdicts
 * @property {boolean} isExact
 * @property {Significant | null} whole
 * @property {[fn: number, change: Significant][]} self
 * @property {[fn: number, change: Significant][]} total
 */

/**
 * @typedef {object} Baseline
 * @property {string} title
 * @property {number} oldRuns
 * @property {number} newRuns
 * @property {string} total
 * @property {string | null} method
 * @property {string | null} blindness
 * @property {{ function: number, text: string }[]} causes
 * @property {boolean} leadsWithInlining
 * @property {number[]} changed
 * @property {number} withinNoise
 * @property {(EventVerdicts | null)[]} verdicts
 * @property {InliningChange[]} inlining
 * @property {number[]} withoutOldText
 */

/** @typedef {{ values: Column[], firstOfBaseline: number }} Values */
/** @typedef {{ file: number, foundAt: string, text: string }} Source */
/** @typedef {{ thread: number, pairs: string[] }} Labels */
/** @typedef {{ start: number, end: number }} Listing */
/** @typedef {"notFound" | "otherVersion" | "notSourceCode" | "noAddresses" | "noFile"} Omission */

/**
 * @typedef {object} Data
 * @property {string} title
 * @property {string[]} notes
 * @property {string[]} caveats
 * @property {"valgrind" | "converted" | "other"} profiler
 * @property {EventData[]} events
 * @property {number} defaultEvent
 * @property {boolean} hasOwnMode
 * @property {boolean} hasStacks
 * @property {boolean} countsCalls
 * @property {{ path: string[], isSystem: Column, isKernel: Column }} objects
 * @property {{ path: string[], isLibrary: Column, isOld: Column }} files
 * @property {Source[]} sources
 * @property {boolean} embedsSource
 * @property {[file: number, why: Omission][]} omittedSources
 * @property {[file: number, doubt: string][]} doubtfulSources
 * @property {{ name: string[], short: string[] } & Record<"file" | "line" | "object" | "isOwn" | "isInterrupt", Column>} functions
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
 * @property {Findings | null} findings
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
