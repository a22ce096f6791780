"""All that a plugin needs from the core, beside ``fdframe.numerics``. The shipped sets use nothing else."""

from fdframe.contract.feeds import Feed, Link, Source
from fdframe.contract.findings import Blame, Cause, Diagnosis, Figure, Match
from fdframe.contract.protocols import (
    Calibration,
    Case,
    Clusterer,
    Context,
    Dataset,
    Detector,
    Feature,
    FittedClusterer,
    FittedDetector,
    FittedFeature,
    FittedIsolator,
    Fusion,
    HeldOut,
    Isolator,
    KnownFault,
    Streaming,
)
from fdframe.contract.score import Quadratic, Score
from fdframe.contract.table import Bools, Floats, Ints, Table
from fdframe.errors import DataError, FitError, ModelFileError, RecipeError, counted, listing, suggest
from fdframe.model.pipeline import FittedPipeline
from fdframe.model.steps import advance, fit_step, run, start
from fdframe.wiring.hooks import hookimpl
from fdframe.wiring.offers import provides
from fdframe.wiring.overrides import vary
from fdframe.wiring.registry import Registry
from fdframe.wiring.settings import setting

__all__ = [
    "Blame", "Bools", "Calibration", "Case", "Cause", "Clusterer", "Context", "DataError", "Dataset", "Detector",
    "Diagnosis", "Feature", "Feed", "Figure", "FitError", "FittedClusterer", "FittedDetector", "FittedFeature",
    "FittedIsolator", "FittedPipeline", "Floats", "Fusion", "HeldOut", "Ints", "Isolator", "KnownFault", "Link",
    "Match", "ModelFileError", "Quadratic", "RecipeError", "Registry", "Score", "Source", "Streaming", "Table",
    "advance", "counted", "fit_step", "hookimpl", "listing", "provides", "run", "setting", "start", "suggest", "vary",
]  # fmt: skip
