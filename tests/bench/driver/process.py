"""Child processes, all with time limits.

The driver never touches a mount itself: a call to a hung FUSE daemon cannot be interrupted. Its
children do, so it can always give up on them, stop the daemon, and unmount.
"""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

Command = Sequence[object]
Environment = Mapping[str, str]

TIME_LIMIT = 300.0

_LIBC = ctypes.CDLL(None)
_PR_SET_PDEATHSIG = 1


class Failure(Exception):
    """Something did not work, or gave a wrong result."""


class Unavailable(Exception):
    """This machine lacks something that a row cannot do without."""


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def wait_until(holds: Callable[[], bool], what: str, seconds: float = TIME_LIMIT) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        expect(time.monotonic() < deadline, f"waited {seconds:g} s in vain for {what}")
        time.sleep(0.002)


def run(command: Command, *, cwd: Path | None = None, env: Environment | None = None,
        seconds: float = TIME_LIMIT) -> str:
    """Gives the standard output of a command that must succeed."""
    shown = " ".join(map(str, command))[:200]
    child = _start(command, env, cwd, subprocess.PIPE)
    try:
        output, errors = child.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        raise Failure(f"no end within {seconds:g} s: {shown}") from None
    finally:
        if child.returncode is None:
            _kill(child)
    expect(child.returncode == 0, f"{shown} failed: {errors.strip()[:500]}")
    return output


def succeeds(command: Command, seconds: float = 60) -> bool:
    try:
        run(command, seconds=seconds)
    except (Failure, FileNotFoundError, PermissionError):
        return False
    return True


class Daemon:
    """A server that runs in the foreground, as our child, until `stop`."""

    def __init__(self, command: Command, log: Path, env: Environment | None = None) -> None:
        self._name = Path(str(command[0])).name
        self._log = log
        with log.open("a") as output:
            self._child = _start(command, env, None, output.fileno())

    def wait_until(self, ready: Callable[[], bool], seconds: float = TIME_LIMIT) -> None:
        def alive_and_ready() -> bool:
            if self._child.poll() is not None:
                raise Failure(f"{self._name} ended: {self._last_words()}")
            return ready()

        wait_until(alive_and_ready, f"{self._name} to start", seconds)

    def stop(self, seconds: float) -> None:
        """Asks it to end, and kills it if it has not within that time."""
        try:
            self._child.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(seconds)
        finally:
            if self._child.returncode is None:
                _kill(self._child)

    def cpu_seconds(self) -> float:
        clock = ctypes.c_int()
        expect(_LIBC.clock_getcpuclockid(self._child.pid, ctypes.byref(clock)) == 0,
               f"{self._name} is gone")
        return time.clock_gettime(clock.value)

    def peak_memory(self) -> int:
        return self._proc_number("status", "VmHWM") * 1024

    def bytes_read_from_disk(self) -> int:
        return self._proc_number("io", "read_bytes")

    def bytes_written_by(self, thread: str) -> int:
        tasks = Path(f"/proc/{self._child.pid}/task").iterdir()
        return sum(self._proc_number(f"task/{task.name}/io", "wchar") for task in tasks
                   if (task / "comm").read_text().strip() == thread)

    def _proc_number(self, file: str, field: str) -> int:
        for line in Path(f"/proc/{self._child.pid}/{file}").read_text().splitlines():
            if line.startswith(f"{field}:"):
                return int(line.split()[1])
        raise Failure(f"{self._name} is gone: {self._last_words()}")

    def _last_words(self) -> str:
        return " ".join(self._log.read_text(errors="replace").splitlines()[-3:])


def _start(command: Command, env: Environment | None, cwd: Path | None,
           output: int) -> subprocess.Popen[str]:
    # The user's own settings must neither change what is measured nor point it at their bucket.
    inherited = {name: value for name, value in os.environ.items()
                 if not name.startswith(("AWS_", "CCACHE_", "RCLONE_"))
                 and not name.lower().endswith("_proxy")}
    # A session of its own keeps Ctrl-C from it, so that the driver ends things in order. If the
    # driver is killed outright, the kernel sends SIGTERM, on which every daemon here unmounts.
    return subprocess.Popen(
        [str(word) for word in command], env={**inherited, "LC_ALL": "C", **(env or {})}, cwd=cwd,
        stdin=subprocess.DEVNULL, stdout=output, stderr=output, text=True, errors="replace",
        start_new_session=True, preexec_fn=lambda: _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM))


def _kill(child: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    with suppress(subprocess.TimeoutExpired):  # it may be stuck until its mount goes
        child.communicate(timeout=2)
