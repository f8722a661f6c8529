"""One job of the soak, and what its failure counts as."""

import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from mount import LRUFS, lrufs
from sandbox import CallFailed
from tool_case import ToolCase

FAILURES = AssertionError, OSError, subprocess.TimeoutExpired


def print_failure(failure: Exception, cache: Path, began: float) -> None:
    """Asks at once what became of the paths that the failure names, before lrufs forgets."""
    seconds = time.monotonic() - began
    print(f"A job in {cache} failed after {seconds:.1f} s: {failure}", flush=True)
    for path in set(re.findall(re.escape(str(cache)) + r"/[^\s:'\"`)]*\w", str(failure))):
        subprocess.run([LRUFS, "explain", path], timeout=60)


def was_evicted_since(entry: Path, began: float) -> bool:
    """By itself, or with the whole folder around it."""
    path, _, facts = lrufs("explain", entry).partition("\n")
    found = re.search(r"^ +evicted +(.*) \(.*\) (\d+)s ago", facts, re.MULTILINE)
    return (found is not None and Path(path).is_relative_to(found[1])
            and int(found[2]) <= time.monotonic() - began)


def run_job(case: ToolCase, cache: Path, unit: int,
            report: Callable[[Exception, Path, float], None] = print_failure) -> str:
    """Gives hit, missed, failed or raced.

    A stat holds nothing, so an entry can leave before the tool opens it. A job has raced if that
    entry was there at its start and evicted during it, the tool said so by its exit status, and the
    same job then passes.
    """
    def work() -> bool:
        case.call("mkdir", "-p", cache)
        return case.work(cache, unit)

    began = time.monotonic()
    entry = case.checked_by_stat(cache, unit)
    if entry and not entry.exists():
        entry = None
    try:
        try:
            return "hit" if work() else "missed"
        except CallFailed as failure:
            if not (entry and was_evicted_since(entry, began)):
                raise
            report(failure, cache, began)
        work()
        return "raced"
    except FAILURES as failure:
        report(failure, cache, began)
        return "failed"
