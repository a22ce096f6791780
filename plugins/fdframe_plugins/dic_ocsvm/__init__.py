"""One-class SVMs on dynamic independent components (Deng and Tian, 2012)."""

from fdframe.plugin import hookimpl
from fdframe_plugins.dic_ocsvm.dica import Dica, Ica
from fdframe_plugins.dic_ocsvm.ocsvm import Ocsvm
from fdframe_plugins.dic_ocsvm.similarity import HyperplaneSimilarity


@hookimpl
def fdframe_features() -> dict[str, type]:
    return {"ica": Ica, "dica": Dica}


@hookimpl
def fdframe_detectors() -> dict[str, type]:
    return {"ocsvm": Ocsvm}


@hookimpl
def fdframe_isolators() -> dict[str, type]:
    return {"hyperplane_similarity": HyperplaneSimilarity}
