"""The commands that list what is installed, and those that add to it."""

from pathlib import Path

import click

from fdframe.cli.terminal import note, say, table
from fdframe.errors import FdframeError, RecipeError, suggest


def _add_plugins(context: click.Context, _: click.Parameter, files: tuple[str, ...]) -> None:
    if files and not context.resilient_parsing:
        from fdframe.wiring.registry import also

        context.find_root().with_resource(also(files))


plugin_option = click.option(
    "--plugin", multiple=True, metavar="FILE", expose_value=False, callback=_add_plugins,
    help="Run this Python file, and use the steps that it provides. Repeatable.",
)  # fmt: skip


@click.command(short_help="List the recipes, or print one.")
@click.argument("name", required=False)
def recipes(name: str | None) -> None:
    """List the installed recipes, or print the recipe NAME as a start for your own."""
    from fdframe.model.recipe import load_recipe
    from fdframe.wiring.registry import installed

    registry = installed()
    if name is not None:
        click.echo(registry.find("recipe", name).read_bytes(), nl=False)
        return

    def purpose(name: str) -> str:
        try:
            return load_recipe(name, {}, registry).description
        except (FdframeError, OSError) as error:
            return f"Cannot be used as it is: {error}"

    note(registry.problems())
    names = sorted(registry.names("recipe"), key=lambda name: name != "default")
    table(["Recipe", "What it is for"], [(name, purpose(name)) for name in names])


@click.command(short_help="List the installed steps, or show one's settings.")
@click.argument("name", required=False)
def plugins(name: str | None) -> None:
    """List every step and data set, and any plugin that did not load.

    With NAME, that of a step or a plugin, show each setting's default and meaning too.
    """
    from fdframe.wiring.registry import installed
    from fdframe.wiring.settings import described, fields_of, summary_of

    registry = installed()
    steps = sorted((one for one in registry.entries if one.kind != "recipe"), key=lambda one: (one.kind, one.name))
    versions = {owner: package.version for owner, package in registry.packages.items()}
    if name is None:
        rows = []
        for step in steps:
            settings = f" Settings: {', '.join(fields)}." if (fields := fields_of(step.item)) else ""
            rows.append(
                (step.kind, step.name, step.owner, versions.get(step.owner, "-"), summary_of(step.item) + settings)
            )
        table(["Kind", "Name", "Plugin", "Version", "What it does"], rows)
    note(registry.problems())
    if name is None:
        return
    chosen = [step for step in steps if name in (step.name, step.owner)]
    if not chosen:
        hint = registry.refusals.get(name) or suggest(
            name, {word for step in steps for word in (step.name, step.owner)}
        )
        raise RecipeError(f'no step or plugin is called "{name[:80]}"; {hint}')
    for step in chosen:
        package = registry.packages.get(step.owner)
        source = f"{package.name} {package.version}" if package else "no package"
        say(f"{step.name}: {step.kind} of the plugin {step.owner} ({source})")
        say(summary_of(step.item))
        if fields_of(step.item):
            table(["Setting", "Default", "Meaning"], described(step.item, registry))
        say()


@click.command("new-plugin", short_help="Start a plugin package of your own.")
@click.argument("name")
@click.option(
    "--kind", type=click.Choice(["detector", "feature", "fusion", "isolator", "clusterer"]), default="detector",
    help="The kind of step to start from [detector].",
)  # fmt: skip
def new_plugin(name: str, kind: str) -> None:
    """Write an installable package into ./NAME, with a working step, a recipe called NAME, tests and a README."""
    from fdframe.scaffold import write_package

    step = write_package(name, kind, Path(name))
    say(f"Wrote the package {name}. Its mathematics is in {step}. Next:")
    say(f'  pip install -e "./{name}[test]"')
    say(f"  pytest {name}")


@click.command(short_help="Print the JSON Schema of recipes.")
def schema() -> None:
    """Print the JSON Schema of recipes, with which an editor can complete and check them."""
    import json

    from fdframe.model.recipe import Recipe
    from fdframe.wiring import schema
    from fdframe.wiring.registry import installed

    note(installed().problems())
    click.echo(json.dumps(schema.schema(Recipe, installed()), indent=2))
