"""Runs the recorders that fit the devices in use, for as long as any hunt needs them."""

import os
from collections.abc import Hashable, Iterator

from ..._devices import jax
from ..._devices.base import HOST, imported
from ..._guard import guard
from ..._track import Track
from ..._tracker import Tracker
from .arrays import Arrays
from .base import Allocation, Recorder, Site
from .cuda import History
from .operators import Operators

_FRAMEWORKS = {History: "torch", Operators: "torch", Arrays: "jax"}


def is_allowed() -> bool:
    return os.environ.get("GPUMEM_HUNT", "").lower() not in ("0", "false", "no", "off")


def _kinds(track: Track) -> list[type[Recorder]]:
    device = track.device
    if not is_allowed():
        return []
    if device.name == HOST:
        return [Operators] * bool(imported("torch")) + [Arrays] * jax.started()
    if device.framework == "pytorch":
        return [History] if device.keeps_stacks else [Operators] * device.name.startswith("mps")
    return [Arrays] * (device.framework == "jax")


class Recording:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._made: dict[type[Recorder], Recorder | None] = {}
        self._running: list[Recorder] = []
        self._bare: list[Track] = []
        self.hunts: set[object] = set()

    @property
    def has_stacks(self) -> bool:
        return bool(self._running)

    def _recorder(self, kind: type[Recorder]) -> Recorder | None:
        if kind not in self._made:
            self._made[kind] = None
            with guard:
                self._made[kind] = kind(imported(_FRAMEWORKS[kind]))  # type: ignore[call-arg]
        return self._made[kind]

    def update(self) -> None:
        """After a hunt has come or gone, or another device may have come into use."""
        wanted: list[Recorder] = []
        self._bare = []
        for track in self._tracker.tracks if self.hunts else ():
            recorders = [one for one in map(self._recorder, _kinds(track)) if one and self._start(one)]
            wanted += recorders
            self._bare += [] if recorders else [track]
        for recorder in [one for one in self._running if one not in wanted]:
            self._running.remove(recorder)
            with guard:
                recorder.stop()

    def _start(self, recorder: Recorder) -> bool:
        if recorder not in self._running:
            with guard:
                recorder.start()
                self._running.append(recorder)
        return recorder in self._running

    def attend(self, call: Hashable) -> None:
        for recorder in tuple(self._made.values()):
            if recorder:
                recorder.attend(call)

    def abandon(self) -> None:
        """In a forked child, which must not call into its parent's GPU runtime."""
        if recorder := self._made.get(Operators):
            recorder.stop()
            recorder.attend(self)

    def wholes(self) -> Iterator[Allocation]:
        """One block for each device that has no recorder."""
        for track in self._bare:
            if track.reading:
                yield Allocation(Site(track.device.name, None, is_whole=True), None, track.reading.allocated)

    def blocks(self) -> list[Allocation]:
        devices = {track.device.name for track in self._tracker.tracks if track not in self._bare}
        found = (block for recorder in self._running for block in recorder.blocks())
        return [*(one for one in found if one.size and one.site.device in devices), *self.wholes()]
