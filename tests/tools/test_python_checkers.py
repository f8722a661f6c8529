"""The caches of Python's linters, formatters and test runner."""

import re
from pathlib import Path

from tool_case import SmallCache, ToolCase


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
