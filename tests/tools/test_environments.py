"""The caches of the tools that make Python and conda environments."""

import sys
from pathlib import Path

from archives import Files, assets, under, wheel
from registries import publish_conda_channel, publish_python_package
from tool_case import SmallCache, ToolCase


class ProjectManagerCase(ToolCase):
    rounds = 2

    def publish(self, name: str) -> Files:
        files = under(name, assets(name))
        publish_python_package(self.server, name, f"{name}-1.0-py3-none-any.whl",
                               wheel(name, files))
        return files

    def project(self, name: str, settings: str) -> Path:
        return self.fresh(f"uses-{name}", {"pyproject.toml": f"""
            [project]
            name = "project"
            version = "1"
            requires-python = ">=3.8"
            dependencies = ["{name}"]
            {settings}""".encode()})


class Pdm(ProjectManagerCase):
    """With the setting that keeps unpacked packages."""

    folder = ".cache/pdm"
    needs = ("pdm",)

    def work(self, cache: Path, unit: int) -> bool:
        files = self.publish(name := f"package{unit}")
        project = self.project(name, "")
        self.call(sys.executable, "-m", "venv", "--without-pip", project / ".venv")
        self.call("pdm", "install", "--no-self", cwd=project, PDM_CACHE_DIR=cache,
                  PDM_CHECK_UPDATE="false", PDM_INSTALL_CACHE="true",
                  PDM_PYPI_URL=f"{self.server.url}/simple", PDM_PYPI_VERIFY_SSL="false")
        self.assert_holds(next(project.glob(".venv/lib/*/site-packages")), files)
        return not self.server.served("/files/")


class Micromamba(SmallCache):
    folder = "micromamba/pkgs"
    needs: tuple[str, ...] = ("micromamba",)

    def install(self, cache: Path, command: str, prefix: Path, name: str) -> None:
        channel = publish_conda_channel(self.server, name, {name: under(name, assets(name))})
        self.call(self.needs[0], command, "--yes", "--prefix", prefix, "--override-channels",
                  "--channel", channel, name, CONDA_PKGS_DIRS=cache, CONDA_NO_PLUGINS="true",
                  CONDA_SOLVER="classic", CONDA_NOTIFY_OUTDATED_CONDA="false",
                  CONDA_NUMBER_CHANNEL_NOTICES=0)

    def work(self, cache: Path, unit: int) -> bool:
        name, prefix = f"package{unit}", self.fresh("project") / "environment"
        self.install(cache, "create", prefix, name)
        self.assert_holds(prefix / name, assets(name))
        return not self.server.served(".tar.bz2")
