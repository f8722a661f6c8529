"""What every tool must stand, and the means to run one."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from archives import Files, write_files
from finding import python_with
from mount import Mount, lrufs
from server import Server

MAX_CUTS = 14


class ToolCase(unittest.TestCase):
    """A subclass says how its tool does a unit of work, and gets the tests below."""

    folder = ""  # the tool's usual place, relative to the home directory

    @classmethod
    def find(cls) -> None:
        """Looks for the tool's programs, or raises Missing."""
        raise NotImplementedError

    def work(self, cache: Path, unit: int) -> bool:
        """Does one unit with its cache in `cache`, checks the result, and says whether it hit."""
        raise NotImplementedError

    def setUp(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="lrufs-tools-")).resolve()
        self.addCleanup(shutil.rmtree, self.scratch)
        self.server = Server()
        self.addCleanup(self.server.close)
        # The tools see none of the user's settings, so they know of no server but ours.
        self.environment = {"PATH": os.defpath, "LANG": "C.UTF-8", "DO_NOT_TRACK": "1",
                            "HOME": str(self.fresh("home")), "TMPDIR": str(self.fresh("tmp"))}

    def fresh(self, name: str, files: Files | None = None) -> Path:
        """A scratch folder with nothing in it but `files`."""
        folder = self.scratch / name
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        write_files(folder, files or {})
        return folder

    def mount(self, place: str = "volume") -> Mount:
        mount = Mount(self.scratch / place, Path(tempfile.mkdtemp(dir=self.scratch)) / "store")
        self.addCleanup(mount.unmount)
        return mount

    def call(self, *command: object, cwd: Path | None = None, **variables: object) -> str:
        """Runs a command that must succeed, and returns all that it printed."""
        done = subprocess.run(
            list(map(str, command)), cwd=cwd or self.scratch, text=True, timeout=300,
            env=self.environment | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, f"{command} failed:\n{done.stdout}")
        return done.stdout

    def assert_holds(self, folder: Path, files: Files) -> None:
        for name, content in files.items():
            path = folder / name
            self.assertTrue(path.exists() and path.read_bytes() == content, f"{path} is wrong")

    def test_hits_after_a_remount_and_is_right_wherever_the_line_is_cut(self) -> None:
        mount = self.mount()
        self.assertEqual([self.work(mount.root, unit) for unit in (0, 1)], [False, False])
        mount.remount()
        # Unit 1 now stands in line as it was written, and unit 0 as it was read.
        self.assertTrue(self.work(mount.root, 0))
        self.check_cuts(mount)

    def check_cuts_of_the_reversed_line(self) -> None:
        """For a tool that reads its markers first, so that in plain use they leave first too."""
        mount = self.mount()
        for unit in (0, 1, 0, 1):
            self.work(mount.root, unit)
        mount.reverse_line()
        self.check_cuts(mount)

    def check_cuts(self, mount: Mount) -> None:
        mount.save()
        line = mount.line()
        steps = range(MAX_CUTS)
        for victims in sorted({1 + (len(line) - 1) * step // steps[-1] for step in steps}):
            with self.subTest(victims=victims, of=len(line), last=line[victims - 1]):
                mount.restore()
                mount.cut(victims)
                hits = [self.work(mount.root, unit) for unit in (1, 0)]
                if victims == len(line):
                    self.assertEqual(hits, [False, False])
        self.assertTrue(self.work(mount.root, 1), "the tool has stopped caching")

    def test_is_right_while_each_write_evicts(self) -> None:
        mount = self.mount()
        for unit in (0, 1):
            self.work(mount.root, unit)
        limit = mount.stats()["size"] * 5 // 4
        lrufs("resize", mount.root, "--max-size", f"{limit}B")
        for unit in (2, 3, 4, 0):
            if unit == 0:
                mount.remount()  # or a `pointer` rule still favours all that the last seconds saw
            self.work(mount.root, unit)
            self.assertLessEqual(mount.stats()["size"], limit)
        self.assertGreater(mount.stats()["evictions"], 0)
        self.assertTrue(self.work(mount.root, 0))

    def test_has_the_same_entries_wherever_the_mount_lies(self) -> None:
        usual = Path("user", self.folder)
        places = [(root, usual) for root in (usual, *usual.parents[:-1])]
        counts = {}
        for root, cache in [*places, (Path("volume"), Path("volume"))]:
            mount = self.mount(str(root))
            (self.scratch / cache).mkdir(parents=True, exist_ok=True)
            self.assertFalse(self.work(self.scratch / cache, 0))
            counts[root] = mount.stats()["entries"], len(mount.line())
            mount.unmount()
            mount.root.rmdir()
        self.assertEqual(len(set(counts.values())), 1, counts)


class PythonToolCase(ToolCase):
    """A library, used by a file in programs/ whose `work` takes the cache and the unit."""

    program = ""
    modules: tuple[str, ...] = ()
    python = ""

    @classmethod
    def find(cls) -> None:
        cls.python = python_with(*cls.modules)

    def settings(self) -> dict[str, str]:
        """The program's environment variables."""
        return {}

    def setUp(self) -> None:
        super().setUp()
        self._log = self.scratch / "program.log"
        with self._log.open("w") as log:
            self._forker = subprocess.Popen(
                [self.python, "-B", Path(__file__).parent / "programs" / self.program],
                cwd=self.scratch, env=self.environment | self.settings(), text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        self.addCleanup(self._forker.communicate, timeout=60)

    def processes(self, *calls: dict[str, object]) -> list[str]:
        """Calls `work` with each set of arguments, all at once; gives hit, miss or a signal."""
        assert self._forker.stdin and self._forker.stdout
        print(json.dumps(calls, default=str), file=self._forker.stdin, flush=True)
        outcomes = self._forker.stdout.readline().split()
        if len(outcomes) != len(calls) or "failed" in outcomes:
            self.fail(self._log.read_text()[-4000:])
        return outcomes

    def work(self, cache: Path, unit: int, **more: object) -> bool:
        [outcome] = self.processes({"cache": cache, "unit": unit, **more})
        self.assertIn(outcome, ("hit", "miss"), self._log.read_text()[-4000:])
        return outcome == "hit"
