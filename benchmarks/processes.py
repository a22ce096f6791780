"""Runs a command, and tells what it cost (Linux)."""

import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

COMMAND = str(Path(sys.executable).with_name("fdframe"))


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def peak_megabytes(process: int | str = "self") -> float:
    """The high-water mark of a process's own memory. ``getrusage`` would count its parent's too."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def run(command: Sequence[object], limit: float | None = None) -> Cost:
    """Raises ``TimeoutError`` after ``limit`` seconds, and ``RuntimeError`` with its last words if it fails."""
    peak, done = 0.0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.02):
            with suppress(OSError, IndexError):  # It has just ended.
                peak = peak_megabytes(process.pid)
            if limit and time.perf_counter() - began > limit:
                process.kill()

    with tempfile.TemporaryFile("w+") as errors:
        before, began = _cpu(), time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=errors)
        threading.Thread(target=watch, daemon=True).start()
        status, seconds = process.wait(), time.perf_counter() - began
        done.set()
        if limit and seconds > limit:
            raise TimeoutError
        if status:
            errors.seek(0)
            raise RuntimeError((errors.read().splitlines() or [f"exit status {status}"])[-1])
    return Cost(seconds, _cpu() - before, peak)


def _cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
