"""Downloads and unpacks an archive, and copies the result."""

import shutil

import pooch  # type: ignore[import]

from forker import serve


def work(cache: str, unit: int, url: str, target: str) -> bool:
    unpack = pooch.Untar()
    pooch.retrieve(url, known_hash=None, path=cache, processor=unpack)
    shutil.copytree(unpack.extract_dir, target, dirs_exist_ok=True)
    return True


serve(work)
