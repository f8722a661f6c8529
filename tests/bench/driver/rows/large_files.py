"""Writing and reading large files, and what that does to the rest of the cache."""

from __future__ import annotations

import random

from .. import machine
from ..places import Place
from ..process import expect
from ..row import LRUFS, PLAIN, Bound, Row, Samples, Target, within
from ..scale import Scale
from ..trial import Trial
from ..units import KIB, MIB, Unit
from .many_files import memory_target

PAGE = 4 * KIB


def rows(scale: Scale) -> list[Row]:
    large, huge = Unit.BYTES.show(scale.large), Unit.BYTES.show(scale.huge)
    return [
        Row("write", f"{large} written and fsynced", _write, [within(1.25, of=PLAIN)]),
        Row("read-cold", f"{large} read cold", _read_cold, [within(2, of=PLAIN)]),
        Row("read-page", f"Most read from disk for 4 KiB of a cold {large} file", _read_page,
            [Target(LRUFS, Bound.AT_MOST, 256 * KIB)], Unit.BYTES, sum_up=max),
        Row("busy", "Hit beside large writes, 99th percentile", _hit_while_busy,
            [Target(LRUFS, Bound.BELOW, 0.002)]),
        Row("memory-large", f"Peak memory, writing and reading {huge}", _memory,
            [memory_target(files=1)], Unit.BYTES),
    ]


def _write(trial: Trial) -> Samples:
    def turn(place: Place, round_: int) -> float:
        seconds = trial.time_each(place, "put-fsync", 1, first=round_, size=trial.scale.large)
        trial.load(place, "read", first=round_, size=trial.scale.large)
        trial.load(place, "unlink", first=round_)
        machine.flush(place.home)
        return seconds

    return trial.compare([trial.lrufs(), trial.plain()], turn, trial.scale.slow_rounds + 2,
                         warm_ups=0)


def _with_a_large_file(trial: Trial) -> list[Place]:
    places = [trial.lrufs(), trial.plain()]
    for place in places:
        trial.callback(trial.discard, place)
        trial.load(place, "put-fsync", size=trial.scale.large)
    return places


def _read_cold(trial: Trial) -> Samples:
    size = trial.scale.large

    def turn(place: Place, _: int) -> float:
        place.make_cold()
        before = place.bytes_read_from_disk()
        seconds = trial.time_each(place, "skim", 1, size=size)
        expect(place.bytes_read_from_disk() - before >= 0.99 * size, f"{place.name} was not cold")
        trial.load(place, "read", size=size)  # comparing every byte would have slowed the first
        return seconds

    return trial.compare(_with_a_large_file(trial), turn, trial.scale.slow_rounds + 2, warm_ups=0)


def _read_page(trial: Trial) -> Samples:
    def turn(place: Place, round_: int) -> float:
        offset = random.Random(round_).randrange(0, trial.scale.large, PAGE)
        place.make_cold()
        before = place.bytes_read_from_disk()
        trial.load(place, "read-page", offset=offset)
        read = place.bytes_read_from_disk() - before
        expect(read >= PAGE, f"{place.name} was not cold")
        return read

    return trial.compare(_with_a_large_file(trial), turn, trial.scale.rounds)


def _hit_while_busy(trial: Trial) -> Samples:
    """Every fourth file of a full cache is in use, so the cleaner must copy to free the rest."""
    limit, size, stride = trial.scale.large // 4, 256 * KIB, 4
    files = limit // size

    def turn(place: Place) -> float:
        trial.load(place, "put", count=files, size=size)
        trial.load(place, "hit", count=files // stride, held=files // stride, stride=stride,
                   size=size)
        machine.flush(place.home)
        measured = trial.load(place, "hit-beside-puts", first=files, count=8, size=limit // 2,
                              held=files // stride, stride=stride)
        trial.load(place, "read", first=files + 7, size=limit // 2)
        trial.discard(place)
        return measured["p99"]

    return trial.interleave({LRUFS: lambda _: turn(trial.lrufs("--max-size", limit)),
                             PLAIN: lambda _: turn(trial.plain())},
                            trial.scale.slow_rounds, warm_ups=0)


def _memory(trial: Trial) -> Samples:
    size = trial.scale.huge
    lrufs = trial.lrufs("--max-size", size + MIB)
    trial.callback(trial.discard, lrufs)
    trial.load(lrufs, "put-fsync", size=size)
    writing = lrufs.daemon.peak_memory()
    lrufs.make_cold()
    trial.load(lrufs, "read", size=size)
    return {LRUFS: [max(writing, lrufs.daemon.peak_memory())]}
