"""The core's own steps, registered as any plugin's are."""

from fdframe.model.calibration import Folds, NoCalibration
from fdframe.model.ensemble import Ensemble
from fdframe.model.pipeline import Pipeline
from fdframe.wiring.hooks import hookimpl


@hookimpl
def fdframe_detectors() -> dict[str, type]:
    return {"pipeline": Pipeline, "ensemble": Ensemble}


@hookimpl
def fdframe_calibrations() -> dict[str, type]:
    return {"folds": Folds, "none": NoCalibration}
