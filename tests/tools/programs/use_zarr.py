"""Appends a chunk to an array, and reads all of it."""

from pathlib import Path

import zarr  # type: ignore[import]

from forker import serve

CHUNK = 1000


def work(cache: str, unit: int, zarr_format: int) -> bool:
    folder = Path(cache, f"array{unit}")
    hit = folder.exists()
    if not hit:
        zarr.create_array(folder, shape=(0,), chunks=(CHUNK,), dtype="i4", zarr_format=zarr_format)
    array = zarr.open_array(folder, mode="r+")
    array.append(zarr.array([unit + 1] * CHUNK)[:])
    assert set(array[:]) == {unit + 1}
    return hit


serve(work)
