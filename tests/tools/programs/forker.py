"""Gives each unit of work a process of its own, and pays for the library's import only once."""

import json
import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any

HIT, MISS = 10, 11
SECONDS_ALLOWED = 300


def _start(work: Callable[..., bool], arguments: dict[str, Any]) -> int:
    if pid := os.fork():
        return pid
    try:
        signal.alarm(SECONDS_ALLOWED)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        os._exit(HIT if work(**arguments) else MISS)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def _outcome(pid: int) -> str:
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if code < 0:
        return signal.Signals(-code).name
    return {HIT: "hit", MISS: "miss"}.get(code, "failed")


def serve(work: Callable[..., bool]) -> None:
    """Answers each line of input, a JSON list of keyword arguments, with a line of outcomes."""
    for line in sys.stdin:
        children = [_start(work, arguments) for arguments in json.loads(line)]
        print(*map(_outcome, children), flush=True)
