"""Writing and reading large files, and what that does to the rest of the cache."""

from __future__ import annotations

import random
from collections.abc import Callable
from functools import partial

from .. import machine
from ..places import Lrufs, Place
from ..process import expect, run, wait_until
from ..row import LRUFS, PLAIN, Bound, Row, Samples, Target, within
from ..scale import Scale
from ..trial import Trial
from ..units import KIB, MIB, Unit
from .many_files import memory_target

PAGE = 4 * KIB
HOT_SIZE = 256 * KIB  # of the files that are hit beside large writes
EDITS = 256  # of a MiB each, at any scale: with fewer, the cleaner has little to copy


def rows(scale: Scale) -> list[Row]:
    large, huge = Unit.BYTES.show(scale.large), Unit.BYTES.show(scale.huge)
    prompt = [Target(LRUFS, Bound.BELOW, 0.002)]
    return [
        Row("write", f"{large} written and fsynced", _write, [within(1.25, of=PLAIN)]),
        Row("read-cold", f"{large} read cold", partial(_read_cold, "skim"),
            [within(1.5, of=PLAIN)]),
        Row("mmap-cold", f"{large} read cold through mmap", partial(_read_cold, "skim-mapped"),
            [within(1.5, of=PLAIN)]),
        Row("page-cache", f"Page cache taken by reading {large}", _pages_of_reading,
            [within(1.2, of=PLAIN)], Unit.BYTES),
        Row("write-pages", f"Page cache taken by writing {large}", _pages_of_writing,
            [within(1.2, of=PLAIN)], Unit.BYTES),
        Row("read-page", f"Most read from disk for 4 KiB of a cold {large} file", _read_page,
            [Target(LRUFS, Bound.AT_MOST, 256 * KIB)], Unit.BYTES, sum_up=max),
        Row("busy", "Hit beside large writes, 99th percentile", _hit_beside_puts, prompt),
        Row("busy-edits", "Hit beside large overwrites, 99th percentile", _hit_beside_edits,
            prompt),
        Row("memory-large", f"Peak memory, writing and reading {huge}", _memory,
            [memory_target(files=1)], Unit.BYTES),
    ]


