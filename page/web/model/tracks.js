// The cost of each thread over time.

import { NONE } from "./data.js";

/** @import { Analysis } from "./analysis.js" */
/** @import { Cost } from "./measure.js" */

/**
 * @typedef {object} Track
 * @property {number} thread `NONE` for all the selected threads together.
 * @property {Cost[]} slices
 * @property {Cost} total The cost within the selected span.
 */

/**
 * Returns a track for the selected threads together, and one for each thread, busiest first.
 *
 * The tracks follow the patterns and the label, but show all threads and all time, since these are
 * chosen on them.
 *
 * @param {Analysis} analysis
 */
export function tracksOf({ profile, measure, rowCosts, isNodeKept, selection }) {
  const { rows, data, sliceCount } = profile;
  /** @type {(thread: number) => Track} */
  const newTrack = (thread) => ({
    thread,
    slices: Array.from({ length: sliceCount }, () => measure.newCost()),
    total: measure.newCost(),
  });
  const together = newTrack(NONE);
  const threads = data.threads.map((_, thread) => newTrack(thread));
  const tracksOfLabels = data.labels.map(({ thread, pairs }) => {
    if (selection.label !== "" && !pairs.includes(selection.label)) return [];
    const isSelected = selection.threads.length === 0 || selection.threads.includes(thread);
    return isSelected ? [threads[thread], together] : [threads[thread]];
  });

  const [first, end] = selection.slices ?? [NONE, Infinity];
  const activity = threads.map(() => measure.newCost());
  for (let row = 0; row < rows.node.length; row++) {
    const slice = rows.slice[row];
    measure.add(activity[data.labels[rows.labels[row]].thread], rowCosts, row);
    if (!isNodeKept[rows.node[row]]) continue;
    for (const track of tracksOfLabels[rows.labels[row]]) {
      if (slice !== NONE) measure.add(track.slices[slice], rowCosts, row);
      if (slice >= first && slice < end) measure.add(track.total, rowCosts, row);
    }
  }
  // The order ignores the selection, so that tracks stay where they are while it changes.
  threads.sort((a, b) => measure.compare(activity[a.thread], activity[b.thread]));
  return { together, threads };
}
