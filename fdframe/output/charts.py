"""The core's charts, and the step from any ``Figure`` to what plotly draws."""

import html
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fdframe.contract.findings import Figure
from fdframe.output.events import Event
from fdframe.output.outline import Outline, Points

INK, BLUE, RED, AMBER, GREY = "#1d2733", "#1f5fa8", "#c62828", "#c77700", "#7b8794"
PURPLE = "#7e57c2"
PALETTE = (BLUE, "#e07b00", "#2e8b57", "#a23b8f", "#00838f", "#8d6e63", RED, "#5c6bc0", "#9e9d24", "#546e7a")

_STYLE = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
    "colorway": PALETTE,
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "margin": {"l": 56, "r": 16, "t": 28, "b": 36},
    "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    "xaxis": {"gridcolor": "#edf0f3", "zeroline": False, "automargin": True},
    "yaxis": {"gridcolor": "#edf0f3", "zeroline": False, "automargin": True},
}


def plotly_spec(figure: Figure) -> dict[str, Any]:
    """Plain JSON values. Plotly reads a little HTML in its labels, so all text is escaped."""
    return {"data": _plain(figure.traces), "layout": {"template": {"layout": _STYLE}, **_plain(figure.layout)}}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str):
        return html.escape(value, quote=False).replace("\n", "<br>")
    if isinstance(value, float):
        return (value if value.is_integer() else float(f"{value:.7g}")) if np.isfinite(value) else None
    return value


def along(times: NDArray[Any], zone: tzinfo | None) -> Any:
    """Times as plotly takes them: milliseconds on the plant's wall clock, or row numbers."""
    if times.dtype.kind != "M":
        return times
    local = (
        times if zone is None else pd.DatetimeIndex(times).tz_localize("UTC").tz_convert(zone).tz_localize(None).values
    )
    return local.astype("datetime64[ms]").astype(np.int64)


def time_axis(times: NDArray[Any]) -> dict[str, Any]:
    return {"type": "date"} if times.dtype.kind == "M" else {"title": {"text": "row"}}


def _at(moment: Any) -> int:
    return moment if isinstance(moment, int) else int(moment.tz_localize(None).as_unit("ms").value // 10**6)


def line(points: Points, zone: tzinfo | None, **style: Any) -> dict[str, Any]:
    """A trace, broken at each seam."""
    x, y = along(points.times, zone), np.asarray(points.values, float)
    breaks = np.flatnonzero(np.diff(points.runs)) + 1
    lone = len(breaks) > len(x) // 4 or len(x) < 3
    x, y = np.insert(x, breaks, x[breaks]), np.insert(y, breaks, np.nan)
    return {"type": "scatter", "mode": "lines+markers" if lone else "lines", "x": x, "y": y, **style}


def _bands(spans: Sequence[tuple[int, int]], low: float, high: float, name: str, colour: str, opacity: float) -> Any:
    """Many stretches as one trace on a hidden axis from 0 to 1. Its outline keeps a brief one visible."""
    x = [at for first, last in spans for at in (first, first, last, last, first, None)]
    y = [low, high, high, low, low, None] * len(spans)
    style = {"fill": "toself", "fillcolor": colour, "line": {"width": 1, "color": colour}, "opacity": opacity}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "name": name, "hoverinfo": "skip", **style}


def _shaded(bands: list[Any], lines: list[Any], layout: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """Lines on the visible axis, drawn over bands on the hidden one."""
    axes = {
        "yaxis": {"range": [0, 1], "visible": False, "fixedrange": True},
        "yaxis2": {"overlaying": "y", "tickmode": "auto", "automargin": True, **layout.pop("yaxis")},
    }
    return [band for band in bands if band["x"]] + [trace | {"yaxis": "y2"} for trace in lines], layout | axes


def score_chart(outline: Outline, events: Sequence[Event]) -> Figure:
    points, zone = outline.score, outline.zone
    score = line(points._replace(values=np.clip(points.values, 1e-9, 1e300)), zone, name="score")
    score["line"] = {"width": 1, "color": BLUE}
    ends = score["x"][[score["x"].argmin(), score["x"].argmax()]] if outline.rows else []
    marked = {name: along(times.ravel(), zone).reshape(-1, 2).tolist() for name, times in outline.stretches.items()}
    limit = {"type": "scatter", "mode": "lines", "x": ends, "y": [1, 1], "name": "limit", "hoverinfo": "skip"}
    process, sensor = ([(_at(e.start), _at(e.end)) for e in events if e.kind == kind] for kind in ("process", "sensor"))
    bands = [
        _bands(process, 0.05, 1, "process event", RED, 0.18),
        _bands(sensor + marked["degraded"], 0, 0.035, "tag missing or frozen", AMBER, 0.85),
        _bands(marked["unknown"], 0, 1, "could not be judged", GREY, 0.3),
        _bands(marked["outside"], 0.965, 1, "outside the training range", PURPLE, 0.7),
    ]
    known = np.log10(score["y"][np.isfinite(score["y"])])
    low, high = (min(np.quantile(known, 0.02), -0.5), max(known.max(), 0.3)) if len(known) else (-1, 1)
    y_axis: dict[str, Any] = {
        "type": "log",
        "range": [low - 0.1 * (high - low), high + 0.08 * (high - low)],
        "title": {"text": "score"},
    }
    y_axis |= {"tickmode": "linear", "dtick": "D2" if high - low < 3 else 1 + int(high - low) // 10}
    y_axis |= {"minorloglabels": "complete", "exponentformat": "power" if high > 5 or low < -4 else "none"}
    numbered = sorted((e for e in events if e.kind == "process"), key=lambda e: -(e.peak or 0))[:30]
    corner = {"y": 1, "yref": "paper", "xanchor": "left", "yanchor": "top", "showarrow": False, "font": {"color": RED}}
    numbers = [{"x": _at(event.start), "text": str(event.id), **corner} for event in numbered]
    layout = {"xaxis": time_axis(points.times), "yaxis": y_axis, "annotations": numbers, "height": 340}
    lines = [score, limit | {"line": {"width": 1.5, "color": RED, "dash": "dash"}}]
    caption = "Rows above the dashed line are exceedances. Drag to zoom, and double-click to go back."
    return Figure("Score against its limit", *_shaded(bands, lines, layout), caption)


def tag_chart(event: Event, title: str, unit: str, curves: Mapping[str, Points], zone: tzinfo | None) -> Figure:
    """One blamed tag around its event. ``curves`` has its ``measured`` and ``expected`` values."""
    styles = {"expected": {"color": GREY, "width": 1.3}, "measured": {"color": BLUE, "width": 1.6}}
    lines = [line(curves[name], zone, name=name, line=style) for name, style in styles.items()]
    band = _bands([(_at(event.start), _at(event.end))], 0, 1, "event", RED if event.kind == "process" else AMBER, 0.14)
    layout = {"xaxis": time_axis(curves["measured"].times), "yaxis": {"title": {"text": unit}}, "height": 230}
    return Figure(title, *_shaded([band | {"showlegend": False}], lines, layout))
