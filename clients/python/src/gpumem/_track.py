"""All that is known of one device."""

from collections.abc import Container
from functools import cached_property
from time import perf_counter

from ._devices.base import HOST, Device, Reading
from ._devices.shares import Limit
from ._floors import Floors
from ._guard import guard
from ._results import DeviceSummary
from ._table import Table


class Track:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.reading: Reading | None = None
        self.confirmed_ooms = self.discounted_ooms = self.discounted_retries = 0
        self.floors = Floors()
        self.counter: int | None = None
        self.peak = self._cleared_peak = 0
        self.clear()

    def clear(self) -> None:
        self.table = Table()
        self._cleared_peak = max(self._cleared_peak, self.peak)
        self.peak = self.reading.allocated if self.reading else 0
        self._read_at = perf_counter()
        self._seconds = self._byte_seconds = 0.0

    @cached_property
    def identity(self) -> dict[str, str]:
        with guard:
            return self.device.identify()
        return {}

    def limit(self) -> Limit | None:
        with guard:
            return min(self.device.limits(), default=None)
        return None

    def peak_ever(self) -> int:
        """What the daemon is told: a budget must hold whatever the program clears."""
        return max(self._cleared_peak, self.peak, self.device.peak_ever())

    def failures(self) -> tuple[int, int]:
        """The allocator's own counts of OOMs and of retries."""
        reading = self.reading or Reading(0)
        return reading.ooms or 0, (reading.figures or {}).get("retries", 0)

    def discount(self, ooms: int, retries: int, peak: int) -> None:
        """Leaves out what has happened since it had these figures."""
        self.discounted_ooms += self.failures()[0] - ooms
        self.discounted_retries += self.failures()[1] - retries
        self.peak = max(peak, self.reading.allocated if self.reading else 0)

    def update(self) -> int:
        """Returns the most that is known to have been allocated since the last time."""
        before, self.reading = self.reading, None  # If this fails, the figures are unknown, not stale.
        self.reading = reading = self.device.read()
        now = perf_counter()
        if before is not None:
            self._seconds += now - self._read_at
            self._byte_seconds += (now - self._read_at) * before.allocated
        self._read_at = now
        high = reading.allocated
        # A counter that has not moved tells of an earlier time. One that fell was reset by the program.
        if reading.peak is not None and reading.peak != self.counter:
            self.counter = reading.peak
            high = max(high, reading.peak)
        self.peak = max(self.peak, high)
        return high

    def capacity(self) -> int | None:
        """The most that it could have allocated. Resident memory has no such certain end."""
        with guard:
            if self.reading and self.device.name != HOST and (occupancy := self.device.occupancy()):
                used, total = occupancy
                # A pool's occupancy is of allocated bytes, and a device's includes the cache.
                held = (
                    self.reading.allocated if used == self.reading.allocated else self.reading.reserved or 0
                )
                limit = self.limit()
                return min(total - used + held, limit.bytes if limit else total)
        return None

    def room(self) -> int | None:
        """What it could still allocate on top of its peak."""
        capacity = self.capacity()
        return None if capacity is None else max(0, capacity - self.peak)

    def summarise(self, keeping: Container[str], leaking: Container[str]) -> DeviceSummary:
        reading, limit = self.reading or Reading(0), self.limit()
        figures = dict(reading.figures or {})
        if "retries" in figures:
            figures["retries"] -= self.discounted_retries
        return DeviceSummary(
            framework=self.device.framework,
            allocated_bytes=self.reading.allocated if self.reading else None,
            reserved_bytes=reading.reserved,
            peak_bytes=self.peak,
            mean_bytes=round(self._byte_seconds / self._seconds) if self._seconds else reading.allocated,
            ooms=max((reading.ooms or 0) - self.discounted_ooms, self.confirmed_ooms),
            limit_bytes=limit.bytes if limit else None,
            limit_source=limit.source if limit else None,
            scopes=self.table.summarise(keeping, leaking),
            **figures,
        )
