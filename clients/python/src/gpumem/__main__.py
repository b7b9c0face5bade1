"""`python -m gpumem`: runs a program as `python` would, with reporting on."""

import atexit
import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import BuiltinImporter, SourceFileLoader, SourcelessFileLoader
from types import ModuleType, TracebackType
from typing import Any, NoReturn

from . import start
from ._current import current
from ._ending import Ending
from ._scopes import note_exception

USAGE = (
    "usage: python -m gpumem [--leaks] [--summary FILE] [--watchdog] "
    "(SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]"
)
HELP = f"""{USAGE}

Runs a program as python would, and prints where its memory went and any leak.

  --leaks         look for leaks from the first step, and exit with 3 on one
  --summary FILE  also write the summary as JSON, for gpumem compare
  --watchdog      empty the framework's cache when the card is nearly full

With GPUMEM_SOCKET set, it reports to that daemon instead of printing."""
# Of the gpumem command, which someone who has only this package may look for here.
_COMMANDS = {"serve", "info", "monitor", "run", "top", "analyze", "compare", "explain", "report", "diagnose"}

# What the interpreter itself calls. The public functions put the old __main__ back afterwards, which
# breaks pickling in threads and exit handlers that outlast the script's last line.
_run_as_main = vars(runpy)["_run_module_as_main"]


def _refuse(reason: str) -> NoReturn:
    atexit.unregister(Ending.report)
    print(f"gpumem: {reason}", file=sys.stderr)
    sys.exit(2)


def _put_first_on_path(entry: str, *, always: bool = False) -> None:
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = entry
    elif always:
        sys.path.insert(0, entry)


def _run_script(script: str, names: dict[str, Any]) -> None:
    path = os.path.join(os.getcwd(), script)
    if pkgutil.get_importer(path) is not None:  # A folder or zip file.
        _put_first_on_path(path, always=True)
        _run_as_main("__main__", alter_argv=False)
        return
    loader = (SourcelessFileLoader if path.endswith(".pyc") else SourceFileLoader)("__main__", path)
    try:
        source = loader.get_data(path)
    except OSError as error:
        if script in _COMMANDS:
            _refuse(f"this runs a script. For {script}, install the gpumem command with npm: see the README")
        _refuse(f"can't open file {path!r}: {error.strerror}")
    _put_first_on_path(os.path.dirname(os.path.realpath(path)))
    names.update(__file__=path, __cached__=None, __loader__=loader)
    code = loader.get_code("__main__") if path.endswith(".pyc") else None
    exec(code or compile(source, path, "exec"), names)


def _run(arguments: list[str]) -> None:
    first, *rest = arguments
    program = sys.modules["__main__"] = ModuleType("__main__")
    vars(program).update(__builtins__=builtins, __annotations__={}, __loader__=BuiltinImporter)
    if not first.startswith("-"):
        sys.argv[:] = arguments
        _run_script(first, vars(program))
        return
    option, (target, *rest) = first[:2], [first[2:], *rest] if first[2:] else rest
    sys.argv[:] = [option, *rest]
    if option == "-m":
        _run_as_main(target)
    else:
        _put_first_on_path("")
        exec(compile(target, "<string>", "exec"), vars(program))


def _hide_own_frames(trace: TracebackType | None) -> None:
    """The exception goes on to the interpreter, which knows the exit code, but prints without us."""
    while trace is not None and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    hook = sys.excepthook

    def print_once(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        sys.excepthook = hook
        hook(kind, error.with_traceback(trace), trace)

    sys.excepthook = print_once


def _options(arguments: list[str]) -> dict[str, str]:
    """Takes them off the front. What follows the script is the script's."""
    options = {}
    while arguments and arguments[0].startswith("-") and arguments[0][:2] not in ("-m", "-c"):
        name, has_value, value = arguments.pop(0).partition("=")
        if name in ("-h", "--help"):
            print(HELP)
            sys.exit()
        if name == "--":
            break
        if name == "--summary" and not (value := value if has_value else "".join(arguments[:1])):
            _refuse(f"--summary needs a file; {USAGE}")
        if name == "--summary" and not has_value:
            arguments.pop(0)
        elif name != "--summary" and (has_value or name not in ("--leaks", "--watchdog")):
            _refuse(f"unknown option {name}{has_value}{value}; {USAGE}")
        options[name] = value
    if options.get("--summary", "").endswith(".py"):
        _refuse(f"--summary would overwrite {options['--summary']}; {USAGE}")
    if arguments in ([], ["-m"], ["-c"]):
        _refuse(f"nothing to run; {USAGE}")
    return options


def _summary_path(given: str | None) -> str | None:
    path = given and os.path.abspath(given)  # The program may change its folder.
    if path and (
        os.path.isdir(path) or not os.access(path if os.path.exists(path) else os.path.dirname(path), os.W_OK)
    ):
        _refuse(f"--summary cannot write {path!r}")
    return path


def main(arguments: list[str]) -> None:
    options = _options(arguments)
    ending = Ending(_summary_path(options.get("--summary")), is_asked="--leaks" in options)
    current().hunter.is_asked |= ending.is_asked
    start(watchdog="--watchdog" in options)
    try:
        _run(arguments)
    except SystemExit as end:
        if end.code not in (0, None):
            ending.exit_code = end.code if isinstance(end.code, int) else 1
            raise
    except BaseException as error:
        ending.exit_code = 130 if isinstance(error, KeyboardInterrupt) else 1
        note_exception(error)
        _hide_own_frames(error.__traceback__)
        raise
    ending.exit_if_leaked()


if __name__ == "__main__":
    main(sys.argv[1:])
