"""Simulated stand-ins for the paper's two cases. They follow its descriptions, and none of its numbers."""

from collections.abc import Mapping

import attrs
import numpy as np
import pandas as pd

from fdframe.plugin import Case, Floats, KnownFault, setting

GROUP_SIZES = (8, 7, 6, 5)
PANELS, TUBES = 4, 6


@attrs.frozen
class GroupedVariables:
    """26 simulated variables in four independent groups, with a step on one and a ramp on another."""

    nonlinear: bool = setting(False, "Make the last group five curves of one hidden variable.")
    rows: int = setting(1000, "Training rows.", at_least=50, at_most=1_000_000)

    def cases(self, seed: int, /) -> list[Case]:
        rng = np.random.default_rng(seed)
        training, step, ramp = (grouped(rng, rows, self.nonlinear) for rows in (self.rows, 1000, 1000))
        return [
            _case("step", training, step, 500, {"x3": 2.0}),
            _case("ramp", training, ramp, 500, {"x12": 0.01 * np.arange(1.0, 501)}),
        ]


def grouped(rng: np.random.Generator, rows: int, nonlinear: bool) -> pd.DataFrame:
    """In a group of p, ``x_j = cos(pi j / p) t1 + sin(pi j / p) t2 + 0.2 e``, with its own standard normal t."""
    angles = (np.pi * np.arange(size) / size for size in GROUP_SIZES)
    groups = [rng.standard_normal((rows, 2)) @ np.array([np.cos(angle), np.sin(angle)]) for angle in angles]
    if nonlinear:
        u = rng.uniform(-2, 2, rows)
        groups[-1] = np.column_stack([u, u**3 / 3, u**2, 2 * np.abs(u), -1.5 * np.cos(1.5 * u)])
    values = np.hstack(groups) + 0.2 * rng.standard_normal((rows, sum(GROUP_SIZES)))
    frame = pd.DataFrame(values, columns=[f"x{j + 1}" for j in range(values.shape[1])])
    frame.attrs = {"source": "the simulated grouped variables"}
    return frame


@attrs.frozen
class Reheater:
    """Simulated tube-wall temperatures of a reheater, in four panels of six: three normal days, then a fourth."""

    def cases(self, seed: int, /) -> list[Case]:
        frame = reheater(np.random.default_rng(seed), 4 * 1440)
        training, test = frame.iloc[:-1440], frame.iloc[-1440:]
        scale = np.linspace(0, 1, 721)[1:]
        return [
            _case("thermocouple reads high", training, test, 720, {"panel2_tube3": 6.0}),
            _case("tubes overheat", training, test, 720, {"panel4_tube1": 20 * scale, "panel4_tube2": 12 * scale}),
        ]


def reheater(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """A row a minute. All walls follow the load; each panel has its own gas flow, and its own tilt across tubes."""
    from scipy.signal import lfilter

    def wander(span: float, columns: int) -> Floats:
        """Slow noise with a deviation of 1."""
        memory = 1 - 1 / span
        noise = rng.standard_normal((rows + 500, columns))
        return np.asarray(lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)[500:], float)

    load = -np.cos(2 * np.pi * np.arange(rows) / 1440)[:, None] + 0.4 * wander(60, 1)
    depth = np.linspace(1, -1, TUBES)
    panels = [
        565 + offset + 6 * depth + (5 + depth) * load + 4 * wander(20, 1) + 1.2 * depth * wander(10, 1)
        for offset in rng.normal(0, 5, PANELS)
    ]
    tags = [f"panel{panel + 1}_tube{tube + 1}" for panel in range(PANELS) for tube in range(TUBES)]
    values = np.hstack(panels) + 0.5 * rng.standard_normal((rows, len(tags)))
    frame = pd.DataFrame(values.round(2), pd.date_range("2026-03-02", periods=rows, freq="min", name="time"), tags)
    frame.attrs = {"units": dict.fromkeys(tags, "degC"), "source": "the simulated reheater"}
    return frame


def _case(
    name: str, training: pd.DataFrame, normal: pd.DataFrame, start: int, added: Mapping[str, float | Floats]
) -> Case:
    test = normal.copy()
    for tag, amount in added.items():
        test.loc[test.index[start:], tag] += amount
    return Case(name, training, test, (KnownFault(name, start, len(test), tuple(added)),))
