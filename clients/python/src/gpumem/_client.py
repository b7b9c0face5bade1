"""One process's state, and its one background thread."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic, sleep

from . import _process
from ._cleanup import Watchdog, clean
from ._figures import Figures
from ._guard import guard, log
from ._hunt import Hunter
from ._link import Link, Message
from ._models import Models
from ._oom import new_ooms
from ._oom_details import oom_details
from ._steps import Source, Steps
from ._suspects import suspects
from ._text import show_bytes
from ._tracker import Tracker

_REPORT_SECONDS = 1.0
_SAMPLE_SECONDS = 0.01
_IDLE_SECONDS = 0.1
_EXIT_SECONDS = 0.5
_LOCK_SECONDS = 0.1
_GPU_DRIVERS = "/dev/nvidiactl", "/dev/kfd"


def _about(seconds: float) -> float:
    """An even beat can fall in step with the program's own, and a step's rise then looks like a slow leak."""
    return seconds * (0.75 + os.urandom(1)[0] / 510)  # `random` would disturb a seeded program.


class Client:
    def __init__(self) -> None:
        self.tracker = Tracker()
        self.models = Models()
        self.steps = Steps()
        self.hunter = Hunter(self.tracker, self.models)
        self.figures = Figures(self.tracker, self.models, self.steps, self.hunter)
        self.watchdog: Watchdog | None = None
        self.link: Link | None = None
        #: Called from the background thread, about once a second.
        self.on_report: Callable[[], None] | None = None
        self.is_started = self.follows_forks = False
        self._link_lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._wake = threading.Event()
        self._ending = self._had_oom = self._idle = self._scope_opened = False
        self._report_due = 0.0
        self._trials, self._last_report = 0, b""

    def connect(self, delay: float = 0) -> None:
        if self.link is None and sys.platform != "win32" and (path := os.environ.get("GPUMEM_SOCKET")):
            self.link, self._report_due = Link(path), monotonic() + delay

    def has_daemon(self) -> bool:
        if self.link and not self.link.has_connected:
            self._exchange()
        return bool(self.link and self.link.has_connected)

    def run_in_background(self) -> None:
        with self.tracker.lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="gpumem", daemon=True)
                self._thread.start()

    def _end_thread(self, seconds: float) -> bool:
        self._ending = True
        self._wake.set()
        if self._thread and self._thread.is_alive():
            self._thread.join(seconds)
        return not (self._thread and self._thread.is_alive())

    def before_fork(self) -> None:
        """Python warns of a fork beside a thread, so ours goes if it has no work. A scope brings it back."""
        thread = self._thread
        if not thread or self.is_started or self.tracker.open or threading.active_count() > 2:
            return
        self._end_thread(_LOCK_SECONDS)
        # Python asks the kernel, which lists a thread for a moment after the join.
        deadline = monotonic() + _LOCK_SECONDS
        while os.path.exists(f"/proc/self/task/{thread.native_id}") and monotonic() < deadline:
            sleep(0.001)
        self._thread, self._ending = None, False

    @contextmanager
    def unseen(self) -> Iterator[None]:
        """For trials. They are no steps, their OOMs and retries are not counted, and none is reported."""
        self.tracker.observe()
        before = {track: (*track.failures(), track.peak) for track in self.tracker.tracks}
        self._trials += 1
        try:
            yield
        finally:
            with self.tracker.lock:
                self.tracker.observe()
                for track in self.tracker.tracks if self._trials == 1 else ():
                    track.discount(*before.get(track, (0, 0, 0)))
                self._trials -= 1

    def scope_opened(self) -> None:
        self._scope_opened = True
        if self._thread is None:
            self.run_in_background()
        elif self._idle:
            self._idle = False
            self._wake.set()

    def note_call(self, source: Source, subject: object = None) -> None:
        """On the program's own thread, so it is kept short."""
        if self._trials:
            return
        if self.steps.count == 1:
            self.figures.rank()
        if source.kind == "optimizer":
            self.models.notice_optimizer(subject)
        elif subject is not None:
            self.models.notice_model(subject)
        tracker, floors = self.tracker, {}
        with tracker.lock:
            if not self.steps.counts(source):
                return
            ends_step = self.steps.ends_step(source)
            if source.kind == "optimizer" or (ends_step and source.kind != "scope"):
                tracker.observe(finds_devices=tracker.is_on_host)  # The next report finds a second GPU.
            for track in tracker.tracks:
                if track.reading and (ends_step or source.kind in ("optimizer", "scope")):
                    track.floors.see(track.reading.allocated)
                if ends_step and (floor := track.floors.end_step(self.steps.count)) is not None:
                    floors[track.device.name] = floor
        if not _process.is_data_loader():  # Its transforms may be modules, and it holds batches by design.
            self.hunter.note_call(source, floors if ends_step else None)

    def _run(self) -> None:
        if sys.platform != "win32":  # A signal that the program blocks or waits for must not land here.
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        while not self._ending and self._thread is threading.current_thread():
            busy, self._scope_opened = self._scope_opened or bool(self.tracker.open), False
            sampling = self.tracker.needs_sampling()
            self._idle = sampling and not busy
            with guard:
                self._step(sampling)
            seconds = _about(_SAMPLE_SECONDS if sampling and busy else _IDLE_SECONDS)
            if not (sampling or self.watchdog):  # Only the next report needs it.
                seconds = max(seconds, self._report_due - monotonic())
            if self._wake.wait(seconds):
                self._wake.clear()

    def _step(self, sampling: bool) -> None:
        due = monotonic() >= self._report_due
        if due or sampling:
            self.tracker.observe()
        if due:
            self._report_due = monotonic() + _about(_REPORT_SECONDS)
            self.hunter.expire()
            if self.is_started:
                self.models.refresh()
            if self.on_report:
                self.on_report()
        if self.link and self._is_idle_worker():
            self.link.close()
        elif self.link:
            self._exchange(with_report=due)
            self._obey(self.link.take_messages())
        if due and self.watchdog and (aggressive := self.watchdog.judge(self.tracker)) is not None:
            self.cleanup(aggressive)

    def _is_idle_worker(self) -> bool:
        """A job's many DataLoader workers would use up the daemon's connections, with nothing to tell."""
        return (
            self.tracker.is_on_host and _process.is_data_loader() and any(map(os.path.exists, _GPU_DRIVERS))
        )

    def _obey(self, messages: list[Message]) -> None:
        for message in messages:
            if self.link and message.get("type") == "error":
                self.link.warn_once(f"the daemon hung up: {message.get('message')!r}")
        requests = [one.get("aggressive") is True for one in messages if one.get("type") == "cleanup"]
        if requests and self.watchdog:
            self.cleanup(any(requests))

    def _report(self) -> bytes:
        if not (self._trials and self._last_report):
            self._last_report = self.figures.report(accepts_cleanup=self.watchdog is not None)
        return self._last_report

    def _exchange(self, event: Message | None = None, *, with_report: bool = True) -> None:
        """Events are written by the thread that has them, since its process may be about to end."""
        if self.link is None:
            return
        if event:
            self.link.queue(event)
        report = self._report() if with_report else None
        if self._link_lock.acquire(timeout=_LOCK_SECONDS):
            try:
                self.link.exchange(report)
            finally:
                self._link_lock.release()

    def cleanup(self, aggressive: bool) -> int:
        freed = clean(self.tracker, aggressive)
        log.info("a clean-up freed %s", show_bytes(freed))
        self._exchange({"type": "cleaned", "freed_bytes": freed})
        return freed

    def note_exception(self, error: BaseException, scopes: list[str]) -> None:
        for oom in () if self._trials else new_ooms(error):
            with self.tracker.lock:
                self.tracker.observe()
                tracks = suspects(self.tracker, oom)
                if len(tracks) == 1:
                    tracks[0].confirmed_ooms += 1
            if tracks:
                self._had_oom = True
                identity = tracks[0].identity if len(tracks) == 1 else {}
                if self.link:
                    self.models.refresh(force=True)
                    self.hunter.conclude()
                    self._exchange({"type": "oom", **identity, **oom_details(oom, scopes, tracks)})

    def stop(self) -> None:
        self.finish(has_ended=False)
        self.link = self.watchdog = self._thread = None
        self.is_started = self._ending = self.follows_forks = False

    def finish(self, *, has_ended: bool = True) -> None:
        if self.link:
            self.hunter.conclude(has_ended=has_ended)
        self.hunter.stop(for_good=has_ended)
        # A thread that is inside a framework's C++ when the interpreter ends aborts the process.
        if self._end_thread(_EXIT_SECONDS) and self.link and not self._is_idle_worker():
            # Set for an uncaught exception even if the program replaced our hook.
            if error := getattr(sys, "last_value", None):
                self.note_exception(error, [])
            self.tracker.observe()
            self.models.refresh()
            self.link.finish(self._report(), _EXIT_SECONDS if self._had_oom else 0)
