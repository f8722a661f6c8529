"""Stores that grow in place, and whose files mean nothing alone: LevelDB's, OCI's and Zarr's."""

import hashlib
import itertools
import json
from pathlib import Path

from archives import Files, assets, tar
from python_case import PythonToolCase
from tool_case import ToolCase


class RocksDb(ToolCase):
    """Each use writes one more table file."""

    folder = ".cache/databases"
    needs = ("ldb",)
    keys = itertools.count()

    def work(self, cache: Path, unit: int) -> bool:
        database = cache / f"database{unit}"
        ldb = ("ldb", f"--db={database}")
        if not (hit := database.exists()):
            self.call(*ldb, "--create_if_missing", "put", "first", f"value{unit}")
        self.call(*ldb, "put", f"key{next(self.keys)}", "value")
        self.assertEqual(self.call(*ldb, "get", "first"), f"value{unit}\n")
        return hit


class Skopeo(ToolCase):
    """Each use copies one more image into an OCI layout, as a container build's cache has it."""

    folder = ".cache/images"
    needs = ("skopeo",)
    tags = itertools.count()

    def copy_in(self, files: Files, destination: str) -> None:
        layer = tar(files)
        config = {"architecture": "amd64", "os": "linux", "rootfs": {
            "type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}}
        manifest = [{"Config": "config.json", "Layers": ["layer.tar"]}]
        source = self.fresh("source", {"image.tar": tar({
            "layer.tar": layer, "config.json": json.dumps(config).encode(),
            "manifest.json": json.dumps(manifest).encode()})})
        self.call("skopeo", "copy", f"docker-archive:{source}/image.tar", destination)

    def work(self, cache: Path, unit: int) -> bool:
        layout, out = cache / f"layout{unit}", self.fresh("out")
        if not (hit := layout.exists()):
            self.copy_in(assets(unit), f"oci:{layout}:base")
        tag = f"tag{next(self.tags)}"
        self.copy_in(assets(tag), f"oci:{layout}:{tag}")
        self.call("skopeo", "copy", "--dest-decompress", f"oci:{layout}:base", f"dir:{out}")
        self.assertIn(tar(assets(unit)), [path.read_bytes() for path in out.iterdir()])
        return hit


class Zarr(PythonToolCase):
    """Each use appends a chunk. A chunk that is missing reads as zeros."""

    folder = ".cache/arrays"
    program = "use_zarr.py"
    modules = ("zarr",)
    zarr_format = 3

    def work(self, cache: Path, unit: int, **more: object) -> bool:
        return super().work(cache, unit, zarr_format=self.zarr_format)


class Zarr2(Zarr):
    zarr_format = 2
