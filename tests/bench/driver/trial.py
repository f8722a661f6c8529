"""What a row has to work with while it is measured."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from . import machine
from .fixtures import Fixtures
from .places import Bindfs, Lrufs, Place, Rclone
from .process import run
from .programs import Programs
from .row import LRUFS, PLAIN, Samples
from .scale import Scale

AnyPlace = TypeVar("AnyPlace", bound=Place)

Turn = Callable[[int], float]  # from the number of the round to a sample


class Trial(ExitStack):
    """Hands out fresh places to work in, and closes them on leaving its `with` block."""

    def __init__(self, folder: Path, scale: Scale, programs: Programs, fixtures: Fixtures) -> None:
        super().__init__()
        self.folder = folder
        self.scale = scale
        self.programs = programs
        self.fixtures = fixtures
        self.cpu: Samples = {}  # of the daemons, for the work that `interleave` has timed
        self._places: list[Place] = []
        folder.mkdir()

    def plain(self, name: str = PLAIN) -> Place:
        return self.open(Place(name, self._next_home()))

    def bindfs(self, name: str = "bindfs") -> list[Place]:
        """Empty if it is not installed."""
        if not self.programs.has("bindfs"):
            return []
        return [self.open(Bindfs(name, self._next_home()))]

    def rclone(self, write_back: str) -> list[Place]:
        """Empty if it is not installed."""
        if not self.programs.has("rclone"):
            return []
        return [self.open(Rclone("rclone", self._next_home(), write_back))]

    def lrufs(self, *flags: object, name: str = LRUFS) -> Lrufs:
        return self.open(self.unmounted_lrufs(*flags, name=name))

    def beside_peers(self) -> list[Place]:
        """lrufs with its default flags, a plain directory, and bindfs."""
        return [self.lrufs(), self.plain(), *self.bindfs()]

    def unmounted_lrufs(self, *flags: object, name: str = LRUFS) -> Lrufs:
        place = Lrufs(name, self._next_home(), self.programs.lrufs, flags)
        self._own(place)
        return place

    def open(self, place: AnyPlace) -> AnyPlace:
        self._own(place)
        place.open()
        return place

    def discard(self, place: Place) -> None:
        """Gives a place's disk space back now, and not at the end of the run."""
        place.close()
        shutil.rmtree(place.home)

    def load(self, place: Place, work: str, **settings: object) -> dict[str, float]:
        """Runs the load generator, and waits for the place to come to rest."""
        measured = self._generate(place, work, settings)
        place.settle()
        return measured

    def time_each(self, place: Place, work: str, count: int, **settings: object) -> float:
        """The seconds for one of `count` operations."""
        with place.timed_work(count):
            return self._generate(place, work, {"count": count, **settings})["seconds"] / count

    def interleave(self, turns: Mapping[str, Turn], rounds: int, warm_ups: int = 1) -> Samples:
        """Gives each contender a turn in each round, and moves on the one that goes first."""
        names = list(turns)
        samples: Samples = {name: [] for name in names}
        machine.flush(self.folder)
        for round_ in range(warm_ups + rounds):
            shift = round_ % len(names)
            for name in names[shift:] + names[:shift]:
                for place in self._places:
                    place.cpu = None
                sample = turns[name](round_)
                if round_ < warm_ups:
                    continue
                samples[name].append(sample)
                if used := [place.cpu for place in self._places if place.cpu is not None]:
                    self.cpu.setdefault(name, []).append(sum(used))
        return samples

    def compare(self, places: Sequence[AnyPlace], turn: Callable[[AnyPlace, int], float],
                rounds: int, warm_ups: int = 1) -> Samples:
        """Interleaves the same turn in several places."""
        def turn_in(place: AnyPlace) -> Turn:
            return lambda round_: turn(place, round_)

        return self.interleave({place.name: turn_in(place) for place in places}, rounds, warm_ups)

    def _generate(self, place: Place, work: str,
                  settings: Mapping[str, object]) -> dict[str, float]:
        words = [f"{name}={value}" for name, value in settings.items()]
        measured: dict[str, float] = json.loads(run([self.programs.load, work, place.root, *words]))
        return measured

    def _own(self, place: Place) -> None:
        if place not in self._places:
            self._places.append(place)
            self.callback(place.close)

    def _next_home(self) -> Path:
        return self.folder / str(len(self._places))
