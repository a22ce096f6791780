"""Kernel PCA, with its kernel width found by bisection (Liu, Yan, Lin and Zhang)."""

from fdframe.plugin import hookimpl
from fdframe_plugins.dkps_kpca.bisect import Bisect
from fdframe_plugins.dkps_kpca.kpca import Kpca
from fdframe_plugins.dkps_kpca.whiten import Whiten


@hookimpl
def fdframe_detectors() -> dict[str, type]:
    return {"kpca": Kpca, "bisect": Bisect}


@hookimpl
def fdframe_features() -> dict[str, type]:
    return {"whiten": Whiten}
