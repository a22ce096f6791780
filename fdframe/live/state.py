"""The state file: one watch holds it at a time, and it is whole whenever the process dies."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from fdframe.api.model import Model
from fdframe.errors import FdframeError, ModelFileError
from fdframe.model.archive import Format
from fdframe.model.trained import Trained
from fdframe.output.files import prepare

REMEDY = "give --state another file, or delete this one to start afresh"
FORMAT = Format("fdframe-state", 1, ("model", "memory"), (Trained,), "state file", REMEDY)

Result = TypeVar("Result")


def fingerprint(trained: Trained) -> str:
    """Of what the fit fixed. Learning a fault, or a new release's way of storing the model, leaves it the same."""
    record, pipeline = trained.record, trained.pipeline
    numbers = [pipeline.factor, *pipeline.centre.tolist(), *pipeline.spread.tolist()]
    facts = [record.recipe, record.seed, trained.inputs, trained.clock.step, str(trained.running), numbers]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


class StateFile:
    def __init__(self, path: Path, model: Model) -> None:
        self._shown, self._registry, self._model = path, model.registry, fingerprint(model.trained)
        self._path = prepare(path)
        # The system lets go of the lock when the process dies, however it does.
        self._lock = FileLock(f"{self._path}.lock", timeout=0)

    def __enter__(self) -> StateFile:
        try:
            self._lock.acquire()
        except Timeout:
            raise FdframeError(f"another process holds {self._shown}; stop it, or give --state another file") from None
        except OSError as error:
            raise self._cannot_write(error) from None
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def recall(self, take: Callable[[dict[str, Any]], Result]) -> Result | None:
        """What ``take`` makes of the saved memory, if there is any."""
        if not self._path.exists() or not self._path.stat().st_size:
            return None
        with FORMAT.opened(self._shown) as file:
            saved = FORMAT.read(file, self._registry)
            if saved["model"] != self._model:
                raise ModelFileError(f"it is the state of another model; {REMEDY}")
            return take(saved["memory"])

    def save(self, memory: dict[str, Any]) -> None:
        """The draft has a fixed name, which the lock makes safe, so that crashes leave no litter."""
        draft = Path(f"{self._path}.part")
        try:
            draft.unlink(missing_ok=True)
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                FORMAT.write({"model": self._model, "memory": memory}, self._registry, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
            if os.name == "posix":  # Until its folder is on the disk too, a power cut could undo the renaming.
                folder = os.open(self._path.parent, os.O_RDONLY)
                try:
                    os.fsync(folder)
                finally:
                    os.close(folder)
        except OSError as error:
            raise self._cannot_write(error) from None

    def _cannot_write(self, error: OSError) -> FdframeError:
        return FdframeError(f"cannot write {self._shown}: {error.strerror}; make room, or choose another place")
