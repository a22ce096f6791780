"""What monitoring and clustering give."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fdframe.contract.table import Table
from fdframe.errors import counted
from fdframe.model.scoring import STATUSES, Verdicts
from fdframe.model.trained import Trained
from fdframe.output.clusters import Cluster, describe
from fdframe.output.events import Event
from fdframe.output.files import Content, csv_of, json_of, write_all

_STATUS = pd.CategoricalDtype(pd.Index(STATUSES))


def frame_of(verdicts: Verdicts, index: pd.Index) -> pd.DataFrame:
    status = pd.Categorical.from_codes(verdicts.status, dtype=_STATUS, validate=False)
    parts = {f"part.{name}" if name in ("score", "status") else name: part for name, part in verdicts.parts.items()}
    return pd.DataFrame({"score": verdicts.score, "status": status, **parts}, index, copy=False)


def write_monitoring(
    folder: str | os.PathLike[str], scores: Content, events: list[Event], page: str | None
) -> list[Path]:
    named = {"scores.csv": scores, "events.json": json_of([event.as_dict() for event in events]), "report.html": page}
    contents = {Path(folder, name): content for name, content in named.items() if content is not None}
    write_all(contents)
    return list(contents)


@attrs.frozen(eq=False, repr=False)
class Result:
    scores: pd.DataFrame
    """As ``Model.score`` gives them."""
    events: list[Event]
    """In order of their start."""
    notes: tuple[str, ...]
    """How the data differs from what the model was trained on."""
    _trained: Trained
    _verdicts: Verdicts
    _source: str

    def __repr__(self) -> str:
        return f"<fdframe.Result: {counted(len(self.scores), 'row')}, {counted(len(self.events), 'event')}>"

    def plot(self) -> Any:
        """A plotly Figure of the score against its limit, with the events shaded."""
        import plotly.graph_objects as go

        from fdframe.output.charts import plotly_spec, score_chart
        from fdframe.output.outline import outline_of

        return go.Figure(plotly_spec(score_chart(outline_of([self._verdicts]), self.events)))

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that opens offline."""
        write_all({Path(path): self._page()})

    def write(self, folder: str | os.PathLike[str], *, report: bool = True) -> list[Path]:
        """Write ``scores.csv``, ``events.json`` and ``report.html``: all of them, or none."""
        return write_monitoring(folder, csv_of(self.scores), self.events, self._page() if report else None)

    def _page(self) -> str:
        from fdframe.output.report import monitor_page

        return monitor_page(self._trained, [self._verdicts], self.events, self.notes, self._source)


@attrs.frozen(eq=False, repr=False)
class Clustering:
    labels: pd.Series[int]
    _trained: Trained
    _table: Table
    _source: str

    @cached_property
    def clusters(self) -> list[Cluster]:
        """Each cluster's size, period, and the tags that set it apart."""
        return describe(self._table, np.asarray(self.labels))

    def write(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write ``labels.csv`` and ``report.html``: both, or neither."""
        from fdframe.output.report import cluster_page

        page = cluster_page(self._trained, self._table, np.asarray(self.labels), self.clusters, self._source)
        contents = {Path(folder, "labels.csv"): csv_of(self.labels.to_frame()), Path(folder, "report.html"): page}
        write_all(contents)
        return list(contents)
