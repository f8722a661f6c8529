"""The caches of npm and npx."""

import hashlib
from pathlib import Path

from mount import Mount, lrufs
from registries import publish_npm_package
from tool_case import FlatCache, KnownValues, OrderedCuts


class NpmCase(OrderedCuts):
    needs = ("npm", "node")

    def setUp(self) -> None:
        super().setUp()
        settings = {"registry": self.server.url, "update_notifier": "false", "audit": "false",
                    "fund": "false", "logs_max": "0"}
        self.environment |= {f"npm_config_{name}": value for name, value in settings.items()}

    def job(self, mount: Mount, *units: int) -> list[bool]:
        """A stated limit: shuffled reads put content before the index entries that name it, and
        npm fails once for each of those. A unit has two, and must be right after that."""
        return [self.work_despite_lost_content(mount, unit) for unit in units]

    def work_despite_lost_content(self, mount: Mount, unit: int) -> bool:
        for _ in range(2):
            try:
                return super().job(mount, unit)[0]
            except AssertionError as failure:
                self.assertRegex(str(failure), "ENOENT: .*/_cacache/content-v2/")
        return super().job(mount, unit)[0]

    def test_new_index_entry_for_old_content_leaves_before_it(self) -> None:
        mount = self.mount()
        self.work(mount.root, 0)
        mount.remount()
        lrufs("clear", mount.root / "_cacache/index-v5")
        # npm downloads the same bytes, sees that it has them, and writes only the index.
        self.work(mount.root, 0)
        mount.cut(1)
        self.work(mount.root, 0)


class Npm(NpmCase, FlatCache):
    folder = ".npm"

    def work(self, cache: Path, unit: int) -> bool:
        name = f"package{unit}"
        files = publish_npm_package(self.server, name)
        project = self.fresh("project", {"package.json": b"{}"})
        self.call("npm", "install", "--cache", cache, name, cwd=project)
        self.assert_holds(project / "node_modules" / name, files)
        return not self.server.served("/")


class Npx(NpmCase, KnownValues):
    folder = ".npm"
    values = "_npx/*"

    def work(self, cache: Path, unit: int) -> bool:
        name = f"package{unit}"
        files = publish_npm_package(self.server, name)
        output = self.call("npm", "exec", "--yes", "--cache", cache, name)
        self.assertIn(hashlib.sha256(files["data/a"]).hexdigest(), output)
        return not self.server.served(".tgz")
