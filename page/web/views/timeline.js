// The threads over time. Dragging selects a span, and a click on a name selects a thread.

import { NONE } from "../model/data.js";
import { Memo } from "../model/memo.js";
import { tracksOf } from "../model/tracks.js";
import { button, element, prepareCanvas, setChildren, themeValue } from "../widgets/dom.js";
import { counted, duration, figure } from "../widgets/format.js";
import { RowList } from "../widgets/rows.js";
import { costLine, hideTooltip, showTooltip } from "../widgets/tooltip.js";

/** @import { Profile } from "../model/profile.js" */
/** @import { Track } from "../model/tracks.js" */
/** @import { Navigate, Scene } from "../state.js" */

/** More threads than this scroll. */
const MOST_TRACKS = 7;

/** The least distance between the labels of the time axis, in pixels. */
const LABEL_SPACING = 90;

const HEIGHT = { together: 38, thread: 18, axis: 13 };

export class Timeline {
  #go;
  #profile;
  /** @type {Scene | null} */
  #scene = null;
  /** @type {Memo<ReturnType<typeof tracksOf>>} */
  #tracks = new Memo();
  /** @type {number | null} The slice at which a drag began. */
  #anchor = null;
  /** @type {[number, number] | null} The span that is being dragged out. */
  #dragged = null;
  #canvas = element("canvas");
  #span = element("div", "span");
  /** @type {RowList<Track>} */
  #threads;

