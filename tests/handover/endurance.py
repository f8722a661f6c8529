#!/usr/bin/env python3
"""Real work through many reloads and kills. LRUFS_RELOADS and LRUFS_KILLS say how many.

LRUFS_FIRST names the program that makes the mount, such as an earlier release.
"""

import json
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import workloads

LRUFS = os.environ.get("LRUFS") or str(Path(__file__).resolve().parents[2] / "build/lrufs")
FIRST = os.environ.get("LRUFS_FIRST") or LRUFS
RELOADS = int(os.environ.get("LRUFS_RELOADS", "5"))
KILLS = int(os.environ.get("LRUFS_KILLS", "12"))
PATIENCE = 120


def lrufs(*arguments, program=LRUFS):
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True,
                          timeout=PATIENCE)
    if done.returncode != 0:
        raise AssertionError(f"lrufs {arguments[0]} failed: {done.stderr}{done.stdout}")
    return done.stdout


class Worker:
    """Repeats a workload's rounds in a process of its own, until it is stopped or fails."""

    def __init__(self, workload, *arguments):
        self.name = workload.__name__
        self._rounds = multiprocessing.RawValue("Q", 0)
        self._stop = multiprocessing.RawValue("b", 0)
        self.process = multiprocessing.Process(target=self._run, args=(workload(*arguments),))
        self.process.start()

    def _run(self, rounds):
        for _ in rounds:
            self._rounds.value += 1
            if self._stop.value:
                break
        rounds.close()

    @property
    def rounds(self):
        return self._rounds.value

    def stop(self):
        self._stop.value = 1
        self.process.join(PATIENCE)


class Endurance(unittest.TestCase):
    def mount(self, *flags):
        self.scratch = Path(tempfile.mkdtemp(prefix="lrufs-endurance-"))
        self.root, self.store = self.scratch / "mnt", self.scratch / "store"
        self.workers = []
        self.addCleanup(self.tear_down)
        lrufs("mount", self.root, "--store", self.store, *flags, program=FIRST)

    def tear_down(self):
        for worker in self.workers:
            worker.process.kill()
        for command in (["umount", "-f"], ["fusermount3", "-uz"]):
            subprocess.run([*command, self.root], capture_output=True, timeout=PATIENCE)
        shutil.rmtree(self.scratch, ignore_errors=True)

    def stats(self):
        return json.loads(lrufs("stats", self.root, "--json"))

    def await_progress(self, rounds):
        """Returns once each worker has done so many more rounds."""
        deadline = time.monotonic() + PATIENCE
        for worker, start in [(each, each.rounds) for each in self.workers]:
            while worker.rounds < start + rounds:
                self.assertTrue(worker.process.is_alive(), f"{worker.name} failed")
                self.assertLess(time.monotonic(), deadline, f"{worker.name} hangs")
                time.sleep(0.002)

    def finish(self, what):
        for worker in self.workers:
            worker.stop()
            self.assertEqual(worker.process.exitcode, 0, f"{worker.name} failed or hangs")
        rounds = ", ".join(f"{each.name} {each.rounds}" for each in self.workers)
        print(f"\n{what}; {self.stats()['evictions']} evictions; rounds: {rounds}")
        self.check_accounts()

    def check_accounts(self):
        entries = json.loads(lrufs("ls", self.root, "--json"))
        self.assertEqual([entry["path"] for entry in entries if entry["open"]], [])
        stats = self.stats()
        sizes = [Path(folder, name).stat().st_size
                 for folder, _, names in os.walk(self.root) for name in names]
        self.assertEqual(stats["size"], sum(sizes))
        self.assertLessEqual(stats["size"], stats["max_size"])
        lrufs("unmount", self.root)
        lrufs("check", self.store)
        lrufs("mount", self.root, "--store", self.store)
        again = self.stats()
        self.assertEqual((again["size"], again["entries"]), (stats["size"], stats["entries"]))
        lrufs("unmount", self.root)

    @unittest.skipUnless(shutil.which("ccache") and shutil.which("gcc"), "needs ccache and gcc")
    def test_no_call_fails_through_reloads(self):
        self.mount("--quota", "/values=4M", "--atomic", "/values/atomic-*")
        (self.root / "values").mkdir()
        self.workers = [Worker(workloads.edit_at_random, self.root / "edited"),
                        Worker(workloads.transfer_in_sqlite, self.root / "bank.db", 1),
                        Worker(workloads.transfer_in_sqlite, self.root / "bank.db", 2),
                        Worker(workloads.build_with_ccache, self.root / "ccache", self.scratch),
                        Worker(workloads.put_values, self.root / "values", 1, ()),
                        Worker(workloads.get_values, self.root / "values", 2, ())]
        for _ in range(RELOADS):
            self.await_progress(1)
            lrufs("reload", self.root)
        self.await_progress(2)
        self.finish(f"{RELOADS} reloads")

    def test_no_byte_is_wrong_through_kills(self):
        self.mount("--keep-alive", "--quota", "/values=4M", "--atomic", "/values/atomic-*")
        values, excused = self.root / "values", workloads.errors_of_a_crash()
        values.mkdir()
        workloads.sync(values)
        self.workers = [Worker(workloads.put_values, values, 1, excused),
                        Worker(workloads.put_values, values, 2, excused),
                        Worker(workloads.get_values, values, 3, excused),
                        Worker(workloads.get_values, values, 4, excused),
                        Worker(workloads.append_and_sync, self.root / "log", excused)]
        chance = random.Random(1)
        for count in range(KILLS):
            daemon = self.stats()["pid"]
            self.await_progress(1)
            # Now and then a daemon gets to save its work, and to count as one that has lived.
            time.sleep(1.1 if count % 10 == 9 else chance.random() * 0.3)
            os.kill(daemon, signal.SIGKILL)
            while self.stats()["pid"] == daemon:
                pass
        self.await_progress(2)
        self.finish(f"{KILLS} kills")


if __name__ == "__main__":
    multiprocessing.set_start_method("fork")
    unittest.main()
