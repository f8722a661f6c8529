"""The GitHub Action, run as a runner would, on a real mount."""

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import tarfile
import unittest
from pathlib import Path

from script_case import ROOT, ScriptCase, run

ACTION = ROOT / ".github/actions/mount"
LRUFS = Path(os.environ.get("LRUFS", ROOT / "build/lrufs")).resolve()


@unittest.skipUnless(shutil.which("curl", path=os.defpath), "needs curl")
class Runner(ScriptCase):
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


class Action(Runner):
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
        self.assert_refuses(self.step("start", {"trim": "soon"}), "'trim' is not a time")
        self.assert_refuses(self.step("start", {"carried": "yes"}), "neither true nor false")
        self.assert_refuses(self.step("start", {"carried": "true"}), "needs the input 'store'")
        self.assertEqual(self.step("start", {"max-size": "big"}).returncode, 2)
        self.archive.write_bytes(self.archive.read_bytes() + b"\0")
        self.assert_refuses(self.step("start"), "does not match its checksum")
        self.assertFalse(self.cache.is_mount())
        self.assert_works(self.step("finish"))


def inputs_of(action):
    """Each with its default."""
    text = (ACTION.parent / action / "action.yml").read_text().partition("\noutputs:")[0]
    parts = re.split(r"^  ([\w-]+):\n", text, flags=re.MULTILINE)[1:]
    return {name: "".join(re.findall(r"default: '?([^'\n]*)", body))
            for name, body in zip(parts[::2], parts[1::2])}


class Carry(Runner):
    """Runs the steps of the action `carry`, with a dictionary for GitHub's cache."""

    def setUp(self):
        super().setUp()
        self.saved = {}
        self.runs = 0

    def steps(self, inputs):
        """Those whose conditions hold, each as one dictionary."""
        self.runs += 1
        context = {"runner.temp": str(self.folder), "runner.arch": "X64", "github.job": "build",
                   "github.run_id": str(self.runs), "github.run_attempt": "1"}

        def expand(text):
            return re.sub(r"\$\{\{ (\S+) }}", lambda found: context[found[1]], text).strip("'")

        given = {"path": "~/my cache", "release": str(self.release)} | inputs
        for name, value in (inputs_of("carry") | given).items():
            context[f"inputs.{name}"] = expand(value)
        for text in (ACTION.parent / "carry/action.yml").read_text().split("\n    - ")[1:]:
            step = dict(re.findall(r"([\w-]+): (.*)", text))
            name, relation, value = step.pop("if", "runner.arch != ''").split()
            if (context[name] == expand(value)) == (relation == "=="):
                yield {key: expand(value) for key, value in step.items()}

    def job(self, work, **inputs):
        """Gives what the steps printed."""
        cache, mount = self.steps(inputs)
        self.assertEqual(mount.pop("uses"), f"$/{ACTION.relative_to(ROOT)}")
        self.assertLessEqual(set(mount) - {"id"}, set(inputs_of("mount")))
        store = Path(cache["path"])
        for archive in [self.saved[key] for key in self.saved
                        if key.startswith(cache["restore-keys"])][-1:]:
            store.mkdir(parents=True)
            self.assert_works(run(["tar", "-C", store, "-xf", archive]))
        self.files["STATE"].write_text("")
        started = self.step("start", mount)
        self.assert_works(started)
        work()
        finished = self.step("finish")
        self.assert_works(finished)
        if "/restore@" not in cache["uses"] and store.exists():
            self.assertNotIn(cache["key"], self.saved)
            self.saved[cache["key"]] = self.last = self.folder / f"{self.runs}.tar"
            self.assert_works(run(["tar", "-C", store, "-cf", self.last, "."]))
        shutil.rmtree(store, ignore_errors=True)
        return started.stdout + finished.stdout

    def put(self, name, size=1):
        return lambda: (self.cache / name).write_bytes(os.urandom(size))

    def has(self, *names):
        return lambda: self.assertEqual(sorted(os.listdir(self.cache)), list(names))

    def test_each_job_gets_the_newest_store_of_its_key(self):
        self.job(self.put("a"))
        self.job(self.put("b"))
        self.job(self.put("c"), save="false")
        self.job(self.has(), key="other")
        self.job(self.has("a", "b"))

    def test_saves_neither_what_was_trimmed_nor_ballast_nor_logs(self):
        self.job(self.put("a", 1_000_000))
        self.assertLess(self.last.stat().st_size, 1_150_000)
        with tarfile.open(self.last) as archive:
            self.assertFalse({"./ballast", "./lrufs.log"} & set(archive.getnames()))
        self.job(self.has("a"), trim="1ms")
        self.assertLess(self.last.stat().st_size, 150_000)
        self.job(self.has())

    def test_leaves_the_runners_own_files_as_they_were(self):
        self.cache.mkdir()
        (self.cache / "own").write_text("kept")
        self.job(self.put("a"))
        self.job(self.has("a", "own"))
        self.has("own")()

    def test_a_store_that_arrives_cut_short_costs_one_cold_job(self):
        self.job(self.put("a"))
        self.assert_works(run(["tar", "--delete", "--wildcards", "-f", self.last, "*.sst"]))
        self.assertIn("::warning::", self.job(self.put("b")))
        self.assertNotIn("::warning::", self.job(self.has("b")))

    def test_a_folder_of_other_files_is_not_taken_for_a_damaged_store(self):
        (self.folder / "mine/db").mkdir(parents=True)
        (self.folder / "mine/notes").touch()
        self.assert_refuses(self.step("start", {"store": "mine", "carried": "true"}),
                            "not an lrufs store")
        self.assertEqual(sorted(os.listdir(self.folder / "mine")), ["db", "notes"])


if __name__ == "__main__":
    unittest.main()
