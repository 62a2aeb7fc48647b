// start > level1 > level2 > level3 > action, where the optimiser inlines the levels into start.
// Run with --allow-natives-syntax --max-inlined-bytecode-size=20, which action exceeds.
function action(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum + i * i) | 0;
  return sum;
}

function level3(n) {
  return action(n) + 1;
}

function level2(n) {
  return level3(n) ^ 2;
}

function level1(n) {
  return level2(n) + 3;
}

function start(rounds) {
  let total = 0;
  for (let i = 0; i < rounds; i++) total ^= level1(2000);
  return total;
}

for (const f of [start, level1, level2, level3, action]) %PrepareFunctionForOptimization(f);
start(10);
%OptimizeFunctionOnNextCall(action);
%OptimizeFunctionOnNextCall(start);
console.log(start(Number(process.argv[2] ?? 60000)));
