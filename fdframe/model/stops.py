"""Looks for shutdowns in data, to suggest the rule that tells a running plant."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fdframe.contract.table import Floats

_DRIVES = re.compile(r"load|power|speed|rpm|feed|flow|current|run|mw|功率|负荷", re.IGNORECASE)
_TRIED = 30


def suggest_running(values: Floats, tags: Sequence[str]) -> dict[str, Any] | None:
    """A tag that rests near zero for long spells, while much of the plant is far from its usual values.

    A standby pump also rests at zero, but the other tags then go on as before.
    """
    if len(values) < 50 or len(tags) < 2:
        return None
    best: tuple[tuple[float, bool, bool], dict[str, Any]] | None = None
    tried = 0
    for j in sorted(range(len(tags)), key=lambda j: not _DRIVES.search(tags[j])):
        column = values[:, j]
        known = column[~np.isnan(column)]
        level = np.quantile(known, 0.9) if len(known) else 0
        stopped, running = np.abs(column) <= 0.05 * level, column > 0.25 * level
        rows, spells = int(stopped.sum()), int((np.diff(stopped, prepend=False) & stopped).sum())
        is_two_level = level > 0 and len(known) - rows - running.sum() <= 0.3 * min(rows, running.sum())
        if not is_two_level or rows < max(5 * spells, 10) or rows > 0.8 * len(known):
            continue
        moved = _share_moved(np.delete(values[stopped], j, axis=1), np.delete(values[running], j, axis=1))
        merit = (round(moved, 1), bool(_DRIVES.search(tags[j])), len(np.unique(known)) > 2)
        if moved >= 0.4 and (best is None or merit > best[0]):
            limit = float(f"{0.5 * np.quantile(column[running], 0.05):.2g}")
            best = merit, {"rule": f"{tags[j]}>{limit:g}", "stopped": round(float((column <= limit).mean()), 4)}
        if (tried := tried + 1) == _TRIED:
            break
    return best and best[1]


def _share_moved(stopped: Floats, running: Floats) -> float:
    """The share of tags whose middle value, when stopped, lies well outside their running range."""
    both = ~np.isnan(stopped).all(axis=0) & ~np.isnan(running).all(axis=0)
    if not both.any():
        return 0.0
    low, high = np.nanquantile(running[:, both], [0.05, 0.95], axis=0)
    middle, margin = np.nanmedian(stopped[:, both], axis=0), (high - low) / 2
    return float(np.mean((middle < low - margin) | (middle > high + margin)))
