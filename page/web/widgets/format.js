// Writes numbers as `callgrind-report` does.

/** @import { Unit } from "../model/data.js" */
/** @import { Cost, Measure } from "../model/measure.js" */

/** @typedef {[suffix: string, size: number][]} Suffixes */

/** @type {Suffixes} */
const COUNTS = [
  ["", 1],
  ["M", 1e6],
  ["G", 1e9],
  ["T", 1e12],
  ["P", 1e15],
  ["E", 1e18],
];

/** @type {Record<Unit["kind"], Suffixes>} */
const SUFFIXES = {
  count: COUNTS,
  fraction: COUNTS,
  nanoseconds: ["ns", "µs", "ms", "s"].map((it, index) => [it, 1e3 ** index]),
  bytes: ["B", "KiB", "MiB", "GiB", "TiB", "PiB"].map((it, index) => [it, 1024 ** index]),
};

/** What stands for a value that is missing. */
const NO_VALUE = "–";

/**
 * Returns all the digits of an integer, with commas between its thousands.
 *
 * @param {number} value
 */
export function exact(value) {
  return Math.round(value)
    .toString()
    .replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * Rounds a value to three digits and adds its unit: `657ms`, `1.50MiB` or `12.3G`.
 *
 * @param {number} value
 * @param {Unit} unit
 */
export function withUnit(value, { kind, scale }) {
  if (value === 0) return "0";
  const size = kind === "fraction" ? Math.abs(value) / scale : Math.abs(value) * scale;
  const suffixes = SUFFIXES[kind];
  // A size that rounds up to the next unit is shown in that unit.
  const threshold = kind === "count" && size < 1e6 ? 1 : 0.9995;
  const [suffix, unit] = suffixes.findLast(([, it]) => size >= it * threshold) ?? suffixes[0];
  const number = size / unit;
  const isWhole = number >= 99.95 || (unit === 1 && Number.isInteger(number));
  const text = isWhole ? exact(number) : fixed(number, decimalsFor(number));
  return `${value < 0 ? "−" : ""}${text}${suffix}`;
}

/**
 * Returns the number of decimals that gives a number below 100 three digits.
 *
 * @param {number} number
 */
function decimalsFor(number) {
  if (number >= 9.995) return 1;
  return number >= 0.9995 ? 2 : 2 - Math.floor(Math.log10(number));
}

/**
 * As `toFixed`, but a number that lies exactly between two goes to the even one, as in Rust.
 *
 * @param {number} number
 * @param {number} decimals
 */
function fixed(number, decimals) {
  const guardDigits = 40;
  const long = number.toFixed(decimals + guardDigits);
  const [kept, dropped] = [long.slice(0, -guardDigits), long.slice(-guardDigits)];
  return /^50*$/.test(dropped) && /[02468]$/.test(kept) ? kept : number.toFixed(decimals);
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  return withUnit(nanoseconds, { kind: "nanoseconds", scale: 1 });
}

/** @param {number} share */
export function percent(share) {
  return `${fixed(share * 100, 1).replace("-", "−")}%`;
}

/**
 * @param {Measure} measure
 * @param {number | null} value
 */
export function figure(measure, value) {
  if (value === null) return NO_VALUE;
  if (!measure.isRatio) return withUnit(value, measure.event.unit);
  if (Math.abs(value) >= 1000) return withUnit(value, { kind: "count", scale: 1 });
  return value !== 0 && Math.abs(value) < 0.01 ? value.toExponential(2) : fixed(value, 3);
}

/**
 * Returns the figure of a cost, after `≤` if it is only an upper bound.
 *
 * @param {Measure} measure
 * @param {Cost} cost
 */
export function figureOf(measure, cost) {
  return `${cost.isBound && measure.isSum ? "≤" : ""}${figure(measure, measure.value(cost))}`;
}

/**
 * @param {Measure} measure
 * @param {number | null} change
 */
export function signedFigure(measure, change) {
  return `${change !== null && change > 0 ? "+" : ""}${figure(measure, change)}`;
}

/**
 * Returns the share of the whole, or nothing for an event whose values do not add up.
 *
 * @param {Measure} measure
 * @param {Cost} cost
 * @param {Cost} whole
 */
export function share(measure, cost, whole) {
  return measure.isSum && whole.amount !== 0 ? percent(cost.amount / whole.amount) : "";
}

/**
 * Returns `657ms (5.6%)`.
 *
 * @param {Measure} measure
 * @param {Cost} cost
 * @param {Cost} whole
 */
export function figureWithShare(measure, cost, whole) {
  const text = figureOf(measure, cost);
  return measure.isSum && whole.amount !== 0 ? `${text} (${share(measure, cost, whole)})` : text;
}

/**
 * Returns the change from the baseline in percent of it, or a word if that cannot be said.
 *
 * @param {Measure} measure
 * @param {Cost} cost
 */
export function relativeChange(measure, cost) {
  const [now, old] = [measure.value(cost), measure.oldValue(cost)];
  if (now === old || (!now && !old)) return "";
  if (!old) return "new";
  if (now === null || (now === 0 && measure.isSum)) return "gone";
  const change = (now - old) / Math.abs(old);
  if (change >= 9) return `×${(now / old).toFixed(0)}`;
  return `${change > 0 ? "+" : "−"}${Math.abs(change * 100).toFixed(1)}%`;
}

/**
 * Returns `1 call` or `2,000 calls`.
 *
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * The outermost namespace, package or type of a name. A closure or a compiler's suffix means
 * nothing without the function before it, so that function does not count as one.
 */
export const NAMESPACE =
  /^(?:[\w$]+(?:<[^<>]*>)?|<[^<>]*>)(?:::|\.|\/)(?![{(\d]|(?:cold|part|isra|constprop|lto_priv|llvm)\b|$)/;
