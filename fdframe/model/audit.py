"""What an engineer should know of a table before trusting it: its times, and the habits of each tag."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fdframe.contract.table import Floats, Ints, moment
from fdframe.errors import DataError, counted, listing
from fdframe.model.clock import spoken, ticks, usual_step
from fdframe.model.counters import is_counter
from fdframe.model.health import NEVER, SHORTEST_FREEZE, Health
from fdframe.model.stops import suggest_running
from fdframe.model.twins import find_twins
from fdframe.numerics.moments import varying
from fdframe.reading.choices import Choices, Log
from fdframe.reading.frames import column_of
from fdframe.reading.sheet import Sheet
from fdframe.reading.tags import Tag, tag_of

Audit = dict[str, Any]

GAP = 5
"""A pause of over this many steps is a gap, as it is a seam by default."""
_SAMPLED_ROWS = 4000
_MOST_PAIRED = 3000
"""Duplicates are sought among this many tags, since the pairs grow with the square."""
_LISTED = 5
_LABEL = re.compile(
    r"(.*[\W_])?(labels?|class|anomal\w*|faults?|fault_?(number|id|type|code)|faulty|failure|attacks?|target|"
    r"change_?point|outlier|flag|abnormal|truth)([\W_].*)?|y",
    re.IGNORECASE,
)


def audit(frame: pd.DataFrame) -> Audit:
    """The audit of any DataFrame, as plain JSON values. One that ``read`` gave also tells how its file was read."""
    sheet, log = _sheet(frame), Log()
    how, rows = dict(frame.attrs.get("how", {})), len(sheet)
    # The counts of status words are the whole file's, and say nothing of a part of it.
    known = frame.attrs.get("missing", {}) if how.get("rows") == rows else {}
    units, tags, numeric = sheet.units, list[Audit](), list[tuple[Audit, Floats]]()
    for name, (_, cells) in zip(sheet.tags, sheet.frame.items(), strict=True):
        column = column_of(cells, ".")
        column.name = name
        tag = tag_of(column, Choices(missing=("none",)), log)
        words = {**known.get(name, {}), **log.missing.pop(name, {})}
        about = _about(tag, sheet) if tag else {"kind": "text", "missing": int(cells.isna().sum())}
        tags.append(_BLANK | {"name": name, "unit": units.get(name, ""), "status_words": words, "frozen": []} | about)
        if tag and tag.states is None and about["kind"] not in ("empty", "constant") and not about["infinite"]:
            numeric.append((tags[-1], tag.values))
    stride = rows // _SAMPLED_ROWS + 1
    sample = np.array([values[::stride] for _, values in numeric]).reshape(len(numeric), len(range(0, rows, stride))).T
    _mark_duplicates(numeric, sample)
    measured = [j for j, (about, _) in enumerate(numeric) if about["kind"] != "counter" and not about["label_like"]]
    return {
        "source": sheet.source,
        "read": how,
        "notes": list(frame.attrs.get("notes", ())),
        "rows": rows,
        **_timing(sheet),
        "running": suggest_running(sample[:, measured], [numeric[j][0]["name"] for j in measured]),
        "tags": tags,
    }


_BLANK: dict[str, Any] = {
    "name": "", "unit": "", "kind": "", "low": None, "high": None, "resolution": None, "states": None, "missing": 0,
    "status_words": None, "infinite": 0, "frozen": None, "frozen_rows": 0, "duplicate_of": None, "label_like": False,
}  # fmt: skip


def _sheet(frame: pd.DataFrame) -> Sheet:
    """Times that the models would refuse, being out of order or absent, are still audited."""
    try:
        return Sheet.of(frame)
    except DataError:
        plain = Sheet.of(frame.select_dtypes(exclude=["datetime", "datetimetz"]).reset_index(drop=True))
        index = frame.index
        if (
            not isinstance(index, pd.DatetimeIndex)
            or index.hasnans
            or not 1678 < index.min().year <= index.max().year < 2261
        ):
            return plain
        return Sheet(plain.frame, plain.tags, index.as_unit("ns").values, index.tz, index)


def _when(sheet: Sheet, row: int | np.integer[Any]) -> str | int:
    at = moment(sheet.times[row], sheet.zone)
    return at if isinstance(at, int) else str(at.isoformat(" "))


def _timing(sheet: Sheet) -> Audit:
    found: Audit = {"start": None, "end": None, "step": None, "step_seconds": None}
    found |= {"gaps": 0, "longest_gaps": [], "repeats": 0, "steps_back": 0}
    if len(sheet):
        found |= {"start": _when(sheet, sheet.times.argmin()), "end": _when(sheet, sheet.times.argmax())}
    if sheet.times.dtype.kind == "M":
        pauses, step = np.diff(ticks(sheet.times)), usual_step([sheet.times])
        found |= {"repeats": int((pauses == 0).sum()), "steps_back": int((pauses < 0).sum())}
        if step:
            gaps = np.flatnonzero(pauses > GAP * step)
            longest = [
                {"start": _when(sheet, row), "end": _when(sheet, row + 1), "seconds": int(pauses[row]) / 1e9}
                for row in gaps[np.argsort(-pauses[gaps], kind="stable")[:_LISTED]]
            ]
            found |= {"step": spoken(step), "step_seconds": step / 1e9, "gaps": len(gaps), "longest_gaps": longest}
    return found


def _about(tag: Tag, sheet: Sheet) -> Audit:
    values = np.ascontiguousarray(tag.values)
    present = np.isfinite(values)
    known = values if present.all() else values[present]
    infinite = 0 if known is values else int(np.isinf(values).sum())
    about: Audit = {"missing": len(values) - len(known) - infinite, "infinite": infinite, "kind": "empty"}
    if not len(known):
        return about
    levels = np.unique(known[:: len(known) // _SAMPLED_ROWS + 1])
    if len(levels) <= 30:  # The sample may have missed a rare value.
        levels = np.sort(pd.unique(known))
    is_coded = tag.states is not None or (len(levels) <= 30 and not (levels % 1).any())
    about["label_like"] = is_coded and _LABEL.fullmatch(tag.name[:80]) is not None
    if tag.states is not None:
        return about | {"kind": "states", "states": tag.states}
    low, high = float(known.min()), float(known.max())
    about |= {"low": low + 0.0, "high": high + 0.0}
    if not varying(np.array([[low], [high]]))[0]:
        return about | {"kind": "constant"}
    about["resolution"] = float(f"{np.diff(levels).min():.3g}")
    if len(levels) == 2:
        return about | {"kind": "on/off"}
    rises, falls = np.count_nonzero(known[1:] > known[:-1]), np.count_nonzero(known[1:] < known[:-1])
    if is_counter(known):
        return about | {"kind": "counter"}
    frozen = _frozen(values) if len(known) - rises - falls >= SHORTEST_FREEZE and not infinite else []
    longest = [
        {
            "start": _when(sheet, start),
            "end": _when(sheet, start + rows - 1),
            "rows": rows,
            "value": float(values[start]),
        }
        for start, rows in sorted(frozen, key=lambda stretch: -stretch[1])[:_LISTED]
    ]
    return about | {"kind": "measurement", "frozen": longest, "frozen_rows": sum(rows for _, rows in frozen)}


def _frozen(values: Floats) -> list[tuple[int, int]]:
    """The first row and length of each stretch that a model, fitted on the tag's other rows, would call frozen."""
    firsts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    lengths: Ints = np.diff(firsts, append=len(values))
    patience = SHORTEST_FREEZE
    while (is_long := lengths >= patience).any():
        rest = values[np.repeat(~is_long, lengths) & ~np.isnan(values)]
        if np.count_nonzero(np.diff(rest)) < SHORTEST_FREEZE:
            break
        # Beside a lively tag, one that holds its value by nature is not watched for want of any other.
        health = Health.fit(np.column_stack([rest, np.arange(len(rest))]))
        if health.patience[0] == NEVER:
            break
        if health.patience[0] <= patience:
            return _unnatural(values, firsts[is_long], lengths[is_long], health)
        patience = int(health.patience[0])
    return []


