"""Compiles and runs a function that differs with the unit."""

import resource
import signal
from typing import Any

import jax  # type: ignore[import]
import numpy  # type: ignore[import]

from forker import serve


def work(cache: str, unit: int, die_at_byte: int | None = None) -> bool:
    jax.config.update("jax_compilation_cache_dir", cache)
    events: list[str] = []
    jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
    if die_at_byte is not None:
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (die_at_byte, die_at_byte))

    def polynomial(x: Any) -> Any:
        return x * x * (unit + 2) + x

    values = numpy.arange(64, dtype="int32")
    numpy.testing.assert_array_equal(jax.jit(polynomial)(values), polynomial(values))
    return "/jax/compilation_cache/cache_hits" in events


serve(work)
