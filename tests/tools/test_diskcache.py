"""Python's diskcache, and the SQLite that it rests on."""

import contextlib
import shutil
import sqlite3

from mount import lrufs
from python_case import PythonToolCase
from tool_case import FlatCache, OrderedCuts


class Diskcache(PythonToolCase, OrderedCuts, FlatCache):
    folder = ".cache/app"
    program = "use_diskcache.py"
    modules = ("diskcache",)

    def test_values_that_a_killed_process_left_in_the_log_are_not_lost(self) -> None:
        mount = self.mount()
        self.assertEqual(self.processes({"cache": mount.root, "unit": 0, "crash": True}),
                         ["SIGKILL"])
        mount.remount()
        self.assertGreater((mount.root / "cache.db-wal").stat().st_size, 0)
        self.assertTrue(self.work(mount.root, 0))
        self.assertEqual(len(mount.line()), 1)

    def test_database_of_any_name_is_one_entry_with_its_log(self) -> None:
        mount = self.mount()
        source = self.fresh("database")
        with contextlib.closing(sqlite3.connect(source / "any", isolation_level=None)) as database:
            database.executescript("create table t(v); insert into t values('stale');"
                                   "pragma journal_mode=wal; update t set v='fresh'")
            # As a crash leaves them; the log comes first, and so would leave first.
            for name in ("any-wal", "any-shm", "any"):
                shutil.copy(source / name, mount.root)
        (mount.root / "other").write_text("x")
        mount.remount()
        self.assertEqual(len(mount.line()), 2)
        (mount.root / "any").read_bytes()
        lrufs("resize", mount.root, "--max-entries", 1)
        with contextlib.closing(sqlite3.connect(mount.root / "any")) as database:
            self.assertEqual(database.execute("select v from t").fetchall(), [("fresh",)])
