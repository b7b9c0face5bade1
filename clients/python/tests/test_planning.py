"""`estimate` and `max_batch_size`, against the peaks that PyTorch's profiler sees in real steps."""

import itertools
import json
from types import SimpleNamespace

import pytest
import torch
from torch import nn

import gpumem
from gpumem import _estimate
from standins import MiB


def convolutions():
    blocks = [
        (nn.Conv2d(a, b, 3, padding=1), nn.BatchNorm2d(b), nn.ReLU())
        for a, b in ((3, 32), (32, 32), (32, 32))
    ]
    return nn.Sequential(*itertools.chain(*blocks), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10))


def transformer():
    layer = nn.TransformerEncoderLayer(128, 4, 512, batch_first=True)
    return nn.Sequential(nn.Embedding(1000, 128), nn.TransformerEncoder(layer, 2), nn.Linear(128, 1000))


def mlp():
    return nn.Sequential(
        nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 1024), nn.GELU(), nn.Linear(1024, 10)
    )


MODELS = {
    "mlp": (mlp, lambda size=1024: torch.randn(size, 256)),
    "convolutions": (convolutions, lambda size=16: torch.randn(size, 3, 32, 32)),
    "transformer": (transformer, lambda size=8: torch.randint(1000, (size, 64))),
}


def loss(output):
    return output.square().mean()


def make_step(kind, sizes):
    model = MODELS[kind][0]()
    optimizer = torch.optim.Adam(model.parameters())

    def step(*size):
        sizes.extend(size)
        optimizer.zero_grad()
        loss(model(MODELS[kind][1](*size))).backward()
        optimizer.step()

    return step


def real_peak(kind, *size):
    with torch.profiler.profile(profile_memory=True) as profiler:
        step = make_step(kind, [])
        step(*size), step(*size)
    events = [one for one in profiler.profiler.kineto_results.events() if one.name() == "[memory]"]
    return max(itertools.accumulate(one.nbytes() for one in sorted(events, key=lambda one: one.start_ns())))


@pytest.mark.parametrize("kind", MODELS)
def test_an_estimate_is_within_a_tenth_of_the_real_peak(kind):
    guess, real = gpumem.estimate(*MODELS[kind], loss=loss, optimizer=torch.optim.Adam), real_peak(kind)
    print(kind, guess.peak_bytes / real, guess, sep="\n")
    assert guess.peak_bytes == pytest.approx(real, rel=0.1)
    assert guess.weight_bytes == gpumem.model_size(MODELS[kind][0]())["cpu"].bytes
    assert guess.optimizer_bytes == pytest.approx(2 * guess.gradient_bytes, rel=0.01)


def test_beside_an_h100_an_estimate_has_the_peak_that_one_measured(patch):
    h100 = SimpleNamespace(multi_processor_count=132, max_threads_per_multi_processor=2048)
    patch(_estimate, "_nvidia_gpu", lambda _: h100)

    def make():
        sizes = itertools.pairwise((256, 2048, 2048, 256))
        return nn.Sequential(*itertools.chain(*((nn.Linear(*size), nn.ReLU()) for size in sizes)))[:-1]

    guess = gpumem.estimate(
        make, lambda: torch.randn(8192, 256), lambda y: y.square().mean(), torch.optim.Adam
    )
    assert guess.peak_bytes == pytest.approx(406 * MiB, rel=0.01)


