"""The one-class SVM as a detector, with a kernel-density limit."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.numerics.kernels import spread_sample, usual_width
from fdframe.plugin import Context, Figure, FitError, Floats, Ints, Score, Table, setting
from fdframe_plugins.dic_ocsvm.hyperplane import Hyperplane, solve

MOST_ROWS = 20_000
MOST_VECTORS = 2_500
"""Longer training data is sampled, so that there are about this many support vectors at most."""
MOST_OWN_SHARE = 0.5
"""A kernel is too narrow if the usual support vector owes more than this share of its height to itself."""


@attrs.frozen
class Ocsvm:
    """A one-class SVM with a Gaussian kernel: watches how far a row lies outside the training rows' boundary."""

    nu: float = setting(0.1, "The share of training rows that hold up the boundary.", above=0, at_most=1)
    gamma: float | None = setting(
        None,
        "The kernel is exp(-gamma |a - b|^2). By default 1 / (10 x the columns' total variance).",
        at_least=1e-100,
        at_most=1e100,
    )
    unbounded: bool = setting(False, "Let the score go on growing beyond the kernel's reach, where it would level off.")

    def fit(self, data: Table, context: Context, /) -> FittedOcsvm:
        rows = data.values[spread_sample(len(data), int(min(MOST_ROWS, MOST_VECTORS / self.nu)), context.seed)]
        if len(rows) < len(data):
            context.note(f"ocsvm drew its boundary round {len(rows):,} rows, spread over the training period.")
        usual = usual_width(rows)
        solution = solve(rows, self.nu, usual if self.gamma is None else 1 / self.gamma, context.seed)
        plane = solution.plane
        distances = plane.rho - solution.heights
        limit, floor = density_limit(distances, context.false_alarms), plane.rho - plane.length
        fix = f"leave gamma out, or set it near {1 / usual:.2g}"
        if plane.length - solution.heights.min() < 1e-6:
            raise FitError(f"the kernel of ocsvm is so wide that all rows look the same; {fix}")
        # A search must be able to measure a bad setting, so only the final fit refuses one.
        if not context.is_trial and (limit >= plane.rho or solution.own_share > MOST_OWN_SHARE):
            fix = "give more rows, or set a smaller gamma" if self.gamma is None else fix
            raise FitError(f"the kernel of ocsvm is so narrow that a new normal row looks like any fault; {fix}")
        limit = max(limit, floor + 1e-12)
        counts, edges = np.histogram((distances - floor) / (limit - floor), 40, (0, 1.25))
        return FittedOcsvm(plane, limit, self.unbounded, counts, edges)


def density_limit(values: Floats, rate: float) -> float:
    """Solves ``mean(Phi((value - limit) / h)) = rate``, with Silverman's ``h = 1.06 sd n^(-1/5)``."""
    from scipy.optimize import brentq
    from scipy.special import ndtr

    h = 1.06 * values.std(ddof=1) * len(values) ** -0.2
    if not h > 0:
        return float(values.max())
    steps = (values - values.max()) / h
    return float(values.max() + h * brentq(lambda limit: ndtr(steps - limit).mean() - rate, steps.min() - 10, 10))


@attrs.frozen(eq=False)
class FittedOcsvm:
    plane: Hyperplane
    limit: float
    unbounded: bool
    counts: Ints
    edges: Floats
    """A histogram of the training rows' scores."""

    def score(self, table: Table, /) -> Score:
        """The negative decision function ``D = rho - <w, phi(x)>``, which lies between ``rho - |w|`` and ``rho``."""
        plane = self.plane
        value = plane.rho - plane.heights(table.values)
        if self.unbounded:
            value += plane.support.overshoot(table.values)
        return Score(value, self.limit, plane.rho - plane.length)

    def figures(self) -> list[Figure]:
        plane = self.plane
        ceiling = plane.length / (self.limit - plane.rho + plane.length)
        traces = [{"type": "bar", "x": (self.edges[1:] + self.edges[:-1]) / 2, "y": self.counts, "name": "rows"}]
        layout = {
            "xaxis": {"title": {"text": "score before calibration"}},
            "yaxis": {"title": {"text": "training rows"}},
            "shapes": [{"type": "line", "x0": 1, "x1": 1, "y0": 0, "y1": 1, "yref": "paper", "line": {"dash": "dash"}}],
        }
        caption = (
            f"{len(plane.alpha):,} support vectors, with gamma {plane.support.scale**2:.3g}. The line is the "
            "kernel-density limit."
        )
        if not self.unbounded:
            caption += f" However large a fault is, this score stays under {ceiling:.3g}."
        return [Figure("One-class SVM", traces, layout, caption)]
