export interface Item {
  cents: number;
}

export function withTax(cents: number): number {
  return Math.imul(cents, 119) >>> 3;
}

export const discount = (cents: number): number => {
  let rest = cents;
  for (let step = 0; step < 40; step++) rest = (rest * 31 + step) | 0;
  return rest;
};
