"""What `python -m gpumem` prints and writes when the program has ended, and of a leak before that."""

import atexit
import json
import os
import sys
import threading
from math import inf
from time import monotonic

from ._current import current
from ._guard import guard
from ._summary import Summary, verdict

LEAK_EXIT_CODE = 3
#: A leak that has stood so long is printed at once, since a long job is often killed before its end.
STANDING_SECONDS = 30.0


def _speaker(rank: int | None) -> str:
    return "gpumem:" if rank is None else f"gpumem, rank {rank}:"


class Ending:
    def __init__(self, path: str | None, *, is_asked: bool) -> None:
        self._path, self.is_asked, self._pid = path, is_asked, os.getpid()
        #: The program's own.
        self.exit_code = 0
        atexit.register(Ending.report, self)  # So that it comes after a traceback.
        #: By line, when each leak is to be printed. Infinite once it has been.
        self._due: dict[object, float] = {}
        current().on_report = self._print_standing_leaks if is_asked else None

    def _print_standing_leaks(self) -> None:
        client, now = current(), monotonic()
        leaks = {(one.leak.file, one.leak.line): one.leak for one in client.hunter.findings if one.is_leak}
        self._due = {line: due for line, due in self._due.items() if line in leaks or due == inf}
        for line, leak in leaks.items():
            if now >= self._due.setdefault(line, now + STANDING_SECONDS):
                self._due[line] = inf
                head = f"this may be a leak of {leak.rate()}. The verdict comes at the end, or on Ctrl-C."
                sys.stderr.write(
                    "\n".join([f"{_speaker(client.figures.rank())} {head}", *leak.details(), ""])
                )

    def _summary(self) -> Summary | None:
        current().on_report = None
        with guard:
            return current().figures.summary(has_ended=True) if os.getpid() == self._pid else None
        return None

    def exit_if_leaked(self) -> None:
        if self.is_asked and os.getpid() == self._pid:
            vars(threading)["_shutdown"]()  # Waits for the program's threads, as Python is about to.
            if (summary := self._summary()) and summary.sites:
                sys.exit(LEAK_EXIT_CODE)

    def report(self) -> None:
        is_shown = self.is_asked or not current().has_daemon()
        if (is_shown or self._path) and (summary := self._summary()):
            if self._path:
                self._write(self._path, summary)
            if is_shown:
                who = _speaker(summary.rank)
                with guard:
                    sys.stdout.flush()
                with guard:
                    sys.stderr.write(
                        "\n".join([f"{who} {summary}", *verdict(summary, current().steps.count), ""])
                    )

    def _write(self, path: str, summary: Summary) -> None:
        if summary.rank:  # Every rank is given the same name.
            stem, extension = os.path.splitext(path)
            path = f"{stem}.rank{summary.rank}{extension}"
        fields = summary.to_dict()
        fields["leaks"], fields["exit_code"] = fields.pop("sites"), self.exit_code
        try:
            with open(path, "w", encoding="utf-8") as file:
                file.write(json.dumps(fields, indent=2) + "\n")
        except OSError as error:
            print(f"gpumem: --summary cannot write {path!r}: {error.strerror}", file=sys.stderr)
