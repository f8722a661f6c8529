#!/usr/bin/env python3
"""Runs real tools with their caches on lrufs. docs/tools.md says how to install them."""

import argparse
import importlib
import sys
import unittest
from pathlib import Path

sys.dont_write_bytecode = True

from finding import Missing  # noqa: E402
from tool_case import ToolCase  # noqa: E402

SKIPPED = 77  # as Meson understands it


def all_cases() -> dict[str, type[ToolCase]]:
    modules = sorted(Path(__file__).parent.glob("test_*.py"))
    return {name: case for module in modules
            for name, case in vars(importlib.import_module(module.stem)).items()
            if isinstance(case, type) and issubclass(case, ToolCase) and case.folder}


def main() -> int:
    cases = all_cases()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="*", metavar="TOOL", help="only these: " + ", ".join(cases))
    parser.add_argument("-k", metavar="TEXT", default="", help="only tests with this in their name")
    options = parser.parse_args()
    if unknown := set(options.tools) - set(cases):
        parser.error(f"no tests for {', '.join(sorted(unknown))}; --help lists the tools")

    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{options.k}*"]
    suite = unittest.TestSuite()
    missing = []
    for name in options.tools or cases:
        try:
            cases[name].find()
        except Missing as what:
            missing.append(f"Not tested: {name}, which needs {what}")
        else:
            suite.addTests(loader.loadTestsFromTestCase(cases[name]))

    result = unittest.TextTestRunner(verbosity=2).run(suite)
    for line in missing:
        print(line)
    if not result.wasSuccessful():
        return 1
    return 0 if result.testsRun else SKIPPED


if __name__ == "__main__":
    sys.exit(main())
