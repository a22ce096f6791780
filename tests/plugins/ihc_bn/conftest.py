import numpy as np
import pytest

import fdframe
from fdframe_plugins.datasets import networks
from fdframe_plugins.ihc_bn import kiln


@pytest.fixture(scope="session")
def fit():
    """Fits a recipe with settings of ``bn_posterior``."""

    def fitted(frame, recipe="ihc-bn", settings=None, **own):
        own = {f"isolation.bn_posterior.{name}": value for name, value in own.items()}
        return fdframe.fit(recipe, frame, settings=own | (settings or {}))

    return fitted


@pytest.fixture(scope="session")
def normal():
    """The kiln's training rows."""
    rng = np.random.default_rng(0)
    return kiln.simulate(kiln.random_slips(4000, rng), rng)[0]


@pytest.fixture(scope="session")
def model(fit, normal):
    return fit(normal, target="T", causes=["M", "C", "B"])


@pytest.fixture(scope="session")
def upset():
    """Kiln rows in which the feed, the coal and the damper have slipped by these signs."""
    return lambda *signs, rows=20: kiln.simulate(np.tile(signs, (rows, 1)), np.random.default_rng(1))[0]


@pytest.fixture(scope="session")
def alarm(public_data):
    return networks.load("alarm")
