"""A user's DataFrame or array, seen as tags and times, and read in pieces without copying the whole."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from fdframe.contract.table import Floats, Ints, moment
from fdframe.errors import DataError, listing, suggest
from fdframe.reading.limits import BAD_VALUE

Data = pd.DataFrame | NDArray[Any]


@attrs.frozen(eq=False)
class Reader:
    """Chosen tags of a sheet, as numbers."""

    tags: tuple[str, ...]
    times: NDArray[Any]
    zone: tzinfo | None
    cells: NDArray[Any] | list[NDArray[Any]]
    """Rows x tags, or a column for each tag."""

    def only(self, tag: str) -> Reader:
        j = self.tags.index(tag)
        return Reader(
            (tag,), self.times, self.zone, [self.cells[j] if isinstance(self.cells, list) else self.cells[:, j]]
        )

    def read(self, rows: slice | Ints) -> tuple[Floats, bool]:
        """The values in these rows, and whether any is missing. They may be the user's own memory."""
        if isinstance(self.cells, list):
            values = np.array([column[rows] for column in self.cells], float).T
        else:
            values = np.asarray(self.cells[rows], float)
        if _is_plain(values):
            return values, False
        size = np.abs(values)
        if np.isinf(size).any():
            row, column = np.argwhere(np.isinf(size))[0]
            at = moment(self.times[rows][row], self.zone)
            raise DataError(
                f'the tag "{self.tags[column]}" is infinite at {"row " if isinstance(at, int) else ""}{at}; '
                "correct the value, or empty the cell"
            )
        return np.where(size < BAD_VALUE, values, np.nan), True


