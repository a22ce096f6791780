"""The tags' names, and the units written into them."""

from __future__ import annotations

import re
from collections import Counter

from fdframe.reading import vocabulary
from fdframe.reading.blocks import Block
from fdframe.reading.choices import Log, quoted
from fdframe.reading.vocabulary import is_named


def name_tags(blocks: list[Block], headed: bool, log: Log) -> None:
    """Gives every column a name of its own, with the help of the row above the names where that is needed."""
    columns = [column for block in blocks for column in block.columns]
    counts = Counter(column.name for column in columns)
    for place, column in enumerate(columns):
        if column.group and (not column.name or counts[column.name] > 1):
            is_bare = not column.name or is_named(column.name, vocabulary.VALUE)
            column.name = column.group if is_bare else f"{column.group}.{column.name}"
            log.note("Took the row above the names into those that are repeated or empty.")
        elif not column.name:
            column.name = str(place)
            log.tally("Numbered {count} with no name, by place among the tags.", headed, "column")
    parts = [re.fullmatch(r"(.+?) ?[\[(]([^\[(]+)[\])]", column.name[:300]) for column in columns]
    stems = Counter(part[1] if part else column.name for column, part in zip(columns, parts, strict=True))
    for column, part in zip(columns, parts, strict=True):
        if part and stems[part[1]] == 1 and not column.unit and vocabulary.is_unit(part[2]):
            log.tally("Parted the unit from {count}, such as {first}.", 1, "name", quoted(column.name))
            column.name, column.unit = part[1], part[2]
