"""Operating modes: weighted competitive clustering, its refinement, and a detector for each mode."""

from fdframe.plugin import hookimpl
from fdframe_plugins.ca_s.fuzzy import Ca, CaS, FcmS
from fdframe_plugins.ca_s.mixture import Mixture
from fdframe_plugins.ca_s.per_mode import PerMode
from fdframe_plugins.ca_s.simulated import AirPreheater, MultiDensity, ThreeLoads


@hookimpl
def fdframe_clusterers() -> dict[str, type]:
    return {"ca_s": CaS, "ca": Ca, "fcm_s": FcmS, "mixture": Mixture}


@hookimpl
def fdframe_detectors() -> dict[str, type]:
    return {"per_mode": PerMode}


@hookimpl
def fdframe_datasets() -> dict[str, type]:
    return {"air-preheater": AirPreheater, "multi-density": MultiDensity, "three-loads": ThreeLoads}
