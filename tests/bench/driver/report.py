"""Results as text and as Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .results import Results
from .row import BASELINE, LRUFS, PLAIN, UNPRIVILEGED, Figures, Row, Target
from .units import Unit, number


@dataclass(frozen=True)
class Verdict:
    target: str
    value: str
    word: str  # met, MISSED or not measured


def judge(row: Row, target: Target, results: Results) -> Verdict:
    wanted = target.describe(row.unit)
    value = target.value(results.figures(row))
    if value is None:
        return Verdict(wanted, "", "not measured")
    word = "met" if target.is_met_by(value) else "MISSED"
    return Verdict(wanted, target.show(value, row.unit), word)


def _cpu_note(row: Row, name: str, results: Results) -> str:
    seconds = results.cpu_figures(row).get(name)
    return "" if seconds is None else f", CPU {Unit.SECONDS.show(seconds)}"


def _ratio(figures: Figures, of: str, over: str, less: float = 0) -> str:
    """Empty where it has no meaning."""
    if of == over or of not in figures or figures.get(over, less) <= less:
        return ""
    return f"{number((figures[of] - less) / (figures[over] - less))}×"


def ratios(row: Row, results: Results) -> Iterator[str]:
    """To the baseline, and in a row without targets to the plain directory."""
    figures, cpu = results.figures(row), results.cpu_figures(row)
    for name in figures:
        stem = name.removesuffix(UNPRIVILEGED)
        over = stem + BASELINE
        if ratio := _ratio(figures, name, over):
            parts = [ratio]
            if of_cpu := _ratio(cpu, name, over):
                parts.append(f"CPU {of_cpu}")
            if stem == LRUFS and PLAIN in figures:
                if beyond := _ratio(figures, name, over, less=figures[PLAIN]):
                    parts.append(f"beyond {PLAIN} {beyond}")
            yield f"{name} ÷ baseline: {', '.join(parts)}"
    if not row.targets and (ratio := _ratio(figures, LRUFS, PLAIN)):
        yield f"{LRUFS} ÷ {PLAIN}: {ratio}"


def row_as_text(row: Row, results: Results) -> str:
    """Each figure with the range of its samples, and the verdicts."""
    lines = [f"{row.name}: {row.title}"]
    width = max(map(len, results.figures(row)))
    for name, figure in results.figures(row).items():
        samples = results.samples[row.name][name]
        spread = f"  ({row.unit.show(min(samples))} to {row.unit.show(max(samples))})"
        lines.append(f"  {name:<{width}}{row.unit.show(figure):>14}{spread if samples[1:] else ''}"
                     + _cpu_note(row, name, results))
    for target in row.targets:
        verdict = judge(row, target, results)
        lines.append(f"  {verdict.target}: {verdict.value} {verdict.word}")
    return "\n".join([*lines, *(f"  {ratio}" for ratio in ratios(row, results))])


def summary_as_text(rows: Sequence[Row], results: Results) -> str:
    verdicts = [(row.name, judge(row, target, results)) for row in rows for target in row.targets]
    width = max((len(verdict.target) for _, verdict in verdicts), default=0)
    lines = [f"{name:<16}{verdict.target:<{width}}{verdict.value:>19}  {verdict.word}"
             for name, verdict in verdicts]
    lines += [f"{row.name:<16}{ratio}" for row in rows for ratio in ratios(row, results)]
    met = sum(verdict.word == "met" for _, verdict in verdicts)
    return "\n".join([*lines, f"{met} of {len(verdicts)} targets met. {hardware(results)}"])


def hardware(results: Results) -> str:
    return f"Measured {'at the quick scale ' if results.quick else ''}on {results.hardware}."


def table(rows: Sequence[Row], results: Results) -> str:
    lines = ["| Row | Work | Figures | Target | Result |", "|---|---|---|---|---|"]
    for row in rows:
        figures = [f"{name}: {row.unit.show(figure)}{_cpu_note(row, name, results)}"
                   for name, figure in results.figures(row).items()]
        verdicts = [judge(row, target, results) for target in row.targets]
        cells = [[f"`{row.name}`"], [row.title], figures,
                 [verdict.target for verdict in verdicts],
                 [*(f"{verdict.value} {verdict.word}".strip() for verdict in verdicts),
                  *ratios(row, results)]]
        lines.append("| " + " | ".join("<br>".join(cell) for cell in cells) + " |")
    return "\n".join(lines)
