// Compiles, optimises and drops thousands of functions, so that code is moved and replaced.
// Run with --expose-gc.
const kept = [];
for (let round = 0; round < Number(process.argv[2]); round++) {
  for (let i = 0; i < 200; i++) {
    const id = `${round}_${i}`;
    const outer = new Function(`
      function inner_${id}(x) { return x * ${i} + 1; }
      return function outer_${id}(n) {
        let sum = 0;
        for (let j = 0; j < n; j++) sum = (sum + inner_${id}(j)) | 0;
        return sum;
      };`)();
    for (let call = 0; call < 30; call++) outer(300);
    if (i % 50 === 0) kept.push(outer);
  }
  gc();
  for (const outer of kept) outer(20000);
}
