"""The folders of opam, LuaRocks, R and Helm, which trust a list of what they have."""

import hashlib
import json
from pathlib import Path

from archives import Files, assets, payload, tar_gz, under
from tool_case import SmallCache, ToolCase

UNITS = range(5)


class Opam(ToolCase):
    """The root's `config` names the switches, and a switch's state its packages."""

    folder = ".opam"
    needs = ("opam",)
    one_value = True

    def publish(self) -> str:
        files = {"repo": b'opam-version: "2.0"\n'}
        for unit in UNITS:
            name, archive = f"package{unit}", tar_gz(under("source/files", assets(unit)))
            files[f"packages/{name}/{name}.1/opam"] = f"""
                opam-version: "2.0"
                install: [["cp" "-R" "files" "%{{prefix}}%/{name}"]]
                url {{ src: "{self.server.publish(f"/{name}.tar.gz", archive)}"
                       checksum: "sha256={hashlib.sha256(archive).hexdigest()}" }}""".encode()
        self.server.publish("/repository/index.tar.gz", tar_gz(files))
        return f"{self.server.url}/repository"

    def work(self, cache: Path, unit: int) -> bool:
        root = cache / "root"
        self.environment |= {"OPAMROOT": str(root), "OPAMYES": "1", "OPAMROOTISOK": "1",
                             "OPAMNODEPEXTS": "1"}
        if not (root / "config").exists():
            self.call("opam", "init", "--bare", "--no-setup", "--disable-sandboxing",
                      "--bypass-checks", "only", self.publish())
            self.call("opam", "switch", "create", "main", "--empty")
        output = self.call("opam", "install", f"package{unit}")
        self.assert_holds(root / f"main/package{unit}", assets(unit))
        return "already installed" in output


class LuaRocks(ToolCase):
    """The list of rocks is in lib/, and their modules are in share/."""

    folder = ".luarocks"
    needs = ("luarocks",)
    one_value = True
    modules = "share"

    def rock(self, name: str) -> tuple[Files, str]:
        """Its one file, and the table that says where that goes."""
        return {f"{name}.lua": f"return '{payload(name).hex()}'".encode()}, "lua"

    def work(self, cache: Path, unit: int) -> bool:
        name = f"rock{unit}"
        files, table = self.rock(name)
        project = self.fresh("project", files | {f"{name}-1-1.rockspec": f"""
            package = "{name}"; version = "1-1"; source = {{url = "file:///unused"}}
            build = {{type = "none", install = {{{table} = {{{name} = "{min(files)}"}}}}}}
            """.encode()})
        luarocks = "luarocks", f"--tree={cache}", f"--only-server={project}"
        if not (hit := name in self.call(*luarocks, "list", "--porcelain").split()):
            self.call(*luarocks, "make", cwd=project)
        self.assert_holds(next(cache.glob(f"{self.modules}/lua/*"), cache), files)
        return hit


class LuaRocksLibraries(LuaRocks):
    """A tree of compiled modules has no share/."""

    modules = "lib"

    def rock(self, name: str) -> tuple[Files, str]:
        return {f"{name}.so": payload(name)}, "lib"


class RLibrary(ToolCase):
    """A script installs a package unless it is there. Each needs the same other one."""

    folder = "R/library"
    needs = ("Rscript",)
    one_value = True
    rounds = 2

    def test_no_package_outlasts_one_that_it_needs(self) -> None:
        mount = self.mount()
        self.fill_in_four_goes(mount)
        for path in mount.root.glob("jobs/cache/package*/DESCRIPTION"):
            path.read_bytes()
        mount.cut(1)
        self.job(mount, 1)

    def package(self, name: str, code: str, imports: str = "") -> str:
        """Publishes it, and gives its paragraph of the index."""
        record = f"Package: {name}\nVersion: 1.0\n" + (f"Imports: {imports}\n" if imports else "")
        self.server.publish(f"/src/contrib/{name}_1.0.tar.gz", tar_gz(under(name, {
            "DESCRIPTION": f"{record}Title: Test\nDescription: Test.\nLicense: MIT\n".encode(),
            "NAMESPACE": b"export(value)\n",
            "R/code.R": f"value <- function() {code}\n".encode()})))
        return record

    def work(self, cache: Path, unit: int) -> bool:
        name = f"package{unit}"
        records = [self.package("common", "100"),
                   self.package(name, f"common::value() + {unit}", "common")]
        self.server.publish("/src/contrib/PACKAGES", "\n".join(records).encode())
        output = self.call("Rscript", "--default-packages=utils", "-e", f"""
            if (system.file(package = "{name}") == "")
                install.packages("{name}", repos = "{self.server.url}",
                                 INSTALL_opts = c("--no-test-load", "--no-docs"))
            cat("result", {name}::value())""", R_LIBS_USER=cache)
        self.assertIn(f"result {100 + unit}", output)
        return not self.server.served(".tar.gz")


class Helm(SmallCache):
    """The list of repositories lies outside the cache, and their indexes in it."""

    folder = ".cache/helm"
    needs = ("helm",)

    def work(self, cache: Path, unit: int) -> bool:
        name = f"chart{unit}"
        record = {"apiVersion": "v2", "name": name, "version": "1.0.0"}
        archive = tar_gz(under(name, assets(unit) | {"Chart.yaml": json.dumps(record).encode()}))
        record |= {"digest": hashlib.sha256(archive).hexdigest()}
        urls = [self.server.publish(f"/{unit}/{name}-1.0.0.tgz", archive)]
        self.server.publish(f"/{unit}/index.yaml", json.dumps(
            {"apiVersion": "v1", "entries": {name: [record | {"urls": urls}]}}).encode())
        self.environment["HELM_CACHE_HOME"] = str(cache)
        self.call("helm", "repo", "add", f"charts{unit}", f"{self.server.url}/{unit}")
        self.assertIn(f"name: {name}", self.call("helm", "show", "chart", f"charts{unit}/{name}"))
        return not self.server.served(".tgz")
