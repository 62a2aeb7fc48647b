// The top of the page: what was profiled, its total, and the controls that change the figures.

import { ROOT } from "../model/profile.js";
import { faultOf, leavesOutSamples } from "../model/selection.js";
import { patternsIn } from "../state.js";
import { button, element, menu, setChildren } from "../widgets/dom.js";
import { exact, figure, percent, relativeChange } from "../widgets/format.js";

/** @import { Profile } from "../model/profile.js" */
/** @import { Navigate, Scene, State } from "../state.js" */

/** @type {[string, string][]} */
const INLINE_MODES = [
  ["frames", "as frames"],
  ["own", "own code as frames"],
  ["caller", "on the calling line"],
  ["off", "on its own line"],
];

const PATTERNS = /** @type {const} */ ([
  ["focus", "Focus", "Keep only the stacks with a function that matches this regular expression"],
  ["ignore", "Ignore", "Drop the stacks with a function that matches this regular expression"],
  ["fold", "Fold", "Charge the functions that match this regular expression to their callers"],
  ["only", "Only", "Charge all but the matching functions to their callers, as in file=^src/"],
]);

const NEEDS_STACKS = "This needs stacks, and the profile has only a call graph";

export class Toolbar {
  #total = element("div", "total");
  #event;
  #inline;
  #label;
  #patterns;
  /** @type {State | null} */
  #state = null;

  /**
   * @param {Profile} profile
   * @param {Navigate} go
   * @param {() => void} toggleTheme
   */
  constructor(profile, go, toggleTheme) {
    const { data } = profile;
    /** @type {[string, string][]} */
    const events = data.events.map(({ name, label, aggregate }) => [
      name,
      aggregate === "sum" ? label : `${label} (${aggregate})`,
    ]);
    this.#event = menu("Event", events, (event) => go({ event }));
    this.#inline = menu("Inlined code", INLINE_MODES, (inline) =>
      go({ inline, zoom: "", open: "" }),
    );

    const pairs = [...new Set(data.labels.flatMap((labels) => labels.pairs))].sort();
    /** @type {[string, string][]} */
    const labels = [
      ["", "any"],
      ...pairs.map((pair) => /** @type {[string, string]} */ ([pair, pair])),
    ];
    this.#label = menu("Label", labels, (label) => go({ label }));

    this.#patterns = PATTERNS.map(([key, placeholder, help]) => {
      const title = data.hasStacks ? help : NEEDS_STACKS;
      const attributes = { type: "search", placeholder, title, "aria-label": placeholder };
      const input = element("input", {
        ...attributes,
        spellcheck: "false",
        disabled: !data.hasStacks,
      });
      const apply = () => {
        const others = patternsIn(this.#state?.[key] ?? "").slice(1);
        go({ [key]: patternsIn([input.value, ...others].join("\n")).join("\n"), zoom: "" });
      };
      input.addEventListener("change", apply);
      // The button that empties the field reports no change.
      input.addEventListener("input", () => input.value === "" && apply());
      return { key, input };
    });

    const title = data.baseline ? `${data.title} against ${data.baseline.title}` : data.title;
    this.root = element(
      "header",
      "toolbar",
      element("h1", { title }, title),
      this.#total,
      this.#event,
      element("span", "stretch"),
      profile.hasInlinedCode && element("label", {}, "Inlined code", this.#inline),
      pairs.length > 0 && element("label", {}, "Label", this.#label),
      ...this.#patterns.map(({ input }) => input),
      button("◐", "Switch between light and dark", toggleTheme, { "aria-label": "Theme" }),
    );
  }

  /** @param {Scene} scene */
  update({ analysis, state }) {
    const { measure, whole, selection, rowCosts } = analysis;
    this.#state = state;
    const value = measure.value(whole);
    const isPart = measure.isSum && leavesOutSamples(selection);
    const all = isPart ? rowCosts.now.amount.reduce((sum, amount) => sum + amount, 0) : 0;
    const change = measure.compares ? relativeChange(measure, whole) : "";
    const verdict = analysis.judge(whole, ROOT, "total");
    const doubt = verdict === "noise" ? "This cannot be told from noise" : null;
    const title = value === null || measure.isRatio ? null : exact(value);
    setChildren(
      this.#total,
      measure.compares && element("span", "muted", `${figure(measure, measure.oldValue(whole))} →`),
      element("b", { title, "data-value": value }, figure(measure, value)),
      change !== "" &&
        element("span", { class: verdict, title: doubt }, doubt ? `~ ${change}` : change),
      all !== 0 && element("span", "muted", `${percent(whole.amount / all)} of all`),
    );
    this.#event.value = measure.event.name;
    this.#event.title = measure.event.description ?? "";
    this.#inline.value = selection.inline;
    this.#label.value = selection.label;
    for (const { key, input } of this.#patterns) {
      const [pattern = ""] = patternsIn(state[key]);
      input.value = pattern;
      input.setCustomValidity(faultOf(pattern) ?? "");
    }
  }
}
