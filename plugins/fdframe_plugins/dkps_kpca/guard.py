"""The blindness guard. A detector that never alarms has no false alarms either, so a search is drawn to it."""

from typing import Any

import numpy as np

from fdframe.numerics.moments import mean_and_spread
from fdframe.plugin import Table, run

SCALES = (3, 5, 10, 30, 10_000)
"""The last is beyond any kernel's reach."""
LEAST_CAUGHT = 0.95
MOST_ROWS = 500


def blindness(fitted: Any, limit: float, normal: Table, probe: Table) -> str:
    """What shows that a detector is blind at this limit, or nothing.

    Each row of ``probe`` is pushed straight out from the mean, to a multiple of the distance that holds 99% of
    the ``normal`` rows. Multiplying the rows themselves would, with few tags, leave many of them normal.
    """
    mean, spread = mean_and_spread(normal.values)
    edge = np.quantile(np.linalg.norm((normal.values - mean) / spread, axis=1), 0.99)
    probe = probe.take(slice(MOST_ROWS))
    offsets = probe.values - mean
    distances = np.linalg.norm(offsets / spread, axis=1, keepdims=True)
    at_edge = offsets * edge / np.maximum(distances, 1e-300)
    for scale in SCALES:
        scores = run(fitted, probe.with_values(mean + scale * at_edge)).scaled[distances[:, 0] > 0]
        caught = scores[~np.isnan(scores)] > limit
        if len(caught) and caught.mean() < LEAST_CAUGHT:
            return f"it catches {caught.mean():.0%} of rows that lie {scale:,} times as far out as normal ones reach"
    return ""
