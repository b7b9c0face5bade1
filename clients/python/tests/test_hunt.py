"""When a hunt runs, what it finds, and what it leaves alone."""

import gc
import json
import random
import sys
import weakref
from collections import deque

import pytest
import torch
from torch import nn

import gpumem
from gpumem._current import current
from gpumem._hunt.staircase import Staircase
from standins import MiB
from support import PACKAGE, TESTS, output_of, python

X = torch.ones(8, 64)


@pytest.fixture
def model():
    gpumem.start()
    return nn.Linear(64, 64)


@pytest.fixture
def history(cuda, gpu, patch, monkeypatch):
    monkeypatch.setattr("gpumem._hunt.hunt._REST_FACTOR", 0)
    monkeypatch.setattr("gpumem._hunt.hunt._PAUSE_SECONDS", 60)  # The same steps on any machine.
    monkeypatch.setattr("gpumem._walk.MAX_OBJECTS", 20_000)
    return cuda.keep_stacks(patch)


def leak(model, history, steps, **options):
    for _ in range(steps):
        model(X)
        history.malloc(2 * MiB, **options)


def test_a_gpu_records_only_once_its_floor_rises_and_then_stops(model, history, daemon):
    gpumem.start()
    for _ in range(40):
        model(X)
    assert (history.calls, gpumem.get_summary().judged) == ([], True)
    leak(model, history, 200)
    assert history.calls == [("state", "state", "python"), ("state", None, "python")]
    summary = gpumem.get_summary()
    [site] = summary.sites
    assert (site.function, site.code, site.share) == ("leak", "history.malloc(2 * MiB, **options)", 1)
    assert "leaks 2 MiB a step. GPU 0 is full in about 250 steps (" in str(summary)
    assert "  held by       no holder was found" in str(summary)
    [sent] = daemon.accept().next("report", lambda one: one["devices"][0]["leaks"])["devices"][0]["leaks"]
    assert (sent["line"], sent["bytes_per_step"], "holder" in sent) == (site.line, 2 * MiB, False)


def test_blocks_without_a_stack_get_no_line(model, history):
    leak(model, history, 40, has_frames=False)
    [site] = gpumem.get_summary().sites
    assert (site.file, site.line, "no line is known" in str(site)) == (None, None, True)


@pytest.mark.parametrize("before", [0, 20])
def test_the_programs_own_recording_is_read_and_left_on(model, history, before):
    leak(model, history, before)
    torch.cuda.memory._record_memory_history(stacks="all")
    leak(model, history, 200)
    assert history.calls[-1] == ("all", "all", "all")
    assert gpumem.get_summary().sites[0].function == "leak"


def test_a_hunt_ends_when_the_steps_do(model, history, monkeypatch):
    leak(model, history, 12)
    assert (history.context, gpumem.get_summary().judged) == ("state", False)
    monkeypatch.setattr("gpumem._hunt._MAX_SECONDS", 0)
    current().hunter.expire()
    assert (history.context, gpumem.get_summary().judged) == (None, False)


def test_the_switch_keeps_lines_and_names_out(model, history, monkeypatch):
    monkeypatch.setenv("GPUMEM_HUNT", "0")
    leak(model, history, 40)
    [site] = gpumem.get_summary().sites
    assert (history.calls, site.file, site.holder) == ([], None, None)


def test_a_dict_of_lists_is_not_called_a_list():
    kept = {name: [] for name in "abc"}
    [found] = gpumem.find_leaks(lambda: [one.append(X + 1) for one in kept.values()] and None)
    assert found.holder.endswith("kept")
    assert found.holder_is == "a dict that holds a list of 20 tensors"


def test_find_leaks_names_the_line_and_leaves_no_mode_behind():
    def make_step():
        net, kept = nn.Linear(64, 64), []
        return lambda: kept.append(net(X).detach())

    [found] = gpumem.find_leaks(make_step())
    assert (found.holder.rpartition("make_step")[2], found.bytes_per_step) == (".<locals>.kept", 2048)
    assert (found.holder_is, torch._C._len_torch_dispatch_stack()) == ("a list of 20 tensors", 0)
    with pytest.raises(AssertionError, match=r"allocated at .*test_hunt.py") as caught:
        gpumem.assert_no_leak(make_step(), steps=8)
    assert caught.value.leaks[0].line == found.line
    recent = deque(maxlen=50)
    gpumem.assert_no_leak(lambda: recent.append(X + 1))


@pytest.mark.parametrize("arguments", [(None,), (print, 3), (print, "20")])
def test_find_leaks_refuses_wrong_arguments(arguments):
    with pytest.raises((TypeError, ValueError), match="must be"):
        gpumem.find_leaks(*arguments)


def train(steps, kept):
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(64, 64), nn.Dropout(), nn.LayerNorm(64))
    optimizer, outputs = torch.optim.AdamW(net.parameters()), []
    for _ in range(steps):
        optimizer.zero_grad()
        output = net(X)
        outputs.append(weakref.ref(output))
        kept.append(output.detach() + 1)
        output.square().mean().backward()
        optimizer.step()
        assert [one() for one in outputs[:-1]] == [None] * (len(outputs) - 1)
    return kept


