"""The command line. Commands import the library when they run, so that ``--help`` loads no numpy."""

import atexit
import gc
import sys
from typing import Any

import click

from fdframe.cli import catalogue, comparing, fitting, inspecting, monitoring, watching
from fdframe.cli.terminal import printable
from fdframe.errors import FdframeError, PluginError


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # Libraries load half a million lasting objects. Searching those for garbage took a fifth of a short run.
        gc.set_threshold(20_000, 50, 50)
        atexit.register(gc.freeze)
        return super().main(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FdframeError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(1 if isinstance(error, PluginError) else 2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="fdframe")
def main() -> None:
    """Find faults in plant data, and say what caused them. Start with: fdframe demo"""


for _command in (
    monitoring.demo,
    inspecting.inspect,
    fitting.fit,
    monitoring.monitor,
    watching.watch,
    monitoring.diagnose,
    fitting.learn,
    fitting.cluster,
    fitting.show,
    comparing.compare,
    comparing.studies,
    catalogue.recipes,
    catalogue.plugins,
    catalogue.schema,
):
    main.add_command(_command if _command.name in ("demo", "inspect") else catalogue.plugin_option(_command))
main.add_command(catalogue.new_plugin)
