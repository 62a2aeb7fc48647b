// Builds elements. Text from a profile only ever becomes text nodes and attribute values.

/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string | number | boolean | null>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} attributes A string is the class. Null and false are left out.
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (value !== null && value !== false)
      node.setAttribute(name, value === true ? "" : `${value}`);
  }
  setChildren(node, ...children);
  return node;
}

/**
 * @param {HTMLElement} node
 * @param {Child[]} children
 */
export function setChildren(node, ...children) {
  node.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

/**
 * @param {string} label
 * @param {string} title
 * @param {() => void} onClick
 * @param {Attributes} attributes
 */
export function button(label, title, onClick, attributes = {}) {
  const node = element("button", { type: "button", title, ...attributes }, label);
  node.addEventListener("click", onClick);
  return node;
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {(value: string) => void} onChange
 */
export function menu(label, options, onChange) {
  const items = options.map(([value, text]) => element("option", { value }, text));
  const node = element("select", { "aria-label": label }, ...items);
  node.addEventListener("change", () => onChange(node.value));
  return node;
}

/**
 * Says why a view has nothing to show.
 *
 * @param {string} heading
 * @param {string} explanation Text between backticks is set as code.
 */
export function notice(heading, explanation) {
  return element("div", "notice", element("h3", {}, heading), paragraph(explanation));
}

/** @param {string} text Text between backticks is set as code. */
export function paragraph(text) {
  const parts = text.split("`").map((it, index) => (index % 2 ? element("code", {}, it) : it));
  return element("p", {}, ...parts);
}

/**
 * Sizes a canvas for the screen's pixels, clears it, and returns a context that takes CSS pixels.
 *
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Returns a value of the style sheet's theme, for drawing on a canvas.
 *
 * @param {string} name
 */
export function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
