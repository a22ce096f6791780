"""Every shipped component passes the conformance suite."""

import pytest

from fdframe.testing import verify
from fdframe.wiring.registry import installed

KINDS = ("feature", "detector", "fusion", "isolator", "clusterer")
SHIPPED = [
    (entry.kind, entry.name)
    for entry in installed().entries
    if entry.kind in KINDS and installed().packages[entry.owner].name == "fdframe"
]
SETTINGS = {
    "pipeline": {"features": ["lag"], "detector": "pca"},
    "ensemble": {"members": ["pca", "mahalanobis"]},
    "per_mode": {"detector": "pca"},
    "bisect": {"setting": "kpca.width", "between": [1, 2000], "detector": "kpca"},
    "bn_posterior": {"target": "tag0", "causes": ["tag2", "tag5"]},
}
"""For the steps that do nothing until they are set."""


@pytest.mark.parametrize(("kind", "name"), SHIPPED)
def test_conformance(kind, name):
    verify(kind, {name: SETTINGS.get(name, {})})
