// A row of tabs, and the panel that shows the chosen one. A view is made when it is first shown.

import { button, element } from "./dom.js";

/** @import { View } from "../state.js" */

/**
 * @typedef {object} Tab
 * @property {string} id
 * @property {string} label
 * @property {() => View} make
 * @property {boolean} [isMissing] The profile lacks what the view needs, and the view says so.
 */

export class Tabs {
  /** @type {Map<Tab, View>} */
  #views = new Map();
  #buttons;

  /**
   * @param {string} label
   * @param {Tab[]} tabs
   * @param {(id: string) => void} onChoose
   */
  constructor(label, tabs, onChoose) {
    this.tabs = tabs;
    this.#buttons = tabs.map(({ id, label, isMissing }) =>
      button(label, "", () => onChoose(id), { role: "tab", class: isMissing ? "missing" : null }),
    );
    this.bar = element("div", { role: "tablist", "aria-label": label }, ...this.#buttons);
    this.panel = element("div", { class: "panel", role: "tabpanel" });
    this.bar.addEventListener("keydown", ({ key, target }) => {
      const step = Number(key === "ArrowRight") - Number(key === "ArrowLeft");
      const next = this.#buttons[this.#buttons.findIndex((it) => it === target) + step];
      if (step === 0 || next === undefined) return;
      next.focus();
      next.click();
    });
  }

  /**
   * Returns the tab with this id, or else the first one that has something to show.
   *
   * @param {string} id
   */
  find(id) {
    const { tabs } = this;
    return tabs.find((tab) => tab.id === id) ?? tabs.find((tab) => !tab.isMissing) ?? tabs[0];
  }

  /** @param {string} id */
  show(id) {
    const chosen = this.find(id);
    const view = this.#views.get(chosen) ?? chosen.make();
    if (!this.#views.has(chosen)) this.panel.append(view.root);
    this.#views.set(chosen, view);
    for (const [tab, { root }] of this.#views) root.hidden = tab !== chosen;
    for (const [index, node] of this.#buttons.entries()) {
      const isChosen = this.tabs[index] === chosen;
      node.setAttribute("aria-selected", `${isChosen}`);
      node.tabIndex = isChosen ? 0 : -1;
    }
    return view;
  }
}
