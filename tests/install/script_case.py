"""What the tests of the scripts share."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/bash\n{body}\n")
    path.chmod(0o755)


class ScriptCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="lrufs-install-")).resolve()
        self.addCleanup(shutil.rmtree, self.folder)

    def copy_scripts(self, version):
        """Returns a checkout of that version, with only the scripts."""
        checkout = self.folder / "checkout"
        shutil.copytree(ROOT / "scripts", checkout / "scripts")
        (checkout / "meson.build").write_text(f"project(\n  version: '{version}',\n)\n")
        return checkout

    def assert_works(self, outcome):
        self.assertEqual(outcome.returncode, 0, outcome.stdout + outcome.stderr)

    def assert_refuses(self, outcome, *words):
        self.assertEqual(outcome.returncode, 1, outcome.stderr)
        self.assertEqual(len(outcome.stderr.splitlines()), 1, outcome.stderr)
        for word in words:
            self.assertIn(word, outcome.stderr)
