"""Where the README's commands get their compiler and libraries, on mock systems."""

import shutil
import unittest

from script_case import ScriptCase, run, write_script

BASIC_PROGRAMS = "awk bash cat dirname env grep ln mkdir readlink rm sed sort".split()
# Each records its call. Meson leaves a program behind that tells what it was run with.
BUILD_TOOLS = {
    "meson": """echo "$0 $*" >>"$CALLS"; mkdir -p "$2/meson-private"; : >"$2/build.ninja"
                echo "$*" >"$2/meson-private/cmd_line.txt"; ln -sf "$PROGRAM" "$2/lrufs" """,
    "ninja": "echo 'no work to do'",
}
CONDA = """echo "$0 $*" >>"$CALLS"
           if [[ $1 == info ]]; then echo '  platform : linux-aarch64'; exit; fi
           mkdir -p "$4/bin" && ln -s "$TOOLS"/* "$4/bin" """


class Toolchain(ScriptCase):
    def setUp(self):
        super().setUp()
        self.checkout = self.copy_scripts("1.0")
        self.path, self.calls = self.folder / "path", self.folder / "calls"
        self.path.mkdir()
        self.calls.touch()
        for name in BASIC_PROGRAMS:
            (self.path / name).symlink_to(shutil.which(name))
        for name, body in BUILD_TOOLS.items():
            write_script(self.folder / "tools" / name, body)
        write_script(self.folder / "program", 'echo "$PATH $*"')

    def add(self, programs):
        for name, body in programs.items():
            write_script(self.path / name, body)

    def add_apt(self, is_recent, may_install=True):
        self.add({"apt-cache": f"echo 'Version: {'7.8.3-2' if is_recent else '6.11.4-3'}'",
                  "apt-get": f'echo "$0 $*" >>"$CALLS"; exit {int(not may_install)}',
                  "dpkg": f"exit {int(is_recent)}", "dpkg-query": "", "sudo": 'exec "$@"'})

    def lrufs(self, **variables):
        self.calls.write_text("")
        return run([self.checkout / "scripts/lrufs", "--version"],
                   env={"PATH": self.path, "CALLS": self.calls, "TOOLS": self.folder / "tools",
                        "PROGRAM": self.folder / "program", **variables})

    def assert_builds(self, with_conda, **variables):
        outcome = self.lrufs(**variables)
        self.assert_works(outcome)
        self.assertEqual(outcome.stdout, f"{self.path} --version\n")
        self.assertEqual("--native-file" in self.calls.read_text(), with_conda)

    def test_a_recent_system_uses_its_own_packages(self):
        self.add_apt(is_recent=True)
        self.add(BUILD_TOOLS | {"micromamba": CONDA})
        self.assert_builds(with_conda=False)
        self.assertIn("librocksdb-dev", self.calls.read_text())

    def test_libraries_that_were_installed_without_apt_are_used(self):
        self.add(BUILD_TOOLS | {"pkg-config": "", "micromamba": CONDA})
        self.assert_builds(with_conda=False)

    def test_an_old_system_uses_micromamba_once_and_never_apt(self):
        self.add_apt(is_recent=False)
        self.add({"micromamba": CONDA})
        self.assert_builds(with_conda=True)
        self.assertIn("sysroot_linux-aarch64=2.28", self.calls.read_text())
        self.assertNotIn("apt-get", self.calls.read_text())
        self.assert_works(self.lrufs())
        self.assertEqual(self.calls.read_text(), "")

    def test_a_user_who_may_not_install_packages_is_asked_once(self):
        self.add_apt(is_recent=True, may_install=False)
        self.add({"conda": CONDA})
        self.assert_builds(with_conda=True)
        self.assert_works(self.lrufs())
        self.assertEqual(self.calls.read_text(), "")

    def test_finds_a_conda_that_is_only_a_function_of_the_shell(self):
        write_script(self.folder / "conda", CONDA)
        self.assert_builds(with_conda=True, CONDA_EXE=self.folder / "conda")

    def test_a_new_library_is_installed(self):
        self.add({"micromamba": CONDA})
        self.assert_builds(with_conda=True)
        with open(self.checkout / "scripts/lib/packages.sh", "a") as packages:
            packages.write("LIBRARIES[libnew-dev]=new-one\n")
        self.assert_builds(with_conda=True)
        self.assertIn("new-one", self.calls.read_text())

    def test_without_conda_one_line_says_what_to_install(self):
        self.assert_refuses(self.lrufs(), "neither apt", "install micromamba or conda")
        self.add_apt(is_recent=False)
        self.assert_refuses(self.lrufs(), "too old", "install micromamba or conda")


if __name__ == "__main__":
    unittest.main()
