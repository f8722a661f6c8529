"""The caches of pip and uv."""

import os
import sys
from pathlib import Path

from archives import Files, payload, tar_gz, under, wheel
from finding import program, python_with
from mount import lrufs
from registries import publish_python_package
from tool_case import FlatCache, KnownValues, OrderedCuts

# A build backend that needs nothing installed. It zips the files that it finds, so that a source
# tree with a file missing gives a wrong wheel.
BACKEND = b"""
import os, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    open(os.environ["BUILD_MARK"], "w").close()
    name = open("name").read() + "-1.0-py3-none-any.whl"
    shutil.unpack_archive("empty.zip", "content")
    os.rename(shutil.make_archive(folder + "/made", "zip", "content"), folder + "/" + name)
    return name
"""


def contents(name: str) -> Files:
    return under(name, {"__init__.py": f"NAME = '{name}'\n".encode(), "data": payload(name)})


def wheel_of(name: str) -> tuple[str, bytes]:
    return f"{name}-1.0-py3-none-any.whl", wheel(name, contents(name))


def source_of(name: str) -> Files:
    return under("content", contents(name)) | {
        "pyproject.toml":
            b'[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": BACKEND, "name": name.encode(), "empty.zip": wheel(name, {})}


def sdist_of(name: str) -> tuple[str, bytes]:
    return f"{name}-1.0.tar.gz", tar_gz(under(f"{name}-1.0", source_of(name)))


class InstallerCase(OrderedCuts):
    def command(self, cache: Path) -> list[object]:
        """Installs from the server's index."""
        raise NotImplementedError

    def install(self, cache: Path, names: list[str], *arguments: object) -> bool:
        """Whether it did without downloading or building a package."""
        target = self.fresh("target")
        mark = self.fresh("mark") / "built"
        self.server.downloads.clear()
        self.call(*self.command(cache), "--target", target, *arguments, BUILD_MARK=mark)
        for name in names:
            self.assert_holds(target, contents(name))
        return not mark.exists() and not any("/files/" in path for path in self.server.downloads)

    def test_cached_package_is_not_evicted_by_the_rest_of_its_install(self) -> None:
        mount = self.mount()
        names = [f"package{number}" for number in range(6)]
        for name in names:
            publish_python_package(self.server, name, *wheel_of(name))
        for name in names[:4]:
            self.install(mount.root, [name], name)
        lrufs("resize", mount.root, "--max-size", f"{mount.stats()['size'] * 11 // 10}B")
        wanted = [names[0], *names[4:]]
        self.install(mount.root, wanted, *wanted)
        self.assertTrue(self.install(mount.root, wanted, *wanted))

    def work(self, cache: Path, unit: int) -> bool:
        built, source = names = [f"built{unit}", f"source{unit}"]
        publish_python_package(self.server, built, *wheel_of(built))
        publish_python_package(self.server, source, *sdist_of(source))
        return self.install(cache, names, *names)


class Pip(InstallerCase, FlatCache):
    folder = ".cache/pip"
    python = ""

    @classmethod
    def find(cls) -> None:
        cls.python = python_with("pip")

    def command(self, cache: Path) -> list[object]:
        self.environment["PIP_CONFIG_FILE"] = os.devnull
        # pip caches plain HTTP only from a host that it is told to trust.
        return [self.python, "-m", "pip", "install", "--disable-pip-version-check", "--no-compile",
                "--no-build-isolation", "--cache-dir", cache, "--trusted-host", "127.0.0.1",
                "--index-url", f"{self.server.url}/simple"]


class Uv(InstallerCase, KnownValues):
    folder = ".cache/uv"
    values = "archive-v*/*"
    uv = ""

    @classmethod
    def find(cls) -> None:
        cls.uv = program("uv")

    def test_is_right_when_values_leave_before_their_markers(self) -> None:
        self.check_cuts_of_the_reversed_line()

    def command(self, cache: Path) -> list[object]:
        return [self.uv, "pip", "install", "--no-config", "--no-python-downloads",
                "--python", sys.executable, "--link-mode", "copy", "--cache-dir", cache,
                "--default-index", f"{self.server.url}/simple"]


class UvLocalWheels(Uv):
    """uv does not recover by itself when the unpacked copy of such a wheel is gone."""

    package = staticmethod(wheel_of)

    def local(self, folder: str, file: str, content: bytes) -> Path:
        """A file that stays untouched once it is made, as uv goes by its times."""
        path = self.scratch / folder / file
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        return path

    def install_offline(self, cache: Path, names: list[str], *arguments: object) -> bool:
        """Whether it did without unpacking a wheel."""
        before = set(cache.glob("archive-v*/*"))
        self.install(cache, names, "--no-index", *arguments)
        return set(cache.glob("archive-v*/*")) <= before

    def work(self, cache: Path, unit: int) -> bool:
        direct, linked = names = [f"direct{unit}", f"linked{unit}"]
        links = self.local("links", *self.package(linked)).parent
        return self.install_offline(cache, names, self.local("direct", *self.package(direct)),
                                    "--find-links", links, linked)


class UvLocalSources(UvLocalWheels):
    package = staticmethod(sdist_of)
