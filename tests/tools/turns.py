"""Lets one test run at a time, and another while it waits for time to pass."""

import threading
import time

# Files that are written further apart than lrufs's ten seconds belong to different goes.
SECONDS_BETWEEN_JOBS = 10.5

turn = threading.Lock()


def wait_for_a_later_job(seconds: float = SECONDS_BETWEEN_JOBS) -> None:
    """Gives up the turn, which the caller must hold, until new files count as later additions."""
    turn.release()
    try:
        time.sleep(seconds)
    finally:
        turn.acquire()
