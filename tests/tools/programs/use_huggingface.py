"""Copies a model out of the cache, which is trusted offline if it claims to have the model."""

import os
import shutil
from pathlib import Path

from huggingface_hub import snapshot_download  # type: ignore[import]

from forker import serve


def share_blobs(cache: str, snapshot: Path) -> None:
    """Moves the files out of the model's folder, as the library does after a download over Xet."""
    from huggingface_hub.utils._shared_blobs import (  # type: ignore[import]
        publish_blob_to_shared_store)

    for blob in list((snapshot.parents[1] / "blobs").iterdir()):
        assert publish_blob_to_shared_store(blob_path=str(blob), xet_hash=blob.name,
                                            cache_dir=cache, expected_size=blob.stat().st_size)


def work(cache: str, unit: int, target: str, shared: bool, user: int = 0,
         group: int = 0) -> bool:
    if user:
        os.setgroups([group])
        os.setgid(user)
        os.setuid(user)
        os.umask(0o022)
    model = f"team/model{unit}"
    try:
        folder, hit = snapshot_download(model, cache_dir=cache, local_files_only=True), True
    except FileNotFoundError:
        folder, hit = snapshot_download(model, cache_dir=cache), False
        if shared:
            share_blobs(cache, Path(folder))
    shutil.copytree(folder, Path(target, "copy"))
    return hit


serve(work)
