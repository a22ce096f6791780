"""The commands that make, change and show models."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from fdframe.cli import options
from fdframe.cli.options import PATH, Source
from fdframe.cli.terminal import note, progress, say, table
from fdframe.errors import RecipeError, counted, listing

Pairs = list[tuple[str, str]]

_set = click.option(
    "--set", "changes", multiple=True, metavar="PATH=VALUE", callback=options.pairs,
    help="Override a setting, like detector.pca.variance=0.8. Repeatable.",
)  # fmt: skip
_exclude = click.option(
    "--exclude", multiple=True, metavar="FROM..TO", help="Keep a period out of training. Repeatable."
)
_running = click.option("--running", metavar="RULE", help='The plant runs while this holds, like "load>50".')
_seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", default=0, help="For steps that draw random numbers."
)


def _checked_settings(recipe: str, changes: Pairs, running: str | None, exclude: tuple[str, ...], **more: Any) -> Any:
    """The overrides and the recipe that they give, with every mistake found before any data is read."""
    from fdframe.model.recipe import load_recipe
    from fdframe.model.running import Running
    from fdframe.reading.periods import Span
    from fdframe.wiring.documents import parse
    from fdframe.wiring.registry import installed

    settings = {path: parse(text, f"the value of {path}") for path, text in changes}
    settings |= {name: value for name, value in more.items() if value is not None}
    checked = load_recipe(recipe, settings, installed())
    for period in exclude:
        Span.of(period)
    if running is not None:
        Running.parse(running)
    note(installed().problems())
    return settings, checked


@click.command(short_help="Learn normal operation from data, and save a model.")
@click.argument("recipe")
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, required=True, metavar="MODEL", help="The model file to write.")
@click.option(
    "--false-alarms", type=float, metavar="SHARE", help="The share of normal rows allowed above the limit [0.01]."
)
@_exclude
@_running
@options.ignore
@click.option(
    "--fault",
    "faults",
    multiple=True,
    metavar="NAME=FILE",
    callback=options.pairs,
    help="Faulty rows for the library. Repeatable.",
)
@click.option("--faults-from", type=PATH, metavar="MODEL", help="Carry over another model's fault library.")
@_set
@_seed
@options.reads_data
def fit(
    recipe: str,
    data: tuple[str, ...],
    output: Path,
    false_alarms: float | None,
    exclude: tuple[str, ...],
    running: str | None,
    ignore: tuple[str, ...],
    faults: Pairs,
    faults_from: Path | None,
    changes: Pairs,
    seed: int,
    source: Source,
) -> None:
    """Fit RECIPE, a name or a YAML file, on normal operation. Each DATA file is a separate run."""
    import fdframe

    settings, _ = _checked_settings(recipe, changes, running, exclude, false_alarms=false_alarms)
    options.check_outputs([output], [recipe, *data, *(path for _, path in faults)])
    _refuse_to_replace_other_files(output)
    earlier = None if faults_from is None else fdframe.load(faults_from)
    with progress() as report:
        runs = source.read(data, report)
        library: dict[str, list[Any]] = {}
        for name, path in faults:
            library.setdefault(name, []).append(source.whole(path, report))
        model = fdframe.fit(
            recipe, runs, faults=library, settings=settings, seed=seed, exclude=exclude, ignore=ignore,
            running=running, progress=report,
        )  # fmt: skip
    model = model if earlier is None else model.with_faults(earlier)
    model.save(output)
    note([*model.trained.record.audit, *model.notes])
    known = f", and knows {counted(len(model.faults), 'fault')}" if model.faults else ""
    learnt = f"{counted(len(model.tags), 'tag')} from {model.trained.record.rows:,} rows"
    say(f"Wrote {output}: {recipe} learnt {learnt}{known}.")


def _refuse_to_replace_other_files(output: Path) -> None:
    """``-o *.csv``, with the model's name forgotten, must not cost the user an export."""
    from zipfile import ZipFile, is_zipfile

    if not output.exists() or not output.stat().st_size or output.suffix == ".fdm":
        return
    if not is_zipfile(output) or "model.json" not in ZipFile(output).namelist():
        raise RecipeError(f"{output} exists and is not a model; give -o a name like plant.fdm")


@click.command(short_help="Add a named fault to a model's library, or drop one.")
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("name")
@click.argument("data", required=False)
@click.option("--remove", is_flag=True, help="Drop the fault NAME, with all its examples.")
@options.reads_data
def learn(model_file: Path, name: str, data: str | None, remove: bool, source: Source) -> None:
    """Add the rows of DATA, which must all be faulty, to MODEL as an example of the fault NAME."""
    import fdframe

    if remove == (data is not None):
        raise click.UsageError(
            "--remove takes no DATA" if remove else "give the DATA that shows the fault, or --remove"
        )
    model = fdframe.load(model_file)
    options.check_outputs([model_file])
    model = model.without_fault(name) if data is None else model.with_faults({name: source.read([data])})
    model.save(model_file)
    library = listing((f"{fault} ({counted(count, 'example')})" for fault, count in model.faults.items()), 30)
    say(f"The library of {model_file} holds {library or 'no fault'}.")


@click.command(short_help="Group rows into operating modes.")
@click.argument("recipe")
@click.argument("data")
@options.folder
@_exclude
@_running
@options.ignore
@_set
@_seed
@options.reads_data
def cluster(
    recipe: str,
    data: str,
    folder: Path,
    exclude: tuple[str, ...],
    running: str | None,
    ignore: tuple[str, ...],
    changes: Pairs,
    seed: int,
    source: Source,
) -> None:
    """Fit RECIPE on DATA, and write each row's cluster to labels.csv, with a report."""
    import fdframe
    from fdframe.output.wording import number

    settings, checked = _checked_settings(recipe, changes, running, exclude)
    if checked.clustering is None:
        raise RecipeError(
            f'cannot cluster: the recipe {recipe} leaves the slot "clustering" empty; try the recipe kmeans'
        )
    options.check_outputs([folder / "labels.csv", folder / "report.html"], [data])
    with progress() as report:
        (frame,) = source.read([data], report)
        model = fdframe.fit(
            recipe,
            frame,
            settings=settings,
            seed=seed,
            exclude=exclude,
            ignore=ignore,
            running=running,
            progress=report,
        )
        clustering = model.cluster(frame)
        written = clustering.write(folder)
    note(model.notes)
    rows = [
        (
            one.name + (" (candidate fault)" if one.is_small else ""),
            f"{one.rows:,}",
            "; ".join(f"{trait.tag} {number(trait.inside, 4)} {trait.unit}".strip() for trait in one.traits),
        )
        for one in clustering.clusters
    ]
    table(["Cluster", "Rows", "What sets it apart"], rows)
    click.echo(f"Wrote {listing(written)}", err=True)


@click.command(short_help="Write a report on what a model learnt.")
@click.argument("model_file", metavar="MODEL", type=PATH)
@options.folder
def show(model_file: Path, folder: Path) -> None:
    """Write report.html on what MODEL learnt, and the files that its steps export."""
    import fdframe

    options.check_outputs([folder / "report.html"], [model_file])
    say(f"Wrote {listing(fdframe.load(model_file).export(folder, report=True))}")
