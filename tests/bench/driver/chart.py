"""Results as an SVG chart, with a small panel of bars for each row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape

from . import report
from .results import Results
from .row import LRUFS, Row
from .units import Unit

_COLUMNS = 2
_MARGIN = 20
_PANEL_WIDTH = 440
_LABEL_WIDTH = 112
_BAR_WIDTH = 220
_LINE = 19
# A bar beyond this multiple of the first one is cut off, or it would flatten all the others.
_CUT_OFF = 5

_OURS, _THEIRS, _TEXT, _FAINT = "#1565c0", "#aab2bb", "#1f2328", "#59636e"


def draw(rows: Sequence[Row], results: Results) -> str:
    charted = [row for row in rows if len(results.figures(row)) > 1]
    shapes = [_text(_MARGIN, 30, "lrufs beside its peers", 'font-size="17" font-weight="bold"'),
              _text(_MARGIN, 50, "Shorter is better, except for operations a second. Each panel "
                    "has its own scale; a pointed bar is cut off.", f'fill="{_FAINT}"')]
    top = 82
    for start in range(0, len(charted), _COLUMNS):
        side_by_side = charted[start:start + _COLUMNS]
        for column, row in enumerate(side_by_side):
            shapes.extend(_panel(row, results, _MARGIN + column * _PANEL_WIDTH, top))
        top += _LINE * (2 + max(len(results.figures(row)) for row in side_by_side))
    shapes.append(_text(_MARGIN, top, report.hardware(results), f'fill="{_FAINT}"'))

    width, height = 2 * _MARGIN + _COLUMNS * _PANEL_WIDTH, top + _MARGIN
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{_TEXT}">',
        f'<rect width="{width}" height="{height}" fill="white"/>', *shapes, "</svg>\n"])


def _panel(row: Row, results: Results, left: int, top: int) -> Iterator[str]:
    figures = results.figures(row)
    first = next(iter(figures.values()))
    longest = max(figures.values())
    if row.unit is not Unit.CORES:  # where the first figure can be nothing at all
        longest = min(longest, _CUT_OFF * first)

    yield _text(left, top, row.title, 'font-weight="bold"')
    x = left + _LABEL_WIDTH
    for line, (name, figure) in enumerate(figures.items(), start=1):
        y = top + line * _LINE
        length = max(1, round(_BAR_WIDTH * min(figure, longest) / (longest or 1)))
        point = 8 if figure > longest else 0
        # A row without a contender of that name compares lrufs with itself.
        ours = name.startswith(LRUFS) or (LRUFS not in figures and "bindfs" not in name)
        colour = _OURS if ours else _THEIRS
        yield _text(x - 6, y, name, 'text-anchor="end"')
        yield f'<path d="M{x} {y - 11}h{length}l{point} 7l{-point} 7H{x}z" fill="{colour}"/>'
        yield _text(x + length + point + 5, y, row.unit.show(figure), "")


def _text(x: int, y: int, text: str, style: str) -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'
