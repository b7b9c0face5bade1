"""A holder, and what to do about it, in words."""

from collections import deque

from .._devices.base import HOST
from .._paths import CACHE, Path
from .holders import Holder

_NO_GRAD = "or use torch.no_grad() where nothing is trained"


def _kind(path: Path) -> str:
    kind = path.kind
    plain = next((one for one in (list, dict, deque, set, tuple) if issubclass(kind, one)), kind)
    return "cache" if kind is CACHE else plain.__name__


def _describe_one(holder: Holder) -> str:
    if holder.is_tensor:
        return "a tensor" if holder.keeps_graph else "a tensor that grows"
    if holder.path.length is None:
        return f"an object of the class {_kind(holder.path)}"
    things = "tensors" if holder.holds_tensors else "items"
    return f"a {_kind(holder.path)} of {holder.path.length:,} {things}"


def describe(holder: Holder) -> str:
    one = _describe_one(holder)
    return f"a {_kind(holder.container)} that holds {one}" if holder.container else one


def cure(holder: Holder, device: str) -> str:
    kind, on_host = _kind(holder.path), device == HOST
    if holder.name.endswith("_hooks"):
        return "register the hook once, or call remove() on its handle"
    if holder.keeps_graph and holder.is_tensor:
        return (
            f"add up .item() instead, {_NO_GRAD}"
            if holder.is_scalar
            else f"detach() it each step, {_NO_GRAD}"
        )
    if holder.keeps_graph and holder.is_scalar:
        return f"keep .item() of each instead, {_NO_GRAD}"
    if kind == "cache":
        return "give the cache a small maxsize"
    move = "keep only the figures that you need" if on_host else "move them to the CPU"
    move = f"detach() them and {move}" if holder.keeps_graph else move
    if holder.is_tensor:
        return f"keep only its latest part{'' if on_host else ', or build it on the CPU'}"
    if kind == "dict" and holder.holds_tensors:
        return "limit the size of the dict, or remove the entries that are no longer needed"
    return f"{move}, or clear {'it' if holder.path.length is None else f'the {kind}'} each epoch"
