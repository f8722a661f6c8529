"""The caches of apt, Composer, fontconfig, Guile, RubyGems and restic."""

import hashlib
import json
from pathlib import Path

from archives import assets, payload, tar_gz, under
from registries import publish_json
from tool_case import SmallCache, ToolCase, written


class Apt(SmallCache):
    """Downloads into a root of its own, so it reads none of the system's sources."""

    folder = ".cache/apt"
    needs = ("apt-get",)

    def work(self, cache: Path, unit: int) -> bool:
        # Large beside apt's own tables, so that three more make its folder a collection.
        name, package = f"package{unit}", payload(unit, 2_000_000)
        file = f"{name}_1_all.deb"
        self.server.publish(f"/{unit}/{file}", package)
        self.server.publish(f"/{unit}/Packages", (
            f"Package: {name}\nVersion: 1\nArchitecture: all\nFilename: {file}\n"
            f"Size: {len(package)}\nSHA256: {hashlib.sha256(package).hexdigest()}\n").encode())
        root = self.fresh("root", {
            "etc/apt/sources.list": f"deb [trusted=yes] {self.server.url}/{unit} /\n".encode(),
            "var/lib/dpkg/status": b"",
            "apt.conf": f"""Dir "{self.scratch}/root"; Dir::Cache "{cache}";
                            Dir::State::lists "{cache}/lists"; Debug::NoLocking "true";
                            APT::Sandbox::User "root";\n""".encode()})
        self.call("sh", "-ec", 'mkdir -p "$0/lists/partial" "$0/archives/partial"; apt-get update\n'
                  'apt-get install --yes --download-only "$1"', cache, name,
                  APT_CONFIG=root / "apt.conf")
        self.assert_holds(cache / "archives", {file: package})
        return not self.server.served(".deb")


class Composer(SmallCache):
    folder = ".cache/composer"
    needs = ("composer",)

    def work(self, cache: Path, unit: int) -> bool:
        name = f"test/package{unit}"
        url = self.server.publish(f"/{name}.tar.gz", tar_gz(under("package", assets(unit))))
        release = {"name": name, "version": "1.0.0", "dist": {"type": "tar", "url": url}}
        publish_json(self.server, f"/{unit}/packages.json", {"packages": {name: [release]}})
        project = self.fresh("project", {"composer.json": json.dumps({
            "repositories": [{"type": "composer", "url": f"{self.server.url}/{unit}"},
                             {"packagist.org": False}],
            "require": {name: "1.0.0"}, "config": {"secure-http": False}}).encode()})
        self.call("composer", "update", "--no-interaction", "--no-audit", cwd=project,
                  COMPOSER_CACHE_DIR=cache)
        self.assert_holds(project / "vendor" / name, assets(unit))
        return not self.server.served(".tar.gz")


class Fontconfig(SmallCache):
    folder = ".cache/fontconfig"
    needs = ("fc-list",)

    def work(self, cache: Path, unit: int) -> bool:
        font = ["STARTFONT 2.1", "FONT font", "SIZE 8 75 75", "FONTBOUNDINGBOX 1 1 0 0",
                "STARTPROPERTIES 3", f'FAMILY_NAME "Family{unit}"', 'CHARSET_REGISTRY "ISO10646"',
                'CHARSET_ENCODING "1"', "ENDPROPERTIES", "CHARS 1", "STARTCHAR A", "ENCODING 65",
                "SWIDTH 1 0", "DWIDTH 1 0", "BBX 1 1 0 0", "BITMAP", "80", "ENDCHAR", "ENDFONT", ""]
        fonts = self.lasting(f"fonts{unit}", {"font.bdf": "\n".join(font).encode()})
        settings = self.fresh("settings", {"fonts.conf": f"""<fontconfig>
            <dir>{fonts}</dir><cachedir>{cache}</cachedir></fontconfig>""".encode()})
        before = written(cache)
        self.assertEqual(self.call("fc-list", ":", "family",
                                   FONTCONFIG_FILE=settings / "fonts.conf"),
                         f"Family{unit}\n")
        return written(cache) == before


class Guile(SmallCache):
    folder = ".cache/guile"
    needs = ("guile",)

    def work(self, cache: Path, unit: int) -> bool:
        project = self.lasting(f"project{unit}", {
            "library.scm": f"(define-module (library)) (define-public number {unit})".encode(),
            "main.scm": b'(use-modules (library)) (format #t "result ~a." (* 2 number))'})
        output = self.call("guile", "-L", project, project / "main.scm", XDG_CACHE_HOME=cache)
        self.assertIn(f"result {2 * unit}.", output)
        return "compiling" not in output


class RubyGems(ToolCase):
    """RubyGems takes a file in specifications/ as proof of a folder in gems/."""

    folder = ".gem"
    needs = ("gem", "ruby")
    one_value = True

    def work(self, cache: Path, unit: int) -> bool:
        name, files = f"package{unit}", assets(unit)
        project = self.fresh("project", files | {"package.gemspec": f"""
            Gem::Specification.new("{name}", "1") do |s|
                s.summary = s.author = "test"
                s.files = {json.dumps(list(files))}
            end""".encode()})
        output = self.call("sh", "-ec", 'gem list --installed --exact "$0" && exit\n'
                           'gem build package.gemspec; gem install --local --no-document ./*.gem',
                           name, cwd=project, GEM_HOME=cache)
        self.assert_holds(cache / f"gems/{name}-1", files)
        return "Successfully installed" not in output


class Restic(ToolCase):
    folder = ".cache/restic"
    needs = ("restic",)
    rounds = 2

    def work(self, cache: Path, unit: int) -> bool:
        repository = self.scratch / f"repository{unit}"
        self.environment |= {"RESTIC_REPOSITORY": str(repository), "RESTIC_PASSWORD": "test"}
        if not repository.exists():
            self.call("restic", "--no-cache", "init")
            self.call("restic", "--no-cache", "backup", ".", cwd=self.fresh("data", assets(unit)))
        before = set(cache.glob("*/data/*/*"))
        self.call("restic", "--cache-dir", cache, "restore", "latest", "--target",
                  out := self.fresh("out"))
        self.assert_holds(out, assets(unit))
        return set(cache.glob("*/data/*/*")) == before
