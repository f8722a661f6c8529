"""Copies a remote file through a cache of whole files, which has one index for all."""

from pathlib import Path

import fsspec.implementations.http  # type: ignore[import]

from forker import serve


def work(cache: str, unit: int, url: str, target: str) -> bool:
    remote = fsspec.filesystem("filecache", target_protocol="http", cache_storage=cache)
    with remote.open(url) as file:
        Path(target).write_bytes(file.read())
    return True


serve(work)
