// The upper pane, whose views are about the whole profile.

import { button, element, notice } from "../widgets/dom.js";
import { Tabs } from "../widgets/tabs.js";
import { aboutView } from "./about.js";
import { ChangesView } from "./changes.js";
import { FindingsView, describeCoverage } from "./findings.js";
import { FlameView } from "./flame.js";
import { FUNCTIONS, FlatView, LINES } from "./flat-tables.js";
import { remedyFor } from "./omissions.js";
import { CALL_TREE, INLINE_TREE, TreeView } from "./tree-tables.js";

/** @import { Profile } from "../model/profile.js" */
/** @import { Navigate, Scene, View } from "../state.js" */
/** @import { Tab } from "../widgets/tabs.js" */

const NO_STACKS =
  "A call graph says who calls whom, but not along which path, so any tree drawn from it would be " +
  "a guess. For the same reason there are no threads over time, and no patterns to select with.";

export class OverviewPane {
  #go;
  /** @type {Scene | null} */
  #scene = null;
  /** @type {View | null} */
  #view = null;

  /**
   * @param {Profile} profile
   * @param {Navigate} go
   */
  constructor(profile, go) {
    this.#go = go;
    this.tabs = new Tabs("Views", tabsFor(profile, go), (view) => this.choose(view));
    this.invert = button("Invert", "Put the functions with self cost first (I)", () =>
      this.toggleInverted(),
    );
    this.resetZoom = button("Reset zoom", "Show the whole tree (Esc)", () => go({ zoom: "" }));
    this.ownLines = button("Own code", "Charge library code to your own lines that run it", () => {
      const isOwn = this.#scene?.analysis.selection.inline === "own";
      go({ inline: isOwn ? "frames" : "own", zoom: "", open: "" });
    });
    const title = "Text or a regular expression to find in the names of functions (/)";
    const attributes = { type: "search", placeholder: "Search", "aria-label": "Search", title };
    this.search = element("input", { ...attributes, spellcheck: "false" });
    this.search.addEventListener("input", () =>
      go({ search: this.search.value, closed: "" }, "minor"),
    );
    const bar = element(
      "div",
      "bar",
      this.tabs.bar,
      element("span", "stretch"),
      this.resetZoom,
      this.invert,
      this.ownLines,
      this.search,
    );
    this.root = element(
      "section",
      { class: "pane", "aria-label": "The whole profile" },
      bar,
      this.tabs.panel,
    );
  }

  /** @param {Scene} scene */
  update(scene) {
    const { state } = scene;
    const { id, isMissing } = this.tabs.find(state.view);
    this.#scene = scene;
    this.invert.hidden = Boolean(isMissing) || !["flame", "tree"].includes(id);
    this.invert.setAttribute("aria-pressed", `${state.invert !== ""}`);
    this.resetZoom.hidden = this.invert.hidden || state.zoom === "";
    this.ownLines.hidden = Boolean(isMissing) || id !== "lines";
    this.ownLines.setAttribute("aria-pressed", `${scene.analysis.selection.inline === "own"}`);
    if (this.search.value !== state.search) this.search.value = state.search;
    this.#view = this.tabs.show(id);
    this.#view.update(scene);
  }

  selectMatch() {
    this.#view?.selectMatch?.();
  }

  /** @param {string} view */
  choose(view) {
    // The flame graph and the call tree share their nodes, but the inline tree has its own.
    const sharesNodes = ![view, this.#scene?.state.view].includes("inlines");
    this.#go(sharesNodes ? { view } : { view, node: "", invert: "" });
  }

  toggleInverted() {
    if (this.invert.hidden) return;
    this.#go({ invert: this.#scene?.state.invert ? "" : "1", zoom: "", node: "" });
  }
}

/**
 * @param {Profile} profile
 * @param {Navigate} go
 * @returns {Tab[]}
 */
function tabsFor(profile, go) {
  const { data } = profile;
  const { hasStacks, baseline, findings } = data;
  /** @type {(id: string, label: string, make: () => View, lack?: HTMLElement | false) => Tab} */
  const tab = (id, label, make, lack = false) => {
    if (!lack) return { id, label, make };
    return { id, label, isMissing: true, make: () => ({ root: lack, update: () => {} }) };
  };
  const whose = baseline ? "One of the profiles" : "This profile";
  const lacksStacks = () =>
    !hasStacks && notice(`${whose} has no stacks`, `${NO_STACKS} ${remedyFor(data, "stacks")}`);
  const hasLines = profile.frames.line.some((line) => line > 0);
  const lacksLines =
    !hasLines && notice("This profile has no line numbers", remedyFor(data, "lines"));
  const lacksInlining =
    !profile.hasInlinedCode &&
    notice("This profile has no inlined calls", remedyFor(data, "inlining"));
  const lacksFindings =
    !findings?.kinds.length && notice("There are no findings", describeCoverage(profile));
  return [
    ...(baseline ? [tab("changes", "Changes", () => new ChangesView(profile, baseline, go))] : []),
    tab("flame", "Flame graph", () => new FlameView(profile, go), lacksStacks()),
    tab("tree", "Call tree", () => new TreeView(CALL_TREE, go), lacksStacks()),
    tab("findings", "Findings", () => new FindingsView(profile, go), lacksFindings),
    tab("functions", "Functions", () => new FlatView(FUNCTIONS, go)),
    tab("lines", "Lines", () => new FlatView(LINES, go), lacksLines),
    tab("inlines", "Inline tree", () => new TreeView(INLINE_TREE, go), lacksInlining),
    tab("about", "About", () => aboutView(profile)),
  ];
}
