// What is in the page, what is not, and which keys it takes.

import { element, paragraph } from "../widgets/dom.js";
import { counted } from "../widgets/format.js";

/** @import { Omission } from "../model/data.js" */
/** @import { Profile } from "../model/profile.js" */
/** @import { View } from "../state.js" */

const KEYS = [
  ["1 to 8", "Choose a view"],
  ["/", "Search, and then Enter to go to the first match"],
  ["↑ ↓ ← →", "Move, and open or close a call"],
  ["Enter", "Zoom in on a frame, or open or follow a call"],
  ["Esc", "Reset the zoom and the search"],
  ["I", "Invert the flame graph or the call tree"],
  ["F, X, C", "Focus on, ignore or fold the selected function"],
  ["O", "Go from library code to the own line that causes most of it"],
  ["S", "Go to the source, or back to the view above it"],
  ["E", "Expand the lower pane"],
  ["T", "List the threads, where Enter selects one alone and Space adds or removes one"],
];

/**
 * @param {Profile} profile
 * @returns {View}
 */
export function aboutView(profile) {
  const { data } = profile;
  /** @type {(heading: string, ...content: HTMLElement[]) => HTMLElement} */
  const section = (heading, ...content) =>
    element("section", {}, element("h3", {}, heading), ...content);
  /** @type {(pairs: string[][], tag: "kbd" | "code") => HTMLElement} */
  const definitions = (pairs, tag) =>
    element(
      "dl",
      {},
      ...pairs.flatMap(([term, text]) => [
        element("dt", {}, element(tag, {}, term)),
        element("dd", {}, text),
      ]),
    );
  /** @type {(items: string[]) => HTMLElement} */
  const list = (items) => element("ul", {}, ...items.map((item) => element("li", {}, item)));
  /** @type {(why: Omission, heading: string, remedy: string) => HTMLElement | false} */
  const omitted = (why, heading, remedy) => {
    const files = data.omittedSources.filter(([, omission]) => omission === why);
    const paths = files
      .filter(([file]) => !profile.isOld[file])
      .map(([file]) => profile.path(file));
    return paths.length > 0 && section(heading, paragraph(remedy), list(paths));
  };

  const events = data.events.map(({ label, description, aggregate }) => [
    label,
    description && description !== label ? `${description} (${aggregate})` : aggregate,
  ]);
  const code = `It holds the machine code of ${counted(data.listings.length, "function")}`;
  const sources = data.embedsSource
    ? `${code}, and the whole text of ${counted(data.sources.length, "source file")}.`
    : `${code} and no source code, since it was made with \`--no-source\`.`;
  const root = element(
    "div",
    { class: "about", tabindex: 0 },
    element(
      "div",
      {},
      section(
        "What this page holds",
        paragraph(`${sources} It makes no requests.`),
        list(data.sources.map((it) => it.foundAt)),
      ),
      data.notes.length > 0 && section("Warnings", list(data.notes)),
      omitted("notSourceCode", "Files of no source language", "`--any-source` embeds them."),
      omitted("notFound", "Sources not found", "`--source-dir` and `--remap` say where to look."),
    ),
    element(
      "div",
      {},
      section("Keys", definitions(KEYS, "kbd")),
      section("Events", definitions(events, "code")),
    ),
  );
  return { root, update: () => {} };
}
