"""The compiler caches ccache and sccache."""

import json
import os
from pathlib import Path

from finding import program
from mount import lrufs
from tool_case import FlatCache, OrderedCuts


class CompilerCase(OrderedCuts, FlatCache):
    launcher = ""
    compiler = ""

    def compile(self, unit: int, *launcher: str, **variables: object) -> bytes:
        """The object file of a unit's source."""
        numbers = ",".join(str(n * n * (unit + 3) % 65521) for n in range(4000))
        folder = self.fresh("source", {"unit.h": f"#define NUMBERS {numbers}\n".encode(),
                                       "unit.c": b'#include "unit.h"\nint table[] = {NUMBERS};\n'})
        for path in folder.iterdir():
            os.utime(path, (1e9, 1e9))  # ccache distrusts new files
        self.call(*launcher, self.compiler, "-c", "unit.c", "-o", "unit.o", cwd=folder, **variables)
        return (folder / "unit.o").read_bytes()

    def compile_and_compare(self, unit: int, **variables: object) -> None:
        self.assertEqual(self.compile(unit, self.launcher, **variables), self.compile(unit))


class Ccache(CompilerCase):
    folder = ".cache/ccache"

    @classmethod
    def find(cls) -> None:
        cls.launcher, cls.compiler = program("ccache"), program("gcc")

    def setUp(self) -> None:
        super().setUp()
        self.environment["CCACHE_TEMPDIR"] = self.environment["TMPDIR"]

    def work(self, cache: Path, unit: int) -> bool:
        log = self.fresh("log") / "stats"
        self.compile_and_compare(unit, CCACHE_DIR=cache, CCACHE_STATSLOG=log, CCACHE_MAXSIZE=0,
                                 CCACHE_SLOPPINESS="include_file_ctime")
        return "_cache_hit" in log.read_text()

    def test_build_that_outgrows_the_mount_hits_its_recent_files(self) -> None:
        mount = self.mount()
        lrufs("resize", mount.root, "--max-size", "100K")
        del self.environment["CCACHE_TEMPDIR"]  # so that its temporary files take room too
        for unit in range(30):
            self.assertFalse(self.work(mount.root, unit))
            files = (path for path in mount.root.rglob("*") if path.is_file())
            self.assertLessEqual(sum(path.stat().st_size for path in files), 100 * 1024)
        self.assertEqual([self.work(mount.root, unit) for unit in (29, 28, 27, 0)],
                         [True, True, True, False])


class Sccache(CompilerCase):
    folder = ".cache/sccache"

    @classmethod
    def find(cls) -> None:
        cls.launcher, cls.compiler = program("sccache"), program("gcc")

    def work(self, cache: Path, unit: int) -> bool:
        self.environment |= {"SCCACHE_DIR": str(cache), "SCCACHE_IDLE_TIMEOUT": "60",
                             "SCCACHE_SERVER_UDS": str(self.fresh("socket") / "s")}
        self.call(self.launcher, "--start-server")
        try:
            self.compile_and_compare(unit)
            stats = json.loads(self.call(self.launcher, "--show-stats", "--stats-format=json"))
        finally:
            self.call(self.launcher, "--stop-server")
        return bool(stats["stats"]["cache_hits"]["counts"])
