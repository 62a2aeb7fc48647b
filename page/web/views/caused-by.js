// The way from library code back to the user's own lines that run it.

import { NONE } from "../model/data.js";
import { keyOfLine } from "../model/listing.js";
import { Memo } from "../model/memo.js";
import { originsOf, ownSteps } from "../model/origins.js";
import { selectFunction } from "../state.js";
import { button, element, menu, setChildren } from "../widgets/dom.js";
import { counted, figureWithShare } from "../widgets/format.js";

/** @import { Origin } from "../model/origins.js" */
/** @import { Navigate, Scene } from "../state.js" */

/** Any more lines than this are in a menu. */
const MOST_LINKS = 4;

export class CausedBy {
  #go;
  /** @type {Memo<Int32Array>} */
  #own = new Memo();
  /** @type {Memo<void>} */
  #shown = new Memo();
  root = element("div", { class: "caused-by", role: "group", "aria-label": "Own lines" });

  /** @param {Navigate} go */
  constructor(go) {
    this.#go = go;
  }

  /** @param {Scene} scene */
  update(scene) {
    const { analysis, functions, profile, fn } = scene;
    const frame = selectedFrame(scene);
    this.#shown.get([analysis, fn, frame], () => {
      if (fn === NONE || profile.functions.isOwn[fn]) return setChildren(this.root);
      const own = this.#own.get([analysis], () => ownSteps(analysis));
      const origins = originsOf(analysis, own, fn, functions.totalOf(fn), frame);
      if (origins.length === 0) return setChildren(this.root);
      const label = `${frame === null ? "Reached" : "This frame is reached"} from your own code at`;
      setChildren(this.root, element("span", "muted", label), ...this.#links(scene, origins));
    });
  }

  followFirst() {
    this.root.querySelector("button")?.click();
  }

  /**
   * @param {Scene} scene
   * @param {Origin[]} origins
   */
  #links({ analysis: { measure, whole }, profile }, origins) {
    const follow = (/** @type {Origin} */ origin) => {
      const line = origin.line === 0 ? "" : keyOfLine(profile, "", origin.fn, origin);
      this.#go({ ...selectFunction(origin.fn, line), detail: "" });
    };
    const describe = (/** @type {Origin} */ { fn, file, line, cost }) =>
      `${line > 0 ? profile.place(file, line) : profile.shortName(fn)} ${figureWithShare(measure, cost, whole)}`;
    const links = origins.slice(0, MOST_LINKS).map((origin) => {
      const title = `In ${profile.name(origin.fn)}${origin === origins[0] ? " (O)" : ""}`;
      return button(describe(origin), title, () => follow(origin), { class: "link" });
    });
    const rest = origins.slice(MOST_LINKS);
    if (rest.length === 0) return links;
    /** @type {[string, string][]} */
    const options = rest.map((origin, index) => [`${index}`, describe(origin)]);
    const more = menu(
      "More lines",
      [["", counted(rest.length, "more line")], ...options],
      (index) => follow(rest[Number(index)]),
    );
    return [...links, more];
  }
}

/**
 * Returns the steps of the frame that was chosen in the flame graph or the call tree, or null.
 *
 * @param {Scene} scene
 */
function selectedFrame({ tree, state, fn }) {
  if (state.node === "" || state.invert !== "" || state.view === "inlines") return null;
  const node = tree.root.follow(state.node);
  return node.fn === fn ? node.group.steps : null;
}
