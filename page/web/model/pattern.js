// Reads a regular expression as the commands do. Theirs are in the syntax of Rust's regex crate, and
// JavaScript would take some of that to mean something else, so each part is translated or refused.

const WORD = String.raw`\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}`;
const WORD_START = `(?<![${WORD}])(?=[${WORD}])`;
const WORD_END = `(?<=[${WORD}])(?![${WORD}])`;

/** @type {Record<string, string | undefined>} What follows a backslash, within brackets or not. */
const ESCAPES = {
  d: String.raw`\p{Nd}`,
  D: String.raw`\P{Nd}`,
  s: String.raw`\p{White_Space}`,
  S: String.raw`\P{White_Space}`,
  t: "\t",
};

/** @type {Record<string, string | undefined>} */
const ESCAPES_IN_BRACKETS = { ...ESCAPES, w: WORD };

/** @type {Record<string, string | undefined>} */
const ESCAPES_OUTSIDE = {
  ...ESCAPES,
  w: `[${WORD}]`,
  W: `[^${WORD}]`,
  b: `(?:${WORD_START}|${WORD_END})`,
  B: `(?!${WORD_START}|${WORD_END})`,
  "<": WORD_START,
  ">": WORD_END,
  A: "^",
  z: "$",
};

/** An escape, a class in brackets, a count, the start of a special group, or any other character. */
const PART = /\\b\{|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\d+(?:,\d*)?\}|\(\?(?::|P?<\w+>|[^)]?)|./gsu;

/**
 * Throws a `SyntaxError` unless the result matches what the commands match.
 *
 * @param {string} pattern
 */
export function compileLikeCommands(pattern) {
  const ignoresCase = pattern.startsWith("(?i)");
  const source = pattern.slice(ignoresCase ? "(?i)".length : 0).replace(PART, translate);
  try {
    return new RegExp(source, ignoresCase ? "isu" : "su");
  } catch (cause) {
    throw new SyntaxError("it is not a regular expression that the page can read", { cause });
  }
}

/**
 * Returns a pattern that matches `text` literally.
 *
 * @param {string} text
 */
export function escapePattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** @param {string} part */
function translate(part) {
  if (part === "]" || part === "}") return `\\${part}`;
  if (part.length === 1) return part;
  if (part.startsWith("\\")) return translateEscape(part, ESCAPES_OUTSIDE);
  if (part.startsWith("[")) return translateClass(part);
  if (!part.startsWith("(?")) return part;
  if (part.endsWith(":") || part.endsWith(">")) return "(?:";
  throw unknown(part);
}

/** @param {string} part */
function translateClass(part) {
  const [, start, members] = /^(\[\^?)(.*)\]$/s.exec(part) ?? [];
  const translated = members.replace(/\\.|\[:?|&&|--|~~|\]/gsu, (member) => {
    if (member === "]") return "\\]";
    if (member.startsWith("\\")) return translateEscape(member, ESCAPES_IN_BRACKETS);
    throw unknown(`${member} within brackets`);
  });
  if (translated === "") throw unknown(part);
  return `${start}${translated}]`;
}

/**
 * @param {string} escape
 * @param {Record<string, string | undefined>} known
 */
function translateEscape(escape, known) {
  const character = escape.slice(1);
  const meaning = known[character];
  if (meaning !== undefined) return meaning;
  if (!/^[ -/:;=?@[-`{-~]$/.test(character)) throw unknown(escape);
  return `\\x${character.charCodeAt(0).toString(16)}`;
}

/** @param {string} part */
function unknown(part) {
  return new SyntaxError(`the page cannot read ${part}`);
}
