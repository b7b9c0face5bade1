"""JAX, which keeps a stack for every array all the time."""

import itertools
import weakref
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ..._frames import Frame, own_frame
from ..._tensors import jax_blocks
from .base import Allocation, Recorder, Site


@lru_cache(maxsize=4096)
def _frame(stack: Any) -> Frame | None:
    # Its function names are qualified ones.
    return own_frame(
        (one.file_name, one.line_num, one.function_name.rpartition(".")[2]) for one in stack.frames
    )


class Arrays(Recorder):
    def __init__(self, jax: Any) -> None:
        self._jax = jax
        self._serials: dict[int, tuple[weakref.ref[Any], int]] = {}
        self._count = itertools.count()

    def blocks(self) -> Iterator[Allocation]:
        earlier, self._serials = self._serials, {}
        for array in self._jax.live_arrays():
            # Each step's new parameters take the ids of older ones, and would seem to have been kept.
            known = earlier.get(id(array))
            if known is None or known[0]() is not array:
                known = weakref.ref(array), next(self._count)
            self._serials[id(array)] = known
            frame = None if array.traceback is None else _frame(array.traceback)
            for device, key, size in jax_blocks(array):
                yield Allocation(Site(device, frame), key, size, known[1])
