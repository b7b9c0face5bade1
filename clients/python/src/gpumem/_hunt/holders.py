"""Finds the variable that keeps a site's blocks: the last on their paths to have them from many steps."""

import threading
from collections import Counter, defaultdict
from collections.abc import Generator, Hashable, Mapping
from typing import Any, NamedTuple

from .._devices.base import imported
from .._guard import guard
from .._paths import Path
from .._tensors import blocks
from .._walk import walk
from .graphs import NodeId, node_id, saved_tensors
from .recorders.base import Site, grows_in_size

#: Once this share of each site's blocks is found, the walk looks just a little further.
_ENOUGH, _FURTHER_TURNS = 0.8, 2000
_MAX_NODES, _NODES_A_TURN = 500_000, 1024
_MAX_DEPTH = 24


class Target(NamedTuple):
    site: Site
    born: int
    size: int


class Holder(NamedTuple):
    name: str
    path: Path
    #: What `name` stands for, where that holds `path` and others like it.
    container: Path | None
    is_tensor: bool
    holds_tensors: bool
    keeps_graph: bool
    is_scalar: bool
    is_weights: bool
    #: Gradients or an optimizer's state, which can only grow to the size of the model.
    is_state: bool


class _Met(NamedTuple):
    path: Path
    node: NodeId | None
    is_scalar: bool
    is_weights: bool
    is_gradient: bool = False


class _Hit(NamedTuple):
    target: Target
    tensor: _Met
    steps: list[Path]


def _is_optimizer_state(step: Path) -> bool:
    optimizer = getattr(imported("torch.optim"), "Optimizer", ())
    return step.key == "state" and step.parent is not None and issubclass(step.parent.kind, optimizer)


def _births(hits: list[_Hit]) -> int:
    return len({hit.target.born for hit in hits})


def _descend(hits: list[_Hit]) -> tuple[list[_Hit], int, list[Path]]:
    """The hits under the holder, its depth, and the steps on the way that have siblings like them."""
    forks = []
    for depth in range(_MAX_DEPTH):
        branches = defaultdict(list)
        for hit in hits:
            if len(hit.steps) > depth:
                branches[hit.steps[depth]].append(hit)
        best = max(
            branches.values(),
            key=lambda some: (_births(some), sum(one.target.size for one in some)),
            default=[],
        )
        if _births(best) < max(min(3, _births(hits)), _births(hits) / 2):
            break
        if 4 * len(best) < 3 * len(hits):
            forks.append(best[0].steps[depth])
        hits = best
    return hits, depth, forks


class _HolderSearch:
    def __init__(
        self, targets: dict[tuple[str, Hashable], Target], nodes_a_step: int, trainer: int | None
    ) -> None:
        self._targets, self._nodes_a_step, self._trainer = targets, nodes_a_step, trainer
        self.wanted = Counter(target.site for target in targets.values())
        self.hits: dict[Site, list[_Hit]] = {site: [] for site in self.wanted}
        self._left = self.wanted.copy()
        self._births: dict[Site, set[int]] = defaultdict(set)
        for target in targets.values():
            self._births[target.site].add(target.born)
        self._owners: dict[NodeId, object] = {}
        self._in_graphs: list[_Met] = []

    def has_enough(self) -> bool:
        if self._left.total() != len(self._targets):
            self._left = Counter(target.site for target in self._targets.values())
        return all(len(hits) >= _ENOUGH * (len(hits) + self._left[site]) for site, hits in self.hits.items())

    def _claim(self, tensors: list[Any], met: _Met) -> None:
        for device, key, _ in blocks(tensors):
            if target := self._targets.pop((device, key), None):
                self._left[target.site] -= 1
                self.hits[target.site].append(_Hit(target, met, met.path.steps()[: _MAX_DEPTH + 1]))

    def meet(self, tensor: Any, path: Path) -> Generator[None, None, None]:
        with guard:
            node = getattr(tensor, "grad_fn", None)
            met = _Met(path, node and node_id(node), not tensor.shape, type(tensor).__name__ == "Parameter")
            self._claim([tensor], met)
            # A gradient is not safe to read beside a backward pass.
            if met.is_weights and self._trainer == threading.get_ident():
                self._claim([tensor.grad], met._replace(is_gradient=True))
            if node is not None and len(self._owners) < _MAX_NODES:
                self._in_graphs.append(met)
                for saved in saved_tensors(node, self._owners, met):
                    if saved:
                        self._claim(saved, met)
                    if len(self._owners) % _NODES_A_TURN == 0:
                        yield

    def _carrier(self, reached: _Met) -> _Met:
        """A loss reaches all that a hidden state does. The state is what the next step builds on."""
        carried = [
            (one.node[0], one)
            for one in self._in_graphs
            if one.node and self._owners.get((one.node[0] - self._nodes_a_step, one.node[1])) is reached
        ]
        return max(carried, key=lambda pair: pair[0])[1] if carried and self._nodes_a_step else reached

    def holder(self, site: Site) -> Holder | None:
        hits, depth, forks = _descend(self.hits[site])
        # Tensors that grow are all made anew at each step.
        fewest = len(self._births[site]) if grows_in_size(site) else self.wanted[site]
        if depth == 0 or 4 * len(self.hits[site]) < self.wanted[site] or _births(hits) < min(3, fewest):
            return None
        path, met = hits[0].steps[depth - 1], hits[0].tensor
        if (is_tensor := path is met.path) and met.node:
            met = self._carrier(met)
            path = met.path
        name = path.name(any_of=forks)
        return Holder(
            name=name.removesuffix("[*]"),
            path=path,
            container=path.parent if name.endswith("[*]") else None,
            is_tensor=is_tensor,
            holds_tensors=all(hit.tensor.path.parent is path for hit in hits),
            keeps_graph=2 * sum(hit.tensor.node is not None for hit in hits) > len(hits),
            is_scalar=met.is_scalar,
            is_weights=all(hit.tensor.is_weights for hit in hits),
            is_state=all(hit.tensor.is_gradient for hit in hits)
            or any(map(_is_optimizer_state, path.steps())),
        )


def find_holders(
    targets: dict[tuple[str, Hashable], Target],
    nodes_a_step: int,
    trainer: int | None,
    roots: Mapping[str, object],
) -> Generator[None, None, dict[Site, Holder | None]]:
    """Yields wherever the caller may pause, and take freed blocks out of `targets`.

    `trainer` is the thread that takes the optimizer's steps.
    """
    search, further = _HolderSearch(targets, nodes_a_step, trainer), _FURTHER_TURNS
    for met in walk(roots=roots, has_enough=search.has_enough):
        if met:
            yield from search.meet(*met)
        elif search.has_enough() and (further := further - 1) < 0:
            break
        else:
            yield
    holders = {}
    for site in search.wanted:
        holders[site] = search.holder(site)
        yield
    return holders
