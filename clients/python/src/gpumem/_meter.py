"""Counts the bytes of the tensors that PyTorch's operators make, real or fake, where no allocator does."""

import sys
import weakref
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ._dispatch import make_mode
from ._frames import Frame, lines, own_frame
from ._guard import guard


class Meter:
    """It counts inside `with meter.mode:`. `counts_inputs` adds older tensors as they are used."""

    def __init__(self, torch: Any, *, counts_inputs: bool = False, keeps_lines: bool = False) -> None:
        self._torch, self.counts_inputs, self._keeps_lines = torch, counts_inputs, keeps_lines
        self._live: dict[int, weakref.ref[Any]] = {}
        self._lines: dict[tuple[str, Frame | None], int] = defaultdict(int)
        #: By device and line.
        self.lines_at_peak: dict[tuple[str, Frame | None], int] = {}
        self.allocated = self.peak = self.made = self.operators = 0
        self.after_operator: Callable[[Any], None] = lambda _: None
        #: What an operator takes only while it runs.
        self.working_bytes: Callable[[Any, Any, Any], int] = lambda *_: 0
        self.mode = make_mode(torch, self._see)

    def restart(self) -> int:
        self.peak, self.made, self.operators = self.allocated, 0, 0
        return self.allocated

    def _see(self, operator: Any, inputs: Any, output: Any) -> None:
        self.operators += 1
        with guard:
            if self.counts_inputs:
                self.add(inputs)
            is_new = operator is self._torch.ops.aten.lift_fresh.default  # The result of torch.tensor().
            self.add(output, () if is_new else inputs)
            self.peak = max(self.peak, self.allocated + self.working_bytes(operator, inputs, output))
        self.after_operator(output)

    def tensors(self, tree: Any) -> list[Any]:
        leaves = self._torch.utils._pytree.tree_leaves(tree)
        return [
            one for one in leaves if isinstance(one, self._torch.Tensor) and one.layout is self._torch.strided
        ]

    def size(self, tree: Any) -> int:
        """With shared storage counted once."""
        storages = (one.untyped_storage() for one in self.tensors(tree))
        return sum({id(one): int(one.nbytes()) for one in storages}.values())

    def add(self, tree: Any, inputs: Any = ()) -> None:
        """What shares its storage with one of `inputs` is a view, and was there before."""
        for tensor in self.tensors(tree):
            storage = tensor.untyped_storage()
            if id(storage) not in self._live and all(
                one.untyped_storage() is not storage for one in self.tensors(inputs)
            ):
                self._follow(storage)
        if self.allocated > self.peak:
            self.peak, self.lines_at_peak = self.allocated, dict(self._lines)

    def _follow(self, storage: Any) -> None:
        key, size = id(storage), int(storage.nbytes())

        line = (str(storage.device), own_frame(lines(sys._getframe(1)))) if self._keeps_lines else ("", None)

        def free(_: object) -> None:
            self.allocated -= size
            self._lines[line] -= size
            del self._live[key]

        self.allocated += size
        self.made += size
        self._lines[line] += size
        self._live[key] = weakref.ref(storage, free)
