"""Unpacking a tree of real files, and reading it."""

from __future__ import annotations

import itertools
import os
import tarfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .. import machine
from ..places import Place
from ..process import Unavailable, expect, run
from ..row import FLOOR, PLAIN, Row, Samples, within
from ..scale import Scale
from ..trial import Trial

HEADERS = Path("/usr/include")
_READ_ALL = 'cd "$1" && xargs -0 -a "$2" cat | cksum'


def rows(scale: Scale) -> list[Row]:
    return [
        Row("untar", f"tar x of {scale.tree_files:,} header files", partial(_unpack, reads=0),
            [within(3, of=PLAIN), within(1.3, of=FLOOR)]),
        Row("tree-first", "First read of that tree", partial(_unpack, reads=1),
            [within(2.5, of=PLAIN)]),
        Row("tree-second", "Second read of that tree", partial(_unpack, reads=2),
            [within(2, of=PLAIN)]),
        Row("tree-cold", "Cold read of that tree", _read_cold, [within(1, of=PLAIN)]),
    ]


def headers(count: int) -> Iterator[tuple[Path, str]]:
    """Files and folders of the machine's headers, with new names. They repeat if they are few."""
    if not any(HEADERS.glob("*.h")):
        raise Unavailable(f"{HEADERS} holds no headers")
    for copy in itertools.count():
        for parent, _, names in os.walk(HEADERS):
            folder = Path(str(copy), Path(parent).relative_to(HEADERS))
            yield Path(parent), str(folder)
            for name in names:
                if not Path(parent, name).is_symlink():
                    yield Path(parent, name), str(folder / name)
                    if (count := count - 1) == 0:
                        return


class Tree:
    """An archive, whose files are read in the order in which they are unpacked."""

    def __init__(self, trial: Trial) -> None:
        self._archive, self._list = trial.folder / "tree.tar", trial.folder / "tree.list"
        files = []
        with tarfile.open(self._archive, "w", format=tarfile.GNU_FORMAT,
                          dereference=True) as archive:
            for source, name in headers(trial.scale.tree_files):
                archive.add(source, name, recursive=False)
                files += [name] if source.is_file() else []
        self._list.write_text("".join(f"{name}\0" for name in files), errors="surrogateescape")
        self._sum = run(["sh", "-c", 'tar xOf "$1" | cksum', "sh", self._archive])

    def unpack(self, place: Place) -> float:
        run(["mkdir", place.root / "tree"])
        return place.time(["tar", "xf", self._archive, "-C", place.root / "tree"]).seconds

    def read(self, place: Place) -> float:
        read = place.time(self._read_command(place))
        expect(read.output == self._sum, f"{place.name} gave wrong bytes")
        return read.seconds

    def verify_and_remove(self, place: Place) -> None:
        first = 0 if place.keeps_bytes else 1  # cksum prints a checksum and then a length
        expect(run(self._read_command(place)).split()[first:] == self._sum.split()[first:],
               f"{place.name} gave wrong bytes")
        run(["rm", "-r", place.root / "tree"])
        place.settle()
        machine.flush(place.home)

    def _read_command(self, place: Place) -> list[object]:
        return ["sh", "-c", _READ_ALL, "sh", place.root / "tree", self._list]


def _unpack(trial: Trial, reads: int) -> Samples:
    """Times the last of the unpacking and the reads that follow it."""
    tree = Tree(trial)

    def turn(place: Place, _: int) -> float:
        seconds = tree.unpack(place)
        for _ in range(reads):
            machine.flush(place.home)
            seconds = tree.read(place)
        tree.verify_and_remove(place)
        return seconds

    places = trial.beside_peers() + (trial.floor() if reads == 0 else [])
    return trial.compare(places, turn, trial.scale.slow_rounds, warm_ups=0)


def _read_cold(trial: Trial) -> Samples:
    machine.forget_everything()  # before the work that is wasted if this is not allowed
    tree, places = Tree(trial), trial.beside_peers()
    for place in places:
        tree.unpack(place)

    def turn(place: Place, _: int) -> float:
        place.make_cold()
        machine.forget_everything()  # a plain directory's names and inodes too
        return tree.read(place)

    return trial.compare(places, turn, trial.scale.slow_rounds, warm_ups=0)
