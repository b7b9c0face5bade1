"""Predicts a step's memory from a run on fake tensors, which have shapes and no data."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from . import _arguments
from ._current import current
from ._meter import Meter
from ._results import Result
from ._text import Rows, html_table, show_bytes, table

_SHOWN_MODULES = 24
#: From the launch rules of PyTorch's CUDA reductions.
_SUM_ROWS, _SUM_BYTES_A_VALUE, _SUM_BYTES_A_THREAD = 1024, 8, 512
_ON_TOP = "The allocator's cache and the CUDA context (0.6 to 0.8 GiB) come on top."


@dataclass(frozen=True)
class ModuleEstimate(Result):
    """A module, with those inside it. A peak is of the whole step, while that module ran."""

    weight_bytes: int
    #: What its forward pass left allocated: its output, and what it saved for the backward pass.
    activation_bytes: int
    forward_peak_bytes: int
    backward_peak_bytes: int


@dataclass(frozen=True)
class Estimate(Result):
    """Not all parts are alive at once, and an optimizer needs working space, so the peak is not their sum."""

    weight_bytes: int
    gradient_bytes: int
    optimizer_bytes: int
    #: The batch, and what the forward pass and the loss leave allocated.
    activation_bytes: int
    peak_bytes: int
    #: By the names of `named_modules()`, with the model's class for the model itself.
    modules: dict[str, ModuleEstimate] = field(default_factory=dict)

    def _rows(self) -> Rows:
        names = list(self.modules)
        while len(names) > _SHOWN_MODULES and (depth := max(name.count(".") for name in names)):
            names = [name for name in names if name.count(".") < depth]
        rows = [[name, *map(show_bytes, self.modules[name].to_dict().values())] for name in names]
        return [["module", "weights", "activations", "forward peak", "backward peak"], *rows]

    def __str__(self) -> str:
        return "\n".join([super().__str__(), *table(self._rows(), "  "), _ON_TOP])

    def _repr_html_(self) -> str:
        return f"{html_table(self._rows(), super().__str__())}<p>{_ON_TOP}</p>"


class _Modules:
    """Gives each operator to the modules that run it, and each node of the graph to those that made it."""

    def __init__(self, torch: Any, model: Any, meter: Meter) -> None:
        self._autograd, self._meter = torch._C._autograd, meter
        self._node = torch._C._current_autograd_node
        self._open: list[tuple[str, int]] = []
        self._makers: dict[int, list[str]] = {}
        self._next_node = self._autograd._get_sequence_nr()
        self.figures: dict[str, list[int]] = {}
        #: Innermost first.
        self._containers: list[str] = []
        for path, module in model.named_modules():
            if isinstance(module, torch.nn.ModuleList | torch.nn.ModuleDict):
                self._containers.insert(0, path)
            name = path or type(model).__name__
            self.figures[name] = [meter.size([*module.parameters(), *module.buffers()]), 0, 0, 0]
            module.register_forward_pre_hook(lambda *_, name=name: self._enter(name))
            module.register_forward_hook(lambda *_: self._leave(), always_call=True)
        meter.after_operator = self._see

    def _assign_nodes(self) -> None:
        first, self._next_node = self._next_node, self._autograd._get_sequence_nr()
        self._makers |= dict.fromkeys(range(first, self._next_node), [name for name, _ in self._open])  # noqa: RUF024

    def _enter(self, name: str) -> None:
        self._assign_nodes()
        self._open.append((name, self._meter.allocated))

    def _leave(self) -> None:
        self._assign_nodes()
        name, before = self._open.pop()
        if self._node() is None:  # Or else a checkpoint is computed again.
            self.figures[name][1] += max(0, self._meter.allocated - before)

    def _see(self, output: object) -> None:
        node = self._node()
        names = (
            [name for name, _ in self._open] if node is None else self._makers.get(node._sequence_nr(), [])
        )
        column = 2 if node is None else 3
        for name in names:
            self.figures[name][column] = max(self.figures[name][column], self._meter.allocated)

    def results(self) -> dict[str, ModuleEstimate]:
        for name in self._containers:  # A ModuleList is never called, so it has its members' figures.
            members = [one for path, one in self.figures.items() if path.rpartition(".")[0] == name]
            if members and not any(self.figures[name][1:]):
                _, kept, forward, backward = zip(*members, strict=True)
                self.figures[name][1:] = sum(kept), max(forward), max(backward)
        return {name: ModuleEstimate(*figures) for name, figures in self.figures.items() if any(figures)}


def _forward(model: Any, batch: Any) -> Any:
    if isinstance(batch, Mapping):
        return model(**batch)
    return model(*batch) if isinstance(batch, tuple) else model(batch)


def _without_gpu(torch: Any) -> Any:
    """Where there is none, what the program puts on a GPU stays on the CPU."""

    def on_cpu(value: object) -> object:
        return "cpu" if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value

    class Mode(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if function is torch.Tensor.cuda:
                return args[0]
            return function(*map(on_cpu, args), **{name: on_cpu(one) for name, one in (kwargs or {}).items()})

    return contextlib.nullcontext() if torch.cuda.is_available() else Mode()


@contextlib.contextmanager
def _faking(torch: Any) -> Iterator[None]:
    fakes = import_module("torch._subclasses.fake_tensor")

    def swap(one: Any, other: Any) -> None:
        """`half()` and `to()` swap a model's weights. PyTorch refuses for fake ones, which it refers to."""
        one.__dict__, other.__dict__ = other.__dict__, one.__dict__
        torch._C._swap_tensor_impl(one, other)

    # It logs its own traceback of an error, such as a wrong shape, that it then raises.
    was_silent, fakes.log.disabled = fakes.log.disabled, True
    real_swap, torch.utils.swap_tensors = torch.utils.swap_tensors, swap
    try:
        with (
            current().unseen(),
            warnings.catch_warnings(),
            torch.random.fork_rng(devices=[]),
            fakes.FakeTensorMode(allow_non_fake_inputs=True),
            _without_gpu(torch),
        ):
            warnings.filterwarnings("ignore", "Accessing the data pointer of FakeTensor")  # From deepcopy.
            yield
    except (fakes.DataDependentOutputException, fakes.DynamicOutputShapeException) as error:
        reason = f"{error.func} needs the values of a tensor, and fake ones have none"
        raise ValueError(f"this step cannot be estimated: {reason}") from error
    finally:
        torch.utils.swap_tensors, fakes.log.disabled = real_swap, was_silent


