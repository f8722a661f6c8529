"""Puts by one client while the daemon has no core to spare."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path

from .. import machine
from ..places import Place
from ..process import Command
from ..row import SLOWEST, Bound, Row, Samples, Target
from ..scale import Scale
from ..trial import Trial

_LOOPS = Path(__file__).parents[2] / "busy_loops.py"


def rows(_: Scale) -> list[Row]:
    prompt = [Target(SLOWEST, Bound.AT_MOST, 0.1)]
    crowds = {"own": "busy loops in the daemon's group", "other": "busy loops in another group",
              "bursts": "bursts of work in the daemon's group"}
    return [*(Row(f"crowd-{kind}", f"Put beside {crowd}", partial(_put_beside_loops, kind), prompt)
              for kind, crowd in crowds.items()),
            Row("cpu-quota", "Put, with half a core for the daemon", _put_under_quota, prompt)]


def _put(trial: Trial, launcher: Command) -> Samples:
    count = 5 * trial.scale.puts  # enough for several bursts, or periods of a quota

    def turn(place: Place) -> tuple[float, float]:
        with place.timed_work(count):
            measured = trial.load(place, "put-singly", count=count)
        trial.load(place, "read", count=count)
        return measured["seconds"] / count, measured["slowest"]

    return trial.compare_afresh(turn, launcher=launcher)


def _put_beside_loops(kind: str, trial: Trial) -> Samples:
    if kind == "other":
        machine.require_sessions_as_groups()
    return _put(trial, [sys.executable, _LOOPS, kind])


def _put_under_quota(trial: Trial) -> Samples:
    return _put(trial, trial.enter_context(machine.cpu_quota(0.5)))
