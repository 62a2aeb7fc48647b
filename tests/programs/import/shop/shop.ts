// Two classes with a method of the same name, and calls into another file that V8 inlines.
import { Item, discount, withTax } from "./prices";

class Cart {
  total(items: Item[]): number {
    let sum = 0;
    for (const item of items) sum = (sum + discount(withTax(item.cents))) | 0;
    return sum;
  }
}

class Receipt {
  total(items: Item[]): number {
    let text = "";
    for (const item of items) text = (text + item.cents).slice(-9);
    return text.length;
  }
}

function stock(count: number): Item[] {
  const items: Item[] = [];
  for (let cents = 0; cents < count; cents++) items.push({ cents });
  return items;
}

function checkout(rounds: number, items: Item[]): number {
  let sum = 0;
  for (let round = 0; round < rounds; round++) sum ^= new Cart().total(items) ^ new Receipt().total(items);
  return sum;
}

export const shelf = stock(20000);
console.log(checkout(60, shelf));
