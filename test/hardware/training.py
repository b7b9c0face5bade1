"""PyTorch's cases that need no daemon. Each prints `ok` or `FAIL`, with its figures."""

import gc
import importlib.util
import sys
import time
import traceback

import gpumem

if importlib.util.find_spec("torch") is None:
    print("  skip: not installed")
    sys.exit()

import torch
from torch import nn

MiB = 2**20
DEVICE = "cuda"
LIMIT = 2048 * MiB


def mlp():
    return nn.Sequential(
        nn.Linear(256, 2048), nn.ReLU(), nn.Linear(2048, 2048), nn.ReLU(), nn.Linear(2048, 256)
    )


def convolutional():
    blocks = [(nn.Conv2d(32, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU()) for _ in range(12)]
    return nn.Sequential(*(layer for block in blocks for layer in block))


def transformer():
    # With dropout the CPU keeps whole attention matrices, and a GPU does not.
    layers = [nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True) for _ in range(4)]
    return nn.Sequential(*layers)


def loss(output):
    return output.square().mean()


def trainer(make_model, *shape):
    model = make_model().to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters())

    def step(batch_size=64):
        optimizer.zero_grad()
        loss(model(torch.randn(batch_size, *shape, device=DEVICE))).backward()
        optimizer.step()

    return step


def allocated():
    gc.collect()
    torch.cuda.empty_cache()
    return torch.cuda.memory_allocated()


def hunt():
    step, kept = trainer(mlp, 256), []
    for _ in range(300):
        step()
        time.sleep(0.01)  # A hunt takes 2% of the time, so it needs seconds as well as steps.
        line = sys._getframe().f_lineno + 1
        kept.append(torch.ones(MiB // 4, device=DEVICE))
    found = [(one.line, one.holder, round(one.bytes_per_step / MiB, 1)) for one in gpumem.get_summary().sites]
    assert found == [(line, "kept", 1)], f"found {found}, expected 1 MiB a step at line {line}"
    return f"line {line}, held by kept"


def kept_graph():
    model, losses = mlp().to(DEVICE), []
    leaks = gpumem.find_leaks(lambda: losses.append(loss(model(torch.randn(64, 256, device=DEVICE)))))
    assert leaks and all("losses" in str(one.holder) and one.keeps_graph for one in leaks), leaks
    gpumem.assert_no_leak(trainer(mlp, 256))
    return "found, and nothing in a healthy step"


def own_peak():
    step = trainer(mlp, 256)
    torch.cuda.reset_peak_memory_stats()
    torch.empty(1024 * MiB, dtype=torch.uint8, device=DEVICE)
    before = torch.cuda.max_memory_allocated()
    gpumem.profile_call(step)
    gpumem.find_leaks(step)
    gpumem.clear()
    after = torch.cuda.max_memory_allocated()
    assert after == before, f"max_memory_allocated() went from {before} to {after}"
    with gpumem.profile_context("reset") as profile:
        torch.empty(256 * MiB, dtype=torch.uint8, device=DEVICE)
        torch.cuda.reset_peak_memory_stats()
    rise = profile.peak_bytes - profile.start_bytes
    assert rise >= 256 * MiB, f"the program's reset left the scope a peak of {rise} bytes"
    return "max_memory_allocated() is left alone"


def estimate(make_model, batch_size, *shape):
    expected = gpumem.estimate(make_model, lambda: torch.randn(batch_size, *shape), loss, torch.optim.Adam)
    trainer(make_model, *shape)(2)  # cuBLAS keeps a workspace from its first use.
    before = allocated()
    step = trainer(make_model, *shape)
    step(batch_size)
    torch.cuda.reset_peak_memory_stats()
    step(batch_size)
    real = torch.cuda.max_memory_allocated() - before
    figures = f"{expected.peak_bytes / MiB:.0f} MiB, and the real peak is {real / MiB:.0f} MiB"
    assert abs(expected.peak_bytes - real) <= 0.1 * real, figures
    return figures


def largest_batch():
    step, trials = trainer(mlp, 256), []

    def fits(batch_size):
        allocated()
        try:
            step(batch_size)
        except torch.cuda.OutOfMemoryError:
            return False
        return True

    step()
    before = allocated()
    torch.cuda.set_per_process_memory_fraction(LIMIT / torch.cuda.mem_get_info()[1])
    found = gpumem.max_batch_size(lambda batch_size: (trials.append(batch_size), step(batch_size)))
    assert allocated() <= before + 16 * MiB, "it left memory behind"
    assert not any(one.ooms for one in gpumem.get_summary().devices.values()), "it left an OOM count behind"
    assert fits(found), f"{found} does not fit"
    assert not fits(int(found / 0.95) + 1), f"{found} is not within 5% of the largest"
    assert len(trials) <= 6, f"it tried {trials}"
    return f"{found}, in {len(trials)} trials"


CASES = {
    "the hunt": hunt,
    "a kept graph": kept_graph,
    "the program's own peak": own_peak,
    "estimate of an MLP": lambda: estimate(mlp, 8192, 256),
    "estimate of a convolutional net": lambda: estimate(convolutional, 32, 32, 64, 64),
    "estimate of a transformer": lambda: estimate(transformer, 32, 256, 256),
    "max_batch_size": largest_batch,  # Last, since its limit stays.
}


def main():
    if not torch.cuda.is_available():
        print("  skip: no GPU")
        return 0
    gpumem.start()
    failures = 0
    for name, case in CASES.items():
        try:
            print(f"  ok   {name}: {case()}")
        except Exception as error:
            failures += 1
            print(f"  FAIL {name}: {error if type(error) is AssertionError else traceback.format_exc()}")
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
