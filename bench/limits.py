#!/usr/bin/env python3
"""Checks from both sides the limits of callgrind-import that take too long for the ordinary tests.

Input at a limit must be read, and input just past it must get a message that names the limit. Either
must take less than 2 GB and 20 s of CPU time. Usage: limits.py [WORD], for the limits with WORD in
their names. BIN_DIR names the folder of the optimised commands.
"""

import json
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

IMPORT = Path(os.environ.get("BIN_DIR", Path(__file__).parents[1] / "target/release")).resolve() / "callgrind-import"
MIB = 1 << 20
MAX_BYTES = 2e9
MAX_SECONDS = 20


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def padded(start, size, end=b"", filler=b" "):
    return start + filler * (size - len(start) - len(end)) + end


# pprof


def number(tag, value):
    return varint(tag << 3) + varint(value)


def message(tag, body):
    return varint(tag << 3 | 2) + varint(len(body)) + body


def pprof_location(key):
    return message(4, number(1, key) + message(4, number(1, 1) + number(2, key)))


def pprof_sample(locations):
    return message(2, message(1, locations) + number(2, 1))


PPROF_STRINGS = (b"", b"samples", b"count", b"f")
PPROF = (
    message(1, number(1, 1) + number(2, 2))
    + b"".join(message(6, text) for text in PPROF_STRINGS)
    + message(5, number(1, 1) + number(2, 3))
    + pprof_location(1)
)
SAMPLE = pprof_sample(b"\1")


