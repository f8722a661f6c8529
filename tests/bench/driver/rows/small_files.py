"""Hits, misses, puts and listings of 4 KiB files, and what a mount costs at rest."""

from __future__ import annotations

import time
from functools import partial

from ..places import Lrufs, Mounted, Place
from ..process import expect
from ..row import FLOOR, LRUFS, PLAIN, Bound, Row, Samples, Target, faster, within
from ..scale import Scale
from ..trial import Trial
from ..units import KIB, Unit

SIZE = 4 * KIB
HELD = 1_000  # files in the cache while it is timed
MANY_FOLDERS = 251  # a prime, so that puts, which have every tenth key, reach all of them

# rclone copies each new file to its backing folder 5 s later, which would be in another's turn.
# So files that are to be read are copied at once, and those of timed puts never.
AT_ONCE, NEVER = "0s", "1h"


def rows(scale: Scale) -> list[Row]:
    as_bindfs = within(1, of="bindfs")
    near_floor = within(1.3, of=FLOOR)
    put = [within(0.8, of="bindfs"), faster(6, than="rclone")]
    return [
        Row("hit", "Warm hit, 4 KiB", partial(_read, "hit", 1),
            [as_bindfs, faster(20, than="rclone"), near_floor]),
        Row("hit-4", "Warm hit, 4 processes", partial(_read, "hit", 4), [as_bindfs]),
        Row("miss", "Miss", partial(_read, "miss", 1), [as_bindfs, near_floor]),
        Row("miss-4", "Miss, 4 processes", partial(_read, "miss", 4), [as_bindfs]),
        Row("put", "Put, 4 KiB", partial(_put, "put"), [*put, near_floor]),
        Row("put-rename", "Put through rename", partial(_put, "put-rename"), put),
        Row("put-evict", "Put that evicts", _put_evicting, put),
        Row("ls", f"ls -l of {scale.listed:,} files", _list, [within(1.5, of=PLAIN)]),
        Row("clients", "Hits and puts by 64 and 4 processes, in one folder or spread over many",
            _clients,
            [Target("64 processes", Bound.AT_LEAST, 0.9, over="4 processes")], Unit.PER_SECOND),
        Row("idle", "Share of a core that an idle mount takes", _idle,
            [Target(LRUFS, Bound.BELOW, 0.001)], Unit.CORES),
    ]


def _contenders(trial: Trial, write_back: str, *flags: object) -> list[Place]:
    return [*trial.every_lrufs(*flags), *trial.ext4(), *trial.bindfs(), *trial.rclone(write_back)]


def _read(work: str, processes: int, trial: Trial) -> Samples:
    places = _contenders(trial, AT_ONCE) + (trial.floor() if processes == 1 else [])
    for place in places:
        trial.load(place, "put", count=HELD)
        trial.load(place, "read", count=HELD)

    def turn(place: Place, round_: int) -> float:
        # No name is missed twice: the kernel would answer the second time without the daemon.
        count = trial.scale.reads // place.slowness
        return trial.time_each(place, work, count, first=HELD + round_ * count, held=HELD,
                               processes=processes)

    return trial.compare(places, turn, trial.scale.rounds)


def _put(work: str, trial: Trial) -> Samples:
    def turn(place: Place, round_: int) -> float:
        count = trial.scale.puts // place.slowness
        seconds = trial.time_each(place, work, count, first=round_ * count)
        if place.keeps_bytes:
            trial.load(place, "read", first=round_ * count, count=count)
        trial.load(place, "unlink", first=round_ * count, count=count)  # so all rounds start alike
        return seconds

    places = _contenders(trial, NEVER) + (trial.floor() if work == "put" else [])
    return trial.compare(places, turn, trial.scale.rounds)


def _put_evicting(trial: Trial) -> Samples:
    places = _contenders(trial, NEVER, "--max-size", HELD * SIZE)
    for place in places:
        trial.load(place, "put", count=HELD)

    def turn(place: Place, round_: int) -> float:
        count = trial.scale.puts // place.slowness
        work = "put" if isinstance(place, Lrufs) else "put-unlink"
        seconds = trial.time_each(place, work, count, first=HELD + round_ * count, held=HELD)
        trial.load(place, "miss", first=round_ * count, count=count)
        return seconds  # no flush: the peers' victims are quicker to unlink if never written out

    samples = trial.compare(places, turn, trial.scale.rounds)
    for place in places:
        evicted = (trial.scale.rounds + 1) * (trial.scale.puts // place.slowness)
        trial.load(place, "read", first=evicted, count=HELD)
    return samples


def _list(trial: Trial) -> Samples:
    places = trial.beside_peers()
    for place in places:
        trial.load(place, "put", count=trial.scale.listed)

    def turn(place: Place, _: int) -> float:
        seconds, listing = place.time(["env", "--chdir", place.root / "00", "ls", "-l"])
        sizes = [line.split()[4] for line in listing.splitlines()[1:]]
        expect(sizes == [str(SIZE)] * trial.scale.listed, f"{place.name} gave a wrong listing")
        return seconds

    return trial.compare(places, turn, trial.scale.rounds)


def _clients(trial: Trial) -> Samples:
    """In many folders the requests are the same, but puts do not wait for one folder's lock."""
    count = 8 * trial.scale.reads  # long turns, as each new process begins with page faults
    shapes: dict[Place, tuple[int, int]] = {}  # processes and folders
    for name, folders in (("{} processes", 1), ("{}, spread", MANY_FOLDERS)):
        shapes |= {place: (each, folders) for each in (64, 4)
                   for place in trial.every_lrufs(name=name.format(each))}
    for each in (64, 4):
        shapes |= dict.fromkeys(trial.bindfs(f"bindfs with {each}"), (each, 1))
    for place, (_, folders) in shapes.items():
        trial.load(place, "put", count=HELD, folders=folders)

    def turn(place: Place, round_: int) -> float:
        processes, folders = shapes[place]
        return 1 / trial.time_each(place, "nine-hits-one-put", count, first=HELD + round_ * count,
                                   held=HELD, processes=processes, folders=folders)

    return trial.compare(list(shapes), turn, trial.scale.rounds)


def _idle(trial: Trial) -> Samples:
    mounts = [place for place in _contenders(trial, AT_ONCE) if isinstance(place, Mounted)]
    for place in mounts:
        trial.load(place, "put", count=HELD)
        trial.load(place, "read", count=HELD)
    time.sleep(6)  # lrufs has 5 s to save the order of use
    before = [place.daemon.cpu_seconds() for place in mounts]
    time.sleep(trial.scale.idle_seconds)
    return {place.name: [(place.daemon.cpu_seconds() - used) / trial.scale.idle_seconds]
            for place, used in zip(mounts, before)}
