"""Model files: an archive of what a fit learnt, and of made-up rows whose scores must hold on loading."""

from pathlib import Path
from typing import IO

from fdframe.errors import ModelFileError
from fdframe.model.archive import Format
from fdframe.model.probe import Probe
from fdframe.model.trained import Trained
from fdframe.wiring.registry import Registry

MODEL = Format("fdframe-model", 1, ("model", "probe"), (Trained, Probe), "model", "copy it again or refit")


def save(trained: Trained, registry: Registry, file: IO[bytes]) -> None:
    MODEL.write({"model": trained, "probe": Probe.of(trained)}, registry, file)


def load(path: Path, registry: Registry) -> Trained:
    with MODEL.opened(path) as file:
        return read(file, registry)


def read(file: IO[bytes], registry: Registry) -> Trained:
    trained, probe = MODEL.read(file, registry).values()
    if not isinstance(trained, Trained):
        raise TypeError("it holds no model")
    if not probe.holds_for(trained):
        raise ModelFileError(
            "it no longer gives the scores saved with it: the file, a plugin or a library has changed; refit the model"
        )
    return trained
