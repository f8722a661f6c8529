"""What the machine is, its caches, and its scheduling groups."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .process import TIME_LIMIT, Command, Unavailable, run, succeeds
from .units import GIB

_CGROUPS = Path("/sys/fs/cgroup")
_DROP_CACHES = ["sh", "-c", "sync && echo 3 >/proc/sys/vm/drop_caches"]


def cores() -> int:
    return len(os.sched_getaffinity(0))


def describe(folder: Path) -> str:
    """The hardware, and the filesystem that holds `folder`."""
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    kernel = platform.release().partition("-")[0]
    return (f"{cores()} cores of {model[1] if model else platform.machine()}, "
            f"{memory / GIB:.0f} GiB of RAM, Linux {kernel}, {filesystem_of(folder)}")


def filesystem_of(folder: Path) -> str:
    kind, source = run(["findmnt", "-nf", "-o", "FSTYPE,SOURCE", "-T", folder]).split()[:2]
    device = Path(source).resolve().name
    journal = Path("/sys/fs/ext4", device, "journal_task")
    if journal.exists() and journal.read_text().strip() == "<none>":
        kind += " without a journal"
    return kind + (" on a virtual disk" if device.startswith(("vd", "xvd")) else "")


def is_mounted(folder: Path) -> bool:
    """Asks the kernel's table, which works on a hung mount too."""
    escaped = re.sub(rb"[ \t\n\\]", lambda found: b"\\%03o" % ord(found[0]), bytes(folder))
    table = Path("/proc/self/mountinfo").read_bytes()
    return any(line.split(b" ")[4] == escaped for line in table.splitlines())


def flush(folder: Path) -> None:
    """Writes out what is dirty on the filesystem of `folder`."""
    run(["sync", "--file-system", folder])


def forget_contents(folder: Path) -> None:
    """Drops the files under `folder` from the page cache. This needs no privilege."""
    flush(folder)
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                with open(Path(parent, name), "rb") as file:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            except OSError:  # a live store deletes files, and may hold a socket
                continue


def forget_everything() -> None:
    """Drops all cached pages, names and inodes."""
    if not succeeds(_DROP_CACHES if os.geteuid() == 0 else ["sudo", "-n", *_DROP_CACHES],
                    seconds=TIME_LIMIT):
        raise Unavailable("emptying the kernel's caches needs root, or sudo without a prompt")


def require_sessions_as_groups() -> None:
    """The kernel schedules by session only outside the cgroups that control the CPU."""
    setting = Path("/proc/sys/kernel/sched_autogroup_enabled")
    if not setting.exists() or setting.read_text().strip() != "1":
        raise Unavailable("this kernel does not schedule each session as a group")
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if ("cpu" in controllers.split(",") and path != "/") or any(
                (_CGROUPS / folder.relative_to("/") / "cpu.weight").exists()
                for folder in (Path(path), *Path(path).parents) if not controllers):
            raise Unavailable(f"all sessions here share the CPU of the cgroup {path}")


@contextmanager
def cpu_quota(share: float) -> Iterator[Command]:
    """Makes a cgroup with that share of a core, and gives the words that run a command in it."""
    is_unified = (_CGROUPS / "cgroup.controllers").exists()
    group = (_CGROUPS if is_unified else _CGROUPS / "cpu") / f"lrufs-bench-{os.getpid()}"
    with ExitStack() as cleanup:
        try:
            group.mkdir()
            cleanup.callback(group.rmdir)
            with (group / ("cpu.max" if is_unified else "cpu.cfs_quota_us")).open("r+") as quota:
                quota.write(str(round(share * 100_000)))  # a new cgroup's period is 100 ms
        except OSError as error:
            raise Unavailable(f"no cgroup with a CPU quota can be made: {error}") from None
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs"]
