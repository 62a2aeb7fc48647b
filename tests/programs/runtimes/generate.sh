#!/bin/sh
# Writes Generated.java and generated.js, whose functions are too long to keep.
set -eu
# each COUNT TEXT prints TEXT that many times, with a count from 0 in place of each @.
each() { for number in $(seq 0 $(($1 - 1))); do echo "$2" | sed "s/@/$number/g"; done; }

mix='x = x * 31 + (x >> 3) + @;'
cat >Generated.java <<END
class Generated {
    static int huge(int x) { $(each 700 "$mix") return x; }
    static int first(int x) { $(each 350 "$mix") return x; }
    static int second(int x) { $(each 350 "$mix") return x; }
    static int step(int phase, int x) {
        $(each 40 'if (phase == @) x += @;')
        for (int i = 0; i < 100; i++) x = x * 31 + (x >> 3);
        return x;
    }
}
END

mix='x = (x * 31 + (x >> 3) + @) & 65535;'
cat >generated.js <<END
function huge(x) { $(each 2500 "$mix") return x; }
$(each 10 "function part@(x) { $(each 250 "$mix" | tr -d '\n') return x; }")
function parts(x) { $(each 10 'x = part@(x);') return x; }
function step(phase, x) {
  $(each 40 'if (phase === @) x += @;')
  for (let i = 0; i < 100; i++) x = (x * 31 + (x >> 3)) & 65535;
  return x;
}
function add(values) {
  let x = 0;
  $(each 40 'if (values[@] + 1 > 1) x++;')
  for (let i = 0; i < 100; i++) x = (x * 31 + (x >> 3)) & 65535;
  return x;
}
module.exports = { huge, parts, step, add };
END
