"""Results go to standard output; progress and notes go to standard error."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from fdframe.contract.protocols import Progress


def printable(text: str) -> str:
    """A tag's name must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def say(line: str = "") -> None:
    click.echo(printable(line))


def note(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(f"Note: {printable(line)}", err=True)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """On a terminal, the last column wraps to fit. In a pipe, each row stays one line."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(head, no_wrap=head != heads[-1], overflow="fold") for head in heads]
    shown = Table(*columns, box=None, pad_edge=False, header_style="bold")
    for row in rows:
        shown.add_row(*(Text(printable(str(cell))) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(shown)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar for each piece of work under way, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich import progress as rich
    from rich.console import Console

    columns = (rich.TextColumn("{task.description}", markup=False), rich.BarColumn(), rich.TimeElapsedColumn())
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        tasks: dict[str, rich.TaskID] = {}

        def report(doing: str, done: int, total: int) -> None:
            if doing not in tasks:
                tasks[doing] = bars.add_task(doing, total=total if total > 1 else None)
            bars.update(tasks[doing], completed=done)
            if done >= total:
                bars.remove_task(tasks.pop(doing))

        yield report
