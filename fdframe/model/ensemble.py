"""Several detectors under one score: one for each block of tags, or the members of an ensemble."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from fdframe.contract.protocols import Context, Detector, Fusion, HeldOut
from fdframe.contract.score import Quadratic, Score
from fdframe.contract.table import Table
from fdframe.errors import RecipeError
from fdframe.model import steps
from fdframe.wiring.settings import setting


@attrs.frozen
class Ensemble:
    """Fits each member on the same features, and joins their scores."""

    members: tuple[Detector, ...] = setting(..., "The detectors. Wrap one in a pipeline to give it features.")
    fusion: Fusion | None = setting(None, "Joins the members' scores. By default the largest counts.")

    def check(self, _: object) -> None:
        if not self.members:
            raise RecipeError("members is empty; list at least one detector")

    def fit(self, data: Table, context: Context, /) -> Panel | HeldOut[Panel, Score]:
        names = [context.registry.name_of(member) for member in self.members]
        members = {
            name if names.count(name) == 1 else f"{name}{names[: place + 1].count(name)}": (member, data.tags)
            for place, (name, member) in enumerate(zip(names, self.members, strict=True))
        }
        panel, held_out = Panel.fit(members, self.fusion, data, context)
        return panel if held_out is None else HeldOut(panel, held_out)


@attrs.frozen(eq=False)
class Panel:
    """Fitted detectors by name, each on its own columns. A lone one named "" has its own parts fused."""

    tags: tuple[str, ...]
    columns: Mapping[str, tuple[str, ...]]
    detectors: Mapping[str, Any]
    fusion: Any
    false_alarms: float

    @classmethod
    def fit(
        cls,
        members: Mapping[str, tuple[Detector, tuple[str, ...]]],
        fusion: Fusion | None,
        data: Table,
        context: Context,
    ) -> tuple[Panel, Score | None]:
        """Also gives the held-out score, if every member brought one."""
        detectors, held_out = {}, {}
        for name, (detector, tags) in members.items():
            detectors[name], held_out[name] = steps.fit_step(detector, data.select(tags), context)
        columns = {name: tuple(tags) for name, (_, tags) in members.items()}
        panel = cls(data.tags, columns, detectors, fusion, context.false_alarms)
        return panel, None if any(one is None for one in held_out.values()) else panel._fuse(held_out)

    def start(self) -> tuple[Any, ...]:
        return tuple(steps.start(detector) for detector in self.detectors.values())

    def advance(self, table: Table, state: Any, /) -> tuple[Score, Any]:
        parts, after = {}, []
        for (name, detector), past in zip(self.detectors.items(), state, strict=True):
            parts[name], past = steps.advance(detector, table.select(self.columns[name]), past)
            after.append(past)
        return self._fuse(parts), tuple(after)

    def named_detectors(self) -> Mapping[str, Any]:
        return self.detectors

    def _fuse(self, parts: Mapping[str, Score]) -> Score:
        if self.fusion is None:
            return Score.worst(parts)
        lone = parts.get("")
        if lone is not None and not lone.parts:
            return lone
        fused: Score = steps.call(self.fusion.fuse, parts if lone is None else lone.parts, Context(self.false_alarms))
        return fused if lone is None else attrs.evolve(fused, labels=lone.labels)

    def quadratic(self) -> Quadratic | None:
        """The sum of the detectors' forms, if each has one."""
        place = {tag: j for j, tag in enumerate(self.tags)}
        matrix, centre = np.zeros((len(place), len(place))), np.zeros(len(place))
        for name, detector in self.detectors.items():
            form = detector.quadratic() if hasattr(detector, "quadratic") else None
            if form is None:
                return None
            columns = [place[tag] for tag in getattr(detector, "tags", self.columns[name])]
            matrix[np.ix_(columns, columns)] += form.matrix
            centre[columns] = form.centre
        return Quadratic(matrix, centre)
