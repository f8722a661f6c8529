"""A row of the table: a piece of work, and the targets that lrufs must meet in it."""

from __future__ import annotations

import operator
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING

from .units import Unit, number

if TYPE_CHECKING:
    from .trial import Trial

Samples = dict[str, list[float]]  # for each contender, one from each round
Figures = Mapping[str, float]  # the same, summed up

LRUFS = "lrufs"
PLAIN = "ext4"
FLOOR = "floor"
SLOWEST = "lrufs's slowest"  # single operation, of all rounds
# These follow a contender's name where lrufs is another program, or is run in another way.
BASELINE = " (baseline)"
UNPRIVILEGED = " (no CAP_SYS_NICE)"


class Bound(Enum):
    AT_MOST = ("≤", operator.le)
    BELOW = ("<", operator.lt)
    AT_LEAST = ("≥", operator.ge)


@dataclass(frozen=True)
class Target:
    """A bound on one contender's figure, or on its ratio to the figure of `over`."""

    of: str
    bound: Bound
    limit: float
    over: str | None = None

    def value(self, figures: Figures) -> float | None:
        """None if a contender was not measured."""
        if self.of not in figures:
            return None
        if self.over is None:
            return figures[self.of]
        return figures[self.of] / figures[self.over] if self.over in figures else None

    def is_met_by(self, value: float) -> bool:
        return bool(self.bound.value[1](value, self.limit))

    def show(self, value: float, unit: Unit) -> str:
        return unit.show(value) if self.over is None else f"{number(value)}×"

    def describe(self, unit: Unit) -> str:
        subject = self.of if self.over is None else f"{self.of} ÷ {self.over}"
        return f"{subject} {self.bound.value[0]} {self.show(self.limit, unit)}"


def within(factor: float, of: str) -> Target:
    return Target(LRUFS, Bound.AT_MOST, factor, over=of)


def faster(factor: float, than: str) -> Target:
    return Target(than, Bound.AT_LEAST, factor, over=LRUFS)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    measure: Callable[[Trial], Samples]
    targets: Sequence[Target]
    unit: Unit = Unit.SECONDS
    sum_up: Callable[[list[float]], float] = statistics.median
    on_request: bool = False  # too slow for a run of everything