def test_a_hunt_changes_no_result_and_keeps_no_tensor_alive(monkeypatch):
    plain = train(30, [])
    monkeypatch.setattr("gpumem._hunt.hunt._PAUSE_SECONDS", 0.002)
    gpumem.start()
    current().hunter.is_asked = True
    gc.disable()
    try:
        hunted = train(30, [])
    finally:
        gc.enable()
    assert all(map(torch.equal, plain, hunted))
    assert (current().steps.count, len(gpumem.get_summary().sites)) == (29, 1)


def test_a_hunt_may_start_and_end_on_either_side_of_inference_mode(model):
    kept = []
    for depths in [0, 1], [1, 0], [1, 2], [2, 1]:
        for depth, is_on in zip(depths, [True, False], strict=True):
            with torch.inference_mode() if depth else torch.no_grad():
                for _ in range(3):
                    with torch.inference_mode() if depth == 2 else torch.no_grad():
                        current().hunter.is_asked = is_on
                        kept.append(model(X))
                        if not is_on:
                            current().hunter.forget()
                    assert (X + 1).sum() == 1024
            assert (X + 1).sum() == 1024
    model(X)
    assert torch._C._len_torch_dispatch_stack() == 0


def test_a_fault_in_the_hunt_reaches_nobody_and_passes_nothing(model, monkeypatch):
    monkeypatch.setattr("gpumem._hunt.ledger.Ledger.update", lambda *_: 1 / 0)
    current().hunter.is_asked = True
    assert len([model(X) for _ in range(30)]) == 30
    assert not gpumem.get_summary().judged


@pytest.mark.parametrize("seed", range(20))
def test_a_staircase_tells_a_rise_from_noise_and_teeth(seed):
    chance = random.Random(seed)

    def rise(level):
        stairs = Staircase()
        for step in range(300):
            stairs.add(step, level(step))
        return stairs.rise(5)

    period, slope = chance.randrange(6, 140), chance.randrange(10, 100)
    assert rise(lambda _: chance.randrange(1000)) is None
    assert rise(lambda step: step % period) is None
    assert rise(lambda step: min(step, period)) is None
    assert rise(lambda step: slope * step + chance.randrange(100)).bytes_per_step == pytest.approx(
        slope, rel=0.1
    )


def test_a_plain_run_finds_a_leak_by_itself_and_keeps_its_exit_code(tmp_path):
    (tmp_path / "train.py").write_text("""
import torch
def main():
    model, kept = torch.nn.Linear(512, 512), []
    for _ in range(50):
        kept.append(model(torch.ones(512, 512)).detach())
main()
""")
    done = python("-m", "gpumem", "--summary=out.json", "train.py", cwd=tmp_path)
    assert (done.returncode, "model Linear: weights 1.0 MiB" in done.stderr) == (0, True)
    assert "train.py leaks 1 MiB a step.\n  allocated at  train.py:6 in main: kept.append(" in done.stderr
    assert json.loads((tmp_path / "out.json").read_text())["leaks"][0]["holder"] == "kept"


def test_one_rank_of_two_is_named(tmp_path):
    (tmp_path / "train.py").write_text("""
import os, torch
model, kept = torch.nn.Linear(64, 64), []
for _ in range(30):
    output = model(torch.ones(8, 64)).detach()
    if os.environ["RANK"] == "1":
        kept.append(output)
""")
    runs = [
        python("-m", "gpumem", "--leaks", "--summary", "out.json", "train.py", cwd=tmp_path, RANK=rank)
        for rank in "01"
    ]
    assert [one.returncode for one in runs] == [0, 3]
    assert "train.py (rank 1) leaks 2 KiB a step" in runs[1].stderr
    assert json.loads((tmp_path / "out.rank1.json").read_text())["role"] == "inference"


def test_the_injected_client_reaches_workers_and_runs_the_sitecustomize_that_it_hides(tmp_path, daemon):
    (tmp_path / "sitecustomize.py").write_text("print('theirs')")
    code = """
import sys, time, torch
class Slow:
    __len__, __getitem__ = lambda _: 1, lambda *_: time.sleep(1.5) or 1
print(list(torch.utils.data.DataLoader(Slow(), num_workers=1)), sys.modules["sitecustomize"].__file__)
"""
    path = f"{PACKAGE / 'inject'}:{PACKAGE / 'src'}:{tmp_path}:{TESTS}"
    assert output_of("-c", code, PYTHONPATH=path) == f"theirs\n[tensor([1])] {tmp_path}/sitecustomize.py\n"
    assert daemon.accept().next("report")["versions"]["python"] == sys.version.split()[0]
    assert daemon.accept().next("report", lambda report: "role" in report)["role"] == "dataloader"


def test_a_local_is_still_named_after_an_uncaught_exception(tmp_path):
    (tmp_path / "train.py").write_text(
        """import torch
def main():
    model, stats = torch.nn.Linear(64, 256).requires_grad_(False), {"outputs": []}
    for _ in range(20):
        stats["outputs"].append(model(torch.ones(8, 64)))
    raise RuntimeError
main()"""
    )
    done = python("-m", "gpumem", "--leaks", tmp_path / "train.py")
    assert done.returncode == 1
    assert "held by       stats['outputs'], a list of 20 tensors" in done.stderr