@attrs.frozen(eq=False)
class Sheet:
    frame: pd.DataFrame
    tags: tuple[str, ...]
    times: NDArray[Any]
    zone: tzinfo | None
    index: pd.Index
    """The user's own row labels, for the output."""
    _codes: dict[int, tuple[NDArray[Any], list[Any]]] = attrs.field(init=False, factory=dict)

    @classmethod
    def of(cls, data: object, columns: Sequence[str] | None = None, first_row: int = 0) -> Sheet:
        """``columns`` names those of a bare array, and ``first_row`` numbers rows that have no label."""
        frame = data.to_frame() if isinstance(data, pd.Series) else data
        if not isinstance(frame, pd.DataFrame):
            frame = _from_array(data, columns, first_row)
        index = frame.index
        stamps = _stamps(index)
        dated = [j for j, dtype in enumerate(frame.dtypes) if dtype.kind == "M"]
        if dated:
            stamps = pd.DatetimeIndex(frame.iloc[:, dated[0]]) if stamps is None else stamps
            frame = frame.iloc[:, np.delete(np.arange(frame.shape[1]), dated)]
        tags = tuple(str(name).strip() for name in frame.columns.tolist())
        if stamps is None:
            numbered = isinstance(index.dtype, np.dtype) and index.dtype.kind in "iu"
            return cls(
                frame, tags, np.asarray(index, np.int64) if numbered else first_row + np.arange(len(frame)), None, index
            )
        return cls(frame, tags, _checked_times(stamps), stamps.tz, index)

    @classmethod
    def runs_of(cls, data: object, columns: Sequence[str] | None = None) -> list[Sheet]:
        """A sheet for each run, from one table or a list of them. A list of plain rows is one table."""
        if isinstance(data, list | tuple) and not data:
            raise DataError("the list of runs is empty; give at least one DataFrame or array")
        several = isinstance(data, list | tuple) and (np.ndim(data[0]) == 2 or isinstance(data[0], str | os.PathLike))
        return [cls.of(run, columns) for run in (data if several else [data])]  # type: ignore[attr-defined]

    def __len__(self) -> int:
        return len(self.times)

    @property
    def source(self) -> str:
        return str(self.frame.attrs.get("source", ""))

    @property
    def units(self) -> dict[str, str]:
        units = self.frame.attrs.get("units") or {}
        if not isinstance(units, Mapping):
            raise DataError(f'attrs["units"] is a {type(units).__name__}; make it a dict of each tag\'s unit')
        return {str(tag).strip(): str(unit) for tag, unit in units.items() if unit}

    def take(self, rows: Ints) -> Sheet:
        return Sheet(self.frame.iloc[rows], self.tags, self.times[rows], self.zone, self.index[rows])

    def without(self, tags: Sequence[str]) -> Sheet:
        kept = [j for j, tag in enumerate(self.tags) if tag not in tags]
        return attrs.evolve(self, frame=self.frame.iloc[:, kept], tags=tuple(self.tags[j] for j in kept))

    def reader(self, tags: tuple[str, ...], states: Mapping[str, tuple[str, ...]]) -> Reader:
        """A tag that the sheet lacks is missing throughout, and so is a state that is not among ``states``."""
        place = {tag: j for j, tag in enumerate(self.tags)}
        if len(place) < len(self.tags) and (twice := [tag for tag in tags if self.tags.count(tag) > 1]):
            raise DataError(f"two columns have the same name: {listing(twice)}; rename or remove one")
        if tags == self.tags and not states and len(tags) > 1:
            head = self.frame.iloc[:1]
            row = head.to_numpy()
            if row.dtype == float and np.may_share_memory(row, head.to_numpy()):  # One block, so no copy is made.
                return Reader(tags, self.times, self.zone, self.frame.to_numpy())
        series = [column for _, column in self.frame.items()]
        absent = np.broadcast_to(np.nan, len(self))

        def cells_of(tag: str) -> NDArray[Any]:
            if tag not in states:
                return _numbers(series[place[tag]])
            codes, words = self._coded(place[tag], series[place[tag]])
            code_of = {state: code for code, state in enumerate(states[tag])}
            return np.array([*(code_of.get(_word(word), np.nan) for word in words), np.nan], np.float32).take(codes)

        return Reader(tags, self.times, self.zone, [cells_of(tag) if tag in place else absent for tag in tags])

    def _coded(self, j: int, column: pd.Series[Any]) -> tuple[NDArray[Any], list[Any]]:
        """Column ``j`` as places among its distinct words, with -1 for a missing cell. Text is hashed only once."""
        if j not in self._codes:
            cells = column.array
            codes, words = (cells.codes, cells.categories) if isinstance(cells, pd.Categorical) else cells.factorize()
            small = codes.astype(np.min_scalar_type(-len(words) - 1), copy=False)
            self._codes[j] = small, words.tolist()
        return self._codes[j]

    @staticmethod
    def states_in(sheets: Sequence[Sheet]) -> dict[str, tuple[str, ...]]:
        """The columns that hold text rather than numbers, and the words in each."""
        words: dict[str, dict[str, None]] = {}
        numeric: set[str] = set()
        doubtful = {
            tag
            for sheet in sheets
            for tag, dtype in zip(sheet.tags, sheet.frame.dtypes, strict=True)
            if dtype.kind not in "fiub"
        }
        for sheet in sheets:
            for j, tag in enumerate(sheet.tags):
                if tag not in doubtful:
                    continue
                column = sheet.frame.iloc[:, j]
                if types.is_numeric_dtype(column):
                    numeric |= {tag} if column.notna().any() else set()
                    continue
                codes, seen = sheet._coded(j, column)
                if isinstance(column.dtype, pd.CategoricalDtype):
                    seen = [seen[code] for code in np.flatnonzero(np.bincount(codes[codes >= 0]))]
                elif seen and _mostly_numbers(seen):
                    numeric.add(tag)
                    continue
                else:
                    seen = sorted(seen, key=_word)
                words.setdefault(tag, {}).update(dict.fromkeys(map(_word, seen)))
        return {tag: tuple(seen) for tag, seen in words.items() if seen and tag not in numeric}

    @staticmethod
    def units_in(sheets: Iterable[Sheet]) -> dict[str, str]:
        """The units of several runs, which must agree."""
        units: dict[str, str] = {}
        for sheet in sheets:
            for tag, unit in sheet.units.items():
                if not same_unit(units.setdefault(tag, unit), unit):
                    raise DataError(
                        f'the tag "{tag}" is in {units[tag]} in one run and in {unit} in another; convert one'
                    )
        return units

    @staticmethod
    def named(wanted: Iterable[str], tags: Sequence[str]) -> list[str]:
        """``wanted``, once each is known to be among ``tags``."""
        names = [str(tag).strip() for tag in ([wanted] if isinstance(wanted, str) else wanted)]
        for name in names:
            if name not in tags:
                raise DataError(f'there is no tag "{name}"; {suggest(name, tags)}')
        return names


