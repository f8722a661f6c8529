"""Finds the tools: in the environments under $LRUFS_TOOL_ENVS, and then on PATH."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path


class Missing(Exception):
    """Its text names a tool that is not installed."""


def _environments() -> list[Path]:
    folder = os.environ.get("LRUFS_TOOL_ENVS")
    return sorted(Path(folder).resolve().glob("*/bin")) if folder else []


def program(name: str) -> str:
    found = shutil.which(name, path=os.pathsep.join([*map(str, _environments()),
                                                     *os.get_exec_path()]))
    if not found:
        raise Missing(name)
    return found


def require_version(name: str, major: int) -> None:
    path = program(name)
    printed = subprocess.check_output([path, "--version"], text=True, cwd="/",
                                      env={"PATH": f"{os.path.dirname(path)}:{os.defpath}"})
    if int(re.findall(r"\d+", printed)[0]) < major:
        raise Missing(f"{name} {major} or newer")


def python_with(*modules: str) -> str:
    """An interpreter that can import all of `modules`."""
    probe = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
    candidates = [str(folder / "python") for folder in _environments()]
    for python in [*candidates, "/usr/bin/python3", sys.executable]:
        if os.path.exists(python) and subprocess.call([python, "-c", probe, *modules]) == 0:
            return python
    raise Missing("a Python with " + " and ".join(modules))
