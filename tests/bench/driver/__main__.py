"""Measures the chosen rows, and reports. A missed target is a finding, not a failure to run."""

from __future__ import annotations

import signal
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from . import chart, machine, options, page, report
from .fixtures import Fixtures
from .process import Failure, Unavailable, succeeds
from .programs import Programs
from .results import Results
from .row import PLAIN, Row
from .rows import all_rows
from .scale import FULL, QUICK, Scale
from .trial import Trial

_REPOSITORY = Path(__file__).parents[3]
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _stop(number: int, _: object) -> None:
    for each in _STOP_SIGNALS:  # a second Ctrl-C must not cut the unmounting short
        signal.signal(each, lambda *_: None)
    sys.exit(128 + number)


def _measure(rows: Sequence[Row], scale: Scale, results: Results, chosen: Namespace) -> bool:
    """Adds to `results`, and tells whether every row that could run here did."""
    programs = Programs(chosen.binary or _REPOSITORY / "build/lrufs", chosen.jax_python,
                        chosen.skip)
    if chosen.baseline:
        programs.add_baseline(chosen.baseline)
    if chosen.unprivileged:
        programs.add_unprivileged()
    if not machine.filesystem_of(chosen.folder).startswith(PLAIN):
        _say(f"{chosen.folder} is not on {PLAIN}, though the plain directory is called that below.")
    all_well = True
    scratch = Path(tempfile.mkdtemp(prefix="lrufs-bench-", dir=chosen.folder))
    try:
        fixtures = Fixtures(chosen.fixtures or scratch / "fixtures", programs)
        for row in rows:
            start = time.monotonic()
            try:
                with Trial(scratch / row.name, scale, programs, fixtures) as trial:
                    results.samples[row.name] = row.measure(trial)
                    results.cpu[row.name] = trial.cpu
            except Unavailable as reason:
                _say(f"{row.name}: not measured, because {reason}\n")
                continue
            except (Failure, OSError) as error:
                _say(f"{row.name}: FAILED: {error}\n")
                results.samples.pop(row.name, None)  # an earlier figure must not stand in for it
                results.cpu.pop(row.name, None)
                all_well = False
            else:
                print(report.row_as_text(row, results))
                print(f"  measured in {time.monotonic() - start:.0f} s\n", flush=True)
            if chosen.results:
                results.write(chosen.results)
    finally:
        if not succeeds(["rm", "-rf", "--one-file-system", scratch], seconds=900):
            _say(f"Could not remove all of {scratch}.")
    for peer, remedy in programs.missing.items():
        _say(f"Could not find {peer}: {remedy}.")
    return all_well


def _write_reports(rows: Sequence[Row], results: Results, chosen: Namespace) -> None:
    if chosen.markdown:
        table = report.table(results.measured(rows), results)
        chosen.markdown.write_text(f"{table}\n\n{report.hardware(results)}\n", "utf-8")
    if chosen.chart:
        chosen.chart.write_text(chart.draw(rows, results), "utf-8")
    if chosen.publish:
        page.publish(_REPOSITORY / "docs/performance.md", rows, results)


def main() -> int:
    chosen = options.parse()
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)

    if chosen.report_only:
        results = Results.read(chosen.results)
    else:
        results = Results(machine.describe(chosen.folder), chosen.quick)
        if chosen.results and chosen.results.exists():
            results.include(chosen.results)
    scale = QUICK if results.quick else FULL
    rows = all_rows(scale)
    names = chosen.rows or [row.name for row in rows if not row.on_request]
    asked = [row for row in rows if row.name in names]

    all_well = chosen.report_only or _measure(asked, scale, results, chosen)
    shown = [row for row in rows if row in asked or row.name in results.samples]
    print(report.summary_as_text(shown, results))
    _write_reports(rows, results, chosen)
    return 0 if all_well else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, OSError) as failure:
        sys.exit(f"scripts/bench: {failure}")
