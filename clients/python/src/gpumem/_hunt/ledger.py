"""The live blocks of a hunt: when each was first seen, and in which scope."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from .holders import Target
from .recorders.base import Allocation, Site, grows_in_size

_MAX_TARGETS, _FEWEST_BIRTHS = 2000, 3
#: In place of a scope's name, for a block that came while scopes were not followed.
_UNKNOWN = object()


class _Entry(NamedTuple):
    born: int
    size: int
    serial: int
    scope: object


class Ledger:
    def __init__(self) -> None:
        self.samples = 0
        self._sites: dict[Site, dict[Hashable, _Entry]] = {}
        self._whole: dict[Site, int] = {}
        #: Where nothing keeps stacks: what was kept while each scope was the innermost.
        self.kept: Counter[tuple[Site, str | None]] = Counter()

    def update(self, blocks: Iterable[Allocation], scope: object = _UNKNOWN) -> None:
        sites: dict[Site, dict[Hashable, _Entry]] = defaultdict(dict)
        for site, key, size, serial in blocks:
            old = self._sites.get(site, {}).get(key)
            is_same = old and old.size == size and old.serial == serial
            sites[site][key] = old if old and is_same else _Entry(self.samples, size, serial, scope)
        self._sites = dict(sites)

    def charge(self, wholes: Iterable[Allocation], scope: str | None) -> None:
        for site, _, size, _ in wholes:
            self.kept[site, scope] += size - self._whole.get(site, size)
            self._whole[site] = size

    def sites(self) -> Iterable[Site]:
        return self._sites.keys()

    def size(self, site: Site) -> int:
        return sum(one.size for one in self._sites.get(site, {}).values())

    def level(self, site: Site) -> int:
        return self.size(site) if grows_in_size(site) else len(self._sites.get(site, ()))

    def births(self, site: Site) -> int:
        """How many samples its live blocks come from."""
        return len({one.born for one in self._sites.get(site, {}).values()})

    def scope(self, site: Site) -> tuple[bool, str | None]:
        """Whether it is settled, and where most of the site's survivors were allocated."""
        votes = Counter(scope for *_, scope in self._sites.get(site, {}).values() if scope is not _UNKNOWN)
        scope, count = votes.most_common(1)[0] if votes else (None, 0)
        return count >= (1 if grows_in_size(site) else 3), scope if isinstance(scope, str) else None

    def drop_freed(self, targets: dict[tuple[str, Hashable], Target]) -> None:
        """Their addresses go to other tensors, whose holders are innocent."""
        for (device, key), (site, born, _) in tuple(targets.items()):
            block = self._sites.get(site, {}).get(key)
            if block is None or block.born != born:
                del targets[device, key]

    def targets(self, sites: Iterable[Site]) -> dict[tuple[str, Hashable], Target]:
        found: dict[tuple[str, Hashable], Target] = {}
        for site in sites:
            blocks = [
                (key, Target(site, one.born, one.size)) for key, one in self._sites.get(site, {}).items()
            ]
            # The first samples have the weights and the optimizer's state.
            later = [one for one in blocks if one[1].born > 1] or blocks
            # The newest may be a step's own, and a walk that looks for what is freed goes through everything.
            older = [one for one in later if one[1].born < self.samples - 1]
            later = older if len({one.born for _, one in older}) >= _FEWEST_BIRTHS else later
            found |= {(site.device, key): target for key, target in later[:: len(later) // _MAX_TARGETS + 1]}
        return found
