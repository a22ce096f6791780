"""Bisection for a value whose false alarm rate lies in a band."""

from __future__ import annotations

from collections.abc import Callable

import attrs

from fdframe.plugin import Figure, FitError

MOST_TRIALS = 24


@attrs.frozen
class Trace:
    """Every trial in order. Unless the search failed, the last is its result."""

    band: tuple[float, float]
    values: tuple[float, ...] = ()
    rates: tuple[float, ...] = ()
    failure: str = ""

    def failed(self, why: str) -> Trace:
        return attrs.evolve(self, failure=why)

    def figure(self, name: str, caption: str) -> Figure:
        trials = {
            "type": "scatter",
            "mode": "markers+text",
            "x": list(self.values),
            "y": [100 * rate for rate in self.rates],
            "text": [str(number + 1) for number in range(len(self.values))],
            "textposition": "top center",
            "cliponaxis": False,
            "name": "trials, in order",
        }
        low, high = (100 * edge for edge in self.band)
        band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": low, "y1": high, "layer": "below"}
        layout = {
            "xaxis": {"title": {"text": name}},
            "yaxis": {"title": {"text": "false alarms on the validation rows, %"}},
            "shapes": [band | {"fillcolor": "#cfe8d5", "line": {"width": 0}}],
        }
        return Figure("Bisection", [trials], layout, caption)


def percent(rate: float) -> str:
    return f"{100 * rate:.3g}%"


def bisection(
    rate_at: Callable[[float], float], ends: tuple[float, float], band: tuple[float, float], whole: bool
) -> Trace:
    """Try both ends, then the middle of the two latest values that lie on either side of the band.

    The rate need not be monotone, so this finds some crossing of the band and not the best one.
    """
    trace, wanted = Trace(band), f"the band of {percent(band[0])} to {percent(band[1])}"
    sides: dict[bool, float] = {}
    value = ends[0]
    for trial in range(MOST_TRIALS):
        try:
            rate = rate_at(value)
        except FitError as error:
            return trace.failed(f"at {value:g}, {error}")
        trace = attrs.evolve(trace, values=(*trace.values, value), rates=(*trace.rates, rate))
        if band[0] <= rate <= band[1]:
            return trace
        sides[rate > band[1]] = value
        if trial == 0:
            value = ends[1]
            continue
        if len(sides) == 1:
            return trace.failed(
                f"the ends do not bracket {wanted}: false alarms are {percent(trace.rates[0])} at {ends[0]:g} "
                f"and {percent(rate)} at {ends[1]:g}"
            )
        value = int(sum(sides.values()) // 2) if whole else sum(sides.values()) / 2
        if value in sides.values():
            break
    low, high = sorted(sides.values())
    return trace.failed(f"false alarms jump over {wanted} between {low:.9g} and {high:.9g}")
