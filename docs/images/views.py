#!/usr/bin/env python3
"""Redraws the pictures of docs/views.md. Needs the commands on PATH, Graphviz and rsvg-convert."""

import html
import os
import re
import subprocess
from pathlib import Path

IMAGES = Path(__file__).resolve().parent
COLUMNS, CHAR_WIDTH, LINE_HEIGHT, MARGIN = 112, 8.4, 18, 14
COLOURS = {"31": "#ff7b72", "32": "#7ee787", "33": "#e3b341", "35": "#d2a8ff", "36": "#79c0ff"}
VIEWS = {
    "source": "--source play_round --context 1",
    "asm": "--asm roll --top 1",
    "inlines": "--inlines --min-percent 6",
}


def run(command, given=b""):
    environment = {**os.environ, "CLICOLOR_FORCE": "1", "NO_COLOR": ""}
    options = {"cwd": IMAGES.parent.parent, "env": environment, "stdout": subprocess.PIPE}
    return subprocess.run(command.split(), input=given, check=True, **options).stdout


def words(line):
    """Each word of a line of terminal output, with its column and its SGR codes."""
    column, codes = 0, set()
    for code, text in re.findall(r"\x1b\[(\d+)m|([^\x1b]+)", line):
        codes = set() if code == "0" else codes | {code}
        for word in re.finditer(r"\S+", text):
            yield column + word.start(), word.group(), codes
        column += len(text)


def terminal(text):
    lines = text.splitlines()
    width, height = COLUMNS * CHAR_WIDTH + 2 * MARGIN, len(lines) * LINE_HEIGHT + 2 * MARGIN
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    svg += ' font-family="DejaVu Sans Mono" font-size="14"><rect width="100%" height="100%" rx="6" fill="#0d1117"/>'
    for row, line in enumerate(lines):
        for column, word, codes in words(line):
            plain = "#8b949e" if "2" in codes else "#e6edf3"
            colour = next((COLOURS[code] for code in codes if code in COLOURS), plain)
            x, y = MARGIN + column * CHAR_WIDTH, MARGIN + (row + 0.75) * LINE_HEIGHT
            weight = "bold" if "1" in codes else "normal"
            svg += f'<text x="{x}" y="{y}" fill="{colour}" font-weight="{weight}">{html.escape(word)}</text>'
    return (svg + "</svg>").encode()


profile = run("perf-callgrind example/perf.data")
report = f"callgrind-report --binaries example --width {COLUMNS}"
for name, flags in VIEWS.items():
    text = f"$ callgrind-report ranking.out {flags}\n" + run(f"{report} {flags}", profile).decode()
    (IMAGES / f"{name}.png").write_bytes(run("rsvg-convert", terminal(text)))
(IMAGES / "graph.png").write_bytes(run("dot -Tpng -Gdpi=80", run(f"{report} --graph --min-percent 12", profile)))