def _write(trial: Trial) -> Samples:
    def turn(place: Place, round_: int) -> float:
        seconds = trial.time_each(place, "put-fsync", 1, first=round_, size=trial.scale.large)
        trial.load(place, "read", first=round_, size=trial.scale.large)
        trial.load(place, "unlink", first=round_)
        if isinstance(place, Lrufs):  # ext4 has freed the space by now, and lrufs only begins to
            wait_until(lambda: place.count("disk_size") < trial.scale.large // 8, "the cleaner")
        machine.flush(place.home)
        return seconds

    return trial.compare([*trial.every_lrufs(), *trial.ext4()], turn, 3 * trial.scale.slow_rounds,
                         warm_ups=0)


def _with_a_large_file(trial: Trial) -> list[Place]:
    places = trial.beside_peers()
    for place in places:
        trial.callback(trial.discard, place)
        trial.load(place, "put-fsync", size=trial.scale.large)
    return places


def _read_cold(work: str, trial: Trial) -> Samples:
    """A hole shows what requests and copying cost, without disk or checksums."""
    size, places = trial.scale.large, _with_a_large_file(trial)
    lrufs, hole = places[0], {"first": 1, "size": size, "hole": 1}
    trial.load(lrufs, "put-fsync", **hole)

    def turn_in_hole(_: int) -> float:
        lrufs.make_cold()
        return trial.time_each(lrufs, work, 1, **hole)

    def turn(place: Place, _: int) -> float:
        place.make_cold()
        before = place.bytes_read_from_disk()
        seconds = trial.time_each(place, work, 1, size=size)
        expect(place.bytes_read_from_disk() - before >= 0.99 * size, f"{place.name} was not cold")
        trial.load(place, "read", size=size)  # comparing every byte would have slowed the first
        return seconds

    turns = {place.name: partial(turn, place) for place in places}
    return trial.interleave({**turns, "requests alone": turn_in_hole}, trial.scale.slow_rounds + 2,
                            warm_ups=0)


def _cached_bytes(trial: Trial, place: Place) -> float:
    trial.programs.require("fincore", "install util-linux-extra")
    sizes = run(["find", *{place.root, place.backing}, "-type", "f", "-exec", "fincore",
                 "--noheadings", "--bytes", "--output", "RES", "{}", "+"])
    return sum(map(int, sizes.split()))


def _pages_of_reading(trial: Trial) -> Samples:
    def turn(place: Place, _: int) -> float:
        place.make_cold()
        trial.load(place, "read", size=trial.scale.large)
        return _cached_bytes(trial, place)

    return trial.compare(_with_a_large_file(trial), turn, trial.scale.slow_rounds, warm_ups=0)


def _pages_of_writing(trial: Trial) -> Samples:
    def turn(place: Place, _: int) -> float:
        trial.callback(trial.discard, place)
        trial.load(place, "put-fsync", size=trial.scale.large)
        place.settle()
        return _cached_bytes(trial, place)

    return trial.compare(trial.beside_peers(), turn, 1, warm_ups=0)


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


def _hits_beside(trial: Trial, limit: int, turn: Callable[[Place], dict[str, float]]) -> Samples:
    def turn_in(place: Place) -> tuple[float, float]:
        measured = turn(place)
        return measured["p99"], measured["slowest"]

    return trial.compare_afresh(turn_in, "--max-size", limit, beside_ext4=True)


def _hit_beside_puts(trial: Trial) -> Samples:
    """Every fourth file of a full cache is in use, so the cleaner must copy to free the rest."""
    limit, stride = trial.scale.large // 4, 4
    files = limit // HOT_SIZE
    hot = {"held": files // stride, "stride": stride}

    def turn(place: Place) -> dict[str, float]:
        trial.load(place, "put", count=files, size=HOT_SIZE)
        trial.load(place, "hit", count=files // stride, size=HOT_SIZE, **hot)
        machine.flush(place.home)
        with place.timed_work():
            measured = trial.load(place, "hit-beside-puts", first=files, count=8, size=limit // 2,
                                  **hot)
        trial.load(place, "read", first=files + 7, size=limit // 2)
        return measured

    return _hits_beside(trial, limit, turn)


def _hit_beside_edits(trial: Trial) -> Samples:
    """Random overwrites of a full cache leave all segments partly dead, so copying never ends."""
    limit = trial.scale.large // 4
    files = limit // 4 // HOT_SIZE
    large = {"first": files, "size": limit // 4 * 3}

    def turn(place: Place) -> dict[str, float]:
        trial.load(place, "put", count=files, size=HOT_SIZE)
        trial.load(place, "hit", count=files, size=HOT_SIZE, held=files)
        trial.load(place, "put-fsync", **large)
        machine.flush(place.home)
        with place.timed_work():
            measured = trial.load(place, "hit-beside-edits", count=EDITS, held=files, **large)
        if isinstance(place, Lrufs):
            expect(place.daemon.bytes_written_by("lrufs-clean") >= limit // 2,
                   "the cleaner was not kept busy")
        trial.load(place, "read", **large)
        return measured

    return _hits_beside(trial, limit, turn)


def _memory(trial: Trial) -> Samples:
    size = trial.scale.huge
    lrufs = trial.lrufs("--max-size", size + MIB)
    trial.callback(trial.discard, lrufs)
    trial.load(lrufs, "put-fsync", size=size)
    writing = lrufs.daemon.peak_memory()
    lrufs.make_cold()
    trial.load(lrufs, "read", size=size)
    return {LRUFS: [max(writing, lrufs.daemon.peak_memory())]}
