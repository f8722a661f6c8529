"""The benchmark must not report a wrong verdict, or time a filesystem that gives wrong answers."""

from __future__ import annotations

import os
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from driver import chart, page, report
from driver.process import Failure, run
from driver.results import Results
from driver.rows import all_rows
from driver.scale import FULL
from driver.units import GIB, Unit

ROWS = {row.name: row for row in all_rows(FULL)}


def results_of(row: str, **samples: list[float]) -> Results:
    return Results("a test machine", quick=False, samples={row: samples})


def verdicts(row: str, **samples: list[float]) -> list[str]:
    results = results_of(row, **samples)
    return [report.judge(ROWS[row], target, results).word for target in ROWS[row].targets]


class Reports(unittest.TestCase):
    def test_a_target_is_judged_on_medians(self) -> None:
        self.assertEqual(verdicts("put", lrufs=[7, 8, 90], bindfs=[10], rclone=[47], floor=[6]),
                         ["met", "MISSED", "MISSED"])

    def test_a_bound_on_disk_reads_is_judged_on_the_worst_round(self) -> None:
        self.assertEqual(verdicts("read-page", lrufs=[4096, 4096, 300_000]), ["MISSED"])

    def test_a_target_without_its_peer_is_not_met(self) -> None:
        self.assertEqual(verdicts("hit", lrufs=[1], bindfs=[1], floor=[1]),
                         ["met", "not measured", "met"])

    def test_a_daemons_cpu_time_stands_beside_its_figure(self) -> None:
        results = results_of("untar", lrufs=[3], ext4=[1])
        results.cpu["untar"] = {"lrufs": [1, 2, 9]}
        self.assertIn("lrufs: 3 s, CPU 2 s<br>ext4: 1 s |", report.table([ROWS["untar"]], results))

    def test_each_variant_is_set_against_the_baseline(self) -> None:
        results = results_of("uv", **{"lrufs": [3], "lrufs (baseline)": [5], "ext4": [1],
                                      "lrufs (no CAP_SYS_NICE)": [4]})
        results.cpu["uv"] = {"lrufs": [1], "lrufs (baseline)": [4]}
        self.assertEqual(list(report.ratios(ROWS["uv"], results)),
                         ["lrufs ÷ baseline: 0.6×, CPU 0.25×, beyond ext4 0.5×",
                          "lrufs (no CAP_SYS_NICE) ÷ baseline: 0.8×, beyond ext4 0.75×"])

    def test_a_row_without_a_target_shows_its_ratio_to_ext4(self) -> None:
        results = results_of("rm-small", lrufs=[3], ext4=[2])
        self.assertIn("lrufs ÷ ext4: 1.5×", report.summary_as_text([ROWS["rm-small"]], results))

    def test_amounts_are_shown_in_a_fitting_unit(self) -> None:
        self.assertEqual([Unit.SECONDS.show(each) for each in (31.26e-6, 0.606, 1234)],
                         ["31.3 µs", "606 ms", "1,234 s"])
        self.assertEqual(Unit.BYTES.show(GIB), "1 GiB")

    def test_filling_a_page_again_replaces_only_the_marked_part(self) -> None:
        text = "before <!-- bench:x --><!-- /bench:x --> after"
        self.assertEqual(page.fill_page(page.fill_page(text, {"x": "old"}), {"x": "new"}),
                         "before <!-- bench:x -->\n\nnew\n\n<!-- /bench:x --> after")

    def test_the_chart_has_a_bar_for_each_contender(self) -> None:
        svg = chart.draw(list(ROWS.values()), results_of("idle", lrufs=[0], bindfs=[0]))
        self.assertEqual(len(ElementTree.fromstring(svg).findall("{*}path")), 2)


