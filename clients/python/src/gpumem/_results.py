"""What the program gets back. Sizes are bytes, and None is unknown."""

from dataclasses import dataclass, field, fields
from typing import Any, Generic, TypeVar

from ._text import html_table, printable, show_bytes

T = TypeVar("T")

# ModelSize, ScopeSummary, Leak and DeviceSummary are the protocol's schema: a report has their fields.
#: Where two frameworks share a GPU, figures are added up, unless a field says otherwise.
_LARGER = {"merge": max}
_LOCAL = {"local": True}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.to_dict() if isinstance(value, Result) else value


class Result:
    def _values(self: Any) -> dict[str, Any]:
        derived = [name for name in dir(type(self)) if isinstance(getattr(type(self), name), property)]
        return {
            name: getattr(self, name) for name in [*(one.name for one in fields(self) if one.repr), *derived]
        }

    def to_dict(self) -> dict[str, Any]:
        """Every field, as plain values that `json` can write."""
        return {name: _plain(value) for name, value in self._values().items()}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # IPython's text for it, also inside a list. An inherited one would lose to the dataclass's repr.
        cls._repr_pretty_ = lambda self, printer, _: printer.text(str(self))  # type: ignore[attr-defined]

    def __str__(self) -> str:
        def show(name: str, value: object) -> str:
            label = name.removesuffix("_bytes").replace("_", " ")
            if name.endswith("bytes") and isinstance(value, int):
                return show_bytes(value) if name == "bytes" else f"{label} {show_bytes(value)}"
            return f"{value:.3f} s" if name == "seconds" else f"{label} {printable(str(value))}"

        values = self._values().items()
        return ", ".join(show(*one) for one in values if not isinstance(one[1], dict | list | None))


@dataclass(frozen=True)
class ModelSize(Result):
    """One model on one device. `bytes` is its parameters and buffers."""

    bytes: int = 0
    gradient_bytes: int | None = None
    optimizer_bytes: int | None = None


@dataclass(frozen=True)
class TensorSize(Result):
    """`bytes` is all of the storage that the tensor keeps alive, and `name` the path to it."""

    bytes: int
    shape: tuple[int, ...]
    dtype: str
    name: str | None
    device: str = field(metadata=_LOCAL)

    def __str__(self) -> str:
        return printable(
            f"{show_bytes(self.bytes):>10}  {self.dtype} {list(self.shape)}  {self.name or ''}".rstrip()
        )


@dataclass(frozen=True)
class Usage(Result):
    """Allocated bytes during one call."""

    start_bytes: int
    peak_bytes: int
    end_bytes: int


@dataclass
class Profile(Result):
    """One call, filled in when it ends. Its own sizes are the sums over `devices`."""

    name: str
    seconds: float = 0.0
    devices: dict[str, Usage] = field(default_factory=dict)

    @property
    def start_bytes(self) -> int:
        return sum(usage.start_bytes for usage in self.devices.values())

    @property
    def peak_bytes(self) -> int:
        return sum(usage.peak_bytes for usage in self.devices.values())

    @property
    def end_bytes(self) -> int:
        return sum(usage.end_bytes for usage in self.devices.values())

    @property
    def retained_bytes(self) -> int:
        return self.end_bytes - self.start_bytes

    def _repr_html_(self) -> str:
        rows = [
            [
                name,
                *map(
                    show_bytes,
                    (one.start_bytes, one.peak_bytes, one.end_bytes, one.end_bytes - one.start_bytes),
                ),
            ]
            for name, one in self.devices.items()
        ]
        return html_table(
            [["device", "start", "peak", "end", "retained"], *rows], f"{self.name}: {self.seconds:.3f} s"
        )


@dataclass
class CallProfile(Profile, Generic[T]):
    """A profile with what the function returned."""

    result: T = field(kw_only=True, repr=False)


@dataclass(frozen=True)
class ScopeSummary(Result):
    """All calls of a scope on one device. Start and end are those of the last call."""

    calls: int = field(metadata=_LARGER)
    seconds: float = field(metadata=_LARGER)
    start_bytes: int
    peak_bytes: int
    end_bytes: int
    retained_bytes: int
    #: What it allocates piles up, and is still held. Loading a model does so too.
    keeping: bool = field(metadata=_LARGER)
    #: It is where a leak allocates.
    leaking: bool = field(metadata=_LARGER)


@dataclass(frozen=True)
class Leak(Result):
    """A line whose tensors pile up step after step. What could not be found is None."""

    file: str | None
    line: int | None
    function: str | None
    code: str | None
    bytes_per_step: int
    bytes_per_second: int
    #: Of the device's growth, from 0 to 1.
    share: float
    #: The path to what keeps the tensors, and what kind of thing that is.
    holder: str | None
    holder_is: str | None
    keeps_graph: bool
    cure: str | None
    device: str = field(metadata=_LOCAL)
    scope: str | None = None

    def rate(self) -> str:
        return f"{show_bytes(self.bytes_per_step).replace('.0 ', ' ')} a step"

    def details(self) -> list[str]:
        place = f"{self.file}:{self.line} in {self.function}" + (f": {self.code}" if self.code else "")
        graph = ", which keeps autograd graphs" if self.keeps_graph else ""
        rows = {
            "allocated at": place if self.file else "no line is known: no Python stack was kept for it",
            "held by": f"{self.holder}, {self.holder_is}{graph}" if self.holder else "no holder was found",
            "cure": self.cure,
            "explains": f"{self.share:.0%} of the growth" if self.file or self.holder else None,
        }
        return [f"  {label:14}{printable(text)}" for label, text in rows.items() if text]

    def __str__(self) -> str:
        return "\n".join([f"A leak of {self.rate()} on {self.device}.", *self.details()])


@dataclass(frozen=True)
class DeviceSummary(Result):
    framework: str
    allocated_bytes: int | None
    reserved_bytes: int | None
    peak_bytes: int
    mean_bytes: int = field(metadata=_LOCAL)
    fragmented_bytes: int | None = None
    retries: int | None = None
    ooms: int = 0
    models: dict[str, ModelSize] = field(default_factory=dict)
    scopes: dict[str, ScopeSummary] = field(default_factory=dict)
    #: A running count of whatever repeats, and the lowest allocated bytes between the latest of them.
    steps: int | None = field(default=None, metadata=_LARGER)
    floor_bytes: int | None = None
    #: What runs out before the device does: `pool`, `fraction`, or the scheduler that gave a share.
    limit_bytes: int | None = field(default=None, metadata={"merge": min})
    limit_source: str | None = field(default=None, metadata={"merge": min})
    #: Fastest first.
    leaks: list[Leak] = field(default_factory=list)
    #: Enough steps were seen to tell whether it leaks.
    judged: bool = field(default=False, metadata={"merge": min})
    #: What it could still allocate on top of its peak.
    room_bytes: int | None = field(default=None, metadata=_LOCAL)
