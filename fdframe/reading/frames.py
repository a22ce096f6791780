"""Tables that come with types: DataFrames, arrays and Parquet files."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from fdframe.errors import DataError
from fdframe.reading import limits
from fdframe.reading.choices import Choices, Log
from fdframe.reading.columns import Column, Grid, of_objects, of_text


def read_parquet(stream: IO[bytes], choices: Choices, log: Log, cells: int | None) -> Iterator[Grid]:
    """The rows in grids of about so many ``cells``, or all in one."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16 if cells else 0, pre_buffer=False)
        about, done = file.metadata, 0
        count = about.num_rows // limits.chunk_rows(cells, about.num_columns) if cells else 0
        rows = -(-about.num_rows // max(count, 1))
        limits.check_shape(rows, about.num_columns)
        limits.check_bytes(sum(about.row_group(k).total_byte_size for k in range(about.num_row_groups)))
        for table in file.iter_batches(rows) if count > 1 else [file.read()]:
            frame = table.to_pandas(split_blocks=True, self_destruct=count < 2)
            # pandas keeps a frame's attrs, and so its units, in the file's own metadata.
            if stored := (about.metadata or {}).get(b"PANDAS_ATTRS"):
                frame.attrs = json.loads(stored)
            grid = read_frame(frame, choices, log)
            grid.first_row, done = done, done + len(frame)
            grid.is_last, log.how["format"] = done == about.num_rows, "Parquet"
            del frame, table
            yield grid
    except DataError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DataError(f"the Parquet file cannot be opened ({error}); copy or export it again") from None


def read_array(array: Any, choices: Choices, log: Log) -> Grid:
    if array.ndim not in (1, 2):
        raise DataError(f"an array must be rows x tags, but its shape is {array.shape}; give several runs as a list")
    grid = read_frame(pd.DataFrame(array, copy=False), choices, log)
    log.how["format"] = "array"
    return grid


def read_frame(frame: pd.DataFrame, choices: Choices, log: Log) -> Grid:
    limits.check_shape(*frame.shape)
    log.how["format"] = "DataFrame"
    if frame.empty:
        raise DataError("it is empty; give a table with rows and columns")
    units = frame.attrs.get("units")
    units = {str(tag).strip(): str(unit) for tag, unit in units.items() if unit} if isinstance(units, dict) else {}
    levels = [frame.index.get_level_values(k) for k in range(frame.index.nlevels)]
    labels = [(level.name or "", level.to_series()) for level in levels if level.name or level.dtype.kind not in "iuf"]
    columns = []
    for name, cells in [*labels, *frame.items()]:
        column = column_of(cells, choices.decimal or ".")
        column.name = (".".join(map(str, name)) if isinstance(name, tuple) else str(name)).strip()
        column.unit = units.get(column.name, "")
        columns.append(column)
    return Grid(columns, decimal=choices.decimal)


def column_of(cells: pd.Series[Any], decimal: str) -> Column:
    nothing = np.broadcast_to(np.nan, len(cells))
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    if cells.dtype.kind == "m":
        return Column(nothing, stamps=pd.DatetimeIndex(pd.Timestamp(0) + pd.TimedeltaIndex(cells)))
    if cells.dtype.kind == "M":
        return Column(nothing, stamps=pd.DatetimeIndex(cells))
    if isinstance(cells.dtype, pd.CategoricalDtype):
        words = pa.array([str(word) for word in cells.cat.categories], pa.string())
        return Column(nothing, cells.cat.codes.to_numpy(), words, is_states=True)
    if types.is_numeric_dtype(cells) and cells.dtype.kind != "c":
        return Column(cells.to_numpy(float, na_value=np.nan))
    if isinstance(cells.dtype, pd.StringDtype):
        return of_text(pa.array(cells), decimal)
    return of_objects(cells.astype(object).where(cells.notna(), None).tolist(), decimal)