class WithFiles(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def load(self, work: str, *settings: str) -> None:
        run([os.environ["LRUFS_LOAD"], work, self.folder, *settings])

    def test_rows_of_separate_runs_are_merged(self) -> None:
        results_of("hit", lrufs=[1]).write(self.folder / "results")
        merged = results_of("put", lrufs=[2])
        merged.include(self.folder / "results")
        self.assertEqual(merged.samples, {"hit": {"lrufs": [1]}, "put": {"lrufs": [2]}})

    def test_the_page_sets_lrufs_beside_a_plain_folder_without_the_baseline(self) -> None:
        results = results_of("hit", **{"lrufs": [3], "ext4": [2], "bindfs": [4],
                                       "lrufs (baseline)": [5]})
        results.samples["mount"] = {"lrufs": [6]}
        path = self.folder / "page.md"
        path.write_text("".join(f"<!-- bench:{name} --><!-- /bench:{name} -->"
                                for name in ("plain", "others", "hardware")))
        page.publish(path, list(ROWS.values()), results)
        text = path.read_text("utf-8")
        self.assertIn("| Warm hit, 4 KiB | 3 s | 2 s | 1.5× | bindfs: 4 s |", text)
        self.assertIn("| Cold mount of 1,000,000 files | lrufs: 6 s |", text)

    def test_quick_and_full_results_are_not_mixed(self) -> None:
        results_of("hit", lrufs=[1]).write(self.folder / "results")
        with self.assertRaisesRegex(Failure, "without --quick"):
            Results("a test machine", quick=True).include(self.folder / "results")

    def test_processes_share_out_every_operation(self) -> None:
        self.load("put-rename", "count=10", "processes=3")
        self.assertEqual(len(list(self.folder.glob("*/*"))), 10)
        self.load("read", "count=10")

    def test_one_wrong_byte_fails_a_read(self) -> None:
        self.load("put", "size=3000000")
        (path,) = self.folder.glob("*/*")
        value = path.read_bytes()
        path.write_bytes(value[:-1] + bytes([value[-1] ^ 1]))
        with self.assertRaisesRegex(Failure, "wrong bytes"):
            self.load("read", "size=3000000")

    def test_a_wrong_start_of_a_block_fails_a_mapped_read(self) -> None:
        self.load("put", "size=3000000")
        self.load("skim-mapped", "size=3000000")
        (path,) = self.folder.glob("*/*")
        path.write_bytes(path.read_bytes()[:1 << 20].ljust(3000000))
        with self.assertRaisesRegex(Failure, "wrong bytes"):
            self.load("skim-mapped", "size=3000000")

    def test_reads_at_random_and_from_several_offsets_are_compared(self) -> None:
        settings = ("size=3000000", "count=2", "processes=2", "pages=50")
        self.load("put-singly", "size=3000000")
        (path,) = self.folder.glob("*/*")
        for work in ("read-random", "skim-apart"):
            self.load(work, *settings)
        path.write_bytes(path.read_bytes()[:1 << 20].ljust(3000000))
        for work in ("read-random", "skim-apart"):
            with self.assertRaisesRegex(Failure, "wrong bytes"):
                self.load(work, *settings)

    def test_a_hole_takes_no_disk_and_must_read_as_zeros(self) -> None:
        hole = ("size=3000000", "hole=1")
        self.load("put", *hole)
        (path,) = self.folder.glob("*/*")
        self.assertEqual((path.stat().st_size, path.stat().st_blocks), (3000000, 0))
        self.load("read", *hole)
        path.write_bytes(b"x".rjust(3000000, b"\0"))
        with self.assertRaisesRegex(Failure, "wrong bytes"):
            self.load("read", *hole)

    def test_a_file_that_should_have_left_fails_a_miss(self) -> None:
        self.load("put")
        with self.assertRaisesRegex(Failure, "should be absent"):
            self.load("miss", "count=4", "processes=2")

    def test_a_command_that_hangs_is_given_up(self) -> None:
        with self.assertRaisesRegex(Failure, "no end within"):
            run(["sleep", "600"], seconds=0.05)


if __name__ == "__main__":
    unittest.main()
