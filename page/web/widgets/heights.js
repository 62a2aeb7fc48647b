// Where the rows of a list are. All have one height, but for a few whose text wraps.

/** The height of a row in pixels. The style sheet has the same as `--row`. */
export const ROW_HEIGHT = 22;

export class Heights {
  /** @type {number[]} The indexes of the rows that were measured, in ascending order. */
  #measured = [];
  /** @type {number[]} How much higher than usual the first so many of those are together. */
  #excess = [0];

  /**
   * @param {number} count
   * @param {Map<number, number>} measured Heights by index, in ascending order of that.
   */
  constructor(count, measured) {
    this.count = count;
    this.wrapping = new Set(measured.keys());
    for (const [index, height] of measured) {
      this.#excess.push(this.#excess[this.#measured.length] + height - ROW_HEIGHT);
      this.#measured.push(index);
    }
    this.total = this.topOf(count);
  }

  /** @param {number} index */
  topOf(index) {
    const before = partitionPoint(this.#measured.length, (at) => this.#measured[at] < index);
    return index * ROW_HEIGHT + this.#excess[before];
  }

  /**
   * Returns the index of the row that is so many pixels down, or the count if that is below all.
   *
   * @param {number} offset
   */
  indexAt(offset) {
    return partitionPoint(this.count, (index) => this.topOf(index + 1) <= offset);
  }
}

/**
 * Returns the first index below `count` for which a test fails that holds for all before it.
 *
 * @param {number} count
 * @param {(index: number) => boolean} holds
 */
function partitionPoint(count, holds) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
