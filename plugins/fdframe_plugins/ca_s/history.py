"""The charts in which a clusterer shows how it came to its count."""

from collections.abc import Mapping

import numpy as np

from fdframe.plugin import Figure, Floats


def by_iteration(counts: Floats, noun: str, objectives: Mapping[str, Floats], caption: str) -> list[Figure]:
    line = {"type": "scatter", "mode": "lines+markers", "x": np.arange(1, len(counts) + 1)}
    layout = {"xaxis": {"title": {"text": "iteration"}}, "height": 260}
    return [
        Figure(
            f"Count of {noun} by iteration",
            [line | {"y": counts, "name": noun, "line": {"shape": "hv"}}],
            layout | {"yaxis": {"title": {"text": noun}, "rangemode": "tozero"}},
        ),
        Figure(
            "Objective by iteration",
            [line | {"y": curve, "name": name} for name, curve in objectives.items()],
            layout | {"showlegend": True},
            caption,
        ),
    ]
