"""A user's own labelled files, as a data set."""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fdframe.contract.protocols import Case, KnownFault
from fdframe.contract.table import Bools
from fdframe.errors import DataError, counted, listing
from fdframe.reading import read
from fdframe.reading.choices import Choices
from fdframe.reading.periods import Span
from fdframe.reading.sheet import Sheet
from fdframe.wiring.settings import setting

NORMAL_WORDS = ("0", "normal", "false", "no", "ok", "good")
_NAMELESS = ("1", "true", "yes")


@attrs.frozen
class FaultPeriod:
    period: str = setting(..., "FROM..TO, in times or row numbers. TO is exclusive.")
    name: str = setting("fault", "Its name, as the library has it.")
    tags: tuple[str, ...] = setting((), "The tags that are to blame.")


@attrs.frozen
class LabelledFiles:
    """Your own files."""

    test: tuple[str, ...] = setting(..., "Files or patterns. Each file is a case.")
    train: tuple[str, ...] = setting((), "Files of normal rows, each a run. Without any, each test file has its own.")
    name: str = setting("", "What the tables call it.")
    train_period: str | None = setting(None, "FROM..TO: the rows to fit on.")
    test_period: str | None = setting(None, "FROM..TO: the rows to test on. By default, all that are not fitted on.")
    label: str | None = setting(None, "The column that tells normal rows from faulty ones. Empty is not judged.")
    labels: tuple[str, ...] = setting((), "For each test file, a file that holds that column, a row for a row.")
    normal: tuple[str, ...] = setting((), 'The labels that mean normal; "" is an empty one.')
    faults: tuple[FaultPeriod, ...] = setting((), "The faults' periods, in place of a label.")
    clusters: str | None = setting(None, "The column of true clusters.")
    library: dict[str, str] = setting(attrs.Factory(dict), "For each fault's name, a file of faulty rows alone.")
    ignore: tuple[str, ...] = setting((), "Columns that are not inputs.")
    read: dict[str, Any] = setting(attrs.Factory(dict), "Options of fdframe.read.")
    credit: str = setting("your own files", "Whose data it is.")
    licence: str = setting("not stated", "Its licence.")

    def check(self, _: object) -> None:
        Choices.of(self.read)
        for period in (self.train_period, self.test_period, *(fault.period for fault in self.faults)):
            if period is not None:
                Span.of(period)
        if not self.test:
            raise ValueError("test is empty; name at least one file")
        if not (self.train or self.train_period or self.clusters):
            raise ValueError("it has no rows to fit on; give train, or a train_period within the test files")
        if self.faults and (self.label or self.labels):
            raise ValueError("it has both labels and faults, which could disagree; keep one")
        if self.normal not in ((), ("all",)) and not (self.label or self.labels):
            raise ValueError('normal lists labels, but no column holds them; name it with "label"')
        if not (self.label or self.labels or self.faults or self.clusters or self.normal):
            raise ValueError("it has no truth; give label, labels, faults or clusters, or normal: all for no faults")

    def within(self, home: Path) -> LabelledFiles:
        """With paths counted from ``home``, and patterns replaced by their files."""

        def found(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(
                str(home / match)
                for name in map(os.path.expanduser, names)
                for match in ([] if os.path.exists(home / name) else sorted(glob.glob(name, root_dir=home))) or [name]  # noqa: PTH110, PTH207
            )

        library = {name: str(home / os.path.expanduser(file)) for name, file in self.library.items()}  # noqa: PTH111
        return attrs.evolve(
            self, test=found(self.test), train=found(self.train), labels=found(self.labels), library=library
        )

    @property
    def title(self) -> str:
        """Its name, or else that of its first test file or pattern: ``runs/*.csv`` is "runs"."""
        first = Path(self.test[0])
        return self.name or re.sub(r"[*?]|\[.*\]", "", first.stem).strip("_- ") or first.parent.name or "own files"

    def files(self) -> list[str]:
        return [*self.test, *self.train, *self.labels, *self.library.values()]

    def cases(self, seed: int, /) -> list[Case]:
        if self.labels and len(self.labels) != len(self.test):
            raise DataError(f"it has {counted(len(self.test), 'test file')}, but {len(self.labels)} of labels")
        frames = {
            file: read(file, **self.read) for file in dict.fromkeys([*self.train, *self.test, *self.library.values()])
        }
        if self.ignore:
            Sheet.named(self.ignore, [str(tag) for frame in frames.values() for tag in frame.columns])
        apart = dict(zip(self.test, self.labels, strict=False))
        marks = {file: self._marks(file, frame, apart.get(file)) for file, frame in frames.items()}
        self._check_normal([found for file in self.test if (found := marks[file]) is not None])
        library = {name: self._inputs(frames[file]) for name, file in self.library.items()}
        shared = [self._training(frames[file], marks[file]) for file in self.train]
        stems = [Path(file).stem for file in self.test]
        cases, tested = [], {}
        for file, stem in zip(self.test, stems, strict=True):
            frame, found = frames[file], marks[file]
            rows = _period(frame, self.test_period)
            if self.test_period is None and self.train_period and (not self.train or file in self.train):
                rows = ~_period(frame, self.train_period)
            if not rows.any():
                raise DataError(
                    f"all the rows of {file} are fitted on, so none is left to test on; shorten train_period"
                )
            test, tested[file] = self._inputs(frame[rows]), rows
            first, *others = shared or [self._training(frame, found) if self.train_period else test]
            faults, judged = (self._periods(frame, rows), None) if found is None else self._labelled(found[rows])
            clusters = None if self.clusters is None else _clusters(_column(frame, self.clusters, file)[rows], file)
            name = stem if stems.count(stem) == 1 else os.path.relpath(file, os.path.commonpath(self.test))
            cases.append(Case(name, first, test, faults, clusters, judged, tuple(others), library))
        for fault in self.faults:
            span = Span.of(fault.period)
            span.rows_of([_sheet(frames[file], span, rows) for file, rows in tested.items()])
        return cases

    def _inputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.drop(columns=[*self.ignore, self.label, self.clusters], errors="ignore")

    def _training(self, frame: pd.DataFrame, marks: pd.Series[str] | None) -> pd.DataFrame:
        rows = _period(frame, self.train_period)
        if marks is not None:
            rows = rows & ~self._faulty(marks)
        if not rows.any():
            raise DataError(f"every row to fit on in {frame.attrs['source']} is labelled as a fault; give normal rows")
        return self._inputs(frame[rows])

    def _marks(self, file: str, frame: pd.DataFrame, apart: str | None) -> pd.Series[str] | None:
        """Each row's label as text, with "" for none."""
        if apart is not None:
            return _words(_labels_beside(frame, file, apart, self.label))
        if self.label is None or (file not in self.test and self.label not in frame.columns):
            return None
        return _words(_column(frame, self.label, file))

    def _faulty(self, marks: pd.Series[str]) -> Bools:
        return np.asarray(~marks.str.casefold().isin(["", *map(str.casefold, self.normal or NORMAL_WORDS)]))

    def _judged(self, marks: pd.Series[str]) -> Bools:
        return np.asarray((marks != "") | ("" in self.normal))

    def _check_normal(self, marks: list[pd.Series[str]]) -> None:
        if marks and not any((self._judged(one) & ~self._faulty(one)).any() for one in marks):
            seen = sorted({word for one in marks for word in one.unique()} - {""})
            if self.normal and len(seen) == 1:
                return
            raise DataError(
                f"no test row is labelled {listing(self.normal or NORMAL_WORDS)}: the labels are "
                f'{listing(seen) or "all empty"}; say with "normal" which of them mean normal'
                + (', or normal: [""] if the empty ones do' if any((one == "").any() for one in marks) else "")
            )

    def _periods(self, frame: pd.DataFrame, tested: Bools) -> tuple[KnownFault, ...]:
        faults = []
        for fault in self.faults:
            span = Span.of(fault.period)
            sheet = _sheet(frame, span, tested)
            if len(rows := np.flatnonzero(span.covers(sheet))):
                tags = tuple(Sheet.named(fault.tags, sheet.tags))
                faults.append(KnownFault(fault.name, int(rows[0]), int(rows[-1]) + 1, tags))
        return tuple(faults)

    def _labelled(self, marks: pd.Series[str]) -> tuple[tuple[KnownFault, ...], Bools]:
        judged = self._judged(marks)
        places, words, faulty = np.flatnonzero(judged), marks.to_numpy()[judged], self._faulty(marks)[judged]
        # An empty label within a fault does not make two faults of it.
        firsts = np.flatnonzero(np.r_[True, words[1:] != words[:-1]])[: len(words)]
        return tuple(
            KnownFault(
                words[first] if words[first].casefold() not in _NAMELESS or words[first] in self.library else "fault",
                int(places[first]),
                int(places[stop - 1]) + 1,
            )
            for first, stop in zip(firsts, [*firsts[1:], len(words)], strict=False)
            if faulty[first]
        ), judged


def _period(frame: pd.DataFrame, period: str | None) -> Bools:
    span = Span.of(period or "..")
    return span.rows_of([_sheet(frame, span)])[0]


def _sheet(frame: pd.DataFrame, span: Span, rows: Bools | slice = slice(None)) -> Sheet:
    """These rows as the period counts them. Numbers count a file's rows even if it has times, as protocols do."""
    by_number = all(end is None or end.isdigit() for end in (span.start, span.stop))
    return Sheet.of((frame.reset_index(drop=True) if by_number else frame)[rows])


def _column(frame: pd.DataFrame, name: str, file: str) -> pd.Series[Any]:
    try:
        (tag,) = Sheet.named([name], [str(one) for one in frame.columns])
    except DataError as error:
        raise DataError(f"{file} lacks the labels: {error}") from None
    if tag != name:
        raise DataError(f'{file} has no column "{name}"; did you mean "{tag}"?')
    column = frame[tag]
    if lost := frame.attrs["missing"].get(tag):
        # To the reader, "bad" is a status word. Among words, and as the only gaps, it is a label like the others.
        in_words = isinstance(column.dtype, pd.CategoricalDtype) or column.isna().all()
        if in_words and [*lost.values()] == [column.isna().sum()]:
            return column.astype(object).where(column.notna(), next(iter(lost)))
        raise DataError(
            f'in {file}, the labels {listing(lost)} of "{tag}" read as status words for a missing value; '
            "label with numbers alone, or with words such as normal and leak"
        )
    return column


def _labels_beside(frame: pd.DataFrame, file: str, apart: str, label: str | None) -> pd.Series[Any]:
    table = read(apart)
    if label is None and table.shape[1] != 1:
        raise DataError(f'{apart} has the columns {listing(table.columns)}; say with "label" which holds the labels')
    if len(table) != len(frame):
        raise DataError(f"{apart} has {counted(len(table), 'label')}, but {file} has {counted(len(frame), 'row')}")
    if isinstance(table.index, pd.DatetimeIndex) and isinstance(frame.index, pd.DatetimeIndex):
        if len(unlike := np.flatnonzero(Sheet.of(table).times != Sheet.of(frame).times)):
            row = unlike[0]
            raise DataError(
                f"{apart} has a label for {table.index[row]} where {file} has the row of {frame.index[row]}"
            )
    elif any(
        note.startswith(("Turned the rows", "Sorted the rows")) for one in (frame, table) for note in one.attrs["notes"]
    ):
        raise DataError(
            f"the rows of {file} and {apart} cannot be paired, as they are not in time order; give both times"
        )
    return _column(table, label or str(table.columns[0]), apart)


def _words(column: pd.Series[Any]) -> pd.Series[str]:
    codes, values = pd.factorize(column)
    words = [f"{value:.15g}" if isinstance(value, float) else str(value).strip() for value in values]
    return pd.Series(np.array([*words, ""], object)[codes], dtype=object)


def _clusters(column: pd.Series[Any], file: str) -> Any:
    if empty := int(column.isna().sum()):
        raise DataError(
            f'in {file}, "{column.name}" gives no cluster for {counted(empty, "row")}; label or remove them'
        )
    return pd.factorize(column)[0].astype(np.int64)
