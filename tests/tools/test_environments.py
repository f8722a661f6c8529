"""The caches of the tools that make Python and conda environments."""

import sys
from pathlib import Path

from archives import Files, assets, under, wheel
from registries import publish_conda_channel, publish_python_package
from tool_case import KnownValues, SmallCache, ToolCase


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


class Poetry(ProjectManagerCase):
    """The project's environment lives in the cache too."""

    folder = ".cache/pypoetry"
    needs = ("poetry",)

    def work(self, cache: Path, unit: int) -> bool:
        files = self.publish(name := f"package{unit}")
        project = self.project(name, f"""[[tool.poetry.source]]
                                         name = "only"
                                         url = "{self.server.url}/simple/" """)
        self.call("poetry", "install", "--no-root", cwd=project, POETRY_CACHE_DIR=cache,
                  POETRY_KEYRING_ENABLED="false", POETRY_VIRTUALENVS_OPTIONS_NO_PIP="true")
        [package] = cache.glob(f"virtualenvs/*/lib/*/site-packages/{name}")
        self.assert_holds(package.parent, files)
        return not self.server.served("/files/")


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


class Virtualenv(SmallCache):
    """Each unit seeds an environment with another version of a stand-in for pip."""

    folder = ".cache/virtualenv"
    needs = ("virtualenv",)

    def work(self, cache: Path, unit: int) -> bool:
        version, files = f"99.{unit}", under("pip", assets(unit))
        wheels = self.lasting(f"wheels{unit}", {
            f"pip-{version}-py3-none-any.whl": wheel("pip", files, version)})
        project = self.fresh("project")
        output = self.call("virtualenv", "-vv", "--app-data", cache, "--no-periodic-update",
                           "--no-download", "--no-setuptools", "--extra-search-dir", wheels,
                           "--pip", version, project)
        self.assert_holds(next(project.glob("lib/*/site-packages")), files)
        return "build install image" not in output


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


class Conda(Micromamba):
    folder = ".conda/pkgs"
    needs = ("conda",)
    rounds = 2


class MicromambaEnvironments(Micromamba, KnownValues):
    """The environments are on the mount too, linked to the packages, and grow at a later use."""

    folder = "micromamba"
    values = "envs/*"

    def work(self, cache: Path, unit: int) -> bool:
        name, prefix = f"package{unit}", cache / f"envs/environment{unit}"
        if hit := prefix.exists():
            self.install(cache / "pkgs", "install", prefix, f"extra{unit}")
        else:
            self.install(cache / "pkgs", "create", prefix, name)
        self.assert_holds(prefix / name, assets(name))
        return hit
