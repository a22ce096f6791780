"""The hooks. Each only registers things: numbers flow through plain calls."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable

    from fdframe.contract.feeds import Source
    from fdframe.contract.protocols import Calibration, Clusterer, Dataset, Detector, Feature, Fusion, Isolator

hookspec = pluggy.HookspecMarker("fdframe")
hookimpl = pluggy.HookimplMarker("fdframe")


@hookspec
def fdframe_features() -> Mapping[str, type[Feature]] | None:
    """Steps for a recipe's ``features``, by name."""


@hookspec
def fdframe_detectors() -> Mapping[str, type[Detector]] | None:
    """Steps for ``detector``, by name."""


@hookspec
def fdframe_fusions() -> Mapping[str, type[Fusion]] | None:
    """Steps for ``fusion``, by name."""


@hookspec
def fdframe_isolators() -> Mapping[str, type[Isolator]] | None:
    """Steps for ``isolation``, by name."""


@hookspec
def fdframe_clusterers() -> Mapping[str, type[Clusterer]] | None:
    """Steps for ``clustering``, by name."""


@hookspec
def fdframe_calibrations() -> Mapping[str, type[Calibration]] | None:
    """Steps for ``calibration``, by name."""


@hookspec
def fdframe_datasets() -> Mapping[str, type[Dataset]] | None:
    """Data sets, by name."""


@hookspec
def fdframe_sources() -> Mapping[str, type[Source]] | None:
    """Live sources for ``fdframe watch``, by their URL's scheme."""


@hookspec
def fdframe_recipes() -> Mapping[str, Traversable] | None:
    """YAML files, by the recipe's name."""


@hookspec
def fdframe_studies() -> Mapping[str, Traversable] | None:
    """YAML files for ``fdframe compare``, by the study's name."""


@hookspec
def fdframe_refusals() -> Mapping[str, str] | None:
    """Steps that users may look for and that the plugin will not give, with the reason for each name."""


@hookspec
def fdframe_kinds() -> Mapping[str, type] | None:
    """New kinds of step, as ``{"learner": Learner}``.

    That opens the hook ``fdframe_learners`` to every plugin, and a setting annotated with the protocol
    ``Learner`` then takes any step registered there.
    """
