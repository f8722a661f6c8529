"""Programs that run from the cache, and open more of their files long after they have started."""

import subprocess
import sys
from pathlib import Path

from archives import Files, under, wheel
from mount import Mount, files_in, lrufs
from registries import publish_python_package
from sandbox import Sandbox

LIMIT_KIB = 2048

# For each line that it reads, it loads a module and a plugin that it has not loaded before.
PYTHON_PACKAGE: Files = {
    "app/__init__.py": b"""
import importlib, importlib.metadata, sys
def main():
    print("ready", flush=True)
    for name in map(str.strip, sys.stdin):
        [plugin] = importlib.metadata.entry_points(group="app.plugins", name=name)
        print(importlib.import_module("app." + name).TEXT + plugin.load(), flush=True)
""",
    "app-1.0.dist-info/entry_points.txt": b"[console_scripts]\napp = app:main\n[app.plugins]\n"
                                          b"one = app.plugin1:TEXT\ntwo = app.plugin2:TEXT\n",
    "app/one.py": b"TEXT = 'one'", "app/plugin1.py": b"TEXT = ' loaded'",
    "app/two.py": b"TEXT = 'two'", "app/plugin2.py": b"TEXT = ' loaded'"}


class RunningCase(Sandbox):
    def install(self, cache: Path) -> list[object]:
        """Gives the command. Other processes do the writing, since a writer holds its files too."""
        raise NotImplementedError

    def turn_over(self, mount: Mount, name: str) -> None:
        self.call("sh", "-ec", 'for i in $(seq 32); do head -c "$1K" /dev/zero >"$0$i"; done',
                  mount.root / name, LIMIT_KIB // 16)
        self.assertFalse((mount.root / f"{name}1").exists())

    def test_keeps_its_files_while_other_jobs_turn_the_cache_over(self) -> None:
        mount = self.mount()
        lrufs("resize", mount.root, "--max-size", f"{LIMIT_KIB}K")
        command = list(map(str, self.install(mount.root / "tool")))
        with subprocess.Popen(command, cwd=self.scratch, env=self.environment, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
            assert program.stdin and program.stdout
            self.assertEqual(program.stdout.readline(), "ready\n")
            for name in ("one", "two"):
                if name == "two":
                    lrufs("reload", mount.root)
                self.turn_over(mount, name)
                print(name, file=program.stdin, flush=True)
                self.assertEqual(program.stdout.readline(), f"{name} loaded\n")
        self.assertEqual(program.returncode, 0)
        self.turn_over(mount, "after")
        left = [path for path in files_in(mount.root) if "app" in path.parts]
        self.assertEqual(left, [], "these stayed after the program's end")


class RunningPython(RunningCase):
    folder = ".cache/environments"

    def install(self, cache: Path) -> list[object]:
        self.call(sys.executable, "-m", "venv", "--without-pip", cache)
        package = self.fresh("package", {"app.whl": wheel("app", PYTHON_PACKAGE)})
        self.call(sys.executable, "-m", "zipfile", "--extract", package / "app.whl",
                  next(cache.glob("lib/*/site-packages")))
        return [cache / "bin/python", "-c", "import app; app.main()"]


class RunningUvx(RunningCase):
    folder = ".cache/uv"
    needs = ("uvx",)

    def install(self, cache: Path) -> list[object]:
        publish_python_package(self.server, "app", "app-1.0-py3-none-any.whl",
                               wheel("app", PYTHON_PACKAGE))
        return ["uvx", "--quiet", "--no-config", "--no-python-downloads",
                "--python", sys.executable, "--cache-dir", cache,
                "--default-index", f"{self.server.url}/simple", "app"]


class RunningNode(RunningCase):
    """No marker or rule speaks of its folder."""

    folder = ".cache/programs"
    needs = ("node",)

    def install(self, cache: Path) -> list[object]:
        self.call("cp", "-R", self.fresh("download", under("app", {
            "main.js": b"""console.log('ready');
                           require('readline').createInterface({input: process.stdin})
                               .on('line', name => console.log(require(name)));""",
            "node_modules/one/index.js": b"module.exports = 'one loaded'",
            "node_modules/two/index.js": b"module.exports = 'two loaded'"})), cache)
        return ["node", cache / "app/main.js"]
