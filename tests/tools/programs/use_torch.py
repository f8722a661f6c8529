"""Compiles and runs a function that differs with the unit."""

import os
from typing import Any

import torch  # type: ignore[import]
import torch._inductor.compile_fx  # type: ignore[import]
from torch._dynamo.utils import counters  # type: ignore[import]

from forker import serve


def work(cache: str, unit: int) -> bool:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache

    def polynomial(x: Any) -> Any:
        return x * x * (unit + 2) + x

    values = torch.arange(64)
    assert torch.equal(torch.compile(polynomial)(values), polynomial(values))
    return bool(counters["inductor"]["fxgraph_cache_hit"])


serve(work)
