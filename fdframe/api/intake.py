"""Checks that new data suits a model, and lines it up with the model's tags and step."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fdframe.contract.table import Ints
from fdframe.errors import DataError, counted, listing
from fdframe.model.clock import spoken, ticks, usual_step
from fdframe.model.trained import Trained
from fdframe.reading.sheet import Reader, Sheet, same_unit

ROWS_TO_TELL_STEP = 20


def reader_for(trained: Trained, sheet: Sheet, notes: list[str], ignore: list[str] | None = None) -> Reader:
    """The model's inputs, by name."""
    inventory, present = trained.inventory, set(sheet.tags) - set(ignore or ())
    absent = [tag for tag in inventory.watched if tag not in sheet.tags]
    if len(absent) == len(inventory.watched):
        raise DataError(
            f"the data shares no tag with the model: it has {listing(sheet.tags, 4) or 'no column'}, and the model "
            f"needs {listing(inventory.watched, 4)}; give data of the same plant, with the same column names"
        )
    if absent:
        notes.append(f"The data lacks {counted(len(absent), 'tag')} of the model: {listing(absent, 20)}.")
    if trained.running is not None and trained.running.tag not in present:
        notes.append(
            f'Without "{trained.running.tag}" the rule {trained.running} cannot be applied, so a stop raises events.'
        )
    if ignore:
        notes.append(f"Scored without {listing(ignore, 20)}, as asked.")
        sheet = sheet.without(ignore)
    reader = sheet.reader(trained.inputs, inventory.states)
    for tag, unit in sheet.units.items():
        was = inventory.units.get(tag)
        if was and tag in present and tag in inventory.watched and not same_unit(was, unit):
            _check_unit(trained, sheet, tag, f'the tag "{tag}" is in {unit}, but the model learnt it in {was}')
            notes.append(f'The unit of "{tag}" has changed from {was} to {unit}, but its values lie where they did.')
    return reader


def _check_unit(trained: Trained, sheet: Sheet, tag: str, change: str) -> None:
    """A unit may be only spelt anew. The values tell."""
    values, column = sheet.reader((tag,), {}).read(slice(None))[0], trained.inventory.watched.index(tag)
    values = values[~np.isnan(values)]
    if len(values) and not trained.health.low[column] <= np.median(values) <= trained.health.high[column]:
        raise DataError(f"{change}; convert it, leave it out with --ignore, or fit again")


def rows_on_step(trained: Trained, sheet: Sheet, notes: list[str]) -> Ints | None:
    """For data at a finer step than the model's, the rows to score; otherwise None, for all of them."""
    if (step := finer_step(trained, sheet, notes)) is None:
        return None
    slots = slots_of(trained, sheet.times, sheet.times[:1], step)
    return np.flatnonzero(np.diff(slots, prepend=slots[0] - 1))


def slots_of(trained: Trained, times: NDArray[Any], first: NDArray[Any], step: int) -> Ints:
    """Which of the model's steps each time falls in, counted from the ``first`` time of data with this step."""
    return np.asarray((ticks(times) - ticks(first) + step // 2) // (trained.clock.step or step))


def finer_step(trained: Trained, sheet: Sheet, notes: list[str]) -> int | None:
    """The data's step, if it is finer than the model's."""
    wanted = trained.clock.step
    step = usual_step([sheet.times]) if wanted and len(sheet) >= ROWS_TO_TELL_STEP else None
    if not wanted or not step or trained.clock.keeps_step(step):
        return None
    both = f"has a row every {spoken(step)}, and the model was trained on one every {spoken(wanted)}"
    ratio = wanted / step
    if not trained.clock.any_step and (ratio < 1 or abs(ratio / round(ratio) - 1) > 0.1):
        raise DataError(f"the data {both}. The recipe looks at past rows, so export at the model's step, or fit again")
    if ratio < 1:
        notes.append(f"The data {both}. Each row is scored as it is, since the recipe looks at no past rows.")
        return None
    notes.append(f"The data {both}. It is scored as interleaved series at that step, and events come from the first.")
    return step
