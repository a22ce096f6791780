"""Runs jobs in child processes, so that one which hangs or crashes can be ended and the others go on.

Each child keeps to one thread, so a figure does not depend on how many run beside it, or where.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import attrs

from fdframe.errors import PluginError
from fdframe.studies.measuring import Job, Outcome, measure
from fdframe.wiring.offers import describe, module_of
from fdframe.wiring.registry import Registry, installed

_ONE_THREAD = dict.fromkeys(
    (f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")), "1"
) | {"VECLIB_MAXIMUM_THREADS": "1", "PYTHONHASHSEED": "0"}  # fmt: skip


def packed_plugins(registry: Registry) -> bytes:
    """The plugins that are not installed, in a form that a process on another machine can load."""
    import cloudpickle

    loose = [plugin for owner, plugin in registry.plugins.items() if owner not in registry.packages]
    packed = [_packed(plugin) for plugin in loose]
    homes = {sys.modules.get(getattr(one, "__module__", None) or getattr(one, "__name__", "")) for one in packed}
    by_value = [home for home in homes if home and not home.__name__.startswith("fdframe")]
    for home in by_value:
        cloudpickle.register_pickle_by_value(home)
    try:
        return bytes(cloudpickle.dumps(packed))
    except Exception as error:
        raise PluginError(
            f"a plugin cannot be sent to another process ({describe(error)}); give it as a file"
        ) from None
    finally:
        for home in by_value:
            cloudpickle.unregister_pickle_by_value(home)


def _packed(plugin: object) -> object:
    if isinstance(plugin, ModuleType) and not plugin.__package__ and (file := getattr(plugin, "__file__", None)):
        return Path(file), Path(file).read_bytes()
    return plugin


def _pump(stream: IO[bytes], inbox: queue.SimpleQueue[Any], at_end: Callable[[], object]) -> None:
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError), stream:
        while True:
            inbox.put(pickle.load(stream))
    at_end()


class _Child:
    def __init__(self) -> None:
        code = "import sys; sys.path[:] = sys.argv[1:]; from fdframe.studies.processes import serve; serve()"
        self.process = subprocess.Popen(
            [sys.executable, "-c", code, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,  # Ctrl-C is for the parent, which then ends it.
        )
        self.inbox: queue.SimpleQueue[Outcome | None] = queue.SimpleQueue()
        arguments = (self.process.stdout, self.inbox, lambda: self.inbox.put(None))
        threading.Thread(target=_pump, args=arguments, daemon=True).start()

    def send(self, job: Job, plugins: bytes) -> None:
        assert self.process.stdin is not None
        with contextlib.suppress(OSError):  # If it has died, the answer says so.
            pickle.dump(pickle.dumps((job, plugins), 5), self.process.stdin, 5)
            self.process.stdin.flush()

    def answer(self, limit: float | None) -> Outcome:
        try:
            outcome = self.inbox.get(timeout=limit)
        except queue.Empty:
            outcome = Outcome(failure=f"it ran out of time, at {limit:g} s; raise time_limit", time_limit=limit)
            self.end()
        if outcome is None:
            self.end()
            status = self.process.returncode
            how = f"signal {-status}, as when memory runs out" if status == -9 else f"status {status}"
            outcome = Outcome(failure=f"its process died, with {how}", lasts=False)
        return outcome

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(OSError):
            assert self.process.stdin is not None
            self.process.stdin.close()


class Crew:
    """As many children as there are jobs under way. Each is used again, since starting one takes a second."""

    def __init__(self) -> None:
        self._lock, self._closed = threading.Lock(), False
        self._idle: list[_Child] = []
        self._every: list[_Child] = []

    def run(self, job: Job, plugins: bytes) -> tuple[str, dict[str, Outcome]]:
        """The job's key, and an outcome for each of its cells. If one ends the child, the rest get a new fit."""
        outcomes: dict[str, Outcome] = {}
        while left := tuple(cell for cell in job.cells if cell.key not in outcomes):
            child = self._take()
            child.send(attrs.evolve(job, cells=left), plugins)
            start = child.answer(None)  # Loading the library is not on the clock.
            if (fitted := start if start.failure else child.answer(job.time_limit)).failure:
                outcomes |= {cell.key: fitted for cell in left}
            for cell in left:
                if cell.key not in outcomes and child.process.returncode is None:
                    outcomes[cell.key] = child.answer(job.time_limit)
            with self._lock:
                (self._idle.append if child.process.returncode is None else self._every.remove)(child)
        return job.key, outcomes

    def _take(self) -> _Child:
        with self._lock:
            if self._closed:
                raise InterruptedError("the study was stopped")
            if self._idle:
                return self._idle.pop()
            self._every.append(_Child())
            return self._every[-1]

    def close(self) -> None:
        with self._lock:
            self._closed, children = True, list(self._every)
        for child in children:
            child.end()


def serve() -> None:
    """A child's life. It ends the moment that its parent does, even in the middle of a fit."""
    jobs, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What a plugin prints must not get among the answers.
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_pump, args=(jobs, inbox, lambda: os._exit(0)), daemon=True).start()
    installed()
    loaded: dict[bytes, list[object]] = {}

    def tell(outcome: Outcome) -> None:
        pickle.dump(outcome, answers, 5)
        answers.flush()

    while True:
        try:
            job, packed = pickle.loads(inbox.get())
            if packed not in loaded:
                loaded[packed] = [module_of(*one) if isinstance(one, tuple) else one for one in pickle.loads(packed)]
        except Exception as error:
            tell(Outcome(failure=f"its process could not load the job: {describe(error)}", lasts=False))
            continue
        tell(Outcome())
        for outcome in measure(job, loaded[packed]):
            tell(outcome)
