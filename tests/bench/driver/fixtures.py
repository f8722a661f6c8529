"""Stores and trees of very many files, made once for all the rows that need them."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from .process import run
from .programs import Programs

FOLDERS = 256
FILE_SIZE = 256

_TIME_LIMIT = 1800


class Fixtures:
    """Rows must leave a fixture's files as they found them, or work on a copy."""

    def __init__(self, folder: Path, programs: Programs) -> None:
        self._folder = folder
        self._programs = programs

    def store(self, count: int, folders: int = FOLDERS) -> Path:
        """An lrufs store with the keys below `count`, used in that order."""
        # A kept store is of use only while the code that wrote it is the code being measured.
        maker = self._programs.make_store
        stem = f"store-{count}" if folders == FOLDERS else f"store-{count}in{folders}"
        name = f"{stem}-{hashlib.sha256(maker.read_bytes()).hexdigest()[:12]}"
        for kept in self._folder.glob(f"{stem}-*"):
            if kept.name != name:
                shutil.rmtree(kept)
        return self._made(name, lambda path: [maker, path, count, FILE_SIZE, folders])

    def tree(self, count: int) -> Path:
        """The same names in a plain directory. Its files are empty: `du` reads only inodes."""
        return self._made(f"tree-{count}", lambda path: [
            self._programs.load, "put", path, f"count={count}", "size=0", f"folders={FOLDERS}"])

    def _made(self, name: str, command_for: Callable[[Path], list[object]]) -> Path:
        path = self._folder / name
        if not path.exists():
            unfinished = self._folder / f"{name}.part"
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(mode=0o700, parents=True)
            run(command_for(unfinished), seconds=_TIME_LIMIT)
            unfinished.rename(path)
        return path
