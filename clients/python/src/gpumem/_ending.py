"""What `python -m gpumem` prints and writes when the program has ended."""

import atexit
import json
import os
import sys
import threading

from ._current import current
from ._guard import guard
from ._summary import Summary, verdict

LEAK_EXIT_CODE = 3


class Ending:
    def __init__(self, path: str | None, *, is_asked: bool) -> None:
        self._path, self.is_asked, self._pid = path, is_asked, os.getpid()
        #: The program's own.
        self.exit_code = 0
        atexit.register(Ending.report, self)  # So that it comes after a traceback.

    def _summary(self) -> Summary | None:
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
                who = "gpumem:" if summary.rank is None else f"gpumem, rank {summary.rank}:"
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
