"""Quantities, and how they are written."""

from __future__ import annotations

from enum import Enum

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


class Unit(Enum):
    """Each has its multiples, in ascending order."""

    SECONDS = ((1e-6, " µs"), (1e-3, " ms"), (1, " s"))
    BYTES = ((KIB, " KiB"), (MIB, " MiB"), (GIB, " GiB"))
    PER_SECOND = ((1, "/s"),)
    CORES = ((0.01, "%"),)

    def show(self, amount: float) -> str:
        fitting = [multiple for multiple in self.value if multiple[0] <= amount]
        size, symbol = fitting[-1] if fitting else self.value[0]
        return number(amount / size) + str(symbol)


def number(value: float) -> str:
    """Three significant digits, or a whole number, and never an exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 4):.3g}"
