"""The means to run a tool apart from the user's settings and from the network."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from archives import Files, write_files
from finding import program
from mount import Mount
from server import Server
from turns import turn


class CallFailed(AssertionError):
    """A command ended with the wrong status, so it did not pass off a wrong result as right."""


class Sandbox(unittest.TestCase):
    folder = ""  # the tool's usual place, relative to the home directory; a base class has none
    needs: tuple[str, ...] = ()  # the programs that `call` finds by their names
    rules: tuple[str, ...] = ()  # the flags that the tool needs, if the default rules will not do
    mount_flags: list[str] = []  # from the command line

    @classmethod
    def find(cls) -> None:
        """Looks for the tool's programs, or raises Missing."""
        for name in cls.needs:
            program(name)

    def setUp(self) -> None:
        turn.acquire()
        self.addCleanup(turn.release)
        self.scratch = Path(tempfile.mkdtemp(prefix="lrufs-tools-")).resolve()
        self.addCleanup(shutil.rmtree, self.scratch)
        self.server = Server()
        self.addCleanup(self.server.close)
        path = [*(os.path.dirname(program(name)) for name in self.needs), os.defpath]
        # The tools see none of the user's settings, so they know of no server but ours.
        self.environment = {"PATH": os.pathsep.join(path), "LANG": "C.UTF-8", "DO_NOT_TRACK": "1",
                            "HOME": str(self.fresh("home")), "TMPDIR": str(self.fresh("tmp"))}

    def fresh(self, name: str, files: Files | None = None) -> Path:
        """A scratch folder with nothing in it but `files`."""
        folder = self.scratch / name
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        write_files(folder, files or {})
        return folder

    def lasting(self, name: str, files: Files) -> Path:
        """A scratch folder that is made only once, for a tool that goes by its files' times."""
        folder = self.scratch / name
        return folder if folder.exists() else self.fresh(name, files)

    def commit(self, name: str, files: Files) -> str:
        """Adds `files` to a scratch repository, tags the result v1, and returns its address."""
        folder = self.lasting(name, {})
        write_files(folder, files)
        self.call("sh", "-ec", "git init; git add .; git commit -m more; git tag -f v1", cwd=folder,
                  EMAIL="test@example.invalid", GIT_AUTHOR_NAME="test", GIT_COMMITTER_NAME="test")
        return folder.as_uri()

    def repository(self, name: str, files: Files) -> str:
        """The address of a scratch repository that is made only once."""
        folder = self.scratch / name
        return folder.as_uri() if folder.exists() else self.commit(name, files)

    def mount(self, place: str = "volume") -> Mount:
        store = Path(tempfile.mkdtemp(dir=self.scratch)) / "store"
        mount = Mount(self.scratch / place, store, [*self.rules, *self.mount_flags])
        self.addCleanup(mount.unmount)
        return mount

    def call(self, *command: object, cwd: Path | None = None, status: int = 0,
             **variables: object) -> str:
        """Runs a command that must exit with `status`, and returns all that it printed."""
        done = subprocess.run(
            list(map(str, command)), cwd=cwd or self.scratch, text=True, timeout=300,
            env=self.environment | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode != status:
            raise CallFailed(f"{command} exited with {done.returncode}:\n{done.stdout[-3000:]}")
        return done.stdout

    def assert_holds(self, folder: Path, files: Files) -> None:
        for name, content in files.items():
            path = folder / name
            self.assertTrue(path.exists() and path.read_bytes() == content, f"{path} is wrong")
