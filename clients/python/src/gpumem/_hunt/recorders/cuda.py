"""PyTorch on CUDA and ROCm, whose allocator can keep a stack for each live block."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from ..._frames import own_frame
from .base import Allocation, Recorder, Site

#: A program's own recording may have C++ frames too.
_NATIVE = re.compile(r"^\?*$|\.(c|cc|cpp|cu|h|hpp|S)$")


def blocks_of(snapshot: dict[str, Any]) -> Iterator[Allocation]:
    for segment in snapshot["segments"]:
        device, address = f"cuda:{segment['device']}", segment["address"]
        for block in segment["blocks"]:
            if block["state"] == "active_allocated":
                stack = ((one["filename"], one["line"], one["name"]) for one in block.get("frames", ()))
                frame = own_frame(one for one in stack if not _NATIVE.search(one[0]))
                yield Allocation(Site(device, frame), address, block["size"])
            address += block["size"]


class History(Recorder):
    """A recording that the program has started, before or during a hunt, is read and never changed."""

    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._is_ours = False
        for name in "_cuda_record_memory_history", "_cuda_record_memory_history_legacy":
            if hasattr(torch._C, name):
                setattr(torch._C, name, self._yielding(getattr(torch._C, name)))

    def _yielding(self, record: Callable[..., object]) -> Callable[..., object]:
        def record_for_program(*args: object, **kwargs: object) -> object:
            self._is_ours = False
            return record(*args, **kwargs)

        return record_for_program

    def _record(self, context: str | None) -> None:
        # C++ stacks take minutes to read.
        self._torch.cuda.memory._record_memory_history("state", context=context, stacks="python")
        self._is_ours = True

    def start(self) -> None:
        if self._is_ours or not self._torch._C._cuda_isHistoryEnabled():
            self._record("state")

    def stop(self) -> None:
        # Turning it off altogether clears a recorder that other threads read without a lock.
        if self._is_ours:
            self._record(None)

    def blocks(self) -> Iterator[Allocation]:
        return blocks_of(self._torch.cuda.memory._snapshot())
