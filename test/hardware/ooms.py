"""Runs out of GPU memory in the way that its argument names. It knows nothing of gpumem."""

import sys
import time

import torch
from torch import nn

MiB, GiB = 2**20, 2**30
STEP_SECONDS = 0.1
LEAK_STEPS = 800

free, total = torch.cuda.mem_get_info()
model = nn.Sequential(nn.Linear(1024, 4096), nn.ReLU(), nn.Linear(4096, 1024)).cuda()
optimizer = torch.optim.Adam(model.parameters())


def take(size):
    return torch.empty(int(size), dtype=torch.uint8, device="cuda")


def step(rows=256):
    optimizer.zero_grad()
    output = model(torch.randn(rows, 1024, device="cuda"))
    output.square().mean().backward()
    optimizer.step()
    time.sleep(STEP_SECONDS)
    return output


def train(steps=20):
    for _ in range(steps):
        step()


def leak():
    predictions = []
    while True:
        output = step(free // LEAK_STEPS // 4096)
        predictions.append(output.detach().softmax(-1))  # leaks


def limit():
    torch.cuda.set_per_process_memory_fraction(2 * GiB / total)
    train()
    take(4 * GiB)


def fragmentation():
    torch.cuda.set_per_process_memory_fraction(4 * GiB / total)
    train()
    # Each freed block is split by a small tensor that stays, so that no block can go back to the driver.
    blocks = [take(256 * MiB) for _ in range(14)]
    blocks.clear()
    pairs = [(take(232 * MiB), take(24 * MiB)) for _ in range(14)]
    blocks += [small for _, small in pairs]
    pairs.clear()
    take(1 * GiB)


def too_large():
    train()
    weights = take(0.6 * total)
    train()
    take(weights.numel())


def hold():
    held = take(0.9 * free)
    print("held", held.numel(), flush=True)
    sys.stdin.read()


def neighbour():
    train()
    take(0.3 * total)


globals()[sys.argv[1]]()
