"""`python -m gpumem` must be `python`, as far as the program can tell."""

import json
import signal

import pytest

from support import python

PROGRAM = """
import atexit, pickle, sys
import sibling
class Mine: pass
atexit.register(lambda: print(len(pickle.dumps(Mine()))))
print(__name__, __file__, sys.argv, sys.path[0], sorted(globals()))
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "app").mkdir()
    for name, text in {
        "sibling.py": "",
        "app/sibling.py": "",
        "app/train.py": PROGRAM,
        "app/__main__.py": PROGRAM,
        "fails.py": "def step():\n    1 / 0\nstep()",
        "broken.py": "def (",
    }.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    "arguments",
    [
        ["app/train.py", "--watchdog", "-m", "a b"],
        ["app", "x"],
        ["-m", "app.train", "x"],
        ["-c", "import sys; print(sys.argv, repr(sys.path[0])); sys.exit(7)", "x"],
        ["-c", "import sys; sys.exit('why')"],
        ["fails.py"],
        ["broken.py"],
    ],
    ids=" ".join,
)
def test_a_program_runs_as_it_does_without(folder, arguments):
    plain, wrapped = python(*arguments, cwd=folder), python("-m", "gpumem", *arguments, cwd=folder)
    assert plain.stdout or plain.returncode
    own, _, summary = wrapped.stderr.partition("gpumem: cpu (resident): ")
    assert summary.endswith("Not judged for leaks: that takes 16 steps, and it took 0.\n")
    assert (wrapped.returncode, wrapped.stdout, own) == (
        plain.returncode,
        plain.stdout,
        plain.stderr,
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nothing to run"),
        (["-m"], "nothing to run"),
        (["--x"], "unknown option --x"),
        (["no.py"], "no.py"),
        (["explain", "job.log"], "For explain, install the gpumem command"),
        (["--summary"], "needs a file"),
        (["--summary", "train.py"], "would overwrite train.py"),
        (["--summary", "no/such.json", "train.py"], "cannot write"),
    ],
)
def test_wrong_usage_gets_one_line(arguments, cause):
    done = python("-m", "gpumem", *arguments)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert cause in line


def test_help_explains_each_option():
    done = python("-m", "gpumem", "--help")
    usage, *lines = done.stdout.splitlines()
    explained = [line.split()[0] for line in lines if line.startswith("  --")]
    assert (done.returncode, done.stderr) == (0, "")
    assert explained == [word.strip("[]") for word in usage.split() if word.startswith("[--")]


@pytest.mark.parametrize("flags", [[], ["--watchdog"]])
def test_even_the_shortest_program_reports(daemon, flags):
    assert python("-m", "gpumem", *flags, "-c", "pass").stderr == ""
    assert daemon.accept().next("report")["accepts_cleanup"] is bool(flags)


@pytest.mark.parametrize(("code", "exit_code"), [("pass", 0), ("1 / 0", 1), ("raise SystemExit(7)", 7)])
def test_a_summary_says_that_the_program_failed(tmp_path, code, exit_code):
    python("-m", "gpumem", "--summary", tmp_path / "run.json", "-c", code)
    assert json.loads((tmp_path / "run.json").read_text())["exit_code"] == exit_code


KILLED = """
import os, pathlib, signal, sys, time, torch
from gpumem import _ending
_ending.STANDING_SECONDS = 0
log = pathlib.Path("log")
sys.stderr = log.open("w", buffering=1)
model, kept = torch.nn.Linear(64, 64), []
while "held by" not in log.read_text():
    kept.append(model(torch.ones(64, 64)).detach())
    time.sleep(0.01)
_ending.current().on_report()
os.kill(os.getpid(), signal.SIGTERM)
"""


def test_a_job_that_is_killed_has_printed_its_leak_once(tmp_path):
    (tmp_path / "train.py").write_text(KILLED)
    assert python("-m", "gpumem", "--leaks", "train.py", cwd=tmp_path).returncode == -signal.SIGTERM
    head, place, holder, _cure, _share = (tmp_path / "log").read_text().splitlines()
    assert head.startswith("gpumem: this may be a leak of 16 KiB a step.")
    assert "train.py:9 in <module>" in place
    assert "kept, a list of" in holder
