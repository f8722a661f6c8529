"""Runs a tool that is a Python library."""

import json
import subprocess
from pathlib import Path

from finding import python_with
from tool_case import ToolCase


class PythonToolCase(ToolCase):
    """A library, used by a file in programs/ whose `work` takes the cache and the unit."""

    program = ""
    modules: tuple[str, ...] = ()
    python = ""

    @classmethod
    def find(cls) -> None:
        super().find()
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
