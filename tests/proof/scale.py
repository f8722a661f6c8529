#!/usr/bin/env python3
"""Holds a large cache to its bounds on memory, disk and time. scripts/prove runs it.

    scale.py FOLDER real [GIB]       a cache of that size, or the largest that the disk allows
    scale.py FOLDER simulated [GIB]  stores that stand for 1,024 GiB, of large files and mixed ones
    scale.py FOLDER comeback [FILES] 600,000 small files give way to large ones

Each prints its figures, and fails if one is over its bound. The program is $LRUFS.
"""

import json
import math
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

LRUFS = Path(os.environ["LRUFS"])
MAKE_STORE = LRUFS.parent / "tests/bench/lrufs-make-store"
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
MIXED, LARGE = (KIB, 4 * MIB), (16 * MIB, 64 * MIB)
NOISE = memoryview(random.Random(1).randbytes(65 * MIB))
WRITERS = 4
SHORTEST_NAME = 5
LONGEST_PAUSE = 10

misses = []


def report(what, figure, unit, bound=None):
    is_over = bound is not None and figure > bound
    verdict = "" if bound is None else f", {'OVER' if is_over else 'within'} {round(bound, 1):,}"
    print(f"  {what}: {round(figure, 1):,} {unit}{verdict}", flush=True)
    if is_over:
        misses.append(what)


def timed(*command):
    start = time.monotonic()
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL,
                   timeout=3600)
    return time.monotonic() - start


class Cache:
    def __init__(self, folder, limit):
        self.root, self.store, self.limit = folder / "mnt", folder / "store", limit
        self.rounds = 0

    def mount(self):
        return timed(LRUFS, "mount", self.root, "--store", self.store, "--split", "*",
                     "--max-size", self.limit)

    def command(self, verb):
        return timed(LRUFS, verb, self.root)

    def stats(self):
        return json.loads((self.root / ".lrufs/stats.json").read_text())

    def memory(self, field):
        """Of the daemon, and its bound as it is now, in MiB."""
        stats = self.stats()
        status = Path(f"/proc/{stats['pid']}/status").read_text().split()
        return (int(status[status.index(f"{field}:") + 1]) / KIB,
                128 + stats["inodes"] * (300 + SHORTEST_NAME) / MIB)

    def report_memory(self, what, field):
        taken, bound = self.memory(field)
        report(what, taken, "MiB", bound)

    def on_disk(self):
        size = 0
        for path in self.store.rglob("*"):
            with suppress(FileNotFoundError):
                size += path.stat().st_blocks * 512
        return size

    def count_tables(self):
        report("tables", len(list(self.store.glob("db/*.sst"))), "files")

    def churn(self, total, sizes):
        """Every seventh file joins a set that is used again and again, which leaves survivors."""
        def write(writer):
            chance, hot = random.Random(f"{writer}/{self.rounds}"), []
            hot_bytes = written = turn = 0
            folder = self.root / f"new-{self.rounds}-from-writer-{writer}"
            folder.mkdir()
            for number in range(sys.maxsize):
                start = chance.randrange(MIB)
                size = int(math.exp(chance.uniform(*map(math.log, sizes))))
                path = folder / f"{number:0{SHORTEST_NAME}}"
                path.write_bytes(NOISE[start:start + size])
                if number % 7 == 0 and hot_bytes < self.limit / 4 / WRITERS:
                    hot.append((path, start, size))
                    hot_bytes += size
                turn = (turn + 1) % len(hot)
                with suppress(FileNotFoundError):
                    os.utime(hot[turn][0])
                if (written := written + size) >= total / WRITERS:
                    return hot

        self.rounds += 1
        with ThreadPoolExecutor(WRITERS) as pool:
            return [file for hot in pool.map(write, range(WRITERS)) for file in hot]

    def time_a_call(self):
        start = time.monotonic()
        os.statvfs(self.root)
        return time.monotonic() - start


@contextmanager
def watching(measure, pause):
    """Gives a list whose one item is the highest that was measured."""
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(pause):
            peak[0] = max(peak[0], measure())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


