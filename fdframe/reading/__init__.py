"""From files, DataFrames and arrays to tags, times and values."""

from fdframe.reading.files import read

__all__ = ["read"]
