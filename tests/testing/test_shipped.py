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
}
"""For the steps that have required settings."""
AROUND = {}
"""For the steps that work only beside certain others."""


@pytest.mark.parametrize(("kind", "name"), SHIPPED)
def test_conformance(kind, name):
    verify(kind, {name: SETTINGS.get(name, {})}, recipe=AROUND.get(name))
