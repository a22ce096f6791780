"""The options that several commands share, and reading the data that they name."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from fdframe.cli.terminal import note
from fdframe.errors import FdframeError

if TYPE_CHECKING:
    from pandas import DataFrame

    from fdframe.contract.protocols import Progress

Command = Callable[..., None]
Outcome = TypeVar("Outcome")
PATH = click.Path(path_type=Path, readable=False)

ignore = click.option("--ignore", multiple=True, metavar="TAG", help="Do without this tag. Repeatable.")
folder = click.option(
    "-o", "--output", "folder", type=PATH, required=True, metavar="DIR", help="The folder to write to."
)


class Source(NamedTuple):
    """How to read data files, and which period of them."""

    start: str | None
    stop: str | None
    reading: dict[str, Any]

    def whole(self, path: str, progress: Progress | None = None) -> DataFrame:
        from fdframe.reading import read

        progress = progress or (lambda *_: None)
        progress("Reading", 0, 1)
        frame = read(path, **self.reading)
        progress("Reading", 1, 1)
        note(f"{frame.attrs['source']}: {sentence}" for sentence in frame.attrs["notes"])
        return frame

    def read(self, paths: Sequence[str], progress: Progress | None = None) -> list[DataFrame]:
        from fdframe.reading.periods import Span, within

        return within(Span(self.start, self.stop), [self.whole(path, progress) for path in paths])

    def in_chunks(self, path: str, tags: Sequence[str], work: Callable[[Iterator[DataFrame]], Outcome]) -> Outcome:
        """See ``fdframe.reading.chunks.through``."""
        from fdframe.reading.chunks import through
        from fdframe.reading.periods import Span, chunks_within
        from fdframe.reading.sources import name_of

        def say(sentence: str) -> None:
            note([f"{name_of(path)}: {sentence}"])

        span = Span(self.start, self.stop)
        return through(path, lambda chunks: work(chunks_within(span, chunks)), tags, say, **self.reading)


def _one_of(*choices: str, help: str) -> dict[str, Any]:
    return {"type": click.Choice(choices), "help": help}


READING: dict[str, dict[str, Any]] = {
    "dates": _one_of("day-first", "month-first", "year-first", help="The order in dates like 04/03/26."),
    "time": {"metavar": "COLUMN", "help": "The column of times, DATE+TIME for two, or none."},
    "timezone": {"metavar": "ZONE", "help": "The zone of the file's clock, like Europe/Berlin."},
    "repeats": _one_of("spread", "first", "last", "keep", help="What to do with rows that share a time."),
    "encoding": {"metavar": "NAME", "help": "The text's encoding, like cp1252."},
    "separator": {"metavar": "MARK", "help": "comma, semicolon, tab, space, bar or one character."},
    "decimal": _one_of("point", "comma", help="The decimal mark."),
    "sheet": {"metavar": "NAME", "help": "The workbook's sheet."},
    "header": {"metavar": "LINE", "help": "The line of the column names, from 1, or none."},
    "ragged": _one_of("drop", "pad", help="What to do with rows that have too few cells."),
    "layout": _one_of("wide", "long", "transposed", help="A column for each tag, a row for each value, or a line."),
    "tag_column": {"metavar": "COLUMN", "help": "In a long layout, the column of tag names."},
    "value_column": {"metavar": "COLUMN", "help": "In a long layout, the column of values."},
    "good": {"metavar": "CODE", "multiple": True, "help": "A quality code that means good, or all. Repeatable."},
    "missing": {"metavar": "VALUE", "multiple": True, "help": "A number or word for no value, or none. Repeatable."},
    "step": {"metavar": "LENGTH", "help": "Lay the tags on this common step, like 1min."},
    "hold": {"metavar": "LENGTH", "help": "How long a tag keeps its last value: like 2h, always or none."},
}
"""Options that are passed on to ``fdframe.read`` under their own names."""


def reads_data(command: Command) -> Command:
    """Adds the options for reading data, and hands them to the command as ``source``."""

    @functools.wraps(command)
    def with_source(start: str | None, stop: str | None, **others: Any) -> None:
        reading = {name: value for name in READING if (value := others.pop(name)) not in (None, ())}
        command(source=Source(start, stop, reading), **others)

    options = [
        click.option("--from", "start", metavar="TIME", help="The first time to use, or a row number from 0."),
        click.option("--to", "stop", metavar="TIME", help="The first time, or row, not to use."),
        *(click.option(f"--{name.replace('_', '-')}", **how) for name, how in READING.items()),
    ]
    return functools.reduce(lambda inner, option: option(inner), reversed(options), with_source)


def pairs(_: click.Context, option: click.Parameter, values: Sequence[str]) -> list[tuple[str, str]]:
    """A callback for repeatable options of the form ``NAME=VALUE``."""
    for value in values:
        if "=" not in value.lstrip("="):
            raise click.BadParameter(f'"{value}" must be written {option.metavar}')
    return [(name.strip(), rest) for name, _, rest in (value.partition("=") for value in values)]


def check_outputs(outputs: Iterable[Path], inputs: Iterable[str | Path] = ()) -> None:
    """Before any long work: each output can be written, and none is one of the command's own inputs."""
    from fdframe.output.files import check_writable

    sources = [path for path in inputs if os.path.exists(path)]  # noqa: PTH110
    for output in outputs:
        if check_writable(output).exists() and any(output.samefile(source) for source in sources):
            raise FdframeError(f"cannot write {output}: the command reads that file; choose another place")
