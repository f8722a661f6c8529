"""Calls a function whose results are kept on disk."""

import random

import joblib  # type: ignore[import]

from forker import serve


def noise(seed: int) -> bytes:
    return random.Random(seed).randbytes(50_000)


def work(cache: str, unit: int) -> bool:
    cached = joblib.Memory(cache, verbose=0).cache(noise)
    hit = cached.check_call_in_cache(unit)
    assert cached(unit) == noise(unit)
    return bool(hit)


serve(work)
