"""What a component must offer.

Settings and fitted model are two frozen attrs classes: ``Settings(...).fit(data, context)`` returns one
that holds only arrays, plain values and other such classes. The tables that features, detectors and
clusterers get hold no NaN.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import attrs

from fdframe.contract.findings import Diagnosis
from fdframe.contract.score import Score
from fdframe.contract.table import Bools, Ints, Table

if TYPE_CHECKING:
    from pandas import DataFrame

    from fdframe.model.pipeline import FittedPipeline
    from fdframe.wiring.registry import Registry

Item = TypeVar("Item")
Fitted_co = TypeVar("Fitted_co", covariant=True)
Output_co = TypeVar("Output_co", covariant=True)

Progress = Callable[[str, int, int], None]
"""Told what is being done, how many steps of it are done, and how many there are."""


def _ignore(*_: object) -> None:
    return None


@attrs.frozen
class Context:
    """What a step may know of the fit that it is part of."""

    false_alarms: float = 0.01
    seed: int = 0
    note: Callable[[str], None] = _ignore
    """Tell the user something. Notes are printed by ``fit``, kept in the model and shown in reports."""
    warn: Callable[[str], None] = _ignore
    """A note that bears on every result of the model, so ``monitor`` repeats it and its report leads with it."""
    upset: Callable[[Table], None] = _ignore
    """Hand over training rows that are no normal operation, so that blame does not learn them as normal either."""
    progress: Progress = _ignore
    is_trial: bool = False
    """True in a fit that will be thrown away: a calibration fold, or one step of a search."""
    share: float = 1.0
    """The part of the final fit's rows that this one has. A choice that goes by the number of rows should go by
    ``len(data) / share``: a fold can stand for the final model only if it is regularised alike."""
    registry: Registry = attrs.field(default=None, repr=False)
    """The installed components, for steps that change other steps' settings."""

    def trial(self, share: float = 1.0) -> Context:
        """The context for a fit that will be thrown away, whose notes and progress nobody wants."""
        return attrs.evolve(
            self, note=_ignore, warn=_ignore, upset=_ignore, progress=_ignore, is_trial=True, share=self.share * share
        )

    def each(self, doing: str, items: Sequence[Item]) -> Iterator[Item]:
        """Go through ``items`` and report progress."""
        for done, item in enumerate(items):
            self.progress(doing, done, len(items))
            yield item
        self.progress(doing, len(items), len(items))


@attrs.frozen(eq=False)
class HeldOut(Generic[Fitted_co, Output_co]):
    """What ``fit`` may return in place of the fitted step alone.

    ``output`` has a row for each training row, each made by a fit that did not see that row.
    """

    fitted: Fitted_co
    output: Output_co


class Streaming(Protocol[Output_co]):
    """A fitted feature or detector that needs past rows. It must forget them at each seam."""

    def start(self) -> Any:
        """The state before the first row: arrays and plain values, or tuples of them."""

    def advance(self, table: Table, state: Any, /) -> tuple[Output_co, Any]:
        """The output for these rows and the state after them, leaving ``state`` itself unchanged."""


class Transforms(Protocol):
    def transform(self, table: Table, /) -> Table: ...


class Scores(Protocol):
    def score(self, table: Table, /) -> Score: ...


FittedFeature = Transforms | Streaming[Table]
FittedDetector = Scores | Streaming[Score]


class Feature(Protocol):
    """Turns a table into another with the same rows. NaN marks a row that it cannot tell."""

    def fit(self, data: Table, context: Context, /) -> FittedFeature | HeldOut[FittedFeature, Table]: ...


class Detector(Protocol):
    """Scores rows. The fitted class may also offer ``quadratic() -> Quadratic`` to isolators."""

    def fit(self, data: Table, context: Context, /) -> FittedDetector | HeldOut[FittedDetector, Score]: ...


class Fusion(Protocol):
    """Makes one score of several. It has nothing to fit."""

    def fuse(self, parts: Mapping[str, Score], context: Context, /) -> Score: ...


class FittedIsolator(Protocol):
    def isolate(self, rows: Table, model: FittedPipeline, /) -> Diagnosis: ...


class Isolator(Protocol):
    """Says why rows are faulty. It gets raw tags in plant units; ``model.transform`` gives the features."""

    def fit(self, data: Table, model: FittedPipeline, context: Context, /) -> FittedIsolator: ...


class FittedClusterer(Protocol):
    def assign(self, table: Table, /) -> Ints: ...


class Clusterer(Protocol):
    """Labels rows from 0, with -1 for "cannot tell"."""

    def fit(self, data: Table, context: Context, /) -> FittedClusterer: ...


class Calibration(Protocol):
    """Gives scores of the training rows that stand for new normal rows, or None to keep the method's limits."""

    def held_out(self, detector: Detector, data: Table, own: Score | None, context: Context, /) -> Score | None:
        """``own`` is what the detector brought itself, if anything."""


@attrs.frozen
class KnownFault:
    """A fault in a case's test rows, from row ``start`` up to but not including ``stop``."""

    name: str
    start: int
    stop: int
    tags: tuple[str, ...] = ()


@attrs.frozen(eq=False)
class Case:
    """Rows to fit on, rows to test on, and the truth about the test rows."""

    name: str
    training: DataFrame
    test: DataFrame
    faults: tuple[KnownFault, ...] = ()
    labels: Ints | None = None
    """The true cluster of each test row."""
    judged: Bools | None = None
    """The test rows that count towards a rate. By default, all."""
    further_training: tuple[DataFrame, ...] = ()
    """More runs to fit on, apart from the first."""
    library: Mapping[str, DataFrame] = attrs.field(factory=dict)
    """Earlier examples of faults, under the names that ``faults`` use."""
    edges: tuple[tuple[str, str], ...] | None = None
    """The true network among the tags, each edge from parent to child."""


class Dataset(Protocol):
    """Gives the same cases for the same seed. It may also have a ``credit`` and a ``licence``, as text."""

    def cases(self, seed: int, /) -> Sequence[Case]: ...
