"""What every tool must stand."""

from pathlib import Path

from mount import Mount, files_in, lrufs
from sandbox import Sandbox
from turns import wait_for_a_later_job

MAX_ORDERED_CUTS = 14
MAX_KEPT_SIZE = 256 * 1024


class ToolCase(Sandbox):
    """A subclass says how its tool does a unit of work, and gets the tests below."""

    one_value = False  # whether the tool's whole cache has to leave at once
    rounds = 3  # of two shuffled cuts each

    def work(self, cache: Path, unit: int) -> bool:
        """Does one unit with its cache in `cache`, checks the result, and says whether it hit."""
        raise NotImplementedError

    def checked_by_stat(self, cache: Path, unit: int) -> Path | None:
        """An entry whose leaving between a stat and an open fails the tool, if there is one."""
        return None

    def job(self, mount: Mount, *units: int) -> list[bool]:
        """Works in a folder whose name says nothing of the tool."""
        cache = mount.root / "jobs/cache"
        hits = []
        for unit in units:
            self.call("mkdir", "-p", cache)
            hits.append(self.work(cache, unit))
        return hits

    def fill_in_four_goes(self, mount: Mount) -> None:
        """So many make a collection of a folder that no rule speaks of."""
        self.assertEqual(self.job(mount, 0), [False])
        for unit in (3, 2, 1):
            wait_for_a_later_job()
            # What a tool adds to a value when it uses it later must not part that value.
            self.assertEqual(self.job(mount, 0, unit), [True, False])

    def cut_shuffled(self, mount: Mount, seed: int, share: float) -> None:
        """Reads the files in a random order, evicts that share of the entries, and works on."""
        mount.shuffle_line(seed)
        line = mount.line()
        victims = 1 + int(share * len(line))
        with self.subTest(seed=seed, victims=victims, of=len(line)):
            mount.cut(victims)
            self.job(mount, 0, 1)

    def test_is_right_under_shuffled_cuts(self) -> None:
        mount = self.mount()
        self.fill_in_four_goes(mount)
        mount.save()
        if not (self.one_value or self.mount_flags):
            mount.cut(1)
            self.assertEqual(self.job(mount, 1), [True], "the newer value left with the older")
        for number in range(self.rounds):
            mount.restore()
            # The second cut meets what the tool made of the first.
            self.cut_shuffled(mount, 2 * number, (number + 0.5) / self.rounds)
            self.cut_shuffled(mount, 2 * number + 1, number / self.rounds)
        self.assertEqual(self.job(mount, 1), [True], "the tool has stopped caching")
        lrufs("clear", mount.root)
        self.assertLess(mount.stats()["size"], MAX_KEPT_SIZE, "this much can never be evicted")


class SmallCache(ToolCase):
    """For a tool whose cache grows with each unit, and can leave in parts."""

    def test_is_right_while_each_write_evicts(self) -> None:
        mount = self.mount()
        sizes = []
        for unit in (0, 1):
            self.work(mount.root, unit)
            sizes.append(mount.stats()["size"])
        limit = sizes[1] + (sizes[1] - sizes[0]) // 2
        lrufs("resize", mount.root, "--max-size", f"{limit}B")
        for unit in (2, 3, 4, 0):
            if unit == 0:
                mount.remount()  # or a `pointer` rule still favours all that the last seconds saw
            self.work(mount.root, unit)
            self.assertLessEqual(mount.stats()["size"], limit)
        self.assertGreater(mount.stats()["evictions"], 0)
        before = lrufs("ls", mount.root)
        self.assertTrue(self.work(mount.root, 0), f"missed with a limit of {limit}, and:\n{before}")


class OrderedCuts(SmallCache):
    """For a tool whose rules depend on the order in which it uses its files."""

    def test_hits_after_a_remount_and_is_right_wherever_the_line_is_cut(self) -> None:
        mount = self.mount()
        self.assertEqual([self.work(mount.root, unit) for unit in (0, 1)], [False, False])
        mount.remount()
        # Unit 1 now stands in line as it was written, and unit 0 as it was read.
        self.assertTrue(self.work(mount.root, 0))
        self.check_cuts(mount)

    def check_cuts_of_the_reversed_line(self) -> None:
        """For a tool that reads its markers first, so that in plain use they leave first too."""
        mount = self.mount()
        for unit in (0, 1, 0, 1):
            self.work(mount.root, unit)
        mount.reverse_line()
        self.check_cuts(mount)

    def check_cuts(self, mount: Mount) -> None:
        mount.save()
        line = mount.line()
        steps = range(MAX_ORDERED_CUTS)
        for victims in sorted({1 + (len(line) - 1) * step // steps[-1] for step in steps}):
            with self.subTest(victims=victims, of=len(line), last=line[victims - 1]):
                mount.restore()
                mount.cut(victims)
                hits = [self.work(mount.root, unit) for unit in (1, 0)]
                if victims == len(line):
                    self.assertEqual(hits, [False, False])
        self.assertTrue(self.work(mount.root, 1), "the tool has stopped caching")


class KnownValues(ToolCase):
    """For a tool whose values are folders that a rule tells apart."""

    values = ""  # a glob for them in the tool's cache

    def test_three_values_made_in_a_row_are_entries_of_their_own(self) -> None:
        mount = self.mount()
        self.job(mount, 0, 1, 2)
        values = {str(path.relative_to(mount.root))
                  for path in mount.root.glob(f"jobs/cache/{self.values}") if path.is_dir()}
        self.assertGreaterEqual(len(values), 3)
        self.assertLessEqual(values, set(mount.line()))


class FlatCache(ToolCase):
    """For a tool whose values are known to be apart from its first run on."""

    def test_has_the_same_entries_wherever_the_mount_lies(self) -> None:
        usual = Path("user", self.folder)
        places = [(root, usual) for root in (usual, *usual.parents[:-1])]
        counts = {}
        for root, cache in [*places, (Path("volume"), Path("volume"))]:
            mount = self.mount(str(root))
            (self.scratch / cache).mkdir(parents=True, exist_ok=True)
            self.assertFalse(self.work(self.scratch / cache, 0))
            counts[root] = mount.stats()["entries"], len(mount.line())
            mount.unmount()
            mount.root.rmdir()
        self.assertEqual(len(set(counts.values())), 1, counts)


def written(cache: Path) -> dict[Path, int]:
    """When each file was last written: it tells a hit of a tool that does not say so itself."""
    return {path: path.stat().st_mtime_ns for path in files_in(cache)}
