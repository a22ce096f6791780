"""Root causes from a Bayesian network, after Liu, Liu, Liu, Li and Sun's improved hill climbing (2017)."""

from fdframe.plugin import hookimpl
from fdframe_plugins.ihc_bn.features import Correlated, Discretize
from fdframe_plugins.ihc_bn.isolator import BnPosterior
from fdframe_plugins.ihc_bn.kiln import Kiln
from fdframe_plugins.ihc_bn.learners import Hc, Ihc, MiHc, OrderSearch, Shc
from fdframe_plugins.ihc_bn.problem import Learner, Problem

__all__ = ["Learner", "Problem"]


@hookimpl
def fdframe_kinds() -> dict[str, type]:
    return {"learner": Learner}


@hookimpl
def fdframe_learners() -> dict[str, type]:
    return {"order_search": OrderSearch, "ihc": Ihc, "hc": Hc, "mi_hc": MiHc, "shc": Shc}


@hookimpl
def fdframe_features() -> dict[str, type]:
    return {"discretize": Discretize, "correlated": Correlated}


@hookimpl
def fdframe_isolators() -> dict[str, type]:
    return {"bn_posterior": BnPosterior}


@hookimpl
def fdframe_datasets() -> dict[str, type]:
    return {"kiln": Kiln}
