"""The caches of bun, pnpm, Yarn and Deno, and Node.js's cache of compiled code."""

import json
from pathlib import Path

from finding import require_version
from registries import publish_npm_package
from tool_case import SmallCache, written


class PackageManagerCase(SmallCache):
    def install(self, cache: Path, project: Path) -> None:
        raise NotImplementedError

    def work(self, cache: Path, unit: int) -> bool:
        name = f"package{unit}"
        files = publish_npm_package(self.server, name)
        project = self.fresh("project", {
            "package.json": json.dumps({"dependencies": {name: "1.0.0"}}).encode(),
            ".npmrc": f"registry={self.server.url}/\nupdate-notifier=false\n".encode()})
        self.install(cache, project)
        self.assert_holds(project / "node_modules" / name, files)
        return not self.server.served(".tgz")


class Bun(PackageManagerCase):
    folder = ".bun/install/cache"
    needs = ("bun",)

    def install(self, cache: Path, project: Path) -> None:
        self.call("bun", "install", cwd=project, BUN_INSTALL_CACHE_DIR=cache)


class Pnpm(PackageManagerCase):
    folder = ".local/share/pnpm"
    needs = ("pnpm", "node")

    def install(self, cache: Path, project: Path) -> None:
        self.call("pnpm", "install", "--store-dir", cache / "store", cwd=project, CI="true",
                  XDG_CACHE_HOME=cache, pnpm_config_update_notifier="false")


class Yarn(PackageManagerCase):
    folder = ".cache/yarn"
    needs = ("yarn", "node")

    @classmethod
    def find(cls) -> None:
        require_version("yarn", 2)

    def install(self, cache: Path, project: Path) -> None:
        self.call("yarn", "install", cwd=project, YARN_GLOBAL_FOLDER=cache, YARN_ENABLE_TELEMETRY=0,
                  YARN_NPM_REGISTRY_SERVER=self.server.url, YARN_UNSAFE_HTTP_WHITELIST="127.0.0.1",
                  YARN_NODE_LINKER="node-modules")


class Deno(PackageManagerCase):
    folder = ".cache/deno"
    needs = ("deno",)

    def install(self, cache: Path, project: Path) -> None:
        self.call("deno", "install", cwd=project, DENO_DIR=cache, DENO_NO_UPDATE_CHECK=1,
                  NPM_CONFIG_REGISTRY=self.server.url)


class NodeCompileCache(SmallCache):
    folder = ".cache/node-compile-cache"
    needs = ("node",)

    @classmethod
    def find(cls) -> None:
        require_version("node", 22)

    def work(self, cache: Path, unit: int) -> bool:
        project = self.lasting(f"project{unit}", {
            "main.js": b"console.log(require('./library.js') * 2)",
            "library.js": f"module.exports = {unit}".encode()})
        before = written(cache)
        self.assertEqual(self.call("node", project / "main.js", NODE_COMPILE_CACHE=cache),
                         f"{unit * 2}\n")
        return written(cache) == before
