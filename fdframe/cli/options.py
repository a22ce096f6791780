"""The options that several commands share, and reading the data that they name."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from fdframe.cli.terminal import note
from fdframe.errors import FdframeError

if TYPE_CHECKING:
    from pandas import DataFrame

    from fdframe.contract.protocols import Progress

Command = Callable[..., None]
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
        note(frame.attrs.get("notes", ()))
        return frame

    def read(self, paths: Sequence[str], progress: Progress | None = None) -> list[DataFrame]:
        from fdframe.reading.periods import Span, within

        return within(Span(self.start, self.stop), [self.whole(path, progress) for path in paths])


_READING: dict[str, dict[str, Any]] = {}
"""Options that are passed on to ``fdframe.read`` under their own names."""


def reads_data(command: Command) -> Command:
    """Adds the options for reading data, and hands them to the command as ``source``."""

    @functools.wraps(command)
    def with_source(start: str | None, stop: str | None, **others: Any) -> None:
        reading = {name: value for name in _READING if (value := others.pop(name)) is not None}
        command(source=Source(start, stop, reading), **others)

    options = [
        click.option("--from", "start", metavar="TIME", help="The first time to use, or a row number from 0."),
        click.option("--to", "stop", metavar="TIME", help="The first time, or row, not to use."),
        *(click.option(f"--{name.replace('_', '-')}", **how) for name, how in _READING.items()),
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
