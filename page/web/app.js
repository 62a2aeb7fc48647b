// Ties the views to the state in the URL.

import { History, visibleLists } from "./history.js";
import { Analyser } from "./model/analysis.js";
import { FunctionCosts } from "./model/flat.js";
import { Memo } from "./model/memo.js";
import { openingOf } from "./model/opening.js";
import { searchFunctions } from "./model/selection.js";
import { callTree, invertedTree } from "./model/trees.js";
import { formatState, parseIndex, parseState, selectionOf } from "./state.js";
import { Banner } from "./views/banner.js";
import { DetailPane } from "./views/detail.js";
import { OverviewPane } from "./views/overview.js";
import { Timeline } from "./views/timeline.js";
import { Toolbar } from "./views/toolbar.js";
import { splitPanes } from "./widgets/splitter.js";
import { hideTooltip } from "./widgets/tooltip.js";

/** @import { Profile } from "./model/profile.js" */
/** @import { Tree } from "./model/trees.js" */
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
  /** @type {Memo<Tree>} */
  #tree = new Memo();
  #history = new History();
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
    this.banner = new Banner(go);
    this.timeline = hasTracks ? new Timeline(profile, go) : null;
    this.overview = new OverviewPane(profile, go);
    this.detail = new DetailPane(profile, go);
    this.panes = splitPanes(this.overview.root, this.detail.root, UPPER_SHARE);
  }

  start() {
    const { toolbar, banner, timeline, panes } = this;
    document.body.replaceChildren(toolbar.root, banner.root, timeline?.root ?? "", panes);
    addEventListener("keydown", (event) => this.#onKey(event));
    this.#prefersDark.addEventListener("change", () => this.#render());
    this.#history.start(() => {
      this.#state = parseState(location.hash);
      this.#render();
    });
  }

  /**
   * @param {Partial<State>} changes
   * @param {"major" | "minor"} weight
   */
  #navigate(changes, weight = "major") {
    const before = formatState(this.#state);
    this.#state = { ...this.#state, ...changes };
    const fragment = formatState(this.#state);
    this.#history.go(fragment, weight === "major" && fragment !== before);
    this.#render();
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
    this.banner.update(scene);
    this.timeline?.update(scene);
    this.overview.update(scene);
    this.detail.update(scene);
  }

  /** @returns {Scene} */
  #scene() {
    const [state, profile] = [this.#state, this.#profile];
    const analysis = this.#analyser.analyse(selectionOf(state, profile));
    const functions = this.#functions.get([analysis], () => new FunctionCosts(analysis));
    const found = this.#found.get([state.search], () => searchFunctions(profile, state.search));
    const makeTree = state.invert ? invertedTree : callTree;
    const tree = this.#tree.get([analysis, makeTree], () => makeTree(analysis));
    const chosen = parseIndex(state.fn, profile.functions.count);
    if (chosen !== null && functions.live.includes(chosen)) {
      return { state, profile, analysis, functions, tree, found, fn: chosen };
    }
    const { fn, line } = this.#opening.get([functions], () => openingOf(functions));
    // Keys of rows mean nothing in another function.
    const opened = { ...state, line, open: "", instruction: "" };
    return { state: opened, profile, analysis, functions, tree, found, fn };
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const { key, target } = event;
    const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    const { overview, detail } = this;
    if (target === overview.search && key === "Enter") {
      overview.selectMatch();
      focusIn(overview.root);
    }
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    /** @type {(action: () => void) => () => void} A key for the upper pane first brings that back. */
    const above = (action) => () => {
      if (this.#state.expand !== "") detail.toggleSize();
      action();
    };
    const isBelow = detail.root.contains(document.activeElement);
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      "/": above(() => overview.search.select()),
      "?": above(() => overview.choose("about")),
      escape: this.#state.expand ? above(() => {}) : () => this.#navigate({ zoom: "", search: "" }),
      i: above(() => overview.toggleInverted()),
      f: () => detail.narrow("focus"),
      x: () => detail.narrow("ignore"),
      c: () => detail.narrow("fold"),
      o: () => detail.causedBy.followFirst(),
      e: () => {
        detail.toggleSize();
        if (!isBelow) focusIn(detail.root);
      },
      s: isBelow ? above(() => focusIn(overview.root)) : () => focusIn(detail.root),
      t: () => this.timeline?.toggleThreads(),
    };
    for (const [index, { id }] of overview.tabs.tabs.entries()) {
      actions[index + 1] = above(() => {
        overview.choose(id);
        focusIn(overview.root);
      });
    }
    const action = actions[key.toLowerCase()];
    if (action === undefined) return;
    event.preventDefault();
    action();
  }
}

/** @param {HTMLElement} pane */
function focusIn(pane) {
  visibleLists(pane).at(0)?.focus();
}
