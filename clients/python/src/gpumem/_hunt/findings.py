"""From the sites that rise to what is said of them. Sites that share a holder are one finding."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from .._results import Leak
from .cures import cure, describe
from .holders import Holder
from .phase import Phase
from .recorders.base import Site
from .staircase import Rise

#: A list of detached losses grows by one block of 512 bytes a step, and no card minds.
_LEAST_BYTES_A_STEP = 1024


class Suspect(NamedTuple):
    site: Site
    phase: Phase
    rise: Rise
    holder: Holder | None
    scopes: list[str]
    #: Or else it only keeps memory, for all that has been seen.
    may_leak: bool


class Finding(NamedTuple):
    leak: Leak
    is_leak: bool
    scopes: list[str]
    phase: Phase
    sites: list[Site]
    bytes: float


def _will_fit(holder: Holder, size: float, room: int | None) -> bool:
    """A bounded deque or cache that is still filling."""
    return any(
        one.bound is not None and (room is None or size * (one.bound / (one.length or 1) - 1) < room)
        for one in holder.path.steps()
    )


def _finding(suspects: list[Suspect], room: int | None) -> Finding | None:
    # A graph keeps the backward pass's blocks too, which have no line.
    site, phase, rise, holder, scopes, _ = max(
        suspects, key=lambda one: (one.site.frame is not None, one.rise.bytes_per_step)
    )
    a_step = sum(one.rise.bytes_per_step for one in suspects)
    keeps_graph = any(one.holder and one.holder.keeps_graph for one in suspects)
    if a_step <= _LEAST_BYTES_A_STEP and not keeps_graph:
        return None
    size, frame = a_step * rise.steps, site.frame
    leak = Leak(
        file=frame.short_file if frame else None,
        line=frame.line if frame else None,
        function=frame.function if frame else None,
        code=frame.code if frame else None,
        bytes_per_step=round(a_step),
        bytes_per_second=round(sum(one.rise.bytes_per_second for one in suspects)),
        share=round(a_step / max(a_step, phase.growth(site.device)), 2),
        holder=holder.name if holder else None,
        holder_is=describe(holder) if holder else None,
        keeps_graph=keeps_graph,
        cure=cure(holder, site.device) if holder else None,
        device=site.device,
        scope=scopes[0] if scopes else None,
    )
    is_explained = holder and (
        holder.is_state or (holder.is_weights and phase.kind == "scope") or _will_fit(holder, size, room)
    )
    is_leak = not is_explained and any(one.may_leak for one in suspects)
    return Finding(leak, is_leak, scopes, phase, [one.site for one in suspects], size)


def findings(suspects: Iterable[Suspect], room: Callable[[str], int | None]) -> list[Finding]:
    """Fastest first."""
    groups: dict[object, list[Suspect]] = defaultdict(list)
    for one in suspects:
        groups[(one.site.device, one.holder.name) if one.holder else one.site].append(one)
    found = (_finding(group, room(group[0].site.device)) for group in groups.values())
    return sorted(filter(None, found), key=lambda one: -one.leak.bytes_per_step)
