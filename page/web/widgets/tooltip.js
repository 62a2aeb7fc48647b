// The box that describes what the pointer is over on a canvas.

import { element, setChildren } from "./dom.js";
import { figure, figureWithShare, relativeChange } from "./format.js";

/** @import { Analysis } from "../model/analysis.js" */
/** @import { Cost } from "../model/measure.js" */
/** @import { Child } from "./dom.js" */

/** The distance from the pointer and from the window's edges, in pixels. */
const MARGIN = 14;

const box = element("div", { class: "tooltip", role: "tooltip", hidden: true });

/**
 * @param {MouseEvent} pointer
 * @param {Child[]} content
 */
export function showTooltip({ clientX, clientY }, ...content) {
  if (!box.isConnected) document.body.append(box);
  setChildren(box, ...content);
  box.hidden = false;
  const left = Math.min(clientX + MARGIN, innerWidth - box.offsetWidth - MARGIN);
  const fitsBelow = clientY + box.offsetHeight + 2 * MARGIN < innerHeight;
  const top = fitsBelow ? clientY + MARGIN : clientY - box.offsetHeight - MARGIN;
  box.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

export function hideTooltip() {
  box.hidden = true;
}

/**
 * Returns `Total 657ms (5.6%)` and, in a comparison, what that was before.
 *
 * @param {Analysis} analysis
 * @param {string} label
 * @param {Cost} cost
 */
export function costLine({ measure, whole }, label, cost) {
  const change = measure.compares ? relativeChange(measure, cost) : "";
  const before = `was ${figure(measure, measure.oldValue(cost))}, ${change}`;
  return element(
    "div",
    "fact",
    element("span", "muted", label),
    element("b", {}, figureWithShare(measure, cost, whole)),
    change !== "" && element("span", "muted", before),
  );
}
