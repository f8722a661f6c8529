"""A mount, driven through the lrufs command."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path
from typing import Any

LRUFS = os.environ.get("LRUFS") or str(Path(__file__).resolve().parents[2] / "build/lrufs")
POLICY = ["--policy", name] if (name := os.environ.get("LRUFS_TEST_POLICY")) else []


def lrufs(*arguments: object) -> str:
    done = subprocess.run([LRUFS, *map(str, arguments)], capture_output=True, text=True, timeout=60)
    if done.returncode != 0:
        raise AssertionError(f"lrufs {arguments[0]} failed: {done.stderr}")
    return done.stdout


def files_in(folder: Path) -> list[Path]:
    return sorted(path for parent, _, names in os.walk(folder) for name in names
                  if (path := Path(parent, name)).is_file())


class Mount:
    """Mounted from its making until `unmount`."""

    def __init__(self, root: Path, store: Path, flags: list[str]) -> None:
        self.root = root
        self._flags = flags
        self._store = store
        self._saved = store.with_name(store.name + "-saved")
        self._mounted = False
        self._mount()

    def _mount(self) -> None:
        lrufs("mount", self.root, "--store", self._store, *POLICY, *self._flags)
        self._mounted = True

    def unmount(self) -> None:
        if self._mounted:
            lrufs("unmount", self.root)
            self._mounted = False

    def remount(self) -> None:
        self.unmount()
        self._mount()

    def save(self) -> None:
        """Remounts, and remembers the store for `restore`, which is cheaper than a refill."""
        self.unmount()
        subprocess.run(["cp", "-a", self._store, self._saved], check=True)
        self._mount()

    def restore(self) -> None:
        self.unmount()
        shutil.rmtree(self._store)
        subprocess.run(["cp", "-a", self._saved, self._store], check=True)
        self._mount()

    def stats(self) -> Any:
        return json.loads(lrufs("stats", self.root, "--json"))

    def line(self) -> list[str]:
        """The entries that can be evicted, next victim first."""
        entries = json.loads(lrufs("ls", self.root, "--json"))
        return [entry["path"] for entry in entries if not entry["kept"] and not entry["open"]]

    def reverse_line(self) -> None:
        for entry in reversed(self.line()):
            path = self.root / entry
            times = path.lstat()
            os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns), follow_symlinks=False)

    def shuffle_line(self, seed: int) -> None:
        files = files_in(self.root)
        random.Random(seed).shuffle(files)
        for path in files:
            path.open("rb").close()

    def cut(self, victims: int) -> None:
        """Evicts so many entries from the front of the line, and leaves room for new ones."""
        remaining = len(self.line()) - victims
        # A whole folder counts as all its files, so one step may evict fewer than it asks for.
        while (excess := len(self.line()) - remaining) > 0:
            entries = self.stats()["entries"]
            if entries <= excess:
                lrufs("clear", self.root)
            else:
                lrufs("resize", self.root, "--max-entries", entries - excess)
                lrufs("resize", self.root, "--max-entries", "unlimited")
            if self.stats()["entries"] == entries:
                raise AssertionError(f"fewer than {victims} entries left the cache")
