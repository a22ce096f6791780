"""The command that shows how a file is read, and what is in it."""

from __future__ import annotations

from typing import Any

import click

from fdframe.cli import options
from fdframe.cli.options import Source
from fdframe.cli.terminal import progress, say, table
from fdframe.errors import listing


@click.command(short_help="Show how a data file is read, and audit its tags.")
@click.argument("data")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@options.reads_data
def inspect(data: str, as_json: bool, source: Source) -> None:
    """Read DATA as every other command would, and show its period, its gaps and the state of each tag."""
    from fdframe.model.audit import audit, short_form

    with progress() as report:
        found = audit(source.read([data], report)[0])
    if as_json:
        from fdframe.output.files import json_of

        click.echo(json_of(found), nl=False)
        return
    how = "; ".join(f"{name} {value}" for name, value in found["read"].items() if name not in ("rows", "format"))
    say(f"{found['source']}: read as {found['read']['format']}; {how}.")
    for sentence in short_form(found):
        say(sentence)
    say()
    rows = [
        (
            tag["name"],
            tag["unit"],
            tag["kind"],
            *("" if tag[key] is None else f"{tag[key]:.6g}" for key in ("low", "high", "resolution")),
            "; ".join(_remarks(tag)),
        )
        for tag in found["tags"]
    ]
    table(["Tag", "Unit", "Kind", "Low", "High", "Resolution", "Remarks"], rows)


def _remarks(tag: dict[str, Any]) -> list[str]:
    from fdframe.model.audit import frozen_stretches, missing_cells

    remarks = [
        tag["label_like"] and "looks like a label",
        tag["states"] and listing(tag["states"]),
        tag["duplicate_of"] is not None and f"duplicate of {tag['duplicate_of']}",
        tag["missing"] and f"missing {missing_cells(tag)}",
        tag["infinite"] and f"infinite {tag['infinite']:,}",
        tag["frozen"] and f"frozen {frozen_stretches(tag)}",
    ]
    return [remark for remark in remarks if remark]
