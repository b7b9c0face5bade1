"""PyTorch on the CPU and on MPS, where a dispatch mode sees what each operator returns."""

import sys
import threading
import weakref
from collections.abc import Hashable, Iterator
from functools import cache
from typing import Any

from ..._dispatch import make_mode
from ..._frames import Frame, lines, own_frame
from ..._guard import guard
from .base import Allocation, Recorder, Site

#: They hand over memory that was allocated for the program: by torch.tensor(), or by a DataLoader's worker.
_ADOPTING = "aten::lift_fresh", "aten::set_"


@cache
def _allocates(operator: Any) -> bool:
    schema = getattr(operator, "_schema", None)
    return schema is None or schema.name in _ADOPTING or not any(one.alias_info for one in schema.returns)


class Operators(Recorder):
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._mode = make_mode(torch, self._see)
        self._plain = torch.Tensor, torch.nn.Parameter
        self._thread = threading.local()
        self._live: dict[int, tuple[weakref.ref[Any], Frame | None]] = {}
        self.is_recording = False

    def start(self) -> None:
        self.is_recording = True

    def stop(self) -> None:
        self.is_recording = False
        self._live = {}

    def attend(self, call: Hashable) -> None:
        """Modes belong to a thread, and form a stack. Ours is the lowest, so the program pops its own."""
        native = self._torch._C
        depth = native._len_torch_dispatch_stack()
        if not (depth or self.is_recording):
            return
        stack = [native._get_dispatch_stack_at(at) for at in range(depth)]
        others = [one for one in stack if one is not self._mode]
        # Leaving inference_mode puts back the key that calls modes as it was on entering. That switches
        # off a mode pushed inside, and would crash on the empty stack left by one popped inside.
        is_on = native._dispatch_tls_is_dispatch_key_included(native.DispatchKey.Python)
        is_inside, has_ours = native.is_inference_mode_enabled(), len(others) < depth
        must_stay = has_ours and is_on and is_inside and getattr(self._thread, "pushed_at", None) != call
        is_wanted = self.is_recording or must_stay
        is_tracing = any(hasattr(one, "_mode_key") for one in others)
        if is_tracing or (has_ours == is_wanted and (is_on or not has_ours)):
            return
        for _ in stack:
            native._pop_torch_dispatch_stack(None)
        for mode in [self._mode] * is_wanted + others:
            native._push_on_torch_dispatch_stack(mode)
        self._thread.pushed_at = call if is_inside and not is_on else None

    def _see(self, operator: Any, inputs: object, output: Any) -> None:
        if self.is_recording:
            with guard:
                self._note(operator, output)

    def _note(self, operator: Any, output: Any) -> None:
        live = self._live
        for tensor in output if type(output) in (list, tuple) else (output,):
            if type(tensor) in self._plain and tensor.layout is self._torch.strided:
                storage = tensor.untyped_storage()
                if (key := id(storage)) not in live:
                    # A view of something unseen, such as compiled code's output, is not where it was made.
                    frame = own_frame(lines(sys._getframe(1))) if _allocates(operator) else None
                    live[key] = weakref.ref(storage, lambda _, key=key: live.pop(key, None)), frame  # type: ignore[misc]

    def blocks(self) -> Iterator[Allocation]:
        for reference, frame in self._live.copy().values():
            if (storage := reference()) is not None and (device := str(storage.device)) != "meta":
                yield Allocation(Site(device, frame), storage.data_ptr(), storage.nbytes())
