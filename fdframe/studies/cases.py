"""Loads a data set's cases, refuses those that would give a wrong figure, and takes their fingerprints."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fdframe.contract.protocols import Case
from fdframe.contract.table import Bools
from fdframe.errors import DataError, FdframeError, PluginError, counted, listing, suggest
from fdframe.reading.sheet import Sheet
from fdframe.studies.labelled import LabelledFiles
from fdframe.studies.metrics import Truth
from fdframe.studies.study import DataEntry
from fdframe.wiring.offers import describe


@attrs.frozen(eq=False)
class Trial:
    """One case at one seed."""

    dataset: str
    seed: int
    case: Case
    truth: Truth
    is_held_out: bool
    """False for clusters and networks that are learnt from the very rows which they describe."""
    fitted_on: str
    """A hash of the training rows and the library."""
    tested_on: str
    """A hash of the test rows and their truth."""


def digest(*parts: object) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        data = (
            part.tobytes() if isinstance(part, np.ndarray) else part if isinstance(part, bytes) else repr(part).encode()
        )
        hashed.update(len(data).to_bytes(8))
        hashed.update(data)
    return hashed.hexdigest()


@attrs.frozen(eq=False)
class _Print:
    """A frame's hashes. It keeps the frame, so that the ``id`` under which it is filed stays that frame's."""

    frame: pd.DataFrame
    rows: Any
    whole: str

    @classmethod
    def of(cls, frame: pd.DataFrame) -> _Print:
        rows = _row_hashes(frame)
        kinds = [list(kind.categories) if isinstance(kind, pd.CategoricalDtype) else str(kind) for kind in frame.dtypes]
        times = pd.util.hash_pandas_object(frame.index).to_numpy()
        return cls(
            frame, rows, digest(rows, times, str(frame.index.dtype), list(frame), kinds, frame.attrs.get("units"))
        )


def _row_hashes(frame: pd.DataFrame) -> Any:
    if all(kind.kind in "fiu" for kind in frame.dtypes):  # All columns at once: pandas spends long on each.
        cells = pd.util.hash_array(frame.to_numpy(float).ravel()).reshape(frame.shape)
        return cells @ (pd.util.hash_array(np.arange(frame.shape[1])) | np.uint64(1))
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def trials_of(entry: DataEntry, seeds: tuple[int, ...]) -> Iterator[Trial]:
    known: dict[str, pd.DataFrame] = {}
    cases: list[Case] = []
    for seed in seeds:
        if not cases or not isinstance(entry.dataset, LabelledFiles):
            cases, prints = _cases(entry, seed), dict[int, _Print]()
        for case in cases:
            try:
                _check(case, entry.hide)
                runs = [case.training, *case.further_training, *case.library.values()]
                prints |= {id(one): _Print.of(one) for one in (*runs, case.test) if id(one) not in prints}
                yield _trial(entry, seed, case, [prints[id(run)] for run in runs], prints[id(case.test)], known)
            except DataError as error:
                raise DataError(f'the data set "{entry.name}", case "{case.name}": {error}') from None


def _cases(entry: DataEntry, seed: int) -> list[Case]:
    try:
        cases = list(entry.dataset.cases(seed))
    except FdframeError as error:
        raise type(error)(f'the data set "{entry.name}": {error}') from None
    except Exception as error:
        raise PluginError(f'the data set "{entry.name}" crashed: {describe(error)}') from error
    if not cases or not all(isinstance(case, Case) for case in cases):
        raise PluginError(f'the data set "{entry.name}" must give a list of at least one Case')
    if twice := [name for name, count in Counter(case.name for case in cases).items() if count > 1]:
        raise DataError(f'the data set "{entry.name}" has two cases called "{twice[0]}"; rename or remove one')
    return cases


def _check(case: Case, hide: tuple[str, ...]) -> None:
    rows, tags = len(case.test), [str(tag) for tag in case.test.columns]
    if not rows or not len(case.training):
        raise DataError("it needs rows to fit on and rows to test on")
    if not set(tags) & set(map(str, case.training.columns)):
        raise DataError(f"its training and test rows share no tag: the test rows have {listing(tags, 4)}")
    for name, marks in (("cluster labels", case.labels), ("marks of judged rows", case.judged)):
        if marks is not None and np.shape(marks) != (rows,):
            raise DataError(f"it has {np.size(marks):,} {name} for {counted(rows, 'test row')}")
    for fault in case.faults:
        if not 0 <= fault.start < fault.stop <= rows:
            raise DataError(f'the fault "{fault.name}" has rows {fault.start} to {fault.stop}, of {rows:,} test rows')
    for tag in (
        *hide,
        *(tag for one in case.faults for tag in one.tags),
        *(tag for e in case.edges or () for tag in e),
    ):
        if tag not in tags:
            raise DataError(f'its test rows have no tag "{tag}"; {suggest(tag, tags)}')


def _trial(entry: DataEntry, seed: int, case: Case, runs: list[_Print], test: _Print, known: dict[str, Any]) -> Trial:
    """``known`` holds the frames met so far, so that data which no seed changes is in memory once."""
    truth = Truth.of(case)
    is_held_out = case.edges is None and (case.labels is None or test.whole != runs[0].whole)
    if is_held_out:
        watched = truth.normal | truth.faulty
        for fault in case.faults:
            watched[fault.start : fault.stop] = True
        for place, run in enumerate(runs):
            if len(shared := np.flatnonzero(_overlap(run, test) & watched)):
                kind = "training rows" if place <= len(case.further_training) else "rows of the fault library"
                raise DataError(
                    f"its {kind} overlap its test rows: both hold {counted(len(shared), 'row')}, from "
                    f"{case.test.index[shared[0]]}; part them with train_period and test_period, or in the files"
                )
    first, *others, tested = (known.setdefault(one.whole, one.frame) for one in (*runs, test))
    further, examples = others[: len(case.further_training)], others[len(case.further_training) :]
    case = attrs.evolve(
        case,
        training=first,
        test=tested.drop(columns=list(entry.hide)) if entry.hide else tested,
        further_training=tuple(further),
        library=dict(zip(case.library, examples, strict=True)),
    )
    fitted_on = digest(*(run.whole for run in runs), list(case.library))
    tested_on = digest(test.whole, entry.hide, case.faults, case.edges, np.asarray(case.labels, float), case.judged)
    return Trial(entry.name, seed, case, truth, is_held_out, fitted_on, tested_on)


def _overlap(training: _Print, test: _Print) -> Bools:
    """The test rows that are also training rows. A plant at rest repeats its values, so equal values do not suffice."""
    ours, theirs = training.frame, test.frame
    tags = [tag for tag in ours.columns if tag in theirs.columns]
    if not tags:
        return np.zeros(len(theirs), bool)
    alike = list(ours.columns) == list(theirs.columns)
    fitted, tested = (pd.Index(one.rows if alike else _row_hashes(one.frame[tags])) for one in (training, test))
    once = np.flatnonzero(~fitted.duplicated(keep=False))
    places = np.where(tested.duplicated(keep=False), -1, np.r_[once, -1][fitted[once].get_indexer(tested)])
    found = places >= 0
    same_label = np.zeros(len(theirs), bool)
    if ours.index.dtype.kind == theirs.index.dtype.kind:
        same_label = (
            np.asarray(ours.index[places] == theirs.index) if ours.index.dtype == theirs.index.dtype else same_label
        )
    in_step = np.r_[False, found[1:] & found[:-1] & (np.diff(places) == 1), False]
    # Coarse values meet by chance, so without times only three rows in a row are evidence.
    run = np.convolve(in_step[1:] & in_step[:-1], [1, 1, 1])[1:-1] > 0
    exact = run | (found & same_label & (same_label[found].mean() > 0.5 if found.any() else False))
    exact[0] &= places[0] != 0 or exact[1:].any()  # A simulator starts every run from the same state.
    return np.asarray(exact | _same_moments(ours, theirs, tags))


def _same_moments(ours: pd.DataFrame, theirs: pd.DataFrame, tags: list[Any]) -> Bools:
    """Rows at the same time with much the same values: one period exported twice, perhaps rounded anew."""
    shared = np.zeros(len(theirs), bool)
    if isinstance(ours.index, pd.DatetimeIndex) and isinstance(theirs.index, pd.DatetimeIndex):
        fitted, tested = Sheet.of(ours).times, Sheet.of(theirs).times
        _, before, after = np.intersect1d(fitted, tested, return_indices=True)
        if len(before):
            one, other = (frame[tags].select_dtypes("number") for frame in (ours, theirs))
            gaps = (one.iloc[before].reset_index(drop=True) - other.iloc[after].reset_index(drop=True)).abs()
            shared[after] = not (gaps.mean() / one.std().where(lambda spread: spread > 0)).median() > 0.1
    return shared
