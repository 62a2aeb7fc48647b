// Faults of a whole function or a whole run. The argument chooses one, or its remedy.
"use strict";

const { huge, parts, step, add } = require(`${process.cwd()}/generated.js`);

/** Objects live for a while, so a small young generation has to copy them all. */
function garbage() {
  const recent = new Array(200000).fill(null);
  for (let i = 0; i < 15e6; i++) recent[i % recent.length] = { i, next: i + 1 };
}

/** @param {boolean} isWarmedUp */
function phases(isWarmedUp) {
  for (let i = 0; isWarmedUp && i < 400; i++) step(i % 40, i);
  for (let phase = 0; phase < 40; phase++) {
    for (let i = 0; i < 20000; i++) step(phase, i);
  }
}

/** One number after another stops being an integer, unless none ever was. @param {number} start */
function types(start) {
  /** @type {unknown[]} */
  const values = [...new Array(40).fill(start), null];
  for (let phase = 0; phase < 40; phase++) {
    values[phase] = 0.5;
    for (let i = 0; i < 20000; i++) add(values);
  }
}

/** @type {Record<string, () => void>} */
const RUNS = {
  huge() { for (let i = 0; i < 20000; i++) huge(i); },
  split() { for (let i = 0; i < 20000; i++) parts(i); },
  phases: () => phases(false),
  warmed: () => phases(true),
  types: () => types(1),
  floats: () => types(0.5),
  garbage,
};
RUNS[process.argv[2]]();
