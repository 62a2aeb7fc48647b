// How the values of one event combine, and what they mean once they are combined.

/** @import { Term, Values } from "./data.js" */
/** @import { Profile } from "./profile.js" */

/**
 * The cost of something, in the profile and in its baseline.
 *
 * `amount` combines by the event's aggregate. `weight` always adds up, so that it can give a bar its
 * width. For a sum the two are the same. For a ratio they are the dividend and the divisor, and for
 * a minimum or maximum the weight is the value of the sum that was measured along with it.
 *
 * @typedef {object} Cost
 * @property {number} amount
 * @property {number} weight
 * @property {number} oldAmount
 * @property {number} oldWeight
 * @property {boolean} isBound Whether a sum is only an upper bound.
 */

/** @typedef {{ amount: Float64Array, weight: Float64Array }} Side */

/**
 * Many costs, as arrays. For a sum, `weight` is the very same array as `amount`.
 *
 * @typedef {{ now: Side, old: Side | null }} Costs
 */

const AGGREGATES = {
  sum: { blank: 0, combine: add },
  ratio: { blank: 0, combine: add },
  min: { blank: Infinity, combine: Math.min },
  max: { blank: -Infinity, combine: Math.max },
};

export class Measure {
  /**
   * @param {Profile} profile
   * @param {number} index The event.
   */
  constructor(profile, index) {
    const { events, baseline } = profile.data;
    this.profile = profile;
    this.index = index;
    this.event = events[index];
    this.isSum = this.event.aggregate === "sum";
    this.isRatio = this.event.aggregate === "ratio";
    this.compares = Boolean(baseline?.verdicts[index]);
    /** How many runs are added up on each side. A sum is shown as their mean. */
    this.runs = { now: baseline?.newRuns ?? 1, old: baseline?.oldRuns ?? 1 };
    this.blank = AGGREGATES[this.event.aggregate].blank;
    /** @type {(a: number, b: number) => number} */
    this.combine = AGGREGATES[this.event.aggregate].combine;

    /** @type {Term[]} */
    this.amountTerms = this.isRatio ? this.event.dividend : [[1, index]];
    /** @type {Term[]} Without terms, each row weighs 1. */
    this.weightTerms = this.isRatio ? this.event.divisor : this.amountTerms;
    if (!this.isSum && !this.isRatio) this.weightTerms = companionOf(profile, index);
  }

  /** What gives bars their widths, if this event is not a sum. */
  get weightName() {
    const { events } = this.profile.data;
    return this.weightTerms.map(([, event]) => events[event].label).join(" and ") || "rows";
  }

  /** @returns {Cost} */
  newCost() {
    return { amount: this.blank, weight: 0, oldAmount: this.blank, oldWeight: 0, isBound: false };
  }

  /**
   * Returns a cost of the new build, if this event is a sum.
   *
   * @param {number} amount
   * @returns {Cost}
   */
  costOf(amount) {
    return { ...this.newCost(), amount, weight: amount };
  }

  /**
   * @param {number} length
   * @returns {Costs}
   */
  newCosts(length) {
    const side = () => {
      const amount = new Float64Array(length).fill(this.blank);
      return { amount, weight: this.isSum ? amount : new Float64Array(length) };
    };
    return { now: side(), old: this.compares ? side() : null };
  }

  /**
   * Reads this event's costs from the rows of an embedded table.
   *
   * @param {Values} table
   * @param {number} length
   */
  read(table, length) {
    const amounts = this.#linearCombination(table, length, this.amountTerms);
    const weights = this.isSum ? amounts : this.#linearCombination(table, length, this.weightTerms);
    const costs = this.newCosts(length);
    for (let row = 0; row < length; row++) {
      const side = row < table.firstOfBaseline ? costs.now : costs.old;
      if (side === null) break;
      if (Number.isNaN(amounts[row])) continue;
      side.weight[row] = weights[row] || 0;
      side.amount[row] = amounts[row];
    }
    return costs;
  }

