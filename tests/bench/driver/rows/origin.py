"""Reading a distant bucket through --origin, beside rclone with its full cache."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..places import Place
from ..process import run
from ..row import LRUFS, Row, Samples, within
from ..s3 import Bucket
from ..scale import Scale
from ..trial import Trial
from ..units import GIB, KIB, MIB, Unit

RCLONE = "rclone"
_ROUND_TRIP_MS, _BYTES_PER_SECOND = 20, 40_000_000
_SAMPLE_SIZE, _READERS, _MAPPERS = 100 * KIB, 8, 4
_TOUCH_A_PART = """
import mmap, sys
part, parts = int(sys.argv[3]), int(sys.argv[2])
with open(sys.argv[1], "rb") as file:
    pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
memoryview(pages)[len(pages) * part // parts:len(pages) * (part + 1) // parts:4096].tobytes()
"""


def rows(scale: Scale) -> list[Row]:
    samples, large = f"{scale.samples:,} files of 100 KiB", Unit.BYTES.show(scale.large // 2)
    return [
        Row("origin-epoch-1", f"First shuffled epoch over {samples} in a bucket 20 ms away",
            partial(_epoch, number=1), [within(0.5, RCLONE)]),
        Row("origin-epoch-2", "The second epoch over those files", partial(_epoch, number=2),
            [within(0.25, RCLONE)]),
        Row("origin-loop", "The third epoch over 1.5 times the cache, under LIRS",
            partial(_epoch, number=3, share_cached=2 / 3), [within(0.5, RCLONE)]),
        Row("origin-large", f"One cold file of {large} from that bucket",
            partial(_large_file, work=_read), [within(0.5, RCLONE)]),
        Row("origin-mapped", f"The same, mapped by {_MAPPERS} processes at different offsets",
            partial(_large_file, work=_map), [within(0.5, RCLONE)]),
    ]


def _compare(trial: Trial, source: Path, work: Callable[[Place], float], limit: int,
             *flags: object) -> Samples:
    """Gives each turn an empty cache of the files in `source`, and verifies them afterwards."""
    bucket = Bucket(trial)
    bucket.publish(source)
    bucket.move_far_away(_ROUND_TRIP_MS, _BYTES_PER_SECOND)

    def turn_in(place: Place) -> float:
        seconds = work(place)
        if limit >= GIB:  # or else this would take another epoch, with one reader
            run(["diff", "-r", source, place.root])
        trial.discard(place)
        return seconds

    turns = {LRUFS: lambda _: turn_in(bucket.new_mirror(LRUFS, "--max-size", limit, *flags))}
    if RCLONE not in trial.programs.skipped:
        turns[RCLONE] = lambda _: turn_in(trial.rclone_on_s3(bucket.origin_for_rclone(), limit))
    return trial.interleave(turns, trial.scale.slow_rounds, warm_ups=0)


def _epoch(trial: Trial, number: int, share_cached: float | None = None) -> Samples:
    source, order = trial.folder / "source", trial.folder / "order"
    source.mkdir()
    names = [f"{index:05}.jpg" for index in range(trial.scale.samples)]
    for name in names:
        (source / name).write_bytes(random.randbytes(_SAMPLE_SIZE))
    read_all = (f"cd $0 && ls >/dev/null && "
                f"xargs -a {order} -P {_READERS} -n {-(-len(names) // _READERS)} cat >/dev/null")

    def last_of_epochs(place: Place) -> float:
        for epoch in range(number):
            order.write_text("\n".join(random.Random(epoch).sample(names, len(names))))
            seconds = place.time(["sh", "-c", read_all, place.root]).seconds
        return seconds

    if share_cached is None:
        return _compare(trial, source, last_of_epochs, 5 * GIB)
    limit = int(len(names) * _SAMPLE_SIZE * share_cached)
    return _compare(trial, source, last_of_epochs, limit, "--policy", "lirs")


def _large_file(trial: Trial, work: Callable[[Place], float]) -> Samples:
    source = trial.folder / "source"
    source.mkdir()
    with (source / "model").open("wb") as file:
        for _ in range(trial.scale.large // 2 // MIB):
            file.write(random.randbytes(MIB))
    return _compare(trial, source, work, 5 * GIB)


def _read(place: Place) -> float:
    return place.time(["dd", f"if={place.root / 'model'}", "of=/dev/null", "bs=1M"]).seconds


def _map(place: Place) -> float:
    script = f'seq 0 {_MAPPERS - 1} | xargs -P {_MAPPERS} -n 1 "$@"'
    return place.time(["sh", "-c", script, "sh", sys.executable, "-c", _TOUCH_A_PART,
                       place.root / "model", _MAPPERS]).seconds