def estimate(
    make_model: Callable[[], Any],
    make_batch: Callable[[], Any],
    loss: Callable[[Any], Any] | None = None,
    optimizer: Callable[[Any], Any] | None = None,
) -> Estimate:
    """The memory of one step, with no GPU and no weights allocated. Without a loss it is inference.

    `make_batch()` gives the model's input: a tuple is its arguments, and a dict its keywords. `loss(output)`
    gives a scalar, and `optimizer(parameters)` an optimizer.
    """
    torch = _arguments.pytorch("estimate")
    if isinstance(make_model, torch.nn.Module):
        raise TypeError("make_model must be a function such as `lambda: Net()`, not a model")
    _arguments.function(make_model, "make_model", "builds the model")
    _arguments.function(make_batch, "make_batch", "gives the model's input")
    if loss is not None:
        _arguments.function(loss, "loss", "gives a scalar from the model's output")
        if isinstance(loss, torch.nn.modules.loss._Loss) and type(loss).__module__.startswith("torch."):
            raise TypeError("loss gets the output alone: pass `lambda output: criterion(output, target)`")
    if optimizer is not None:
        _arguments.function(optimizer, "optimizer", "builds an optimizer from the parameters")
        import_module("torch._dynamo")  # An optimizer imports it, and its import must not be faked.
    with _faking(torch):
        model = make_model()
        if not isinstance(model, torch.nn.Module):
            raise TypeError(f"make_model() must give a torch.nn.Module, not {type(model).__name__}")
        if not all(map(torch._subclasses.fake_tensor.is_fake, model.parameters())):
            raise ValueError("make_model() must build a new model, not give one with real weights")
        with torch.set_grad_enabled(bool(loss or optimizer)):
            return _measure(torch, model, make_batch, loss, optimizer)


def _scalar(torch: Any, meter: Meter, output: Any, loss: Callable[[Any], Any] | None) -> Any:
    value = loss(output) if loss else getattr(output, "loss", None)
    value = meter.tensors(output)[0].sum() if value is None and not loss else value
    if not isinstance(value, torch.Tensor) or value.numel() != 1:
        found = f"the shape {tuple(value.shape)}" if isinstance(value, torch.Tensor) else type(value).__name__
        raise ValueError(f"loss(output) must give a scalar tensor, not {found}")
    return value


def _nvidia_gpu(torch: Any) -> Any:
    return torch.version.cuda and torch.cuda.is_available() and torch.cuda.get_device_properties(0)


def _count_cuda_sums(torch: Any, meter: Meter, gpu: Any) -> None:
    """A sum over many rows, such as a bias's gradient, keeps partial sums: up to 132 MiB on an H100."""
    most = _SUM_BYTES_A_THREAD * gpu.multi_processor_count * gpu.max_threads_per_multi_processor

    def working_bytes(operator: Any, inputs: Any, output: Any) -> int:
        if operator is not torch.ops.aten.sum.dim_IntList:
            return 0
        summed = meter.tensors(inputs)[0]
        is_over_rows = output.shape[-1:] == summed.shape[-1:] and summed.numel() >= _SUM_ROWS * output.numel()
        return int(min(most, _SUM_BYTES_A_VALUE * summed.numel())) if is_over_rows else 0

    meter.working_bytes = working_bytes


def _measure(torch: Any, model: Any, make_batch: Any, loss: Any, make_optimizer: Any) -> Estimate:
    meter = Meter(torch)
    if gpu := _nvidia_gpu(torch):
        _count_cuda_sums(torch, meter, gpu)
    optimizer = make_optimizer(model.parameters()) if make_optimizer else None
    if make_optimizer and not isinstance(optimizer, torch.optim.Optimizer):
        raise TypeError(f"optimizer(parameters) must give an optimizer, not {type(optimizer).__name__}")
    meter.add([*model.parameters(), *model.buffers()])

    def step() -> int:
        model.zero_grad()
        before, batch = meter.allocated, make_batch()
        meter.add(batch)
        output = _forward(model, batch)
        value = _scalar(torch, meter, output, loss) if torch.is_grad_enabled() else None
        activations = meter.allocated - before
        del output
        if value is not None:
            value.backward()
        if optimizer:
            optimizer.step()
        return activations

    with meter.mode:
        step()  # It makes the optimizer's state and any lazy weights, which later steps start with.
        modules = _Modules(torch, model, meter)
        activations = step()
    return Estimate(
        weight_bytes=meter.size([*model.parameters(), *model.buffers()]),
        gradient_bytes=meter.size([one.grad for one in model.parameters()]),
        optimizer_bytes=meter.size(list(optimizer.state.values())) if optimizer else 0,
        activation_bytes=activations,
        peak_bytes=meter.peak,
        modules=modules.results(),
    )
