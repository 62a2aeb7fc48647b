// A hot call that is too large to inline, at the end of a chain that inlines whole.

function big(x) {
  x = (Math.imul(x ^ (x >>> 3), 1000003) + 0) | 0;
  x = (Math.imul(x ^ (x >>> 4), 1000005) + 1) | 0;
  x = (Math.imul(x ^ (x >>> 5), 1000007) + 2) | 0;
  x = (Math.imul(x ^ (x >>> 6), 1000009) + 3) | 0;
  x = (Math.imul(x ^ (x >>> 7), 1000011) + 4) | 0;
  x = (Math.imul(x ^ (x >>> 8), 1000013) + 5) | 0;
  x = (Math.imul(x ^ (x >>> 9), 1000015) + 6) | 0;
  x = (Math.imul(x ^ (x >>> 10), 1000017) + 7) | 0;
  x = (Math.imul(x ^ (x >>> 11), 1000019) + 8) | 0;
  x = (Math.imul(x ^ (x >>> 12), 1000021) + 9) | 0;
  x = (Math.imul(x ^ (x >>> 13), 1000023) + 10) | 0;
  x = (Math.imul(x ^ (x >>> 14), 1000025) + 11) | 0;
  x = (Math.imul(x ^ (x >>> 15), 1000027) + 12) | 0;
  x = (Math.imul(x ^ (x >>> 16), 1000029) + 13) | 0;
  x = (Math.imul(x ^ (x >>> 17), 1000031) + 14) | 0;
  x = (Math.imul(x ^ (x >>> 18), 1000033) + 15) | 0;
  x = (Math.imul(x ^ (x >>> 19), 1000035) + 16) | 0;
  x = (Math.imul(x ^ (x >>> 20), 1000037) + 17) | 0;
  x = (Math.imul(x ^ (x >>> 21), 1000039) + 18) | 0;
  x = (Math.imul(x ^ (x >>> 22), 1000041) + 19) | 0;
  x = (Math.imul(x ^ (x >>> 23), 1000043) + 20) | 0;
  x = (Math.imul(x ^ (x >>> 24), 1000045) + 21) | 0;
  x = (Math.imul(x ^ (x >>> 25), 1000047) + 22) | 0;
  x = (Math.imul(x ^ (x >>> 26), 1000049) + 23) | 0;
  return x;
}

function action(x) { return (big(x) + 1) | 0; }
function level3(x) { return action(x ^ 3); }
function level2(x) { return level3((x + 2) | 0); }
function level1(x) { return level2(Math.imul(x, 5)); }

function start(x) {
  for (let i = 0; i < 100; i++) {
    x = level1(x);
  }
  return x;
}

let x = 1;
for (let left = Number(process.argv[2]); left > 0; left--) {
  x = start(x);
}
console.log(x);
