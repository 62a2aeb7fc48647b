// Colours a line of source code. It knows only what most languages share, and sees one line at a
// time.

import { element } from "./dom.js";

const KEYWORDS = `as async auto await bool break case catch char class const constexpr continue def
  default defer do double dyn elif else enum extends extern false final finally float fn for foreach
  func function go goto if impl import in inline int interface let long loop match mod move mut
  namespace new noexcept null nullptr override private protected pub public range return self short
  sizeof static struct switch template this throw throws trait true try type typedef typename union
  unsafe unsigned use using var virtual void volatile where while with yield`;

const TOKEN = new RegExp(
  [
    String.raw`(?<comment>//.*|/\*.*?(?:\*/|$)|^\s*\*(?: .*|/|$)|(?<=^|\s)# .*)`,
    String.raw`(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])')`,
    String.raw`(?<number>\b\d[\w.]*)`,
    String.raw`(?<keyword>\b(?:${KEYWORDS.split(/\s+/).join("|")})\b)`,
  ].join("|"),
  "g",
);

/** A character of code is at most this many pixels wide. */
export const CHARACTER_WIDTH = 7.5;

/** Minified code has lines of any length, and no screen shows more than this. */
const LONGEST_LINE = 1000;

/** @param {string} line */
export function highlight(line) {
  const text = line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line;
  /** @type {(Node | string)[]} */
  const pieces = [];
  let done = 0;
  for (const match of text.matchAll(TOKEN)) {
    const [kind] = Object.entries(match.groups ?? {}).find(([, it]) => it !== undefined) ?? [""];
    pieces.push(text.slice(done, match.index), element("span", kind, match[0]));
    done = match.index + match[0].length;
  }
  return [...pieces, text.slice(done)];
}
