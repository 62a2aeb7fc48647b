// Each function slow_X has a fault, fixed_X has the remedy applied, and alike_X only looks as if it
// had the fault. A comment on the line at fault gives the kind and words of the remedy.
"use strict";

const SIZE = 1000;
const EXTRAS = ["a", "b", "c", "d", "e", "f", "g", "h"];

/** @typedef {Record<string, number>} Item */

/** @type {<T>(make: (index: number) => T) => T[]} */
const many = (make) => Array.from({ length: SIZE }, (_, index) => make(index));
/** @type {(shapes: number) => Item[]} */
const items = (shapes) => many((index) => JSON.parse(`{"${EXTRAS[index % shapes]}": 1, "price": 2}`));

/** @param {Item[]} all */
function slow_load(all) {
  let sum = 0;
  for (let i = 0; i < all.length; i++) {
    sum += all[i].price; //~ megamorphic: same properties
  }
  return sum;
}

/** @param {Item[]} all */
function fixed_load(all) {
  let sum = 0;
  for (let i = 0; i < all.length; i++) {
    sum += all[i].price;
  }
  return sum;
}

/** @param {Item[]} all */
function alike_load(all) {
  let sum = 0;
  for (let i = 0; i < all.length; i++) {
    sum += all[i].price;
  }
  return sum;
}

/** @param {Item[]} all */
function slow_store(all) {
  for (let i = 0; i < all.length; i++) {
    all[i].price = i; //~ megamorphic: same properties
  }
}

/** @param {Item[]} all */
function fixed_store(all) {
  for (let i = 0; i < all.length; i++) {
    all[i].price = i;
  }
}

/** @param {string[]} words */
function slow_keys(words) {
  /** @type {Item} */
  const counts = {};
  for (let i = 0; i < words.length; i++) {
    counts[words[i]] = i; //~ megamorphic: Map
  }
  return counts;
}

/** @param {string[]} words */
function fixed_keys(words) {
  const counts = new Map();
  for (let i = 0; i < words.length; i++) {
    counts.set(words[i], i);
  }
  return counts;
}

/** @type {((value: number) => number)[]} */
const STEPS = [
  function add(value) { return value + 1; },
  function flip(value) { return value ^ 5; },
  function halve(value) { return value >> 1; },
  function mask(value) { return value & 1023; },
];

/** @param {number[]} codes */
function slow_call(codes) {
  let value = 0;
  for (let i = 0; i < codes.length; i++) {
    value = STEPS[codes[i]](value); //~ megamorphic: switch
  }
  return value;
}

/** @param {number[]} codes */
function fixed_call(codes) {
  let value = 0;
  for (let i = 0; i < codes.length; i++) {
    switch (codes[i]) {
      case 0: value = STEPS[0](value); break;
      case 1: value = STEPS[1](value); break;
      case 2: value = STEPS[2](value); break;
      default: value = STEPS[3](value);
    }
  }
  return value;
}

/** @param {number[]} codes */
function slow_garbage(codes) {
  let sum = 0;
  for (let i = 0; i < 20; i++) {
    const scratch = new Int32Array(500).fill(i); //~ allocation: reuse
    sum += scratch[codes[i]];
  }
  return sum;
}

const SCRATCH = new Int32Array(500);

/** @param {number[]} codes */
function fixed_garbage(codes) {
  let sum = 0;
  for (let i = 0; i < 20; i++) {
    const scratch = SCRATCH.fill(i);
    sum += scratch[codes[i]];
  }
  return sum;
}

/** @param {number[]} codes */
function slow_growth(codes) {
  const copy = [];
  for (let i = 0; i < codes.length; i++) {
    copy.push(codes[i]); //~ allocation: length
  }
  return copy;
}

/** @param {number[]} codes */
function fixed_growth(codes) {
  const copy = new Array(codes.length);
  for (let i = 0; i < codes.length; i++) {
    copy[i] = codes[i];
  }
  return copy;
}

/** @type {(rounds: number, work: (round: number) => unknown) => void} */
function repeat(rounds, work) {
  for (let round = 0; round < rounds; round++) work(round);
}

const [mixed, uniform, two] = [items(8), items(1), items(2)];
const words = many((index) => `word${(index * 7919) % 300}`);
const codes = many((index) => (index * index + (index >> 3)) % 4);
repeat(30000, () => slow_load(mixed));
repeat(30000, () => fixed_load(uniform));
repeat(30000, () => alike_load(two));
repeat(30000, () => slow_store(mixed));
repeat(30000, () => fixed_store(uniform));
repeat(6000, () => slow_keys(words));
repeat(6000, () => fixed_keys(words));
repeat(40000, () => slow_call(codes));
repeat(40000, () => fixed_call(codes));
repeat(10000, () => slow_garbage(codes));
repeat(10000, () => fixed_garbage(codes));
repeat(60000, () => slow_growth(codes));
repeat(60000, () => fixed_growth(codes));