def _unnatural(values: Floats, firsts: Ints, lengths: Ints, health: Health) -> list[tuple[int, int]]:
    """Less the stretches at a stop, and all of them if holding still is plainly this tag's habit."""
    if len(firsts) > 3 and 5 * lengths.sum() > len(values):
        return []
    levels, ends, found = values[firsts], (np.nanmin(values), np.nanmax(values)), []
    for first, length, level in zip(firsts.tolist(), lengths.tolist(), levels, strict=True):
        row = np.array([level, np.nan])
        trouble, _ = health.advance(row[None], (row, np.array([length, 0])))
        returns_to_rest = level in ends and np.count_nonzero(levels == level) > 1
        if trouble is not None and trouble[0, 0] and not returns_to_rest:
            found.append((first, length))
    return found


def _mark_duplicates(numeric: list[tuple[Audit, Floats]], sample: Floats) -> None:
    moving = np.flatnonzero(varying(sample))[:_MOST_PAIRED]
    for suspects in find_twins(sample[:, moving]) if len(moving) > 1 and len(sample) > 9 else ():
        members: NDArray[Any] = moving[suspects.columns]
        for twins in find_twins(np.column_stack([numeric[j][1] for j in members])):
            first, *copies = (numeric[j][0] for j in members[twins.columns])
            for copy in copies:
                copy["duplicate_of"] = first["name"]


