"""The commands that put a model to work."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fdframe.cli import options
from fdframe.cli.options import PATH, Source
from fdframe.cli.terminal import note, progress, say, table
from fdframe.errors import counted, listing

if TYPE_CHECKING:
    from fdframe.api.batch import Summary

OUTPUTS = ("scores.csv", "events.json", "report.html")
SHOWN_EVENTS = 15


@click.command(short_help="Run the main job on a simulated plant.")
@click.option(
    "-o", "--output", "folder", type=PATH, default="demo", metavar="DIR", help="The folder to write to [demo]."
)
@click.option("--live", is_flag=True, help="Replay the week through watch, and write no files.")
def demo(folder: Path, live: bool) -> None:
    """Fit on three weeks of a simulated boiler, and monitor a week in which five faults happen."""
    if live:
        from fdframe.cli import watching

        watching.demo()
        return
    import fdframe
    from fdframe.api.batch import monitor_chunks
    from fdframe.output.wording import when
    from fdframe.wiring.registry import installed

    options.check_outputs(folder / name for name in OUTPUTS)
    (case,) = installed().find("dataset", "demo-boiler")().cases(0)
    with progress() as report:
        model = fdframe.fit("default", case.training, progress=report)
        summary = monitor_chunks(model.trained, [case.test], folder, progress=report)
    say(f"A simulated boiler: trained on {len(case.training):,} normal rows, then these faults were put in.")
    table(["Start", "Fault", "Tags"], [(when(case.test.index[f.start]), f.name, listing(f.tags)) for f in case.faults])
    say()
    _summarise(summary)


@click.command(short_help="Score data with a model, and report its events.")
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("data")
@options.folder
@options.ignore
@click.option("--no-report", is_flag=True, help="Write no report.html.")
@options.reads_data
def monitor(
    model_file: Path, data: str, folder: Path, ignore: tuple[str, ...], no_report: bool, source: Source
) -> None:
    """Score DATA with MODEL, and write scores.csv, events.json and report.html."""
    import fdframe
    from fdframe.api.batch import monitor_chunks

    options.check_outputs((folder / name for name in OUTPUTS), [model_file, data])
    trained = fdframe.load(model_file).trained
    with progress() as report:
        report("Monitoring", 0, 1)
        summary = source.in_chunks(
            data, trained.inputs, lambda chunks: monitor_chunks(trained, chunks, folder, ignore, not no_report, report)
        )
    note([*trained.record.warnings, *summary.notes])
    if no_report and (folder / "report.html").exists():
        note([f"{folder / 'report.html'} is from an earlier run."])
    _summarise(summary)


def _summarise(result: Summary) -> None:
    from fdframe.output import wording

    click.echo(f"Wrote {listing(result.written)}", err=True)
    counts = sorted(result.statuses.items(), key=lambda pair: -pair[1])
    statuses = ", ".join(f"{count:,} {status}" for status, count in counts if count)
    rows_and_statuses = f"{counted(sum(result.statuses.values()), 'row')}: {statuses}"
    say(f"{rows_and_statuses}. {counted(len(result.events), 'event').capitalize()}.")
    shown = {event.id for event in wording.foremost(result.events, SHOWN_EVENTS)}
    rows = [
        (
            event.id,
            event.kind,
            wording.when(event.start),
            wording.lasting(event.start, event.end) + "+" * event.ongoing,
            wording.number(event.peak) if event.kind == "process" and event.peak else "",
            wording.summary(event.diagnosis),
        )
        for event in result.events
        if event.id in shown
    ]
    if rows:
        table(["Event", "Kind", "Start", "Lasted", "Peak", "To blame"], rows)
    if len(shown) < len(result.events):
        say(f"These are the {len(shown)} worst. events.json has all {len(result.events):,}.")


@click.command(short_help="Say what is wrong in rows known to be faulty.")
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("data")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@options.reads_data
def diagnose(model_file: Path, data: str, as_json: bool, source: Source) -> None:
    """Diagnose the rows of DATA, which must all be faulty: choose them with --from and --to."""
    import fdframe
    from fdframe.output import wording
    from fdframe.output.files import json_of

    model = fdframe.load(model_file)
    diagnosis = model.diagnose(source.read([data])[0])
    if as_json:
        click.echo(json_of(diagnosis.as_dict()), nl=False)
        return
    if diagnosis.faults:
        say(f"Fault: {diagnosis.fault or 'unknown'}")
        table(["Similarity", "Library fault"], [(f"{match.weight:.2f}", match.name) for match in diagnosis.faults[:5]])
    if diagnosis.causes:
        table(
            ["Weight", "Cause"],
            [(f"{cause.weight:.2f}", f"{cause.name} {cause.state}") for cause in diagnosis.causes[:5]],
        )
    if diagnosis.tags:
        rows = [(one.name, f"{one.weight:.0%}", wording.change(one), listing(one.alike)) for one in diagnosis.tags]
        table(["Tag", "Share", "What it shows", "Cannot be told from"], rows)
    if not (diagnosis.faults or diagnosis.causes or diagnosis.tags):
        say("No finding.")
