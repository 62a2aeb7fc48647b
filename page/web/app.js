// Ties the views to the state in the URL.

import { Analyser } from "./model/analysis.js";
import { FunctionCosts } from "./model/flat.js";
import { Memo } from "./model/memo.js";
import { openingOf } from "./model/opening.js";
import { compilePattern, escapePattern, matchingFunctions } from "./model/selection.js";
import { formatState, parseIndex, parseState, selectionOf } from "./state.js";
import { DetailPane } from "./views/detail.js";
import { OverviewPane } from "./views/overview.js";
import { Timeline } from "./views/timeline.js";
import { Toolbar } from "./views/toolbar.js";
import { splitPanes } from "./widgets/splitter.js";
import { hideTooltip } from "./widgets/tooltip.js";

/** @import { Profile } from "./model/profile.js" */
/** @import { Navigate, Scene, State } from "./state.js" */

const UPPER_SHARE = 0.46;

export class App {
  #profile;
  #analyser;
  #state = parseState(location.hash);
  /** @type {Memo<FunctionCosts>} */
  #functions = new Memo();
  /** @type {Memo<ReturnType<typeof openingOf>>} */
  #opening = new Memo();
  /** @type {Memo<Uint8Array | null>} */
  #found = new Memo();
  #prefersDark = matchMedia("(prefers-color-scheme: dark)");

  /** @param {Profile} profile */
  constructor(profile) {
    /** @type {Navigate} */
    const go = (changes, weight) => this.#navigate(changes, weight);
    const hasTracks = profile.sliceCount > 1 || profile.data.threads.length > 1;
    this.#profile = profile;
    this.#analyser = new Analyser(profile);
    this.toolbar = new Toolbar(profile, go, () => {
      go({ theme: this.#isDark() ? "light" : "dark" }, "minor");
    });
    this.timeline = hasTracks ? new Timeline(profile, go) : null;
    this.overview = new OverviewPane(profile, go);
    this.detail = new DetailPane(profile, go);
    this.panes = splitPanes(this.overview.root, this.detail.root, UPPER_SHARE);
  }

  start() {
    document.body.replaceChildren(this.toolbar.root, this.timeline?.root ?? "", this.panes);
    addEventListener("hashchange", () => {
      this.#state = parseState(location.hash);
      this.#render();
    });
    addEventListener("keydown", (event) => this.#onKey(event));
    this.#prefersDark.addEventListener("change", () => this.#render());
    this.#render();
  }

  /**
   * @param {Partial<State>} changes
   * @param {"major" | "minor"} weight
   */
  #navigate(changes, weight = "major") {
    const before = formatState(this.#state);
    this.#state = { ...this.#state, ...changes };
    const fragment = formatState(this.#state);
    this.#render();
    if (weight === "minor" || fragment === before) history.replaceState(null, "", fragment);
    else history.pushState(null, "", fragment);
  }

  #isDark() {
    const { theme } = this.#state;
    return theme === "" ? this.#prefersDark.matches : theme === "dark";
  }

  #render() {
    document.documentElement.dataset.theme = this.#isDark() ? "dark" : "light";
    const scene = this.#scene();
    this.panes.classList.toggle("expanded", scene.state.expand !== "");
    hideTooltip();
    this.toolbar.update(scene);
    this.timeline?.update(scene);
    this.overview.update(scene);
    this.detail.update(scene);
  }

  /** @returns {Scene} */
  #scene() {
    const [state, profile] = [this.#state, this.#profile];
    const analysis = this.#analyser.analyse(selectionOf(state, profile));
    const functions = this.#functions.get([analysis], () => new FunctionCosts(analysis));
    const found = this.#found.get([state.search], () => search(profile, state.search));
    const chosen = parseIndex(state.fn, profile.functions.count);
    if (chosen !== null && functions.live.includes(chosen)) {
      return { state, profile, analysis, functions, found, fn: chosen };
    }
    const { fn, line } = this.#opening.get([functions], () => openingOf(functions));
    // Keys of rows mean nothing in another function.
    const opened = { ...state, line, open: "", instruction: "" };
    return { state: opened, profile, analysis, functions, found, fn };
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const { key, target } = event;
    const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    const { overview, detail } = this;
    if (target === overview.search && key === "Enter") focusIn(overview.root);
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      "/": () => overview.search.select(),
      "?": () => overview.choose("about"),
      escape: () => this.#navigate({ zoom: "", search: "" }),
      i: () => overview.toggleInverted(),
      f: () => detail.narrow("focus"),
      x: () => detail.narrow("ignore"),
      c: () => detail.narrow("fold"),
      e: () => detail.toggleSize(),
      s: () => focusIn(detail.root.contains(document.activeElement) ? overview.root : detail.root),
      t: () => this.timeline?.toggle.click(),
    };
    for (const [index, { id }] of overview.tabs.tabs.entries()) {
      actions[index + 1] = () => {
        overview.choose(id);
        focusIn(overview.root);
      };
    }
    const action = actions[key.toLowerCase()];
    if (action === undefined) return;
    event.preventDefault();
    action();
  }
}

/** @param {HTMLElement} pane */
function focusIn(pane) {
  const lists = /** @type {NodeListOf<HTMLElement>} */ (pane.querySelectorAll(".scroller"));
  [...lists].find((list) => list.offsetParent !== null)?.focus();
}

/**
 * Finds functions by a regular expression or, since names are full of brackets, by plain text.
 *
 * @param {Profile} profile
 * @param {string} text
 */
function search(profile, text) {
  const literal = escapePattern(text);
  const isPattern = text !== literal && compilePattern(text) !== null;
  return matchingFunctions(
    profile,
    compilePattern(isPattern ? `${text}|${literal}` : literal, "i"),
  );
}
