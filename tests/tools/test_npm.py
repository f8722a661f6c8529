"""The caches of npm and npx."""

import base64
import hashlib
import json
from pathlib import Path

from archives import Files, payload, tar_gz, under
from finding import program
from mount import lrufs
from tool_case import ToolCase


class Npm(ToolCase):
    folder = ".npm"
    npm = ""

    @classmethod
    def find(cls) -> None:
        cls.npm = program("npm")

    def setUp(self) -> None:
        super().setUp()
        settings = {"registry": self.server.url, "update_notifier": "false", "audit": "false",
                    "fund": "false", "logs_max": "0"}
        self.environment |= {f"npm_config_{name}": value for name, value in settings.items()}
        self.environment["PATH"] += f":{Path(program('node')).parent}"

    def publish(self, name: str) -> Files:
        """Offers a package whose command prints the hash of its data."""
        manifest = {"name": name, "version": "1.0.0", "bin": {name: "run.sh"}}
        files = {"package.json": json.dumps(manifest).encode(), "data": payload(name),
                 "run.sh": b'#!/bin/sh\nsha256sum "$(dirname "$(readlink -f "$0")")/data"\n'}
        tarball = tar_gz(under("package", files))
        digest = base64.b64encode(hashlib.sha512(tarball).digest()).decode()
        dist = {"tarball": self.server.publish(f"/{name}/-/{name}-1.0.0.tgz", tarball),
                "integrity": f"sha512-{digest}"}
        page = {"name": name, "dist-tags": {"latest": "1.0.0"},
                "versions": {"1.0.0": manifest | {"dist": dist}}}
        self.server.publish(f"/{name}", json.dumps(page).encode(), "application/json")
        self.server.downloads.clear()
        return files

    def work(self, cache: Path, unit: int) -> bool:
        name = f"package{unit}"
        files = self.publish(name)
        project = self.fresh("project", {"package.json": b"{}"})
        self.call(self.npm, "install", "--cache", cache, name, cwd=project)
        self.assert_holds(project / "node_modules" / name, files)
        return not self.server.downloads

    def test_new_index_entry_for_old_content_leaves_before_it(self) -> None:
        mount = self.mount()
        self.work(mount.root, 0)
        mount.remount()
        lrufs("clear", mount.root / "_cacache/index-v5")
        # npm downloads the same bytes, sees that it has them, and writes only the index.
        self.work(mount.root, 0)
        mount.cut(1)
        self.work(mount.root, 0)


class Npx(Npm):
    def work(self, cache: Path, unit: int) -> bool:
        name = f"package{unit}"
        files = self.publish(name)
        output = self.call(self.npm, "exec", "--yes", "--cache", cache, name)
        self.assertIn(hashlib.sha256(files["data"]).hexdigest(), output)
        return not any(path.endswith(".tgz") for path in self.server.downloads)
