"""The commands that list what is installed."""

import click

from fdframe.cli.terminal import note, table
from fdframe.errors import FdframeError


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


@click.command(short_help="List the installed steps and data sets.")
def plugins() -> None:
    """List every step and data set, the plugin that gives it, and any plugin that did not load."""
    from fdframe.wiring.registry import installed
    from fdframe.wiring.settings import summary_of

    registry = installed()
    steps = sorted(
        (entry for entry in registry.entries if entry.kind != "recipe"), key=lambda entry: (entry.kind, entry.name)
    )
    table(["Kind", "Name", "Plugin", "What it does"], [(e.kind, e.name, e.owner, summary_of(e.item)) for e in steps])
    note(registry.problems())


@click.command(short_help="Print the JSON Schema of recipes.")
def schema() -> None:
    """Print the JSON Schema of recipes, with which an editor can complete and check them."""
    import json

    from fdframe.model.recipe import Recipe
    from fdframe.wiring import schema
    from fdframe.wiring.registry import installed

    note(installed().problems())
    click.echo(json.dumps(schema.schema(Recipe, installed()), indent=2))
