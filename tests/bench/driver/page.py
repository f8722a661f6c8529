"""The figures of docs/performance.md, which has no targets and no baseline."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import chart, report
from .process import Failure, expect
from .results import Results
from .row import BASELINE, LRUFS, PLAIN, Row
from .units import Unit, number


def publish(page: Path, rows: Sequence[Row], measured: Results) -> None:
    expect(not measured.quick, "--publish takes only full-scale figures")
    results = Results(measured.hardware, quick=False, samples={
        row: {name: each for name, each in samples.items() if BASELINE not in name}
        for row, samples in measured.samples.items()})
    shown = [row for row in results.measured(rows) if not row.name.endswith("-small")]
    timed = [row for row in shown
             if row.unit is Unit.SECONDS and {LRUFS, PLAIN} <= results.figures(row).keys()]
    page.write_text(fill_page(page.read_text("utf-8"), {
        "plain": _beside_plain(timed, results),
        "others": _others([row for row in shown if row not in timed], results),
        "hardware": report.hardware(results)}), "utf-8")
    charted = [row for row in timed if "bindfs" in results.figures(row)]
    page.with_suffix(".svg").write_text(chart.draw(charted, results), "utf-8")


def _beside_plain(rows: Sequence[Row], results: Results) -> str:
    lines = ["| Work | lrufs | Plain folder | Ratio | Others |", "|---|---|---|---|---|"]
    for row in rows:
        figures = dict(results.figures(row))
        ours, plain = figures.pop(LRUFS), figures.pop(PLAIN)
        lines.append(f"| {row.title} | {row.unit.show(ours)} | {row.unit.show(plain)} "
                     f"| {number(ours / plain)}× | {_listed(figures, row.unit)} |")
    return "\n".join(lines)


def _others(rows: Sequence[Row], results: Results) -> str:
    return "\n".join(["| Work | Figures |", "|---|---|", *(
        f"| {row.title} | {_listed(results.figures(row), row.unit)} |" for row in rows)])


def _listed(figures: Mapping[str, float], unit: Unit) -> str:
    return "<br>".join(f"{name}: {unit.show(figure)}" for name, figure in figures.items())


def fill_page(page: str, parts: Mapping[str, str]) -> str:
    """Puts each part between its marks, <!-- bench:NAME --> and <!-- /bench:NAME -->."""
    for name, text in parts.items():
        start, end = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
        marked = re.search(f"{start}.*?{end}", page, re.DOTALL)
        if marked is None:
            raise Failure(f"the page has lost its marks {start} and {end}")
        page = f"{page[:marked.start()]}{start}\n\n{text}\n\n{end}{page[marked.end():]}"
    return page
