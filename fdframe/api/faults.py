"""Adds examples to a model's fault library, and drops them."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from fdframe.api.intake import reader_for, rows_on_step
from fdframe.contract.table import Table
from fdframe.errors import DataError, RecipeError, counted, suggest
from fdframe.model import steps
from fdframe.model.clock import ClockState
from fdframe.model.diagnosis import spread_over
from fdframe.model.library import FEWEST_ROWS, MOST_EXAMPLES, Example, Library
from fdframe.model.trained import Trained, too_few
from fdframe.reading.sheet import Data, Sheet, same_unit

LONGEST_NAME = 200


def examples_of(trained: Trained, name: str, runs: Data | Sequence[Data]) -> tuple[Example, ...]:
    """Each run of faulty rows as an example. Tags that this model does not watch are kept for a later one."""
    if not isinstance(name, str) or not name.strip() or len(name) > LONGEST_NAME or name.strip().lower() == "unknown":
        raise RecipeError(f'{name!r:.80} cannot name a fault; use up to {LONGEST_NAME} characters, and not "unknown"')
    inventory, examples = trained.inventory, []
    for sheet in Sheet.runs_of(runs, inventory.columns):
        try:
            rows = rows_on_step(trained, sheet, [])
            sheet = sheet if rows is None else sheet.take(rows)
            reader_for(trained, sheet, [])
            text = Sheet.states_in([sheet])
            tags = tuple(tag for tag in dict.fromkeys(sheet.tags) if tag in inventory.watched or tag not in text)
            tags = tuple(tag for tag in tags if inventory.left_out.get(tag) != "ignored")
            places = np.flatnonzero(spread_over(np.arange(len(sheet)), len(sheet)))
            values, _ = sheet.reader(tags, inventory.states).read(places)
        except DataError as error:
            raise DataError(f'the fault "{name}": {error}') from None
        starts = trained.clock.advance(sheet.times, ClockState())[0][places] | (np.diff(places, prepend=-1) != 1)
        examples.append(Example(tags, values, starts, {**inventory.units, **sheet.units}, inventory.states))
    return tuple(examples)


def extended(trained: Trained, added: Mapping[str, tuple[Example, ...]]) -> Trained:
    examples = dict(trained.library.examples)
    for name, more in added.items():
        examples[name] = (*examples.get(name, ()), *more)
    if sum(map(len, examples.values())) > MOST_EXAMPLES:
        raise DataError(f"a fault library holds at most {MOST_EXAMPLES:,} examples; remove a fault first")
    return _relearnt(trained, examples)


def reduced(trained: Trained, name: str) -> Trained:
    examples = dict(trained.library.examples)
    if examples.pop(name, None) is None:
        raise DataError(f'the library has no fault "{name}"; {suggest(name, examples)}')
    return _relearnt(trained, examples)


def _relearnt(trained: Trained, examples: Mapping[str, tuple[Example, ...]]) -> Trained:
    """Isolators that name faults learn the whole library afresh. If none does, the core's library does."""
    tables = {name: [_table(trained, name, example) for example in some] for name, some in examples.items()}
    namers = [hasattr(isolator, "learn") for isolator in trained.isolators]
    if not any(namers):
        trained.require("detector", "name faults")
    isolators = tuple(
        steps.call(isolator.learn, tables, trained.pipeline) if names else isolator
        for isolator, names in zip(trained.isolators, namers, strict=True)
    )
    library = Library(examples)
    if trained.yardstick is not None and not any(namers):
        library = Library.of(examples, tables, trained.relations, trained.yardstick)
    return attrs.evolve(trained, isolators=isolators, library=library)


def _table(trained: Trained, name: str, example: Example) -> Table:
    inventory = trained.inventory
    values = np.full((len(example.values), len(inventory.watched)), np.nan)
    for j, tag in enumerate(inventory.watched):
        was, unit = example.units.get(tag, ""), inventory.units.get(tag, "")
        # A tag in other units or states is left missing: its numbers would mean something else here.
        comparable = example.states.get(tag) == inventory.states.get(tag) and same_unit(was or unit, unit or was)
        if tag in example.tags and comparable:
            values[:, j] = example.values[:, example.tags.index(tag)]
    table = trained.table(inventory.merge(values)[0], example.starts)
    table = table if table.filled is None else table.take(~too_few(table.filled))
    if len(table) < FEWEST_ROWS:
        raise DataError(
            f'the fault "{name}" has {counted(len(table), "row")} with most of the model\'s tags, and an example '
            f"needs at least {FEWEST_ROWS}; give a longer period"
        )
    return table
