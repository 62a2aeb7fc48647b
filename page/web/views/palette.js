// The colours of a flame graph's boxes, and the legend that explains them.

import { RAN_INLINED } from "../model/analysis.js";
import { element, themeValue } from "../widgets/dom.js";

/** @import { Analysis } from "../model/analysis.js" */
/** @import { Profile } from "../model/profile.js" */
/** @import { Tree, TreeNode } from "../model/trees.js" */

/** @typedef {{ hue: number, chroma: number }} Tint */

const OWN = { hue: 58, chroma: 0.135 };
const LIBRARY = { hue: 240, chroma: 0.075 };
const KERNEL = { hue: 310, chroma: 0.08 };
const NEUTRAL = { hue: 260, chroma: 0.012 };
const MORE = { hue: 28, chroma: 0.17 };
const LESS = { hue: 245, chroma: 0.13 };

/** How far the hues of functions of one kind differ, which sets neighbours apart. */
const HUE_SPREAD = 22;

export class Palette {
  #analysis;
  #tree;
  #lightness = { real: Number(themeValue("box")), inlined: Number(themeValue("box-inlined")) };

  /** @param {{ analysis: Analysis, tree: Tree }} scene */
  constructor({ analysis, tree }) {
    this.#tree = tree;
    this.#analysis = analysis;
    /** Without any code that is known to be the user's, all is coloured alike. */
    this.hasOwnCode = analysis.profile.functions.isOwn.includes(1);
  }

  /** @param {TreeNode} node */
  fill(node) {
    return this.#colour(this.#tint(node), node.group.inlining === RAN_INLINED);
  }

  /** The colour of a box that the search does not match. */
  get dimmed() {
    return this.#colour(NEUTRAL, true);
  }

  legend() {
    const { measure, profile } = this.#analysis;
    /** @type {(tint: Tint, label: string, isInlined?: boolean) => HTMLElement} */
    const entry = (tint, label, isInlined = false) => {
      const swatch = element("span", "swatch");
      swatch.style.background = this.#colour(tint, isInlined);
      return element("span", {}, swatch, isInlined ? element("i", {}, label) : label);
    };
    const entries = [];
    if (measure.compares) {
      entries.push(entry(MORE, "more"), entry(LESS, "less than the baseline"));
      if (!this.#analysis.verdicts.isExact) entries.push(entry(NEUTRAL, "not beyond noise"));
    } else if (!measure.isSum) {
      const extreme = measure.event.aggregate === "min" ? "lower" : "higher";
      entries.push(entry(MORE, `${extreme} ${measure.event.label}`));
    } else if (this.hasOwnCode) {
      entries.push(entry(OWN, "own code"), entry(LIBRARY, "libraries"));
      if (profile.objects.isKernel.includes(1)) entries.push(entry(KERNEL, "kernel"));
    }
    if (profile.hasInlinedCode) {
      const isByKind = measure.isSum && !measure.compares;
      entries.push(entry(isByKind ? OWN : NEUTRAL, "inlined", true));
    }
    if (!measure.isSum) entries.push(element("span", {}, `Widths are ${measure.weightName}`));
    return entries;
  }

  /**
   * @param {TreeNode} node
   * @returns {Tint}
   */
  #tint(node) {
    const { fn, depth } = node;
    const { total } = node.group;
    const { measure, whole, profile } = this.#analysis;
    if (measure.compares) {
      if (this.#tree.judge(node) === "noise") return NEUTRAL;
      const [now, old] = [measure.value(total) ?? 0, measure.oldValue(total) ?? 0];
      const change = (now - old) / Math.max(Math.abs(now), Math.abs(old)) || 0;
      return faded(change > 0 ? MORE : LESS, Math.sqrt(Math.abs(change)));
    }
    if (!measure.isSum) return faded(MORE, measure.heat(total, whole));
    if (depth === 0) return NEUTRAL;
    const { hue, chroma } = this.hasOwnCode ? kindOf(profile, fn) : OWN;
    return { hue: hue + (scramble(fn) - 0.5) * HUE_SPREAD, chroma };
  }

  /**
   * @param {Tint} tint
   * @param {boolean} isInlined
   */
  #colour({ hue, chroma }, isInlined) {
    const { real, inlined } = this.#lightness;
    return `oklch(${isInlined ? inlined : real} ${isInlined ? chroma * 0.58 : chroma} ${hue})`;
  }
}

/**
 * @param {Profile} profile
 * @param {number} fn
 */
function kindOf(profile, fn) {
  if (profile.isInKernel(fn)) return KERNEL;
  return profile.functions.isOwn[fn] ? OWN : LIBRARY;
}

/**
 * @param {Tint} tint
 * @param {number} strength
 */
function faded({ hue, chroma }, strength) {
  return { hue, chroma: chroma * Math.min(strength, 1) };
}

/**
 * Returns a number from 0 to 1 that differs widely between consecutive ids.
 *
 * @param {number} id
 */
function scramble(id) {
  const goldenRatio = (1 + Math.sqrt(5)) / 2;
  return (id * goldenRatio) % 1;
}