  /**
   * @param {Profile} profile
   * @param {Navigate} go
   */
  constructor(profile, go) {
    this.#go = go;
    this.#profile = profile;
    const count = profile.data.threads.length;
    const toggleTracks = () => this.toggleThreads();
    this.toggle = button("", "Show or hide each thread (T)", toggleTracks, { class: "disclosure" });
    this.toggle.disabled = count < 2;
    this.#threads = new RowList("Threads", {
      render: (track) => this.#renderThread(track),
      select: (track, target) => {
        if (target === null) this.#threads.redraw();
        else if (!target.closest(".chart")) this.#choose(track, target.closest(".tick") === null);
      },
      activate: (track) => this.#choose(track, true),
      tick: (track) => this.#choose(track, false),
    });
    this.#threads.root.style.height = `calc(${Math.min(count, MOST_TRACKS)} * var(--row))`;

    const label =
      "Time. The arrow keys move the span, with Shift they resize it, and Esc clears it.";
    const attributes = { class: "chart", tabindex: 0, role: "application", "aria-label": label };
    this.chart = element("div", attributes, this.#canvas);
    const summary = element(
      "div",
      "summary",
      element("div", "label", this.toggle, this.#span),
      this.chart,
    );
    this.root = element(
      "section",
      { class: "timeline", "aria-label": "Threads over time" },
      summary,
      this.#threads.root,
    );

    this.root.addEventListener("pointerdown", (event) => this.#startDrag(event));
    this.root.addEventListener("pointermove", (event) => this.#drag(event));
    this.root.addEventListener("pointerup", () => this.#endDrag());
    this.root.addEventListener("pointerleave", hideTooltip);
    this.chart.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => this.#draw()).observe(this.chart);
  }

  /** @param {Scene} scene */
  update(scene) {
    const { threads, slices } = scene.analysis.selection;
    const { data } = this.#profile;
    const all =
      data.threads.length === 1 ? data.threads[0] : counted(data.threads.length, "thread");
    this.#scene = scene;
    this.toggle.textContent = threads.length > 0 ? `${threads.length} of ${all}` : all;
    this.toggle.setAttribute("aria-expanded", `${scene.state.tracks !== ""}`);
    this.#threads.root.hidden = scene.state.tracks === "";

    const clear = button("Clear", "Select all threads and all time", () =>
      this.#go({ slices: "", threads: "" }),
    );
    const hint = data.sliceWidth === null ? "The profile has no times" : "Drag to select a span";
    const span = slices ? this.#describeSpan(...slices) : hint;
    setChildren(
      this.#span,
      element("span", {}, span),
      (slices !== null || threads.length > 0) && clear,
    );
    this.#draw();
  }

  /** Shows each thread and takes the keyboard there, or hides them again. */
  toggleThreads() {
    if (this.toggle.disabled) return;
    const isShown = Boolean(this.#scene?.state.tracks);
    this.#go({ tracks: isShown ? "" : "1" }, "minor");
    (isShown ? this.toggle : this.#threads.scroller).focus();
  }

  /** @param {Scene} scene */
  #tracksOf({ analysis }) {
    return this.#tracks.get([analysis], () => tracksOf(analysis));
  }

  /**
   * @param {number} first
   * @param {number} end
   */
  #describeSpan(first, end) {
    const width = this.#profile.data.sliceWidth ?? 0;
    return `${duration(first * width)} to ${duration(end * width)}`;
  }

  #draw() {
    if (this.#scene === null || this.chart.clientWidth === 0) return;
    const { together, threads } = this.#tracksOf(this.#scene);
    const context = prepareCanvas(this.#canvas, this.chart.clientWidth, HEIGHT.together);
    this.#drawBars(context, together, [together], HEIGHT.together - HEIGHT.axis);
    this.#drawAxis(context);
    this.#threads.show(threads, this.#threads.cursor);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Track} track
   * @param {Track[]} peers The tracks that share its scale.
   * @param {number} height
   */
  #drawBars(context, track, peers, height) {
    const { measure, selection } = /** @type {Scene} */ (this.#scene).analysis;
    const peak = peers
      .flatMap((peer) => peer.slices)
      .reduce(
        (peak, cost) =>
          Math.max(peak, Math.abs(measure.value(cost) ?? 0), Math.abs(measure.oldValue(cost) ?? 0)),
        0,
      );
    const heightOf = (/** @type {number | null} */ value) =>
      value ? Math.max(1, (Math.abs(value) / peak) * height) : 0;
    const width = this.chart.clientWidth / this.#profile.sliceCount;
    const [first, end] = this.#dragged ?? selection.slices ?? [0, Infinity];
    const { threads } = selection;
    const isChosen =
      track.thread === NONE || threads.length === 0 || threads.includes(track.thread);
    const [chosen, other, ink] = ["bars", "line", "ink"].map(themeValue);

    if (end !== Infinity) {
      context.fillStyle = themeValue("selected");
      context.fillRect(first * width, 0, (end - first) * width, height);
    }
    for (const [slice, cost] of track.slices.entries()) {
      const [left, inner] = [slice * width, width > 3 ? width - 1 : width];
      context.fillStyle = isChosen && slice >= first && slice < end ? chosen : other;
      context.fillRect(left, height, inner, -heightOf(measure.value(cost)));
      // The baseline is a line across each bar.
      const old = heightOf(measure.oldValue(cost));
      context.fillStyle = ink;
      if (old > 0) context.fillRect(left, height - old, inner, 1);
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  #drawAxis(context) {
    const width = this.chart.clientWidth;
    const length = (this.#profile.data.sliceWidth ?? 0) * this.#profile.sliceCount;
    if (length === 0) return;
    const least = (length * LABEL_SPACING) / width;
    const magnitude = 10 ** Math.floor(Math.log10(least));
    const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= least) ?? 10);
    context.font = `10px ${themeValue("sans")}`;
    context.fillStyle = themeValue("muted");
    for (let time = 0; time < length - step / 2; time += step) {
      const left = Math.round((time / length) * width);
      context.fillRect(left, HEIGHT.together - HEIGHT.axis, 1, 5);
      const label = duration(time).replace(/[\d.]+/, (number) =>
        number.includes(".") ? `${Number(number)}` : number,
      );
      context.fillText(label, left + 4, HEIGHT.together - 2);
    }
  }

  /** @param {Track} track */
  #renderThread(track) {
    const scene = /** @type {Scene} */ (this.#scene);
    const { measure, selection } = scene.analysis;
    const canvas = element("canvas");
    const context = prepareCanvas(canvas, this.chart.clientWidth, HEIGHT.thread);
    this.#drawBars(context, track, this.#tracksOf(scene).threads, HEIGHT.thread);
    const isChosen = selection.threads.length === 0 || selection.threads.includes(track.thread);
    const name = this.#profile.data.threads[track.thread];
    const value = measure.value(track.total);
    const label = element(
      "div",
      "label",
      element("span", {
        class: "tick action",
        role: "checkbox",
        "aria-checked": `${isChosen}`,
        title: "Add or remove this thread (Space)",
      }),
      element(
        "span",
        { class: "name action", title: `${name}\n\nClick or Enter selects it alone.` },
        name,
      ),
      element("span", { class: "muted", "data-value": value }, figure(measure, value)),
    );
    return element("div", {}, label, element("div", "chart", canvas));
  }

  /**
   * @param {Track} track
   * @param {boolean} isAlone Whether to select it alone, and not to add or remove it.
   */
  #choose({ thread }, isAlone) {
    const all = this.#profile.data.threads.map((_, index) => index);
    const { threads } = /** @type {Scene} */ (this.#scene).analysis.selection;
    const chosen = new Set(threads.length === 0 ? all : threads);
    if (isAlone && String(threads) !== `${thread}`) chosen.clear();
    if (!chosen.delete(thread)) chosen.add(thread);
    this.#go({ threads: chosen.size === all.length ? "" : [...chosen].join(",") });
  }

  /** @param {MouseEvent} event */
  #sliceAt({ clientX }) {
    const { left, width } = this.chart.getBoundingClientRect();
    const count = this.#profile.sliceCount;
    return Math.max(0, Math.min(Math.floor(((clientX - left) / width) * count), count - 1));
  }

  /** @param {PointerEvent} event */
  #isOnChart({ target }) {
    return this.#profile.sliceCount > 0 && target instanceof Element && target.closest(".chart");
  }

  /** @param {PointerEvent} event */
  #startDrag(event) {
    if (event.button !== 0 || !this.#isOnChart(event)) return;
    this.#anchor = this.#sliceAt(event);
    this.root.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    const slice = this.#sliceAt(event);
    if (this.#anchor !== null) {
      this.#dragged = [Math.min(this.#anchor, slice), Math.max(this.#anchor, slice) + 1];
      showTooltip(event, this.#describeSpan(...this.#dragged));
      this.#draw();
    } else if (this.#scene !== null && event.target === this.#canvas && this.#isOnChart(event)) {
      const cost = this.#tracksOf(this.#scene).together.slices[slice];
      const { analysis } = this.#scene;
      showTooltip(event, costLine(analysis, this.#describeSpan(slice, slice + 1), cost));
    } else {
      hideTooltip();
    }
  }

  /** A click without a drag clears the span or, if there is none, selects one slice. */
  #endDrag() {
    if (this.#anchor === null) return;
    const clicked = this.#scene?.state.slices ? [] : [this.#anchor, this.#anchor + 1];
    const span = this.#dragged ?? clicked;
    this.#anchor = this.#dragged = null;
    hideTooltip();
    this.#go({ slices: span.join("-") });
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const count = this.#profile.sliceCount;
    const step = Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft");
    const span = this.#scene?.analysis.selection.slices;
    if (event.key === "Escape") return this.#go({ slices: "" });
    if (step === 0 || count === 0) return;
    const [first, end] = span ? [span[0] + (event.shiftKey ? 0 : step), span[1] + step] : [0, 1];
    if (first >= 0 && first < end && end <= count) this.#go({ slices: `${first}-${end}` }, "minor");
  }
}
