"""tf.data's file cache."""

import os

from mount import lrufs
from python_case import PythonToolCase
from tool_case import FlatCache, OrderedCuts


class TfData(PythonToolCase, OrderedCuts, FlatCache):
    folder = ".cache/datasets"
    program = "use_tf_data.py"
    modules = ("tensorflow",)

    def settings(self) -> dict[str, str]:
        return {"NO_GCE_CHECK": "true", "CUDA_VISIBLE_DEVICES": "-1", "TF_CPP_MIN_LOG_LEVEL": "2"}

    def test_finished_data_sets_with_numbered_names_are_separate_entries(self) -> None:
        mount = self.mount()
        for unit in (1, 2):
            self.work(mount.root, unit)
        self.assertEqual(len(mount.line()), 2)

    def test_epoch_goes_on_from_a_checkpoint_across_remounts(self) -> None:
        mount = self.mount()
        self.work(mount.root, 0, end=30)
        self.work(mount.root, 0, begin=30, end=60)
        mount.remount()
        self.work(mount.root, 0, begin=60)
        mount.remount()
        self.assertTrue(self.work(mount.root, 0))
        self.assertTrue(self.work(mount.root, 0, begin=30))

    def test_new_shard_protects_the_early_ones(self) -> None:
        mount = self.mount()
        self.work(mount.root, 0, end=30)
        self.work(mount.root, 1)
        mount.remount()
        self.work(mount.root, 0, begin=30, end=60)
        mount.cut(1)
        self.work(mount.root, 0, begin=60)
        self.assertEqual([self.work(mount.root, unit) for unit in (0, 1)], [True, False])

    def test_abandoned_epoch_leaves_whole_with_its_lock_files(self) -> None:
        mount = self.mount()
        self.work(mount.root, 0, end=70)
        mount.remount()
        mount.cut(1)
        self.assertEqual(os.listdir(mount.root), [])
        self.assertEqual([self.work(mount.root, 0) for _ in range(2)], [False, True])

    def test_pin_keeps_what_a_checkpoint_points_into(self) -> None:
        mount = self.mount()
        self.work(mount.root, 0, end=60)
        lrufs("pin", mount.root / "fold_0_0.index")
        mount.remount()
        lrufs("clear", mount.root)
        self.work(mount.root, 0, begin=60)
        self.assertTrue(self.work(mount.root, 0))
