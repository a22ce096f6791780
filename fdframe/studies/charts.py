"""A study's charts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from fdframe.contract.findings import Figure
from fdframe.output.charts import GREY, PALETTE
from fdframe.studies.findings import Comparison
from fdframe.studies.metrics import METRICS
from fdframe.studies.study import ALWAYS
from fdframe.studies.tables import Standing

MOST_DRAWN, MOST_FAULTS = 24, 100
SYMBOLS = ("circle", "diamond", "square")
LEAST_RATE = 0.05
"""In per cent: where a logarithmic axis puts no false alarms at all."""


def figures(result: Comparison, standing: Standing) -> list[Figure]:
    drawn = standing.recipes[:MOST_DRAWN]
    return [*_trade_off(result, standing, drawn), *_fault_map(result, standing, drawn), *_grids(result, standing)]


def _trade_off(result: Comparison, standing: Standing, recipes: list[str]) -> Iterator[Figure]:
    places = {variant.name: place for place, variant in enumerate(result.study.variants)}
    curves, traces = result.curves[result.curves["dataset"] == standing.dataset], []
    for recipe in recipes:
        found, false = (standing.figures.get((recipe, name)) for name in ("detection", "false_alarms"))
        if found is None or false is None:
            continue
        lap, place = divmod(places[recipe], len(PALETTE))
        colour, shared = GREY if recipe == ALWAYS else PALETTE[place], {"name": recipe, "legendgroup": recipe}
        if recipe != ALWAYS:
            curve = curves[curves["recipe"] == recipe]
            points = {"x": 100 * curve["false_alarms"].to_numpy(), "y": 100 * curve["detection"].to_numpy()}
            line = {"color": colour, "width": 1.2, "dash": "dot" if lap % 2 else "solid"}
            traces.append({"mode": "lines", "line": line, "opacity": 0.6, "showlegend": False, **points, **shared})
        marker = {
            "color": colour,
            "size": 11,
            "symbol": SYMBOLS[lap % len(SYMBOLS)],
            "line": {"width": 1, "color": "white"},
        }
        point = {"x": [max(100 * false.value, LEAST_RATE)], "y": [100 * found.value]}
        traces.append({"mode": "markers", "marker": marker, **point, **shared})
    asked = 100 * result.study.settings.rate
    rule = {"type": "line", "x0": asked, "x1": asked, "y0": 0, "y1": 1, "yref": "paper"}
    layout = {
        "xaxis": {"type": "log", "title": {"text": "false alarms, %"}, "tickvals": [0.1, 0.3, 1, 3, 10, 30, 100]},
        "yaxis": {"title": {"text": "detection, %"}},
        "shapes": [rule | {"line": {"color": GREY, "dash": "dash", "width": 1}}],
        "legend": {"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top"},
        "hoverlabel": {"namelength": -1},
        "height": max(380, 21 * len(recipes) + 70),
    }
    if traces:
        caption = (
            "Each mark is a recipe at its own limit; the dashed line is the rate asked. The curves move the limit on "
            f"the test rows. Rates under {LEAST_RATE}% are drawn there."
        )
        yield Figure("Detection against false alarms", traces, layout, caption)


def _fault_map(result: Comparison, standing: Standing, recipes: list[str]) -> Iterator[Figure]:
    rows = result.by_fault[(result.by_fault["dataset"] == standing.dataset) & (result.by_fault["recipe"] != ALWAYS)]
    if rows["fault"].nunique() < 2:
        return
    table = rows.pivot_table("detection", "recipe", "fault")
    faults = sorted(table.columns, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    names = [recipe for recipe in recipes if recipe in table.index]
    rates = [standing.shown(recipe, "false_alarms", False).main for recipe in names]
    trace: dict[str, Any] = {
        "type": "heatmap",
        "x": faults[:MOST_FAULTS],
        "y": [f"{recipe} · {rate}%" for recipe, rate in zip(names, rates, strict=True)],
        "z": np.round(100 * table.loc[names, faults[:MOST_FAULTS]].to_numpy(), 1),
        "colorscale": [[0, "#fdf3ee"], [0.5, "#9ec3e6"], [1, "#17497f"]],
        "colorbar": {"thickness": 10},
        "zmin": 0,
        "zmax": 100,
        "xgap": 1,
        "ygap": 1,
        **({"texttemplate": "%{z:.0f}"} if len(faults) <= 36 else {}),
    }
    layout = {"xaxis": {"type": "category"}, "yaxis": {"type": "category", "autorange": "reversed"}}
    more = f" Only the first {MOST_FAULTS} faults are drawn." if len(faults) > MOST_FAULTS else ""
    caption = f"In per cent of each fault's rows. Beside each recipe stand the false alarms that it raised.{more}"
    yield Figure("Detection, by recipe and fault", [trace], layout | {"height": 24 * len(names) + 130}, caption)


def _grids(result: Comparison, standing: Standing) -> Iterator[Figure]:
    """For a grid over one numeric setting, the figures along it."""
    families: dict[tuple[str, str], dict[float, str]] = {}
    for variant in result.study.variants:
        for path, value in variant.point.items():
            if len(variant.point) == 1 and isinstance(value, int | float) and variant.name in standing.recipes:
                families.setdefault((variant.family, path), {})[value] = variant.name
    shown: list[str] = [name for name in standing.metrics if name in ("detection", "false_alarms", "errors")]
    shown = shown or ([standing.lead] if standing.lead else [])
    for (family, path), recipes in families.items():
        traces = []
        for name in shown if len(recipes) > 2 else ():
            found = {x: one.value for x in sorted(recipes) if (one := standing.figures.get((recipes[x], name)))}
            y = np.array([*found.values()]) * (100 if METRICS[name].unit == "%" else 1)
            traces.append(
                {"mode": "lines+markers", "marker": {"size": 4}, "x": [*found], "y": y, "name": METRICS[name].heading}
            )
        if traces:
            yield Figure(f"{family} along its grid", traces, {"xaxis": {"title": {"text": path}}, "showlegend": True})
