// What a reader must know to take the figures rightly. It stands above all views.

import { faultOf } from "../model/selection.js";
import { PATTERN_KEYS, patternsIn } from "../state.js";
import { button, element, setChildren } from "../widgets/dom.js";

/** @import { Navigate, Scene } from "../state.js" */

export class Banner {
  #go;
  root = element("div", { class: "banner", role: "status" });

  /** @param {Navigate} go */
  constructor(go) {
    this.#go = go;
  }

  /** @param {Scene} scene */
  update({ profile: { data }, analysis: { measure }, state }) {
    const lacksEvent = data.baseline !== null && !measure.compares;
    const uncompared = `The baseline has no ${measure.event.label}, so nothing is compared.`;
    const sentences = [...data.caveats, ...(lacksEvent ? [uncompared] : [])];
    const patterns = PATTERN_KEYS.flatMap((key) => this.#patterns(key, patternsIn(state[key])));
    setChildren(this.root, ...sentences.map((text) => element("p", {}, text)), ...patterns);
  }

  /**
   * Shows the patterns that cannot be used, and those after the first, which has a field.
   *
   * @param {(typeof PATTERN_KEYS)[number]} key
   * @param {string[]} patterns
   */
  #patterns(key, patterns) {
    return patterns.flatMap((pattern, index) => {
      const fault = faultOf(pattern);
      if (index === 0 && fault === null) return [];
      const remove = () => this.#go({ [key]: patterns.toSpliced(index, 1).join("\n"), zoom: "" });
      return element(
        "p",
        fault === null ? "pattern" : "pattern more",
        element("code", {}, `--${key} ${pattern}`),
        fault !== null && ` is not applied, since ${fault}.`,
        button("×", "Remove this pattern", remove, { "aria-label": `Remove ${pattern}` }),
      );
    });
  }
}
