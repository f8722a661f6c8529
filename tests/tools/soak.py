#!/usr/bin/env python3
"""Runs real tools together on one small cache, and checks that memory and disk stay flat."""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from threading import Event

sys.dont_write_bytecode = True

from mount import Mount  # noqa: E402
from run import all_cases  # noqa: E402
from soak_job import run_job  # noqa: E402
from tool_case import ToolCase  # noqa: E402
from turns import turn  # noqa: E402

TOOLS = ("Bun", "Ccache", "GitClone", "Go", "HuggingFace", "Joblib", "Npm", "Pip", "Ruff",
         "Sccache", "Tar", "Uv")
MIB = 1 << 20
LIMIT = 64 * MIB
UNITS = 300  # of each tool, which together take many times the limit
MOST_GROWTH = 1.1


def start(name: str, stack: ExitStack) -> ToolCase:
    """The tools take no turns here."""
    case = all_cases()[name]()
    assert isinstance(case, ToolCase)
    case.find()
    case.setUp()
    turn.release()
    stack.callback(case.doCleanups)
    stack.callback(turn.acquire)
    return case


def repeat_jobs(case: ToolCase, cache: Path, stop: Event) -> Counter[str]:
    """Every other job repeats a recent unit. Each checks its result, and says whether it hit."""
    chance, units, outcomes = random.Random(str(case.folder)), [0], Counter[str]()
    while not stop.wait(chance.random()):
        units.append(chance.choice(units[-8:]) if len(units) % 2 else chance.randrange(UNITS))
        outcomes[run_job(case, cache, units[-1])] += 1
    return outcomes


def sample(daemon: int, store: Path) -> tuple[int, int]:
    """The bytes of memory and of disk. du also fails when it sees a file go."""
    memory = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{daemon}/status").read_text())[0]
    disk = subprocess.run(["du", "-sk", store], capture_output=True).stdout.split()[0]
    return int(memory) * 1024, int(disk) * 1024


def is_flat(name: str, samples: tuple[int, ...], bound: float) -> bool:
    """The first quarter of the time is for filling the cache."""
    count = len(samples) // 4
    peaks = [max(samples[start:start + count]) for start in range(0, 4 * count, count)]
    print(f"Peak {name} by quarter: {', '.join(f'{peak / MIB:.1f}' for peak in peaks)} MiB")
    return max(peaks) <= bound and peaks[3] <= MOST_GROWTH * peaks[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    end = time.monotonic() + 60 * parser.parse_args().minutes
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lrufs-soak-")))
        mount = Mount(scratch / "cache", scratch / "store", ["--max-size", str(LIMIT)])
        stack.callback(mount.unmount)
        cases = [start(name, stack) for name in TOOLS]
        pool, stop = stack.enter_context(ThreadPoolExecutor(len(cases))), Event()
        stack.callback(stop.set)
        jobs = [pool.submit(repeat_jobs, case, mount.root / name.lower(), stop)
                for name, case in zip(TOOLS, cases)]
        daemon, samples = mount.stats()["pid"], []
        while time.monotonic() < end and not wait(jobs, 1, FIRST_EXCEPTION).done:
            samples.append(sample(daemon, scratch / "store"))
        stop.set()
        for name, job in zip(TOOLS, jobs):
            print(f"{name}:", ", ".join(f"{count} {how}" for how, count in job.result().items()))
        stats = mount.stats()

    print(f"{stats['evictions']} evictions, {stats['inodes']} inodes at the end")
    memory, disk = zip(*samples)
    flat = [is_flat("memory", memory, 128 * MIB + 300 * stats["inodes"]),
            is_flat("disk", disk, 1.25 * LIMIT + 32 * MIB + 256 * stats["inodes"])]
    failed, raced = (sum(job.result()[how] for job in jobs) for how in ("failed", "raced"))
    passed = all(flat) and stats["evictions"] > 0 and failed == 0
    print(f"{'Passed' if passed else 'FAILED'}, with {failed} failed jobs, and {raced} that "
          "lost a module between its stat and its open")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
