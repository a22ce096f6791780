"""The HTML pages. Each is one file that opens offline."""

from collections.abc import Sequence
from typing import Any

import attrs
import jinja2
import numpy as np
from plotly.offline import get_plotlyjs

from fdframe.contract.findings import Figure
from fdframe.contract.table import Ints, Table, moment
from fdframe.errors import counted, listing
from fdframe.model.clock import spoken
from fdframe.model.diagnosis import expected
from fdframe.model.scoring import STATUSES, Verdicts
from fdframe.model.trained import Trained
from fdframe.output import charts, clusters, exports, wording
from fdframe.output.events import Event

LISTED_EVENTS = 300
DRAWN_EVENTS = 40
DRAWN_TAGS = 4
"""So that a year's page stays quick. ``events.json`` has every event and tag."""


@attrs.frozen
class _Detail:
    event: Event
    figures: list[Figure]


def monitor_page(
    trained: Trained, verdicts: Verdicts, events: Sequence[Event], notes: Sequence[str], source: str
) -> str:
    times, zone = verdicts.reader.times, verdicts.reader.zone
    drawn, listed = ({event.id for event in wording.foremost(events, most)} for most in (DRAWN_EVENTS, LISTED_EVENTS))
    judged = int(np.count_nonzero(~np.isnan(verdicts.score)))
    return _render(
        "monitor.html",
        trained,
        source=source,
        period=[wording.when(moment(at, zone)) for at in (times.min(), times.max())] if len(times) else None,
        rows=len(times),
        judged=judged,
        exceeding=int(np.count_nonzero(verdicts.score > 1)) / max(judged, 1),
        statuses=dict(zip(STATUSES, np.bincount(verdicts.status, minlength=len(STATUSES)).tolist(), strict=True)),
        outside=int(charts.outside_range(verdicts).sum()),
        events=events,
        worst=wording.foremost(events, 1)[0] if events else None,
        listed=[event for event in events if event.id in listed],
        details={e.id: _Detail(e, _event_figures(trained, verdicts, e)) for e in events if e.id in drawn},
        notes=notes,
        score=charts.score_chart(verdicts, events),
    )


def model_page(trained: Trained) -> str:
    return _render("model.html", trained)


def cluster_page(trained: Trained, table: Table, labels: Ints, found: list[clusters.Cluster], source: str) -> str:
    figures = clusters.charts(trained, table, labels, found)
    return _render("clusters.html", trained, source=source, rows=len(labels), clusters=found, figures=figures)


def _event_figures(trained: Trained, verdicts: Verdicts, event: Event) -> list[Figure]:
    """The first blamed tags, measured against expected, from some time before the event to some time after."""
    times, watched = verdicts.reader.times, trained.inventory.watched
    start, end = (at if isinstance(at, int) else at.to_datetime64() for at in (event.start, event.end))
    inside = np.flatnonzero((times >= start) & (times <= end))
    blamed = [blame for blame in event.diagnosis.tags if blame.name in watched]
    if not blamed or not len(inside):
        return list(event.diagnosis.figures)
    margin = max(len(inside) // 2, 30)
    around = slice(max(int(inside[0]) - margin, 0), min(int(inside[-1]) + margin + 1, len(times)))
    figures = []
    for place, blame in enumerate(blamed[:DRAWN_TAGS]):
        measured = verdicts.reader.only(blame.name).read(around)[0][:, 0]
        rows = charts.extremes(measured, 250)
        should = expected(trained, verdicts.usable(around.start + rows, len(watched)), [one.name for one in blamed])
        curves = {
            "measured": (around.start + rows, measured[rows]),
            "expected": (around.start + rows, should[:, place]),
        }
        figures.append(charts.tag_chart(verdicts, event, f"{blame.name}: {wording.change(blame)}", blame.unit, curves))
    return [*figures, *event.diagnosis.figures]


def _render(template: str, trained: Trained, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fdframe.output"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals |= {"wording": wording, "counted": counted, "listing": listing, "spec": charts.plotly_spec}
    return environment.get_template(template).render(
        trained=trained,
        record=trained.record,
        step=trained.clock.step and spoken(trained.clock.step),
        tags=exports.tag_table(trained).reset_index().to_dict("records"),
        recipe=exports.recipe_yaml(trained),
        learnt=exports.figures(trained),
        plotly=get_plotlyjs(),
        **values,
    )
