"""The GitHub Action, run as a runner would, on a real mount."""

import hashlib
import json
import os
import platform
import shutil
import subprocess
import tarfile
import unittest
from pathlib import Path

from script_case import ROOT, ScriptCase, run

ACTION = ROOT / ".github/actions/mount"
LRUFS = Path(os.environ.get("LRUFS", ROOT / "build/lrufs")).resolve()


class Action(ScriptCase):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "my cache"
        self.addCleanup(run, [LRUFS, "unmount", self.cache])
        self.files = {name: self.folder / name
                      for name in ("OUTPUT", "PATH", "STATE", "STEP_SUMMARY")}
        for file in self.files.values():
            file.touch()
        version = run([LRUFS, "--version"]).stdout.split()[1]
        self.release = self.folder / f"team/lrufs/releases/download/v{version}"
        self.release.mkdir(parents=True)
        self.archive = self.release / f"lrufs-{version}-linux-{platform.machine()}.tar.gz"
        with tarfile.open(self.archive, "w:gz") as archive:
            link = tarfile.TarInfo("lrufs/bin/lrufs")
            link.type, link.linkname = tarfile.SYMTYPE, str(LRUFS)
            archive.addfile(link)
        checksum = hashlib.sha256(self.archive.read_bytes()).hexdigest()
        (self.release / "SHA256SUMS").write_text(
            f"{'0' * 64}  lrufs-{version}-linux-other.tar.gz\n{checksum}  {self.archive.name}\n")

    def values(self, name):
        return dict(line.split("=", 1) for line in self.files[name].read_text().splitlines())

    def step(self, name, inputs=(), path=os.defpath):
        environment = {"PATH": path, "HOME": str(self.folder), "RUNNER_TEMP": str(self.folder),
                       "GITHUB_SERVER_URL": self.folder.as_uri(),
                       "GITHUB_ACTION_REPOSITORY": "team/lrufs"}
        environment |= {f"GITHUB_{key}": str(file) for key, file in self.files.items()}
        environment |= {f"STATE_{key}": value for key, value in self.values("STATE").items()}
        inputs = {"path": "~/my cache", "release": str(self.release)} | dict(inputs)
        environment |= {f"INPUT_{key.upper()}": value for key, value in inputs.items()}
        node = shutil.which("node")
        command = [node, ACTION / f"{name}.js"] if node else [ACTION / "cache.sh", name]
        return run(command, env=environment, cwd=self.folder)

    def assert_closed(self):
        self.assertFalse(self.cache.is_mount())
        self.assert_works(run([LRUFS, "check", self.values("OUTPUT")["store"]]))

    def test_mounts_for_the_job_and_then_reports_and_unmounts(self):
        self.cache.mkdir()
        (self.cache / "earlier").write_text("kept")
        flags = "--max-entries 7\n--keep '* $HOME'"
        self.assert_works(self.step("start", {"max-size": "3 MiB", "flags": flags}))
        self.assertEqual(self.values("OUTPUT")["path"], str(self.cache))
        self.assertTrue(Path(self.files["PATH"].read_text().strip(), "lrufs").exists())
        stats = json.loads((self.cache / ".lrufs/stats.json").read_text())
        self.assertEqual((stats["max_size"], stats["max_entries"]), (3 << 20, 7))
        self.assertIn("* $HOME", (self.cache / ".lrufs/rules").read_text())
        self.assertEqual((self.cache / "earlier").read_text(), "kept")

        finished = self.step("finish")
        self.assert_works(finished)
        self.assertRegex(finished.stdout, r"(?s)^::stop-commands::(\d+)\n.*Hit rate.*\n::\1::\n")
        self.assertRegex(self.files["STEP_SUMMARY"].read_text(), r"\n     +Hit rate")
        self.assert_closed()

    def test_a_store_that_ends_with_the_job_leaves_the_folder_as_it_was(self):
        original = self.folder / "my cache.before-lrufs"
        self.cache.mkdir()
        for job in ("first", "second", "with an original in the way", "that cannot mount"):
            (self.cache / job).write_text("kept")
            if "original" in job:
                (original / "other").mkdir(parents=True)
            before = set(self.cache.iterdir())
            self.files["STATE"].write_text("")
            if "cannot" in job:
                self.assertEqual(self.step("start", {"max-size": "big"}).returncode, 2)
            else:
                self.assert_works(self.step("start"))
                self.assertEqual(set(self.cache.iterdir()), before)
                (self.cache / "of the job").touch()
            self.assert_works(self.step("finish"))
            self.assertEqual(set(self.cache.iterdir()), before)
        self.assertEqual(list(self.folder.glob("my cache.*/*")), [original / "other"])

    def test_a_process_left_in_the_cache_does_not_keep_it_mounted(self):
        self.assert_works(self.step("start"))
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=self.cache):
            finished = self.step("finish")
            self.assert_works(finished)
            self.assertIn("::warning::", finished.stdout)
            self.assert_closed()

    def test_a_given_store_outlasts_the_job(self):
        self.assert_works(self.step("start", {"store": "kept store"}))
        (self.cache / "file").write_text("value")
        self.assert_works(self.step("finish"))
        self.assert_works(self.step("start", {"store": "kept store"}))
        self.assertEqual((self.cache / "file").read_text(), "value")

    def test_downloads_its_own_release_by_default(self):
        if shutil.which("lrufs", path=os.defpath):
            self.skipTest("lrufs is installed")
        self.assert_works(self.step("start", {"release": ""}))
        self.assertTrue(self.values("STATE")["program"].startswith(str(self.folder)))

    def test_uses_an_installed_program_by_default(self):
        shutil.rmtree(self.release)
        self.assert_works(self.step("start", {"release": ""}, f"{LRUFS.parent}:{os.defpath}"))
        self.assertEqual(self.values("STATE")["program"], str(LRUFS))

    def test_bad_input_is_named_and_leaves_nothing_to_finish(self):
        self.assert_refuses(self.step("start", {"flags": "--keep 'a"}), "unmatched quote")
        self.assert_refuses(self.step("start", {"path": "a\nb"}), "line break")
        self.assert_refuses(self.step("start", {"release": "absent"}), "cannot get SHA256SUMS")
        self.assertEqual(self.step("start", {"max-size": "big"}).returncode, 2)
        self.archive.write_bytes(self.archive.read_bytes() + b"\0")
        self.assert_refuses(self.step("start"), "does not match its checksum")
        self.assertFalse(self.cache.is_mount())
        self.assert_works(self.step("finish"))


if __name__ == "__main__":
    unittest.main()
