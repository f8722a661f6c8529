"""scripts/release, with a stand-in for the minutes that scripts/package takes."""

import unittest

from script_case import ScriptCase, run, write_script


class Release(ScriptCase):
    def setUp(self):
        super().setUp()
        self.checkout = self.copy_scripts("1.2.3")
        write_script(self.checkout / "scripts/package",
                     'echo "package $*" >"$PWD/file$*"; echo "$PWD/file$*"')

    def release(self, tag):
        return run([self.checkout / "scripts/release", tag], cwd=self.folder)

    def test_holds_both_packages_with_checksums_and_nothing_older(self):
        folder = self.checkout / "build-release"
        folder.mkdir()
        (folder / "older").touch()
        self.assertEqual(self.release("v1.2.3").stdout, f"{folder}\n")
        self.assertCountEqual([file.name for file in folder.iterdir()],
                              ["SHA256SUMS", "file", "file--portable"])
        checked = run(["sha256sum", "--check", "SHA256SUMS"], cwd=folder)
        self.assertEqual(checked.stdout, "file--portable: OK\nfile: OK\n")

    def test_refuses_the_tag_of_another_version(self):
        self.assert_refuses(self.release("v1.2.4"), "v1.2.4", "1.2.3")

    def test_one_failed_package_leaves_nothing_to_publish(self):
        write_script(self.checkout / "scripts/package", '[[ $1 == --portable ]] && echo "$0"')
        self.assertEqual(self.release("v1.2.3").returncode, 1)
        self.assertFalse((self.checkout / "build-release").exists())


if __name__ == "__main__":
    unittest.main()