def _is_plain(values: Floats) -> bool:
    """Rules out NaN, infinity and markers in one quick pass."""
    if not values.flags.c_contiguous:  # The weights differ, so that two markers cannot cancel.
        with np.errstate(invalid="ignore", over="ignore"):
            values = values @ np.sqrt(np.arange(2.0, values.shape[1] + 2))
    return bool(np.vdot(values, values) < 1e60)


def same_unit(one: str, other: str) -> bool:
    """Whether two spellings are one unit, as ``degC`` and ``°C`` are. Case tells mW from MW only."""

    def folded(unit: str) -> str:
        unit = unicodedata.normalize("NFKC", unit).replace(" ", "").replace("^", "")
        unit = re.sub(r"(?i)^(°|o(?=[CF]$)|deg(rees?)?\.?)(?=.)", "", unit)
        return unit[:1] + unit[1:].lower() if unit[:1] in "mM" and len(unit) > 1 and unit[1].isupper() else unit.lower()

    return folded(one) == folded(other)


def _from_array(data: object, columns: Sequence[str] | None, first_row: int) -> pd.DataFrame:
    if isinstance(data, str | os.PathLike):
        raise DataError(f'expected a DataFrame or an array, but found a path; use fdframe.read("{data}")')
    try:
        values: Floats = np.ma.filled(np.ma.asarray(data, float), np.nan)
    except (TypeError, ValueError):
        raise DataError(f"expected a DataFrame or an array of numbers, but found {type(data).__name__}") from None
    if values.ndim == 1:
        values = values.reshape((1, -1) if columns is not None and len(columns) > 1 else (-1, 1))
    if values.ndim != 2:
        raise DataError(f"an array must be rows x tags, but its shape is {values.shape}; give several runs as a list")
    if columns is not None and values.shape[1] != len(columns):
        raise DataError(
            f"the array has {values.shape[1]} columns and the model was trained on {len(columns)}; "
            "give a DataFrame, whose columns are matched by name"
        )
    return pd.DataFrame(
        values,
        pd.RangeIndex(first_row, first_row + len(values)),
        None if columns is None else list(columns),
        copy=False,
    )


def _stamps(index: pd.Index) -> pd.DatetimeIndex | None:
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    if isinstance(index, pd.TimedeltaIndex):
        return pd.DatetimeIndex(pd.Timestamp(0) + index)
    if index.dtype.kind == "M" or index.inferred_type in ("datetime", "date") or _is_iso(index):
        try:
            return pd.DatetimeIndex(index)
        except (ValueError, TypeError):  # Offsets that change with daylight saving have no one zone.
            stamps = pd.to_datetime(index, utc=True, format="ISO8601", errors="coerce")
            return None if stamps.hasnans else stamps
    return None


def _is_iso(index: pd.Index) -> bool:
    return len(index) > 0 and isinstance(index[0], str) and re.match(r"\d{4}-\d\d-\d\d", index[0]) is not None


def _checked_times(stamps: pd.DatetimeIndex) -> NDArray[np.datetime64]:
    if stamps.hasnans:
        raise DataError(f"row {int(stamps.isna().argmax())} has no time; give it one, or drop the row")
    try:
        times = (stamps if stamps.tz is None else stamps.tz_convert(None)).as_unit("ns").to_numpy()
    except pd.errors.OutOfBoundsDatetime:
        raise DataError(
            f"the times run from {stamps.min()} to {stamps.max()}; correct those outside 1678 to 2261"
        ) from None
    if len(times) > 4 and 4 * np.count_nonzero(times[1:] < times[:-1]) > len(times):
        raise DataError("the rows are not in time order; sort them, oldest first")
    return times


def _word(value: object) -> str:
    """A state's name. One empty cell turns a column of whole numbers into floats, and 1.0 is still the state 1."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _mostly_numbers(words: list[Any]) -> bool:
    """A tag with status words among its values is still a number, however many they are."""
    return bool(2 * np.count_nonzero(pd.notna(pd.to_numeric(np.array(words, object), errors="coerce"))) >= len(words))


def _numbers(column: pd.Series[Any]) -> NDArray[Any]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        return column.to_numpy()
    numbers = column if types.is_numeric_dtype(column) else pd.to_numeric(column.astype(object), errors="coerce")
    return numbers.to_numpy(float, na_value=np.nan)
