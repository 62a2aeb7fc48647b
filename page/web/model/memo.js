// Keeps the last result of a computation, so that a click redoes only what it changes.

/** @template Result */
export class Memo {
  /** @type {{ keys: unknown[], result: Result } | null} */
  #last = null;

  /**
   * Returns the result of `compute`, which runs only if `keys` differ from those of the last call.
   *
   * @param {unknown[]} keys
   * @param {() => Result} compute
   */
  get(keys, compute) {
    const last = this.#last;
    if (last !== null && keys.every((key, index) => key === last.keys[index])) return last.result;
    const result = compute();
    this.#last = { keys, result };
    return result;
  }
}
