"""The caches of Python's linters, formatters and test runner."""

import json
import re
from pathlib import Path

from archives import assets, under
from tool_case import SmallCache, ToolCase


class Mypy(ToolCase):
    """With its cache in SQLite."""

    folder = ".mypy_cache"
    needs = ("mypy",)
    one_value = True
    storage = "--sqlite-cache"

    def work(self, cache: Path, unit: int) -> bool:
        project = self.lasting(f"project{unit}", {
            f"library{unit}.py": f"class Kind{unit}: ...\n".encode(),
            "main.py": f"from library{unit} import *\nnumber: int = Kind{unit}()\n".encode()})
        output = self.call("mypy", "--verbose", self.storage, "--cache-dir", cache, "main.py",
                           cwd=project, status=1)
        self.assertRegex(output, f'main.py:2: error: Incompatible types .* has type "Kind{unit}"')
        self.assertIn("Found 1 error", output)
        return f"Metadata fresh for library{unit}" in output


class MypyFiles(Mypy):
    one_value = False
    storage = "--no-sqlite-cache"


class Ruff(SmallCache):
    folder = ".ruff_cache"
    needs = ("ruff",)

    def work(self, cache: Path, unit: int) -> bool:
        project = self.lasting(f"project{unit}", {
            "ruff.toml": b"", "good.py": b"print()\n", "bad.py": f"import unused{unit}\n".encode()})
        output = self.call("ruff", "check", "--verbose", "--select=F401", "--cache-dir", cache,
                           cwd=project, status=1)
        self.assertIn(f"`unused{unit}` imported but unused", output)
        return not re.search("Checking: .*good.py", output)


class Black(ToolCase):
    folder = ".cache/black"
    needs = ("black",)

    def work(self, cache: Path, unit: int) -> bool:
        project = self.lasting(f"project{unit}", {"good.py": b"x = 1\n", "bad.py": b"x=1\n"})
        output = self.call("sh", "-c", 'black "$@" good.py && black "$@" bad.py', "-", "--check",
                           "--verbose", f"--line-length=8{unit}", cwd=project, status=1,
                           BLACK_CACHE_DIR=cache)
        self.assertIn("would reformat bad.py", output)
        return "good.py wasn't modified on disk since last run" in output


class Pylint(ToolCase):
    folder = ".cache/pylint"
    needs = ("pylint",)

    def work(self, cache: Path, unit: int) -> bool:
        project = self.lasting(f"project{unit}", {f"main{unit}.py": b"import sys\nprint()\n"})
        output = self.call("pylint", "--disable=all", "--enable=unused-import", f"main{unit}.py",
                           cwd=project, status=4, PYLINTHOME=cache)
        self.assertRegex(output, r"rated at 5.00/10( \(previous run: 5.00/10, \+0.00\))?\n")
        return "previous run" in output


class Pytest(SmallCache):
    """A plugin's way to keep test data: a folder from `cache.mkdir`, filled if it is empty."""

    folder = ".pytest_cache"
    needs = ("pytest",)
    test = b"""
import os, shutil
def test_data(cache):
    folder = cache.mkdir("data")
    if not os.listdir(folder):
        shutil.copytree("source", folder, dirs_exist_ok=True)
        print("filled")
    shutil.copytree(folder, "out")
"""

    def work(self, cache: Path, unit: int) -> bool:
        project = self.fresh("project", under("source", assets(unit)) | {
            "test_data.py": self.test.replace(b'"data"', b'"data%d"' % unit)})
        output = self.call("pytest", "-s", "--last-failed", "-o", f"cache_dir={cache}", cwd=project,
                           PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
        self.assert_holds(project / "out", assets(unit))
        return "filled" not in output


class PreCommit(ToolCase):
    folder = ".cache/pre-commit"
    needs = ("pre-commit", "git")
    one_value = True

    def work(self, cache: Path, unit: int) -> bool:
        hook = {"id": "copy", "name": "copy", "entry": "copy.sh", "language": "script",
                "always_run": True}
        hooks = self.repository(f"hooks{unit}", under("assets", assets(unit)) | {
            ".pre-commit-hooks.yaml": json.dumps([hook]).encode(),
            "copy.sh": b'#!/bin/sh\ncp -R "$(dirname "$0")/assets" out\n'})
        settings = {"repos": [{"repo": hooks, "rev": "v1", "hooks": [{"id": "copy"}]}]}
        project = self.fresh("project", {".pre-commit-config.yaml": json.dumps(settings).encode()})
        self.call("git", "init", cwd=project)
        output = self.call("pre-commit", "run", "--all-files", cwd=project, PRE_COMMIT_HOME=cache)
        self.assert_holds(project / "out", assets(unit))
        return "Initializing environment" not in output
