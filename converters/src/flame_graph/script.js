// Fits the picture to the window, zooms into a box that is clicked, and searches.
"use strict";

/**
 * @typedef {object} Box
 * @property {Element} group
 * @property {Element} title
 * @property {Element} rect
 * @property {Element} text
 * @property {number} left
 * @property {number} right
 * @property {number} width
 * @property {number} y
 * @property {string} name
 * @property {string[]} labels Ever shorter forms of the name.
 */

const svg = document.documentElement;
const [graph, header, details, labelList] = ["frames", "header", "details", "labels"].map(
  (id) => /** @type {Element} */ (document.getElementById(id)),
);
/** @type {(element: Element, name: string) => number} */
const number = (element, name) => Number(element.getAttribute(name));
const margin = number(graph, "x");
const padding = number(graph, "fg:padding");
const characterWidth = number(graph, "fg:character");
const shortestCut = number(graph, "fg:shortest");

const functions = Array.from(labelList.children, (element) => {
  const [name, ...labels] = element.textContent.split("\n");
  return { name, labels };
});

/** @type {Map<Element | null, Box>} The boxes come row by row, and the first is the root. */
const boxes = new Map();
for (const group of graph.children) {
  const [title, rect, text] = group.children;
  const [left, width, y] = ["fg:x", "fg:w", "y"].map((name) => number(rect, name));
  const { name, labels } = functions[number(rect, "fg:labels")];
  boxes.set(group, { group, title, rect, text, left, right: left + width, width, y, name, labels });
}
const [root] = boxes.values();

let zoomed = root;
let message = "Click a box to zoom, and press Escape to zoom out.";

/**
 * The longest of `labels` that fits in `pixels`, cut if none does.
 *
 * @param {string[]} labels
 * @param {number} pixels
 */
function fit(labels, pixels) {
  const room = Math.floor((pixels - 2 * padding) / characterWidth);
  const fitting = labels.find((label) => label.length <= room);
  if (fitting !== undefined) return fitting;
  if (room < shortestCut) return "";
  return [...labels[labels.length - 1]].slice(0, room - 1).join("") + "…";
}

/** Draws the zoomed box and what is below it across the window, under its ancestors. */
function draw() {
  const pixels = Math.max(svg.clientWidth - 2 * margin, 0);
  graph.setAttribute("width", `${pixels}`);
  field.setAttribute("x", `${margin + pixels - number(field, "width")}`);
  for (const box of boxes.values()) {
    const isShown = box.left < zoomed.right && box.right > zoomed.left;
    box.group.classList.toggle("hidden", !isShown);
    if (!isShown) continue;

    const isAncestor = box.y < zoomed.y;
    const left = isAncestor ? 0 : (box.left - zoomed.left) / zoomed.width;
    const width = isAncestor ? 1 : box.width / zoomed.width;
    box.group.classList.toggle("ancestor", isAncestor);
    box.rect.setAttribute("x", `${100 * left}%`);
    box.rect.setAttribute("width", `${100 * width}%`);
    box.text.setAttribute("x", `${100 * left}%`);
    box.text.textContent = fit(box.labels, width * pixels);
  }
}

/** @param {Box} box */
function zoom(box) {
  zoomed = box;
  draw();
}

/**
 * A test for names. Text that is no regular expression, such as `operator(`, is taken as it is.
 *
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcher(query) {
  try {
    const pattern = new RegExp(query);
    return (name) => pattern.test(name) || name.includes(query);
  } catch {
    return (name) => name.includes(query);
  }
}

/**
 * Marks the boxes that match, and says how much of the width they cover.
 *
 * @param {string} query
 */
function search(query) {
  const matches = query === "" ? () => false : matcher(query);
  const found = [];
  for (const box of boxes.values()) {
    const isMatch = box !== root && (matches(box.name) || box.labels.some(matches));
    box.group.classList.toggle("matched", isMatch);
    if (isMatch) found.push(box);
  }

  // A match below another one adds nothing to the width.
  let covered = 0;
  let end = 0;
  for (const box of found.sort((a, b) => a.left - b.left)) {
    covered += Math.max(box.right - Math.max(box.left, end), 0);
    end = Math.max(end, box.right);
  }
  const share = ((100 * covered) / root.width).toFixed(2);
  message = query === "" ? "" : `Matches cover ${share}% of the whole width.`;
  details.textContent = message;
}

/**
 * A box's figures, after as much of its name as fits on the line.
 *
 * @param {Box} box
 */
function describe(box) {
  const whole = box.title.textContent;
  const figures = whole.slice(whole.lastIndexOf(" ("));
  const room = svg.clientWidth - 2 * margin - figures.length * characterWidth;
  return fit([box.name, ...box.labels], room) + figures;
}

// The search field is made here, so that a viewer without scripts does not show a dead one.
const field = document.createElementNS(svg.namespaceURI, "foreignObject");
const input = /** @type {HTMLInputElement} */ (
  document.createElementNS("http://www.w3.org/1999/xhtml", "input")
);
for (const [name, value] of Object.entries({ y: 6, width: 220, height: 24 })) {
  field.setAttribute(name, `${value}`);
}
input.placeholder = "Search (Ctrl-F)";
input.setAttribute("aria-label", "Search for functions by regular expression");
field.append(input);
header.append(field);

/** @param {Event} event */
const boxAt = (event) => boxes.get(/** @type {Element} */ (event.target).closest("g"));
graph.addEventListener("click", (event) => zoom(boxAt(event) ?? root));
graph.addEventListener("mouseover", (event) => {
  const box = boxAt(event);
  if (box) details.textContent = describe(box);
});
graph.addEventListener("mouseout", () => (details.textContent = message));
input.addEventListener("input", () => search(input.value));
addEventListener("resize", draw);
addEventListener("scroll", () => header.setAttribute("transform", `translate(0 ${scrollY})`));
addEventListener("keydown", (event) => {
  if (event.key === "f" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    input.focus({ preventScroll: true });
  } else if (event.key === "Escape") {
    zoom(root);
  }
});

svg.removeAttribute("viewBox");
svg.setAttribute("width", "100%");
details.textContent = message;
draw();
