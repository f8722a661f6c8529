"""What the shared tier saves a cold machine, and what it costs a warm one."""

from __future__ import annotations

from ..places import Lrufs
from ..process import expect, wait_until
from ..row import Bound, Row, Samples, Target
from ..s3 import SharedTier
from ..scale import Scale
from ..trial import Trial
from .builds import Project

SHARED, ALONE = "with --remote", "without"
_SHARED_SUFFIX = f"-{'0' * 64}-cache"  # as JAX's names end, which the default rules share
_SHARED_FILES = 200


def rows(scale: Scale) -> list[Row]:
    return [
        Row("remote-build", f"A cold machine's ccache build of {scale.sources} files", _build_cold,
            [Target(SHARED, Bound.BELOW, 1, over=ALONE)]),
        Row("remote-hit", "Local hit of a shared file", _hit,
            [Target(SHARED, Bound.AT_MOST, 1.05, over=ALONE)]),
    ]


def _wait_for_uploads(place: Lrufs, count: int) -> None:
    wait_until(lambda: place.count("remote_uploads") >= count, f"{count} uploads", seconds=60)


def _build_cold(trial: Trial) -> Samples:
    project = Project(trial)
    tier = SharedTier(trial)
    neighbour = tier.new_machine("neighbour")
    project.compile(neighbour)
    _wait_for_uploads(neighbour, 2 * trial.scale.sources)  # a manifest and a result for each
    neighbour.close()

    def shared(_: int) -> float:
        place = tier.new_machine(SHARED)
        seconds = project.rebuild(place)
        expect(place.count("remote_hits") >= trial.scale.sources, "the hits were not remote")
        place.close()
        return seconds

    def alone(_: int) -> float:
        place = trial.lrufs(name=ALONE)
        seconds = project.compile(place)
        place.close()
        return seconds

    return trial.interleave({SHARED: shared, ALONE: alone}, trial.scale.slow_rounds, warm_ups=0)


def _hit(trial: Trial) -> Samples:
    places = [SharedTier(trial).new_machine(SHARED), trial.lrufs(name=ALONE)]
    for place in places:
        trial.load(place, "put", count=_SHARED_FILES, suffix=_SHARED_SUFFIX)
    _wait_for_uploads(places[0], _SHARED_FILES)

    def turn(place: Lrufs, _: int) -> float:
        return trial.time_each(place, "hit", trial.scale.reads // 2, held=_SHARED_FILES,
                               suffix=_SHARED_SUFFIX)

    return trial.compare(places, turn, 3 * trial.scale.rounds)  # 5% is close to the noise