  /**
   * @param {Values} table
   * @param {number} length
   * @param {Term[]} terms
   */
  #linearCombination(table, length, terms) {
    const sums = new Float64Array(length).fill(terms.length === 0 ? 1 : 0);
    for (const [factor, event] of terms) {
      const values = this.profile.values(table.values[event]);
      for (let row = 0; row < length; row++) sums[row] += factor * values[row];
    }
    return sums;
  }

  /**
   * Combines `source[from]` into `target[to]` for each pair of `from` and `to = targets[from]`, last
   * first. A negative `to` is skipped. If the two are the same, that sums a tree up to its root.
   *
   * @param {Costs} target
   * @param {Costs} source
   * @param {Int32Array} targets
   */
  scatter(target, source, targets) {
    for (const side of /** @type {const} */ (["now", "old"])) {
      const [into, out] = [target[side], source[side]];
      if (into === null || out === null) continue;
      scatterWith(add, into.weight, out.weight, targets);
      if (!this.isSum) scatterWith(this.combine, into.amount, out.amount, targets);
    }
  }

  /**
   * Combines one of `costs` into `cost`.
   *
   * @param {Cost} cost
   * @param {Costs} costs
   * @param {number} index
   */
  add(cost, { now, old }, index) {
    cost.amount = this.combine(cost.amount, now.amount[index]);
    cost.weight += now.weight[index];
    if (old === null) return;
    cost.oldAmount = this.combine(cost.oldAmount, old.amount[index]);
    cost.oldWeight += old.weight[index];
  }

  /**
   * @param {Costs} costs
   * @param {number} index
   */
  at(costs, index) {
    const cost = this.newCost();
    this.add(cost, costs, index);
    return cost;
  }

  /**
   * Whether one of `costs` holds anything.
   *
   * @param {Costs} costs
   * @param {number} index
   */
  has({ now, old }, index) {
    if (now.weight[index] !== 0 || now.amount[index] !== this.blank) return true;
    return old !== null && (old.weight[index] !== 0 || old.amount[index] !== this.blank);
  }

  /**
   * Lowers the sums in `cost` to those of `bound`, where these are positive.
   *
   * @param {Cost} cost
   * @param {Cost} bound
   */
  cap(cost, bound) {
    cost.weight = capped(cost.weight, bound.weight);
    cost.oldWeight = capped(cost.oldWeight, bound.oldWeight);
    if (this.blank !== 0) return;
    cost.amount = capped(cost.amount, bound.amount);
    cost.oldAmount = capped(cost.oldAmount, bound.oldAmount);
  }

  /**
   * The figure to show, or null if there is none. This is where a ratio is divided.
   *
   * @param {Cost} cost
   */
  value(cost) {
    return this.#figure(cost.amount, cost.weight, this.runs.now);
  }

  /** @param {Cost} cost */
  oldValue(cost) {
    return this.#figure(cost.oldAmount, cost.oldWeight, this.runs.old);
  }

  /** @param {Cost} cost */
  change(cost) {
    const [now, old] = [this.value(cost), this.oldValue(cost)];
    return now === null || old === null ? null : now - old;
  }

  /**
   * @param {number} amount
   * @param {number} weight
   * @param {number} runs
   */
  #figure(amount, weight, runs) {
    if (this.isSum) return Math.round(amount / runs);
    const figure = this.isRatio ? amount / weight : amount;
    return Number.isFinite(figure) ? figure : null;
  }

  /**
   * A number that is larger for a more remarkable cost: a larger sum of either sign, a lower
   * minimum, or a higher maximum or ratio.
   *
   * @param {Cost} cost
   */
  rank(cost) {
    const value = this.value(cost);
    if (value === null) return -Number.MAX_VALUE;
    if (this.isSum) return Math.abs(value);
    return this.event.aggregate === "min" ? -value : value;
  }

  /**
   * Orders two costs, the more remarkable first.
   *
   * @param {Cost} a
   * @param {Cost} b
   */
  compare(a, b) {
    const [first, second] = [this.rank(a), this.rank(b)];
    return first === second ? Math.abs(b.weight) - Math.abs(a.weight) : second - first;
  }

  /**
   * How remarkable `cost` is beside `whole`, from 0 to 1. For a ratio, that of the whole is 0.5.
   *
   * @param {Cost} cost
   * @param {Cost} whole
   */
  heat(cost, whole) {
    const [value, reference] = [this.value(cost), this.value(whole)];
    if (value === null || reference === null) return 0;
    let heat = value / reference;
    if (this.isRatio) heat = value / (value + reference);
    if (this.event.aggregate === "min") heat = value === reference ? 1 : reference / value;
    return Math.min(1, Math.abs(heat) || 0);
  }
}

/**
 * Returns the sum that has values in most nearly the same rows as a minimum or maximum does, such as
 * the time of all waits for the longest wait. Of equals, one in the same unit wins.
 *
 * @param {Profile} profile
 * @param {number} extreme
 * @returns {Term[]}
 */
function companionOf(profile, extreme) {
  const { events, rows } = profile.data;
  const extremes = profile.values(rows.values[extreme]);
  let [best, fewest] = [-1, Infinity];
  for (const [index, { aggregate, unit }] of events.entries()) {
    if (aggregate !== "sum") continue;
    const sums = profile.values(rows.values[index]);
    let mismatches = unit.kind === events[extreme].unit.kind ? 0 : 0.5;
    for (let row = 0; row < sums.length; row++) {
      if (Number.isNaN(extremes[row]) === Boolean(sums[row])) mismatches++;
    }
    if (mismatches < fewest) [best, fewest] = [index, mismatches];
  }
  return best < 0 ? [] : [[1, best]];
}

/**
 * @param {number} a
 * @param {number} b
 */
function add(a, b) {
  return a + b;
}

/**
 * @param {number} value
 * @param {number} bound
 */
function capped(value, bound) {
  return bound > 0 ? Math.min(value, bound) : value;
}

/**
 * @param {(a: number, b: number) => number} combine
 * @param {Float64Array} target
 * @param {Float64Array} source
 * @param {Int32Array} targets
 */
function scatterWith(combine, target, source, targets) {
  for (let from = targets.length - 1; from >= 0; from--) {
    const to = targets[from];
    if (to >= 0) target[to] = combine(target[to], source[from]);
  }
}
