"""Gets or sets a value that has a file of its own, and one that lives in the database."""

import os
import random

import diskcache  # type: ignore[import]

from forker import serve


def work(cache: str, unit: int, crash: bool = False) -> bool:
    values = {f"large{unit}": random.Random(unit).randbytes(200_000), f"small{unit}": b"%d" % unit}
    store = diskcache.Cache(cache, eviction_policy="none")
    hit = True
    for key, value in values.items():
        found = store.get(key)
        assert found in (None, value), f"{key} is wrong"
        if found is None:
            hit = False
            store.set(key, value)
    if crash:
        os.kill(os.getpid(), 9)
    store.close()
    return hit


serve(work)
