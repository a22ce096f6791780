"""The reports on monitoring, a model and a clustering."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from typing import Any

import attrs

from fdframe.contract.findings import Figure
from fdframe.contract.table import Ints, Table, moment
from fdframe.model.clock import spoken
from fdframe.model.scoring import Verdicts
from fdframe.model.trained import Trained
from fdframe.output import charts, clusters, exports, wording
from fdframe.output.events import Event
from fdframe.output.outline import Points, event_curves, outline_of
from fdframe.output.pages import render

LISTED_EVENTS = 300
DRAWN_EVENTS = 40
DRAWN_TAGS = 4
"""So that a year's page stays quick. ``events.json`` has every event and tag."""


@attrs.frozen
class _Detail:
    event: Event
    figures: list[Figure]


def monitor_page(
    trained: Trained, chunks: Iterable[Verdicts], events: Sequence[Event], notes: Sequence[str], source: str
) -> str:
    """``chunks`` is gone through several times, and only one of them is needed at a time."""
    drawn, listed = ({event.id for event in wording.foremost(events, most)} for most in (DRAWN_EVENTS, LISTED_EVENTS))
    outline, shown = outline_of(chunks), [event for event in events if event.id in drawn]
    curves = event_curves(trained, chunks, shown, DRAWN_TAGS)
    return _render(
        "monitor.html",
        trained,
        source=source,
        period=[wording.when(moment(at, outline.zone)) for at in outline.period],
        rows=outline.rows,
        judged=outline.judged,
        exceeding=outline.exceeding / max(outline.judged, 1),
        statuses=outline.statuses,
        outside=outline.outside,
        events=events,
        worst=wording.foremost(events, 1)[0] if events else None,
        listed=[event for event in events if event.id in listed],
        details={e.id: _Detail(e, _event_figures(e, curves[e.id], outline.zone)) for e in shown},
        notes=notes,
        score=charts.score_chart(outline, events),
    )


def model_page(trained: Trained) -> str:
    return _render("model.html", trained)


def cluster_page(trained: Trained, table: Table, labels: Ints, found: list[clusters.Cluster], source: str) -> str:
    figures = clusters.charts(trained, table, labels, found)
    return _render("clusters.html", trained, source=source, rows=len(labels), clusters=found, figures=figures)


def _event_figures(event: Event, curves: Mapping[str, Mapping[str, Points]], zone: tzinfo | None) -> list[Figure]:
    figures = [
        charts.tag_chart(event, f"{blame.name}: {wording.change(blame)}", blame.unit, curves[blame.name], zone)
        for blame in event.diagnosis.tags
        if blame.name in curves
    ]
    return [*figures, *event.diagnosis.figures]


def _render(template: str, trained: Trained, **values: Any) -> str:
    return render(
        "fdframe.output",
        template,
        trained=trained,
        record=trained.record,
        step=trained.clock.step and spoken(trained.clock.step),
        tags=exports.tag_table(trained).reset_index().to_dict("records"),
        recipe=exports.recipe_yaml(trained),
        learnt=exports.figures(trained),
        **values,
    )
