"""The commands for comparative studies."""

from pathlib import Path

import click

from fdframe.cli import options
from fdframe.cli.terminal import note, progress, say, table
from fdframe.errors import FdframeError, counted

SHOWN_ROWS, SHOWN_FAILURES = 30, 10


@click.command(short_help="Compare recipes on labelled data.")
@click.argument("study")
@options.folder
@click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="Processes to run at once [one for each core].")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option(
    "--time-limit", type=float, metavar="SECONDS", help="For each fit and each case, in place of the study's."
)
def compare(study: str, folder: Path, jobs: int | None, scheduler: str | None, time_limit: float | None) -> None:
    """Run STUDY, a YAML file or one that `fdframe studies` lists, and write results.csv, tables and a report.

    Finished cells are kept in DIR, so the same command goes on where it stopped.
    """
    from fdframe.studies import comparison, outputs, tables

    with progress() as report:
        result = comparison.compare(
            study, folder, jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=report
        )
    for standing in tables.standings(result):
        shown = tables.ranking(result, standing, brief=True)
        say(shown.title)
        table(shown.heads, shown.rows[:SHOWN_ROWS])
        rest = len(shown.rows) - SHOWN_ROWS
        say(f"The report has {rest:,} more. " * (rest > 0) + shown.caption)
        say()
    failures = outputs.failure_lines(result)
    note([*failures[:SHOWN_FAILURES], *(["More failed; see failures.csv."] if failures[SHOWN_FAILURES:] else [])])
    say(f"Ran {counted(result.ran, 'cell')} and reused {result.reused:,}; {len(result.failures):,} failed.")
    say(f"Wrote {folder / 'results.csv'}, its tables and {folder / 'report.html'}")


@click.command(short_help="List the studies, or print one.")
@click.argument("name", required=False)
def studies(name: str | None) -> None:
    """List the installed studies, or print the study NAME as a start for your own."""
    from fdframe.studies.study import load_study, shipped
    from fdframe.wiring.registry import installed

    registry = installed()
    if name is not None:
        click.echo(shipped(registry).find("study", name).read_bytes(), nl=False)
        return

    def purpose(name: str) -> str:
        try:
            return load_study(name, registry).settings.description
        except (FdframeError, OSError) as error:
            return f"Cannot be used as it is: {error}"

    table(["Study", "What it asks"], [(name, purpose(name)) for name in shipped(registry).names("study")])
