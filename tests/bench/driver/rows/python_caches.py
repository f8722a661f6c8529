"""Evicting puts from Python, beside the caches that Python programs use."""

from __future__ import annotations

import sys
from pathlib import Path

from ..places import Place
from ..process import run
from ..row import Row, Samples, faster
from ..scale import Scale
from ..trial import Trial, Turn
from .small_files import SIZE

_WORKER = Path(__file__).parents[2] / "python_puts.py"
_JAX_PUTS = 2  # each of them reads the whole cache


def rows(scale: Scale) -> list[Row]:
    return [Row("python", f"Put that evicts, from Python, at {scale.python_entries:,} entries",
                _put_evicting, [faster(1000, than="JAX")])]


def _put_evicting(trial: Trial) -> Samples:
    entries, puts = trial.scale.python_entries, trial.scale.puts
    jax, diskcache = trial.programs.jax_python, trial.programs.diskcache_python
    turns: dict[str, Turn] = {}

    def enter(place: Place, python: str, kind: str, count: int) -> None:
        command = [python, _WORKER, kind, place.root, entries, SIZE]
        run([*command, "fill"])

        def turn(round_: int) -> float:
            with place.timed_work(count):
                return float(run([*command, "put", entries + round_ * count, count]))

        turns[place.name] = turn

    enter(trial.lrufs("--max-size", entries * SIZE), jax or sys.executable, "folder", puts)
    if diskcache is not None:
        enter(trial.plain("diskcache"), diskcache, "diskcache", puts)
    if jax is not None:
        enter(trial.plain("JAX"), jax, "jax", _JAX_PUTS)
    return trial.interleave(turns, trial.scale.slow_rounds + 2)
