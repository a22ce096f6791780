"""Simulated plants that belong to no one method."""

from fdframe.plugin import hookimpl
from fdframe_plugins.plants.boiler import Boiler


@hookimpl
def fdframe_datasets() -> dict[str, type]:
    return {"demo-boiler": Boiler}
