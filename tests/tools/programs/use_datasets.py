"""Prepares a data set from local files, and maps it with a function that is new each time."""

import os
from pathlib import Path

import datasets  # type: ignore[import]

from forker import serve


def work(cache: str, unit: int, source: str) -> bool:
    builder = datasets.load_dataset_builder(source, cache_dir=cache)
    hit = Path(builder.cache_dir).exists()
    offset = os.getpid()
    data = datasets.load_dataset(source, cache_dir=cache)
    for split in ("train", "test"):
        mapped = data[split].map(lambda row: {"number": row["number"] + offset})
        assert list(mapped["number"]) == [unit * 1000 + row + offset for row in range(100)]
    return hit


serve(work)