def pprof_of_size(size):
    deep = pprof_sample(b"\1" * 100)
    profile = PPROF + deep * (size // len(deep) - 10)
    # A string that nothing uses takes up the rest. Its key and its length take three bytes.
    return profile + message(6, b"x" * (size - len(profile) - 3))


def pprof_with_locations(count):
    """Each location has a stack of its own, and both count towards the expanded size."""
    return PPROF + b"".join(pprof_location(key) + pprof_sample(varint(key)) for key in range(2, count))


def pprof_with_stacks(count, is_shared=True):
    """Stacks of 100 frames, which differ in their three innermost frames or their three outermost."""
    locations = b"".join(pprof_location(key) for key in range(2, 128))
    digits = lambda index: bytes(1 + index // 127**place % 127 for place in range(3))
    stacks = (digits(index) + b"\1" * 97 for index in range(count))
    return PPROF + locations + b"".join(pprof_sample(stack if is_shared else stack[::-1]) for stack in stacks)


# V8's JSON

NODE = b'{"id":1,"callFrame":{"functionName":"f"},"hitCount":1}'


def cpuprofile_with_objects(count):
    """The profile is one object and each node is two."""
    nodes, spare = divmod(count - 1, 2)
    others = b"".join(b',{"id":%d,"parent":1,"callFrame":{}}' % key for key in range(2, nodes + 1))
    return b'{"nodes":[' + NODE + others + b'],"spare":' + (b"{}" if spare else b"0") + b"}"


def cpuprofile_with_values(count):
    return b'{"nodes":[' + NODE + b'],"timeDeltas":[1' + b",1" * (count - 8) + b"]}"


def cpuprofile_with_samples(count):
    rest = count - 1
    return b'{"nodes":[' + NODE + b'],"samples":[1' + b",1" * rest + b'],"timeDeltas":[9' + b",9" * rest + b"]}"


def script_with_map(size):
    """Returns a profile of a script, and writes beside it a map that is all segments."""
    Path("a.js").write_text("function f(){}\n")
    start = b'{"version":3,"sources":["a.ts"],"names":[],"mappings":"AAAA'
    segments = b",CAAC" * ((size - len(start)) // 5 - 1)
    Path("a.js.map").write_bytes(padded(start + segments + b'"}', size))
    function = {"functionName": "f", "url": str(Path("a.js").resolve()), "lineNumber": 0, "columnNumber": 10}
    return json.dumps({"nodes": [{"id": 1, "callFrame": function, "hitCount": 1}]}).encode()


# V8's log

V8_LOG = b"code-creation,JS,10,9,0x50,16,f /a.js:1:1,0xa0,~\ncode-source-info,0x50,7,0,9,C0O1,,\ntick,0x50,60,0,0x0,0\n"
V8_START = b"v8-version,11,3,244,8,0\n"
SCRIPT = b"script-source,7,/a.js,"


# JFR

JFR_HEADER_SIZE = 68
LONG, SAMPLE_EVENT, FIRST_WRAPPER = 2, 3, 4


def jfr_event(kind, body):
    """The size comes first, in four bytes whatever it is, as the JVM writes it."""
    size = 5 + len(body)
    return bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14 & 127 | 128, size >> 21, kind]) + body


def jfr_metadata(wrappers, size=0):
    """Describes a sample, and as many types as `wrappers`, each of which holds the next."""
    strings = {}

    def element(name, attributes, children=()):
        texts = [name] + [str(text) for pair in attributes.items() for text in pair]
        indexes = [varint(strings.setdefault(text, len(strings))) for text in texts]
        return indexes[0] + varint(len(attributes)) + b"".join(indexes[1:]) + varint(len(children)) + b"".join(children)

    def described(key, name, field_type):
        return element("class", {"id": key, "name": name}, [element("field", {"name": "startTime", "class": field_type})])

    types = [element("class", {"id": LONG, "name": "long"}), described(SAMPLE_EVENT, "jdk.ExecutionSample", LONG)]
    keys = range(FIRST_WRAPPER, FIRST_WRAPPER + wrappers)
    types += [described(key, "Wrapper", key + 1 if key + 1 in keys else LONG) for key in keys]
    tree = element("root", {}, types)
    table = b"".join(b"\3" + varint(len(text)) + text.encode() for text in strings)
    return jfr_event(0, padded(b"\0\0\0" + varint(len(strings)) + table + tree, size, filler=b"\0"))


def jfr_constants(kind, count):
    return jfr_event(1, b"\0\0\0\0\1" + varint(kind) + varint(count) + b"".join(varint(key) + b"\0" for key in range(count)))


JFR_SAMPLE = jfr_event(SAMPLE_EVENT, b"\1")


def jfr(body):
    return struct.pack(">4sHH7QI", b"FLR\0", 2, 1, JFR_HEADER_SIZE + len(body), 0, 0, 0, 0, 0, 10**9, 1) + body


def jfr_of_size(size):
    """A real sample takes about fifteen bytes."""
    sample = jfr_event(SAMPLE_EVENT, bytes(10))
    samples = sample * ((size - 1000) // len(sample))
    return jfr(samples + jfr_metadata(0, size - JFR_HEADER_SIZE - len(samples) - 5))


# The name of each limit, the greatest size that is read, a size that is not, the words in the message, and the input.
LIMITS = [
    ("folded: a line", 16 * MIB, None, "16 MiB", lambda size: padded(b"a 1\n", size + 5, b" 1\n", b"f")),
    ("pprof: the file", 256 * MIB, None, "256 MiB", pprof_of_size),
    ("pprof: samples", 1 << 23, None, "8388608 samples", lambda count: PPROF + SAMPLE * count),
    ("pprof: strings", 1 << 23, None, "8388608 strings", lambda count: PPROF + SAMPLE + message(6, b"x") * (count - len(PPROF_STRINGS))),
    ("pprof: expanded, in locations", 700_000, 730_000, "512 MiB", pprof_with_locations),
    ("pprof: expanded, in stacks", 280_000, 300_000, "512 MiB", pprof_with_stacks),
    ("pprof: expanded, in callers", 64_000, 68_000, "512 MiB", lambda count: pprof_with_stacks(count, is_shared=False)),
    ("JSON: the file", 256 * MIB, None, "256 MiB", lambda size: padded(b'{"nodes":[' + NODE + b"]}", size)),
    ("JSON: objects", 1 << 22, None, "4194304 JSON objects", cpuprofile_with_objects),
    ("JSON: values", 1 << 25, None, "33554432 JSON values", cpuprofile_with_values),
    ("JSON: samples", 1 << 23, None, "8388608 samples", cpuprofile_with_samples),
    ("source map: the file", 64 * MIB, None, "64 MiB", script_with_map),
    ("V8 log: a line", 16 * MIB, None, "16 MiB", lambda size: SCRIPT + b"\n" + V8_LOG + padded(b"other,", size + 1, b"\n")),
    ("V8 log: a script", 256 * MIB, None, "256 MiB", lambda size: V8_START + padded(SCRIPT + b"f\\n" * (size // 3 - 10), size + 1, b"\n") + V8_LOG),
    ("JFR: a chunk", 256 * MIB, None, "256 MiB", jfr_of_size),
    ("JFR: metadata", 16 * MIB, None, "16 MiB", lambda size: jfr(JFR_SAMPLE + jfr_metadata(0, size))),
    ("JFR: constants", 1 << 23, None, "8388608 constants", lambda count: jfr(JFR_SAMPLE + jfr_constants(LONG, count) + jfr_metadata(0))),
    ("JFR: nested values", 32, None, "32 levels", lambda depth: jfr(JFR_SAMPLE + jfr_constants(FIRST_WRAPPER, 1) + jfr_metadata(depth))),
]


def run(make_input, size):
    """Returns the exit code, the messages, the CPU time and the peak memory of an import."""
    Path("input").write_bytes(make_input(size))
    # A child of this process would start with the peak that making the input has caused.
    command = ["/usr/bin/time", "--quiet", "--format=%U %S %M", "--output=usage", IMPORT, "input"]
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    user, system, kibibytes = map(float, Path("usage").read_text().split())
    return result.returncode, result.stderr, user + system, kibibytes * 1024


def check(name, inside, outside, words, make_input):
    figures, faults = [], []
    for size, is_inside in ((inside, True), (outside or inside + 1, False)):
        code, messages, seconds, peak = run(make_input, size)
        figures.append(f"{seconds:5.1f} s {peak / 1e6:5.0f} MB")
        if (code != 0 or "limit" in messages) if is_inside else (code not in (0, 2) or words not in messages):
            faults.append(f"at {size}: exit code {code}: {messages.strip()}")
        if seconds > MAX_SECONDS or peak > MAX_BYTES:
            faults.append(f"at {size}: too slow or too large")
    print(f"{name:30} read: {figures[0]}   refused: {figures[1]}", *faults, sep="\n    FAILED ", flush=True)
    return not faults


if __name__ == "__main__":
    word = sys.argv[1] if len(sys.argv) > 1 else ""
    results = []
    for limit in LIMITS:
        if word in limit[0]:
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                results.append(check(*limit))
    sys.exit(0 if results and all(results) else 1)