@contextmanager
def new_cache(folder, limit):
    folder.mkdir(parents=True)
    cache = Cache(folder, limit)
    try:
        yield cache
    finally:
        # Unlike is_mount(), this also finds a mount whose daemon has died.
        if f" {cache.root.absolute()} " in Path("/proc/mounts").read_text():
            cache.command("unmount")
        shutil.rmtree(folder)


def verify(files):
    """Reads up to 500 of them. All must be there."""
    sample = random.Random(1).sample(files, min(len(files), 500))
    found = [(path, start, size) for path, start, size in sample if path.exists()]
    report("files in use that are gone", len(sample) - len(found), "files", 0)
    wrong = sum(path.read_bytes() != NOISE[start:start + size] for path, start, size in found)
    report(f"wrong ones among {len(found)} read", wrong, "files", 0)


def real(folder, gib=None):
    limit = (gib or int(shutil.disk_usage(folder).free / 1.3 / GIB) - 2) * GIB
    print(f"A real cache of {limit // GIB} GiB of mixed sizes, written over twice", flush=True)
    with new_cache(folder / "real", limit) as cache:
        cache.mount()
        with watching(cache.on_disk, 0.5) as peak:
            hot = cache.churn(2 * limit, MIXED)
        inodes = cache.stats()["inodes"]
        report("inodes", inodes / 1000, "thousand")
        report("peak of disk", peak[0] / MIB, "MiB", 1.25 * limit / MIB + 32 + 256 * inodes / MIB)
        cache.report_memory("peak of memory", "VmHWM")
        cache.count_tables()
        report("reload", cache.command("reload"), "s", LONGEST_PAUSE)
        report("unmount", cache.command("unmount"), "s", LONGEST_PAUSE)
        report("mount", cache.mount(), "s", LONGEST_PAUSE)
        verify(hot)


def simulated(folder, gib=1024):
    for kind, sizes, pause in (("large", LARGE, LONGEST_PAUSE), ("mixed", MIXED, None)):
        print(f"A simulated cache of {gib} GiB of {kind} files, and 4 GiB of real ones", flush=True)
        with new_cache(folder / kind, gib * GIB) as cache:
            timed(MAKE_STORE, cache.store, gib, kind)
            cache.count_tables()
            # From here on the cleaner is busy joining the segments, which it finds small.
            report("mount", cache.mount(), "s", pause)
            report("inodes", cache.stats()["inodes"] / 1000, "thousand")
            report("missing", gib - cache.stats()["size"] / GIB, "GiB", 0)
            hot = cache.churn(4 * GIB, sizes)
            verify(hot)
            ends = []
            for path in [path for top in cache.root.iterdir() if not top.name.startswith("new")
                         for path in list(top.iterdir())[:2]]:
                with path.open("rb") as file:
                    file.seek((path.stat().st_size - 1) // (64 * KIB) * 64 * KIB)
                    ends.append(file.read(1))
            assert ends, "no simulated file is left"
            report(f"wrong last blocks among {len(ends)} simulated files",
                   len(ends) - ends.count(b"x"), "files", 0)
            cache.report_memory("peak of memory", "VmHWM")
            report("reload", cache.command("reload"), "s", pause)
            report("unmount", cache.command("unmount"), "s", pause)


def comeback(folder, files=600_000):
    print(f"{files:,} small files give way to large ones", flush=True)
    with new_cache(folder / "comeback", 1024 * MIB) as cache:
        cache.mount()
        cache.churn(files * 100, (100, 101))
        cache.report_memory("peak of memory with the small files", "VmHWM")
        with watching(cache.time_a_call, 0.005) as longest:
            cache.churn(2048 * MIB, LARGE)
        report("longest wait of another call meanwhile", longest[0] * 1000, "ms")
        report("small files that are left", len(list(cache.root.glob("new-1-*/*"))), "files", 0)
        cache.report_memory("memory with the large files", "VmRSS")
        with watching(lambda: cache.memory("VmRSS")[0], 0.02) as peak:
            cache.churn(2048 * MIB, LARGE)
        report("peak of memory under more large files", peak[0], "MiB", cache.memory("VmRSS")[1])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, simulated, comeback)}
    if len(sys.argv) not in (3, 4) or sys.argv[2] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[2]](Path(sys.argv[1]), *map(int, sys.argv[3:]))
    if misses:
        sys.exit(f"over the bound: {', '.join(misses)}")
