"""What keeps the portable archive portable."""

import sys
import unittest

from script_case import ROOT

sys.path.append(str(ROOT / "scripts/lib"))
import bundle  # noqa: E402

LISTING = """
Version definition section '.gnu.version_d' contains 1 entry:
  0x001c: Rev: 1  Flags: none  Index: 2  Cnt: 1  Name: GLIBC_9.9
Version needs section '.gnu.version_r' contains 2 entries:
 000000: Version: 1  File: libc.so.6  Cnt: 5
  0x0010:   Name: GLIBC_2.2.5  Flags: none  Version: 2
  0x0020:   Name: GLIBC_2.9  Flags: none  Version: 3
  0x0030:   Name: GLIBC_2.28  Flags: none  Version: 4
  0x0040:   Name: GLIBC_2.34  Flags: none  Version: 5
  0x0050:   Name: GLIBC_ABI_DT_RELR  Flags: none  Version: 6
 0x0060: Version: 1  File: libstdc++.so.6  Cnt: 1
  0x0070:   Name: GLIBCXX_3.4.30  Flags: none  Version: 7
"""


class Bundle(unittest.TestCase):
    def test_finds_the_symbol_versions_that_an_old_glibc_lacks(self):
        self.assertEqual(bundle.versions_beyond("2.28", LISTING),
                         ["GLIBC_2.34", "GLIBC_ABI_DT_RELR"])

    def test_paths_of_the_build_become_the_systems_and_nothing_moves(self):
        self.assertEqual(bundle.replace_prefix(b"a\0/c++/1/bin:/c++/1/sbin\0b\0", b"/c++/1"),
                         b"a\0/usr/bin:/usr/sbin\0\0\0\0\0b\0")


if __name__ == "__main__":
    unittest.main()
