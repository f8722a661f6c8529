"""Fills a cache, or times puts that evict from it. It runs in the Python that has that cache.

usage: python_puts.py KIND FOLDER ENTRIES SIZE fill
       python_puts.py KIND FOLDER ENTRIES SIZE put FIRST COUNT    prints the seconds for one put
"""

from __future__ import annotations

import hashlib
import importlib
import sys
import time
from pathlib import Path


class Folder:
    """Plain files under JAX's names, in a folder that evicts by itself."""

    def __init__(self, folder: Path, limit: int) -> None:
        self.folder = folder

    def fill(self, values: dict[str, bytes]) -> None:
        for key, value in values.items():
            self.put(key, value)

    def put(self, key: str, value: bytes) -> None:
        self.path_of(key).write_bytes(value)

    def get(self, key: str) -> bytes | None:
        return self.path_of(key).read_bytes() if self.path_of(key).exists() else None

    def path_of(self, key: str) -> Path:
        return self.folder / f"{key}-cache"


class Jax(Folder):
    def __init__(self, folder: Path, limit: int) -> None:
        super().__init__(folder, limit)
        module = importlib.import_module("jax._src.lru_cache")
        self.cache = module.LRUCache(str(folder), max_size=limit)

    def fill(self, values: dict[str, bytes]) -> None:
        """Writes its files directly: through `put`, filling takes quadratic time."""
        for key, value in values.items():
            super().put(key, value)
            (self.folder / f"{key}-atime").write_bytes(time.time_ns().to_bytes(8, "little"))

    def put(self, key: str, value: bytes) -> None:
        self.cache.put(key, value)


class Diskcache(Folder):
    def __init__(self, folder: Path, limit: int) -> None:
        module = importlib.import_module("diskcache")
        self.cache = module.Cache(str(folder), eviction_policy="least-recently-used")

    def fill(self, values: dict[str, bytes]) -> None:
        super().fill(values)
        self.cache.reset("size_limit", self.cache.volume())  # its limit counts its database too

    def put(self, key: str, value: bytes) -> None:
        self.cache.set(key, value)

    def get(self, key: str) -> bytes | None:
        value: bytes | None = self.cache.get(key)
        return value


def values_of(first: int, count: int, size: int) -> dict[str, bytes]:
    keys = ("jit_f-" + hashlib.sha256(b"%d" % number).hexdigest()
            for number in range(first, first + count))
    return {key: hashlib.shake_128(key.encode()).digest(size) for key in keys}


def time_puts(cache: Folder, entries: int, size: int, first: int, count: int) -> float:
    values = values_of(first, count, size)
    start = time.perf_counter()
    for key, value in values.items():
        cache.put(key, value)
    seconds = time.perf_counter() - start

    newest, value = values.popitem()
    if cache.get(newest) != value:
        sys.exit("the newest value is wrong or missing")
    oldest, _ = values_of(first - entries, 1, size).popitem()
    if cache.get(oldest) is not None:
        sys.exit("the oldest value was not evicted")
    return seconds / count


def main(kind: str, folder: str, entries: str, size: str, action: str, *keys: str) -> None:
    kinds = {"folder": Folder, "jax": Jax, "diskcache": Diskcache}
    cache = kinds[kind](Path(folder), int(entries) * int(size))
    if action == "fill":
        cache.fill(values_of(0, int(entries), int(size)))
    else:
        print(time_puts(cache, int(entries), int(size), *map(int, keys)))


if __name__ == "__main__":
    main(*sys.argv[1:])
