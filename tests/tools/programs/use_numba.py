"""Compiles a project's function for two types, which share one index file."""

import importlib
import sys

import numba  # type: ignore[import]

from forker import serve


def work(cache: str, unit: int, project: str) -> bool:
    numba.config.CACHE_DIR = cache
    sys.path.insert(0, project)
    scale = numba.njit(cache=True)(importlib.import_module("functions").scale)
    assert (scale(3), scale(0.5)) == (3 * (unit + 2), 0.5 * (unit + 2))
    return not scale.stats.cache_misses


numba.njit(lambda: 0)()  # the compiler's own start is slow
serve(work)
