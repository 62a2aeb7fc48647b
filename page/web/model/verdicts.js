// Which differences from the baseline are changes. The statistics are those of `callgrind-diff`,
// which has judged the self cost and the total of each function.

import { ROOT } from "./profile.js";

/** @import { Cost, Measure } from "./measure.js" */

/** @typedef {"more" | "less" | "noise"} Verdict What cannot be judged is `noise` too. */

export class Verdicts {
  #measure;
  #changes;

  /** @param {Measure} measure */
  constructor(measure) {
    const judged = measure.profile.data.baseline?.verdicts[measure.index];
    this.#measure = measure;
    this.#changes = { self: new Map(judged?.self), total: new Map(judged?.total) };
    if (judged?.whole) this.#changes.total.set(ROOT, judged.whole);
    /** Whether every difference is a change. */
    this.isExact = judged?.isExact ?? true;
  }

  /**
   * Judges all or a part of a function's cost, such as that on one line or below one caller. A part
   * has changed if the function has, and by itself moves it further than noise could.
   *
   * @param {Cost} cost
   * @param {number} fn
   * @param {"self" | "total"} kind
   * @returns {Verdict}
   */
  of(cost, fn, kind) {
    const change = this.#measure.change(cost);
    // The difference of two upper bounds says nothing.
    if (!change || (cost.isBound && this.#measure.isSum)) return "noise";
    const whole = this.#changes[kind].get(fn);
    const isBeyondNoise = whole?.isRise === change > 0 && Math.abs(change) > whole.margin;
    if (!this.isExact && !isBeyondNoise) return "noise";
    return change > 0 ? "more" : "less";
  }
}
