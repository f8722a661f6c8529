"""Samples, kept in a file so that rows measured in separate runs make one table."""

from __future__ import annotations

import json
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .process import Failure, expect
from .row import Figures, Row, Samples


@dataclass
class Results:
    hardware: str
    quick: bool
    samples: dict[str, Samples] = field(default_factory=dict)  # by the row's name
    cpu: dict[str, Samples] = field(default_factory=dict)  # the daemons' seconds, likewise

    @staticmethod
    def read(path: Path) -> Results:
        try:
            return Results(**json.loads(path.read_text()))
        except (ValueError, TypeError):
            raise Failure(f"{path} holds no benchmark results: name another file") from None

    def include(self, path: Path) -> None:
        """Takes over the rows in a file, which must be comparable with these."""
        other = Results.read(path)
        expect(other.quick == self.quick,
               f"{path} was measured {'with' if other.quick else 'without'} --quick: "
               "do the same, or name another file")
        expect(other.hardware == self.hardware,
               f"{path} was measured on {other.hardware}: name another file")
        self.samples.update(other.samples)
        self.cpu.update(other.cpu)

    def write(self, path: Path) -> None:
        unfinished = path.with_name(path.name + ".part")
        unfinished.write_text(json.dumps(asdict(self), indent=1) + "\n")
        unfinished.replace(path)

    def figures(self, row: Row) -> Figures:
        """Empty for a row that was not measured."""
        return {name: row.sum_up(each) for name, each in self.samples.get(row.name, {}).items()}

    def cpu_figures(self, row: Row) -> Figures:
        """Only of the contenders that have a daemon, in a row that times its work."""
        return {name: statistics.median(each) for name, each in self.cpu.get(row.name, {}).items()}

    def measured(self, rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows if row.name in self.samples]
