"""Draws the SQL suites' `--json` files as bars: `python -m benchmarks.chart a.json b.json -o chart.svg`."""

from __future__ import annotations

import argparse
import html
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import report

# These colours stand out from white and from black, since a page's theme is hidden from its images.
_TEXT, _OURS, _PEER = "#757d87", "#e0621a", "#8b98a8"
_LABEL, _BAR, _PANEL, _LINE, _MARGIN = 110, 200, 400, 18, 10

Json = dict[str, Any]
Runs = dict[tuple[str, str], Json]  # by mode and engine


class _View(NamedTuple):
    heading: str
    our_mode: str
    peer_mode: str
    figure: str


_VIEWS = (
    _View("First run, from Parquet", "parquet", "parquet", "first_seconds"),
    _View("From Parquet, scan cache off", "parquet", "parquet", "warm_seconds"),
    _View("From Parquet, scan cache on", "scancache", "parquet", "warm_seconds"),
    _View("Cached tables", "memory", "memory", "warm_seconds"),
)


class _Bar(NamedTuple):
    engine: str
    seconds: float
    label: str


def draw(summaries: Sequence[Json]) -> str:
    """Two panels stand side by side. All of a suite's have the same scale."""
    shapes, y = [], _MARGIN
    for title, runs in _suites(summaries):
        panels = [(view.heading, bars) for view in _VIEWS if (bars := _bars(view, runs))]
        if not panels:
            raise ValueError(f"{title} has no total for sparksql in the modes parquet, scancache or memory")
        longest = max(bar.seconds for _, bars in panels for bar in bars)
        shapes.append(_text(_MARGIN, y + _LINE, title, 'font-size="15" font-weight="bold"'))
        y += _LINE + _MARGIN
        for pair in (panels[start : start + 2] for start in range(0, len(panels), 2)):
            for place, (heading, bars) in enumerate(pair):
                shapes += _panel(_MARGIN + place * _PANEL, y, heading, bars, longest)
            y += _LINE * (1 + max(len(bars) for _, bars in pair)) + _MARGIN
        y += _MARGIN
    width = 2 * (_PANEL + _MARGIN)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y}" viewBox="0 0 {width} {y}"'
            f' role="img" font-family="sans-serif" font-size="12" fill="{_TEXT}">',
            "<title>Seconds for all queries of each suite. Shorter is faster.</title>",
            *shapes,
            "</svg>\n",
        ]
    )


def _suites(summaries: Sequence[Json]) -> list[tuple[str, Runs]]:
    suites: dict[tuple[str, frozenset[str]], Runs] = {}
    for summary in summaries:
        name = report.title(summary["benchmark"], summary["scale"], summary.get("writer"))
        for run in summary["runs"]:
            title = f"{name}: {len(run['cases'])} queries on {summary['machine']['cores']} cores"
            suites.setdefault((title, frozenset(run["cases"])), {})[run["mode"], run["engine"]] = run
    return [(title, runs) for (title, _), runs in suites.items()]


def _bars(view: _View, runs: Runs) -> list[_Bar]:
    """None at all unless one is ours."""
    bars = []
    for (mode, engine), run in runs.items():
        if mode != (view.our_mode if report.is_ours(engine) else view.peer_mode):
            continue
        if failures := sum(bool(case["problem"]) for case in run["cases"].values()):
            bars.append(_Bar(engine, 0, f"{failures} failed or wrong"))
        elif seconds := run[view.figure]:
            bars.append(_Bar(engine, seconds, f"{seconds:,.{2 if seconds < 10 else 1}f} s"))
    bars.sort(key=lambda bar: not report.is_ours(bar.engine))
    return bars if bars and report.is_ours(bars[0].engine) else []


def _panel(x: int, y: int, heading: str, bars: Sequence[_Bar], longest: float) -> Iterator[str]:
    yield _text(x, y + _LINE, heading, 'font-weight="bold"')
    for line, bar in enumerate(bars, start=2):
        base, length = y + line * _LINE, bar.seconds and _BAR * bar.seconds / longest
        colour = _OURS if report.is_ours(bar.engine) else _PEER
        yield _text(x, base, bar.engine)
        yield f'<rect x="{x + _LABEL}" y="{base - 11}" width="{length:.1f}" height="13" fill="{colour}"/>'
        yield _text(round(x + _LABEL + length + 5), base, bar.label)


def _text(x: int, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}"{style and " "}{style}>{html.escape(words)}</text>'


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="written by a SQL suite's --json")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="SVG")
    options = parser.parse_args()
    try:
        options.output.write_text(draw([json.loads(path.read_bytes()) for path in options.files]), encoding="utf-8")
    except (KeyError, TypeError, json.JSONDecodeError) as problem:
        parser.error(f"one of the files is not from a SQL suite's --json ({problem!r})")
    except (OSError, ValueError) as problem:
        parser.error(str(problem))


if __name__ == "__main__":
    main()
