"""Compares the files that probes.sh leaves in the current folder."""

import re
from collections import Counter


def overlap(a, b):
    """How much two distributions have in common, from 0 to 1."""
    total_a, total_b = sum(a.values()), sum(b.values())
    return sum(min(count / total_a, b[key] / total_b) for key, count in a.items())


def folded(path):
    pairs = (line.rsplit(" ", 1) for line in open(path))
    return Counter({stack: int(cost) for stack, cost in pairs})


def exact_counts():
    """How often Valgrind saw each instruction run."""
    counts, is_ours, is_call = Counter(), False, False
    for line in open("exact.out"):
        if line.startswith("ob="):
            is_ours = line.rstrip().endswith("/counted")
        elif line.startswith("0x") and is_ours and not is_call:
            address, _, count = line.split()
            counts[int(address, 16)] += int(count)
        is_call = line.startswith("calls=")
    return counts


def estimated_blocks():
    """The address and the keys of each block of our YAML."""
    symbols = {words[2]: int(words[0], 16) for words in map(str.split, open("symbols.txt")) if words[2:]}
    for function in open("estimate.yaml").read().split("- name:")[1:]:
        start = symbols[re.search(r"[\w.]+", function)[0]]
        for block in function.split("- bid:")[1:]:
            keys = {key: int(n, 0) for key, n in re.findall(r"^ +(\w+): +(\w+)$", block, re.M)}
            yield start + keys["hash"], keys


blocks, counts = dict(estimated_blocks()), exact_counts()
exact = Counter({address: counts[address] for address in blocks})
seen = sum(exact[address] * keys["insns"] for address, keys in blocks.items()) / sum(counts.values())
print(f"Stacks that probes and DWARF agree on: {overlap(folded('probes.folded'), folded('dwarf.folded')):.1%}")
print(f"Executed instructions in blocks that we call warm: {seen:.1%}")
print("Overlap with the exact counts of those blocks:")
for name, estimate in [
    ("samples", lambda keys: keys.get("events", 0)),
    ("samples per instruction", lambda keys: keys.get("events", 0) / keys["insns"]),
    ("our estimate", lambda keys: keys["exec"]),
]:
    print(f"  {name:24} {overlap({at: estimate(keys) for at, keys in blocks.items()}, exact):.1%}")
