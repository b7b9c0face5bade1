"""What a recorder gives: the live blocks, each with the line that allocated it."""

import re
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import NamedTuple

from ..._frames import Frame

_JOINS = re.compile(r"\b(cat|concat|concatenate|[vh]stack|jnp\.append)\(")


class Site(NamedTuple):
    device: str
    #: None for what came before the recording, or from a GPU's backward pass.
    frame: Frame | None
    #: All of a device, where nothing keeps stacks.
    is_whole: bool = False


class Allocation(NamedTuple):
    site: Site
    #: As `_tensors.blocks` gives it.
    key: Hashable
    size: int
    #: Tells it from an earlier block with the same key, where the recorder can.
    serial: int = 0


@lru_cache(maxsize=4096)
def grows_in_size(site: Site) -> bool:
    """Elsewhere only more blocks are a leak: one that gets larger is a batch that grows."""
    return site.is_whole or bool(site.frame and _JOINS.search(site.frame.code or ""))


class Recorder:
    def start(self) -> None:
        pass

    def stop(self) -> None:
        pass

    def attend(self, call: Hashable) -> None:
        """Called from the program's own threads, during a hunt and after it."""

    def blocks(self) -> Iterable[Allocation]:
        raise NotImplementedError
