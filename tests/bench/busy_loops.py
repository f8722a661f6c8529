"""Starts a busy loop on each core, and then becomes a command. The loops end when that does.

usage: busy_loops.py own|other|bursts COMMAND...

The loops are in the command's session, or with `other` all in a new one.
"""

from __future__ import annotations

import os
import sys
import time
from typing import NoReturn

BURST, PERIOD = 0.03, 0.07


def spin(kind: str, cores: list[int], parent: int) -> NoReturn:
    """Takes the first core, and leaves the others to a child."""
    own = os.getpid()
    if cores[1:] and os.fork() == 0:
        spin(kind, cores[1:], own)
    os.sched_setaffinity(0, cores[:1])
    while os.getppid() == parent:
        # The clock is the same for all, so they start and stop together.
        if kind == "bursts" and (phase := time.monotonic() % PERIOD) > BURST:
            time.sleep(PERIOD - phase)
    os._exit(0)


def main(kind: str, *command: str) -> None:
    own = os.getpid()
    if os.fork() == 0:
        if kind == "other":
            os.setsid()
        spin(kind, sorted(os.sched_getaffinity(0)), own)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
