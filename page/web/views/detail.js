// The lower pane, which is about the selected function.

import { NONE } from "../model/data.js";
import { escapePattern } from "../model/pattern.js";
import { patternsIn } from "../state.js";
import { inliningBadge } from "../widgets/cells.js";
import { button, element, notice, setChildren } from "../widgets/dom.js";
import { Tabs } from "../widgets/tabs.js";
import { costLine } from "../widgets/tooltip.js";
import { CallsView } from "./calls.js";
import { CausedBy } from "./caused-by.js";
import { SourceView } from "./source.js";

/** @import { Profile } from "../model/profile.js" */
/** @import { Navigate, Scene } from "../state.js" */

export class DetailPane {
  #go;
  #tabs;
  #title = element("div", "subject");
  #nothing = notice("Nothing is selected", "No function has any cost under this selection.");
  /** @type {Scene | null} */
  #scene = null;

  /**
   * @param {Profile} profile
   * @param {Navigate} go
   */
  constructor(profile, go) {
    this.#go = go;
    this.#tabs = new Tabs(
      "Views of the selected function",
      [
        { id: "", label: "Source", make: () => new SourceView(go) },
        { id: "calls", label: "Callers and callees", make: () => new CallsView(go) },
      ],
      (detail) => go({ detail }),
    );
    const actions = [
      button("Focus", "Keep only the stacks with this function (F)", () => this.narrow("focus")),
      button("Ignore", "Drop the stacks with this function (X)", () => this.narrow("ignore")),
      button("Fold", "Charge this function to its callers (C)", () => this.narrow("fold")),
    ];
    this.expand = button("Expand", "Give this pane the whole window (E)", () => this.toggleSize());
    const buttons = element(
      "div",
      "buttons",
      ...(profile.data.hasStacks ? actions : []),
      this.expand,
    );
    const header = element("div", "bar", this.#tabs.bar, this.#title, buttons);
    const attributes = { class: "pane detail", "aria-label": "The selected function" };
    this.causedBy = new CausedBy(go);
    this.root = element(
      "section",
      attributes,
      header,
      this.causedBy.root,
      this.#tabs.panel,
      this.#nothing,
    );
  }

  /** @param {Scene} scene */
  update(scene) {
    const { analysis, functions, profile, state, fn } = scene;
    this.#scene = scene;
    this.expand.setAttribute("aria-pressed", `${state.expand !== ""}`);
    this.#nothing.hidden = fn !== NONE;
    this.#tabs.panel.hidden = fn === NONE;
    this.causedBy.update(scene);
    if (fn === NONE) return setChildren(this.#title);
    setChildren(
      this.#title,
      element("h2", { class: "name", title: profile.name(fn) }, profile.shortName(fn)),
      inliningBadge(functions.inlining[fn]),
      costLine(analysis, "Total", functions.totalOf(fn)),
      !analysis.measure.compares && costLine(analysis, "Self", functions.selfOf(fn)),
    );
    this.#tabs.show(state.detail).update(scene);
  }

  toggleSize() {
    this.#go({ expand: this.#scene?.state.expand ? "" : "1" }, "minor");
  }

  /**
   * Focuses on the selected function, or adds it to those that are ignored or folded.
   *
   * @param {"focus" | "ignore" | "fold"} how
   */
  narrow(how) {
    const scene = this.#scene;
    if (scene === null || scene.fn === NONE || !scene.profile.data.hasStacks) return;
    const pattern = `^${escapePattern(scene.profile.name(scene.fn))}$`;
    const earlier = how === "focus" ? [] : patternsIn(scene.state[how]);
    const patterns = [...new Set([...earlier, pattern])].join("\n");
    this.#go({ [how]: patterns, fn: `${scene.fn}`, zoom: "" });
  }
}
