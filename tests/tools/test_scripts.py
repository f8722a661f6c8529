"""What scripts keep in a cache with tar, cp, git and the like, trusting a folder that is there."""

import itertools
import sys
from pathlib import Path

from archives import assets, tar_gz, under, write_files
from mount import lrufs
from registries import publish_npm_package
from tool_case import KnownValues, SmallCache, ToolCase


class Tar(SmallCache):
    folder = ".cache/sdk"
    needs = ("tar",)

    def work(self, cache: Path, unit: int, meanwhile: str = "") -> bool:
        project = self.fresh("project", {"sdk.tgz": tar_gz(under(f"sdk{unit}", assets(unit)))})
        script = ('touch -c "$0/$1"', '[ -d "$0/$1" ] || tar xvf sdk.tgz -C "$0"', meanwhile,
                  'cp -R "$0/$1" out')
        output = self.call("sh", "-ec", "\n".join(script), cache, f"sdk{unit}", cwd=project)
        self.assert_holds(project / "out", assets(unit))
        return not output

    def test_touched_folder_outlasts_an_eviction_between_its_check_and_its_use(self) -> None:
        mount = self.mount()
        for unit in (0, 1):
            self.work(mount.root, unit)
        lrufs("resize", mount.root, "--max-size", f"{mount.stats()['size']}B")
        self.assertTrue(self.work(mount.root, 0, meanwhile='echo other >"$0/other"'))
        self.assertFalse((mount.root / "sdk1").exists())


class PlaywrightLayout(KnownValues):
    """Unpacks in place and writes a stamp last, as Playwright does with a browser."""

    folder = ".cache"
    values = "ms-playwright/*"

    def work(self, cache: Path, unit: int) -> bool:
        browser, files = cache / f"ms-playwright/browser-{unit}", under("linux", assets(unit))
        if not (hit := (browser / "INSTALLATION_COMPLETE").exists()):
            self.call("sh", "-ec", 'mkdir -p "$0"; cp -R . "$0"; touch "$0/INSTALLATION_COMPLETE"',
                      browser, cwd=self.fresh("download", files))
        self.assert_holds(browser, files)
        return hit


class Toolchain(ToolCase):
    """Each use adds a component to an unpacked installation."""

    folder = ".cache/toolchains"
    components = itertools.count()

    def work(self, cache: Path, unit: int) -> bool:
        installation = cache / f"toolchain{unit}"
        files = under("bin", assets(unit)) | under("lib", assets(unit))
        if not (hit := installation.exists()):
            self.call("cp", "-R", self.fresh("download", files), installation)
        component = self.fresh(f"component{next(self.components)}", assets("component"))
        self.call("cp", "-R", component, installation / "lib")
        self.assert_holds(installation, files)
        return hit


class GitClone(ToolCase):
    """Each use brings a new commit, so the clone grows in place."""

    folder = ".cache/clones"
    needs = ("git",)
    clone: tuple[str, ...] = ("clone",)
    update = "pull"
    commits = itertools.count()

    def work(self, cache: Path, unit: int) -> bool:
        files = assets(unit) | {f"news/{next(self.commits)}": b"news"}
        upstream = self.commit(f"upstream{unit}", files)
        kept = cache / f"project{unit}"
        if hit := kept.exists():
            self.call("git", "-C", kept, self.update)
        else:
            self.call("git", *self.clone, upstream, kept)
        self.call("git", "-C", kept, "fsck")
        self.assert_holds(self.checkout(kept), files)
        return hit

    def checkout(self, kept: Path) -> Path:
        return kept


class GitMirror(GitClone):
    clone = ("clone", "--mirror")
    update = "fetch"

    def checkout(self, kept: Path) -> Path:
        self.call("git", "clone", kept, project := self.fresh("project"))
        return project


class CheckoutCase(ToolCase):
    """Each use brings a new revision, so the checkout grows in place."""

    folder = ".cache/checkouts"
    revisions = itertools.count()
    rounds = 2
    # Shell commands that run in the upstream's working folder. $0 is the checkout.
    create = commit_all = check_out = update = ""

    def work(self, cache: Path, unit: int) -> bool:
        source, kept = self.scratch / f"source{unit}", cache / f"project{unit}"
        if not source.exists():
            self.call("sh", "-ec", self.create, cwd=self.fresh(source.name))
        files = assets(unit) | {f"news/{next(self.revisions)}": b"news"}
        write_files(source, files)
        hit = kept.exists()
        self.call("sh", "-ec", f"{self.commit_all}; {self.update if hit else self.check_out}", kept,
                  cwd=source)
        self.assert_holds(kept, files)
        return hit


class Mercurial(CheckoutCase):
    needs = ("hg",)
    create = "hg init"
    commit_all = "hg commit --addremove --user test --message more"
    check_out = 'hg clone . "$0"'
    update = 'hg -R "$0" pull --update'


class Subversion(CheckoutCase):
    needs = ("svn", "svnadmin")
    create = 'svnadmin create "$PWD.svn"; svn checkout "file://$PWD.svn" .'
    commit_all = "svn add --force .; svn commit --message more"
    check_out = 'svn checkout "file://$PWD.svn" "$0"'
    update = 'svn update "$0"; test -z "$(svn status "$0")"'


class NodeModules(ToolCase):
    """Each use installs one more package. npm trusts those that it finds."""

    folder = ".cache/projects"
    needs = ("npm", "node")
    packages = itertools.count()
    rounds = 2

    def work(self, cache: Path, unit: int) -> bool:
        project, first = cache / f"project{unit}", f"package{unit}"
        more = f"more{next(self.packages)}"
        files = publish_npm_package(self.server, first)
        publish_npm_package(self.server, more)
        hit = project.exists()
        self.call("npm", "install", "--prefix", project, "--registry", self.server.url,
                  "--no-audit", "--no-update-notifier", more, *([] if hit else [first]))
        self.assert_holds(project / "node_modules" / first, files)
        return hit


class Venv(ToolCase):
    """Each use installs one more module."""

    folder = ".cache/environments"
    modules = itertools.count()

    def work(self, cache: Path, unit: int) -> bool:
        environment = cache / f"environment{unit}"
        packages = environment / "lib/python{}.{}/site-packages".format(*sys.version_info)
        if not (hit := environment.exists()):
            self.call(sys.executable, "-m", "venv", "--without-pip", environment)
            self.call("cp", "-R", self.fresh("package", assets(unit)), packages)
        module = f"module{next(self.modules)}"
        self.call("sh", "-c", 'echo "print(__name__)" >"$0"', packages / f"{module}.py")
        self.assertIn(module, self.call(environment / "bin/python", "-c", f"import {module}"))
        self.assert_holds(packages / "package", assets(unit))
        return hit
