"""Reads a data set through a file cache, saving checkpoints that cut the cache into shards."""

from typing import Any

import tensorflow as tf  # type: ignore[import]

from forker import serve

LENGTH = 90
CHECKPOINTS = (30, 60)


def work(cache: str, unit: int, begin: int = 0, end: int | None = None) -> bool:
    """`begin` restores the checkpoint of that place, and `end` quits at one."""
    computed = tf.Variable(0)

    def element(index: Any) -> Any:
        computed.assign_add(1)
        return tf.fill([256], index + 1000 * unit)

    options = tf.data.Options()
    options.experimental_external_state_policy = tf.data.experimental.ExternalStatePolicy.IGNORE
    # The units' names look like shards of one data set, and must not be taken for that.
    data = tf.data.Dataset.range(LENGTH).map(element).cache(f"{cache}/fold_{unit}")
    iterator = iter(data.with_options(options))
    checkpoint = tf.train.Checkpoint(iterator=iterator)
    if begin:
        checkpoint.read(f"checkpoint-{unit}-{begin}")

    place = begin
    for value in iterator:
        assert (value.numpy() == place + 1000 * unit).all(), f"element {place} is wrong"
        place += 1
        if place in CHECKPOINTS:
            checkpoint.write(f"checkpoint-{unit}-{place}")
        if place == end:
            return False
    assert place == LENGTH, f"the epoch ended after {place} elements"
    return not computed.numpy()


serve(work)
