"""How eviction, memory and mounting grow with the number of files."""

from __future__ import annotations

import os
import time
from concurrent.futures import ThreadPoolExecutor

from .. import machine
from ..fixtures import FILE_SIZE, FOLDERS
from ..places import Lrufs
from ..process import expect, run
from ..row import LRUFS, Bound, Row, Samples, Target
from ..scale import Scale
from ..trial import Trial, Turn
from ..units import MIB, Unit

FEW = 1_000
QUOTAS = 1_000
WITH_QUOTAS = f"{QUOTAS:,} quotas"
WITHOUT_QUOTAS = "no quota"
DU = "du on ext4"
MOUNT = "cold mount"


def rows(scale: Scale) -> list[Row]:
    return [
        Row("evict-many", "Put that evicts, by the size of the cache", _put_evicting,
            [Target(_label(scale.many), Bound.AT_MOST, 1.25, over=_label(FEW))]),
        Row("quotas",
            f"Put of 256 bytes that evicts, among {scale.many:,} files, with and without quotas",
            _put_under_quotas,
            [Target(WITH_QUOTAS, Bound.AT_MOST, 1.2, over=WITHOUT_QUOTAS)]),
        Row("memory", f"Peak memory with {scale.many:,} files", _memory,
            [memory_target(scale.many)], Unit.BYTES),
        Row("mount", f"Cold mount of {scale.many:,} files", _mount_and_du,
            [Target(LRUFS, Bound.BELOW, 1, over=DU)]),
        Row("reload", f"Pause of a reload with {scale.many:,} files", _reload_and_mount,
            [Target(LRUFS, Bound.AT_MOST, 1, over=MOUNT)]),
        Row("mount-10m", "Cold mount, time for each file", _mount_very_many,
            [Target(_label(scale.very_many), Bound.AT_MOST, 1.25, over=_label(scale.many))],
            on_request=True),
    ]


def memory_target(files: int) -> Target:
    return Target(LRUFS, Bound.AT_MOST, 300 * files + 128 * MIB)


def _label(count: int) -> str:
    return f"{count:,} files"


def _full_cache(trial: Trial, count: int) -> Lrufs:
    """A mounted copy of a fixture, in which each put evicts one file."""
    lrufs = trial.unmounted_lrufs("--max-entries", count, name=_label(count))
    trial.callback(trial.discard, lrufs)
    run(["cp", "-aT", trial.fixtures.store(count), lrufs.backing])
    lrufs.open()
    lrufs.expect_count("entries", count)
    return lrufs


def _put_evicting(trial: Trial) -> Samples:
    count = trial.scale.puts
    held = {_full_cache(trial, each): each for each in (trial.scale.many, FEW)}

    def turn(place: Lrufs, round_: int) -> float:
        # Evicting a name that the kernel knows costs a notification. It knows all of a small
        # cache's names, so it is shown the victims of both.
        victims = {"first": round_ * count, "count": min(count, held[place]), "folders": FOLDERS}
        trial.load(place, "stat", **victims)
        seconds = trial.time_each(place, "put", count, first=held[place] + round_ * count,
                                  folders=FOLDERS)
        trial.load(place, "miss", **victims)
        return seconds

    samples = trial.compare(list(held), turn, trial.scale.rounds)
    for place, entries in held.items():
        place.expect_count("entries", entries)
    return samples


def _put_under_quotas(trial: Trial) -> Samples:
    """Each folder is at its quota in one cache, and the other is at its size limit."""
    many, count = trial.scale.many, trial.scale.puts

    def full(name: str, *flags: object) -> Lrufs:
        lrufs = trial.unmounted_lrufs(*flags, name=name)
        trial.callback(trial.discard, lrufs)
        run(["cp", "-aT", trial.fixtures.store(many, QUOTAS), lrufs.backing])
        lrufs.open()
        return lrufs

    def turn(place: Lrufs, round_: int) -> float:
        return trial.time_each(place, "put", count, first=many + round_ * count, size=FILE_SIZE,
                               folders=QUOTAS)

    places = [full(WITH_QUOTAS, "--quota", f"/*/={many // QUOTAS * FILE_SIZE}B"),
              full(WITHOUT_QUOTAS, "--max-size", f"{many * FILE_SIZE}B")]
    places[0].expect_count("quota_count", QUOTAS)
    samples = trial.compare(places, turn, trial.scale.rounds)
    for place in places:
        place.expect_count("entries", many)
    return samples


def _memory(trial: Trial) -> Samples:
    lrufs = _full_cache(trial, trial.scale.many)
    trial.load(lrufs, "read", count=trial.scale.reads, size=FILE_SIZE, folders=FOLDERS)
    trial.load(lrufs, "put", first=trial.scale.many, count=trial.scale.reads, folders=FOLDERS)
    return {LRUFS: [lrufs.daemon.peak_memory()]}


def _time_mount(trial: Trial, count: int, per: int = 1) -> Turn:
    # Folders count as inodes, so the default would not hold ten million files.
    lrufs = trial.unmounted_lrufs("--max-inodes", "unlimited")
    lrufs.backing = trial.fixtures.store(count)

    def turn(_: int) -> float:
        machine.forget_everything()
        run([trial.programs.lrufs, "--version"])  # the data is to be cold, not the programs
        run(["stat", "--version"])
        start = time.perf_counter()
        lrufs.open()
        seconds = time.perf_counter() - start
        lrufs.cpu = lrufs.daemon.cpu_seconds() / per
        lrufs.expect_count("entries", count)
        trial.load(lrufs, "read", first=count - 1, size=FILE_SIZE, folders=FOLDERS)
        lrufs.close()
        return seconds / per

    return turn


def _mount_and_du(trial: Trial) -> Samples:
    machine.forget_everything()  # before the fixtures, which are wasted if this is not allowed
    count = trial.scale.many
    tree = trial.fixtures.tree(count)

    def du(_: int) -> float:
        machine.forget_everything()
        run(["du", "--version"])
        start = time.perf_counter()
        inodes = int(run(["du", "--summarize", "--inodes", tree]).split()[0])
        seconds = time.perf_counter() - start
        expect(inodes == count + FOLDERS + 1, f"du found {inodes} inodes in {tree}")
        return seconds

    return trial.interleave({LRUFS: _time_mount(trial, count), DU: du}, trial.scale.slow_rounds,
                            warm_ups=0)


def _reload_and_mount(trial: Trial) -> Samples:
    machine.forget_everything()
    count = trial.scale.many
    lrufs = _full_cache(trial, count)

    def longest_call_during_reload(_: int) -> float:
        old, longest = lrufs.count("pid"), 0.0
        with ThreadPoolExecutor() as threads:
            reload = threads.submit(run, [trial.programs.lrufs, "reload", lrufs.root])
            while not reload.done():
                start = time.perf_counter()
                os.statvfs(lrufs.root)  # which the kernel never answers itself
                longest = max(longest, time.perf_counter() - start)
                time.sleep(0.001)
            reload.result()
        expect(lrufs.count("pid") != old, "the old daemon still serves")
        lrufs.expect_count("entries", count)
        return longest

    return trial.interleave({LRUFS: longest_call_during_reload, MOUNT: _time_mount(trial, count)},
                            trial.scale.slow_rounds, warm_ups=0)


def _mount_very_many(trial: Trial) -> Samples:
    machine.forget_everything()

    counts = (trial.scale.very_many, trial.scale.many)
    return trial.interleave({_label(each): _time_mount(trial, each, per=each) for each in counts},
                            trial.scale.slow_rounds, warm_ups=0)
