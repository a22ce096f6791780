"""The directions of the past that best predict the future, and the distance within and beside them."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.numerics.lags import MOST_COLUMNS, Window, whole_rows, window_moments
from fdframe.numerics.limits import t2_limit
from fdframe.numerics.moments import project, squared_norms
from fdframe.numerics.relations import Relations
from fdframe.plugin import Context, Figure, FitError, Floats, Score, Table, provides, setting

Past = tuple[Floats, Floats]


def whitener(covariance: Floats, ridge: float) -> Floats:
    """``W`` with ``W' C W = I``, but for a ridge on the correlations."""
    spread = np.sqrt(np.diag(covariance))
    spread = np.where(spread > 0, spread, 1.0)
    variances, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
    return np.asarray(vectors / np.sqrt(np.maximum(variances, 0) + ridge) / spread[:, None])


def canonical_variates(covariance: Floats, ridge: float) -> tuple[Floats, Floats]:
    """From the covariance of ``[future, past]``, the past's variates as columns, and their correlations.

    With ``Wp' Cpf Wf = U S V'``, the variates are ``Wp U`` and the correlations ``S``.
    """
    half = len(covariance) // 2
    future, past = whitener(covariance[:half, :half], ridge), whitener(covariance[half:, half:], ridge)
    turn, correlations, _ = np.linalg.svd(past.T @ covariance[half:, :half] @ future)
    return past @ turn, correlations


def chance_correlation(size: int, rows: int) -> float:
    """Where the canonical correlations of two unrelated vectors end: ``2 sqrt(c (1 - c))``, c being size / rows."""
    share = min(size / rows, 0.5)
    return float(2 * np.sqrt(share * (1 - share)))


@provides("detector", "cva")
@attrs.frozen
class Cva:
    """Canonical variate analysis: watches the states that predict the plant's future (T2), and the rest (Q)."""

    lags: int = setting(
        2, "Earlier rows in the past, beside the present one. The future is as long.", at_least=0, at_most=50
    )
    states: int | None = setting(
        None, "How many states. By default, those that predict better than chance.", at_least=1
    )
    # One that grew as rows got scarce would make the folds' models milder than the final one, and the limit too low.
    ridge: float = setting(1e-4, "Added to the correlations' diagonal, for tags that move as one.", at_least=1e-12)

    def fit(self, data: Table, context: Context, /) -> FittedCva:
        span, size = 2 * (self.lags + 1), (self.lags + 1) * len(data.tags)
        if 2 * size > MOST_COLUMNS:
            raise FitError(f"{span} rows of {len(data.tags):,} tags are over {MOST_COLUMNS:,} columns; use fewer lags")
        rows = len(whole_rows(data, span - 1))
        if rows < size + 2:
            raise FitError(
                f"cva needs over {size + 1:,} stretches of {span} unbroken rows, and there are {rows:,}; "
                "train on a longer period, or use fewer lags"
            )
        mean, covariance = window_moments(data, span - 1)
        variates, correlations = canonical_variates(covariance, self.ridge)
        chance = chance_correlation(size, rows)
        states = min(self.states or max(int((correlations > chance).sum()), 1), size)
        sizes = {"T2": states, "Q": size - states}
        limits = {name: t2_limit(count, rows, context.false_alarms) for name, count in sizes.items() if count}
        window = Window(self.lags, Relations.of(mean[size:], covariance[size:, size:], rows))
        return FittedCva(window, mean[size:], variates, states, limits, correlations, chance)


@attrs.frozen(eq=False)
class FittedCva:
    window: Window
    mean: Floats
    variates: Floats
    states: int
    limits: dict[str, float]
    correlations: Floats
    chance: float

    def start(self) -> Past:
        return self.window.start()

    def advance(self, table: Table, past: Past, /) -> tuple[Score, Past]:
        """Of the variates of a row and its predecessors, T2 sums the squares of the states, and Q of the rest."""
        rows, past = self.window.advance(table, past)
        rows -= self.mean
        z = project(rows, self.variates)
        values = {"T2": squared_norms(z[:, : self.states]), "Q": squared_norms(z[:, self.states :])}
        return Score.worst({name: Score(values[name], limit) for name, limit in self.limits.items()}), past

    def figures(self) -> list[Figure]:
        order, found, states = np.arange(1, len(self.correlations) + 1), self.correlations, self.states
        traces = [
            {"type": "bar", "x": order[:states], "y": found[:states], "name": "states (T2)"},
            {
                "type": "bar",
                "x": order[states:],
                "y": found[states:],
                "name": "left to Q",
                "marker": {"color": "#b8c0cc"},
            },
        ]
        layout = {"xaxis": {"title": {"text": "variate"}}, "yaxis": {"title": {"text": "correlation with the future"}}}
        caption = f"{states} of {len(order)} variates are states. Chance alone reaches about {self.chance:.2f}."
        return [Figure("Canonical correlations", traces, layout, caption)]
