// The handle between two panes, which shares out the height.

import { element } from "./dom.js";

const KEY_STEP = 0.05;
const LEAST_SHARE = 0.1;

/**
 * Returns the two panes, one above the other, with a handle between them.
 *
 * @param {HTMLElement} upper
 * @param {HTMLElement} lower
 * @param {number} share How much of the height the upper pane has at first.
 */
export function splitPanes(upper, lower, share) {
  const label = "Height of the upper pane";
  const handle = element("div", {
    class: "splitter",
    role: "separator",
    tabindex: 0,
    "aria-label": label,
  });
  const root = element("main", {}, upper, handle, lower);
  const resize = (/** @type {number} */ wanted) => {
    share = Math.max(LEAST_SHARE, Math.min(wanted, 1 - LEAST_SHARE));
    upper.style.flex = `0 0 ${share * 100}%`;
    handle.setAttribute("aria-valuenow", `${Math.round(share * 100)}`);
  };
  handle.addEventListener("pointerdown", ({ pointerId }) => handle.setPointerCapture(pointerId));
  handle.addEventListener("pointermove", ({ pointerId, clientY }) => {
    if (!handle.hasPointerCapture(pointerId)) return;
    const { top, height } = root.getBoundingClientRect();
    resize((clientY - top) / height);
  });
  handle.addEventListener("keydown", ({ key }) => {
    resize(share + KEY_STEP * (Number(key === "ArrowDown") - Number(key === "ArrowUp")));
  });
  resize(share);
  return root;
}
