"""The caches of Bazel, zig, CMake and Conan."""

import hashlib
from pathlib import Path

from archives import assets, tar_gz, under
from finding import program
from tool_case import ToolCase


class Bazel(ToolCase):
    """The install base, the output bases and the disk cache are all on the mount."""

    folder = ".cache/bazel"
    # conda-forge's name for the program behind its wrapper.
    needs = ("bazel-real",)
    one_value = True
    rounds = 2
    rule = b"""
def _pack(ctx):
    out = ctx.actions.declare_file("packed")
    ctx.actions.run_shell(inputs = ctx.files.srcs, outputs = [out], use_default_shell_env = True,
                          command = 'cat "$@" >' + out.path,
                          arguments = [file.path for file in ctx.files.srcs])
    return DefaultInfo(files = depset([out]))
pack = rule(_pack, attrs = {"srcs": attr.label_list(allow_files = True)})
"""

    def work(self, cache: Path, unit: int) -> bool:
        files = under("assets", assets(unit))
        project = self.lasting(f"project{unit}", files | {
            "WORKSPACE": b"", "pack.bzl": self.rule,
            "BUILD": b'load(":pack.bzl", "pack")\nplatform(name = "here")\n'
                     b'pack(name = "pack", srcs = glob(["assets/**"]))\n'})
        prefix = Path(program("bazel-real")).parents[1]
        output = self.call(
            "bazel-real", "--batch", "--ignore_all_rc_files", f"--output_user_root={cache}/root",
            "--host_jvm_args=-XX:TieredStopAtLevel=1", "build", "pack", "--noenable_bzlmod",
            "--repository_disable_download", "--platforms=//:here", "--host_platform=//:here",
            "--spawn_strategy=local", f"--disk_cache={cache}/disk",
            f"--action_env=LD_LIBRARY_PATH={prefix}/lib", cwd=project, JAVA_HOME=prefix / "lib/jvm")
        self.assert_holds(project / "bazel-bin",
                          {"packed": b"".join(files[name] for name in sorted(files))})
        return " local." not in output


class Zig(ToolCase):
    """Fetches a package and compiles an object, which needs no slow build runner."""

    folder = ".cache/zig"
    needs = ("zig",)
    one_value = True

    def work(self, cache: Path, unit: int) -> bool:
        caches = {"ZIG_GLOBAL_CACHE_DIR": cache, "ZIG_LOCAL_CACHE_DIR": cache}
        text = f"the text of unit {unit}"
        project = self.lasting(f"project{unit}", {
            "assets.tar.gz": tar_gz(under("assets", assets(unit))),
            "main.c": f'const char text[] = "{text}";\n'.encode()})
        before = set(cache.glob("o/*"))
        package = self.call("zig", "fetch", "assets.tar.gz", cwd=project, **caches).strip()
        self.assert_holds(cache / "p" / package, assets(unit))
        out = self.fresh("out") / "main.o"
        self.call("zig", "build-obj", "main.c", f"-femit-bin={out}", cwd=project, **caches)
        self.assertIn(text.encode(), out.read_bytes())
        return set(cache.glob("o/*")) == before


class CMake(ToolCase):
    """FetchContent trusts the stamps in NAME-subbuild, and unpacks into NAME-src."""

    folder = ".cache/build"
    needs = ("cmake", "make")
    one_value = True

    def places(self, cache: Path) -> list[str]:
        return [f"-B{cache}"]

    def work(self, cache: Path, unit: int) -> bool:
        archive = tar_gz(under("assets", assets(unit)))
        project = self.fresh("project", {"CMakeLists.txt": f"""
            cmake_minimum_required(VERSION 3.24)
            project(project NONE)
            include(FetchContent)
            FetchContent_Declare(assets{unit} URL {self.server.publish(f"/{unit}.tar.gz", archive)}
                                 URL_HASH SHA256={hashlib.sha256(archive).hexdigest()})
            FetchContent_MakeAvailable(assets{unit})
            file(COPY ${{assets{unit}_SOURCE_DIR}}/ DESTINATION ${{CMAKE_SOURCE_DIR}}/out)
            """.encode()})
        self.call("cmake", *self.places(cache), cwd=project)
        self.assert_holds(project / "out", assets(unit))
        return not self.server.served(".tar.gz")


class CMakeDownloads(CMake):
    """Outside a build folder no default rule can know them, so this takes the setting that is
    always safe."""

    rules = ("--group", "/*/")

    def places(self, cache: Path) -> list[str]:
        return ["-Bbuild", f"-DFETCHCONTENT_BASE_DIR={cache}"]


class Conan(ToolCase):
    """Conan takes a row in its database as proof of a package's folder."""

    folder = ".conan2"
    needs = ("conan",)
    one_value = True
    rounds = 2
    recipe = b"""
from conan import ConanFile
from conan.tools.files import copy
class Package(ConanFile):
    exports_sources = "assets/*"
    def package(self):
        copy(self, "assets/*", self.source_folder, self.package_folder)
"""

    def work(self, cache: Path, unit: int) -> bool:
        name = f"package{unit}"
        project = self.fresh("project", under("assets", assets(unit)) | {
            "conanfile.py": self.recipe, "profile": b"[settings]\nos=Linux\n"})
        self.call("conan", "export", "--name", name, "--version=1.0", "--no-remote", ".",
                  cwd=project, CONAN_HOME=cache)
        output = self.call("conan", "install", f"--requires={name}/1.0", "--build=missing",
                           "--no-remote", "--profile:all=./profile", "--deployer=direct_deploy",
                           cwd=project, CONAN_HOME=cache)
        self.assert_holds(project / "direct_deploy" / name / "assets", assets(unit))
        return "Already installed" in output