def test_a_model_beyond_any_memory_is_estimated_by_module_and_leaves_no_trace():
    gpumem.start()
    state, width = torch.get_rng_state(), 2**19

    def make():
        return nn.Sequential(nn.Linear(width, width, bias=False), nn.ReLU()).half().cuda()

    guess = gpumem.estimate(make, lambda: torch.ones(4, width, dtype=torch.half, device="cuda"), loss=loss)
    assert (guess.weight_bytes, guess.gradient_bytes, guess.optimizer_bytes) == (2**39, 2**39, 0)
    linear = guess.modules["0"]
    assert (linear.activation_bytes, linear.backward_peak_bytes) == (8 * width, guess.peak_bytes)
    assert "weight 512.0 GiB" in str(guess) and "come on top" in str(guess)
    assert gpumem.estimate(make, lambda: (torch.ones(4, width).half(),)).gradient_bytes == 0
    assert torch.equal(state, torch.get_rng_state()) and gpumem.get_summary().devices["cpu"].steps is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((mlp(), print), "not a model"),
        ((lambda real=mlp(): real, print), "real weights"),  # noqa: B008
        ((mlp, torch.ones(1)), "make_batch must be a function"),
        ((*MODELS["mlp"], nn.CrossEntropyLoss()), "loss gets the output alone"),
        ((*MODELS["mlp"], lambda output: output), "must give a scalar"),
        ((*MODELS["mlp"], lambda output: output[output > 0].sum()), "needs the values"),
    ],
)
def test_estimate_says_what_is_wrong(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        gpumem.estimate(*arguments)


@pytest.mark.parametrize(("kind", "limit"), [("mlp", 40), ("mlp", 64), ("transformer", 48)])
def test_the_largest_batch_on_the_cpu(kind, limit):
    sizes = []
    answer = gpumem.max_batch_size(make_step(kind, sizes), limit=f"{limit}MiB")
    assert (answer in sizes, len(sizes) <= 6) == (True, True), sizes
    assert real_peak(kind, answer) <= 1.01 * limit * MiB < real_peak(kind, int(1.05 * answer) + 2)


@pytest.mark.parametrize(
    ("largest", "level"), [*((one, 0) for one in (1, 3, 7, 150, 30000)), (20, 0.3), (150, 0.3)]
)
def test_the_largest_batch_on_a_gpu_leaves_nothing_behind(gpu, daemon, largest, level):
    sizes, room = [], gpu.total - gpu.allocated

    @gpumem.profile_function
    def step(size):
        sizes.append(size)
        if size > largest:
            gpu.ooms, gpu.retries = gpu.ooms + 1, gpu.retries + 1
            raise torch.OutOfMemoryError("CUDA out of memory")
        gpu.spike(int(room * max(level, 0.975 * size / largest)))

    gpumem.start()
    answer = gpumem.max_batch_size(step)
    assert 0.95 * largest <= answer <= largest and answer in sizes and len(sizes) <= 6, sizes
    gpumem.stop()
    *_, last = messages = list(map(json.loads, daemon.accept().lines))
    assert {one["type"] for one in messages} == {"report"} and gpu.reserved == gpu.allocated
    assert [last["devices"][0][key] for key in ("ooms", "retries", "peak_bytes")] == [0, 0, 100 * MiB]


def test_max_batch_size_says_what_is_wrong():
    step = make_step("mlp", [])
    with pytest.raises(ValueError, match="give a limit"):
        gpumem.max_batch_size(step)
    with pytest.raises(ValueError, match="such as '8GiB', not 'much'"):
        gpumem.max_batch_size(step, "much")
    with pytest.raises(MemoryError, match="not even a batch of 1"):
        gpumem.max_batch_size(step, MiB)
    with pytest.raises(ValueError, match="measured nothing"):
        gpumem.max_batch_size(lambda _: None, MiB)
    with pytest.raises(ZeroDivisionError):
        gpumem.max_batch_size(lambda _: 1 / 0, MiB)


def test_a_list_of_modules_has_its_members_figures():
    class Stack(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList([nn.Linear(8, 16), nn.Linear(16, 32)])

        def forward(self, x):
            return self.layers[1](self.layers[0](x))

    guess = gpumem.estimate(Stack, lambda: torch.ones(4, 8), loss=loss)
    assert guess.modules["layers"] == guess.modules["Stack"]


def test_a_wrong_shape_is_raised_and_not_also_logged(caplog, monkeypatch):
    monkeypatch.setattr(torch._subclasses.fake_tensor.log, "handlers", [caplog.handler])
    with pytest.raises(RuntimeError, match="same reduction dim"):
        gpumem.estimate(mlp, lambda: torch.ones(3, 3))
    assert not caplog.records