def short_form(found: Audit) -> list[str]:
    """The audit in a few sentences."""
    tags = found["tags"]
    size = f"{counted(found['rows'], 'row')} of {counted(len(tags), 'tag')}"
    if not isinstance(found["start"], str):
        said = [f"{size}, with no times."]
    else:
        every = f", a row every {found['step']}" if found["step"] else ""
        said = [f"{size}, from {found['start']} to {found['end']}{every}."]
    if found["gaps"]:
        gap = found["longest_gaps"][0]
        said.append(f"{counted(found['gaps'], 'gap')}; the longest is from {gap['start']} to {gap['end']}.")
    if found["repeats"]:
        said.append(f"Repeated times: {counted(found['repeats'], 'row')}.")
    if found["steps_back"]:
        said.append(f"The times step back {counted(found['steps_back'], 'time')}.")

    def tell(sentence: str, names: list[str]) -> None:
        said.extend([sentence.format(listing(names, 6))] if names else [])

    gappy = sorted((tag for tag in tags if tag["missing"] and tag["kind"] != "empty"), key=lambda tag: -tag["missing"])
    tell("Missing cells: {}.", [f"{tag['name']} {missing_cells(tag)}" for tag in gappy])
    tell("Infinite values: {}.", [f"{tag['name']} {tag['infinite']:,}" for tag in tags if tag["infinite"]])
    frozen = sorted((tag for tag in tags if tag["frozen"]), key=lambda tag: -tag["frozen_rows"])
    tell("Frozen: {}.", [f"{tag['name']} ({frozen_stretches(tag)})" for tag in frozen])
    for kind, title in (("empty", "Empty"), ("on/off", "On/off tags"), ("counter", "Counters, or tags that only rise")):
        tell(title + ": {}.", [tag["name"] for tag in tags if tag["kind"] == kind and not tag["label_like"]])
    tell(
        "Looks like a label, not a measurement: {}. A model must not see labels; leave them out with --ignore.",
        [tag["name"] for tag in tags if tag["label_like"]],
    )
    if running := found["running"]:
        said.append(
            f"The plant seems stopped in {running['stopped']:.0%} of the rows; "
            f'to keep those out, fit with --running "{running["rule"]}".'
        )
    return said


def missing_cells(tag: Audit) -> str:
    """``12 (Bad 10, I/O Timeout 2)``."""
    words = listing((f"{word} {count:,}" for word, count in tag["status_words"].items()), 3)
    return f"{tag['missing']:,}" + (f" ({words})" if words else "")


def frozen_stretches(tag: Audit) -> str:
    """``300 rows from 2026-03-12 23:00:00, and 40 more``."""
    longest = tag["frozen"][0]
    start, more = longest["start"], tag["frozen_rows"] - longest["rows"]
    since = f"row {start}" if isinstance(start, int) else start
    return f"{longest['rows']:,} rows from {since}" + (f", and {more:,} more" if more else "")
